//! The vector instructions, by name. As in [`crate::opcode`], a row gives both the bits and the text of each.

use crate::opcode::Size;
use crate::print;
use ir::{Native, Type};

/// The lanes that an instruction works on. If its operands differ in that, these are the narrower ones.
#[derive(Clone, Copy)]
pub struct Arrangement {
    pub lane: Size,
    /// They fill 128 bits.
    pub is_whole: bool,
}

/// How a register operand is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Same,
    /// As many lanes, twice as wide.
    Wide,
    /// Half as many lanes, twice as wide.
    Paired,
    Scalar,
    WideScalar,
    General,
    /// The lane that the immediate's low four bits number.
    Lane,
    /// The lane that its high four bits number.
    SecondLane,
    Table,
}

/// How the size of a lane is encoded, and what the immediate is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sizing {
    Int,
    Float,
    Fixed,
    /// The amount of a shift.
    Left,
    Right,
    Lane,
    /// The first byte to take.
    Start,
}

pub struct Row {
    /// A suffix after a dot tells forms of one mnemonic apart.
    pub name: &'static str,
    bits: u32,
    sizing: Sizing,
    pub parts: &'static [Part],
    /// One bit for each [`Arrangement::number`] that it has.
    arrangements: u8,
    /// It reads its destination too.
    pub updates: bool,
}

const B: u8 = 0b11;
const H: u8 = 0b11 << 2;
const S: u8 = 0b11 << 4;
const D: u8 = 0b10 << 6;
const NARROW: u8 = B | H | S;
const ALL: u8 = NARROW | D;
const HALF: u8 = 0b0101_0101;
const WHOLE: u8 = ALL & !HALF;
/// More than two lanes.
const MANY: u8 = B | H | S & WHOLE;

const WRITES: bool = false;
const UPDATES: bool = true;

use Part::*;

const TWO: &[Part] = &[Same, Same];
const THREE: &[Part] = &[Same, Same, Same];

macro_rules! rows {
    ($($sizing:ident, $parts:expr, $arrangements:expr, $updates:expr => $($name:literal $bits:literal),*;)*) => {
        pub const ROWS: &[Row] = &[$($(Row {
            name: $name,
            bits: $bits,
            sizing: Sizing::$sizing,
            parts: $parts,
            arrangements: $arrangements,
            updates: $updates,
        },)*)*];
    };
}

rows! {
    Int, THREE, ALL, WRITES =>
        "add" 0x0e20_8400, "sub" 0x2e20_8400, "sqadd" 0x0e20_0c00, "uqadd" 0x2e20_0c00,
        "sqsub" 0x0e20_2c00, "uqsub" 0x2e20_2c00, "cmeq" 0x2e20_8c00, "cmgt" 0x0e20_3400,
        "cmge" 0x0e20_3c00, "cmhi" 0x2e20_3400, "cmhs" 0x2e20_3c00, "sshl" 0x0e20_4400,
        "ushl" 0x2e20_4400, "sqshl" 0x0e20_4c00, "uqshl" 0x2e20_4c00, "srshl" 0x0e20_5400,
        "urshl" 0x2e20_5400, "sqrshl" 0x0e20_5c00, "uqrshl" 0x2e20_5c00, "addp" 0x0e20_bc00,
        "zip1" 0x0e00_3800, "zip2" 0x0e00_7800, "uzp1" 0x0e00_1800, "uzp2" 0x0e00_5800,
        "trn1" 0x0e00_2800, "trn2" 0x0e00_6800;
    Int, THREE, NARROW, WRITES =>
        "mul" 0x0e20_9c00, "shadd" 0x0e20_0400, "uhadd" 0x2e20_0400, "srhadd" 0x0e20_1400,
        "urhadd" 0x2e20_1400, "shsub" 0x0e20_2400, "uhsub" 0x2e20_2400, "smax" 0x0e20_6400,
        "umax" 0x2e20_6400, "smin" 0x0e20_6c00, "umin" 0x2e20_6c00, "sabd" 0x0e20_7400,
        "uabd" 0x2e20_7400, "smaxp" 0x0e20_a400, "umaxp" 0x2e20_a400, "sminp" 0x0e20_ac00,
        "uminp" 0x2e20_ac00;
    Int, THREE, H | S, WRITES => "sqdmulh" 0x0e20_b400, "sqrdmulh" 0x2e20_b400;
    Int, THREE, NARROW, UPDATES => "mla" 0x0e20_9400, "mls" 0x2e20_9400;
    Fixed, THREE, B, WRITES =>
        "and" 0x0e20_1c00, "orr" 0x0ea0_1c00, "eor" 0x2e20_1c00, "bic" 0x0e60_1c00,
        "pmul" 0x2e20_9c00;
    Fixed, THREE, B, UPDATES => "bsl" 0x2e60_1c00;
    Float, THREE, S | D, WRITES =>
        "fadd" 0x0e20_d400, "fsub" 0x0ea0_d400, "fmul" 0x2e20_dc00, "fdiv" 0x2e20_fc00,
        "fabd" 0x2ea0_d400, "fmulx" 0x0e20_dc00, "fmax" 0x0e20_f400, "fmin" 0x0ea0_f400,
        "fmaxnm" 0x0e20_c400, "fminnm" 0x0ea0_c400, "faddp" 0x2e20_d400, "fmaxp" 0x2e20_f400,
        "fminp" 0x2ea0_f400, "fmaxnmp" 0x2e20_c400, "fminnmp" 0x2ea0_c400, "frecps" 0x0e20_fc00,
        "frsqrts" 0x0ea0_fc00, "fcmeq" 0x0e20_e400, "fcmge" 0x2e20_e400, "fcmgt" 0x2ea0_e400,
        "facge" 0x2e20_ec00, "facgt" 0x2ea0_ec00;
    Float, THREE, S | D, UPDATES => "fmla" 0x0e20_cc00, "fmls" 0x0ea0_cc00;
    Int, TWO, ALL, WRITES => "abs" 0x0e20_b800, "neg" 0x2e20_b800, "sqabs" 0x0e20_7800, "sqneg" 0x2e20_7800;
    Int, TWO, ALL, UPDATES => "suqadd" 0x0e20_3800, "usqadd" 0x2e20_3800;
    Int, TWO, NARROW, WRITES => "cls" 0x0e20_4800, "clz" 0x2e20_4800, "rev64" 0x0e20_0800;
    Int, TWO, B | H, WRITES => "rev32" 0x2e20_0800;
    Fixed, TWO, B, WRITES => "not" 0x2e20_5800, "cnt" 0x0e20_5800, "rbit" 0x2e60_5800, "rev16" 0x0e20_1800;
    Float, TWO, S | D, WRITES =>
        "fabs" 0x0ea0_f800, "fneg" 0x2ea0_f800, "fsqrt" 0x2ea1_f800, "frecpe" 0x0ea1_d800,
        "frsqrte" 0x2ea1_d800, "scvtf" 0x0e21_d800, "ucvtf" 0x2e21_d800, "frintn" 0x0e21_8800,
        "frintm" 0x0e21_9800, "frintp" 0x0ea1_8800, "frintz" 0x0ea1_9800, "frinta" 0x2e21_8800,
        "frintx" 0x2e21_9800, "frinti" 0x2ea1_9800, "fcvtns" 0x0e21_a800, "fcvtms" 0x0e21_b800,
        "fcvtps" 0x0ea1_a800, "fcvtzs" 0x0ea1_b800, "fcvtas" 0x0e21_c800, "fcvtnu" 0x2e21_a800,
        "fcvtmu" 0x2e21_b800, "fcvtpu" 0x2ea1_a800, "fcvtzu" 0x2ea1_b800, "fcvtau" 0x2e21_c800;
    Float, TWO, S, WRITES => "urecpe" 0x0ea1_c800, "ursqrte" 0x2ea1_c800;
    Float, &[Scalar, Scalar], (S | D) & WHOLE, WRITES => "frecpx" 0x1ea1_f800;
    Int, &[Wide, Same, Same], NARROW & HALF, WRITES =>
        "smull" 0x0e20_c000, "umull" 0x2e20_c000, "saddl" 0x0e20_0000, "uaddl" 0x2e20_0000,
        "ssubl" 0x0e20_2000, "usubl" 0x2e20_2000;
    Int, &[Wide, Same, Same], NARROW & HALF, UPDATES =>
        "smlal" 0x0e20_8000, "umlal" 0x2e20_8000, "smlsl" 0x0e20_a000, "umlsl" 0x2e20_a000;
    Int, &[Wide, Same, Same], (H | S) & HALF, WRITES => "sqdmull" 0x0e20_d000;
    Int, &[Wide, Same, Same], B & HALF, WRITES => "pmull" 0x0e20_e000;
    Int, &[Same, Wide, Wide], NARROW & HALF, WRITES => "raddhn" 0x2e20_4000, "rsubhn" 0x2e20_6000;
    Int, &[Same, Wide], NARROW & HALF, WRITES =>
        "xtn" 0x0e21_2800, "sqxtn" 0x0e21_4800, "uqxtn" 0x2e21_4800, "sqxtun" 0x2e21_2800;
    Fixed, &[Same, Wide], S & HALF, WRITES => "fcvtn" 0x0e61_6800, "fcvtxn" 0x2e61_6800;
    Fixed, &[Wide, Same], S & HALF, WRITES => "fcvtl" 0x0e61_7800;
    Int, &[Paired, Same], NARROW, WRITES => "saddlp" 0x0e20_2800, "uaddlp" 0x2e20_2800;
    Int, &[Scalar, Same], MANY, WRITES =>
        "addv" 0x0e31_b800, "smaxv" 0x0e30_a800, "umaxv" 0x2e30_a800, "sminv" 0x0e31_a800,
        "uminv" 0x2e31_a800;
    Int, &[WideScalar, Same], MANY, WRITES => "saddlv" 0x0e30_3800, "uaddlv" 0x2e30_3800;
    Left, TWO, ALL, WRITES => "shl" 0x0f00_5400, "sqshlu" 0x2f00_6400;
    Left, TWO, ALL, UPDATES => "sli" 0x2f00_5400;
    Left, &[Wide, Same], NARROW & HALF, WRITES => "sshll" 0x0f00_a400, "ushll" 0x2f00_a400;
    Right, TWO, ALL, WRITES => "sshr" 0x0f00_0400, "ushr" 0x2f00_0400;
    Right, TWO, ALL, UPDATES => "sri" 0x2f00_4400;
    Right, TWO, S | D, WRITES =>
        "scvtf.n" 0x0f00_e400, "ucvtf.n" 0x2f00_e400, "fcvtzs.n" 0x0f00_fc00, "fcvtzu.n" 0x2f00_fc00;
    Right, &[Same, Wide], NARROW & HALF, WRITES =>
        "shrn" 0x0f00_8400, "rshrn" 0x0f00_8c00, "sqshrn" 0x0f00_9400, "uqshrn" 0x2f00_9400,
        "sqrshrn" 0x0f00_9c00, "uqrshrn" 0x2f00_9c00, "sqshrun" 0x2f00_8400, "sqrshrun" 0x2f00_8c00;
    Lane, &[Same, Lane], ALL, WRITES => "dup" 0x0e00_0400;
    Lane, &[Same, General], ALL, WRITES => "dup.r" 0x0e00_0c00;
    Lane, &[Lane, SecondLane], WHOLE, UPDATES => "ins" 0x2e00_0400;
    Lane, &[Lane, General], WHOLE, UPDATES => "ins.r" 0x0e00_1c00;
    Lane, &[General, Lane], NARROW & HALF | D, WRITES => "umov" 0x0e00_3c00;
    Start, THREE, B, WRITES => "ext" 0x2e00_0000;
    Fixed, &[Same, Table, Same], B, WRITES => "tbl" 0x0e00_0000;
    Fixed, &[Same, Table, Same], B, UPDATES => "tbx" 0x0e00_1000;
}

impl Arrangement {
    /// One lane of 64 bits is computed as two.
    fn of(ty: Type) -> Option<Arrangement> {
        let lane = Some(ty.lane()).filter(|&lane| matches!(lane.bits(), 8 | 16 | 32 | 64) && lane != Type::F16)?;
        let is_whole = ty.bits() == 128 || lane.bits() == 64;
        matches!(ty.bits(), 64 | 128).then(|| Arrangement { lane: Size::of(lane), is_whole })
    }

    pub fn number(self) -> u8 {
        2 * self.lane as u8 + u8::from(self.is_whole)
    }

    pub fn numbered(number: u8) -> Arrangement {
        Arrangement { lane: Size::ALL[usize::from(number / 2)], is_whole: number % 2 == 1 }
    }
}

/// The number of an instruction's row, and its arrangement, if there is such an instruction.
pub fn find(native: Native) -> Option<(usize, Arrangement)> {
    let (arrangement, name) = (Arrangement::of(native.on)?, native.name.as_str());
    let number = ROWS.iter().position(|row| row.name == name)?;
    ROWS[number].takes(arrangement, native.immediate).then_some((number, arrangement))
}

impl Row {
    pub fn takes(&self, arrangement: Arrangement, immediate: u8) -> bool {
        let (bits, lanes) = (arrangement.lane.bits() as u8, 16 >> arrangement.lane as u8);
        let choices = |part| if self.parts.contains(&part) { lanes } else { 1 };
        self.arrangements >> arrangement.number() & 1 == 1
            && match self.sizing {
                Sizing::Left => immediate < bits,
                Sizing::Right => (1..=bits).contains(&immediate),
                Sizing::Lane => immediate % 16 < choices(Lane) && immediate / 16 < choices(SecondLane),
                Sizing::Start => immediate < 8 << u8::from(arrangement.is_whole),
                _ => immediate == 0,
            }
    }

    pub fn encode(&self, Arrangement { lane, is_whole }: Arrangement, immediate: u8, registers: &[i64]) -> u32 {
        let (size, immediate) = (lane as u32, u32::from(immediate));
        let sized = match self.sizing {
            Sizing::Int => size << 22,
            Sizing::Float => (size & 1) << 22,
            Sizing::Fixed => 0,
            Sizing::Left => (lane.bits() + immediate) << 16,
            Sizing::Right => (2 * lane.bits() - immediate) << 16,
            Sizing::Lane => (2 * (immediate % 16) + 1) << size << 16 | (immediate / 16) << size << 11,
            Sizing::Start => immediate << 11,
        };
        let fields = registers.iter().zip([0, 5, 16]).map(|(&register, at)| (register as u32) << at);
        self.bits | u32::from(is_whole) << 30 | sized | fields.sum::<u32>()
    }

    pub fn text(&self, Arrangement { lane, is_whole }: Arrangement, immediate: u8, registers: &[i64]) -> String {
        let (wide, count) = (Size::ALL[lane as usize + 1], 8 << u8::from(is_whole) >> lane as u8);
        let letter = |size: Size| ["b", "h", "s", "d", "q"][size as usize];
        let operand = |(part, &number): (&Part, &i64)| match part {
            Same => format!("v{number}.{count}{}", letter(lane)),
            Wide => format!("v{number}.{count}{}", letter(wide)),
            Paired => format!("v{number}.{}{}", count / 2, letter(wide)),
            Scalar => print::float(lane, number),
            WideScalar => print::float(wide, number),
            General => print::general(lane, number),
            Lane => format!("v{number}.{}[{}]", letter(lane), immediate % 16),
            SecondLane => format!("v{number}.{}[{}]", letter(lane), immediate / 16),
            Table => format!("{{v{number}.16b}}"),
        };
        let is_shown = matches!(self.sizing, Sizing::Left | Sizing::Right | Sizing::Start);
        let operands = self.parts.iter().zip(registers).map(operand).chain(is_shown.then(|| format!("#{immediate}")));
        format!("{} {}", self.name.split('.').next().unwrap_or_default(), operands.collect::<Vec<_>>().join(", "))
    }
}
