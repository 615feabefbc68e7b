//! Shell commands that show a finding in gdb, for a bug report.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use crate::build::Builder;
use crate::report::{Finding, LineReport, Trigger};

/// Builds the program with more flags, and looks at a variable, or only at whether the breakpoint fires.
pub fn commands(
    builder: &Builder,
    (compiler, source): (usize, usize),
    flags: &[String],
    line: &LineReport,
    finding: Option<&Finding>,
) -> Vec<String> {
    let args = builder.args;
    let mut gdb = Command::new("gdb");
    gdb.arg("-batch").args(gdb_commands(line, finding, args.stdin.as_deref()).iter().flat_map(|it| ["-ex", it]));
    gdb.arg("--args");
    if !args.is_project() {
        gdb.arg("./program").args(&args.arguments);
        return vec![quote(builder.whole_command(compiler).args(flags).args(["-o", "program"])), quote(&gdb)];
    }
    let directory = quote(Command::new("cd").arg(&builder.plan.sources[source].directory));
    let compile = quote(builder.compile_command(compiler, source).args(flags));
    let advice = "# Link that object into the project, in the place of its own.".to_owned();
    vec![format!("({directory} && {compile})"), advice, quote(gdb.args(&args.arguments))]
}

fn gdb_commands(line: &LineReport, finding: Option<&Finding>, input: Option<&Path>) -> Vec<String> {
    let file = Path::new(&*line.file).file_name().unwrap_or_default().display();
    let mut commands = match &line.trigger {
        Trigger::Line => vec!["set breakpoint pending on".to_owned(), format!("break '{file}':{}", line.line)],
        Trigger::Function(name) => vec!["set breakpoint pending on".to_owned(), format!("break {name}")],
        Trigger::Crash => Vec::new(),
    };
    commands.extend(finding.filter(|finding| finding.hit > 1).map(|finding| format!("ignore 1 {}", finding.hit - 1)));
    commands.push(input.map_or("run".to_owned(), |input| format!("run < {}", word(input.as_ref()))));
    match finding {
        Some(finding) => commands.extend(finding.gdb.iter().cloned()),
        None => commands.push("info breakpoints".to_owned()),
    }
    commands
}

fn quote(command: &Command) -> String {
    Vec::from_iter([command.get_program()].into_iter().chain(command.get_args()).map(word)).join(" ")
}

fn word(text: &OsStr) -> String {
    let text = text.to_string_lossy();
    // `shlex` would quote every flag that has `=`.
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+,./:".contains(c));
    if is_plain { text.into_owned() } else { shlex::try_quote(&text).unwrap_or_default().into_owned() }
}
