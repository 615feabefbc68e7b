//! Loads, divisions and calls that would fault without their guards, in places from which a pass may want to lift them.

use super::builder::{Builder, emit};
use super::control::any_loop;
use super::expression::{initialiser, unsigned};
use super::statement::{assignment, observe};
use super::types::Type;
use super::variable::{Kind, Variable};

/// An `unsigned` value that may be computed only if the condition holds.
pub struct Guarded {
    pub condition: String,
    pub value: String,
}

pub fn guarded(b: &mut Builder) {
    let guarded = hazard(b);
    let total = b.declare(Kind::Scalar(Type::U32), "1");
    if b.one_in(3) {
        accumulate(b, &total, &guarded);
    } else {
        any_loop(b, |b| {
            if b.one_in(3) {
                assignment(b);
            }
            accumulate(b, &total, &guarded);
        });
    }
    observe(b, &total);
}

/// Adds to `total`, with one of C's ways to make a guard.
pub fn accumulate(b: &mut Builder, total: &str, Guarded { condition, value }: &Guarded) {
    match b.random.u32(..6) {
        0 => emit!(b, "{total} += {condition} ? {value} : 3;"),
        1 => emit!(b, "{total} += {condition} && {value} > 9;"),
        2 => {
            let index = b.fresh_name("i");
            emit!(b, "for (unsigned {index} = 0; {index} < ({condition} ? 3 : 0); {index}++)");
            b.scope(|b| emit!(b, "{total} += {value} ^ {index};"));
        }
        _ => {
            emit!(b, "if ({condition})");
            b.scope(|b| emit!(b, "{total} = {total} * 5 + {value};"));
        }
    }
}

/// Declares the operands too. They are constants, so that no edit can come between a guard and what it guards.
fn hazard(b: &mut Builder) -> Guarded {
    let nullable = |b: &mut Builder| {
        let value = initialiser(b, Kind::Nullable);
        b.declare(Kind::Nullable, &value)
    };
    let constant = |b: &mut Builder, ty, mask: &str| {
        let value = format!("{} & {mask}", unsigned(b, 1));
        b.declare(Kind::Constant(ty), &value)
    };
    let (condition, value) = match b.random.u32(..8) {
        0 => {
            let pointer = nullable(b);
            (pointer.clone(), format!("*{pointer}"))
        }
        1 => {
            let definition = "__attribute__((pure, noinline)) static unsigned peek(unsigned *at) {\n  return *at;\n}";
            b.require(b.file, definition);
            let pointer = nullable(b);
            (pointer.clone(), format!("peek({pointer})"))
        }
        2 => {
            let divisor = constant(b, Type::U32, "2");
            (divisor.clone(), format!("{} {} {divisor}", unsigned(b, 0), b.pick(&["/", "%"])))
        }
        3 => {
            let definition = "__attribute__((const, noinline)) static unsigned share(unsigned parts) {
  return 5040 / parts;
}";
            b.require(b.file, definition);
            let divisor = constant(b, Type::U32, "4");
            (divisor.clone(), format!("share({divisor})"))
        }
        4 => {
            let dividend = constant(b, Type::I32, "1 ? -0x7fffffff - 1 : 99");
            (format!("{dividend} > 0"), format!("(unsigned)({dividend} / (int)(zero - 1))"))
        }
        5 => {
            let is_array = |it: &Variable| matches!(it.kind, Kind::Array(Type::U32, _));
            let array = b.pick_variable(is_array).expect("a global is such an array").name;
            let index = constant(b, Type::U32, "1 ? 0x10000000 : 2");
            (format!("{index} < 3"), format!("{array}[{index}]"))
        }
        6 => {
            b.require(b.file, "extern unsigned absent __attribute__((weak));");
            ("&absent".to_owned(), "absent".to_owned())
        }
        _ => {
            b.require(b.file, "unsigned missing(void) __attribute__((weak, const));");
            ("missing".to_owned(), "missing()".to_owned())
        }
    };
    Guarded { condition, value: format!("({value})") }
}
