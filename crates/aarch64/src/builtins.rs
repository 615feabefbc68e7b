//! The intrinsics of every target that are a few lines of assembly here.

use ir::{Build, Intrinsic, Op, Results, Type};

/// The intrinsic, its text, the constraints of its result and arguments, and what it overwrites.
const ASSEMBLY: &[(&str, &str, &[&str], &str)] = &[
    ("eh.unwind.init", "", &[], "x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 d8 d9 d10 d11 d12 d13 d14 d15"),
    ("readcyclecounter", "mrs $0, cntvct_el0", &["r"], "cc"),
    // C's number for a rounding mode is one more than the processor's.
    ("get.rounding", GET_ROUNDING, &["r"], "cc"),
    ("flt.rounds", GET_ROUNDING, &["r"], "cc"),
    ("set.rounding", "mrs x16, fpcr; sub w17, ${0:w}, #1; bfi x16, x17, #22, #2; msr fpcr, x16", &["r"], "cc"),
];
const GET_ROUNDING: &str = "mrs x16, fpcr; add w16, w16, #0x400000; ubfx ${0:w}, w16, #22, #2";

pub fn lower(build: &mut dyn Build, call: &Intrinsic) -> Option<Results> {
    match call.name.split_once("_register.") {
        Some(("read", name)) => call.as_assembly(build, &format!("mrs $0, {}", system(name)?), &["r"], "memory"),
        Some((_, name)) => call.as_assembly(build, &format!("msr {}, $0", system(name)?), &["r"], "memory"),
        // As with clang, it is the address of the frame record.
        _ if call.name == "eh.dwarf.cfa" => {
            Some(Results::from_slice(&[build.emit(Op::FrameAddress(0), Type::I64, &[])]))
        }
        _ => {
            let &(_, text, constraints, clobbers) = ASSEMBLY.iter().find(|row| row.0 == call.name)?;
            call.as_assembly(build, text, constraints, clobbers)
        }
    }
}

/// A system register, which the source gives by its name or as five numbers. `None` for a general register.
fn system(name: &str) -> Option<String> {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:".contains(&byte));
    let is_general = name.strip_prefix(['x', 'w']).is_some_and(|number| number.parse::<u8>().is_ok());
    (is_word && !is_general).then(|| match name.split(':').collect::<Vec<_>>()[..] {
        [op0, op1, n, m, op2] => format!("s{op0}_{op1}_c{n}_c{m}_{op2}"),
        _ => name.to_owned(),
    })
}
