//! The instructions. Each row gives the bits and the text of one, and the fields that its operands fill, in order.

use ir::Type;
use mir::{Inst, Op, Opcode, Operand};

/// The size of what an instruction computes or moves, as the base-2 logarithm of its bytes. For floating point, `W`
/// is single and `X` double precision.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Size {
    B,
    H,
    W,
    X,
    Q,
}

impl Size {
    pub const ALL: [Size; 5] = [Size::B, Size::H, Size::W, Size::X, Size::Q];

    pub fn holding(bytes: u32) -> Size {
        Size::ALL[bytes.min(16).next_power_of_two().ilog2() as usize]
    }

    pub fn of(ty: Type) -> Size {
        Size::holding(ty.bytes())
    }

    pub fn bytes(self) -> i64 {
        1 << self as u32
    }

    pub fn bits(self) -> u32 {
        8 << self as u32
    }
}

/// A part of an instruction, with the position of its lowest bit where that varies.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Field {
    /// A general register of the instruction's size. [`Operand::None`] is the zero register.
    Reg(u8),
    /// The same, with the stack pointer in place of the zero register.
    RegOrSp(u8),
    /// A general register of a size of its own.
    RegOf(Size, u8),
    Float(u8),
    FloatOf(Size, u8),
    /// All 16 bytes of a floating-point register.
    Bytes(u8),
    Number(u8),
    Condition,
    /// What [`Shift::by`] gives.
    Shifted,
    /// What [`Extension::then_shift`] gives.
    Extended,
    Arithmetic,
    Bitmask,
    FloatBits,
    /// Sixteen bits, and above them which quarter of the register they are.
    Quarter,
    /// Text that takes no operand.
    Word(&'static str),
    /// What a relocation fills in. It takes no operand either.
    Linked,
}

pub struct Row {
    pub mnemonic: Mnemonic,
    /// Empty if [`Mnemonic::is_special`].
    pub text: &'static str,
    pub bits: u32,
    /// The bits that are added for [`Size::X`].
    pub wide: u32,
    pub fields: &'static [Field],
}

const SF: u32 = 1 << 31;
const DOUBLE: u32 = 1 << 22;
const SF_N: u32 = SF | 1 << 22;

use Field::*;
use Size::{H, W, X};

const TWO: &[Field] = &[Reg(0), Reg(5)];
const THREE: &[Field] = &[Reg(0), Reg(5), Reg(16)];
const SHIFTED: &[Field] = &[Reg(0), Reg(5), Reg(16), Shifted];
const EXTENDED: &[Field] = &[RegOrSp(0), RegOrSp(5), RegOf(W, 16), Extended];
const MASKED: &[Field] = &[RegOrSp(0), Reg(5), Bitmask];
const BIT_FIELD: &[Field] = &[Reg(0), Reg(5), Number(16), Number(10)];
const CHOICE: &[Field] = &[Reg(0), Reg(5), Reg(16), Condition];
const LONG_PRODUCT: &[Field] = &[RegOf(X, 0), RegOf(W, 5), RegOf(W, 16), RegOf(X, 10)];
const HIGH_PRODUCT: &[Field] = &[RegOf(X, 0), RegOf(X, 5), RegOf(X, 16)];
const TWO_FLOATS: &[Field] = &[Float(0), Float(5)];
const THREE_FLOATS: &[Field] = &[Float(0), Float(5), Float(16)];
const FOUR_FLOATS: &[Field] = &[Float(0), Float(5), Float(16), Float(10)];

macro_rules! instructions {
    (
        $($plain:ident $text:literal $bits:literal $wide:expr, $fields:expr;)*
        =>
        $($(#[$doc:meta])* $special:ident;)*
    ) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Mnemonic {
            $($plain,)*
            $($(#[$doc])* $special,)*
        }

        pub const ROWS: &[Row] = &[
            $(Row { mnemonic: Mnemonic::$plain, text: $text, bits: $bits, wide: $wide, fields: $fields },)*
            $(Row { mnemonic: Mnemonic::$special, text: "", bits: 0, wide: 0, fields: &[] },)*
        ];

        instructions!(names $($plain)* $($special)*);
    };
    (names $($name:ident)*) => {
        pub const NAMES: &[&str] = &[$(
            concat!(stringify!($name), ".b"),
            concat!(stringify!($name), ".h"),
            concat!(stringify!($name), ".w"),
            concat!(stringify!($name), ".x"),
            concat!(stringify!($name), ".q"),
        )*];
    };
}

instructions! {
    Add          "add"    0x0b00_0000 SF, SHIFTED;
    Sub          "sub"    0x4b00_0000 SF, SHIFTED;
    Adds         "adds"   0x2b00_0000 SF, SHIFTED;
    Subs         "subs"   0x6b00_0000 SF, SHIFTED;
    And          "and"    0x0a00_0000 SF, SHIFTED;
    Bic          "bic"    0x0a20_0000 SF, SHIFTED;
    Orr          "orr"    0x2a00_0000 SF, SHIFTED;
    Orn          "orn"    0x2a20_0000 SF, SHIFTED;
    Eor          "eor"    0x4a00_0000 SF, SHIFTED;
    Eon          "eon"    0x4a20_0000 SF, SHIFTED;
    Ands         "ands"   0x6a00_0000 SF, SHIFTED;
    AddExtended  "add"    0x0b20_0000 SF, EXTENDED;
    SubExtended  "sub"    0x4b20_0000 SF, EXTENDED;
    SubsExtended "subs"   0x6b20_0000 SF, &[Reg(0), RegOrSp(5), RegOf(W, 16), Extended];
    AddToSp      "add"    0x0b20_6000 SF, &[RegOrSp(0), RegOrSp(5), RegOf(X, 16), Word("uxtx")];
    AddImm       "add"    0x1100_0000 SF, &[RegOrSp(0), RegOrSp(5), Arithmetic];
    SubImm       "sub"    0x5100_0000 SF, &[RegOrSp(0), RegOrSp(5), Arithmetic];
    AddsImm      "adds"   0x3100_0000 SF, &[Reg(0), RegOrSp(5), Arithmetic];
    SubsImm      "subs"   0x7100_0000 SF, &[Reg(0), RegOrSp(5), Arithmetic];
    AndImm       "and"    0x1200_0000 SF, MASKED;
    OrrImm       "orr"    0x3200_0000 SF, MASKED;
    EorImm       "eor"    0x5200_0000 SF, MASKED;
    AndsImm      "ands"   0x7200_0000 SF, &[Reg(0), Reg(5), Bitmask];
    Movz         "movz"   0x5280_0000 SF, &[Reg(0), Quarter];
    Movn         "movn"   0x1280_0000 SF, &[Reg(0), Quarter];
    Movk         "movk"   0x7280_0000 SF, &[Reg(0), Quarter];
    Sbfm         "sbfm"   0x1300_0000 SF_N, BIT_FIELD;
    Ubfm         "ubfm"   0x5300_0000 SF_N, BIT_FIELD;
    Extr         "extr"   0x1380_0000 SF_N, &[Reg(0), Reg(5), Reg(16), Number(10)];
    Lsl          "lsl"    0x1ac0_2000 SF, THREE;
    Lsr          "lsr"    0x1ac0_2400 SF, THREE;
    Asr          "asr"    0x1ac0_2800 SF, THREE;
    Ror          "ror"    0x1ac0_2c00 SF, THREE;
    Udiv         "udiv"   0x1ac0_0800 SF, THREE;
    Sdiv         "sdiv"   0x1ac0_0c00 SF, THREE;
    Madd         "madd"   0x1b00_0000 SF, &[Reg(0), Reg(5), Reg(16), Reg(10)];
    Msub         "msub"   0x1b00_8000 SF, &[Reg(0), Reg(5), Reg(16), Reg(10)];
    Smaddl       "smaddl" 0x9b20_0000 0, LONG_PRODUCT;
    Umaddl       "umaddl" 0x9ba0_0000 0, LONG_PRODUCT;
    Smulh        "smulh"  0x9b40_7c00 0, HIGH_PRODUCT;
    Umulh        "umulh"  0x9bc0_7c00 0, HIGH_PRODUCT;
    Rbit         "rbit"   0x5ac0_0000 SF, TWO;
    Rev          "rev"    0x5ac0_0800 SF | 1 << 10, TWO;
    Clz          "clz"    0x5ac0_1000 SF, TWO;
    Csel         "csel"   0x1a80_0000 SF, CHOICE;
    Csinc        "csinc"  0x1a80_0400 SF, CHOICE;
    Csinv        "csinv"  0x5a80_0000 SF, CHOICE;
    Csneg        "csneg"  0x5a80_0400 SF, CHOICE;
    Ccmp         "ccmp"   0x7a40_0000 SF, &[Reg(5), Reg(16), Number(0), Condition];
    CcmpImm      "ccmp"   0x7a40_0800 SF, &[Reg(5), Number(16), Number(0), Condition];
    CcmnImm      "ccmn"   0x3a40_0800 SF, &[Reg(5), Number(16), Number(0), Condition];

    Fadd         "fadd"   0x1e20_2800 DOUBLE, THREE_FLOATS;
    Fsub         "fsub"   0x1e20_3800 DOUBLE, THREE_FLOATS;
    Fmul         "fmul"   0x1e20_0800 DOUBLE, THREE_FLOATS;
    Fdiv         "fdiv"   0x1e20_1800 DOUBLE, THREE_FLOATS;
    Fmadd        "fmadd"  0x1f00_0000 DOUBLE, FOUR_FLOATS;
    Fmsub        "fmsub"  0x1f00_8000 DOUBLE, FOUR_FLOATS;
    Fnmadd       "fnmadd" 0x1f20_0000 DOUBLE, FOUR_FLOATS;
    Fnmsub       "fnmsub" 0x1f20_8000 DOUBLE, FOUR_FLOATS;
    Fmaxnm       "fmaxnm" 0x1e20_6800 DOUBLE, THREE_FLOATS;
    Fminnm       "fminnm" 0x1e20_7800 DOUBLE, THREE_FLOATS;
    Fmov         "fmov"   0x1e20_4000 DOUBLE, TWO_FLOATS;
    Fabs         "fabs"   0x1e20_c000 DOUBLE, TWO_FLOATS;
    Fneg         "fneg"   0x1e21_4000 DOUBLE, TWO_FLOATS;
    Fsqrt        "fsqrt"  0x1e21_c000 DOUBLE, TWO_FLOATS;
    Frintp       "frintp" 0x1e24_c000 DOUBLE, TWO_FLOATS;
    Frintm       "frintm" 0x1e25_4000 DOUBLE, TWO_FLOATS;
    Frintz       "frintz" 0x1e25_c000 DOUBLE, TWO_FLOATS;
    Frinta       "frinta" 0x1e26_4000 DOUBLE, TWO_FLOATS;
    Frintx       "frintx" 0x1e27_4000 DOUBLE, TWO_FLOATS;
    Fcmp         "fcmp"   0x1e20_2000 DOUBLE, &[Float(5), Float(16)];
    FcmpZero     "fcmp"   0x1e20_2008 DOUBLE, &[Float(5), Word("#0.0")];
    Fccmp        "fccmp"  0x1e20_0400 DOUBLE, &[Float(5), Float(16), Number(0), Condition];
    Fcsel        "fcsel"  0x1e20_0c00 DOUBLE, &[Float(0), Float(5), Float(16), Condition];
    FmovImm      "fmov"   0x1e20_1000 DOUBLE, &[Float(0), FloatBits];
    FmovIn       "fmov"   0x1e27_0000 SF_N, &[Float(0), Reg(5)];
    FmovOut      "fmov"   0x1e26_0000 SF_N, &[Reg(0), Float(5)];
    MoveQuad     "orr"    0x4ea0_1c00 0, &[Bytes(0), Bytes(5), Bytes(16)];
    SingleToDouble "fcvt" 0x1e22_c000 0, &[FloatOf(X, 0), FloatOf(W, 5)];
    DoubleToSingle "fcvt" 0x1e62_4000 0, &[FloatOf(W, 0), FloatOf(X, 5)];
    ToHalf       "fcvt"   0x1e23_c000 DOUBLE, &[FloatOf(H, 0), Float(5)];
    FromHalf     "fcvt"   0x1ee2_4000 1 << 15, &[Float(0), FloatOf(H, 5)];
    ScvtfW       "scvtf"  0x1e22_0000 DOUBLE, &[Float(0), RegOf(W, 5)];
    ScvtfX       "scvtf"  0x9e22_0000 DOUBLE, &[Float(0), RegOf(X, 5)];
    ScvtfFloat   "scvtf"  0x5e21_d800 DOUBLE, TWO_FLOATS;
    UcvtfW       "ucvtf"  0x1e23_0000 DOUBLE, &[Float(0), RegOf(W, 5)];
    UcvtfX       "ucvtf"  0x9e23_0000 DOUBLE, &[Float(0), RegOf(X, 5)];
    UcvtfFloat   "ucvtf"  0x7e21_d800 DOUBLE, TWO_FLOATS;
    FcvtzsW      "fcvtzs" 0x1e38_0000 DOUBLE, &[RegOf(W, 0), Float(5)];
    FcvtzsX      "fcvtzs" 0x9e38_0000 DOUBLE, &[RegOf(X, 0), Float(5)];
    FcvtzsFloat  "fcvtzs" 0x5ea1_b800 DOUBLE, TWO_FLOATS;
    FcvtzuW      "fcvtzu" 0x1e39_0000 DOUBLE, &[RegOf(W, 0), Float(5)];
    FcvtzuX      "fcvtzu" 0x9e39_0000 DOUBLE, &[RegOf(X, 0), Float(5)];
    FcvtzuFloat  "fcvtzu" 0x7ea1_b800 DOUBLE, TWO_FLOATS;

    Adrp         "adrp"   0x9000_0000 0, &[RegOf(X, 0), Linked];
    AddLow       "add"    0x9100_0000 0, &[RegOf(X, 0), RegOf(X, 5), Linked];
    AddHigh      "add"    0x9140_0000 0, &[RegOf(X, 0), RegOf(X, 5), Linked, Word("lsl #12")];
    B            "b"      0x1400_0000 0, &[Linked];
    Bl           "bl"     0x9400_0000 0, &[Linked];
    Br           "br"     0xd61f_0000 0, &[RegOf(X, 5)];
    Blr          "blr"    0xd63f_0000 0, &[RegOf(X, 5)];
    Ret          "ret"    0xd65f_03c0 0, &[];
    ThreadPointer "mrs"   0xd53b_d040 0, &[RegOf(X, 0), Word("tpidr_el0")];
    Fence        "dmb"    0xd503_3bbf 0, &[Word("ish")];
    LoadFence    "dmb"    0xd503_39bf 0, &[Word("ishld")];
    Brk          "brk"    0xd420_0000 0, &[Number(5)];
    Landing      "hint"   0xd503_249f 0, &[Word("#36")];
    CallLanding  "hint"   0xd503_245f 0, &[Word("#34")];
    SaltWithPc   "hint"   0xd503_24ff 0, &[Word("#39")];
    SignB        "hint"   0xd503_237f 0, &[Word("#27")];
    AuthenticateB "hint"  0xd503_23ff 0, &[Word("#31")];
    Sign         "hint"   0xd503_233f 0, &[Word("#25")];
    Authenticate "hint"   0xd503_23bf 0, &[Word("#29")];
    StripLr      "hint"   0xd503_20ff 0, &[Word("#7")];
    Nop          "nop"    0xd503_201f 0, &[];
    =>
    /// Result, any tied source, a row of [`crate::native::ROWS`], an arrangement, an immediate, and the other sources.
    Vector;
    /// As `Vector`, for a row that has an effect.
    System;
    /// Result: the address of the instruction that signed the return address.
    SigningAddress;
    /// Result, bits. It takes up to four instructions.
    Constant;
    /// Result, low bits, high bits.
    FloatConstant;
    /// Result, then a register and any number to add to it, or a slot, or a symbol that is near.
    Address;
    /// Result, symbol: the address of its 4 KB page.
    Page;
    /// Result, symbol: its address, from the global offset table.
    Got;
    /// Result: the address of the jump table that ends the block.
    TableAddress;
    /// Result, alignment: the lowest address above the outgoing arguments.
    StackTop;
    /// Result, thread pointer, symbol.
    ThreadAddress;
    /// Result, symbol: its offset from the thread pointer, from the global offset table.
    ThreadOffset;
    /// `x0`, symbol: its offset from the thread pointer, from the loader's resolver.
    ThreadCall;
    /// Results, callee, arguments.
    Call;
    /// Condition.
    BranchIf;
    /// Register, and the condition that it equals zero or the one that it does not.
    BranchOnZero;
    /// Register, bit, and a condition as for `BranchOnZero`.
    BranchOnBit;
    /// As `Fcsel`, for 128 bits.
    ChooseQuad;
    /// A register of either bank, and a [`Memory`]. So too for the next three.
    Load;
    LoadSigned;
    /// As `LoadSigned`, into 64 bits.
    LoadSignedX;
    Store;
    /// Two registers, a base and an offset.
    LoadPair;
    StorePair;
    /// The stack pointer, two registers, and how far the stack pointer moves.
    Push;
    Pop;
    /// A [`Memory`].
    Prefetch;
    /// Register, address.
    LoadAcquire;
    StoreRelease;
    /// Old value, address, operand, and the opcode that combines the two, or nothing for an exchange.
    AtomicLoop;
    /// Old value, address, expected value extended with zeros, new value.
    CompareExchange;
    /// Inline assembly. Without a template it has no code.
    Asm;
    /// Result, the routine that names it: the stack protector's secret.
    LoadGuard;
    /// What is in the guard's slot, the secret, and the routine to call if they differ.
    CheckGuard;
    /// The stack pointer, and a lower address to move it to, touching each page on the way.
    Probe;
}

impl Mnemonic {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The encoder has code of its own for it.
    pub fn is_special(self) -> bool {
        self as usize >= Mnemonic::Vector as usize
    }

    pub fn sets_flags(self) -> bool {
        use Mnemonic::*;
        matches!(self, Adds | Subs | Ands | SubsExtended | AddsImm | SubsImm | AndsImm)
            || matches!(self, Ccmp | CcmpImm | CcmnImm | Fcmp | FcmpZero | Fccmp)
    }

    pub fn inst(self, size: Size, operands: &[Operand]) -> Inst {
        Inst::new(Op::Target(Opcode(self as u16 * Size::ALL.len() as u16 + size as u16)), operands)
    }

    pub fn with_memory(self, size: Size, operands: &[Operand], memory: Memory) -> Inst {
        let mut inst = self.inst(size, operands);
        match memory {
            Memory::Offset(base, offset) => inst.operands.extend([base, offset]),
            Memory::Indexed { base, index, how } => inst.operands.extend([base, index, Operand::Imm(how)]),
        }
        inst
    }

    pub fn of(inst: &Inst) -> Option<(Mnemonic, Size)> {
        let Op::Target(Opcode(number)) = inst.op else { return None };
        let (number, sizes) = (usize::from(number), Size::ALL.len());
        Some((ROWS[number / sizes].mnemonic, Size::ALL[number % sizes]))
    }
}

/// The operands that end a load or a store.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Memory {
    /// A register or a slot, plus any number; or the register with a symbol's page, plus that symbol.
    Offset(Operand, Operand),
    /// `how` is what [`Extension::then_shift`] gives.
    Indexed { base: Operand, index: Operand, how: i64 },
}

impl Memory {
    pub fn of(operands: &[Operand]) -> Memory {
        match *operands {
            [base, offset] => Memory::Offset(base, offset),
            [base, index, Operand::Imm(how)] => Memory::Indexed { base, index, how },
            _ => unreachable!("{operands:?} is no address"),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shift {
    Left,
    Right,
    Arithmetic,
}

impl Shift {
    pub fn by(self, amount: i64) -> i64 {
        (self as i64) << 6 | amount
    }
}

/// Which low part of a register is taken, and how it is extended.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Extension {
    pub from: Size,
    pub is_signed: bool,
}

impl Extension {
    pub const NONE: Extension = Extension { from: X, is_signed: false };

    pub fn then_shift(self, amount: i64) -> i64 {
        i64::from(self.is_signed) << 5 | (self.from as i64) << 3 | amount
    }
}

/// A condition on the flags, by its number in the encoding.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cond(pub u8);

impl Cond {
    pub const EQUAL: Cond = Cond(0);
    pub const NOT_EQUAL: Cond = Cond(1);
    pub const BELOW: Cond = Cond(3);
    pub const NEGATIVE: Cond = Cond(4);
    pub const OVERFLOW: Cond = Cond(6);
    pub const ABOVE: Cond = Cond(8);
    pub const LESS: Cond = Cond(11);
    pub const GREATER: Cond = Cond(12);

    pub fn inverse(self) -> Cond {
        self.inverse_if(true)
    }

    pub fn inverse_if(self, inverts: bool) -> Cond {
        Cond(self.0 ^ u8::from(inverts))
    }

    pub fn operand(self) -> Operand {
        Operand::Imm(self.0.into())
    }

    /// Flags, as `NZCV`, with which it holds.
    pub fn witness(self) -> Operand {
        Operand::Imm([4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4][usize::from(self.0)])
    }
}
