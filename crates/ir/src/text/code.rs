//! The IR's instructions as text. A leaf is written where it is used, and an instruction with no result has no name.

use super::print_function::print_operation;
use super::read_function::read_operation;
use super::{FormReader, FormWriter, Parsed, Parser, Printer, Text};
use crate::form::Form;
use crate::{Arch, Detail, Error, Function, Inst, Op, Param, Signature, Symbol, Type, Value};
use rustc_hash::FxHashSet;
use std::sync::Arc;

pub(super) struct Writer<'a>(pub &'a Function);

impl FormWriter for Writer<'_> {
    type Form = Function;
    const KEYWORD: &'static str = "function";

    fn function(&self) -> &Function {
        self.0
    }

    fn inst(&self, out: &mut Printer, value: Value) {
        let inst = &self.0.body.code[value];
        if inst.ty != Type::Void || inst.detail.is_some() && is_followed_by_result(self.0, value) {
            out.put(&(value, inst.ty)).raw(" = ");
        }
        print_operation(out, self, inst);
    }

    fn value(&self, out: &mut Printer, value: Value, context: Type) {
        let leaf = self.0.meaning(value).filter(|inst| inst.op.is_leaf() && !self.0.is_ghost(value));
        let Some(&Inst { op, ty, .. }) = leaf else { return value.print(out) };
        if matches!(op, Op::Const(_) | Op::Undef) && ty != context {
            out.put(&ty).space();
        }
        match op {
            Op::Const(bits) => out.raw(constant_text(ty, bits.get())),
            Op::Param(index) => out.raw("arg").raw(index),
            Op::Address(symbol, offset) => out.symbol(symbol).offset(offset),
            Op::Slot(slot) => out.put(&slot),
            _ => out.put(&op),
        };
    }

    fn is_ghost(&self, value: Value) -> bool {
        self.0.is_ghost(value)
    }
}

fn is_followed_by_result(function: &Function, call: Value) -> bool {
    let code = &function.body.code;
    code.next(call).is_some_and(|next| matches!(code[next].op, Op::Result(_)))
}

/// A floating-point number is decimal where that is short, and otherwise its bits.
fn constant_text(ty: Type, bits: u128) -> String {
    let decimal = match ty {
        Type::I1 => return bits.to_string(),
        _ if ty.is_int() => return ty.signed(bits).to_string(),
        Type::F32 => Some(format!("{:?}", f32::from_bits(bits as u32))),
        Type::F64 => Some(format!("{:?}", f64::from_bits(bits as u64))),
        _ => None,
    };
    decimal.filter(|text| !text.contains(char::is_alphabetic)).unwrap_or_else(|| format!("{bits:#x}"))
}

fn constant_bits(ty: Type, word: &str) -> Option<u128> {
    let Type::Scalar(_) = ty else { return None };
    let bits = match (ty, word.strip_prefix("0x")) {
        (_, Some(digits)) => u128::from_str_radix(digits, 16).ok()?,
        (Type::F32, _) => word.parse::<f32>().ok()?.to_bits().into(),
        (Type::F64, _) => word.parse::<f64>().ok()?.to_bits().into(),
        _ if ty.is_int() => word.parse().or_else(|_| word.parse::<i128>().map(i128::cast_unsigned)).ok()?,
        _ => return None,
    };
    (ty.truncate(bits) == bits || ty.signed(bits).cast_unsigned() == bits).then_some(bits)
}

pub(super) struct Reader {
    function: Function,
    pointer: Type,
    defined: FxHashSet<Value>,
    /// Each value that is read, with its line.
    uses: Vec<(Value, u32)>,
}

impl Reader {
    pub(super) fn new(symbol: Symbol, signature: Signature, values: usize, arch: Arch) -> Reader {
        let mut function = Function::new(symbol, signature);
        (0..values).for_each(|_| _ = function.body.code.create(Inst::new(Op::Unknown, Type::Void, &[])));
        Reader { function, pointer: arch.pointer(), defined: FxHashSet::default(), uses: Vec::new() }
    }

    fn define(&mut self, input: &Parser, value: Value, definition: Inst) -> Parsed<()> {
        if !self.defined.insert(value) {
            return input.fail("the value is defined twice");
        }
        match value.ghost_index() {
            Some(_) => self.function.ghosts.define(value, definition),
            None if definition.op.is_leaf() => return input.fail("a leaf is written where it is used"),
            None => self.function.body.code[value] = definition,
        }
        Ok(())
    }
}

impl FormReader for Reader {
    type Form = Function;

    fn function(&mut self) -> &mut Function {
        &mut self.function
    }

    fn inst(&mut self, input: &mut Parser) -> Parsed<Value> {
        if !input.is_at("v") {
            let inst = read_operation(input, self, Type::Void)?;
            return Ok(self.function.body.code.create(inst));
        }
        let (value, ty) = input.get()?;
        let inst = read_operation(input.expect("=")?, self, ty)?;
        self.define(input, value, inst).map(|()| value)
    }

    fn value(&mut self, input: &mut Parser, context: Type) -> Parsed<Value> {
        if input.is_at("v") || input.is_at("g") {
            let value = input.get()?;
            self.uses.push((value, input.line()));
            Ok(value)
        } else if input.is_at("arg") {
            let count = self.function.signature.params.len();
            let index = |word: &str| word.strip_prefix("arg")?.parse().ok().filter(|&index| index < count);
            Ok(self.function.param(input.token(format_args!("one of {count} parameters"), index)?))
        } else if input.is_at("s") {
            Ok(self.function.leaf(Op::Slot(input.get()?), self.pointer))
        } else if input.peek() == "@" {
            Ok(self.function.leaf(Op::Address(input.get()?, input.offset()?), self.pointer))
        } else {
            let ty = if Type::starts(input.peek()) { input.get()? } else { context };
            if ty == Type::Void {
                return input.expected("a value, or a type and a constant");
            }
            if input.eat("undef") {
                return Ok(self.function.leaf(Op::Undef, ty));
            }
            let bits = input.token(format_args!("a value of type {ty}"), |word| constant_bits(ty, word))?;
            Ok(self.function.constant(ty, bits))
        }
    }

    fn define_ghost(&mut self, input: &Parser, value: Value, definition: Inst) -> Parsed<()> {
        self.define(input, value, definition)
    }

    fn finish(self) -> Parsed<Function> {
        let Reader { mut function, defined, uses, .. } = self;
        if let Some((_, line)) = uses.into_iter().find(|(value, _)| !defined.contains(value)) {
            return Err(Error::at_line(line, "a value on this line is never defined"));
        }
        // A call that states no signature passes everything plainly.
        for call in function.body.code.all_insts().collect::<Vec<_>>() {
            let inst = &function.body.code[call];
            if inst.op == Op::Call && inst.detail.is_none() {
                let params = inst.args.iter().skip(1).map(|&arg| Param::plain(function.definition(arg).ty)).collect();
                let results = function.results(call).iter().map(|result| Param::plain(result.1)).collect();
                let signature = Signature { params, results, ..Signature::default() };
                function.body.code[call].detail = Some(Arc::new(Detail::Call(signature)));
            }
        }
        Ok(function)
    }
}
