//! Runs every file under `tests/passes`. Its first line is `; opt ARGUMENTS` or `; verify ARGUMENTS`, and what that
//! command prints must be what the file beside it, with `.expected` added to its name, holds. `BLESS=1` writes it.
//!
//! Each `opt` test runs twice more, without debug information and with synthetic debug information, and must give the
//! same code both times.
//!
//! A first line of `; gdb ARGUMENTS` has `opt` make a program, in which gdb runs each `; (gdb) COMMAND` line. What is
//! expected is the verifier's report, and the values that gdb prints. With `; dwarf ARGUMENTS` it is the object's code
//! with its lines, and where the variable `x` is.

use libtest_mimic::{Arguments, Failed, Trial};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/passes");
    let files = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let inputs =
        files.filter(|path| path.is_file() && path.extension().is_none_or(|extension| extension != "expected"));
    let trial =
        |path: PathBuf| Trial::test(path.strip_prefix(&root).unwrap().display().to_string(), move || run(&path));
    libtest_mimic::run(&Arguments::from_args(), inputs.map(trial).collect()).exit_code()
}

struct Output {
    text: String,
    messages: String,
    is_success: bool,
}

/// Runs in the file's directory, so that messages name the file alone.
fn candor(command: &str, file: &Path, arguments: &[&[&str]]) -> Result<Output, Failed> {
    let (directory, name) = file.parent().zip(file.file_name()).ok_or("the test is no file")?;
    let mut candor = Command::new(env!("CARGO_BIN_EXE_candor"));
    let output = candor.current_dir(directory).arg(command).arg(name).args(arguments.concat()).output()?;
    let (text, messages) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    Ok(Output { text, messages, is_success: output.status.success() })
}

fn opt(file: &Path, arguments: &[&[&str]]) -> Result<String, Failed> {
    let output = candor("opt", file, arguments)?;
    if output.is_success { Ok(output.text) } else { Err(format!("with {arguments:?}: {}", output.messages).into()) }
}

fn require_same(what: &str, expected: &str, actual: &str) -> Result<(), Failed> {
    let difference = similar::TextDiff::from_lines(expected, actual).unified_diff().to_string();
    if expected == actual { Ok(()) } else { Err(format!("{what}:\n{difference}").into()) }
}

fn run(file: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(file)?;
    let header: Vec<&str> = text.lines().next().unwrap_or_default().split_whitespace().collect();
    if let [";", "gdb", arguments @ ..] = &header[..] {
        let Output { text: counts, messages, .. } = candor("verify", file, &[])?;
        return expect(file, &[messages, counts, debug(file, &text, arguments)?].concat());
    }
    if let [";", "dwarf", arguments @ ..] = &header[..] {
        return expect(file, &dump(file, arguments)?);
    }
    let [";", command @ ("opt" | "verify"), arguments @ ..] = &header[..] else {
        return Err("the first line must be `; opt`, `; verify`, `; gdb` or `; dwarf`, and arguments".into());
    };
    let checks: &[&str] = if *command == "opt" { &["--verify-each"] } else { &[] };
    let Output { text, messages, is_success } = candor(command, file, &[arguments, checks])?;
    // The lines before the first function repeat the input.
    let functions = text.split_once("\n\n").map_or(&*text, |parts| parts.1);
    expect(file, &format!("{messages}{functions}{}", if is_success { "" } else { "exit 1\n" }))?;
    if *command == "opt" && is_success { run_again(file, arguments, &text) } else { Ok(()) }
}

fn run_again(file: &Path, arguments: &[&str], result: &str) -> Result<(), Failed> {
    let directory = tempfile::tempdir()?;
    let is_machine = |text: &str| text.contains("\nmachine @");
    let save = |text: &str| {
        let path = directory.path().join(if is_machine(text) { "code.mir" } else { "code.cir" });
        fs::write(&path, text).map(|()| path)
    };
    require_same("the output does not read back", result, &opt(&save(result)?, &[&["--passes"]])?)?;

    let bare = opt(file, &[&["--strip", "--passes"]])?;
    let check: &[&str] = if is_machine(&bare) { &[] } else { &["--check-each"] };
    opt(file, &[arguments, check])?;
    // Synthetic lines have no anchors, so they cannot keep the promises of an anchored function.
    let check = if result.contains(" is_anchored") { &[] } else { check };
    let bare = save(&bare)?;
    let described = opt(&bare, &[arguments, check, &["--debugify", "--strip", "--verify-each"]])?;
    require_same("debug information changed the code", &opt(&bare, &[arguments, &["--strip"]])?, &described)
}

fn expect(file: &Path, actual: &str) -> Result<(), Failed> {
    let expected = file.with_added_extension("expected");
    if env::var_os("BLESS").is_some() {
        fs::write(&expected, actual)?;
    }
    require_same(
        "the output has changed (BLESS=1 accepts it)",
        &fs::read_to_string(expected).unwrap_or_default(),
        actual,
    )
}

fn debug(file: &Path, text: &str, arguments: &[&str]) -> Result<String, Failed> {
    let directory = tempfile::tempdir()?;
    let (object, program) = (directory.path().join("test.o"), directory.path().join("test"));
    opt(file, &[arguments, &["--verify-each", "--object", "-o", &object.to_string_lossy()]])?;
    if !Command::new("cc").arg(&object).arg("-o").arg(&program).status()?.success() {
        return Err("the object does not link".into());
    }
    let commands = text.lines().filter_map(|line| line.strip_prefix("; (gdb) ")).flat_map(|line| line.split("; "));
    let mut gdb = Command::new("gdb");
    let output =
        gdb.args(["-nx", "-batch"]).args(commands.flat_map(|command| ["-ex", command])).arg(program).output()?;
    Ok(String::from_utf8(output.stdout)?.split_inclusive('\n').filter(|line| line.contains(" = ")).collect())
}

fn dump(file: &Path, arguments: &[&str]) -> Result<String, Failed> {
    let directory = tempfile::tempdir()?;
    let object = directory.path().join("test.o");
    opt(file, &[arguments, &["--verify-each", "--object", "-o", &object.to_string_lossy()]])?;
    let code = Command::new("llvm-objdump-22").args(["-dl", "--no-show-raw-insn"]).arg(&object).output()?.stdout;
    let variable = Command::new("llvm-dwarfdump-22").arg("--name=x").arg(&object).output()?.stdout;
    let (code, variable) = (String::from_utf8(code)?, String::from_utf8(variable)?);
    let code = code.split_inclusive('\n').skip_while(|line| !line.ends_with("():\n"));
    Ok(code.chain(variable.split_inclusive('\n').filter(|line| line.contains("DW_OP"))).collect())
}
