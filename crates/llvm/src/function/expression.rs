//! Turns a `!DIExpression` over some values into ghosts.
//!
//! LLVM writes such an expression when it deletes an instruction, one DWARF operation for each of its own. So each
//! operation is read back at the width of its operand, and one whose meaning that leaves open makes the value
//! unavailable.

use super::Builder;
use crate::cursor::Cursor;
use crate::metadata::items;
use ir::{Binary, Condition, Conversion, Flags, Op, Type, Value};
use smallvec::SmallVec;

/// A parsed `!DIExpression`.
pub struct Expression<'a> {
    /// Names and numbers alike, without the fragment.
    words: SmallVec<[&'a [u8]; 4]>,
    /// The offset and size in bits of the part of the variable that it describes.
    pub fragment: Option<(u64, u64)>,
}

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

impl<'a> Expression<'a> {
    pub fn parse(body: Cursor<'a>) -> Option<Self> {
        let words = items(Some(body)).map(|item| item.peek_word()).collect();
        let mut expression = Expression { words, fragment: None };
        if let [.., b"DW_OP_LLVM_fragment", offset, size] = expression.words[..] {
            expression.fragment = Some((number(offset)? as u64, number(size)? as u64));
            expression.words.truncate(expression.words.len() - 3);
        }
        Some(expression)
    }
}

impl Builder<'_> {
    /// The address that a declaration gives.
    pub(super) fn declared_address(&mut self, expression: &Expression, operands: &[Value]) -> Option<Value> {
        self.run(&expression.words, operands).filter(|&address| self.ty(address) == self.pointer())
    }

    /// What a binding gives.
    pub(super) fn outcome(&mut self, expression: &Expression, operands: &[Value]) -> Option<Outcome> {
        match &expression.words[..] {
            words @ ([] | [b"DW_OP_LLVM_arg", _]) | [words @ .., b"DW_OP_stack_value"] => {
                self.run(words, operands).map(Outcome::Value)
            }
            [words @ .., b"DW_OP_deref"] => {
                self.run(words, operands).filter(|&address| self.ty(address) == self.pointer()).map(Outcome::Memory)
            }
            _ => None,
        }
    }

    fn run(&mut self, words: &[&[u8]], operands: &[Value]) -> Option<Value> {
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
                b"plus_uconst" => self.combine(b"plus", stack.pop()?, Entry::Number(number(words.next()?)?))?,
                b"not" => self.combine(b"xor", stack.pop()?, Entry::Number(u128::MAX))?,
                b"neg" => self.combine(b"minus", Entry::Number(0), stack.pop()?)?,
                b"deref" => {
                    let Entry::Value(address) = stack.pop()? else { return None };
                    Entry::Value(self.parameter_kept_at(address)?)
                }
                b"LLVM_convert" => {
                    let bits = number(words.next()?).filter(|bits| (1..=128).contains(bits))?;
                    let extension = match words.next()? {
                        b"DW_ATE_signed" => Conversion::SignExtend,
                        b"DW_ATE_unsigned" => Conversion::ZeroExtend,
                        _ => return None,
                    };
                    let value = self.integer(stack.pop()?, Type::I64)?;
                    Entry::Value(self.resize(value, Type::int(bits as u32), extension))
                }
                name => {
                    let (right, left) = (stack.pop()?, stack.pop()?);
                    self.combine(name, left, right)?
                }
            };
            stack.push(entry);
        }
        match stack[..] {
            [Entry::Value(value)] => Some(value),
            [number] => self.integer(number, Type::I64),
            _ => None,
        }
    }

    /// An entry as an integer. A number takes the type that is offered.
    fn integer(&mut self, entry: Entry, offered: Type) -> Option<Value> {
        match entry {
            Entry::Number(bits) => Some(self.constant(offered, bits)),
            Entry::Value(value) => self.ty(value).is_int().then_some(value),
        }
    }

    fn combine(&mut self, name: &[u8], left: Entry, right: Entry) -> Option<Entry> {
        let width = |entry| if let Entry::Value(value) = entry { Some(self.ty(value)) } else { None };
        let ty = Some(width(left).or(width(right)).unwrap_or(Type::I64)).filter(|ty| ty.is_int())?;
        let (left, right) = (self.integer(left, ty)?, self.integer(right, ty)?);
        if self.ty(right) != ty {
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
            b"eq" => return Some(Entry::Value(self.compare(Condition::Eq, left, right))),
            b"ne" => return Some(Entry::Value(self.compare(Condition::Ne, left, right))),
            _ => return None,
        };
        Some(Entry::Value(match (op, self.inst(left).op, self.inst(right).as_constant()) {
            (Binary::Add, Op::Slot(_), Some(offset)) => self.displaced(left, offset, Flags::empty()),
            _ => self.binary(op, left, right),
        }))
    }
}
