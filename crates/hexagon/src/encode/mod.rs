//! Turns allocated instructions and bundles into packets of bytes.
//!
//! Every jump has its size already, from the bound that `finish` gave it. So the code is laid out once, and the
//! packets that jump are then written again with their distances.

mod atomic;
mod forms;
mod link;
mod packet;
#[cfg(test)]
mod tests;
pub mod word;

pub use forms::{WordEncoder, as_instruction, new_value_jump, split_guard};
pub use packet::Packet;

use crate::opcode::Mnemonic;
use crate::{Hexagon, frame, print};
use codegen::Context;
use codegen::encode::{Assembler, Draft, Encoding, FrameState, Piece, assemble};
use mir::{Block, Editor, Encoded, Inst, Operand, Referent, Relocation};
use smallvec::{SmallVec, smallvec};
use std::convert::Infallible;
use word::{Arg, Flavour, Word};

pub const WORD_BYTES: u32 = 4;

/// The parse bits of a word.
const CONTINUES: u32 = 1 << 14;
const ENDS_LOOP: u32 = 2 << 14;
const ENDS_PACKET: u32 = 3 << 14;

impl Encoding for Hexagon {
    fn encode(&self, function: &Editor, context: &Context, listing: bool) -> Encoded {
        let (code, mut encoded) =
            (function.code(), assemble(&mut Encoder { function, context, listing }, function, listing));
        let start = |block| code.first(block).map_or(0, |first| i64::from(encoded.extents[first].start));
        for block in code.blocks() {
            for id in code.insts(block).filter(|&id| !code[id].is_bundled() && !encoded.extents[id].is_empty()) {
                let members: SmallVec<[_; 8]> = mir::bundle::members(code, id).map(|member| &code[member]).collect();
                if members.iter().any(|member| names_edge(member)) {
                    let extent = encoded.extents[id].clone();
                    let distance =
                        |edge: usize| start(code.target(code.outgoing(block)[edge])) - i64::from(extent.start);
                    let bytes = bytes(&packet(function, &members), distance);
                    encoded.code[extent.start as usize..extent.end as usize].copy_from_slice(&bytes);
                }
            }
        }
        encoded
    }
}

fn names_edge(inst: &Inst) -> bool {
    use Mnemonic::*;
    inst.op == mir::Op::Generic(ir::Op::Jump)
        || matches!(Mnemonic::of(inst), Some(Branch | CompareBranch | Loop | LoopImm))
}

fn packet(function: &Editor, members: &[&Inst]) -> Packet {
    Packet::new(function, members).unwrap_or_else(|| panic!("no packet holds {members:?}"))
}

/// A bound on the words that an instruction adds to the code, whatever it is bundled with.
pub fn most_words(function: &Editor, inst: &Inst) -> usize {
    use Mnemonic::*;
    match Mnemonic::of(inst) {
        Some(CompareExchange) => atomic::MOST_WORDS,
        Some(Branch | CompareBranch | Loop | LoopImm | LoopEnd | Mux | MuxFirst | MuxSecond | MuxBoth) => 4,
        // An anchor may get two `nop`s.
        _ if inst.op == mir::Op::Generic(ir::Op::Anchor) => 2,
        _ if inst.is_empty() => 0,
        // Beside `allocframe`, a slot may need an extender.
        _ if inst.traits.contains(mir::Traits::FRAME) => 2,
        _ => WordEncoder::new(function).encode(inst).map_or(4, |words| words.iter().map(Word::size).sum()),
    }
}

fn bytes(packet: &Packet, distance: impl Fn(usize) -> i64) -> SmallVec<[u8; 16]> {
    let mut words = SmallVec::<[u32; 4]>::new();
    for (index, word) in packet.words.iter().enumerate() {
        let value = |arg: &Arg| match *arg {
            Arg::Number(value) => value,
            Arg::New(_) => packet.producer(index).expect("the packet is legal") as i64,
            Arg::Edge(edge, _) => distance(edge),
            Arg::Link(..) => 0,
        };
        let values: SmallVec<[i64; 5]> = word.args.iter().map(value).collect();
        words.extend(word.extended().map(|index| word::extender(values[index])));
        words.push(word.bits(&values));
    }
    let parse_bits = |index: usize| match index {
        _ if index + 1 == words.len() => ENDS_PACKET,
        0 if packet.ends_loop => ENDS_LOOP,
        _ => CONTINUES,
    };
    words.iter().enumerate().flat_map(|(index, word)| (word | parse_bits(index)).to_le_bytes()).collect()
}

struct Encoder<'a> {
    function: &'a Editor<'a>,
    context: &'a Context<'a>,
    listing: bool,
}

impl Encoder<'_> {
    fn write(&self, packet: &Packet, block: Block, draft: &mut Draft) {
        let (code, mut offset, mut texts) = (self.function.code(), 0, Vec::new());
        for word in &packet.words {
            let mut name = String::new();
            for (index, &arg) in word.args.iter().enumerate() {
                match arg {
                    Arg::Link(operand, flavour) => {
                        name = self.link(word, index, (operand, flavour), offset, block, draft)
                    }
                    Arg::Edge(edge, _) if self.listing => {
                        name = codegen::encode::label(self.function, code.target(code.outgoing(block)[edge]))
                    }
                    _ => {}
                }
            }
            texts.extend(self.listing.then(|| print::word(word, &name)));
            offset += WORD_BYTES * word.size() as u32;
        }
        draft.append(Piece { bytes: bytes(packet, |_| 0), text: self.listing.then(|| print::packet(packet, &texts)) });
    }

    /// Adds the relocations for a word at this offset in its packet, and gives the operand's text for a listing.
    fn link(
        &self,
        word: &Word,
        index: usize,
        (operand, flavour): (Operand, Flavour),
        offset: u32,
        block: Block,
        draft: &mut Draft,
    ) -> String {
        let unit = self.context.unit;
        let (target, addend) = match operand {
            Operand::Symbol(symbol, offset) => (Referent::Symbol(symbol), offset.into()),
            Operand::Routine(index) => (Referent::Routine(self.function.routines[index as usize].clone()), 0),
            _ => (Referent::Pool, draft.jump_table(self.function, block).into()),
        };
        let is_dso_local = unit.relocatable == ir::Relocatable::Static
            || matches!(target, Referent::Symbol(symbol) if unit.is_dso_local(symbol));
        let (kinds, suffix) = link::relocations(flavour, word.form().operands[index].count_ones(), is_dso_local);
        for (&kind, offset) in kinds.iter().zip((offset..).step_by(WORD_BYTES as usize)) {
            // The linker measures from the word, and the processor from the packet.
            let is_relative = matches!(flavour, Flavour::Distance | Flavour::Callee);
            let addend = addend + if is_relative { offset.into() } else { 0 };
            draft.relocate(Relocation { offset, kind, target: target.clone(), addend });
        }
        match addend {
            _ if !self.listing => String::new(),
            0 => codegen::encode::name(unit, self.function, &target) + suffix,
            _ => format!("{}{suffix}{addend:+}", codegen::encode::name(unit, self.function, &target)),
        }
    }

    fn piece(&self, packet: &Packet, distance: i64, name: &str) -> Piece {
        let text = || print::packet(packet, &[print::word(&packet.words[0], name)]);
        Piece { bytes: bytes(packet, |_| distance), text: self.listing.then(text) }
    }
}

impl Assembler for Encoder<'_> {
    /// A conditional jump is part of a packet.
    type Test = Infallible;

    const RELATIVE_32: u32 = link::R_HEX_32_PCREL;

    fn function_alignment(&self) -> u32 {
        WORD_BYTES
    }

    fn initial_frame(&self) -> FrameState {
        frame::initial_state()
    }

    fn step_frame(&self, inst: &Inst, state: &mut FrameState) {
        frame::step(self.function, inst, state);
    }

    fn instruction(&mut self, inst: &Inst, block: Block, _: &FrameState, draft: &mut Draft) {
        match Mnemonic::of(inst) {
            Some(Mnemonic::Asm) => {}
            Some(Mnemonic::CompareExchange) => {
                atomic::compare_exchange(inst).iter().for_each(|packet| self.write(packet, block, draft))
            }
            _ => self.bundle(&[inst], block, draft),
        }
    }

    fn bundle(&mut self, members: &[&Inst], block: Block, draft: &mut Draft) {
        self.write(&packet(self.function, members), block, draft);
    }

    fn tests(&self, _: &Inst, _: bool) -> Option<SmallVec<[Infallible; 2]>> {
        None
    }

    fn jump_size(&self, _: Option<Infallible>, _: i64) -> u32 {
        WORD_BYTES
    }

    fn jump(&mut self, _: Option<Infallible>, distance: i64, _: u32, label: Option<&str>) -> Piece {
        let words = smallvec![Word::new(Mnemonic::Jump, &[Arg::Edge(0, 0)])];
        self.piece(&Packet { words, ends_loop: false }, distance, label.unwrap_or_default())
    }

    fn padding(&mut self, _: u32) -> Piece {
        unreachable!("`finish` aligns no block")
    }

    fn trap(&mut self) -> Piece {
        self.piece(&packet(self.function, &[&Mnemonic::Trap.inst(&[])]), 0, "")
    }
}
