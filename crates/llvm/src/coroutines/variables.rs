//! Tells a debugger where a coroutine's variables are.
//!
//! Lowering binds each to the address of its slot, where it is declared. A resumed coroutine has not passed those
//! places, and a binding ends at the first stop outside its scope, which clang's clean-up code has in the middle of a
//! block. So a variable in the frame is bound anew wherever its scope may be entered.

use super::Coroutine;
use super::frame::Layout;
use crate::lower::slot_at;
use body::{Piece, Record, Site};
use cranelift_entity::SecondaryMap;
use ir::source::{Scope, Source};
use ir::{Block, Function, Inst, Op, Value};
use std::collections::BTreeMap;

pub struct Variables<'a> {
    source: &'a Source,
    /// The pieces of each scope that are in the frame, with their offsets.
    in_frame: BTreeMap<Scope, BTreeMap<Piece, u64>>,
    /// Those that the ramp fills before there is a frame, and then copies there.
    copied: Vec<(Piece, u64)>,
}

fn offset(function: &Function, layout: &Layout, address: Value) -> Option<u64> {
    let (slot, within) = slot_at(address, |value| function.definition(value))?;
    Some(layout.offset_of(slot)? + u64::from(within))
}

impl<'a> Variables<'a> {
    /// A parameter is declared twice, and its second place is the copy that the body uses.
    pub fn new(function: &Function, layout: &Layout, source: &'a Source) -> Self {
        let mut this = Variables { source, in_frame: BTreeMap::new(), copied: Vec::new() };
        let records = &function.body.records;
        for inst in function.body.code.all_insts() {
            for record in records.at(Site::Before(inst)) {
                if let Record::Bind(piece, Some(address)) = record
                    && let Some(offset) = offset(function, layout, address)
                    && let Some(scope) = source.variables[records.pieces[piece].variable].declaration.scope
                {
                    this.in_frame.entry(scope).or_default().insert(piece, offset);
                    this.copied.extend(layout.is_early(inst).then_some((piece, offset)));
                }
            }
        }
        this
    }

    /// Rewrites the bindings of one part, in which `frame` is the frame's address from `start` on.
    pub fn bind(
        &self,
        part: &mut Function,
        layout: &Layout,
        coroutine: &Coroutine,
        frame: Value,
        start: Value,
        is_ramp: bool,
    ) {
        let Some(root) = part.scope else { return };
        let pointer = part.body.code[frame].ty;
        // One ghost for each address, since a join keeps only the bindings that agree.
        let mut addresses = BTreeMap::new();
        let mut at = |part: &mut Function, (piece, offset): (Piece, u64)| {
            let address = addresses.entry(offset).or_insert_with(|| {
                let offset = part.ghosts.add(Inst::constant(pointer, offset.into()));
                part.ghosts.add(Inst::new(Op::Offset, pointer, &[frame, offset]))
            });
            Record::Bind(piece, Some(*address))
        };
        // For each block, the scopes that no path to its end has left since they were entered, outermost first.
        let mut entered = SecondaryMap::<Block, Option<Vec<Scope>>>::new();
        for block in part.body.code.reverse_postorder() {
            let before = part.body.code.predecessors(block).map(|from| entered[from].clone().unwrap_or_default());
            let mut open = before.reduce(|first, second| first[..shared(&first, &second)].to_vec()).unwrap_or_default();
            let is_late = |site: &Site<Value>| !matches!(*site, Site::Before(inst) if layout.is_early(inst));
            for site in part.body.sites(block).filter(is_late).collect::<Vec<_>>() {
                for mut record in part.body.records.drain(site) {
                    match record {
                        Record::Bind(piece, Some(address)) => match offset(part, layout, address) {
                            Some(offset) => record = at(part, (piece, offset)),
                            None if !is_ramp => record = Record::Bind(piece, None),
                            None => {}
                        },
                        Record::Stop(stop) => {
                            let nest = self.blocks_around(part.body.records.positions[stop.loc].scope);
                            for piece in nest[shared(&nest, &open)..].iter().flat_map(|&scope| self.pieces(scope)) {
                                let binding = at(part, piece);
                                part.body.records.push(site, binding);
                            }
                            open = nest;
                        }
                        _ => {}
                    }
                    part.body.records.push(site, record);
                }
            }
            entered[block] = Some(open);
        }

        let first = Site::Before(part.body.code.next(start).expect("it is no terminator"));
        for piece in if is_ramp { self.copied.clone() } else { self.pieces(root).collect() } {
            let binding = at(part, piece);
            part.body.records.push_front(first, binding);
        }
        for free in
            coroutine.frees.iter().copied().filter(|&free| part.body.code.block_of(free).is_some()).collect::<Vec<_>>()
        {
            self.pieces(root)
                .for_each(|(piece, _)| part.body.records.push(Site::Before(free), Record::Bind(piece, None)));
        }
    }

    fn pieces(&self, scope: Scope) -> impl Iterator<Item = (Piece, u64)> {
        self.in_frame.get(&scope).into_iter().flatten().map(|(&piece, &offset)| (piece, offset))
    }

    /// The lexical blocks from the function down to this one.
    fn blocks_around(&self, scope: Scope) -> Vec<Scope> {
        let outwards = std::iter::successors(Some(scope), |&inner| self.source.scopes[inner].declaration.scope);
        let mut blocks: Vec<Scope> = outwards.take_while(|&it| self.source.scopes[it].function.is_none()).collect();
        blocks.reverse();
        blocks
    }
}

/// The length of the common start.
fn shared(first: &[Scope], second: &[Scope]) -> usize {
    first.iter().zip(second).take_while(|(one, other)| one == other).count()
}
