//! The interpreter runs programs, and the comparison of traces catches planted faults.

mod faults;
mod programs;

fn module(text: &str) -> ir::Module {
    let (module, _) = ir::text::parse(text).unwrap();
    assert_eq!(ir::verify::module(&module).errors, []);
    module
}
