//! The instructions. Each row gives the text of one, its bits, and its bits under a predicate if it can have one.
//!
//! A capital in the text is an operand, whose [`Kind`] it tells. In the bits, `a` marks the first operand, `b` the
//! second, and so on; `p` is the predicate, `f` says that it must be false, and `n` that it is the packet's own.

mod row;

pub use row::{Form, Kind, Row, Unit};

use ir::Type;
use mir::{Inst, Op, Opcode, Operand};

macro_rules! instructions {
    (
        $($unit:ident { $($plain:ident $text:literal $($bits:literal)+;)* })*
        =>
        $($(#[$doc:meta])* $special:ident;)*
    ) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Mnemonic {
            $($($plain,)*)*
            $($(#[$doc])* $special,)*
        }

        pub const ALL: &[Mnemonic] = &[$($(Mnemonic::$plain,)*)* $(Mnemonic::$special,)*];
        pub const NAMES: &[&str] = &[$($(stringify!($plain),)*)* $(stringify!($special),)*];
        static ROWS: &[Row] = &[$($(Row::new(Unit::$unit, $text, &[$($bits),+]),)*)*];
    };
}

instructions! {
    Any {
    Add              "R=add(R,R)"                  "11110011000bbbbb..0ccccc000aaaaa" "11111011000bbbbb..ncccccfppaaaaa";
    Sub              "R=sub(R,R)"                  "11110011001ccccc..0bbbbb000aaaaa" "11111011001ccccc..nbbbbbfppaaaaa";
    And              "R=and(R,R)"                  "11110001000bbbbb..0ccccc000aaaaa" "11111001000bbbbb..ncccccfppaaaaa";
    Or               "R=or(R,R)"                   "11110001001bbbbb..0ccccc000aaaaa" "11111001001bbbbb..ncccccfppaaaaa";
    Xor              "R=xor(R,R)"                  "11110001011bbbbb..0ccccc000aaaaa" "11111001011bbbbb..ncccccfppaaaaa";
    AndNot           "R=and(R,~R)"                 "11110001100ccccc..0bbbbb000aaaaa";
    AddImm           "R=add(R,E)"                  "1011cccccccbbbbb..cccccccccaaaaa" "01110100fppbbbbb..nccccccccaaaaa";
    SubFrom          "R=sub(E,R)"                  "0111011001bccccc..bbbbbbbbbaaaaa";
    AndImm           "R=and(R,E)"                  "0111011000cbbbbb..cccccccccaaaaa";
    OrImm            "R=or(R,E)"                   "0111011010cbbbbb..cccccccccaaaaa";
    Move             "R=R"                         "01110000011bbbbb..000000000aaaaa";
    Constant         "R=E"                         "01111000bb0bbbbb..bbbbbbbbbaaaaa" "01111110fpp0bbbb..nbbbbbbbbaaaaa";
    Sxtb             "R=sxtb(R)"                   "01110000101bbbbb..000000000aaaaa" "01110000101bbbbb..10fnpp000aaaaa";
    Sxth             "R=sxth(R)"                   "01110000111bbbbb..000000000aaaaa" "01110000111bbbbb..10fnpp000aaaaa";
    Zxth             "R=zxth(R)"                   "01110000110bbbbb..000000000aaaaa" "01110000110bbbbb..10fnpp000aaaaa";
    Combine          "D=combine(R,R)"              "11110101000bbbbb..0ccccc000aaaaa" "11111101000bbbbb..ncccccfppaaaaa";
    CombineImm       "D=combine(E,S)"              "011111000ccccccc..cbbbbbbbbaaaaa";
    CombineLow       "D=combine(S,X)"              "01111100100ccccc..cbbbbbbbbaaaaa";
    CombineHigh      "D=combine(E,R)"              "01110011001ccccc..1bbbbbbbbaaaaa";
    Mux              "R=mux(P,R,R)"                "11110100000ccccc..0ddddd0bbaaaaa";
    MuxSecond        "R=mux(P,R,E)"                "011100110bbccccc..0ddddddddaaaaa";
    MuxFirst         "R=mux(P,E,R)"                "011100111bbddddd..0ccccccccaaaaa";
    MuxBoth          "R=mux(P,E,S)"                "0111101bbddddddd..dccccccccaaaaa";
    Equal            "P=cmp.eq(R,R)"               "11110010000bbbbb..0ccccc000000aa";
    Greater          "P=cmp.gt(R,R)"               "11110010010bbbbb..0ccccc000000aa";
    Above            "P=cmp.gtu(R,R)"              "11110010011bbbbb..0ccccc000000aa";
    EqualImm         "P=cmp.eq(R,E)"               "0111010100cbbbbb..ccccccccc000aa";
    GreaterImm       "P=cmp.gt(R,E)"               "0111010101cbbbbb..ccccccccc000aa";
    AboveImm         "P=cmp.gtu(R,X)"              "01110101100bbbbb..ccccccccc000aa";
    Nop              "nop"                         "0111111100000000..00000000000000";
    }
    Wide {
    Asl              "R=asl(R,U)"                  "10001100000bbbbb..0ccccc010aaaaa";
    Lsr              "R=lsr(R,U)"                  "10001100000bbbbb..0ccccc001aaaaa";
    Asr              "R=asr(R,U)"                  "10001100000bbbbb..0ccccc000aaaaa";
    AslBy            "R=asl(R,R)"                  "11000110010bbbbb..0ccccc100aaaaa";
    LsrBy            "R=lsr(R,R)"                  "11000110010bbbbb..0ccccc010aaaaa";
    AsrBy            "R=asr(R,R)"                  "11000110010bbbbb..0ccccc000aaaaa";
    ShiftImm         "R=lsl(S,R)"                  "11000110100bbbbb..0ccccc11baaaaa";
    Rol              "R=rol(R,U)"                  "10001100000bbbbb..0ccccc011aaaaa";
    AddAsl           "R=addasl(R,R,U)"             "11000100000ccccc..0bbbbbdddaaaaa";
    AddThree         "R=add(R,add(R,E))"           "110110110ddbbbbb..daaaaadddccccc";
    AddAslTo         "R+=asl(R,U)"                 "10001110000bbbbb..0ccccc110aaaaa";
    AddLsrTo         "R+=lsr(R,U)"                 "10001110000bbbbb..0ccccc101aaaaa";
    OrAsl            "R|=asl(R,U)"                 "10001110010bbbbb..0ccccc110aaaaa";
    XorAsl           "R^=asl(R,U)"                 "10001110100bbbbb..0ccccc010aaaaa";
    XorLsr           "R^=lsr(R,U)"                 "10001110100bbbbb..0ccccc001aaaaa";
    Extract          "R=extractu(R,U,U)"           "100011010ddbbbbb..0cccccdddaaaaa";
    ExtractSigned    "R=extract(R,U,U)"            "100011011ddbbbbb..0cccccdddaaaaa";
    Min              "R=min(R,R)"                  "11010101101ccccc..0bbbbb000aaaaa";
    Max              "R=max(R,R)"                  "11010101110bbbbb..0ccccc000aaaaa";
    MinU             "R=minu(R,R)"                 "11010101101ccccc..0bbbbb100aaaaa";
    MaxU             "R=maxu(R,R)"                 "11010101110bbbbb..0ccccc100aaaaa";
    Clz              "R=cl0(R)"                    "10001100000bbbbb..000000101aaaaa";
    Ctz              "R=ct0(R)"                    "10001100010bbbbb..000000100aaaaa";
    Reverse          "R=brev(R)"                   "10001100010bbbbb..000000110aaaaa";
    Swap             "R=swiz(R)"                   "10001100100bbbbb..000000111aaaaa";
    TestBit          "P=tstbit(R,U)"               "10000101000bbbbb..0ccccc000000aa";
    BitsClear        "P=bitsclr(R,R)"              "11000111100bbbbb..0ccccc000000aa";
    BitsClearImm     "P=bitsclr(R,U)"              "10000101100bbbbb..cccccc000000aa";
    AddPair          "D=add(D,D)"                  "11010011000bbbbb..0ccccc111aaaaa";
    SubPair          "D=sub(D,D)"                  "11010011001ccccc..0bbbbb111aaaaa";
    AndPair          "D=and(D,D)"                  "11010011111bbbbb..0ccccc000aaaaa";
    OrPair           "D=or(D,D)"                   "11010011111bbbbb..0ccccc010aaaaa";
    XorPair          "D=xor(D,D)"                  "11010011111bbbbb..0ccccc100aaaaa";
    AslPair          "D=asl(D,U)"                  "10000000000bbbbb..cccccc010aaaaa";
    LsrPair          "D=lsr(D,U)"                  "10000000000bbbbb..cccccc001aaaaa";
    AsrPair          "D=asr(D,U)"                  "10000000000bbbbb..cccccc000aaaaa";
    AslPairBy        "D=asl(D,R)"                  "11000011100bbbbb..0ccccc100aaaaa";
    LsrPairBy        "D=lsr(D,R)"                  "11000011100bbbbb..0ccccc010aaaaa";
    AsrPairBy        "D=asr(D,R)"                  "11000011100bbbbb..0ccccc000aaaaa";
    Sxtw             "D=sxtw(R)"                   "10000100010bbbbb..000000000aaaaa";
    MuxPair          "D=vmux(P,D,D)"               "11010001000ccccc..0ddddd0bbaaaaa";
    EqualPair        "P=cmp.eq(D,D)"               "11010010100bbbbb..0ccccc000000aa";
    GreaterPair      "P=cmp.gt(D,D)"               "11010010100bbbbb..0ccccc010000aa";
    AbovePair        "P=cmp.gtu(D,D)"              "11010010100bbbbb..0ccccc100000aa";
    ClzPair          "R=cl0(D)"                    "10001000010bbbbb..000000010aaaaa";
    CtzPair          "R=ct0(D)"                    "10001000111bbbbb..000000010aaaaa";
    CountOnes        "R=popcount(D)"               "10001000011bbbbb..000000011aaaaa";
    ReversePair      "D=brev(D)"                   "10000000110bbbbb..000000110aaaaa";
    FromPredicate    "R=P"                         "10001001010000bb..000000000aaaaa";
    ToPredicate      "P=R"                         "10000101010bbbbb..000000000000aa";
    Both             "P=and(P,P)"                  "01101011000000cc..0000bb000000aa";
    Either           "P=or(P,P)"                   "01101011001000cc..0000bb000000aa";
    FirstOnly        "P=and(P,!P)"                 "01101011011000cc..0000bb000000aa";
    ToggleBit        "R=togglebit(R,U)"            "10001100110bbbbb..0ccccc010aaaaa";
    }
    Multiply {
    Mul              "R=mpyi(R,R)"                 "11101101000bbbbb..0ccccc000aaaaa";
    MulImm           "R=+mpyi(R,X)"                "11100000000bbbbb..0ccccccccaaaaa";
    MulAdd           "R+=mpyi(R,R)"                "11101111000bbbbb..0ccccc000aaaaa";
    MulHigh          "R=mpy(R,R)"                  "11101101000bbbbb..0ccccc001aaaaa";
    MulHighU         "R=mpyu(R,R)"                 "11101101010bbbbb..0ccccc001aaaaa";
    MulWide          "D=mpy(R,R)"                  "11100101000bbbbb..0ccccc000aaaaa";
    MulWideU         "D=mpyu(R,R)"                 "11100101010bbbbb..0ccccc000aaaaa";
    }
    Float {
    FloatAdd         "R=sfadd(R,R)"                "11101011000bbbbb..0ccccc000aaaaa";
    FloatSub         "R=sfsub(R,R)"                "11101011000bbbbb..0ccccc001aaaaa";
    FloatMul         "R=sfmpy(R,R)"                "11101011010bbbbb..0ccccc000aaaaa";
    FloatMulAdd      "R+=sfmpy(R,R)"               "11101111000bbbbb..0ccccc100aaaaa";
    FloatEqual       "P=sfcmp.eq(R,R)"             "11000111111bbbbb..0ccccc011000aa";
    FloatGreater     "P=sfcmp.gt(R,R)"             "11000111111bbbbb..0ccccc100000aa";
    FloatAtLeast     "P=sfcmp.ge(R,R)"             "11000111111bbbbb..0ccccc000000aa";
    FloatUnordered   "P=sfcmp.uo(R,R)"             "11000111111bbbbb..0ccccc001000aa";
    DoubleAdd        "D=dfadd(D,D)"                "11101000000bbbbb..0ccccc011aaaaa";
    DoubleSub        "D=dfsub(D,D)"                "11101000100bbbbb..0ccccc011aaaaa";
    DoubleFix        "D=dfmpyfix(D,D)"             "11101000010bbbbb..0ccccc011aaaaa";
    DoubleLows       "D=dfmpyll(D,D)"              "11101000101bbbbb..0ccccc011aaaaa";
    DoubleMixed      "D+=dfmpylh(D,D)"             "11101010000bbbbb..0ccccc011aaaaa";
    DoubleHighs      "D+=dfmpyhh(D,D)"             "11101010100bbbbb..0ccccc011aaaaa";
    DoubleEqual      "P=dfcmp.eq(D,D)"             "11010010111bbbbb..0ccccc000000aa";
    DoubleGreater    "P=dfcmp.gt(D,D)"             "11010010111bbbbb..0ccccc001000aa";
    DoubleAtLeast    "P=dfcmp.ge(D,D)"             "11010010111bbbbb..0ccccc010000aa";
    DoubleUnordered  "P=dfcmp.uo(D,D)"             "11010010111bbbbb..0ccccc011000aa";
    SfToDf           "D=convert_sf2df(R)"          "10000100100bbbbb..000000000aaaaa";
    DfToSf           "R=convert_df2sf(D)"          "10001000000bbbbb..000000001aaaaa";
    WToSf            "R=convert_w2sf(R)"           "10001011010bbbbb..000000000aaaaa";
    UwToSf           "R=convert_uw2sf(R)"          "10001011001bbbbb..000000000aaaaa";
    DToSf            "R=convert_d2sf(D)"           "10001000010bbbbb..000000001aaaaa";
    UdToSf           "R=convert_ud2sf(D)"          "10001000001bbbbb..000000001aaaaa";
    WToDf            "D=convert_w2df(R)"           "10000100100bbbbb..000000010aaaaa";
    UwToDf           "D=convert_uw2df(R)"          "10000100100bbbbb..000000001aaaaa";
    DToDf            "D=convert_d2df(D)"           "10000000111bbbbb..000000011aaaaa";
    UdToDf           "D=convert_ud2df(D)"          "10000000111bbbbb..000000010aaaaa";
    SfToW            "R=convert_sf2w(R):chop"      "10001011100bbbbb..000000001aaaaa";
    SfToUw           "R=convert_sf2uw(R):chop"     "10001011011bbbbb..000000001aaaaa";
    SfToD            "D=convert_sf2d(R):chop"      "10000100100bbbbb..000000110aaaaa";
    SfToUd           "D=convert_sf2ud(R):chop"     "10000100100bbbbb..000000101aaaaa";
    DfToW            "R=convert_df2w(D):chop"      "10001000111bbbbb..000000001aaaaa";
    DfToUw           "R=convert_df2uw(D):chop"     "10001000101bbbbb..000000001aaaaa";
    DfToD            "D=convert_df2d(D):chop"      "10000000111bbbbb..000000110aaaaa";
    DfToUd           "D=convert_df2ud(D):chop"     "10000000111bbbbb..000000111aaaaa";
    }
    Load {
    Load             "T=memZ(R+O)"                 "10010dd1bbbccccc..dddddddddaaaaa" "01000fn1bbbccccc..0ppddddddaaaaa";
    LoadIndexed      "T=memZ(R+R<<U)"              "00111010bbbccccc..eddddde00aaaaa" "001100nfbbbccccc..edddddeppaaaaa";
    LoadAbsolute     "T=memZ(A)"                   "01001cc1bbbccccc..cccccccccaaaaa" "10011111bbbccccc..1nfppc100aaaaa";
    LoadScaled       "T=memZ(R<<U+A)"              "10011101bbbccccc..d1eeeedeeaaaaa";
    Deallocate       "deallocframe"                "1001000000011110..00000000011110";
    }
    Store {
    Store            "memZ(R+O)=T"                 "10100cc1aaabbbbb..cdddddcccccccc" "01000fn0aaabbbbb..cdddddccccc0pp";
    StoreIndexed     "memZ(R+R<<U)=T"              "00111011aaabbbbb..dcccccd00eeeee" "001101nfaaabbbbb..dcccccdppeeeee";
    StoreAbsolute    "memZ(A)=T"                   "01001bb0aaabbbbb..bcccccbbbbbbbb" "10101111aaa000bb..nccccc1bbbbfpp";
    StoreScaled      "memZ(R<<U+A)=T"              "10101101aaabbbbb..ceeeee1cdddddd";
    StoreImm         "memZ(R+V)=E"                 "001111000aabbbbb..dccccccddddddd" "0011100nfaabbbbb..dccccccppddddd";
    }
    Allocate {
    Allocate         "allocframe(W)"               "1010000010011101..000aaaaaaaaaaa";
    }
    Jump {
    Jump             "jump L"                      "0101100aaaaaaaaa..aaaaaaaaaaaaa0";
    JumpIf           "jumpH L"                     "01011100bb0bbbbb..ba0000bbbbbbb0" "01011100bbfbbbbb..ban0ppbbbbbbb0";
    Call             "call L"                      "0101101aaaaaaaaa..aaaaaaaaaaaaa0" "01011101aafaaaaa..a000ppaaaaaaa0";
    }
    Indirect {
    CallRegister     "callr R"                     "01010000101aaaaa..00000000000000";
    JumpRegister     "jumpr R"                     "01010010100aaaaa..00000000000000";
    }
    Control {
    ThreadPointer    "R=ugp"                       "0110101000001010..000000000aaaaa";
    AddPc            "R=add(pc,A)"                 "0110101001001001..0bbbbbb00aaaaa";
    LoopImm          "loop0(L,U)"                  "01101001000bbbbb..0aaaaabbbaa0bb";
    Loop             "loop0(L,R)"                  "01100000000bbbbb..0aaaaa000aa000";
    }
    NewJump {
    JumpEqual        "if (Fcmp.eq(N,R)) jumpH L"   "001000000aee0bbb..dccccceeeeeee0";
    JumpGreater      "if (Fcmp.gt(N,R)) jumpH L"   "001000001aee0bbb..dccccceeeeeee0";
    JumpAbove        "if (Fcmp.gtu(N,R)) jumpH L"  "001000010aee0bbb..dccccceeeeeee0";
    JumpLess         "if (Fcmp.gt(R,N)) jumpH L"   "001000011aee0ccc..dbbbbbeeeeeee0";
    JumpBelow        "if (Fcmp.gtu(R,N)) jumpH L"  "001000100aee0ccc..dbbbbbeeeeeee0";
    JumpEqualImm     "if (Fcmp.eq(N,U)) jumpH L"   "001001000aee0bbb..dccccceeeeeee0";
    JumpGreaterImm   "if (Fcmp.gt(N,U)) jumpH L"   "001001001aee0bbb..dccccceeeeeee0";
    JumpAboveImm     "if (Fcmp.gtu(N,U)) jumpH L"  "001001010aee0bbb..dccccceeeeeee0";
    JumpOdd          "if (Ftstbit(N,#0)) jumpH L"  "001001011add0bbb..c00000ddddddd0";
    JumpMinusOne     "if (Fcmp.eq(N,#-1)) jumpH L" "001001100add0bbb..c00000ddddddd0";
    JumpNotNegative  "if (Fcmp.gt(N,#-1)) jumpH L" "001001101add0bbb..c00000ddddddd0";
    DeallocateReturn "dealloc_return"              "1001011000011110..00000000011110";
    }
    Solo {
    LoadLocked       "R=memw_locked(R)"            "10010010000bbbbb..000000000aaaaa";
    LoadLockedPair   "D=memd_locked(R)"            "10010010000bbbbb..010000000aaaaa";
    StoreLocked      "memw_locked(R,P)=R"          "10100000101aaaaa..0ccccc000000bb";
    StoreLockedPair  "memd_locked(R,P)=D"          "10100000111aaaaa..0ccccc000000bb";
    Barrier          "barrier"                     "1010100000000000..00000000000000";
    Prefetch         "dcfetch(R+#0)"               "10010100000aaaaa..00000000000000";
    Breakpoint       "brkpt"                       "0110110000100000..00000000000000";
    }
    =>
    /// A pair, and its bits.
    PairConstant;
    /// A word, and the pair whose high half it gets.
    High;
    /// A word, the address of the global offset table, and the symbol whose entry it gets.
    LoadGot;
    /// The same for a symbol's offset from the thread pointer.
    LoadThreadGot;
    /// A word, the thread pointer, and the symbol whose offset is added.
    AddThreadOffset;
    /// The address of the table for the jump that ends the block.
    TableAddress;
    /// A word that gets the address above the outgoing arguments, and its alignment.
    StackTop;
    /// Its uses are the results.
    Return;
    /// A predicate, and the value with which the first edge is taken. `finish` makes that the edge which jumps, and
    /// adds a hint, a bound on its distance, and one for the other edge unless that falls through.
    Branch;
    /// A comparison's three operands and its opcode, and then those of a `Branch` on it but for the predicate.
    CompareBranch;
    /// Ends a hardware loop: takes the first edge while the count lasts, and then falls through.
    LoopEnd;
    /// The word or pair found, a predicate, the address, the bits expected, what to store; for a word, the mask of
    /// the bits that matter, and what is stored is the bits to flip.
    CompareExchange;
    Trap;
    /// Inline assembly with no text.
    Asm;
}

impl Mnemonic {
    pub fn inst(self, operands: &[Operand]) -> Inst {
        Inst::new(Op::Target(Opcode(self as u16)), operands)
    }

    pub fn of(inst: &Inst) -> Option<Mnemonic> {
        if let Op::Target(opcode) = inst.op { Some(ALL[usize::from(opcode.0)]) } else { None }
    }

    /// `None` for one that the encoder spells with others.
    pub fn row(self) -> Option<&'static Row> {
        ROWS.get(self as usize)
    }
}

/// What a load or a store moves, by its number in the encoding. Stores have only the signed ones.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Width {
    Byte = 0,
    UnsignedByte = 1,
    Half = 2,
    UnsignedHalf = 3,
    Word = 4,
    Pair = 6,
}

impl Width {
    pub fn holding(bytes: u32, is_signed: bool) -> Width {
        match (bytes, is_signed) {
            (1, true) => Width::Byte,
            (1, false) => Width::UnsignedByte,
            (2, true) => Width::Half,
            (2, false) => Width::UnsignedHalf,
            (..=4, _) => Width::Word,
            _ => Width::Pair,
        }
    }

    pub fn stored(ty: Type) -> Width {
        Width::holding(ty.bytes(), true)
    }

    pub fn operand(self) -> Operand {
        Operand::Imm(self as i64)
    }

    /// The base-2 logarithm of the bytes that the width with this number has.
    pub fn scale(number: i64) -> u32 {
        number as u32 >> 1
    }
}
