//! Gives each stop an address.
//!
//! Records are ordered only among themselves and the effects, so between two effects a stop may slide past pure
//! instructions to an address that is free. One that finds none is hidden, in every function that it was inlined into.

use crate::Subject;
use crate::scopes::{Node, Scopes};
use crate::timeline::{Step, Steps, Timeline, is_critical, keeps_its_line, suits};
use body::source::Scope;
use body::{Loc, Record, Site};
use mir::{Encoded, Function, InstId, Op, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

/// Stops, by function and index, that show in none of their copies.
pub type HiddenStops = FxHashSet<(Scope, u32)>;

/// What a first placement of every function tells about the module's stops.
#[derive(Default)]
pub struct Census {
    /// These have a copy that finds no address even without a rival.
    hopeless: HiddenStops,
    copies: FxHashMap<(Scope, u32), i64>,
}

/// What an address is worth to a line's leading stop, if that needs no other.
const BREAKPOINT: i64 = 1 << 20;
/// And to anything else. Each place that a stop slides costs 1.
const STEP: i64 = 200;

/// A stop slides at most this far, which keeps the search linear.
const REACH: usize = 10;

/// Most stretches are short.
type Few<T> = smallvec::SmallVec<[T; 12]>;

pub struct Placement {
    pub timeline: Timeline,
    /// The stops that have no address here.
    pub unplaced: HiddenStops,
    /// Those among them that would have none even if they had no rival.
    hopeless: HiddenStops,
}

/// A step that wants an address.
struct Claim {
    step: Step,
    loc: Loc,
    /// How many records come before it, and how many addresses.
    records: usize,
    natural: usize,
    /// The addresses that it may have.
    window: std::ops::Range<usize>,
    worth: i64,
}

struct Placer<'a> {
    function: &'a Function,
    encoded: &'a Encoded,
    scopes: &'a Scopes,
    census: &'a Census,
    /// The scope of the latest address.
    previous: Node,
    hopeless: HiddenStops,
    /// Those of the stretch at hand, and its instructions that have addresses.
    claims: Vec<Claim>,
    addresses: Vec<InstId>,
}

impl Census {
    pub fn add(&mut self, function: &Function, placement: &Placement) {
        self.hopeless.extend(&placement.hopeless);
        for &step in &placement.timeline.blocks.all {
            if let Step::Stop(stop) | Step::Record(Record::Stop(stop)) = step {
                *self.copies.entry(function.body.records.identity(stop)).or_default() += 1;
            }
        }
    }
}

impl Placement {
    /// `None` if the function has no debug information.
    pub fn new(subject: Subject, encoded: &Encoded, census: &Census) -> Option<Placement> {
        Some(Placement::of(subject.function, Timeline::natural(subject)?, encoded, census))
    }

    /// Places the stops anew, now that more is known of their copies.
    pub fn revise(&mut self, function: &Function, encoded: &Encoded, census: &Census) {
        let timeline = Timeline::with_scopes(function, std::mem::take(&mut self.timeline.scopes));
        *self = Placement::of(function, timeline, encoded, census);
    }

    fn of(function: &Function, mut timeline: Timeline, encoded: &Encoded, census: &Census) -> Placement {
        let (code, records) = (&function.body.code, &function.body.records);
        let hopeless = records.hidden.iter().copied().collect();
        let (scopes, previous, (claims, addresses)) = (&timeline.scopes, Scopes::root(), Default::default());
        let mut placer = Placer { function, encoded, scopes, census, previous, hopeless, claims, addresses };
        let identity =
            |step| if let Step::Record(Record::Stop(stop)) = step { Some(records.identity(stop)) } else { None };
        let (mut unplaced, mut placed) = (HiddenStops::default(), Steps::new(function));
        for block in code.blocks() {
            placed.add(block, |placed| placer.block(&timeline.blocks[block], placed));
            unplaced.extend(placed[block].iter().copied().filter_map(identity));
            let critical = code.outgoing(block).iter().filter(|&&edge| is_critical(function, edge));
            placer
                .hopeless
                .extend(critical.flat_map(|&edge| records.at(Site::On(edge))).map(Step::Record).filter_map(identity));
        }
        let hopeless = placer.hopeless;
        unplaced.extend(&hopeless);
        timeline.blocks = placed;
        Placement { timeline, unplaced, hopeless }
    }

    /// Whether a stop has lost its address to a rival, so that the census may change the outcome.
    pub fn is_contested(&self, census: &Census) -> bool {
        !self.unplaced.is_subset(&census.hopeless)
    }
}

impl Placer<'_> {
    fn block(&mut self, steps: &[Step], placed: &mut Vec<Step>) {
        let (function, encoded) = (self.function, self.encoded);
        if function.is_anchored {
            return self.in_place(steps, placed);
        }
        let is_effect = |step: &Step| match *step {
            Step::Inst(id) if !encoded.extents[id].is_empty() => {
                let inst = &function.body.code[id];
                inst.is_ordered() && inst.op != Op::Nop
            }
            Step::Inst(id) => function.body.code[id].traits.contains(Traits::DUPLICATED),
            _ => false,
        };
        // Nothing of the frame can be read once the epilogue has begun.
        let is_epilogue = |step: &&Step| match **step {
            Step::Inst(inst) => function.body.code[inst].traits.intersects(Traits::FRAME | Traits::RETURN),
            _ => false,
        };
        let epilogue = steps.iter().rev().take_while(is_epilogue).count();
        let (open, closed) = steps.split_at(steps.len() - epilogue.saturating_sub(1));
        open.split_inclusive(is_effect).for_each(|stretch| self.stretch(stretch, placed));
        placed.extend(closed);
    }

    /// An anchored stop passes nothing, not even a copy without code: an edit takes effect from where it lies, and
    /// `drop_keeps` has judged the state there. `place_nops` has seen to it that the next address is free.
    fn in_place(&mut self, steps: &[Step], placed: &mut Vec<Step>) {
        let (function, start, mut free, mut lead_in) = (self.function, placed.len(), None, None);
        let is_lead_in = |inst: &mir::Inst| inst.op == Op::Nop && inst.loc.is_none();
        for &step in steps.iter().rev() {
            let mut takes = |loc| free.take().is_some_and(|inst| suits(function, self.scopes, loc, inst));
            match step {
                Step::Record(Record::Stop(stop)) if takes(stop.loc) => {
                    let at = lead_in.take().inspect(|_| placed.push(Step::LeadIn(stop.loc)));
                    placed.insert(at.unwrap_or(placed.len()), Step::Stop(stop));
                    continue;
                }
                Step::Resume(loc) if !takes(loc) => continue,
                Step::Inst(inst) if self.encoded.extents[inst].is_empty() => {}
                Step::Inst(inst) if is_lead_in(&function.body.code[inst]) => lead_in = Some(placed.len()),
                Step::Inst(inst) => (free, lead_in) = (Some(inst), None),
                _ => {}
            }
            placed.push(step);
        }
        placed[start..].reverse();
    }

    /// Follows the scope past an instruction that has a line of its own.
    fn pass(&mut self, step: Step) {
        if let Step::Inst(id) = step
            && let inst @ &mir::Inst { loc: Some(loc), .. } = &self.function.body.code[id]
            && keeps_its_line(inst)
            && !self.encoded.extents[id].is_empty()
        {
            self.previous = self.scopes.of_loc[loc];
        }
    }

    /// Finds the claims and the addresses up to one effect.
    fn survey(&mut self, stretch: &[Step]) {
        let (function, scopes, census) = (self.function, self.scopes, self.census);
        let identity = |stop| function.body.records.identity(stop);
        let mut records = 0;
        self.claims.clear();
        self.addresses.clear();
        for &step in stretch {
            let natural = self.addresses.len();
            let window = natural.saturating_sub(REACH)..natural + REACH;
            let mut claim = |step, loc, worth| {
                self.claims.push(Claim { step, loc, records, natural, window: window.clone(), worth })
            };
            match step {
                Step::Inst(inst) if !self.encoded.extents[inst].is_empty() => {
                    self.addresses.push(inst);
                    self.pass(step);
                }
                Step::Record(Record::Stop(stop)) if !census.hopeless.contains(&identity(stop)) => {
                    let node = scopes.of_loc[stop.loc];
                    if scopes.enters_call(std::mem::replace(&mut self.previous, node), node) {
                        claim(Step::LeadIn(stop.loc), stop.loc, STEP / 2);
                    }
                    // A stop shows only if all its copies do, so each of their addresses earns a share.
                    let copies = census.copies.get(&identity(stop)).unwrap_or(&1);
                    claim(Step::Stop(stop), stop.loc, if stop.leads { BREAKPOINT / copies + 4 * STEP } else { STEP });
                }
                _ => {}
            }
            records += usize::from(matches!(step, Step::Record(_)));
        }
        self.claims.iter_mut().for_each(|claim| claim.window.end = claim.window.end.min(self.addresses.len()));
    }

    /// Orders the steps up to one effect.
    fn stretch(&mut self, stretch: &[Step], out: &mut Vec<Step>) {
        let (function, encoded, scopes) = (self.function, self.encoded, self.scopes);
        if !stretch.iter().any(|step| matches!(step, Step::Record(Record::Stop(_)))) {
            stretch.iter().for_each(|&step| self.pass(step));
            return out.extend(stretch);
        }
        self.survey(stretch);
        let (claims, addresses) = (&self.claims, &self.addresses);
        if claims.is_empty() {
            return out.extend(stretch);
        }
        let suits = |loc, address: usize| suits(function, scopes, loc, addresses[address]);
        let mut granted = grant(claims, suits).into_iter().map(|(claim, address)| (&claims[claim], address)).peekable();
        for claim in claims.iter().filter(|claim| !claim.window.clone().any(|at| suits(claim.loc, at))) {
            if let Step::Stop(stop) = claim.step {
                self.hopeless.insert(function.body.records.identity(stop));
            }
        }
        let mut records = stretch.iter().filter(|step| matches!(step, Step::Record(_)));

        // A record stays where it was, unless it must wait for a stop before it or hurry for one after it.
        let (mut address, mut passed, mut emitted) = (0, 0, 0);
        for &step in stretch {
            let Step::Inst(inst) = step else {
                passed += usize::from(matches!(step, Step::Record(_)));
                continue;
            };
            let has_address = !encoded.extents[inst].is_empty();
            if let Some((claim, _)) = granted.next_if(|&(_, granted)| has_address && granted == address) {
                out.extend(records.by_ref().take(advance(&mut emitted, claim.records)));
                out.push(claim.step);
                if let Step::Stop(_) = claim.step {
                    records.next();
                    emitted += 1;
                }
            }
            let due = granted.peek().map_or(passed, |(claim, _)| passed.min(claim.records));
            out.extend(records.by_ref().take(advance(&mut emitted, due)));
            out.push(step);
            address += usize::from(has_address);
        }
        out.extend(records);
    }
}

/// Raises a count to `end`, and gives what it gained.
fn advance(count: &mut usize, end: usize) -> usize {
    let gain = end.saturating_sub(*count);
    *count += gain;
    gain
}

/// Matches claims with addresses, both in order, for the most worth and then the least sliding.
fn grant(claims: &[Claim], suits: impl Fn(Loc, usize) -> bool) -> Few<(usize, usize)> {
    #[derive(Clone, Copy, Default)]
    struct Best {
        score: i64,
        /// An index into `choices`, plus one.
        last: usize,
    }
    let mut choices: Few<(usize, usize, usize)> = Few::new();
    // For each address up to the furthest in reach so far: the best that uses only the addresses before it.
    let mut before = Few::from_slice(&[Best::default()]);
    for (index, claim) in claims.iter().enumerate() {
        let window = claim.window.clone();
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
    let mut granted: Few<(usize, usize)> = chain.map(|(claim, address, _)| (claim, address)).collect();
    granted.reverse();
    granted
}
