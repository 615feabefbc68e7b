//! Gives each stop an address.
//!
//! Records are ordered only among themselves and the effects, so between two effects a stop may slide past pure
//! instructions to an address that is free. One that finds none is hidden.

use crate::Subject;
use crate::scopes::{Node, Scopes};
use body::source::Scope;
use body::{Block, Loc, Record, Site, Stop};
use cranelift_entity::SecondaryMap;
use mir::{Encoded, Function, Inst, InstId, Op, Traits};
use rustc_hash::FxHashSet;

/// Stops, by function and index, that show in none of their copies.
pub type HiddenStops = FxHashSet<(Scope, u32)>;

/// A stop slides at most this far, which keeps the search linear.
const REACH: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    /// A stop among these has no address.
    Record(Record),
    /// The next instruction's address is this stop's.
    Stop(Stop),
    /// The next instruction's address opens the inlined call that the stop is in. At a call's first address, gdb
    /// shows the caller unless the user set the breakpoint.
    LeadIn(Loc),
    /// A statement goes on here after a call. An anchor with no stop asks for this.
    Resume(Loc),
    Inst(InstId),
}

/// Each block's records and instructions, in the order that the debugger is told.
pub struct Timeline {
    pub(crate) blocks: SecondaryMap<Block, Vec<Step>>,
    pub(crate) scopes: Scopes,
    /// The stops that this function cannot show.
    pub hidden: Vec<(Scope, u32)>,
}

/// A stop or a lead-in that wants an address.
struct Claim {
    step: Step,
    loc: Loc,
    /// How many records come before it, and how many addresses.
    records: usize,
    natural: usize,
    /// The first address that it may have.
    earliest: usize,
    worth: i64,
}

/// Whether a debugger can see the instruction at work, so that it must have its own line.
pub(crate) fn keeps_its_line(inst: &Inst) -> bool {
    inst.traits.intersects(Traits::CALL | Traits::CAN_FAULT) && inst.loc.is_some()
}

/// Whether a stop at this position may have the instruction's address.
pub(crate) fn suits(function: &Function, scopes: &Scopes, loc: Loc, inst: &Inst) -> bool {
    let line = |loc: Loc| {
        let position = &function.body.records.positions[loc];
        (position.file, position.line, scopes.of_loc[loc])
    };
    !keeps_its_line(inst) || inst.loc.map(line) == Some(line(loc))
}

/// Whether an edge's records have no block to run in.
pub(crate) fn is_critical(function: &Function, edge: body::Edge) -> bool {
    let code = &function.body.code;
    !only_jumps(function, code.source(edge)) && code.incoming(code.target(edge)).len() > 1
}

fn only_jumps(function: &Function, block: Block) -> bool {
    function.body.code[function.body.code.terminator(block)].op == Op::Generic(ir::Op::Jump)
}

impl Timeline {
    /// `None` if the function has no debug information.
    pub fn new(subject: Subject, encoded: &Encoded) -> Option<Timeline> {
        let (function, records) = (subject.function, &subject.function.body.records);
        let mut this = Timeline::natural(subject)?;
        this.hidden.extend(&records.hidden);
        let mut previous = Scopes::root();
        for block in function.body.code.blocks() {
            let steps = std::mem::take(&mut this.blocks[block]);
            let mut placed = Vec::with_capacity(steps.len());
            let is_effect = |step: &Step| match *step {
                Step::Inst(id) if !encoded.extents[id].is_empty() => {
                    let inst = &function.body.code[id];
                    (inst.has_effect() && inst.op != Op::Nop) || (function.is_anchored && keeps_its_line(inst))
                }
                _ => false,
            };
            // Nothing of the frame can be read once the epilogue has begun.
            let is_epilogue = |step: &&Step| match **step {
                Step::Inst(inst) => function.body.code[inst].traits.intersects(Traits::FRAME | Traits::RETURN),
                _ => false,
            };
            let epilogue = steps.iter().rev().take_while(is_epilogue).count();
            let (open, closed) = steps.split_at(steps.len() - epilogue.saturating_sub(1));
            for stretch in open.split_inclusive(is_effect) {
                this.place(function, encoded, stretch, &mut previous, &mut placed);
            }
            placed.extend(closed);
            let stranded = function.body.code.outgoing(block).iter().filter(|&&edge| is_critical(function, edge));
            let stranded = stranded.flat_map(|&edge| records.at(Site::On(edge))).map(Step::Record);
            for step in placed.iter().copied().chain(stranded) {
                if let Step::Record(Record::Stop(stop)) = step {
                    this.hidden.push(records.identity(stop));
                }
            }
            this.blocks[block] = placed;
        }
        Some(this)
    }

    /// Every record where it lies, and no stop with an address yet.
    pub(crate) fn natural(subject: Subject) -> Option<Timeline> {
        let (function, body) = (subject.function, &subject.function.body);
        let scopes = Scopes::new(subject, function.scope?);
        let mut blocks: SecondaryMap<Block, Vec<Step>> = SecondaryMap::new();
        let records = |site| body.records.at(site).map(Step::Record);
        for block in body.code.blocks() {
            let steps = &mut blocks[block];
            if let &[edge] = body.code.incoming(block)
                && !only_jumps(function, body.code.source(edge))
            {
                steps.extend(records(Site::On(edge)));
            }
            let mut unanchored = 0;
            for inst in body.code.insts(block) {
                for step in records(Site::Before(inst)) {
                    unanchored += usize::from(matches!(step, Step::Record(Record::Stop(_))));
                    steps.push(step);
                }
                if body.code[inst].op == Op::Generic(ir::Op::Anchor) {
                    steps.extend(body.code[inst].loc.filter(|_| unanchored == 0).map(Step::Resume));
                    unanchored = unanchored.saturating_sub(1);
                }
                if body.code[inst].op == Op::Generic(ir::Op::Jump) {
                    steps.extend(records(Site::On(body.code.outgoing(block)[0])));
                }
                steps.push(Step::Inst(inst));
            }
        }
        Some(Timeline { blocks, scopes, hidden: Vec::new() })
    }

    pub(crate) fn hide(&mut self, function: &Function, hidden: &HiddenStops) {
        for step in self.blocks.values_mut().flatten() {
            if let Step::Stop(stop) = *step
                && hidden.contains(&function.body.records.identity(stop))
            {
                *step = Step::Record(Record::Stop(stop));
            }
        }
    }

    /// Orders the steps up to one effect. `previous` is the scope of the address before them.
    fn place(
        &self,
        function: &Function,
        encoded: &Encoded,
        stretch: &[Step],
        previous: &mut Node,
        out: &mut Vec<Step>,
    ) {
        let (mut claims, mut addresses, mut records) = (Vec::new(), Vec::new(), Vec::new());
        for &step in stretch {
            match step {
                Step::Inst(inst) if encoded.extents[inst].is_empty() => {}
                Step::Inst(inst) => {
                    let inst = &function.body.code[inst];
                    addresses.push(inst);
                    *previous =
                        inst.loc.filter(|_| keeps_its_line(inst)).map_or(*previous, |loc| self.scopes.of_loc[loc]);
                }
                Step::Record(record) => {
                    if let Record::Stop(stop) = record {
                        let (loc, node) = (stop.loc, self.scopes.of_loc[stop.loc]);
                        let natural = addresses.len();
                        // `drop_keeps` has judged each anchored stop by the state where it lies.
                        let earliest = if function.is_anchored { natural } else { natural.saturating_sub(REACH) };
                        let claim = |step, worth| Claim { step, loc, records: records.len(), natural, earliest, worth };
                        if self.scopes.enters_call(std::mem::replace(previous, node), node) {
                            claims.push(claim(Step::LeadIn(loc), 100));
                        }
                        // Hiding a stop that was inlined hides it in every other instance too.
                        let is_inlined = self.scopes.nodes[node].inlined_at.is_some();
                        claims.push(claim(
                            Step::Stop(stop),
                            if stop.leads { 1000 + 500 * i64::from(is_inlined) } else { 200 },
                        ));
                    }
                    records.push(record);
                }
                Step::Resume(loc) => {
                    *previous = self.scopes.of_loc[loc];
                    let natural = addresses.len();
                    claims.push(Claim { step, loc, records: records.len(), natural, earliest: natural, worth: 100 });
                }
                Step::Stop(_) | Step::LeadIn(_) => unreachable!("nothing is placed yet"),
            }
        }
        if claims.is_empty() {
            return out.extend(stretch);
        }
        let granted =
            grant(&claims, addresses.len(), |loc, address| suits(function, &self.scopes, loc, addresses[address]));
        let mut granted = granted.into_iter().map(|(claim, address)| (&claims[claim], address)).peekable();

        // A record stays where it was, unless it must wait for a stop before it or hurry for one after it.
        let (mut address, mut passed, mut emitted) = (0, 0, 0);
        let emit_up_to = |end: usize, emitted: &mut usize, out: &mut Vec<Step>| {
            out.extend(records[*emitted..end.max(*emitted)].iter().copied().map(Step::Record));
            *emitted = end.max(*emitted);
        };
        for &step in stretch {
            let Step::Inst(inst) = step else {
                passed += usize::from(matches!(step, Step::Record(_)));
                continue;
            };
            let has_address = !encoded.extents[inst].is_empty();
            if let Some((claim, _)) = granted.next_if(|&(_, granted)| has_address && granted == address) {
                emit_up_to(claim.records, &mut emitted, out);
                out.push(claim.step);
                emitted += usize::from(matches!(claim.step, Step::Stop(_)));
            }
            emit_up_to(granted.peek().map_or(passed, |(claim, _)| passed.min(claim.records)), &mut emitted, out);
            out.push(step);
            address += usize::from(has_address);
        }
        emit_up_to(records.len(), &mut emitted, out);
    }
}

/// Matches claims with addresses, both in order, for the most worth and then the least sliding.
fn grant(claims: &[Claim], addresses: usize, suits: impl Fn(Loc, usize) -> bool) -> Vec<(usize, usize)> {
    #[derive(Clone, Copy, Default)]
    struct Best {
        score: i64,
        /// An index into `choices`, plus one.
        last: usize,
    }
    let mut choices: Vec<(usize, usize, usize)> = Vec::new();
    // For each address up to the furthest in reach so far: the best that uses only the addresses before it.
    let mut before = vec![Best::default()];
    for (index, claim) in claims.iter().enumerate() {
        let window = claim.earliest..(claim.natural + REACH).min(addresses);
        before.resize(before.len().max(window.end + 1), before[before.len() - 1]);
        for address in window.clone().rev().filter(|&address| suits(claim.loc, address)) {
            let score = before[address].score + claim.worth - address.abs_diff(claim.natural) as i64;
            if score > before[address + 1].score {
                choices.push((index, address, before[address].last));
                before[address + 1] = Best { score, last: choices.len() };
            }
        }
        for address in window {
            if before[address].score > before[address + 1].score {
                before[address + 1] = before[address];
            }
        }
    }
    let choice = |last: usize| last.checked_sub(1).map(|index| choices[index]);
    let chain = std::iter::successors(choice(before[before.len() - 1].last), |&(_, _, last)| choice(last));
    let mut granted: Vec<(usize, usize)> = chain.map(|(claim, address, _)| (claim, address)).collect();
    granted.reverse();
    granted
}
