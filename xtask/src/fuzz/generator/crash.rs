//! Sites at which a program can be made to crash.
//!
//! Each takes a pointer from `lure`, which returns null at its call number `fuse`. So in a run only one site can
//! fault, on only one visit, and wherever a compiler moves the instruction the source has one state at the crash.

use super::builder::{Builder, emit};
use super::control::any_loop;
use super::expression::{condition, unsigned};
use super::statement::{assignment, declaration, observe};
use super::types::Type;
use super::variable::Kind;

pub const LURE: &str = "unsigned fuse, bait = 5;
extern unsigned lures;
unsigned *lure(void) {
  return ++lures == fuse ? 0 : &bait;
}
unsigned fetch(unsigned *at) {
  return *at;
}";

pub fn plant(b: &mut Builder) {
    let bait = b.fresh_name("bait");
    emit!(b, "unsigned *{bait} = lure();");
    padding(b);
    let fault = match b.random.u32(..8) {
        0 => return emit!(b, "*{bait} = {};", unsigned(b, 1)),
        1 => {
            emit!(b, "if (!{bait})");
            return b.scope(|b| emit!(b, "__builtin_trap();"));
        }
        2 => format!("fetch({bait})"),
        // Only x86-64 traps on a division by zero. The divisor is one of two values that the compiler cannot know.
        3 if b.target.is_none() => format!("{} / (({bait} != 0) + zero)", unsigned(b, 0)),
        _ => format!("*{bait}"),
    };
    if b.one_in(2) {
        // A pass may hoist it.
        let total = b.fresh_name("total");
        emit!(b, "unsigned {total} = 0;");
        any_loop(b, |b| {
            padding(b);
            emit!(b, "{total} = {total} * 3 + {fault};");
        });
        observe(b, &total);
    } else {
        // A pass may sink it.
        let loaded = b.declare(Kind::Constant(Type::U32), &fault);
        padding(b);
        emit!(b, "if ({}) {{", condition(b));
        b.block(|b| {
            padding(b);
            observe(b, &loaded);
        });
    }
}

/// Changes some variables, without a jump.
fn padding(b: &mut Builder) {
    for _ in 0..b.random.u32(..3) {
        if b.one_in(3) { declaration(b) } else { assignment(b) }
    }
}
