//! The operations. Each comment gives the arguments in order.

use crate::{AliasTag, Bits, Native, Slot, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    // Leaves are in no block, and are available everywhere.
    /// A scalar integer or floating-point constant.
    Const(Bits),
    Undef,
    Param(u32),
    /// The address of a symbol that is not thread-local, plus an offset.
    Address(Symbol, i64),
    /// The address of a slot.
    Slot(Slot),

    /// One input for each edge into the block.
    Phi,
    Unary(Unary),
    Binary(Binary),
    /// An address and an offset of the same width. The result points into the same object; an `Add` need not.
    Offset,
    Compare(Condition),
    FloatCompare(FloatCondition),
    /// Two integers: an `i1` that tells whether the exact result does not fit their type.
    Overflows(Overflow),
    Convert(Conversion),
    /// Condition, value if true, value if false.
    Select,
    /// High, low, amount modulo the width: the high half of the pair shifted left. Equal halves make it a rotation.
    FunnelLeft,
    /// High, low, amount modulo the width: the low half of the pair shifted right.
    FunnelRight,
    /// Two floating-point factors and an addend. It rounds once.
    MulAdd,
    /// The address of this thread's copy of a symbol.
    ThreadLocal(Symbol),
    /// The arguments' bits side by side, lowest first: a vector from its lanes, or a wide scalar from its parts.
    Concat,
    /// Vector, index.
    ExtractLane,
    /// Vector, lane, index.
    InsertLane,
    /// Two vectors, with [`Detail::Lanes`](crate::Detail::Lanes).
    Shuffle,
    /// The instruction's sources, starting with the one that it overwrites, if any. One that has an effect may have
    /// no result, or several, as a call does.
    Native(Native),
    /// Value, expected constant: the value. Passes turn it into the likelihood of edges.
    Expect,
    /// A value: an `i1` that may be true only if the value is a constant.
    IsConstant,
    /// An address: the bytes left in its object. If that is unknown, 0 for `minimum` and all ones otherwise. A
    /// `dynamic` answer may be computed at run time.
    ObjectSize {
        minimum: bool,
        dynamic: bool,
    },

    /// Address.
    Load(Access),
    /// Address, value.
    Store(Access),
    /// Address, operand: the old value.
    Atomic(Update, Access),
    /// Address, expected, new: the old value. It never fails spuriously.
    CompareExchange(Access),
    Fence(Ordering),
    /// Destination, source, length. The two are the same or do not overlap.
    MemCopy(Access),
    /// Destination, source, length.
    MemMove(Access),
    /// Destination, byte, length.
    MemSet(Access),
    /// Address.
    Prefetch,
    /// Size: the address of new stack memory with this alignment in bytes.
    Alloca(u32),
    StackSave,
    /// What `StackSave` gave.
    StackRestore,
    /// The address of a `va_list`.
    VaStart,
    /// Of the frame this many calls up.
    FrameAddress(u32),
    ReturnAddress(u32),
    /// Callee, then arguments, with [`Detail::Call`](crate::Detail::Call). With one result it has that type; with
    /// several it is `Void`, and `Result`s follow it.
    Call,
    /// Inputs, with [`Detail::Asm`](crate::Detail::Asm). Results are as for a call.
    Asm,
    /// A call or an `Asm`: one of its several results. Only other `Result`s lie between the two.
    Result(u32),
    /// After an [invoke](crate::exceptions): the exception that left it, and which clause matched that.
    ExceptionPointer,
    ExceptionSelector,
    /// The selector for a clause of this function that catches this type.
    TypeId(Symbol),
    /// A breakpoint instruction, after which the program may go on.
    DebugTrap,
    /// Address, length, and for a copy its source or for a fill its byte: AddressSanitizer's check of the access that
    /// follows. With the logarithm of the address's alignment.
    Check(Checked, u8),
    /// The address of a slot, whose variable comes into scope. Only AddressSanitizer's functions have such markers.
    LifetimeStart,
    LifetimeEnd,

    /// Holds a place for the stop before it. A debugger may write memory and variables here, and nothing that can
    /// fault crosses it.
    Anchor,
    /// A value: writes it at this offset in a promoted slot, for the debugger alone.
    Keep(Slot, u32),
    /// The variable of this slot, which may be in a register. A debugger may have changed it since the last `Write`.
    Read(Slot),
    /// A value: assigns it to the variable of this slot.
    Write(Slot),

    Jump,
    /// Condition: the first edge if true, the second if false.
    Branch,
    /// Value, with [`Detail::Cases`](crate::Detail::Cases). The first edge is the default.
    Switch,
    /// The address of a labelled block. Each edge leads to a labelled block that has no other predecessor.
    IndirectJump,
    /// With [`Detail::Handlers`](crate::Detail::Handlers): the first edge if the block's invoke returned, and the
    /// second if an exception left it.
    CheckUnwind,
    /// An exception's pointer and selector: it goes on unwinding.
    Resume,
    /// The results.
    Return,
    /// Ends the program with an illegal instruction.
    Trap,
    Unreachable,

    // These are only ever ghosts.
    /// The same as its argument.
    Copy,
    /// Whatever the latest `Assign` record for this value gave it.
    Assigned,
    /// Nothing can be said about it.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unary {
    /// Gives the width for zero, as does `TrailingZeros`.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
    ReverseBits,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    /// Rounds towards zero.
    FTrunc,
    /// Rounds in the current mode.
    Rint,
    /// Rounds ties away from zero.
    Round,
}

/// Both arguments have the result's type. A shift by the width or more gives `Undef`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The high half of the double-width product.
    SMulHigh,
    UMulHigh,
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
    CopySign,
    /// As C's `fmin`.
    FMin,
    FMax,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Overflow {
    SAdd,
    UAdd,
    SSub,
    USub,
    SMul,
    UMul,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Conversion {
    Truncate,
    ZeroExtend,
    SignExtend,
    /// To a wider or a narrower floating-point type.
    FloatResize,
    FloatToSigned,
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
    /// The same bits as another type of the same width.
    Bitcast,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Condition {
    Eq,
    Ne,
    SLt,
    SLe,
    SGt,
    SGe,
    ULt,
    ULe,
    UGt,
    UGe,
}

bitflags::bitflags! {
    /// The outcomes of a floating-point comparison for which it is true. Its complement is its inverse.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
    pub struct FloatCondition: u8 {
        const EQUAL = 1;
        const GREATER = 2;
        const LESS = 4;
        const UNORDERED = 8;
    }

    /// What an instruction promises. If the promise is broken, its result is `Undef`.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Flags: u16 {
        const NO_SIGNED_WRAP = 1;
        const NO_UNSIGNED_WRAP = 2;
        /// A division or a right shift drops no bits.
        const EXACT = 4;
        /// The argument of a count of zeros is not zero.
        const NONZERO = 8;
        /// An `Offset` stays within its object.
        const IN_BOUNDS = 16;
        /// The call is in tail position, and may reuse its caller's frame.
        const TAIL = 32;
        /// As `TAIL`, and the source demands it.
        const MUST_TAIL = 64;
        /// An exception that leaves the call comes back to its block, which ends in `CheckUnwind`.
        const INVOKE = 128;
        /// The access or the call is part of a tool's instrumentation, which no sanitizer checks.
        const NO_SANITIZE = 256;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Update {
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SMax,
    SMin,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Ordering {
    #[default]
    NotAtomic,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Checked {
    Load,
    Store,
    Copy,
    Fill,
}

/// How memory is touched.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Access {
    pub align_log2: u8,
    pub is_volatile: bool,
    pub ordering: Ordering,
    /// A copy or a fill of constant length that may not become a call.
    pub is_inline: bool,
    pub tag: Option<AliasTag>,
}

impl Access {
    pub fn aligned(bytes: u32) -> Access {
        Access { align_log2: bytes.trailing_zeros() as u8, ..Access::default() }
    }

    /// Neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.is_volatile && self.ordering == Ordering::NotAtomic
    }

    /// The access to a part that starts this many bytes in.
    pub fn at_offset(self, offset: u64) -> Access {
        Access { align_log2: self.align_log2.min(offset.trailing_zeros() as u8), ..self }
    }
}

impl Op {
    pub fn is_leaf(self) -> bool {
        matches!(self, Op::Const(_) | Op::Undef | Op::Param(_) | Op::Address(..) | Op::Slot(_))
    }

    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Jump | Branch | Switch | IndirectJump | CheckUnwind | Resume | Return | Trap | Unreachable)
    }

    pub fn takes_exception(self) -> bool {
        matches!(self, Op::ExceptionPointer | Op::ExceptionSelector)
    }

    /// Its result depends on its arguments alone, and it changes nothing. A division may still fault.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(self, Unary(_) | Binary(_) | Offset | Compare(_) | FloatCompare(_) | Overflows(_) | Convert(_))
            || matches!(self, Select | FunnelLeft | FunnelRight | ThreadLocal(_) | TypeId(_) | Expect | Copy)
            || matches!(self, MulAdd | Concat | ExtractLane | InsertLane | Shuffle)
            || matches!(self, Native(native) if native.is_pure())
    }

    /// It must run even if nothing uses its result. For a call, see [`Inst::has_effect`](crate::Inst::has_effect).
    pub fn has_effect(self) -> bool {
        use Op::*;
        match self {
            Load(access) => !access.is_plain(),
            Read(_) | ExceptionPointer | ExceptionSelector => false,
            Phi | Result(_) | IsConstant | ObjectSize { .. } | StackSave | FrameAddress(_) | ReturnAddress(_) => false,
            _ => !self.is_pure() && !self.is_leaf(),
        }
    }
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | SMulHigh | UMulHigh | And | Or | Xor | FAdd | FMul)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)
    }
}

impl Condition {
    /// True exactly when this is false.
    pub fn inverse(self) -> Condition {
        use Condition::*;
        [Ne, Eq, SGe, SGt, SLe, SLt, UGe, UGt, ULe, ULt][self as usize]
    }

    /// The same test with its arguments exchanged.
    pub fn swapped(self) -> Condition {
        use Condition::*;
        [Eq, Ne, SGt, SGe, SLt, SLe, UGt, UGe, ULt, ULe][self as usize]
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Condition::SLt | Condition::SLe | Condition::SGt | Condition::SGe)
    }
}

impl FloatCondition {
    /// The same test with its arguments exchanged.
    pub fn swapped(self) -> FloatCondition {
        let mut swapped = self;
        swapped.set(Self::LESS, self.contains(Self::GREATER));
        swapped.set(Self::GREATER, self.contains(Self::LESS));
        swapped
    }
}
