//! `tests/explain`: each `// explains: LINE VARIABLE WORDS` must be what `candor explain` says of the line's first stop.
//! The words are the kind of location and then the location, or the reason and the pass.

use crate::case::{CANDOR, Case, fail, repository, succeed};
use crate::project::{Project, contains, project_trials};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use serde_json::Value;
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    project_trials! { "explain":
        a_use_before_its_definition_is_blamed_on_the_input
        markup_in_the_source_stays_text
        rows_are_narrowed_to_a_line_and_to_what_is_lost
        a_project_gives_the_flags_and_gets_no_stray_file
        a_crate_is_explained_without_its_library
    }
}

pub fn test(case: &Case) -> Result<()> {
    let mut command = Command::new(CANDOR);
    command.args(["explain", "--json"]).args(case.target.flags().first()).arg(&case.path);
    let report = serde_json::from_str(&succeed(&mut command)?)?;
    ensure!(case.directives("explains").next().is_some(), "the test has no `// explains:` line");
    case.directives("explains").try_for_each(|claim| judge(&report, claim))
}

fn judge(report: &Value, claim: &str) -> Result<()> {
    let words: Vec<&str> = claim.split(' ').collect();
    let number: u32 = words[0].parse()?;
    let line = items(&report["functions"][0]["lines"]).find(|line| line["line"] == number).context("no such line")?;
    let variable = items(&line["stops"][0]["variables"]).find(|variable| variable["name"] == words[1]);
    let variable = variable.with_context(|| format!("`{claim}` is about no variable of {line}"))?;
    let parts = [&variable["kind"], &variable["location"], &variable["cause"]["reason"], &variable["cause"]["pass"]];
    ensure!(parts.into_iter().filter_map(Value::as_str).eq(words[2..].iter().copied()), "{claim}: it says {variable}");
    Ok(())
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn a_use_before_its_definition_is_blamed_on_the_input(project: &Project) -> Result<()> {
    let file = repository().join("tests/passes/early/same_block.cir");
    let report = serde_json::from_str(&succeed(project.command(CANDOR, "explain --json").arg(file))?)?;
    ["2 x constant 1", "3 x unavailable later input", "4 x register rax"].iter().try_for_each(|it| judge(&report, it))
}

fn markup_in_the_source_stays_text(project: &Project) -> Result<()> {
    project.write("main.c", "int main(int count, char **words) {\n  return count; // </script><marquee>\n}\n")?;
    project.run(CANDOR, "explain main.c --html page.html")?;
    let page = project.read("page.html")?;
    ensure!(!page.contains("<marquee>"));
    contains(&page, "marquee")
}

const LOSS: &str = "void idle(void);\nvolatile int input;\nint f(void) {\n  int once = input;\n  input = once;\n  idle();\n  \
                    int kept = input;\n  idle();\n\n  return kept;\n}\n";

fn rows_are_narrowed_to_a_line_and_to_what_is_lost(project: &Project) -> Result<()> {
    project.write("a b.c", LOSS)?;
    let rows = |place: &str, flags: &str| -> Result<String> {
        let text = succeed(project.command(CANDOR, &format!("explain {flags}")).arg(place))?;
        let name = |row: &str| row.split_whitespace().find(|&word| word != "|").map(str::to_owned);
        Ok(Vec::from_iter(text.lines().filter(|row| row.contains(" | ")).filter_map(name)).join(" "))
    };
    let cases = [
        ("a b.c:5", "-O2", "5 once"),
        ("a b.c:5", "-Og", "5 once"),
        ("a b.c:5", "--all", "5 once kept"),
        ("a b.c:10", "-O2", "10 once kept"),
        ("a b.c:10", "--lost", "10 once"),
        ("a b.c", "-Og --lost", ""),
    ];
    for (place, flags, expected) in cases {
        let found = rows(place, flags)?;
        ensure!(found == expected, "{place} {flags}: {found}");
    }
    contains(&fail(project.command(CANDOR, "explain").arg("a b.c:9"))?, "line 9 has no code; the nearest that has is 8")
}

fn a_project_gives_the_flags_and_gets_no_stray_file(project: &Project) -> Result<()> {
    project.write("main.c", "int f(int NAME) {\n  return NAME;\n}\n")?;
    std::fs::create_dir(project.path("out"))?;
    let command = "gcc -DNAME=given -Os -fconserve-stack -MD -MF main.d -o main.o -c ../main.c";
    let database = serde_json::json!([{ "directory": project.path("out"), "command": command, "file": "../main.c" }]);
    project.write("out/compile_commands.json", &database.to_string())?;
    let before = project.run("find", ".")?;
    let text = project.run(CANDOR, "explain main.c:2 -p out")?;
    ["at -Os", "given  register"].iter().try_for_each(|part| contains(&text, part))?;
    project.run(CANDOR, "explain main.c --cflags=-MD --cflags=-Wp,-MMD,other.d")?;
    ensure!(project.run("find", ".")? == before);
    contains(&fail(&mut project.command(CANDOR, "explain twice.c -p out"))?, "does not compile twice.c")
}

fn a_crate_is_explained_without_its_library(project: &Project) -> Result<()> {
    let source = "pub fn larger(left: i32, right: i32) -> i32 {\n    let most = left.max(right);\n    most ^ left\n}\n";
    project.write("pair.rs", source)?;
    let report = project.run(CANDOR, "explain pair.rs -Og --json --cflags=--crate-type=lib --cflags=-Cpanic=abort")?;
    let report: Value = serde_json::from_str(&report)?;
    ensure!(items(&report["functions"]).map(|function| &function["name"]).eq(["pair::larger"]), "{report}");
    let line = items(&report["functions"][0]["lines"]).find(|line| line["line"] == 3).context("no such line")?;
    ensure!(items(&line["stops"][0]["variables"]).any(|it| it["name"] == "most" && it["available"] == true), "{line}");
    Ok(())
}
