//! Turns a `!DIExpression` over some values into ghosts.
//!
//! LLVM writes such an expression when it deletes an instruction, one DWARF operation for each of its own. So each
//! operation is read back at the width of its operand, and one whose meaning that leaves open makes the value
//! unavailable.

use super::builder::Builder;
use super::slot_uses::SlotUses;
use crate::decode::cursor::Cursor;
use crate::syntax::Expression;
use ir::{Binary, Build, Condition, Conversion, Flags, Op, Type, Value};
use smallvec::SmallVec;

/// What an expression yields.
pub enum Outcome {
    Value(Value),
    /// The address of the value.
    Memory(Value),
}

/// A number has no width until it meets a value.
#[derive(Clone, Copy)]
enum Entry {
    Value(Value),
    Number(u128),
}

fn number(word: &[u8]) -> Option<u128> {
    Cursor::new(word, 0).integer().ok().map(|bits| bits as i64 as u128)
}

/// The address that a declaration gives.
pub fn declared_address(
    build: &mut Builder,
    uses: &SlotUses,
    expression: &Expression,
    operands: &[Value],
) -> Option<Value> {
    run(build, uses, &expression.words, operands).filter(|&address| build.ty(address) == build.pointer())
}

/// What a binding gives.
pub fn outcome(build: &mut Builder, uses: &SlotUses, expression: &Expression, operands: &[Value]) -> Option<Outcome> {
    match &expression.words[..] {
        words @ ([] | [b"DW_OP_LLVM_arg", _]) | [words @ .., b"DW_OP_stack_value"] => {
            run(build, uses, words, operands).map(Outcome::Value)
        }
        [words @ .., b"DW_OP_deref"] => run(build, uses, words, operands)
            .filter(|&address| build.ty(address) == build.pointer())
            .map(Outcome::Memory),
        _ => None,
    }
}

fn run(build: &mut Builder, uses: &SlotUses, words: &[&[u8]], operands: &[Value]) -> Option<Value> {
    let mut stack: SmallVec<[Entry; 4]> = SmallVec::new();
    if !words.contains(&&b"DW_OP_LLVM_arg"[..]) {
        stack.push(Entry::Value(*operands.first()?));
    }
    let mut words = words.iter().copied();
    while let Some(word) = words.next() {
        let entry = match word.strip_prefix(b"DW_OP_")? {
            b"LLVM_arg" => Entry::Value(*operands.get(usize::try_from(number(words.next()?)?).ok()?)?),
            b"constu" | b"consts" => Entry::Number(number(words.next()?)?),
            [b'l', b'i', b't', digits @ ..] => Entry::Number(number(digits)?),
            b"dup" => *stack.last()?,
            b"plus_uconst" => combine(build, b"plus", stack.pop()?, Entry::Number(number(words.next()?)?))?,
            b"not" => combine(build, b"xor", stack.pop()?, Entry::Number(u128::MAX))?,
            b"neg" => combine(build, b"minus", Entry::Number(0), stack.pop()?)?,
            b"deref" => {
                let Entry::Value(address) = stack.pop()? else { return None };
                Entry::Value(
                    uses.parameter_kept_at(&build.function, address).filter(|&it| build.ty(it) == build.pointer())?,
                )
            }
            b"LLVM_convert" => {
                let bits = number(words.next()?).filter(|bits| (1..=128).contains(bits))?;
                let extension = match words.next()? {
                    b"DW_ATE_signed" => Conversion::SignExtend,
                    b"DW_ATE_unsigned" => Conversion::ZeroExtend,
                    _ => return None,
                };
                let value = integer(build, stack.pop()?, Type::I64)?;
                Entry::Value(build.resize(value, Type::int(bits as u32), extension))
            }
            name => {
                let (right, left) = (stack.pop()?, stack.pop()?);
                combine(build, name, left, right)?
            }
        };
        stack.push(entry);
    }
    match stack[..] {
        [Entry::Value(value)] => Some(value),
        [number] => integer(build, number, Type::I64),
        _ => None,
    }
}

/// An entry as an integer. A number takes the type that is offered.
fn integer(build: &mut Builder, entry: Entry, offered: Type) -> Option<Value> {
    match entry {
        Entry::Number(bits) => Some(build.constant(offered, bits)),
        Entry::Value(value) => build.ty(value).is_int().then_some(value),
    }
}

fn combine(build: &mut Builder, name: &[u8], left: Entry, right: Entry) -> Option<Entry> {
    let width = |entry| if let Entry::Value(value) = entry { Some(build.ty(value)) } else { None };
    let ty = Some(width(left).or(width(right)).unwrap_or(Type::I64)).filter(|ty| ty.is_int())?;
    let (left, right) = (integer(build, left, ty)?, integer(build, right, ty)?);
    if build.ty(right) != ty {
        return None;
    }
    let op = match name {
        b"plus" => Binary::Add,
        b"minus" => Binary::Sub,
        b"mul" => Binary::Mul,
        b"div" => Binary::SDiv,
        b"mod" => Binary::SRem,
        b"and" => Binary::And,
        b"or" => Binary::Or,
        b"xor" => Binary::Xor,
        b"shl" => Binary::Shl,
        b"shr" => Binary::LShr,
        b"shra" => Binary::AShr,
        b"eq" => return Some(Entry::Value(build.compare(Condition::Eq, left, right))),
        b"ne" => return Some(Entry::Value(build.compare(Condition::Ne, left, right))),
        _ => return None,
    };
    Some(Entry::Value(match (op, build.inst(left).op, build.inst(right).as_constant()) {
        (Binary::Add, Op::Slot(_), Some(offset)) => build.displaced(left, offset, Flags::empty()),
        _ => build.binary(op, left, right),
    }))
}
