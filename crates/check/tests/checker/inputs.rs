//! Awkward programs and files, and the forms of the report.

use candor_check::Report;

use crate::{findings, line, text, try_check};

fn check_text(name: &str, source: &str, arguments: &[&str]) -> anyhow::Result<Report> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, source).unwrap();
    try_check(&path, arguments)
}

fn refusal(source: &str, arguments: &[&str]) -> String {
    format!("{:#}", check_text("bad.c", source, arguments).err().expect("the check should fail"))
}

#[test]
fn source_is_quoted_as_text_however_it_was_saved() {
    let source =
        "\u{feff}int main(void) {\r\n  int x = sizeof(enum { A });\r\n  return 0; /* <script>é&</script> */\r\n}\r\n";
    let report = check_text("<b>été 1.c", source, &["--cc=clang-22 -fshort-enums '-DTAG=<i>'"]).unwrap();
    assert_eq!(findings(line(&report.compilers[0], 3)), [["x", "1", "4"]]);
    let quoted =
        "<b>été 1.c:3\n     3 | return 0; /* <script>é&</script> */\n       = wrong: `x` shows 1 and should be 4";
    assert!(text(&report).contains(quoted), "{}", text(&report));

    let page = report.html();
    assert!(page.contains("&lt;script&gt;é&amp;&lt;/script&gt;") && page.contains("&lt;b&gt;été 1.c"));
    // Links within the page leave it self-contained.
    let page = page.replace("href=\"#", "");
    assert!(["<script", "<b>", "<i>", "\r", "\u{feff}", "href=", "src="].iter().all(|markup| !page.contains(markup)));

    let json = serde_json::to_value(&report).unwrap();
    assert_eq!(json["compilers"][0]["wrong"], 1);
    assert_eq!(json["compilers"][0]["lines"][1]["findings"][0]["expression"], "x");
}

#[test]
fn arguments_input_and_macros_reach_every_build() {
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, "5").unwrap();
    let source = "#include <stdio.h>\nint main(int n, char **v) {\n return getchar() != '5' || *v[1] != LETTER;\n}\n";
    let arguments = ["--cc=gcc", "-DLETTER='q'", "-ldl", "--stdin", input.path().to_str().unwrap(), "--", "q"];
    let report = check_text("input.c", source, &arguments).unwrap();
    assert!(report.passes(true) && report.reference_failure.is_none(), "{}", text(&report));
}

#[test]
fn a_build_that_behaves_differently_fails() {
    let source = "#include <stdio.h>\nint main(void) {\n printf(\"same\\n%d\\n\", (char)200);\n#ifdef CRASH\n *(volatile int *)0 = 0;\n#endif\n}\n";
    let report = check_text("differs.c", source, &["--cc=gcc -funsigned-char", "--cc=gcc -DCRASH"]).unwrap();
    assert!(!report.passes(false));
    assert!(
        report.compilers[0].misbehaviour.as_ref().unwrap().contains("output differs from the reference's at line 2")
    );
    assert!(report.compilers[1].misbehaviour.as_ref().unwrap().contains("signal 11"));
}

#[test]
fn what_cannot_be_checked_is_refused_with_its_cause() {
    let valid = "int main(void) {}";
    assert!(refusal("int main(void) {\n  return missing;\n}", &["--cc=gcc"]).contains("bad.c:2:10: error"));
    assert!(refusal(valid, &["--cc=no-such-cc -O2"]).contains("cannot run `no-such-cc`"));
    assert!(refusal(valid, &["--cc=gcc '-O2"]).contains("unclosed quote"));
    assert!(refusal(valid, &["--cc=gcc", "absent.c"]).contains("cannot read absent.c"));
    assert!(refusal(valid, &["--cc=gcc", "--target=vax"]).contains("cannot check programs for `vax`"));
    let sleeps = "int pause(void);\nint main(void) { pause(); }";
    assert!(refusal(sleeps, &["--cc=gcc", "--timeout=1"]).contains("still running after 1 s"));
    assert!(refusal(valid, &["--cc=sh -c 'sleep 60'", "--timeout=3"]).contains("`sh` was still running after 3 s"));
    assert!(refusal(valid, &["--cc=gcc", "--baseline=Cargo.toml"]).contains("Cargo.toml is not a report"));
}

#[test]
fn a_baseline_excuses_only_what_it_has() {
    let source = |extra: &str| {
        format!("int main(void) {{\n{extra}  int x = sizeof(enum {{ A }});\n  x += 0;\n  return 0;\n}}\n")
    };
    let compiler = "--cc=clang-22 -fshort-enums";
    let earlier = check_text("known.c", &source(""), &[compiler]).unwrap();
    let baseline = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&baseline, &earlier).unwrap();
    let again = |extra| {
        check_text("known.c", &source(extra), &[compiler, "--baseline", baseline.path().to_str().unwrap()]).unwrap()
    };
    assert!(!earlier.passes(false));
    let moved = again("\n\n");
    assert!(moved.passes(false) && text(&moved).contains("0 new findings, and 2 that"), "{}", text(&moved));
    let worse = again("  int y = sizeof(enum { B });\n");
    assert!(!worse.passes(false) && text(&worse).contains("3 new findings, and 2 that"), "{}", text(&worse));
}

#[test]
fn a_signal_has_the_same_number_under_qemu() {
    let source = "#include <signal.h>\nint main(void) {\n  raise(SIGUSR2);\n}\n";
    let report = check_text("signal.c", source, &["--cc=clang-22", "--target=aarch64-linux-gnu"]).unwrap();
    assert_eq!(report.reference_failure.as_deref(), Some("signal 12"));
}

#[test]
fn entry_values_through_a_deep_recursion_take_no_time() {
    let source = "volatile int sink, depth = 150;\n__attribute__((noinline)) void down(int left, int passed_on) {\n  \
                  if (left) down(left - 1, passed_on);\n  __asm__ volatile(\"\" ::: \"rsi\");\n  sink = 1;\n}\n\
                  int main(void) {\n  down(depth, 9);\n}\n";
    let report = check_text("deep.c", source, &["--cc=gcc -O2"]).unwrap();
    assert_eq!(line(&report.compilers[0], 3).hits, 20);
}
