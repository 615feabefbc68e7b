//! CMake takes `candor-` for the prefix of a toolchain, and under interprocedural optimisation it needs a command of
//! this name. Candor's objects are ordinary ones, so it is `ranlib`.

fn main() -> std::process::ExitCode {
    driver::become_tool("ranlib")
}
