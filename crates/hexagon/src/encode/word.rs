//! One instruction as the processor knows it, and its bits.

use crate::opcode::{Form, Kind, Mnemonic, Row, Unit, Width};
use mir::Operand;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Arg {
    Number(i64),
    /// A register that an earlier word of the packet writes.
    New(i64),
    /// The target of one of the block's edges, and a bound on its distance.
    Edge(usize, i64),
    /// A symbol or a routine, or with `Operand::None` the block's jump table.
    Link(Operand, Flavour),
}

/// What the linker makes of a symbol.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Flavour {
    Address,
    /// Its distance from the packet.
    Distance,
    Callee,
    Got,
    ThreadGot,
    ThreadOffset,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Condition {
    pub predicate: i64,
    pub holds: bool,
    /// The packet itself writes the predicate.
    pub is_new: bool,
}

#[derive(Clone, Debug)]
pub struct Word {
    pub mnemonic: Mnemonic,
    pub args: SmallVec<[Arg; 5]>,
    pub condition: Option<Condition>,
}

/// An extender leaves this many low bits to the instruction.
const LOW_BITS: u32 = 6;
/// In the field for the width: the stored value is new, and its own field has the width.
const NEW_STORE: i64 = 5;

/// Spreads the low bits of `value` over the bits of `mask`.
fn deposit(mut value: i64, mut mask: u32) -> u32 {
    let mut bits = 0;
    while mask != 0 {
        bits |= (value as u32 & 1) << mask.trailing_zeros();
        (value, mask) = (value >> 1, mask & (mask - 1));
    }
    bits
}

pub fn extender(value: i64) -> u32 {
    deposit(value >> LOW_BITS, 0x0fff_3fff)
}

impl Word {
    pub fn new(mnemonic: Mnemonic, args: &[Arg]) -> Word {
        Word { mnemonic, args: SmallVec::from_slice(args), condition: None }
    }

    pub fn row(&self) -> &'static Row {
        self.mnemonic.row().unwrap_or_else(|| panic!("{:?} is no word", self.mnemonic))
    }

    pub fn form(&self) -> &'static Form {
        self.row().predicated.as_ref().filter(|_| self.condition.is_some()).unwrap_or(&self.row().plain)
    }

    pub fn unit(&self) -> Unit {
        if self.new_value().is_some() { Unit::NewJump } else { self.row().unit }
    }

    pub fn new_value(&self) -> Option<i64> {
        self.args.iter().find_map(|&arg| if let Arg::New(register) = arg { Some(register) } else { None })
    }

    /// For an access, the number of its `Width`.
    pub fn width(&self) -> i64 {
        match self.row().position(Kind::Width).map(|index| self.args[index]) {
            Some(Arg::Number(width)) => width,
            _ => 0,
        }
    }

    /// Whether its result is this register alone, whatever happens.
    pub fn produces(&self, register: i64) -> bool {
        let is_word = match self.row().result {
            Some(Kind::Moved) => self.width() != Width::Pair as i64,
            kind => kind == Some(Kind::Word),
        };
        is_word && self.condition.is_none() && self.args[0] == Arg::Number(register)
    }

    /// The base-2 logarithm of the unit that a field counts in, and whether it has a sign.
    fn measure(&self, kind: Kind) -> (u32, bool) {
        match kind {
            Kind::Offset => (Width::scale(self.width()), self.condition.is_none()),
            Kind::ShortOffset => (Width::scale(self.width()), false),
            Kind::FrameSize => (3, false),
            Kind::Label => (2, true),
            _ => (0, matches!(kind, Kind::Signed | Kind::LongSigned)),
        }
    }

    /// Whether an operand needs no extender.
    fn is_short(&self, index: usize) -> bool {
        let (kind, bits) = (self.row().kinds()[index], self.form().operands[index].count_ones());
        let (scale, is_signed) = self.measure(kind);
        let value = match (kind, self.args[index]) {
            (Kind::Absolute, _) => return false,
            (Kind::Width, _) | (_, Arg::New(_)) => return true,
            (_, Arg::Link(_, flavour)) => return flavour == Flavour::Callee && self.condition.is_none(),
            (_, Arg::Number(value) | Arg::Edge(_, value)) => i64::from(value as i32),
        };
        let range = if is_signed { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1 << bits };
        value % (1 << scale) == 0 && range.contains(&(value >> scale))
    }

    /// The operand that has an extender.
    pub fn extended(&self) -> Option<usize> {
        self.row().kinds().iter().position(|kind| kind.is_extendable()).filter(|&index| !self.is_short(index))
    }

    pub fn is_encodable(&self) -> bool {
        let can_be_new = self.condition.is_none_or(|condition| !condition.is_new || self.form().is_new != 0);
        let mut kinds = self.row().kinds().iter().enumerate();
        can_be_new && kinds.all(|(index, kind)| kind.is_extendable() || self.is_short(index))
    }

    /// In words, the extender included.
    pub fn size(&self) -> usize {
        1 + usize::from(self.extended().is_some())
    }

    /// `values` has a number for each operand. That of a new value counts the instructions back to its producer.
    pub fn bits(&self, values: &[i64]) -> u32 {
        let (form, extended, width) = (self.form(), self.extended(), self.width());
        let mut bits = form.bits;
        for (index, (&kind, &value)) in self.row().kinds().iter().zip(values).enumerate() {
            let field = match (kind, self.new_value()) {
                _ if extended == Some(index) => value & ((1 << LOW_BITS) - 1),
                (Kind::Width, Some(_)) => NEW_STORE,
                (Kind::Width, None) if self.mnemonic == Mnemonic::StoreImm => Width::scale(width).into(),
                (Kind::Moved | Kind::New, Some(_)) => i64::from(Width::scale(width)) << 3 | value << 1,
                _ => value >> self.measure(kind).0,
            };
            bits |= deposit(field, form.operands[index]);
        }
        if let Some(Condition { predicate, holds, is_new }) = self.condition {
            bits |= deposit(predicate, form.predicate) | deposit((!holds).into(), form.if_false);
            bits |= deposit(is_new.into(), form.is_new);
        }
        bits
    }
}
