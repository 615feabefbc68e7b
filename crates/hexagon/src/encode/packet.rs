//! Gives the words of a packet their slots, and so their order.

use super::forms::WordEncoder;
use super::word::Word;
use crate::opcode::{Mnemonic, Unit};
use crate::registers::MACHINE;
use mir::{Editor, Inst, RegisterSet, Traits};
use smallvec::SmallVec;

const MOST_WORDS: usize = 4;

pub struct Packet {
    /// From the highest slot down, which is their order in memory.
    pub words: SmallVec<[Word; MOST_WORDS]>,
    pub ends_loop: bool,
}

impl Packet {
    /// `None` if the instructions cannot share a packet. None of them may need to wait for another.
    pub fn new(function: &Editor, insts: &[&Inst]) -> Option<Packet> {
        let (mut encoder, mut words) = (WordEncoder::new(function), SmallVec::<[Word; 8]>::new());
        let mut guarded = SmallVec::<[(mir::RegisterSet, _); MOST_WORDS]>::new();
        for inst in insts.iter().filter(|inst| !inst.is_empty()) {
            let own = encoder.encode(inst)?;
            let written = inst.defs().map(|def| MACHINE.units(def.place)).collect::<RegisterSet>();
            if inst.traits.contains(Traits::PREDICATED) {
                let condition = own[0].condition?;
                let opposite = super::word::Condition { holds: !condition.holds, ..condition };
                if guarded.iter().any(|&(units, other)| units.intersects(written) && other != opposite) {
                    return None;
                }
                guarded.push((written, condition));
            }
            encoder.fresh |= written;
            encoder.allocates |= Mnemonic::of(inst) == Some(Mnemonic::Allocate);
            words.extend(own);
        }
        let ends_loop = insts.iter().any(|inst| Mnemonic::of(inst) == Some(Mnemonic::LoopEnd));
        // The mark for the end of a loop is in a word that is not the last.
        while ends_loop && words.iter().map(Word::size).sum::<usize>() < 2 {
            words.push(Word::new(Mnemonic::Nop, &[]));
        }
        Packet::of(words, ends_loop)
    }

    pub fn of(mut words: SmallVec<[Word; 8]>, ends_loop: bool) -> Option<Packet> {
        if words.iter().map(Word::size).sum::<usize>() > MOST_WORDS {
            return None;
        }
        words.sort_by_key(|word| match word.unit() {
            Unit::Control => 0,
            Unit::Wide | Unit::Multiply | Unit::Float | Unit::Jump => 1,
            Unit::Indirect => 2,
            Unit::Any => 3,
            Unit::Load => 4,
            Unit::Store => 5,
            Unit::Allocate | Unit::NewJump | Unit::Solo => 6,
        });
        if words.len() > 1 && words[0].unit() == Unit::Indirect && words[1].unit() == Unit::Any {
            words.swap(0, 1);
        }
        let packet = Packet { words: words.into_iter().collect(), ends_loop };
        (packet.has_slots() && (0..packet.words.len()).all(|index| packet.has_producer(index))).then_some(packet)
    }

    /// Each word takes the highest slot that it may have below that of the word before.
    fn has_slots(&self) -> bool {
        let mut free = 0b1111u8;
        for word in &self.words {
            let slots = free
                & match word.unit() {
                    Unit::Any => 0b1111,
                    Unit::Control => 0b1000,
                    Unit::Wide | Unit::Multiply | Unit::Float | Unit::Jump => 0b1100,
                    Unit::Indirect => 0b0100,
                    Unit::Load | Unit::Store => 0b0011,
                    Unit::Allocate | Unit::NewJump | Unit::Solo => 0b0001,
                };
            let Some(slot) = slots.checked_ilog2() else { return false };
            free = (1 << slot) - 1;
        }
        let has = |unit| self.words.iter().any(|word| word.unit() == unit);
        let has_late_jump = self.words.iter().any(|word| word.row().unit == Unit::NewJump);
        let sets_up_loop = self.words.iter().any(|word| matches!(word.mnemonic, Mnemonic::Loop | Mnemonic::LoopImm));
        !(has(Unit::NewJump) && has(Unit::Store) || has_late_jump && sets_up_loop)
            && (self.words.len() == 1 || !has(Unit::Solo))
    }

    /// How many words back is the one that gives a word its new value.
    pub fn producer(&self, index: usize) -> Option<usize> {
        let register = self.words[index].new_value()?;
        self.words[..index].iter().rev().position(|word| word.produces(register)).map(|between| between + 1)
    }

    /// A floating-point result comes too late for a jump.
    fn has_producer(&self, index: usize) -> bool {
        let is_jump = self.words[index].row().unit == Unit::NewJump;
        let is_in_time = |back: usize| !is_jump || self.words[index - back].unit() != Unit::Float;
        self.words[index].new_value().is_none() || self.producer(index).is_some_and(is_in_time)
    }
}
