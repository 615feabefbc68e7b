//! Each block's records and instructions as one sequence, in the order that the debugger is told.

use crate::scopes::{Node, Scopes};
use crate::{HiddenStops, Subject};
use body::{Block, Body, Loc, Record, Site, Stop};
use cranelift_entity::EntityRef;
use mir::{Function, Inst, InstId, Op, Traits};
use std::ops::{Index, Range};

/// A block with more ways in than this is crowded.
const FEW_WAYS_IN: usize = 16;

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
    /// A bundle is one step.
    Inst(InstId),
}

/// The steps of every block, which indexes them.
pub(crate) struct Steps {
    pub all: Vec<Step>,
    spans: Vec<Range<u32>>,
}

impl Steps {
    pub fn new(function: &Function) -> Steps {
        let code = &function.body.code;
        Steps { all: Vec::with_capacity(2 * code.inst_limit()), spans: vec![0..0; code.block_limit()] }
    }

    pub fn add(&mut self, block: Block, append: impl FnOnce(&mut Vec<Step>)) {
        let start = self.all.len() as u32;
        append(&mut self.all);
        self.spans[block.index()] = start..self.all.len() as u32;
    }
}

impl Index<Block> for Steps {
    type Output = [Step];

    fn index(&self, block: Block) -> &[Step] {
        let span = &self.spans[block.index()];
        &self.all[span.start as usize..span.end as usize]
    }
}

pub struct Timeline {
    pub(crate) blocks: Steps,
    pub(crate) scopes: Scopes,
}

/// Whether a debugger can see the instruction at work, so that it must have its own line.
pub(crate) fn keeps_its_line(inst: &Inst) -> bool {
    inst.traits.intersects(Traits::CALL | Traits::CAN_FAULT) && inst.loc.is_some()
}

/// Whether a stop at this position may have the instruction's address. A packet that mixes lines may show any one of
/// them, unless it calls; at `-Og` a fault must show its own.
pub(crate) fn suits(function: &Function, scopes: &Scopes, loc: Loc, id: InstId) -> bool {
    let (code, inst) = (&function.body.code, &function.body.code[id]);
    let line = |loc: Loc| {
        let position = &function.body.records.positions[loc];
        (position.file, position.line, scopes.of_loc[loc])
    };
    let is_on_line = |inst: &Inst| !inst.is_empty() && inst.loc.map(line) == Some(line(loc));
    let may_choose = !function.is_anchored && !inst.traits.contains(Traits::CALL);
    !keeps_its_line(inst)
        || is_on_line(inst)
        || may_choose && mir::bundle::members(code, id).any(|member| is_on_line(&code[member]))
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
    /// Every record where it lies, and no stop with an address yet.
    pub(crate) fn natural(subject: Subject) -> Option<Timeline> {
        Some(Timeline::with_scopes(subject.function, Scopes::new(subject, subject.function.scope?)))
    }

    pub(crate) fn with_scopes(function: &Function, scopes: Scopes) -> Timeline {
        let body = &function.body;
        let records = |site| body.records.at(site).map(Step::Record);
        let append = |block, steps: &mut Vec<Step>| {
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
                match body.code[inst].op {
                    Op::Generic(ir::Op::Anchor) => {
                        steps.extend(body.code[inst].loc.filter(|_| unanchored == 0).map(Step::Resume));
                        unanchored = unanchored.saturating_sub(1);
                    }
                    Op::Generic(ir::Op::Jump) => steps.extend(records(Site::On(body.code.outgoing(block)[0]))),
                    _ => {}
                }
                if !body.code[inst].is_bundled() {
                    steps.push(Step::Inst(inst));
                }
            }
        };
        let mut blocks = Steps::new(function);
        body.code.blocks().for_each(|block| blocks.add(block, |steps| append(block, steps)));
        Timeline { blocks, scopes }
    }

    /// In no useful order, and perhaps without the stops.
    pub(crate) fn records<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Record> + 'a {
        let Body { code, records } = &function.body;
        let in_blocks =
            self.blocks.all.iter().filter_map(|&step| if let Step::Record(it) = step { Some(it) } else { None });
        let edges = code.blocks().flat_map(|block| code.outgoing(block)).filter(|&&edge| is_critical(function, edge));
        in_blocks.chain(edges.flat_map(|&edge| records.at(Site::On(edge))))
    }

    /// A crowded block is in its first stop's scope from the start, unless something can be seen before that stop.
    /// Otherwise the variables of every case of a switch would meet there, at a cost of cases times variables.
    pub(crate) fn opening_scope(&self, function: &Function, block: Block) -> Option<Node> {
        let code = &function.body.code;
        if code.incoming(block).len() <= FEW_WAYS_IN {
            return None;
        }
        self.blocks[block].iter().find_map(|&step| match step {
            Step::Stop(stop) | Step::Record(Record::Stop(stop)) => Some(Some(self.scopes.of_loc[stop.loc])),
            Step::Inst(inst) => keeps_its_line(&code[inst]).then_some(None),
            Step::Resume(_) => Some(None),
            Step::Record(_) | Step::LeadIn(_) => None,
        })?
    }

    pub(crate) fn hide(&mut self, function: &Function, hidden: &HiddenStops) {
        for step in &mut self.blocks.all {
            if let Step::Stop(stop) = *step
                && hidden.contains(&function.body.records.identity(stop))
            {
                *step = Step::Record(Record::Stop(stop));
            }
        }
    }
}
