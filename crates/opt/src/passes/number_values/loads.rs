//! Finds what a load reads by searching backwards, along every path, for an access to the same place.

use crate::analysis::alias::{Aliases, Base, MemoryLocation, Writes};
use crate::build::Builder;
use crate::inspect::Inspect;
use crate::{Context, Level};
use body::Dominators;
use cranelift_entity::SecondaryMap;
use ir::{Block, Edge, Editor, Op, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::ops::Range;

/// How many accesses and blocks one search may look at.
const BUDGET: usize = 150;
/// Up to this many edges into a join are tried as the one on which to load.
const MAX_EDGES: usize = 4;

#[derive(Clone, Copy)]
struct Access {
    inst: Value,
    /// The place whose contents are known afterwards.
    shows: Option<MemoryLocation>,
    writes: Writes,
}

/// An access that tells what is loaded, and how far into it that lies.
type Source = (Value, u64);

enum Outcome {
    Found(Source),
    Unchanged,
    Lost,
}

pub struct Memory<'a> {
    aliases: Aliases<'a>,
    level: Level,
    /// What the code reads and writes, in order, and each block's part of that.
    accesses: Vec<Access>,
    spans: SecondaryMap<Block, Range<usize>>,
    /// The places that the walk has passed an access to.
    touched: FxHashSet<(Base, i64)>,
    /// For each block, the number of the last search that reached it.
    reached: SecondaryMap<Block, u32>,
    searches: u32,
}

impl<'a> Memory<'a> {
    pub fn new(editor: &mut Editor, context: &'a Context) -> Self {
        let mut memory = Memory {
            aliases: Aliases::new(editor, context),
            level: context.level,
            accesses: Vec::with_capacity(editor.inst_limit() / 2),
            spans: SecondaryMap::with_capacity(editor.block_limit()),
            touched: FxHashSet::default(),
            reached: SecondaryMap::new(),
            searches: 0,
        };
        for block in editor.blocks() {
            let start = memory.accesses.len();
            editor.insts(block).for_each(|inst| memory.accesses.extend(memory.access(editor, inst)));
            memory.spans[block] = start..memory.accesses.len();
        }
        memory
    }

    fn access(&self, editor: &Editor, inst: Value) -> Option<Access> {
        let writes = self.aliases.writes(editor, inst);
        let shows = match (editor[inst].op, writes) {
            (Op::Load(access), _) if access.is_plain() => Some(self.aliases.place(editor, inst)),
            (Op::Store(access) | Op::MemSet(access), Writes::MemoryLocation(place)) if access.is_plain() => Some(place),
            (_, Writes::Nothing) => return None,
            _ => None,
        };
        Some(Access { inst, shows, writes })
    }

    /// Passes an instruction, before which its block has `passed` accesses. For a load, gives a value that equals it.
    pub fn visit(
        &mut self,
        editor: &mut Editor,
        dominators: &Dominators,
        inst: Value,
        passed: &mut usize,
    ) -> Option<Value> {
        let block = editor.home(inst);
        let start = self.spans[block].start;
        let position = self.spans[block].clone().nth(*passed).filter(|&at| self.accesses[at].inst == inst)?;
        *passed += 1;
        // Its address may have been numbered since.
        self.accesses[position] = self.access(editor, inst)?;
        let place = self.accesses[position].shows?;
        let is_new = self.touched.insert((place.base, place.offset));
        if !matches!(editor[inst].op, Op::Load(_)) {
            return None;
        }
        let mut budget = BUDGET;
        let is_header = editor.predecessors(block).any(|from| dominators.dominates(block, from));
        match self.scan(&self.accesses[start..position], &place, &mut budget) {
            Outcome::Found(source) => adapt(editor, source, inst),
            Outcome::Unchanged if (is_header || !is_new) && !defines(editor, block, &place) => {
                self.join(editor, inst, &place)
            }
            _ => None,
        }
    }

    fn scan(&self, accesses: &[Access], place: &MemoryLocation, budget: &mut usize) -> Outcome {
        for access in accesses.iter().rev() {
            if let Some(start) = access.shows.as_ref().and_then(|shown| shown.encloses(place)) {
                return Outcome::Found((access.inst, start));
            }
            *budget = budget.saturating_sub(1);
            if *budget == 0 || self.aliases.may_change(&access.writes, place) {
                return Outcome::Lost;
            }
        }
        Outcome::Unchanged
    }

    /// The last access to the place on each path that ends in one of these edges.
    fn search(
        &mut self,
        editor: &Editor,
        edges: impl Iterator<Item = Edge>,
        place: &MemoryLocation,
    ) -> Option<Vec<(Block, Source)>> {
        self.searches += 1;
        let mut pending: SmallVec<[Block; 16]> = edges.take(BUDGET).map(|edge| editor.source(edge)).collect();
        let (mut sources, mut budget) = (Vec::new(), BUDGET);
        while let Some(block) = pending.pop() {
            budget = budget.checked_sub(1).filter(|&budget| budget > pending.len())?;
            if std::mem::replace(&mut self.reached[block], self.searches) == self.searches {
                continue;
            }
            match self.scan(&self.accesses[self.spans[block].clone()], place, &mut budget) {
                Outcome::Found(source) => sources.push((block, source)),
                Outcome::Unchanged if !defines(editor, block, place) => {
                    pending.extend(editor.predecessors(block).take(BUDGET))
                }
                _ => return None,
            }
        }
        Some(sources)
    }

    /// Nothing before the load in its block changes the place, so it reads what the edges into the block bring.
    fn join(&mut self, editor: &mut Editor, load: Value, place: &MemoryLocation) -> Option<Value> {
        let (block, ty) = (editor.home(load), editor.ty(load));
        let (sources, gap) = match self.search(editor, editor.incoming(block).iter().copied(), place) {
            Some(sources) => (sources, None),
            None => self.all_but_one(editor, load, place).map(|(sources, gap)| (sources, Some(gap)))?,
        };
        if let (&[(_, source)], None) = (&sources[..], gap) {
            return adapt(editor, source, load);
        }
        let exact = |&(from, (inst, _)): &(Block, Source)| {
            Some((from, contents(editor, inst).filter(|&value| editor.ty(value) == ty)?))
        };
        let mut definitions: Vec<(Block, Value)> = sources.iter().map(exact).collect::<Option<_>>()?;
        if let Some(from) = gap {
            let next = editor.terminator(from);
            let (base, offset) = match place.base {
                Base::Value(base) => (base, place.offset),
                Base::Symbol(symbol) => {
                    (editor.leaf(Op::Address(symbol, place.offset), editor.ty(editor[load].args[0])), 0)
                }
            };
            let address = Builder::before(editor, next).offset_by(base, offset);
            let copy = match is_anticipated(editor, load) {
                true => editor.hoist_copy(load, address, next),
                false => editor.speculate_copy(load, address, next),
            };
            definitions.push((from, copy));
        }
        Some(editor.merge_definitions(ty, &definitions, &[block])[0]).filter(|&value| value != load)
    }

    /// Sources for every edge into the load's block but one, and the block in which to load for that one.
    fn all_but_one(
        &mut self,
        editor: &Editor,
        load: Value,
        place: &MemoryLocation,
    ) -> Option<(Vec<(Block, Source)>, Block)> {
        let edges = editor.incoming(editor.home(load));
        if !(2..=MAX_EDGES).contains(&edges.len()) || self.level == Level::Size {
            return None;
        }
        let is_certain = is_anticipated(editor, load);
        let plain = edges.iter().filter(|&&edge| editor[editor.terminator(editor.source(edge))].op == Op::Jump);
        plain.copied().find_map(|gap| {
            let sources = self.search(editor, edges.iter().copied().filter(|&edge| edge != gap), place)?;
            // Moving a load round a loop to its own far side gains nothing.
            let (from, is_new) = (editor.source(gap), self.reached[editor.source(gap)] != self.searches);
            let is_safe = is_certain || self.aliases.is_readable(editor, place, editor.terminator(from));
            (is_new && is_safe).then_some((sources, from))
        })
    }
}

/// Whatever enters the load's block runs it.
fn is_anticipated(editor: &Editor, load: Value) -> bool {
    editor.insts(editor.home(load)).take(BUDGET).find(|&inst| inst == load || editor.is_barrier(inst)) == Some(load)
}

/// Before this block, the place's address means nothing, or something else.
fn defines(editor: &Editor, block: Block, place: &MemoryLocation) -> bool {
    block == editor.entry() || matches!(place.base, Base::Value(base) if editor.block_of(base) == Some(block))
}

/// The value that a load or a store leaves known.
fn contents(editor: &Editor, access: Value) -> Option<Value> {
    match editor[access].op {
        Op::Store(_) => Some(editor[access].args[1]),
        Op::MemSet(_) => None,
        _ => Some(editor.current(access)),
    }
}

/// The part of what a source shows that a load reads.
fn adapt(editor: &mut Editor, (access, start): Source, load: Value) -> Option<Value> {
    let ty = editor.ty(load);
    let is_word = |ty: Type| !ty.is_vector() && matches!(ty.bits(), 8 | 16 | 32 | 64);
    match contents(editor, access) {
        Some(value) if editor.ty(value) == ty => Some(value),
        _ if !is_word(ty) => None,
        Some(value) => is_word(editor.ty(value)).then(|| Builder::before(editor, load).extract(value, start, ty)),
        None => {
            let byte = Some(editor[access].args[1]).filter(|&byte| editor.unsigned(byte).is_some())?;
            Some(Builder::before(editor, load).splat(byte, ty))
        }
    }
}
