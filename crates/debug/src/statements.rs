//! Which statement the source is in at each instruction. That is the line to show when a signal stops the program
//! between two stops, since the variables there are that statement's.

use crate::Subject;
use crate::timeline::{Step, Timeline, is_critical};
use body::{Block, Edge, Loc, Record, Site};
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::Editable;
use mir::{Function, InstId, Op, Place, Reg, Traits};

/// How many steps into the next block its first stop is looked for.
const LOOKAHEAD: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Statement {
    /// The function is entered, and has reached no stop.
    Opening,
    At(Loc),
    /// It depends on the path that was taken.
    Unknown,
}

pub struct Statements<'a> {
    function: &'a Function,
    timeline: &'a Timeline,
    /// `None` for a block that cannot be reached.
    on_entry: SecondaryMap<Block, Option<Statement>>,
    /// The positions of instructions that can fault and have moved.
    displaced: EntitySet<Loc>,
}

impl<'a> Statements<'a> {
    pub fn new(Subject { function, .. }: Subject<'a>, timeline: &'a Timeline) -> Self {
        let code = &function.body.code;
        let (on_entry, mut displaced) = (SecondaryMap::with_capacity(code.block_limit()), EntitySet::new());
        displaced.extend(function.body.records.displaced.keys().copied());
        let mut this = Statements { function, timeline, on_entry, displaced };
        this.on_entry[code.entry()] = Some(Statement::Opening);
        // Each block changes at most twice: when it is reached, and when two paths disagree.
        let mut pending = vec![code.entry()];
        while let Some(block) = pending.pop() {
            let last = timeline.blocks[block].iter().rev().find_map(|&step| this.arrival(step));
            let Some(on_exit) = last.map(Statement::At).or(this.on_entry[block]) else { continue };
            for &edge in code.outgoing(block) {
                let (next, along) = (code.target(edge), this.along(edge).map_or(on_exit, Statement::At));
                let met = this.on_entry[next].map_or(along, |known| this.meet(known, along));
                if this.on_entry[next].replace(met) != Some(met) {
                    pending.push(next);
                }
            }
        }
        this
    }

    /// The statement at each of a block's steps.
    pub fn of_steps(&self, block: Block, statements: &mut Vec<Statement>) {
        let steps = &self.timeline.blocks[block];
        // First the statement that the source is about to start, if nothing changes on the way there.
        statements.clear();
        statements.resize(steps.len(), Statement::Unknown);
        let mut upcoming = self.after_jump(block);
        for (index, &step) in steps.iter().enumerate().rev() {
            upcoming = self.arrival(step).or(upcoming.filter(|_| !self.changes_source(step)));
            statements[index] = upcoming.map_or(Statement::Unknown, Statement::At);
        }
        // An unoptimised build is in the next line as soon as a statement has made its last assignment.
        let mut current = self.on_entry[block].unwrap_or(Statement::Unknown);
        let mut may_be_over = current != Statement::Opening;
        for (&step, statement) in steps.iter().zip(statements) {
            if let Some(loc) = self.arrival(step) {
                (current, may_be_over) = (Statement::At(loc), false);
            }
            if !may_be_over || *statement == Statement::Unknown {
                *statement = current;
            }
            may_be_over |= self.changes_source(step) && current != Statement::Opening && !self.resumes_line(step);
        }
    }

    /// The position that a step shows the source to be at: that of a stop, shown or not, or of an effect.
    fn arrival(&self, step: Step) -> Option<Loc> {
        let (code, records) = (&self.function.body.code, &self.function.body.records);
        let loc = match step {
            Step::Stop(stop) | Step::Record(Record::Stop(stop)) => stop.loc,
            Step::Resume(loc) | Step::LeadIn(loc) => loc,
            Step::Inst(id) if self.is_effect(id) => code[id].loc.filter(|&loc| !self.displaced.contains(loc))?,
            _ => return None,
        };
        (records.positions[loc].line != 0).then_some(loc)
    }

    fn is_effect(&self, id: InstId) -> bool {
        let inst = &self.function.body.code[id];
        inst.traits.intersects(Traits::EFFECT | Traits::CALL)
            && !inst.traits.contains(Traits::FRAME)
            && !inst.is_empty()
    }

    /// An assignment to a variable that lives in its slot needs no record, and may be a mere copy.
    fn writes_variable(&self, id: InstId) -> bool {
        let is_home = |reg: Reg| matches!(reg.place, Place::Stack(slot) if self.function.slots[slot].editable == Editable::InMemory);
        self.function.body.code[id].defs().any(is_home)
    }

    /// At `-Og` a call returns into its own line. gdb would otherwise go on taking the callee's last line for the
    /// current one, and after a recursive call pass the caller's stop on that line.
    fn resumes_line(&self, step: Step) -> bool {
        let is_call = |id: InstId| self.function.body.code[id].traits.contains(Traits::CALL);
        self.function.is_anchored && matches!(step, Step::Inst(id) if is_call(id))
    }

    fn changes_source(&self, step: Step) -> bool {
        match step {
            Step::Inst(id) => self.is_effect(id) || self.writes_variable(id),
            step => matches!(step, Step::Record(Record::Bind(..))),
        }
    }

    /// The last stop among the records that have no block to run in.
    fn along(&self, edge: Edge) -> Option<Loc> {
        let records = self.function.body.records.at(Site::On(edge)).filter(|_| is_critical(self.function, edge));
        records.filter_map(|record| self.arrival(Step::Record(record))).last()
    }

    fn meet(&self, known: Statement, other: Statement) -> Statement {
        let line = |loc: Loc| {
            let position = &self.function.body.records.positions[loc];
            (position.file, position.line, position.inlined_at)
        };
        match (known, other) {
            (Statement::At(first), Statement::At(second)) if line(first) == line(second) => known,
            _ if known == other => known,
            _ => Statement::Unknown,
        }
    }

    /// The stop at which the lines that a block jumps to meet. Bindings before it only restate what each path brings,
    /// unless the paths return from an inlined call.
    fn after_jump(&self, block: Block) -> Option<Loc> {
        let (code, positions) = (&self.function.body.code, &self.function.body.records.positions);
        let jumps = code[code.terminator(block)].op == Op::Generic(ir::Op::Jump);
        let next =
            code.successors(block).next().filter(|&next| jumps && self.on_entry[next] == Some(Statement::Unknown))?;
        let last = self.timeline.blocks[block].iter().rev().find_map(|&step| self.arrival(step));
        let last = last.or(if let Some(Statement::At(loc)) = self.on_entry[block] { Some(loc) } else { None })?;
        let first = self.timeline.blocks[next].iter().take(LOOKAHEAD).find(|&&step| self.arrival(step).is_some())?;
        self.arrival(*first).filter(|&first| positions[first].inlined_at == positions[last].inlined_at)
    }
}
