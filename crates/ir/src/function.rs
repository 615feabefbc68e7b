//! A function and its instructions, as readers build them and the back end takes them. Passes get an editor instead.

use crate::source::Scope;
use crate::{Asm, Attributes, Binary, Bits, Editable, Flags, Ghosts, Loc, Op, Signature, Slot, Symbol, Type, Value};
use body::{Body, Instruction};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

pub type Code = body::Code<Inst>;
pub type Args = SmallVec<[Value; 4]>;

#[derive(Clone, PartialEq, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub args: Args,
    pub detail: Option<Arc<Detail>>,
    pub loc: Option<Loc>,
}

/// What is too large to be part of an [`Op`].
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Detail {
    Call(Signature),
    Asm(Asm),
    Handlers(crate::Handlers),
    /// Distinct values, each with the position of its edge among those out of the block.
    Cases(Vec<(u128, u32)>),
    /// For each lane of the result, its index among the lanes of both arguments, or `None` for `Undef`.
    Lanes(Vec<Option<u16>>),
}

impl Inst {
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Inst {
        Inst { op, ty, flags: Flags::empty(), args: Args::from_slice(args), detail: None, loc: None }
    }

    pub fn constant(ty: Type, bits: u128) -> Inst {
        Inst::new(Op::Const(Bits::new(ty.truncate(bits))), ty, &[])
    }

    pub fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags, ..self }
    }

    pub fn with_detail(self, detail: Detail) -> Inst {
        Inst { detail: Some(Arc::new(detail)), ..self }
    }

    pub fn signature(&self) -> Option<&Signature> {
        match self.detail.as_deref()? {
            Detail::Call(signature) => Some(signature),
            _ => None,
        }
    }

    /// A switch's cases; none for any other instruction.
    pub fn cases(&self) -> &[(u128, u32)] {
        match self.detail.as_deref() {
            Some(Detail::Cases(cases)) => cases,
            _ => &[],
        }
    }

    pub fn as_constant(&self) -> Option<u128> {
        match self.op {
            Op::Const(bits) => Some(bits.get()),
            _ => None,
        }
    }

    /// It must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        let harmless = Attributes::NO_WRITES | Attributes::WILL_RETURN;
        let is_harmless = |signature: &Signature| signature.attributes.contains(harmless) && !self.is_invoke();
        self.op.has_effect() && !self.signature().is_some_and(is_harmless)
    }
}

impl Instruction for Inst {
    type Id = Value;

    fn jump() -> Inst {
        Inst::new(Op::Jump, Type::Void, &[])
    }

    fn is_phi(&self) -> bool {
        matches!(self.op, Op::Phi)
    }

    fn remove_input(&mut self, index: usize) {
        self.args.swap_remove(index);
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct SlotData {
    pub size: u64,
    /// In bytes.
    pub align: u32,
    /// It holds an array, which matters to the stack protector.
    pub has_array: bool,
    /// None of its arrays is a buffer of characters as long as plain `-fstack-protector` looks for.
    pub has_no_buffer: bool,
    /// It is in the frame even if no instruction names it, and all its `keep`s stay.
    pub is_pinned: bool,
    /// It holds the stack protector's guard, and so lies above all the others.
    pub is_guard: bool,
    pub editable: Editable,
    /// Without one, it may be live anywhere in the function.
    pub lifetime: Option<Lifetime>,
    /// It is to have redzones, unless that turns out to be needless.
    pub fence: Option<Fence>,
    /// It has moved out of the function's own frame, and no instruction names it.
    pub relocation: Option<Relocation>,
}

/// A place in AddressSanitizer's frame, which this string describes for reports.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Fence {
    pub description: Symbol,
    pub offset: u64,
}

/// This many bytes past the address that another slot holds.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Relocation {
    pub holder: Slot,
    pub offset: u64,
}

/// When a slot may be live. Two of the same depth whose intervals are apart are never live together.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Lifetime {
    /// How many inlined calls lie around it. Each depth numbers its points by itself.
    pub depth: u32,
    pub first: u32,
    pub last: u32,
}

impl SlotData {
    pub fn new(size: u64, align: u32) -> SlotData {
        SlotData {
            size,
            align,
            has_array: false,
            has_no_buffer: false,
            is_pinned: false,
            is_guard: false,
            editable: Editable::No,
            lifetime: None,
            fence: None,
            relocation: None,
        }
    }

    /// A smaller slot would save less by sharing its place than a debugger would lose.
    pub fn is_worth_sharing(&self) -> bool {
        self.size >= 32
    }
}

#[derive(Clone)]
pub struct Function {
    pub symbol: Symbol,
    pub signature: Signature,
    pub body: Body<Inst>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub ghosts: Ghosts,
    /// The source function, if there is debug information.
    pub scope: Option<Scope>,
    /// Each stop has an anchor, and promoting a slot leaves `keep`s.
    pub is_anchored: bool,
    leaves: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// A function with no blocks yet.
    pub fn new(symbol: Symbol, signature: Signature) -> Function {
        Function {
            symbol,
            signature,
            body: Body::default(),
            slots: PrimaryMap::new(),
            ghosts: Ghosts::default(),
            scope: None,
            is_anchored: false,
            leaves: FxHashMap::default(),
        }
    }

    /// The one value for a leaf. A leaf that only a record needs must be a ghost instead.
    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        debug_assert!(op.is_leaf());
        *self.leaves.entry((op, ty)).or_insert_with(|| self.body.code.create(Inst::new(op, ty, &[])))
    }

    /// Leaves a leaf that no code uses as a ghost, which equals another.
    pub(crate) fn replace_leaf(&mut self, old: Value, new: Value) {
        self.redefine_leaf(old, Inst::new(Op::Copy, self.body.code[old].ty, &[new]));
    }

    /// Makes a leaf a ghost, or a leaf that the function does not have yet.
    pub(crate) fn redefine_leaf(&mut self, leaf: Value, new: Inst) {
        let Inst { op, ty, .. } = self.body.code[leaf];
        self.leaves.remove(&(op, ty));
        self.leaves.extend(new.op.is_leaf().then_some(((new.op, new.ty), leaf)));
        self.body.code[leaf] = new;
    }

    /// In no particular order.
    pub(crate) fn leaves(&self) -> impl Iterator<Item = Value> {
        self.leaves.values().copied()
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.leaf(Inst::constant(ty, bits).op, ty)
    }

    pub fn param(&mut self, index: usize) -> Value {
        self.leaf(Op::Param(index as u32), self.signature.params[index].ty)
    }

    /// How any value is defined, be it in a block, a leaf or a ghost.
    pub fn definition(&self, value: Value) -> &Inst {
        match value.ghost_index() {
            Some(_) => self.ghosts.get(value).expect("a ghost has a definition"),
            None => &self.body.code[value],
        }
    }

    /// No code computes it: it was deleted, or was only ever a description.
    pub fn is_ghost(&self, value: Value) -> bool {
        value.ghost_index().is_some()
            || (self.body.code.block_of(value).is_none() && !self.body.code[value].op.is_leaf())
    }

    /// Whether running the instruction can raise a signal, as far as its operation and constants tell.
    pub fn can_fault(code: &Code, inst: Value) -> bool {
        let Inst { op, ty, args, .. } = &code[inst];
        match *op {
            Op::Binary(binary) if binary.is_division() => code[args[1]].as_constant().is_none_or(|divisor| {
                divisor == 0 || (matches!(binary, Binary::SDiv | Binary::SRem) && ty.signed(divisor) == -1)
            }),
            Op::ExceptionPointer | Op::ExceptionSelector => false,
            op => !op.is_pure() && !matches!(op, Op::Phi | Op::Anchor | Op::Keep(..) | Op::Read(_) | Op::Write(_)),
        }
    }
}
