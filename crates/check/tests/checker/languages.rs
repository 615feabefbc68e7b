//! C++ and Rust.

use candor_check::{CompilerReport, Report, Trigger};

use crate::{check, findings, marked, program, text, try_check};

fn has_function(compiler: &CompilerReport, name: &str) -> bool {
    compiler.functions.iter().any(|function| function.trigger == Trigger::Function(name.to_owned()))
}

/// The first compiler is wholly right, and no library code is judged.
fn assert_sound(report: &Report, name: &str) {
    let compiler = &report.compilers[0];
    assert_eq!((compiler.counts.right, compiler.false_stops), (compiler.counts.total(), 0), "{}", text(report));
    assert!(compiler.all().all(|line| line.file.ends_with(name)), "{}", text(report));
}

#[test]
fn classes_references_and_namespaces_are_compared() {
    let report = check("classes.cpp", &["--cc=clang-22 -O0", "--cc=g++ -O0", "--cc=clang++-22 -O0 -DOFF=1"]);
    assert_sound(&report, "classes.cpp");
    let [_, gcc, off] = &report.compilers[..] else { panic!("there are three compilers") };
    assert_eq!(gcc.counts.wrong, 0, "{}", text(&report));
    for comment in ["this", "reference", "lambda", "handler"] {
        assert!(marked(gcc, comment).counts.right > 0 && marked(gcc, comment).missed_hits == 0, "{}", text(&report));
    }
    assert!(has_function(gcc, "shop::Crate::worth") && has_function(gcc, "shop::twice"));
    assert!(findings(marked(off, "this")).contains(&["this->price", "11", "10"]));
    assert!(findings(marked(off, "namespaces")).contains(&["shop::back::count", "21", "20"]));
    let callers = Vec::from_iter(
        marked(off, "lambda").findings.iter().filter(|it| it.frame > 0).map(|it| (&*it.function, it.frame)),
    );
    assert_eq!(callers, [("main", 1)]);
}

#[test]
fn a_destroyed_object_and_one_from_the_last_round_raise_no_alarm() {
    let report = check("classes.cpp", &["--cc=clang-22 -O2", "--cc=g++ -O2"]);
    let in_destructor = report.compilers.iter().flat_map(|it| &it.lines).filter(|line| line.text == "sink = count;");
    for line in in_destructor {
        assert!(line.findings.iter().all(|it| !["second", "late"].contains(&&*it.variable)), "{}", text(&report));
    }
}

#[test]
fn rusts_enums_are_compared_by_variant() {
    let report = check("shapes.rs", &["--cc=rustc", "--cc=rustc --cfg off"]);
    assert_sound(&report, "shapes.rs");
    let off = &report.compilers[1];
    assert!(has_function(off, "shapes::Shape::size") && has_function(off, "shapes::twice"));
    let enums = findings(marked(off, "enums"));
    assert!(enums.contains(&["shape", "Dot", "Line"]) && enums.contains(&["area.0.height", "6", "5"]), "{enums:?}");
    assert!(findings(marked(off, "field")).contains(&["self.height", "6", "5"]));
}

#[test]
fn a_crate_is_checked_alone() {
    let other = program("kinds.c");
    let error = try_check(&program("shapes.rs"), &[other.to_str().unwrap()]).err().unwrap();
    assert!(error.to_string().contains("only the root of a Rust crate"), "{error}");
}
