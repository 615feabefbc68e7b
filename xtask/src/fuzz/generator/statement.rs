//! The table of statements, and the plain ones: declarations, assignments and calls.

use super::builder::{Builder, emit};
use super::expression::{condition, initialiser, record, target, unsigned, value};
use super::types::Type;
use super::variable::{Kind, Variable};
use super::{LineKind, Purpose, assembly, classes, control, crash, function, guard, linkage, retyping, sweep};
use crate::cross::Cross;

struct Row {
    weight: u32,
    /// It holds other statements, or a loop.
    nests: bool,
    is_allowed: fn(&Builder) -> bool,
    write: fn(&mut Builder),
}

const fn plain(weight: u32, write: fn(&mut Builder)) -> Row {
    Row { weight, nests: false, is_allowed: |_| true, write }
}

const fn nested(weight: u32, write: fn(&mut Builder)) -> Row {
    Row { nests: true, ..plain(weight, write) }
}

impl Row {
    const fn when(self, is_allowed: fn(&Builder) -> bool) -> Row {
        Row { is_allowed, ..self }
    }
}

/// Every function may use this many of the first rows.
const ESSENTIAL: usize = 4;
const KINDS: &[Row] = &[
    plain(5, declaration),
    plain(7, assignment),
    plain(2, observation),
    plain(5, call).when(|b| b.file == 0),
    plain(1, copy),
    plain(2, escape),
    nested(6, control::branch),
    nested(6, control::counted_loop),
    nested(2, control::switch),
    nested(3, control::irreducible_loop),
    nested(3, control::early_exit),
    nested(2, disjoint_arrays),
    nested(5, guard::guarded),
    nested(8, retyping::episode),
    plain(2, linkage::inline_definition).when(|b| b.file == 0 && b.purpose == Purpose::Results),
    plain(1, linkage::weak_variable).when(|b| b.file == 0),
    plain(3, assembly::statement).when(|b| b.target != Some(Cross::Hexagon)),
    plain(10, classes::object).when(Builder::is_cxx),
    plain(3, classes::virtual_call).when(Builder::is_cxx),
    plain(4, classes::throw).when(Builder::is_cxx),
    nested(14, classes::try_block).when(Builder::is_cxx),
    nested(20, crash::plant).when(|b| b.file == 0 && b.purpose == Purpose::Crashes),
];

/// Picks the kinds of statement for one function.
pub fn weights(b: &mut Builder) -> Vec<u32> {
    (0..).zip(KINDS).map(|(index, row)| if index < ESSENTIAL || b.one_in(2) { row.weight } else { 0 }).collect()
}

/// Writes from one statement to this many.
pub fn statements(b: &mut Builder, most: u32) {
    for _ in 0..b.random.u32(1..=most) {
        statement(b);
    }
}

pub fn statement(b: &mut Builder) {
    if b.purpose == Purpose::Loops && b.can_nest() && b.one_in(2) {
        return sweep::sweep(b);
    }
    let rows = KINDS.iter().zip(&b.body.weights).filter(|(row, _)| (row.is_allowed)(b) && (!row.nests || b.can_nest()));
    let lots: Vec<_> = rows.flat_map(|(row, &weight)| std::iter::repeat_n(row.write, weight as usize)).collect();
    b.pick(&lots)(b);
}

pub fn declaration(b: &mut Builder) {
    let ty = b.pick(Type::MIX);
    let kind = match b.random.u32(..14) {
        0 => Kind::Constant(ty),
        1 => Kind::Array(ty, b.random.u32(3..7)),
        2 => Kind::Record,
        3 => Kind::Pointer,
        4 => b.pick(&[Kind::RecordPointer, Kind::Nullable]),
        _ => Kind::Scalar(ty),
    };
    let value = initialiser(b, kind);
    b.declare(kind, &value);
}

pub fn assignment(b: &mut Builder) {
    let target = target(b);
    let (text, ty) = (target.text, target.ty);
    match b.random.u32(..6) {
        0..2 if ty.is_float() => emit!(b, "{text} = {text} * 0.5f + ({} & 63);", unsigned(b, 0)),
        _ if ty.is_float() || ty == Type::Bool => emit!(b, "{text} = {};", value(b, ty)),
        0 if ty == ty.wrapping() => emit!(b, "{}{text};", b.pick(&["++", "--"])),
        0..4 if ty == Type::I64 => emit!(b, "{text} ^= {};", unsigned(b, 1)),
        0..4 => emit!(b, "{text} {}= {};", b.pick(&["+", "+", "-", "^"]), unsigned(b, 1)),
        _ => emit!(b, "{text} = {};", value(b, ty)),
    }
}

fn observation(b: &mut Builder) {
    let value = unsigned(b, 0);
    observe(b, &value);
}

/// Makes the program's output depend on an integer.
pub fn observe(b: &mut Builder, value: &str) {
    emit!(b, "sum = sum * 31 + {value};");
}

fn copy(b: &mut Builder) {
    emit!(b, "{} = {};", record(b), record(b));
}

/// A statement makes one call and reads nothing else, so the order of evaluation never matters.
pub fn call(b: &mut Builder) {
    let callees: Vec<_> = b.callees.iter().filter(|callee| b.can_afford(callee.cost)).cloned().collect();
    if callees.is_empty() {
        return assignment(b);
    }
    let callee = b.pick(&callees);
    use_call(b, &callee);
}

pub fn use_call(b: &mut Builder, callee: &function::Signature) {
    let call = function::call(b, callee);
    let Some(kind) = callee.result else { return emit!(b, "{call};") };
    match b.pick_variable(|it| it.kind == kind) {
        // The reference would have no code for the inlined `return`, and so miss a true stop.
        _ if b.one_in(8) && !callee.is_always_inlined => emit!(b, "{call};"),
        Some(Variable { name, .. }) if b.one_in(2) => emit!(b, "{name} = {call};"),
        _ => _ = b.declare(kind, &call),
    }
}

/// Shows an array to code that reads and writes all of it.
fn escape(b: &mut Builder) {
    let array = b.pick_variable(|it| matches!(it.kind, Kind::Array(Type::U32, _))).expect("a global is such an array");
    stir(b, &array.name);
}

fn stir(b: &mut Builder, array: &str) {
    let definition = "__attribute__((noinline)) static void stir(unsigned *items, int count) {
  for (int i = 0; i < count; i++)
    sum = sum * 7 + items[i]++;
}";
    b.require(b.file, definition);
    emit!(b, "stir({array}, sizeof {array} / sizeof *{array});");
    b.body.cost += 8 * b.body.repeats;
}

/// Blocks whose arrays may share stack with each other, but not with those of a block around them.
fn disjoint_arrays(b: &mut Builder) {
    for _ in 0..b.random.u32(2..4) {
        if b.one_in(2) {
            emit!(b, "if ({}) {{", condition(b))
        } else {
            b.line(LineKind::Other, "{")
        }
        b.block(|b| {
            let kind = Kind::Array(Type::U32, b.pick(&[3, 4, 8, 12]));
            let value = initialiser(b, kind);
            let array = b.declare(kind, &value);
            if b.one_in(2) {
                stir(b, &array);
            }
            statements(b, 2);
            if b.one_in(2) { stir(b, &array) } else { escape(b) }
        });
    }
}
