//! `cargo candor`, on the workspace and the programs in `tests/rust`.

use crate::case::{fail, limited, repository, succeed};
use crate::project::{Project, contains, project_trials};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

const CARGO_CANDOR: &str = env!("CARGO_BIN_EXE_cargo-candor");
const APP: &str = "workspace/target/candor/debug/app";

pub fn trials() -> Vec<Trial> {
    project_trials! { "rust":
        a_workspace_builds_debugs_and_rebuilds
        the_profile_flags_and_wrapper_are_kept
        the_language_works_as_with_llvm
        debuggers_show_every_kind_of_variable
        c_links_with_both_kinds_of_library
        what_cannot_be_compiled_is_refused
    }
}

fn copy_sources(project: &Project) -> Result<()> {
    succeed(project.command("cp", "-r").arg(repository().join("tests/rust/.")).arg(".")).map(drop)
}

/// `cargo candor`, found as cargo finds any subcommand, with none of the settings of the cargo that runs the tests.
fn cargo(project: &Project, arguments: &str) -> Result<Command> {
    let installed = Path::new(CARGO_CANDOR).parent().context("the command is in a folder")?;
    let mut command = limited();
    command.args(["cargo", "candor"]).args(arguments.split_whitespace()).current_dir(project.path("workspace"));
    command.env("PATH", format!("{}:{}", installed.display(), std::env::var("PATH")?));
    for (name, _) in std::env::vars().filter(|it| it.0.starts_with("CARGO_") && it.0 != "CARGO_HOME") {
        command.env_remove(name);
    }
    command.env_remove("RUSTFLAGS").env_remove("RUSTC_WRAPPER");
    Ok(command)
}

fn rustc(project: &Project, arguments: &str) -> Command {
    project.command(CARGO_CANDOR, &format!("rustc --edition=2024 -Awarnings {arguments}"))
}

/// What it writes to both outputs.
fn gdb(project: &Project, program: &str, commands: &[String]) -> Result<String> {
    let mut gdb = limited();
    gdb.args(["sh", "-c", "exec rust-gdb -nx -batch \"$@\" 2>&1", "sh", program]).current_dir(&project.0);
    Ok(String::from_utf8_lossy(&gdb.args(commands.iter().flat_map(|it| ["-ex", it])).output()?.stdout).into_owned())
}

/// The cached objects of a crate, by the files' identities: one that is compiled again gets a new one.
fn objects(project: &Project, krate: &str) -> Result<Vec<(u64, i64)>> {
    let is_of_crate =
        |path: &PathBuf| path.parent().is_some_and(|it| it.to_string_lossy().contains(&format!("/{krate}-")));
    let files = walkdir::WalkDir::new(project.path("workspace/target/candor/debug/deps")).min_depth(3).into_iter();
    let files = files.flatten().map(|it| it.into_path()).filter(|it| it.extension() == Some("o".as_ref()));
    files.filter(is_of_crate).map(|file| Ok(file.metadata().map(|it| (it.ino(), it.mtime_nsec()))?)).collect()
}

fn a_workspace_builds_debugs_and_rebuilds(project: &Project) -> Result<()> {
    copy_sources(project)?;
    contains(&succeed(&mut cargo(project, "run")?)?, "dropped\ncaught true total 63\n9 35 true false\n")?;
    ensure!(cargo(project, "run -- one two")?.output()?.status.code() == Some(2), "the exit status is lost");
    ensure!(!project.path("workspace/target/debug").exists(), "plain cargo's folder is used");

    let source = project.read("workspace/ledger/src/lib.rs")?;
    let line = 1 + source.lines().position(|line| line.ends_with("// in the loop")).context("no line")?;
    let session = format!("break ledger/src/lib.rs:{line},run,c,info locals,set charged = 0,set var sum = 1000,d,c");
    let shown = gdb(project, APP, &session.split(',').map(str::to_owned).collect::<Vec<_>>())?;
    for part in ["charged = 21", "amount = 20", "sum = 11", "not an lvalue", "total 1052"] {
        contains(&shown, part)?;
    }
    let code = project.run("objdump", &format!("-dC {APP}"))?;
    let seal = code.split("\n\n").find(|function| function.contains("<ledger::seal>:")).context("no `seal`")?;
    ensure!(seal.contains("rol"), "a dependency's small function is not inlined:\n{seal}");

    let before = [objects(project, "ledger")?, objects(project, "app")?];
    let messages = succeed(&mut cargo(project, "build --message-format=json")?)?;
    ensure!(messages.contains("\"fresh\":true") && !messages.contains("\"fresh\":false"), "{messages}");
    project.write("workspace/ledger/src/lib.rs", &source.replace("sum = 0", "sum = 3"))?;
    contains(&succeed(&mut cargo(project, "run")?)?, "total 66")?;
    let after = [objects(project, "ledger")?, objects(project, "app")?].concat();
    let new = after.iter().filter(|object| !before.concat().contains(object)).count();
    ensure!(new == 1 && after.len() > 3, "{new} of {} modules are compiled after one edit", after.len());
    // `total` has inlined this function from another module.
    project.write("workspace/ledger/src/lib.rs", &source)?;
    project.write("workspace/ledger/src/fees.rs", "pub fn flat() -> u32 { 3 }\n")?;
    contains(&succeed(&mut cargo(project, "run")?)?, "total 69")?;
    contains(
        &gdb(project, APP, &["break ledger::fees::flat", "run", "bt 2"].map(str::to_owned))?,
        "#1  ledger::total",
    )?;

    project.write("workspace/ledger/src/fees.rs", "pub fn flat() -> u32 { 1 }\n")?;
    let tests = succeed(&mut cargo(project, "test -p ledger")?)?;
    ensure!(tests.matches("1 passed").count() == 2, "{tests}");
    Ok(())
}

fn the_profile_flags_and_wrapper_are_kept(project: &Project) -> Result<()> {
    copy_sources(project)?;
    std::fs::create_dir(project.path("workspace/.cargo"))?;
    let configuration =
        "[build]\nrustc-wrapper = './logging'\nrustflags = ['--cfg=chosen']\n[profile.release]\nlto = true\n";
    project.write("workspace/.cargo/config.toml", configuration)?;
    project.write("workspace/logging", "#!/bin/sh\necho \"$@\" >> \"$0.log\"\nexec \"$@\"\n")?;
    std::fs::set_permissions(project.path("workspace/logging"), std::fs::Permissions::from_mode(0o755))?;
    contains(
        &succeed(&mut cargo(project, "run --release --target-dir ../elsewhere")?)?,
        "total 63\n9 35 false true\n",
    )?;
    ensure!(project.path("elsewhere/candor/release/app").exists(), "the target folder is not the one asked for");
    let log = project.read("workspace/logging.log")?;
    for (krate, is_candors) in [("macros", false), ("build_script_build", false), ("checksum", true), ("app", true)] {
        let command = log.lines().find(|line| line.contains(&format!("--crate-name {krate} "))).context(krate)?;
        ensure!(command.contains("llvm-ir") == is_candors, "{command}");
    }
    Ok(())
}

fn the_language_works_as_with_llvm(project: &Project) -> Result<()> {
    copy_sources(project)?;
    project.run("rustc", "--edition=2024 language.rs -o reference")?;
    let expected = project.run("./reference", "")?;
    for flags in ["-g -Cincremental=state", "-O"] {
        succeed(&mut rustc(project, &format!("language.rs {flags}")))?;
        let printed = project.run("./language", "")?;
        ensure!(printed == expected, "with {flags}:\n{printed}\ninstead of:\n{expected}");
    }
    Ok(())
}

fn debuggers_show_every_kind_of_variable(project: &Project) -> Result<()> {
    copy_sources(project)?;
    succeed(&mut rustc(project, "-g variables.rs"))?;
    let (source, mut commands, mut expected) = (project.read("variables.rs")?, vec!["start".to_owned()], Vec::new());
    let lines: Vec<&str> = source.lines().map(str::trim).collect();
    for (index, line) in lines.iter().enumerate() {
        for (expression, value) in line
            .strip_prefix("// expect: ")
            .into_iter()
            .flat_map(|it| it.split("; "))
            .filter_map(|it| it.split_once(" => "))
        {
            let place = index + 1 + lines[index..].iter().take_while(|line| line.starts_with("//")).count();
            let arrive = format!("tbreak variables.rs:{place}");
            if !commands.contains(&arrive) {
                commands.extend([arrive, "continue".to_owned()]);
            }
            commands.push(format!("print {expression}"));
            expected.push(value);
        }
    }
    let shown = gdb(project, "variables", &commands)?;
    let values: Vec<&str> = shown.lines().filter(|line| line.starts_with('$')).collect();
    let agrees =
        values.len() == expected.len() && values.iter().zip(&expected).all(|(value, end)| value.ends_with(end));
    ensure!(agrees, "expected {expected:?} in:\n{shown}");

    let sysroot = project.run("rustc", "--print sysroot")?;
    let printers = format!("{}/lib/rustlib/etc", sysroot.trim());
    let place = commands[1].rsplit(':').next().unwrap_or_default();
    let mut lldb = limited();
    lldb.args(["lldb-22", "-b", "variables", "-O", &format!("command script import '{printers}/lldb_lookup.py'")]);
    lldb.args([
        "-S",
        &format!("{printers}/lldb_commands"),
        "-o",
        &format!("b variables.rs:{place}"),
        "-o",
        "run",
        "-o",
        "v",
    ]);
    let shown = succeed(lldb.current_dir(&project.0))?;
    ["label = \"total\"", "owned = size=1", "wide = 92233720368547758080"]
        .iter()
        .try_for_each(|it| contains(&shown, it))
}

fn c_links_with_both_kinds_of_library(project: &Project) -> Result<()> {
    project.write("twice.rs", "#[unsafe(no_mangle)]\nextern \"C\" fn twice(n: i32) -> i32 { *Box::new(2) * n }")?;
    succeed(&mut rustc(project, "twice.rs --crate-type=staticlib,cdylib -Cpanic=abort -Copt-level=s"))?;
    for library in ["libtwice.a", "./libtwice.so"] {
        project.run("cc", &format!("main.c {library}"))?;
        project.answers()?;
    }
    Ok(())
}

fn what_cannot_be_compiled_is_refused(project: &Project) -> Result<()> {
    project.write("odd.rs", "pub fn main() {\n    unsafe { std::arch::asm!(\"no_such_instruction\") }\n}\n")?;
    for (flags, cause) in [
        ("", "no_such_instruction"),
        ("--crate-type=lib", "no_such_instruction"),
        ("-Cprofile-generate", "`-C profile-generate` is not supported"),
        ("--emit=asm", "`--emit=asm` is not supported"),
    ] {
        let message = fail(&mut rustc(project, &format!("odd.rs {flags}")))?;
        contains(&message, "the crate `odd`").and(contains(&message, cause))?;
    }
    ensure!(!project.path("odd").exists() && !project.path("libodd.rlib").exists(), "a failed build leaves a result");
    contains(&fail(&mut project.command(CARGO_CANDOR, "candor publish"))?, "there is no command `publish`")
}
