//! From finished machine IR to the bytes of an object.

use super::diagnose::diagnose;
use super::parallel::largest_first;
use super::runner::{context, guarded};
use super::{Function, Program, Timings, target};
use crate::{Options, Output, Warning};
use codegen::assembly::needs_assembler;
use debug::{Census, HiddenStops, Placement, Subject};
use emit::Compiled;
use ir::{Error, Symbol, Unit};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::sync::Mutex;

pub struct Writer<'a> {
    options: &'a Options,
    timings: &'a Timings,
    has_assembly: bool,
    warnings: Mutex<BTreeMap<Symbol, Vec<Warning>>>,
    /// Sees each function once it is described.
    pub witness: &'a (dyn Fn(Subject, &mir::Encoded, &debug::Timeline) + Sync),
}

pub enum Finished {
    Described(Box<Compiled>),
    /// Which of its stops show depends on their copies in other functions.
    Waiting(Box<Placed>),
}

pub struct Placed {
    function: mir::Function,
    encoded: mir::Encoded,
    placement: Placement,
}

pub fn write(program: Program, options: &Options, timings: &Timings) -> Result<Vec<u8>, Error> {
    let writer = Writer::new(&program.functions, options, timings);
    let finished = largest_first(program.functions, Function::size, |function| writer.finish(&program.unit, function));
    writer.write(program.unit, finished.into_iter().collect::<Result<_, _>>()?)
}

impl<'a> Writer<'a> {
    pub fn new(functions: &[Function], options: &'a Options, timings: &'a Timings) -> Self {
        let has_assembly = functions.iter().any(|function| match function {
            Function::Ir(ir::Function { body, .. }) => body.code.all_insts().any(|id| {
                let code = &body.code;
                let types = code[id].args.iter().chain([&id]).map(|&value| code[value].ty);
                needs_assembler(code[id].op, code[id].detail.as_deref(), types)
            }),
            Function::Machine(function) => {
                function.body.code.all_insts().map(|id| &function.body.code[id]).any(|inst| {
                    let types = inst.regs().filter_map(|reg| Some(function.values[reg.value?].ty));
                    let op = if let mir::Op::Generic(op) = inst.op { op } else { ir::Op::Asm };
                    needs_assembler(op, inst.detail.as_deref(), types)
                })
            }
        });
        Writer { options, timings, has_assembly, warnings: Mutex::default(), witness: &|_, _, _| {} }
    }

    pub fn into_warnings(self) -> Vec<Warning> {
        self.warnings.into_inner().expect("nothing panics under the lock").into_values().flatten().collect()
    }

    /// Encodes a function, and describes it too if it can: then its machine IR, which is large, need not be kept.
    pub fn finish(&self, unit: &Unit, function: Function) -> Result<Finished, Error> {
        let Function::Machine(mut function) = function else {
            return Err(Error::new("only machine IR can be encoded"));
        };
        let (symbol, machine) = (function.symbol, target(unit.arch)?.machine());
        let (encoded, placement) = guarded(unit, symbol, "encode", || {
            let context = context(unit, self.options, &function)?;
            let warnings = diagnose(unit, context.target, &mut function)?;
            if !warnings.is_empty() {
                self.warnings.lock().expect("nothing panics under the lock").insert(symbol, warnings);
            }
            let mut editor = mir::Editor::new(&mut function);
            if self.has_assembly {
                codegen::assembly::finish(&mut editor, &context, |texts| emit::assembled_sizes(unit, texts))?;
            }
            let wants_listing = self.options.output == Output::Assembly || !unit.asm.is_empty() || self.has_assembly;
            let encoded = self.timings.of("encode", || codegen::encode(&editor, &context, wants_listing));
            let place = || Placement::new(Subject { unit, machine, function: &function }, &encoded, &Census::default());
            let placement = self.options.debug_info.then(|| self.timings.of("place_stops", place)).flatten();
            Ok((encoded, placement))
        })?;
        match placement {
            None => Ok(Finished::Described(Box::new(Compiled { symbol, encoded, description: None }))),
            // Every copy of an anchored stop has an address.
            Some(placement) if function.is_anchored && placement.unplaced.is_empty() => self
                .describe(unit, Placed { function, encoded, placement }, &HiddenStops::default())
                .map(|compiled| Finished::Described(Box::new(compiled))),
            Some(placement) => Ok(Finished::Waiting(Box::new(Placed { function, encoded, placement }))),
        }
    }

    /// Describes the functions that wait.
    pub fn complete(&self, unit: &Unit, mut finished: Vec<Finished>) -> Result<Vec<Compiled>, Error> {
        let waiting = finished.iter_mut().filter_map(|each| match each {
            Finished::Waiting(placed) => Some(&mut **placed),
            Finished::Described(_) => None,
        });
        let hidden = self.timings.of("place_stops", || hide_stops(&mut waiting.collect::<Vec<_>>()));
        let size = |each: &Finished| if let Finished::Waiting(placed) = each { placed.encoded.code.len() } else { 0 };
        let complete = |each| match each {
            Finished::Described(compiled) => Ok(*compiled),
            Finished::Waiting(placed) => self.describe(unit, *placed, &hidden),
        };
        largest_first(finished, size, complete).into_iter().collect()
    }

    pub fn write(&self, mut unit: Unit, finished: Vec<Finished>) -> Result<Vec<u8>, Error> {
        let compiled = self.complete(&unit, finished)?;
        if let Some(described) = &mut unit.source.unit {
            described.has_variables &= !self.options.line_tables_only;
        }
        let Options { debug_info, function_sections, data_sections, .. } = *self.options;
        let write = if self.options.output == Output::Assembly { emit::assembly } else { emit::object };
        let keeps_variables = self.options.level.shows_everything();
        let split_file = self.options.split_dwarf_file.as_deref();
        let options = emit::Options { debug_info, split_file, function_sections, data_sections, keeps_variables };
        self.timings.of("write", || write(&unit, &compiled, options))
    }

    fn describe(&self, unit: &Unit, placed: Placed, hidden: &HiddenStops) -> Result<Compiled, Error> {
        let Placed { function, encoded, placement: Placement { mut timeline, .. } } = placed;
        guarded(unit, function.symbol, "locate", || {
            let subject = Subject { unit, machine: target(unit.arch)?.machine(), function: &function };
            let description = self.timings.of("locate", || debug::describe(subject, &encoded, &mut timeline, hidden));
            (self.witness)(subject, &encoded, &timeline);
            Ok(Compiled { symbol: function.symbol, encoded, description: Some(description) })
        })
    }
}

/// A stop shows in all its copies or in none. Those that cannot show leave their addresses to others.
fn hide_stops(waiting: &mut [&mut Placed]) -> HiddenStops {
    let mut census = Census::default();
    waiting.iter().for_each(|each| census.add(&each.function, &each.placement));
    waiting.par_iter_mut().for_each(|Placed { function, encoded, placement }| {
        if placement.is_contested(&census) {
            placement.revise(function, encoded, &census);
        }
    });
    waiting.iter().flat_map(|each| &each.placement.unplaced).copied().collect()
}
