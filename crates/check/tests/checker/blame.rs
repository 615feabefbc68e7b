//! The pass that `--blame` names is held against real gdb.

use std::process::Command;

use candor_check::{Case, State};

use crate::planted::run;
use crate::{check, line, text};

/// The last line that a case's commands print, after an edit.
fn replay(case: &Case, old: &str, new: &str) -> String {
    let (directory, script) = (tempfile::tempdir().unwrap(), case.commands.join("\n").replace(old, new));
    let printed = run(Command::new("sh").args(["-ec", &script]).current_dir(&directory));
    printed.lines().last().unwrap().to_owned()
}

#[test]
fn the_value_is_right_one_step_before_clangs_pass() {
    let flags = "-O2 -Xclang -fexperimental-assignment-tracking=disabled";
    let report = check("overwritten.c", &[&format!("--cc=clang-22 {flags}"), "--blame"]);
    let culprits = &report.compilers[0].passes;
    let in_culprit = |it: &'_ candor_check::Culprit| it.cases.iter().position(|case| case.line == 15);
    let (culprit, case) = culprits.iter().find_map(|it| Some((it, &it.cases[in_culprit(it)?]))).expect("a case");
    assert_eq!((case.variable.as_deref(), case.before), (Some("cell"), Some(State::Right)), "{}", text(&report));
    assert!(text(&report).contains(&format!("Pass `{}`", culprit.pass.as_ref().unwrap())));
    let limit = |step: usize| format!("-opt-bisect-limit={step} ");
    let step = case.step.unwrap();
    assert_eq!(replay(case, &limit(step), &limit(step)), "$1 = 0");
    assert_eq!(replay(case, &limit(step), &limit(step - 1)), "$1 = 70");
    assert!(report.html().contains(&limit(step)));

    // A compiler that fails on both sides of that step gets the passes named together.
    let directory = tempfile::tempdir().unwrap();
    let (frail, failing) = (directory.path().join("frail"), format!("*limit={}\\ *|*limit={step}\\ *", step - 1));
    std::fs::write(&frail, format!("case \"$*\" in {failing}) exit 1;; esac\nexec clang-22 \"$@\"\n")).unwrap();
    let report =
        check("overwritten.c", &[&format!("--cc=sh '{}' {flags}", frail.display()), "--blame=overwritten.c:15"]);
    let mut cases = report.compilers[0].passes.iter().flat_map(|culprit| &culprit.cases);
    let case = cases.find(|case| case.variable.as_deref() == Some("cell")).expect("a case");
    assert_eq!((case.first_step, case.step, case.before), (Some(step - 1), Some(step + 1), Some(State::Right)));
}

#[test]
fn gccs_pass_is_found_for_one_line() {
    let report = check("overwritten.c", &["--cc=gcc -O2", "--blame=overwritten.c:14"]);
    let cases = report.compilers[0].passes.iter().flat_map(|it| it.cases.iter().map(move |case| (&it.pass, case)));
    let (pass, case) = cases.clone().find(|(_, case)| case.variable.as_deref() == Some("cell")).expect("a case");
    assert!(cases.clone().all(|(_, case)| case.line == 14 && case.failure.is_none()), "{}", text(&report));
    let finding = line(&report.compilers[0], 14).findings.iter().find(|it| it.variable == "cell").unwrap();
    assert_eq!(finding.expected, "70");
    assert_eq!(replay(case, " -g ", " -g "), format!("$1 = {}", finding.shown));
    assert_eq!((pass.as_deref(), case.before), (Some("tree-dse1"), Some(State::Right)));
}

#[test]
fn what_no_pass_causes_is_said_to_be_so() {
    let report = check("kinds.c", &["--cc=clang-22 -O1 -DOFF=1", "--blame"]);
    let unskippable = report.compilers[0].passes.iter().find(|culprit| culprit.pass.is_none()).unwrap();
    assert!(unskippable.cases.iter().all(|case| case.step.is_none() && case.failure.is_none()));
    assert!(text(&report).contains("only the passes that cannot be skipped"));
}
