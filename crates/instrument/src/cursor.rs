//! Writes instrumentation before an instruction, and finds the places where it goes.

use body::Likelihood;
use ir::{Access, Attributes, Binary, Build, Code, Condition, Detail, Editor, Flags, Inst, Op, Ordering};
use ir::{Param, Passing, Signature, Symbol, Type, Update, Value};

/// The type of an address. Only 64-bit targets are instrumented.
pub const WORD: Type = Type::I64;

pub struct Cursor<'a, 'f> {
    pub editor: &'a mut Editor<'f>,
    next: Value,
}

impl Build for Cursor<'_, '_> {
    /// No sanitizer checks what another tool has added.
    fn add(&mut self, mut inst: Inst) -> Value {
        if matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Call) {
            inst.flags |= Flags::NO_SANITIZE;
        }
        self.editor.insert_before(self.next, inst)
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        self.editor.leaf(op, ty)
    }

    fn inst(&self, value: Value) -> &Inst {
        &self.editor[value]
    }
}

impl<'a, 'f> Cursor<'a, 'f> {
    pub fn before(editor: &'a mut Editor<'f>, next: Value) -> Self {
        Cursor { editor, next }
    }

    /// Where a block's first statement starts.
    pub fn in_block(editor: &'a mut Editor<'f>, block: ir::Block) -> Self {
        let is_preamble = |op| matches!(op, Op::Phi | Op::Result(_) | Op::Anchor);
        let next = editor.insts(block).find(|&inst| !is_preamble(editor[inst].op));
        Cursor { next: next.expect("a block ends in a terminator"), editor }
    }

    /// Writes a part of the prologue, which has no line and runs before the first.
    pub fn at_entry<T>(editor: &mut Editor, write: impl FnOnce(&mut Cursor) -> T) -> T {
        let end = editor.insert_at_entry(Inst::new(Op::Anchor, Type::Void, &[]));
        let result = write(&mut Cursor::before(editor, end));
        editor.erase_replaced(end);
        result
    }

    /// A cursor in a new block that runs only if `condition` holds, and then goes on here.
    pub fn when(&mut self, condition: Value, likelihood: Likelihood) -> Cursor<'_, 'f> {
        let next = self.editor.branch_off(self.next, condition, likelihood, true);
        Cursor { editor: self.editor, next }
    }

    /// The same for a block that never ends.
    pub fn fail_when(&mut self, condition: Value) -> Cursor<'_, 'f> {
        let next = self.editor.branch_off(self.next, condition, Likelihood::Rare, false);
        Cursor { editor: self.editor, next }
    }

    pub fn word(&mut self, number: u64) -> Value {
        self.constant(WORD, number.into())
    }

    pub fn int(&mut self, number: u32) -> Value {
        self.constant(Type::I32, number.into())
    }

    pub fn address(&mut self, symbol: Symbol, offset: u64) -> Value {
        self.leaf(Op::Address(symbol, offset as i64), WORD)
    }

    pub fn offset(&mut self, address: Value, bytes: u64) -> Value {
        self.displaced(address, bytes.into(), Flags::empty())
    }

    pub fn compare_with(&mut self, condition: Condition, left: Value, right: u128) -> Value {
        let right = self.constant(self.ty(left), right);
        self.compare(condition, left, right)
    }

    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.emit(Op::Load(Access::default()), ty, &[address])
    }

    pub fn store(&mut self, address: Value, value: Value) {
        self.emit(Op::Store(Access::default()), Type::Void, &[address, value]);
    }

    /// Adds to an aligned integer in memory, or sets bits in it.
    pub fn update(&mut self, update: Update, address: Value, operand: Value, is_atomic: bool) {
        let ty = self.ty(operand);
        let access = Access::aligned(ty.bytes());
        if is_atomic {
            self.emit(Op::Atomic(update, Access { ordering: Ordering::Relaxed, ..access }), ty, &[address, operand]);
        } else {
            let old = self.emit(Op::Load(access), ty, &[address]);
            let new = self.binary(if update == Update::Or { Binary::Or } else { Binary::Add }, old, operand);
            self.emit(Op::Store(access), Type::Void, &[address, new]);
        }
    }

    pub fn call(&mut self, routine: Symbol, args: &[Value]) {
        self.call_with(routine, args, Type::Void, Attributes::empty());
    }

    pub fn call_with(&mut self, routine: Symbol, args: &[Value], result: Type, attributes: Attributes) -> Value {
        let call = self.make_call(routine, args, result, attributes);
        self.add(call)
    }

    /// Has a call do the work of the instruction that the cursor is before.
    pub fn replace_by_call(&mut self, routine: Symbol, args: &[Value]) {
        let call = self.make_call(routine, args, self.ty(self.next), Attributes::empty());
        self.editor.rewrite(self.next, call.with_flags(Flags::NO_SANITIZE));
    }

    /// The run-time libraries find the line of a call from its return address, so none is a tail call.
    fn make_call(&mut self, routine: Symbol, args: &[Value], result: Type, attributes: Attributes) -> Inst {
        let param = |ty: Type| match ty.bits() {
            ..32 => Param { passing: Passing::ZeroExtended, ..Param::plain(ty) },
            _ => Param::plain(ty),
        };
        let signature = Signature {
            params: args.iter().map(|&arg| param(self.ty(arg))).collect(),
            results: (result != Type::Void).then_some(Param::plain(result)).into_iter().collect(),
            attributes: attributes | Attributes::NOT_TAIL_CALLED | Attributes::NO_UNWIND,
            ..Signature::default()
        };
        let mut call = Inst::new(Op::Call, result, &[self.address(routine, 0)]);
        call.args.extend_from_slice(args);
        call.with_detail(Detail::Call(signature))
    }
}

/// The function that a call names directly.
pub fn callee(code: &Code, inst: Value) -> Option<Symbol> {
    match (code[inst].op == Op::Call).then(|| code[code[inst].args[0]].op)? {
        Op::Address(symbol, 0) => Some(symbol),
        _ => None,
    }
}

/// The instructions before which the function's frame is given up, by a return or by an exception.
pub fn exits(code: &Code) -> Vec<Value> {
    let leaving = code.blocks().filter(|&block| matches!(code[code.terminator(block)].op, Op::Return | Op::Resume));
    leaving.map(|block| exit_of(code, block)).collect()
}

/// A block's terminator, or the tail call before it that the source demands.
pub fn exit_of(code: &Code, block: ir::Block) -> Value {
    let tail_call = code.insts_backwards(block).find(|&inst| code[inst].flags.contains(Flags::MUST_TAIL));
    tail_call.unwrap_or(code.terminator(block))
}
