//! What the verifiers of both forms share: the structure of blocks, dominance, and how findings are worded.

use super::unit::find_cycle;
use super::{Fault, Finding, Report};
use crate::form::{Form, IdOf, Parts};
use crate::{Block, Edge, SymbolKind, Unit};
use body::{Dominators, Instruction, Site};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::fmt::Display;
use std::sync::Arc;

/// The place just before an instruction, by its position in its block.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Point {
    pub block: Block,
    pub index: u32,
}

pub struct Checker<'a, F: Form> {
    pub(super) unit: &'a Unit,
    pub(super) function: &'a F,
    pub(super) parts: Parts<'a, F::Inst>,
    pub(super) dominators: Arc<Dominators>,
    indices: SecondaryMap<IdOf<F>, u32>,
    /// Writes an instruction as text.
    quote: &'a dyn Fn(IdOf<F>) -> String,
    report: Report,
}

/// Quoting an instruction takes time, and the first few errors tell enough.
const MOST_ERRORS: usize = 20;

impl<'a, F: Form> Checker<'a, F> {
    /// Checks the blocks. If they are sound, `check` goes on to the rest.
    pub fn run(
        unit: &'a Unit,
        function: &'a F,
        quote: &'a dyn Fn(IdOf<F>) -> String,
        check: impl FnOnce(&mut Self),
    ) -> Report {
        let parts = function.parts();
        let code = &parts.body.code;
        if !code.incoming(code.entry()).is_empty() {
            // Such a graph has no dominator tree.
            let message = format!("in @{}: an edge leads to the entry block", unit.symbols[parts.symbol].demangled());
            let finding = Finding { place: Some((parts.symbol, None)), source: None, message };
            return Report { errors: vec![finding], warnings: Vec::new() };
        }
        let mut indices = SecondaryMap::with_capacity(code.inst_limit());
        code.blocks().flat_map(|block| code.insts(block).zip(0..)).for_each(|(inst, index)| indices[inst] = index);
        let dominators = code.dominators();
        let mut checker = Checker { unit, function, parts, dominators, indices, quote, report: Report::default() };
        checker.check_tables();
        code.blocks().for_each(|block| checker.check_block(block));
        if checker.is_sound() {
            check(&mut checker);
        }
        checker.report
    }

    pub fn is_sound(&self) -> bool {
        self.report.errors.is_empty()
    }

    pub fn error(&mut self, inst: IdOf<F>, problem: impl Display) {
        if self.report.errors.len() < MOST_ERRORS {
            let finding = self.finding(Some(inst), format_args!("`{}`: {problem}", (self.quote)(inst)));
            self.report.errors.push(finding);
        }
    }

    pub(super) fn function_error(&mut self, problem: impl Display) {
        self.report.errors.push(self.finding(None, problem));
    }

    pub fn warn(&mut self, fault: Fault, inst: Option<IdOf<F>>, problem: impl Display) {
        self.report.warnings.push((fault, self.finding(inst, problem)));
    }

    fn finding(&self, inst: Option<IdOf<F>>, problem: impl Display) -> Finding {
        let Parts { symbol, body, .. } = self.parts;
        let position = inst.and_then(|inst| body.records.positions.get(F::loc(&body.code[inst])?));
        let source = position.filter(|position| position.line != 0).and_then(|position| {
            let file = self.unit.source.files.get(position.file)?;
            Some((String::from_utf8_lossy(&file.name).into_owned(), position.line))
        });
        let message = format!("in @{}: {problem}", self.unit.symbols[symbol].demangled());
        Finding { place: Some((symbol, inst.map(EntityRef::index))), source, message }
    }

    /// `None` for an instruction that is in no block.
    pub fn before(&self, inst: IdOf<F>) -> Option<Point> {
        Some(Point { block: self.parts.body.code.block_of(inst)?, index: self.indices[inst] })
    }

    /// Where a phi's input is read, and the edge's records run.
    pub fn on_edge(&self, edge: Edge) -> Point {
        Point { block: self.parts.body.code.source(edge), index: u32::MAX }
    }

    /// Whether every path to `point` runs the instruction at `definition` first. No path leads to unreachable code.
    pub fn reaches(&self, definition: Point, point: Point) -> bool {
        !self.dominators.is_reachable(point.block)
            || if definition.block == point.block {
                definition.index < point.index
            } else {
                self.dominators.dominates(definition.block, point.block)
            }
    }

    fn check_tables(&mut self) {
        let Parts { symbol, signature, body, slots, .. } = self.parts;
        if self.unit.symbols[symbol].kind != SymbolKind::Function {
            self.function_error("its symbol is not a function's");
        }
        if signature.fixed.is_some_and(|fixed| fixed as usize != signature.params.len()) {
            self.function_error("`fixed` is not the number of its parameters");
        }
        if let Some((slot, _)) = slots.iter().find(|(_, data)| !data.align.is_power_of_two()) {
            self.function_error(format_args!("the alignment of {slot} is not a power of two"));
        }
        let positions = &body.records.positions;
        if let Some(loc) = find_cycle(positions.keys(), |loc| positions[loc].inlined_at) {
            self.function_error(format_args!("{loc} is inlined into itself"));
        }
    }

    fn check_block(&mut self, block: Block) {
        let (code, records) = (&self.parts.body.code, &self.parts.body.records);
        if code.first(block).is_none() {
            self.function_error(format_args!("{block} is empty"));
        }
        if let Some(removed) = code.successors(block).chain(code.predecessors(block)).find(|&b| !code.has_block(b)) {
            self.function_error(format_args!("an edge joins {block} and {removed}, which was removed"));
        }
        for inst in code.insts(block) {
            match (F::is_terminator(&code[inst]), code.next(inst)) {
                (true, Some(_)) => self.error(inst, "a terminator must end its block"),
                (false, None) => self.error(inst, format_args!("{block} must end in a terminator")),
                _ => {}
            }
            if code[inst].is_phi() && code.previous(inst).is_some_and(|previous| !code[previous].is_phi()) {
                self.error(inst, "phis must come first in their block");
            }
            if code[inst].is_phi() && records.at(Site::Before(inst)).next().is_some() {
                self.error(inst, "a record lies before a phi");
            }
            if F::loc(&code[inst]).is_some_and(|loc| !records.positions.is_valid(loc)) {
                self.error(inst, "its position is not in the function's table");
            }
        }
    }
}
