//! The small questions that every pass asks of the code.

use ir::{Attributes, Binary, Block, Code, Condition, Conversion, Edge, Op, Symbol, Type, Value};

pub trait Inspect {
    fn code(&self) -> &Code;

    fn ty(&self, value: Value) -> Type {
        self.code()[value].ty
    }

    /// The block of an instruction that is known to be in one.
    fn home(&self, inst: Value) -> Block {
        self.code().block_of(inst).expect("the instruction is in a block")
    }

    fn unsigned(&self, value: Value) -> Option<u128> {
        self.code()[value].as_constant()
    }

    fn signed(&self, value: Value) -> Option<i128> {
        self.unsigned(value).map(|bits| self.ty(value).signed(bits))
    }

    /// The arguments, if the value is the result of this operation.
    fn operands(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        let inst = &self.code()[value];
        matches!(inst.op, Op::Binary(own) if own == op).then(|| (inst.args[0], inst.args[1]))
    }

    /// As [`Inspect::operands`], when the second is a constant.
    fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, u128)> {
        let (first, second) = self.operands(value, op)?;
        Some((first, self.unsigned(second)?))
    }

    fn converted(&self, value: Value, conversion: Conversion) -> Option<Value> {
        let inst = &self.code()[value];
        matches!(inst.op, Op::Convert(own) if own == conversion).then(|| inst.args[0])
    }

    fn comparison(&self, value: Value) -> Option<(Condition, Value, Value)> {
        let inst = &self.code()[value];
        let Op::Compare(condition) = inst.op else { return None };
        Some((condition, inst.args[0], inst.args[1]))
    }

    /// The function that a call names directly.
    fn callee(&self, call: Value) -> Option<Symbol> {
        let code = self.code();
        match matches!(code[call].op, Op::Call).then(|| code[code[call].args[0]].op)? {
            Op::Address(symbol, 0) => Some(symbol),
            _ => None,
        }
    }

    /// The edge that a branch or a switch takes for this value.
    fn edge_for(&self, block: Block, value: u128) -> Edge {
        let (code, terminator) = (self.code(), &self.code()[self.code().terminator(block)]);
        let position = match terminator.op {
            Op::Branch => usize::from(value == 0),
            _ => terminator.cases().iter().find(|case| case.0 == value).map_or(0, |case| case.1 as usize),
        };
        code.outgoing(block)[position]
    }

    /// Two edges lead to one block, and give its phis the same inputs.
    fn are_alike(&self, first: Edge, second: Edge) -> bool {
        let (code, target) = (self.code(), self.code().target(first));
        let agrees = |phi: Value| code[phi].args[code.input_index(first)] == code[phi].args[code.input_index(second)];
        target == code.target(second) && code.phis(target).all(agrees)
    }

    /// What can fault may not move above it: control may never get past it, or a crash must show what it has done.
    fn is_barrier(&self, inst: Value) -> bool {
        let op = self.code()[inst].op;
        op.has_effect() && !matches!(op, Op::Keep(..) | Op::Write(_))
    }

    /// A `longjmp` may arrive here, along an edge that no analysis sees.
    fn calls_setjmp(&self) -> bool {
        let code = self.code();
        code.all_insts().any(|inst| match code[inst].detail.as_deref() {
            Some(ir::Detail::Call(signature)) => signature.attributes.contains(Attributes::RETURNS_TWICE),
            Some(ir::Detail::Asm(asm)) => asm.returns_twice(),
            _ => false,
        })
    }
}

impl Inspect for Code {
    fn code(&self) -> &Code {
        self
    }
}
