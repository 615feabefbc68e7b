//! The instructions that legalisation and intrinsics ask for by name: those on vectors, and those of the extensions.
//! As in [`crate::opcode`], a row gives both the bits and the text of each.

mod rows;

pub use rows::{INSTRUCTIONS, Name, ROWS};

use crate::opcode::Size;
use crate::print;
use Part::*;
use ir::{Features, Masking, Native, Rounding, Type};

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
    /// As many bytes as the other operands have.
    Bytes,
    /// These four are the same in every arrangement: a vector, a scalar, a general register, and text alone.
    Lanes(&'static str),
    Whole(Size),
    Integer(Size),
    Word(&'static str),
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
    /// A number at this bit, below this limit.
    Number(u8, u8),
}

pub struct Row {
    pub name: Name,
    pub feature: Features,
    mnemonic: &'static str,
    bits: u32,
    pub sizing: Sizing,
    pub parts: &'static [Part],
    /// One bit for each [`Arrangement::number`] that it has.
    arrangements: u8,
    /// It reads its destination too.
    pub updates: bool,
    /// LLVM's names for it, less `aarch64.` and any `neon.`, `sisd.` or `crypto.`.
    pub intrinsics: &'static [&'static str],
}

impl Part {
    pub fn is_general(self) -> bool {
        matches!(self, General | Integer(_))
    }
}

impl Name {
    pub fn on(self, on: Type, immediate: u8) -> Native {
        Native { on, immediate, ..Native::new(&INSTRUCTIONS[self as usize]) }
    }

    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}

impl Arrangement {
    /// One lane of 64 bits is computed as two.
    fn of(ty: Type) -> Option<Arrangement> {
        if ty == Type::Void {
            return Some(Arrangement::numbered(0));
        }
        let lane = Some(ty.lane()).filter(|&lane| matches!(lane.bits(), 8 | 16 | 32 | 64))?;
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

/// An instruction's row and its arrangement, if a function with these features has such an instruction.
pub fn find(native: Native, features: Features) -> Option<(&'static Row, Arrangement)> {
    let (row, arrangement) = (ROWS.get(usize::from(native.instruction.number))?, Arrangement::of(native.on)?);
    let exists = (native.masking, native.rounding) == (Masking::None, Rounding::Current)
        && row.takes(arrangement, native.immediate)
        && features.contains(row.features(arrangement));
    exists.then_some((row, arrangement))
}

impl Row {
    pub fn features(&self, arrangement: Arrangement) -> Features {
        let is_real = self.sizing == Sizing::Float
            || matches!(self.name, Name::ScvtfN | Name::UcvtfN | Name::FcvtzsN | Name::FcvtzuN);
        if is_real && arrangement.lane == Size::H { Features::FULLFP16 } else { self.feature }
    }

    /// Its bits are complete, so it is `on` no vector.
    pub fn is_alone(&self) -> bool {
        self.arrangements == 1 && matches!(self.sizing, Sizing::Fixed | Sizing::Number(..))
    }

    /// Those that name a register.
    pub fn registers(&self) -> impl Iterator<Item = Part> + Clone {
        self.parts.iter().copied().filter(|part| !matches!(part, Word(_)))
    }

    pub fn takes(&self, arrangement: Arrangement, immediate: u8) -> bool {
        let (bits, lanes) = (arrangement.lane.bits() as u8, 16 >> arrangement.lane as u8);
        let choices = |part| if self.parts.contains(&part) { lanes } else { 1 };
        self.arrangements >> arrangement.number() & 1 == 1
            && match self.sizing {
                Sizing::Left => immediate < bits,
                Sizing::Right => (1..=bits).contains(&immediate),
                Sizing::Lane => immediate % 16 < choices(Lane) && immediate / 16 < choices(SecondLane),
                Sizing::Start => immediate < 8 << u8::from(arrangement.is_whole),
                Sizing::Number(_, limit) => immediate < limit,
                _ => immediate == 0,
            }
    }

    pub fn encode(&self, Arrangement { lane, is_whole }: Arrangement, immediate: u8, registers: &[i64]) -> u32 {
        let (size, immediate) = (lane as u32, u32::from(immediate));
        let mut bits = self.bits;
        let sized = match self.sizing {
            // The instructions for half precision are in groups of their own.
            Sizing::Float if lane == Size::H && self.parts.len() == 3 => {
                bits &= !0x0020_c000;
                1 << 22
            }
            Sizing::Float if lane == Size::H => 0x0058_0000,
            Sizing::Number(at, _) => immediate << at,
            Sizing::Int => size << 22,
            Sizing::Float => (size & 1) << 22,
            Sizing::Fixed => 0,
            Sizing::Left => (lane.bits() + immediate) << 16,
            Sizing::Right => (2 * lane.bits() - immediate) << 16,
            Sizing::Lane => (2 * (immediate % 16) + 1) << size << 16 | (immediate / 16) << size << 11,
            Sizing::Start => immediate << 11,
        };
        let fields = registers.iter().zip([0, 5, 16, 10]).map(|(&register, at)| (register as u32) << at);
        bits | u32::from(is_whole) << 30 | sized | fields.sum::<u32>()
    }

    pub fn text(&self, Arrangement { lane, is_whole }: Arrangement, immediate: u8, registers: &[i64]) -> String {
        let (wide, count) = (Size::ALL[lane as usize + 1], 8 << u8::from(is_whole) >> lane as u8);
        let letter = |size: Size| ["b", "h", "s", "d", "q"][size as usize];
        let mut registers = registers.iter().copied();
        let operand = |part: Part, number: i64| match part {
            Same => format!("v{number}.{count}{}", letter(lane)),
            Wide => format!("v{number}.{count}{}", letter(wide)),
            Paired => format!("v{number}.{}{}", count / 2, letter(wide)),
            Scalar => print::float(lane, number),
            WideScalar => print::float(wide, number),
            General => print::general(lane, number),
            Lane => format!("v{number}.{}[{}]", letter(lane), immediate % 16),
            SecondLane => format!("v{number}.{}[{}]", letter(lane), immediate / 16),
            Table => format!("{{v{number}.16b}}"),
            Bytes => format!("v{number}.{}b", 8 << u8::from(is_whole)),
            Lanes(lanes) => format!("v{number}.{lanes}"),
            Whole(size) => print::float(size, number),
            Integer(size) => print::general(size, number),
            Word(text) => text.to_owned(),
        };
        let mut number = |part| if let Word(_) = part { 0 } else { registers.next().unwrap_or_default() };
        let operands = self.parts.iter().map(|&part| operand(part, number(part)));
        let is_shown = matches!(self.sizing, Sizing::Left | Sizing::Right | Sizing::Start | Sizing::Number(..));
        let operands: Vec<_> = operands.chain(is_shown.then(|| format!("#{immediate}"))).collect();
        format!("{} {}", self.mnemonic, operands.join(", "))
    }
}
