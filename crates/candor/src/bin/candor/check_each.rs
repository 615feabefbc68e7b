//! `--check-each`: has the interpreter compare the module after each pass over IR with the module before it.
//!
//! Functions go through the passes one at a time, so their versions are noted as they appear, and put together into
//! whole modules afterwards.

use candor::pipeline::Step;
use interp::{Agreement, Limits, compare};
use ir::{Error, Function, Module, Symbol};
use std::collections::BTreeMap;

pub struct History {
    input: Module,
    /// Each function that a step changed, with the step's index, in the order in which they were made.
    versions: Vec<(usize, Function)>,
    /// Each function's position in the input, and that of its latest version.
    positions: BTreeMap<Symbol, (usize, Option<usize>)>,
}

impl History {
    pub fn new(input: Module) -> History {
        let positions = input.functions.iter().enumerate().map(|(index, each)| (each.symbol, (index, None))).collect();
        History { input, versions: Vec::new(), positions }
    }

    pub fn note(&mut self, step: usize, function: &Function) {
        let Some((original, latest)) = self.positions.get_mut(&function.symbol) else { return };
        if !is_unchanged(latest.map_or(&self.input.functions[*original], |latest| &self.versions[latest].1), function) {
            *latest = Some(self.versions.len());
            self.versions.push((step, function.clone()));
        }
    }

    fn apply<'a>(&self, module: &mut Module, versions: impl IntoIterator<Item = &'a (usize, Function)>) {
        for (_, function) in versions {
            module.functions[self.positions[&function.symbol].0] = function.clone();
        }
    }

    /// Gives a line that tells how much was compared.
    pub fn check(&self, steps: &[Step], limits: Limits) -> Result<String, Error> {
        let (mut before, mut after) = (self.input.clone(), self.input.clone());
        let mut agreements = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let changed: Vec<_> = self.versions.iter().filter(|version| version.0 == index).collect();
            if !changed.is_empty() {
                self.apply(&mut after, changed.iter().copied());
                let blame = |problem| {
                    self.blame(steps, limits).unwrap_or_else(|| format!("pass `{}` is wrong: {problem}", step.name()))
                };
                agreements.push(compare(&before, &after, limits).map_err(|problem| Error::new(blame(problem)))?);
                self.apply(&mut before, changed);
            }
        }
        summary(&format!("{} passes", agreements.len()), &agreements)
    }

    /// Compares only the last versions with the input. It misses a fault that a later pass happens to cover.
    pub fn check_once(&self, steps: &[Step], limits: Limits) -> Result<String, Error> {
        let mut result = self.input.clone();
        self.apply(&mut result, self.positions.values().filter_map(|position| self.versions.get(position.1?)));
        let blame = |problem| Error::new(self.blame(steps, limits).unwrap_or(problem));
        summary("the input and the result", &[compare(&self.input, &result, limits).map_err(blame)?])
    }

    /// Inlining brings in a callee that has been through later passes, so the first step to show a fault need not be
    /// the one that made it. This searches the versions in the order in which they were made.
    fn blame(&self, steps: &[Step], limits: Limits) -> Option<String> {
        let problem = |count: usize| {
            let mut module = self.input.clone();
            self.apply(&mut module, &self.versions[..count]);
            compare(&self.input, &module, limits).err()
        };
        let counts: Vec<usize> = (1..=self.versions.len()).collect();
        let first = counts.partition_point(|&count| problem(count).is_none());
        let (step, function) = self.versions.get(first)?;
        let name = self.input.symbols[function.symbol].demangled();
        Some(format!("pass `{}` is wrong on `{name}`: {}", steps[*step].name(), problem(first + 1)?))
    }
}

/// A comparison that observed nothing has checked nothing, and is an error.
fn summary(subject: &str, agreements: &[Agreement]) -> Result<String, Error> {
    let Some(Agreement { ending, .. }) = agreements.first() else { return Ok("no pass changed the IR".to_owned()) };
    if let Some(Agreement { ending, .. }) = agreements.iter().find(|each| each.observations == 0) {
        return Err(Error::new(format!("nothing was compared: before its first observation, the program {ending}")));
    }
    let sum = |count: fn(&Agreement) -> u64| agreements.iter().map(count).sum::<u64>();
    let (observations, values) = (sum(|each| each.observations), sum(|each| each.values));
    Ok(format!("{subject} agree at {observations} observations and {values} values, until the program {ending}"))
}

fn is_unchanged(old: &Function, new: &Function) -> bool {
    let (old, new, is_as_anchored) = (&old.body, &new.body, old.is_anchored == new.is_anchored);
    let is_same_block = |block| {
        old.code
            .insts(block)
            .map(|inst| (inst, &old.code[inst]))
            .eq(new.code.insts(block).map(|inst| (inst, &new.code[inst])))
            && old.code.incoming(block) == new.code.incoming(block)
            && old.code.outgoing(block) == new.code.outgoing(block)
            && old.sites(block).all(|site| old.records.at(site).eq(new.records.at(site)))
    };
    is_as_anchored
        && (&old.records.pieces, &old.records.hidden) == (&new.records.pieces, &new.records.hidden)
        && old.code.blocks().eq(new.code.blocks())
        && old.code.blocks().all(is_same_block)
}
