//! Takes out the clean-up code that clang makes only in order to end lifetimes.
//!
//! With lifetime markers, every way out of a scope stores a number in a *destination* slot and jumps to one block,
//! which ends the lifetimes and switches on the number. An unoptimised build has none of this, and it would bring
//! stops that such a build lacks. So each jump is led straight to where its number goes.
//!
//! What is done to the code depends on its shape alone, never on a position: `-g` must change none of it.

use super::Gap;
use super::lifetimes::Marker;
use body::Site;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::{Block, Code, Edge, Function, Inst, Op, Slot, Type, Value};
use rustc_hash::FxHashMap;

/// The numbers of a scope's own end, and of `return`.
const FALL_THROUGH: u128 = 0;
const RETURN: u128 = 1;
/// How many scopes one jump is followed out of.
const MOST_SCOPES: usize = 64;

/// A store of a number in the destination slot, which a jump follows.
#[derive(Clone, Copy)]
struct Exit {
    store: Value,
    number: u128,
}

struct Cleanups<'a> {
    function: &'a mut Function,
    /// The blocks in which a lifetime ends.
    ending: EntitySet<Block>,
    /// For each instruction that was taken out, the one that followed it.
    successors: FxHashMap<Value, Value>,
}

/// The function's records are read. `gaps` are kept pointing at the same places.
pub fn remove<'g>(function: &mut Function, markers: &[Marker], gaps: impl Iterator<Item = &'g mut Gap>) {
    let gaps: Vec<_> = gaps.map(|gap| (gap.next(&function.body.code), gap)).collect();
    let mut ending = EntitySet::new();
    ending.extend(markers.iter().filter(|marker| !marker.is_start).map(|marker| marker.block));
    let mut this = Cleanups { function, ending, successors: FxHashMap::default() };
    this.locate_loop_exits();
    if let Some((destination, exits)) = this.find_exits(markers) {
        this.bypass(destination, &exits);
    }
    let code = &this.function.body.code;
    for (next, gap) in gaps {
        let next = std::iter::successors(Some(next), |inst| this.successors.get(inst).copied()).last().unwrap_or(next);
        code.block_of(next).inspect(|&block| *gap = Gap { block, after: code.previous(next) });
    }
}

/// The switch of a block that does nothing but choose by the destination.
fn dispatch(code: &Code, block: Block, destination: Slot) -> Option<&Inst> {
    let (load, switch) = (code.first(block)?, code.terminator(block));
    let is_alone = code.next(load) == Some(switch) && code[switch].op == Op::Switch && code[switch].args[0] == load;
    (is_alone && reads(code, load, destination)).then(|| &code[switch])
}

fn reads(code: &Code, inst: Value, slot: Slot) -> bool {
    matches!(code[inst].op, Op::Load(_)) && code[code[inst].args[0]].op == Op::Slot(slot)
}

fn only_jumps(code: &Code, block: Block) -> bool {
    code.first(block).is_some_and(|first| code[first].op == Op::Jump)
}

impl Cleanups<'_> {
    /// A loop that declares a variable is left through a block of its own, whose jump may have no line. It is part of
    /// the loop's test.
    fn locate_loop_exits(&mut self) {
        let code = &mut self.function.body.code;
        for block in self.ending.iter() {
            if let Some(test) = code.previous_block(block).filter(|&test| code.predecessors(block).eq([test]))
                && only_jumps(code, block)
            {
                let (jump, loc) = (code.terminator(block), code[code.terminator(test)].loc);
                code[jump].loc = code[jump].loc.or(loc);
            }
        }
    }

    /// The destination is the slot that has no lifetime, is only switched on, and gets only constants, on the way to
    /// the end of a lifetime.
    fn find_exits(&self, markers: &[Marker]) -> Option<(Slot, Vec<Exit>)> {
        let code = &self.function.body.code;
        let slot_of = |address: Value| if let Op::Slot(slot) = code[address].op { Some(slot) } else { None };
        let (mut exits, mut others) = (SecondaryMap::<Slot, Vec<Exit>>::new(), EntitySet::new());
        others.extend(markers.iter().filter_map(|marker| marker.slot));
        for inst in code.all_insts() {
            let Inst { op, ty, ref args, .. } = code[inst];
            for (index, &arg) in args.iter().enumerate() {
                let number = || code[args[1]].as_constant().filter(|_| index == 0 && code[args[1]].ty == Type::I32);
                match (slot_of(arg), op) {
                    (Some(_), Op::Load(access)) if access.is_plain() && ty == Type::I32 => {}
                    (Some(slot), Op::Store(access))
                        if access.is_plain()
                            && let Some(number) = number() =>
                    {
                        exits[slot].push(Exit { store: inst, number })
                    }
                    (Some(slot), _) => _ = others.insert(slot),
                    (None, Op::Switch) if code.previous(inst) == Some(arg) => {}
                    (None, _) if matches!(code[arg].op, Op::Load(_)) => others.extend(slot_of(code[arg].args[0])),
                    _ => {}
                }
            }
        }
        let ends_lifetime =
            |exit: &Exit| self.edge_after(exit).is_some_and(|edge| self.ending.contains(code.target(edge)));
        let (destination, _) =
            exits.iter().find(|(slot, own)| !others.contains(*slot) && own.iter().any(ends_lifetime))?;
        Some((destination, std::mem::take(&mut exits[destination])))
    }

    /// The edge of the jump that directly follows the store.
    fn edge_after(&self, exit: &Exit) -> Option<Edge> {
        let code = &self.function.body.code;
        code.next(exit.store).filter(|&next| code[next].op == Op::Jump)?;
        Some(code.outgoing(code.block_of(exit.store)?)[0])
    }

    /// Where an exit leads from a block, if that is idle clean-up code; and whether it has then arrived.
    fn step(&self, block: Block, destination: Slot, number: u128) -> Option<(Block, bool)> {
        let code = &self.function.body.code;
        let (edge, has_arrived) = match dispatch(code, block, destination) {
            Some(switch) => {
                switch.cases().iter().find(|case| case.0 == number).map_or((0, false), |case| (case.1, true))
            }
            None => (self.ending.contains(block) && only_jumps(code, block)).then_some((0, true))?,
        };
        let next = code.target(code.outgoing(block)[edge as usize]);
        let has_arrived = has_arrived && dispatch(code, next, destination).is_none();
        code.phis(next).next().is_none().then_some((next, has_arrived))
    }

    fn bypass(&mut self, destination: Slot, exits: &[Exit]) {
        for exit in exits {
            let Some(edge) = self.edge_after(exit) else { continue };
            for _ in 0..MOST_SCOPES {
                let block = self.function.body.code.target(edge);
                let Some((next, has_arrived)) = self.step(block, destination, exit.number) else { break };
                let body = &mut self.function.body;
                body.code.insts(block).for_each(|inst| body.records.copy(Site::Before(inst), Site::On(edge)));
                body.retarget_edge(edge, next);
                if has_arrived {
                    break;
                }
            }
        }
        self.function.body.remove_unreachable(Inst::new(Op::Trap, Type::Void, &[]));
        // Clean-up code that has work to do, such as freeing an array of variable length, still needs the numbers.
        let code = &self.function.body.code;
        let is_read = code.all_insts().any(|inst| reads(code, inst, destination));
        for exit in exits {
            let Some(block) = self.function.body.code.block_of(exit.store) else { continue };
            if self.edge_after(exit).is_some() {
                self.rejoin(block, exit.number);
            }
            if !is_read {
                self.successors.extend(self.function.body.code.next(exit.store).map(|next| (exit.store, next)));
                self.function.body.remove(exit.store);
            }
        }
        // A variable that only looks like the destination has lost its stores.
        let pieces = self.function.body.records.pieces.values_mut().filter(|_| !is_read);
        pieces.for_each(|piece| piece.home = piece.home.filter(|home| home.slot != destination));
    }

    /// Without clean-up code, what follows a scope is in the block that ends it, and a function's only `return` returns
    /// on its own line.
    fn rejoin(&mut self, block: Block, number: u128) {
        let code = &mut self.function.body.code;
        let (jump, next) = (code.terminator(block), code.target(code.outgoing(block)[0]));
        let (first, last) = (code.first_after_phis(next), code.terminator(next));
        if next == block || code.incoming(next).len() > 1 || code.first(next) != Some(first) {
            // The function's end, where `return`s arrive too, has the line already.
            code[jump].loc = code[jump].loc.filter(|_| number != FALL_THROUGH || code[jump].loc != code[first].loc);
            return;
        }
        match number {
            FALL_THROUGH => {}
            RETURN if code[last].op == Op::Return => {
                code.insts(next).collect::<Vec<_>>().into_iter().for_each(|inst| code[inst].loc = code[jump].loc)
            }
            _ => return,
        }
        self.successors.insert(jump, first);
        self.function.body.merge_successor(block);
    }
}
