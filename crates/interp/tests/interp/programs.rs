use crate::module;
use candor_interp::{Ending, Limits, Outcome, run};

fn outcome(declarations: &str, body: &str) -> Outcome {
    run(&module(&format!("{declarations}\nfunction @main() -> (i32) {{\n{body}\n}}")), Limits::default())
}

fn string(name: &str, text: &str) -> String {
    format!("symbol @{name} kind=data(size=99 is_constant contents={{bytes=\"{text}\"}})\n")
}

#[test]
fn printf_formats_as_the_c_library_does() {
    let data = string("template", "%5d|%-4s|%hhx|%lu|%.2f|%*c|%%|%g") + &string("word", "ab");
    let call = "call @printf, @template, i32 -7, @word, i32 511, i64 -1, f64 2.5, i32 3, i32 65, f64 0.00125";
    let Outcome { output, ending, .. } = outcome(&data, &format!("b0:\nv0:i32 = {call}\nreturn v0"));
    assert_eq!(String::from_utf8(output).unwrap(), "   -7|ab  |ff|18446744073709551615|2.50|  A|%|0.00125");
    assert_eq!(ending, Ending::Exit(53));
}

#[test]
fn a_variadic_function_hands_its_list_to_vprintf() {
    let log = "function @log(i64) fixed=1 {\ns0 size=24\nb0:\nva_start s0\nv0:i32 = call @vprintf, arg0, s0\nreturn\n}";
    let body = "b0:\ncall @log, @template, i32 4, f64 0.5\nreturn i32 0";
    assert_eq!(outcome(&(string("template", "%d %.1f") + log), body).output, b"4 0.5");
}

#[test]
fn longjmp_returns_from_setjmp_again() {
    let leave = "function @leave(i64) {\nb0:\ncall @longjmp, arg0, i32 9\nunreachable\n}";
    let body = "s0 size=200\nb0:\nv0:i32 = call @setjmp, s0\nv1:i1 = eq v0, i32 0\nbranch v1 to b1, b2
        b1:\ncall @leave, s0\nreturn i32 1\nb2:\nreturn v0";
    assert_eq!(outcome(leave, body).ending, Ending::Exit(9));
}

#[test]
fn the_written_bits_of_an_uninitialised_word_are_known() {
    let test = |mask: u32| {
        let body = format!(
            "s0 size=4\nb0:\nv0:i32 = load s0\nv1:i32 = and v0, -16\nv2:i32 = or v1, 5\nv3:i32 = and v2, {mask}
            v4:i1 = ult v3, i32 6\nbranch v4 to b1, b2\nb1:\nreturn v3\nb2:\ntrap"
        );
        outcome("", &body).ending
    };
    assert_eq!(test(15), Ending::Exit(5));
    assert_eq!(test(31), Ending::Undefined("branches on an undefined value"));
}

#[test]
fn vectors_work_lane_by_lane_and_pack_into_bits() {
    let body = "b0:\nv0:i32x2 = concat i32 1, i32 9\nv1:i32x2 = shuffle v0, v0 with lanes([1, 2])
        v2:i1x2 = ult v0, v1\nv3:i2 = bitcast v2\nv4:i32 = zero_extend v3\nreturn v4";
    assert_eq!(outcome("", body).ending, Ending::Exit(1));
}

#[test]
fn a_program_that_goes_wrong_or_never_ends_is_stopped() {
    let ending = |body: &str| outcome("", &format!("s0 size=4\nb0:\n{body}\nreturn i32 0")).ending;
    assert_eq!(ending("jump to b1\nb1:\njump to b1\nb2:"), Ending::OutOfSteps);
    assert_eq!(ending("v0:i32 = call @main"), Ending::OutOfMemory);
    assert_eq!(ending("v0:i64 = call @malloc, i64 -1"), Ending::OutOfMemory);
    for wrong in [
        "v0:i64 = load s0",
        "v0:i32 = sdiv -2147483648, -1",
        "v0:i64 = call @malloc, i64 1\ncall @free, v0\nstore v0, i8 0",
    ] {
        assert!(matches!(ending(wrong), Ending::Undefined(_)), "{wrong}");
    }
}
