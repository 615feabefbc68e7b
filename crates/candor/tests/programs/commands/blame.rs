//! `candor check` as a command, and the search for Candor's own pass.

use crate::case::{CANDOR, CANDOR_CC, limited, repository, succeed};
use crate::project::{Project, contains, project_trials};
use anyhow::{Context, Result, ensure};
use libtest_mimic::Trial;
use std::process::Stdio;

pub fn trials() -> Vec<Trial> {
    project_trials! { "blame":
        a_program_works_under_any_limit_on_passes
        a_lost_variable_is_blamed_on_candors_pass
        an_interrupted_check_reports_what_it_has
    }
}

fn a_program_works_under_any_limit_on_passes(project: &Project) -> Result<()> {
    std::fs::copy(repository().join("examples/loan.c"), project.path("loan.c"))?;
    let listed = project.command(CANDOR_CC, "-O2 -fpass-limit=0 loan.c").output()?;
    let (count, expected) = (String::from_utf8(listed.stderr)?.lines().count(), project.run("./a.out", "")?);
    ensure!(count > 20);
    for (limit, level) in (0..=count).step_by(3).zip(["-O2", "-Og"].into_iter().cycle()) {
        project.cc(&format!("{level} -g -fverify-each -fpass-limit={limit} loan.c"))?;
        ensure!(project.run("./a.out", "")? == expected, "{level} with {limit} passes");
    }
    Ok(())
}

fn a_lost_variable_is_blamed_on_candors_pass(project: &Project) -> Result<()> {
    let source = "volatile int input = 7;\n__attribute__((noinline)) void idle(void) { input = 7; }\n\
                  int main(void) {\n  int once = input;\n  input = once;\n  idle();\n  idle();\n}\n";
    project.write("main.c", source)?;
    let mut command = project.command(CANDOR, "check main.c --json --blame=main.c:7 --cc");
    let report = succeed(command.arg(shlex::try_join([CANDOR_CC, "-O2"])?))?;
    let report: serde_json::Value = serde_json::from_str(&report)?;
    let culprit = &report["compilers"][0]["passes"][0];
    let case = &culprit["cases"][0];
    ensure!(culprit["pass"] == "promote" && case["variable"] == "once" && case["before"] == "right", "{culprit}");
    let commands = case["commands"].as_array().context("there are commands")?;
    let script = Vec::from_iter(commands.iter().filter_map(|it| it.as_str())).join("\n");
    let step = case["step"].as_u64().context("there is a step")?;
    let earlier = script.replace(&format!("limit={step}"), &format!("limit={}", step - 1));
    contains(&succeed(project.command("sh", "-ec").arg(script))?, "$1 = <optimized out>")?;
    contains(&succeed(project.command("sh", "-ec").arg(earlier))?, "$1 = 7")
}

fn an_interrupted_check_reports_what_it_has(project: &Project) -> Result<()> {
    // The tested build interrupts its parent, which is the check, and then hangs.
    let source = "#include <signal.h>\n#include <unistd.h>\nint main(void) {\n  int seen = 1;\n  seen++;\n\
                  #ifdef __CANDOR__\n  kill(getppid(), SIGTERM);\n  pause();\n#endif\n}\n";
    project.write("main.c", source)?;
    let mut command = limited();
    command.args([CANDOR, "check", "--json", "main.c"]).current_dir(&project.0).env("TMPDIR", project.0.path());
    let output = command.stderr(Stdio::inherit()).output()?;
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    ensure!(output.status.code() == Some(1) && report["interrupted"] == true, "{report}");
    ensure!(report["compilers"][0]["right"] == 1 && report["compilers"][0]["missed"] == 0, "{report}");
    ensure!(project.run("ls", "-A")? == "main.c\ntwice.c\n");
    Ok(())
}
