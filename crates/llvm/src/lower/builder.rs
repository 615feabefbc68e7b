//! The function that is being built, and the place where instructions go.

use super::lifetimes::Marker;
use super::locals::Locals;
use crate::coroutines::Coroutine;
use crate::decode::Module;
use crate::decode::attributes::FunctionAttributes;
use crate::decode::cursor::{Cursor, Result};
use crate::decode::symbols::Definition;
use crate::decode::types::Ty;
use crate::syntax::Spellings;
use cranelift_entity::EntityRef;
use ir::{
    Attributes, Binary, Block, Build, Code, Condition, Detail, Flags, Function, Inst, Loc, Op, Param, Signature,
    Symbol, Type, Unary, Value,
};
use smallvec::SmallVec;

/// The values that stand for one of LLVM's: one for each field of an aggregate, and none for `void`.
pub type Parts = SmallVec<[Value; 2]>;

pub fn one(value: Value) -> Parts {
    Parts::from_buf_and_len([value; 2], 1)
}

/// Where new instructions go.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// At the end of the current block.
    Append,
    /// Before its terminator, for the input of a phi.
    BeforeTerminator,
    /// Nowhere: only a record needs them.
    Ghost,
}

/// A place between instructions. What follows it is known only once the block is complete.
#[derive(Clone, Copy)]
pub struct Gap {
    pub block: Block,
    pub after: Option<Value>,
}

impl Gap {
    /// The next instruction that is not a phi.
    pub fn next(self, code: &Code) -> Value {
        let next = self.after.and_then(|after| code.next(after)).filter(|&next| code[next].op != Op::Phi);
        next.unwrap_or_else(|| code.first_after_phis(self.block))
    }
}

pub struct Builder<'a> {
    pub module: &'a Module<'a>,
    pub attributes: &'a FunctionAttributes<'a>,
    pub function: Function,
    pub is_thunk: bool,
    pub block: Block,
    pub mode: Mode,
    /// The statement that a fault is blamed on.
    pub at: Cursor<'a>,
    pub locals: Locals<'a>,
    /// As in [`super::Lowered`].
    pub vanished: Vec<(Gap, Option<Loc>)>,
    pub markers: Vec<Marker>,
    pub coroutine: Option<Coroutine>,
}

impl Build for Builder<'_> {
    fn add(&mut self, inst: Inst) -> Value {
        let body = &mut self.function.body;
        match self.mode {
            Mode::Append => body.code.append(self.block, inst),
            Mode::BeforeTerminator => body.insert_before(body.code.terminator(self.block), inst),
            Mode::Ghost => self.function.ghosts.add(inst),
        }
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        if self.mode == Mode::Ghost { self.emit(op, ty, &[]) } else { self.function.leaf(op, ty) }
    }

    fn inst(&self, value: Value) -> &Inst {
        self.function.definition(value)
    }
}

impl<'a> Builder<'a> {
    pub fn new(module: &'a Module<'a>, definition: &'a Definition<'a>, spellings: Spellings<'a>) -> Self {
        let header = &definition.header;
        let mut function = Function::new(definition.symbol, header.signature.clone());
        function.signature.attributes |= module.flags.attributes - header.attributes.decided;
        if function.signature.attributes.contains(Attributes::NAKED) {
            let for_frame = Attributes::FRAME_POINTER | Attributes::FRAME_POINTER_IF_CALLS | Attributes::REALIGN_STACK;
            function.signature.attributes -= for_frame | Attributes::STACK_PROTECTOR | Attributes::SIGNING;
        }
        Builder {
            module,
            attributes: &header.attributes,
            function,
            is_thunk: super::thunks::is_thunk(header.name),
            block: Block::new(0),
            mode: Mode::Append,
            at: header.end,
            locals: Locals::new(spellings),
            vanished: Vec::new(),
            markers: Vec::new(),
            coroutine: definition.parts.map(|_| Coroutine::default()),
        }
    }

    pub fn go_to(&mut self, offset: usize) {
        self.at = self.at.moved_to(offset);
    }

    pub fn require(&self, holds: bool, message: &str) -> Result<()> {
        if holds { Ok(()) } else { self.at.fail(message) }
    }

    pub fn here(&self) -> Gap {
        Gap { block: self.block, after: self.function.body.code.last(self.block) }
    }

    pub fn is_terminated(&self) -> bool {
        let code = &self.function.body.code;
        code.last(self.block).is_some_and(|last| code[last].op.is_terminator())
    }

    pub fn pointer(&self) -> Type {
        self.module.types.pointer
    }

    /// An instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) -> Parts {
        self.emit(op, Type::Void, args);
        Parts::new()
    }

    pub fn undefined(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty)
    }

    pub fn address(&mut self, symbol: Symbol) -> Value {
        match self.module.symbols.is_thread_local[symbol] {
            true => self.emit(Op::ThreadLocal(symbol), self.pointer(), &[]),
            false => self.leaf(Op::Address(symbol, 0), self.pointer()),
        }
    }

    /// A value, made by `make`, for each field of a type.
    pub fn filled(&mut self, ty: &Ty, make: impl Fn(&mut Self, Type) -> Value) -> Result<Parts> {
        Ok(self.module.types.flatten(ty, &self.at)?.iter().map(|field| make(self, field.1)).collect())
    }

    pub fn unary(&mut self, op: Unary, value: Value) -> Value {
        self.emit(Op::Unary(op), self.ty(value), &[value])
    }

    pub fn compare_with(&mut self, condition: Condition, left: Value, bits: u128) -> Value {
        let right = self.constant(self.ty(left), bits);
        self.compare(condition, left, right)
    }

    pub fn emit_call(&mut self, callee: Value, values: &[Value], signature: Signature, flags: Flags) -> Parts {
        let mut call = Inst::new(Op::Call, Type::Void, &[callee]).with_flags(flags);
        call.args.extend_from_slice(values);
        let results: SmallVec<[Param; 2]> = SmallVec::from_slice(&signature.results);
        self.with_results(call.with_detail(Detail::Call(signature)), &results)
    }

    /// Adds a call or inline assembly, and what takes its results.
    pub fn with_results(&mut self, inst: Inst, results: &[Param]) -> Parts {
        if let [only] = results {
            return one(self.add(Inst { ty: only.ty, ..inst }));
        }
        let inst = self.add(inst);
        (0..).zip(results).map(|(index, result)| self.emit(Op::Result(index), result.ty, &[inst])).collect()
    }

    /// An index times the size of an element.
    pub fn scaled(&mut self, index: Value, size: u64, flags: Flags) -> Value {
        let (op, operand) = match size {
            1 => return index,
            _ if size.is_power_of_two() => (Binary::Shl, size.trailing_zeros().into()),
            _ => (Binary::Mul, size),
        };
        let ty = self.ty(index);
        let operand = self.constant(ty, operand.into());
        self.add(Inst::new(Op::Binary(op), ty, &[index, operand]).with_flags(flags))
    }
}
