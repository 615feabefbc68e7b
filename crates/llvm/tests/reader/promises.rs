//! Whatever a module asks for is done, known to be harmless, or refused by name.

use crate::{llvm_ir, read};
use candor_llvm::Options;
use ir::Attributes;

fn refusal(text: &str) -> ir::Error {
    candor_llvm::read(text.as_bytes(), Options::default()).err().unwrap_or_else(|| panic!("this is accepted:\n{text}"))
}

#[test]
fn what_no_code_names_is_refused_by_name() {
    let calling = |call: &str| format!("declare void @g(i32)\ndefine void @f() {{\n{call}\nret void\n}}");
    for (text, line) in [
        ("define void @f() #0 {\nret void\n}\nattributes #0 = { nounwind unheard_of }".to_owned(), 1),
        ("define void @f() \"unheard_of\"=\"false\" {\nret void\n}".to_owned(), 1),
        ("\ndeclare void @f() unheard_of(3)".to_owned(), 2),
        ("declare void @f(i32 unheard_of)".to_owned(), 1),
        ("declare unheard_of i32 @f()".to_owned(), 1),
        ("declare void @f(i32 \"unheard_of\")".to_owned(), 1),
        ("define void @f() !unheard_of !0 {\nret void\n}\n!0 = !{}".to_owned(), 1),
        ("@v = global i8 0, unheard_of".to_owned(), 1),
        ("@v = global i8 0, !unheard_of !0\n!0 = !{}".to_owned(), 1),
        ("@v = global i8 0 #0\nattributes #0 = { \"unheard_of\"=\"x\" }".to_owned(), 1),
        ("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"unheard_of\", i32 1}".to_owned(), 2),
        ("!unheard_of = !{!0}\n!0 = !{}".to_owned(), 1),
        (calling("call void @g(i32 1) unheard_of"), 3),
        (calling("call void @g(i32 unheard_of 1)"), 3),
        (calling("call void @g(i32 1) [ \"unheard_of\"(i32 1) ]"), 3),
        (calling("call void @g(i32 1), !unheard_of !{}"), 3),
    ] {
        let error = refusal(&text);
        assert!(error.line == Some(line) && error.message.contains("`unheard_of`"), "{text}: {error:?}");
    }
}

#[test]
fn a_known_promise_that_is_not_kept_names_its_flag() {
    for (flags, cause) in [
        ("-fpatchable-function-entry=2,2", "-fpatchable-function-entry"),
        ("-mharden-sls=all", "-mharden-sls"),
        ("-mcmodel=large", "-mcmodel"),
        ("-mstack-protector-guard=global", "-mstack-protector-guard"),
        ("-fstack-clash-protection -mstack-probe-size=1024", "-mstack-probe-size"),
        ("--target=aarch64-linux-gnu -mtp=el1", "-mtp"),
        ("--target=aarch64-linux-gnu -ffixed-x18", "-ffixed"),
    ] {
        let error = refusal(&llvm_ir(&format!("clang-22 {flags} inlined.c")));
        assert!(error.message.contains(cause), "{flags}: {error:?}");
    }
}

#[test]
fn flags_that_only_inform_an_optimiser_are_accepted() {
    let flags = "-O2 -g -ffast-math -fno-delete-null-pointer-checks -ftrapv -fopenmp-simd -flto=thin -march=skylake \
                 -mprefer-vector-width=256 -fdenormal-fp-math=preserve-sign -fshort-wchar -fno-builtin-abs \
                 -fzero-call-used-regs=skip -mstack-probe-size=8192 -Xclang -disable-llvm-passes";
    for version in [19, 22] {
        assert!(!read(&llvm_ir(&format!("clang-{version} {flags} features.c"))).functions.is_empty());
    }
}

#[test]
fn a_function_s_branch_protection_overrides_the_module_s() {
    let module = |value, own: &str, other: &str| {
        let text = format!(
            "define void @own() {own} {{\nret void\n}}\ndefine void @other() #0 {{\nret void\n}}\n\
             attributes #0 = {{ {other} }}\n!llvm.module.flags = !{{!0}}\n\
             !0 = !{{i32 8, !\"sign-return-address\", i32 {value}}}"
        );
        let module = read(&text);
        [0, 1].map(|index| module.functions[index].signature.attributes.contains(Attributes::SIGN_RETURN_ADDRESS))
    };
    // As clang 14, 19 and 22 write a function without protection beside one with it.
    assert_eq!(module(1, r#""branch-target-enforcement"="false" "sign-return-address"="none""#, ""), [false, true]);
    assert_eq!(module(1, "", r#""sign-return-address"="non-leaf""#), [false, true]);
    assert_eq!(module(2, "", r#""sign-return-address"="non-leaf""#), [false, true]);
}

#[test]
fn a_refusal_has_a_source_line_even_where_the_ir_has_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("refused.c");
    for (source, line) in [
        ("int a;\n__attribute__((regcall)) void g(void);\nvoid f(void) {\n g();\n}", 4),
        ("int a;\nvoid f(void) {\n\n __attribute__((address_space(7))) int *c = 0;\n}", 4),
        ("int a;\n__attribute__((model(\"large\"))) int b;", 2),
        ("int a;\n\n__attribute__((patchable_function_entry(1))) void f(void) {}", 3),
    ] {
        std::fs::write(&path, source).unwrap();
        let error = refusal(&llvm_ir(&format!("clang-22 -g {}", path.display())));
        assert_eq!(error.source.as_ref().map(|place| place.1), Some(line), "{source}: {error:?}");
    }
}
