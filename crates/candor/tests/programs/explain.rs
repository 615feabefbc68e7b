//! `tests/explain`: each `// explains: LINE VARIABLE WORDS` must be what `candor explain` says of the line's first stop.
//! The words are the kind of location and then the location, or the reason and the pass.

use crate::case::{CANDOR, Case, repository, succeed};
use crate::project::{Project, contains, project_trials};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use serde_json::Value;
use std::process::Command;

pub fn trials() -> Vec<Trial> {
    project_trials! { "explain":
        a_use_before_its_definition_is_blamed_on_the_input
        markup_in_the_source_stays_text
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
