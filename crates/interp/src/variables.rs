//! What a debugger would be told: the source's frames, and the values of their variables.

use crate::datum::{Byte, Word};
use crate::frame::Frame;
use crate::machine::Machine;
use crate::memory::Memory;
use body::{Piece, PieceData, Position};
use ir::source::Variable;
use ir::{Loc, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Only this many of a variable's first bytes are looked at.
const MOST_BYTES: usize = 1024;

/// A call as the source sees it. Inlined ones share a frame.
#[derive(Clone, Copy)]
pub struct Activation {
    pub frame: usize,
    pub position: Position,
}

/// Which account of a variable to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Account {
    /// Its latest bindings, and where those say nothing its home, if that can be trusted.
    Best,
    /// Its home alone, which a debugger may be sent to instead.
    Home,
}

/// The pieces of each instance of a variable, for each function that was asked about.
#[derive(Default)]
pub struct Pieces(FxHashMap<Symbol, Instances>);

type Instances = FxHashMap<(Variable, Option<Loc>), SmallVec<[Piece; 2]>>;

impl Machine<'_> {
    /// Innermost first. It ends early at a call that has no position.
    pub fn activations(&self) -> impl Iterator<Item = Activation> + '_ {
        let located = self.frames.iter().enumerate().rev().map_while(|(index, frame)| Some((index, frame.loc?)));
        located.flat_map(|(frame, loc)| {
            let positions = &self.frames[frame].function.body.records.positions;
            let chain = std::iter::successors(Some(positions[loc]), |inner| Some(positions[inner.inlined_at?]));
            chain.map(move |position| Activation { frame, position })
        })
    }
}

impl Pieces {
    /// Whether bindings give the address of a variable that was just read.
    pub fn is_indirect(&self, machine: &Machine, at: Activation, variable: Variable) -> bool {
        let function = machine.frames[at.frame].function;
        let pieces = self.0[&function.symbol].get(&(variable, at.position.inlined_at));
        pieces.into_iter().flatten().any(|&piece| function.body.records.pieces[piece].indirect)
    }

    /// Fills `bytes` with the variable's value. What is unavailable or uninitialised is unknown, or is left off the end.
    pub fn read(
        &mut self,
        machine: &mut Machine,
        at: Activation,
        variable: Variable,
        account: Account,
        bytes: &mut Vec<Byte>,
    ) {
        let (frame, memory) = (&machine.frames[at.frame], &mut machine.memory);
        let table = &frame.function.body.records.pieces;
        let instances = self.0.entry(frame.function.symbol).or_insert_with(|| {
            let mut instances = Instances::default();
            table
                .iter()
                .for_each(|(piece, data)| instances.entry((data.variable, data.inlined_at)).or_default().push(piece));
            instances
        });
        bytes.clear();
        let Some(pieces) = instances.get_mut(&(variable, at.position.inlined_at)) else { return };
        pieces.sort_by_key(|&piece| frame.bindings[piece].time);
        for &piece in &*pieces {
            let (data, binding) = (&table[piece], &frame.bindings[piece]);
            let has_home = (binding.time == 0 || frame.function.is_anchored) && !frame.stale.contains(&piece);
            let home = home_address(frame, data, memory).filter(|_| has_home);
            if binding.time != 0 {
                part(bytes, data, data.size as usize).fill(Byte::UNKNOWN);
            }
            let is_bound = account == Account::Best && binding.bytes.iter().any(|byte| byte.unknown != u8::MAX);
            let pointed = || Word::from_bytes(binding.bytes.get(..8)?).value().map(|address| address as u64);
            if is_bound && !data.indirect {
                place(bytes, data, &binding.bytes);
            } else if let Some(Ok(rest)) = if is_bound { pointed() } else { home }.map(|address| memory.rest(address)) {
                place(bytes, data, rest);
            }
        }
    }
}

/// The home of an indirect piece holds its address.
fn home_address(frame: &Frame, data: &PieceData, memory: &mut Memory) -> Option<u64> {
    let home = data.home.and_then(|home| Some(frame.slots[home.slot]? + u64::from(home.offset)))?;
    if data.indirect {
        Word::from_bytes(memory.read(home, 8).ok()?).value().map(|address| address as u64)
    } else {
        Some(home)
    }
}

/// The part of `bytes` that a piece covers, as far as `length` bytes of it.
fn part<'a>(bytes: &'a mut Vec<Byte>, piece: &PieceData, length: usize) -> &'a mut [Byte] {
    let size = if piece.size == 0 { length } else { length.min(piece.size as usize) };
    let range = (piece.offset as usize).min(MOST_BYTES)..(piece.offset as usize + size).min(MOST_BYTES);
    bytes.resize(bytes.len().max(range.end), Byte::UNKNOWN);
    &mut bytes[range]
}

fn place(bytes: &mut Vec<Byte>, piece: &PieceData, value: &[Byte]) {
    let part = part(bytes, piece, value.len());
    part.copy_from_slice(&value[..part.len()]);
}
