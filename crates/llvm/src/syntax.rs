//! A function's body as LLVM's text has it: what decoding gives, and lowering takes.
//!
//! Types, numbers, symbols and attributes are resolved, and the written types suit each operation. Whether a local name
//! is defined, and with the type that is written before it, is for lowering to find.

use crate::decode::cursor::show;
use crate::decode::types::Ty;
use ir::{Access, AliasTag, Asm, Binary, Bits, Conversion, Flags, Op, Ordering, Signature, Symbol, Type, Update};
use smallvec::SmallVec;
use std::ops::Range;

pub struct Body<'a> {
    /// For each parameter: its name, and how many values it is.
    pub params: Vec<(Name, usize)>,
    /// In the order of the text. There is at least one.
    pub blocks: Vec<BlockData>,
    /// The blocks whose address is taken.
    pub labels: Vec<(Name, Symbol)>,
    pub statements: Vec<Statement<'a>>,
    pub operands: Vec<Operand>,
    pub spellings: Spellings<'a>,
}

/// A local value or a block. `%7` is 14, and names that are not small numbers take the odd numbers in turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Name(pub u32);

/// The names that have odd numbers.
#[derive(Default)]
pub struct Spellings<'a>(pub Vec<&'a [u8]>);

impl Spellings<'_> {
    pub fn show(&self, Name(name): Name) -> String {
        if name % 2 == 0 { format!("`%{}`", name / 2) } else { format!("`%{}`", show(self.0[name as usize / 2])) }
    }
}

pub struct BlockData {
    pub name: Name,
    /// Where it starts in the text.
    pub offset: usize,
    pub statements: Range<usize>,
}

/// An instruction or a debug record.
pub struct Statement<'a> {
    pub offset: u32,
    pub result: Option<Name>,
    pub opcode: Opcode<'a>,
    pub operands: Range<u32>,
    /// The number of its `!DILocation`.
    pub location: Option<u32>,
    pub tag: Option<AliasTag>,
    /// It allocates what must outlive its coroutine's frame.
    pub is_outside_frame: bool,
    /// It has `!nosanitize`.
    pub is_instrumentation: bool,
    /// One for each destination, or none.
    pub weights: Box<[u32]>,
}

/// Operands are in the order of the text. A destination is an operand of type [`Ty::Void`].
#[derive(Default)]
pub enum Opcode<'a> {
    Compute(Computation),
    /// Of this type, with this alignment. The operand, if there is one, is a count.
    Alloca(Ty, u32),
    Load(Ty, Access),
    Store(Access),
    /// A store that had better pass the caches by.
    NontemporalStore(Access),
    Fence(Ordering),
    CompareExchange(Access),
    Atomic(Update, Access),
    VaArg(Type),
    Call(Box<Call<'a>>),
    /// Each input, then its block.
    Phi(Ty),
    /// A destination, or a condition and two.
    Branch,
    /// The value and the default, then each case and its destination.
    Switch,
    IndirectBranch,
    Return,
    #[default]
    Unreachable,
    /// The operands are its clauses: a pointer to catch, or an array to filter by.
    LandingPad {
        ty: Ty,
        cleans_up: bool,
    },
    Resume,
    Record(Record<'a>),
}

/// What a constant expression can do as well as an instruction.
pub enum Computation {
    Binary(Binary, Flags),
    /// [`Op::Compare`] or [`Op::FloatCompare`].
    Compare(Op),
    Negate,
    Select,
    Freeze,
    /// `None` stands for a cast to or from a pointer, which may widen or narrow.
    Cast(Option<Conversion>, Ty),
    /// `getelementptr` on this type.
    ElementAddress(Ty, Flags),
    /// These of the aggregate's flattened fields.
    ExtractValue(Range<usize>),
    InsertValue(Range<usize>),
    ExtractElement,
    InsertElement,
    Shuffle(Vec<Option<u16>>),
    /// Arithmetic, a comparison or a conversion, with whether its operands are `bfloat`, and whether its result is.
    /// Their types are written as `f16`.
    Bfloat(Box<Computation>, [bool; 2]),
}

pub struct Operand {
    pub ty: Ty,
    pub atom: Atom,
}

pub enum Atom {
    Local(Name),
    Literal(Bits),
    /// An integer of more than 128 bits, as words.
    Wide(Box<[u64]>),
    Address(Symbol),
    Undefined,
    Zero,
    String(Box<[u8]>),
    /// The fields of an aggregate, or the lanes of a vector.
    Elements(Box<[Operand]>),
    Splat(Box<Operand>),
    Expression(Box<(Computation, Vec<Operand>)>),
    /// The ordinary address of what lies at an offset in the address space with this number.
    InSpace(u32, Box<Operand>),
}

/// Its operands are the callee if that is a value, then the arguments, then the destinations.
pub struct Call<'a> {
    pub callee: Callee<'a>,
    pub signature: Signature,
    pub flags: Flags,
    pub exits: Exits,
}

pub enum Callee<'a> {
    Value,
    Intrinsic(Intrinsic<'a>),
    Asm(Asm),
}

pub struct Intrinsic<'a> {
    pub name: &'a [u8],
    /// What the first two arguments are aligned to.
    pub alignments: [u32; 2],
    /// The strings among its arguments that are metadata, such as a rounding mode or a register's name.
    pub notes: Vec<&'a [u8]>,
    /// What a trap calls in place of its instruction.
    pub trap_function: Option<Symbol>,
    /// Floating-point operations may be done in any order.
    pub reassociates: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exits {
    /// It goes on with the next instruction.
    Next,
    /// `invoke`: one destination for a return, and one for unwinding.
    Unwinding,
    /// `callbr`, with this many destinations.
    Labels(usize),
}

pub enum Record<'a> {
    /// The number of a `!DILabel`.
    Label(u32),
    Variable(Box<Binding<'a>>),
}

pub struct Binding<'a> {
    pub kind: BindingKind,
    /// The number of a `!DILocalVariable`.
    pub variable: u32,
    /// `None` if one of them is undefined.
    pub operands: Option<SmallVec<[Operand; 1]>>,
    pub expression: Option<Expression<'a>>,
}

pub enum BindingKind {
    /// The variable is at this address for all its life.
    Declare,
    /// It is at this address from here on.
    Address,
    Value,
    /// A value that is also stored, at this address.
    Assign(Option<Operand>),
}

/// A `!DIExpression`.
pub struct Expression<'a> {
    /// Names and numbers alike, without the fragment.
    pub words: SmallVec<[&'a [u8]; 4]>,
    /// The offset and size in bits of the part of the variable that it describes.
    pub fragment: Option<(u64, u64)>,
}

pub const WRONG_TYPES: &str = "the operands' types do not suit the operation";

/// Whether a conversion can lead from one type to the other. `None` is a cast to or from a pointer.
pub fn suits(conversion: Option<Conversion>, from: Type, to: Type) -> bool {
    use Conversion::*;
    let change = to.lane().bits().cmp(&from.lane().bits());
    match (conversion, from.lane().is_int(), to.lane().is_int()) {
        _ if to == Type::Void => false,
        (Some(Bitcast), ..) => from.bits() == to.bits(),
        _ if shaped(to.lane(), from) != to => false,
        (Some(Truncate), true, true) => change.is_lt(),
        (Some(ZeroExtend | SignExtend), true, true) => change.is_gt(),
        (Some(FloatResize), false, false) => change.is_ne(),
        (Some(FloatToSigned | FloatToUnsigned), false, true) | (None, true, true) => true,
        (Some(SignedToFloat | UnsignedToFloat), true, false) => true,
        _ => false,
    }
}

/// The type with this lane, and as many lanes as `shape`.
pub fn shaped(lane: Type, shape: Type) -> Type {
    match (lane, shape) {
        (Type::Scalar(lane), Type::Vector(_, count)) => Type::Vector(lane, count),
        _ => lane,
    }
}
