//! Any text is read into sound code or refused with its line and cause.

use crate::{llvm_ir, read};
use candor_llvm::Options;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

fn refusal(text: &str) -> ir::Error {
    candor_llvm::read(text.as_bytes(), Options::default()).err().expect("the input is refused")
}

#[test]
fn a_refusal_names_the_line_and_the_cause() {
    for (text, line, cause) in [
        ("; a comment\r@a = global i8 1\r", 1, "CR alone"),
        ("int main() {}", 1, "found `int`"),
        ("\ntarget triple = \"riscv64-linux-gnu\"", 2, "riscv64-linux-gnu"),
        ("target triple = \"x86_64-pc-windows-msvc\"", 1, "windows"),
        ("define void @f() {\nret void", 1, "closing"),
        ("define void @f() {\ncall void @llvm.x86.avx.vzeroall()\nret void\n}", 2, "llvm.x86.avx.vzeroall"),
        ("define void @f() #0 {\nret void\n}\nattributes #0 = { sanitize_memory }", 1, "-fsanitize=memory"),
        ("define x86_regcallcc void @f() {\nret void\n}", 1, "x86_regcallcc"),
        ("define i32 @f(i64 %a) {\nret i32 %a\n}", 2, "type"),
        ("define i32 @f(i256 %a) {\nret i32 0\n}", 1, "256 bits"),
        (
            "define i8 @f(i1 %c) {\nbr i1 %c, label %a, label %b\na:\n%x = add i8 1, 1\nbr label %b\nb:\nret i8 %x\n}",
            7,
            "dominate",
        ),
        ("%t = type { %t }", 1, "contains itself"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", 1, "itself"),
        ("@a = global { [9000000000 x i8], i8 } { [9000000000 x i8] zeroinitializer, i8 1 }", 1, "limit"),
    ] {
        let error = refusal(text);
        assert!(error.line == Some(line) && error.message.contains(cause), "{text}: {error:?}");
    }
    assert!(candor_llvm::read(b"BC\xC0\xDE", Options::default()).err().unwrap().message.contains("bitcode"));
}

#[test]
fn nesting_is_limited() {
    let nested = |depth: usize| {
        let constant = format!("{}1{}", "add (i64 1, i64 ".repeat(depth), ")".repeat(depth));
        let chain: String = (0..depth / 2).map(|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)).collect();
        [
            format!("@a = global {}i8{} zeroinitializer", "[1 x ".repeat(depth), "]".repeat(depth)),
            format!("@a = global i64 {constant}"),
            format!("define i64 @f() {{\nret i64 {constant}\n}}"),
            format!("{chain}%t{} = type {{ i8 }}", depth / 2),
        ]
    };
    nested(250).iter().for_each(|text| drop(read(text)));
    nested(100_000).iter().for_each(|text| assert!(refusal(text).message.contains("limit")));
}

/// Words, and each other byte alone.
fn tokens(text: &str) -> Vec<&str> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"._".contains(byte) || !byte.is_ascii();
    text.as_bytes().chunk_by(|a, b| in_word(a) && in_word(b)).map(|token| str::from_utf8(token).unwrap()).collect()
}

#[test]
fn mutated_input_is_refused_or_gives_sound_code() {
    const ODD: [&str; 10] =
        ["0", "1", "-1", "4294967295", "18446744073709551615", "i1", "i128", "void", "{}", "<2 x i8>"];
    for clang in ["clang-14 -O0", "clang-22 -O2"] {
        let text = llvm_ir(&format!("{clang} -g features.c"));
        let original = tokens(&text);
        let config = Config { cases: 500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
        let edits = prop::collection::vec((any::<Index>(), any::<Index>(), 0..6), 1..3);
        let outcome = TestRunner::new(config).run(&edits, |edits| {
            let mut tokens = original.clone();
            for (at, other, kind) in edits {
                let (at, from) = (at.index(tokens.len()), other.index(tokens.len()));
                // A token of the same sort is the likeliest to get past the syntax.
                let sort =
                    |token: &str| token.bytes().next().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
                let word = (at..tokens.len()).find(|&it| sort(tokens[it]).is_some_and(|it| it.is_ascii_alphanumeric()));
                match (kind, word) {
                    (0, _) | (_, None) => tokens[at] = "",
                    (1, _) => tokens[at] = tokens[from],
                    (2, Some(word)) => tokens[word] = *other.get(&ODD),
                    (_, Some(word)) => {
                        tokens[word] = tokens[from..].iter().find(|it| sort(it) == sort(tokens[word])).unwrap_or(&"");
                    }
                }
            }
            match candor_llvm::read(tokens.concat().as_bytes(), Options::default()) {
                Ok(module) => prop_assert_eq!(ir::verify::module(&module).errors, []),
                Err(error) => prop_assert!(error.line.is_some()),
            }
            Ok(())
        });
        outcome.unwrap();
    }
}
