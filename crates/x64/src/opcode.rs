//! The instructions, and how their operands are laid out.
//!
//! An opcode is a mnemonic, a width, and whether the operands end in a memory reference. The encoder picks the form
//! that suits the operands, so one `Add` serves for registers, immediates, spill slots and memory. Definitions come
//! first; an instruction that has a memory reference and no definition has the memory as its left operand.

use ir::Type;
use mir::{Inst, Op, Opcode, Operand};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Width {
    Byte,
    Word,
    Long,
    Quad,
}

impl Width {
    pub const ALL: [Width; 4] = [Width::Byte, Width::Word, Width::Long, Width::Quad];

    /// The narrowest that holds this many bytes, up to eight.
    pub fn holding(bytes: u32) -> Width {
        Width::ALL[bytes.clamp(1, 8).next_power_of_two().ilog2() as usize]
    }

    pub fn of(ty: Type) -> Width {
        Width::holding(ty.bytes())
    }

    /// The width to compute in when the upper bits do not matter: narrower operations are slower or longer.
    pub fn full(self) -> Width {
        self.max(Width::Long)
    }

    pub fn bytes(self) -> u32 {
        1 << self as u32
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes()
    }
}

/// What an instruction does with the flags.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FlagUse {
    Ignores,
    Reads,
    Writes,
    /// Reads the carry, and writes them all.
    Updates,
}

macro_rules! mnemonics {
    ($($flags:ident: $($(#[$doc:meta])* $name:ident $text:literal),*;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Mnemonic {
            $($($(#[$doc])* $name,)*)*
        }

        const MNEMONICS: &[(Mnemonic, FlagUse)] = &[$($((Mnemonic::$name, FlagUse::$flags),)*)*];

        pub const NAMES: &[&str] = &[$($(
            concat!($text, "8"), concat!($text, "8m"), concat!($text, "16"), concat!($text, "16m"),
            concat!($text, "32"), concat!($text, "32m"), concat!($text, "64"), concat!($text, "64m"),
        )*)*];
    };
}

mnemonics! {
    Ignores:
        Mov "mov",
        /// The width is the source's, as it is for the sign extensions to 32 and to 64 bits.
        Movzx "movzx", Movsx "movsx", Movsxq "movsxq",
        Lea "lea", Not "not", Bswap "bswap",
        /// Fills `rdx` with the sign of `rax`.
        SignFill "signfill",
        Xchg "xchg", Fence "fence", Prefetch "prefetch", RepMovs "repmovs",
        Push "push", Pop "pop", Ret "ret", JumpTo "jumpto", Trap "trap", Breakpoint "breakpoint",
        /// Marks a place where an indirect branch may land.
        Landing "landing",
        /// Has no code, and only keeps effects in order.
        Barrier "barrier",
        /// Loads a symbol's address from the global offset table.
        LoadGot "loadgot",
        /// Loads from this offset in the thread's control block, whose first word is its own address.
        LoadThread "loadthread",
        /// Adds to the thread pointer a symbol's offset, which the linker knows.
        ThreadAddress "threadaddress",
        /// Loads a thread-local symbol's offset, which the loader knows.
        ThreadOffset "threadoffset",
        /// The address of the table for the jump that ends the block.
        TableAddress "tableaddress",
        /// The first address with this alignment above the outgoing arguments.
        StackTop "stacktop";
    Writes:
        Add "add", Sub "sub", And "and", Or "or", Xor "xor", Cmp "cmp", Test "test", Bt "bt",
        Neg "neg", Inc "inc", Dec "dec", Imul "imul",
        /// Result, factor, source.
        ImulBy "imulby",
        /// These four work on `rdx:rax`. Their last operand is the only explicit one.
        MulWide "mulwide", ImulWide "imulwide", Div "div", Idiv "idiv",
        Shl "shl", Shr "shr", Sar "sar", Rol "rol", Ror "ror", Shld "shld", Shrd "shrd",
        Bsf "bsf", Bsr "bsr", Tzcnt "tzcnt",
        /// Clears a register the short way.
        Zero "zero",
        Xadd "xadd", Cmpxchg "cmpxchg",
        /// An update that no one instruction does: old value in `rax`, scratch, address, operand, [`ir::Update`].
        AtomicLoop "atomicloop",
        /// Its first operand after the definitions is the callee.
        Call "call",
        /// The call that finds a thread-local symbol, in the shape that linkers know.
        ThreadCall "threadcall",
        /// Inline assembly, whose operands are those of its template.
        Asm "asm",
        /// Ends the program unless the guard in memory is intact: scratch, the routine that reports it, memory.
        CheckGuard "checkguard",
        /// Lowers the stack pointer to its operand, touching each page on the way.
        Probe "probe",
        FCmp "fcmp",
        /// As `Packed`.
        PackedSettingFlags "packedsettingflags",
        /// Compares and pops the two top x87 registers.
        X87Cmp "x87cmp";
    Updates:
        Adc "adc", Sbb "sbb";
    Reads:
        /// Each of these has a [`Cond`] as its first immediate.
        Jcc "jcc", Set "set", Cmov "cmov", FMoveIf "fmoveif";
    Ignores:
        /// Scalars, as single or double by the width.
        FMov "fmov", FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", FSqrt "fsqrt", FMin "fmin", FMax "fmax",
        /// All ones if a comparison holds: result, left, predicate, right.
        FMask "fmask",
        /// From the width to the other one.
        FResize "fresize",
        /// The width is the integer's.
        IntToSingle "inttosingle", IntToDouble "inttodouble", SingleToInt "singletoint", DoubleToInt "doubletoint",
        /// All 128 bits, whatever the width. `VMov` moves a wider value whole.
        VMov "vmov", VZero "vzero", VAnd "vand", VAndNot "vandnot", VOr "vor", VXor "vxor",
        /// Result, and the words of a constant that is wider than 128 bits.
        VConstant "vconstant",
        /// An instruction of [`crate::native`]. The width is that of its last general register.
        Packed "packed", PackedCommuting "packedcommuting",
        /// The fifth 16-bit lane, which holds the sign and exponent of a `long double`.
        InsertExponent "insertexponent", ExtractExponent "extractexponent",
        /// These work on the x87 stack, which is empty between generic instructions.
        X87Load "x87load", X87LoadLong "x87loadlong", X87LoadInt "x87loadint",
        X87Store "x87store", X87StoreLong "x87storelong", X87StoreInt "x87storeint", X87Drop "x87drop",
        X87Add "x87add", X87Sub "x87sub", X87Mul "x87mul", X87Div "x87div",
        X87Sqrt "x87sqrt", X87SaveMode "x87savemode", X87SetMode "x87setmode";
}

impl Mnemonic {
    pub fn flag_use(self) -> FlagUse {
        MNEMONICS[self as usize].1
    }

    pub fn inst(self, width: Width, operands: &[Operand]) -> Inst {
        Inst::new(Form { mnemonic: self, width, has_memory: false }.op(), operands)
    }

    pub fn with_memory(self, width: Width, operands: &[Operand], memory: Memory) -> Inst {
        let mut inst = Inst::new(Form { mnemonic: self, width, has_memory: true }.op(), operands);
        memory.append_to(&mut inst);
        inst
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Form {
    pub mnemonic: Mnemonic,
    pub width: Width,
    pub has_memory: bool,
}

impl Form {
    pub fn of(inst: &Inst) -> Option<Form> {
        let Op::Target(Opcode(number)) = inst.op else { return None };
        let number = usize::from(number);
        Some(Form { mnemonic: MNEMONICS[number / 8].0, width: Width::ALL[number / 2 % 4], has_memory: number % 2 == 1 })
    }

    pub fn op(self) -> Op {
        Op::Target(Opcode(self.mnemonic as u16 * 8 + self.width as u16 * 2 + u16::from(self.has_memory)))
    }
}

/// A memory reference. As operands it takes as few as it can, in shapes that can be told apart from the end.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Memory {
    /// A `Slot` or a `Symbol`.
    Direct(Operand),
    Based(Operand, i32),
    /// The base may be a register, a slot, a symbol or `None`.
    Indexed {
        base: Operand,
        index: Operand,
        offset: i32,
        scale: u8,
    },
    /// These bits, in the function's pool.
    Constant(u128),
}

impl Memory {
    fn append_to(self, inst: &mut Inst) {
        use Operand::Imm;
        match self {
            Memory::Direct(operand) => inst.operands.push(operand),
            Memory::Based(base, offset) => inst.operands.extend([base, Imm(offset.into())]),
            Memory::Indexed { base, index, offset, scale } => {
                inst.operands.extend([base, index, Imm(offset.into()), Imm(scale.into())]);
            }
            Memory::Constant(bits) => inst.operands.extend([Imm(bits as i64), Imm((bits >> 64) as i64), Operand::None]),
        }
    }

    /// Splits operands that end in a memory reference.
    pub fn split(operands: &[Operand]) -> (&[Operand], Memory) {
        use Operand::Imm;
        match *operands {
            [ref rest @ .., Imm(low), Imm(high), Operand::None] => {
                (rest, Memory::Constant(u128::from(low as u64) | u128::from(high as u64) << 64))
            }
            [ref rest @ .., base, index, Imm(offset), Imm(scale)] => {
                (rest, Memory::Indexed { base, index, offset: offset as i32, scale: scale as u8 })
            }
            [ref rest @ .., base, Imm(offset)] => (rest, Memory::Based(base, offset as i32)),
            [ref rest @ .., direct] => (rest, Memory::Direct(direct)),
            [] => unreachable!("the instruction has a memory reference"),
        }
    }
}

/// A condition on the flags, by its number in the encoding.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cond(pub u8);

impl Cond {
    pub const NAMES: [&str; 16] =
        ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

    pub const OVERFLOW: Cond = Cond(0);
    pub const BELOW: Cond = Cond(2);
    pub const EQUAL: Cond = Cond(4);
    pub const NOT_EQUAL: Cond = Cond(5);
    pub const ABOVE: Cond = Cond(7);
    pub const SIGN: Cond = Cond(8);
    pub const PARITY: Cond = Cond(10);
    pub const LESS: Cond = Cond(12);
    pub const GREATER: Cond = Cond(15);
    /// These two take two instructions: equal with no parity, and its inverse.
    pub const ORDERED_EQUAL: Cond = Cond(16);
    pub const UNORDERED_OR_UNEQUAL: Cond = Cond(17);

    pub fn inverse(self) -> Cond {
        Cond(self.0 ^ 1)
    }

    /// Conditions of the machine, of which one holds exactly when this does.
    pub fn alternatives(self) -> Option<smallvec::SmallVec<[Cond; 2]>> {
        match self {
            Cond::ORDERED_EQUAL => None,
            Cond::UNORDERED_OR_UNEQUAL => Some([Cond::NOT_EQUAL, Cond::PARITY].into()),
            _ => Some(smallvec::smallvec![self]),
        }
    }

    pub fn operand(self) -> Operand {
        Operand::Imm(self.0.into())
    }

    /// The condition of an instruction that reads the flags.
    pub fn of(inst: &Inst) -> Option<Cond> {
        Form::of(inst).filter(|form| form.mnemonic.flag_use() == FlagUse::Reads)?;
        inst.operands.iter().find_map(|operand| match *operand {
            Operand::Imm(number) => Some(Cond(number as u8)),
            _ => None,
        })
    }
}
