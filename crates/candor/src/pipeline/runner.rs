//! Runs any list of steps over a module, function by function and in parallel. Every pass gets timing, verification
//! and watching from here.

use super::passes::Run;
use super::{Step, Timings, library, target};
use crate::{Level, Options};
use ir::{Attributes, Editor, Error, Notes, Symbol, Unit};
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "every function is of each kind in turn")]
pub enum Function {
    Ir(ir::Function),
    Machine(mir::Function),
}

pub struct Program {
    pub unit: Unit,
    pub functions: Vec<Function>,
}

/// Sees a function after each step that ran on it, given the step's index. A callee's steps before [`Step::Prune`]
/// all come before its caller's.
pub type Watcher<'a> = &'a (dyn Fn(&Unit, usize, &Function) -> Result<(), Error> + Sync);

pub struct Runner<'a> {
    pub options: &'a Options,
    pub timings: &'a Timings,
    /// Skip the steps that a function's level does not run.
    pub follows_level: bool,
    pub watcher: Watcher<'a>,
}

impl From<ir::Module> for Program {
    fn from(module: ir::Module) -> Program {
        Program { unit: module.unit, functions: module.functions.into_iter().map(Function::Ir).collect() }
    }
}

impl Function {
    pub fn symbol(&self) -> Symbol {
        match self {
            Function::Ir(function) => function.symbol,
            Function::Machine(function) => function.symbol,
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Function::Ir(function) => function.body.code.inst_limit(),
            Function::Machine(function) => function.body.code.inst_limit(),
        }
    }

    fn into_ir(self) -> Result<ir::Function, Error> {
        match self {
            Function::Ir(function) => Ok(function),
            Function::Machine(_) => Err(Error::new("a pass over IR cannot run on machine IR")),
        }
    }
}

impl Runner<'_> {
    pub fn run(&self, program: Program, steps: &[Step]) -> Result<Program, Error> {
        self.run_then(program, steps, |_, function| Ok(function)).map(|(unit, functions)| Program { unit, functions })
    }

    /// Gives each function to `finish` straight after its last step, while it is still in the cache.
    pub fn run_then<T: Send>(
        &self,
        Program { mut unit, mut functions }: Program,
        steps: &[Step],
        finish: impl Fn(&Unit, Function) -> Result<T, Error> + Sync,
    ) -> Result<(Unit, Vec<T>), Error> {
        library::settle(&mut functions, self.options.level);
        let ordered = steps.iter().take_while(|step| matches!(step, Step::Anchor | Step::Optimise(_))).count();
        let prunes = matches!(steps.get(ordered), Some(Step::Prune));
        let mut program = opt::Program::new(&unit, Vec::new());
        if ordered > 0 || prunes {
            program = opt::Program::new(&unit, functions.into_iter().map(Function::into_ir).collect::<Result<_, _>>()?);
            while let Some(batch) = program.next_batch() {
                let run = |function| self.run_one(&unit, &program, function, steps, 0..ordered)?.into_ir();
                let batch = largest_first(batch.into_iter().map(Function::Ir).collect(), Function::size, run);
                program.finish(&unit, batch.into_iter().collect::<Result<_, _>>()?);
            }
            let mut kept =
                if prunes { program.take_needed(&unit, self.options.level.of_optimiser()) } else { program.take_all() };
            if prunes {
                let settings = &self.options.instrumentation;
                self.timings.of("instrument", || instrument::after_inlining(&mut unit, &mut kept, settings));
            }
            functions = kept.into_iter().map(Function::Ir).collect();
        }
        let run = |function| finish(&unit, self.run_one(&unit, &program, function, steps, ordered..steps.len())?);
        let finished = largest_first(functions, Function::size, run).into_iter().collect::<Result<_, _>>()?;
        Ok((unit, finished))
    }

    fn run_one(
        &self,
        unit: &Unit,
        program: &opt::Program,
        mut function: Function,
        steps: &[Step],
        indices: std::ops::Range<usize>,
    ) -> Result<Function, Error> {
        let (symbol, mut notes) = (function.symbol(), None);
        // Text that is allocated already may have lost names that the check needs.
        let mut is_allocated = self.options.verify_each
            && matches!(function, Function::Machine(_))
            && verify(unit, &function, true).is_ok();
        for (index, step) in indices.map(|index| (index, steps[index])) {
            let is_past =
                |limit| step.is_optional() && steps[..index].iter().filter(|it| it.is_optional()).count() >= limit;
            let is_unwanted = self.follows_level && !self.is_wanted(unit, program, &function, step);
            if is_unwanted || self.options.pass_limit.is_some_and(is_past) {
                continue;
            }
            guarded(unit, symbol, step.name(), || {
                self.timings.of(step.name(), || self.apply(unit, program, &mut function, &mut notes, step))
            })?;
            if self.options.verify_each {
                is_allocated |= step.name() == "allocate";
                verify(unit, &function, is_allocated)
                    .map_err(|problem| internal(unit, symbol, step.name(), &problem))?;
            }
            (self.watcher)(unit, index, &function)?;
        }
        Ok(function)
    }

    fn is_wanted(&self, unit: &Unit, program: &opt::Program, function: &Function, step: Step) -> bool {
        match (step, function) {
            (Step::Optimise(pass), Function::Ir(function)) => {
                let context = opt::Context::new(unit, program, self.options.level.of_optimiser(), &function.signature);
                pass.levels.contains(&context.level)
                    && !(self.options.keeps_loops_scalar && pass.name == "vectorise_loops")
            }
            (Step::Machine(pass), Function::Machine(function)) => {
                pass.is_required || optimises(self.options, &function.signature)
            }
            _ => true,
        }
    }

    fn apply(
        &self,
        unit: &Unit,
        program: &opt::Program,
        function: &mut Function,
        notes: &mut Option<Notes>,
        step: Step,
    ) -> Result<(), Error> {
        let earlier = notes.take();
        match (step, &mut *function) {
            (Step::Anchor, Function::Ir(function)) => {
                let is_optimised = optimises(self.options, &function.signature);
                let is_library = function.signature.attributes.contains(Attributes::LIBRARY);
                if !is_library && (self.options.level.shows_everything() || !self.follows_level) {
                    function.mark_editable(&unit.source, unit.arch.pointer(), is_optimised);
                    function.anchor_stops();
                }
                if function.is_anchored || !is_optimised {
                    function.keep_addresses();
                }
                if !is_optimised && self.follows_level {
                    function.pin_slots();
                }
            }
            (Step::Optimise(pass), Function::Ir(function)) => {
                let context = opt::Context::new(unit, program, self.options.level.of_optimiser(), &function.signature);
                let mut editor = match earlier {
                    Some(notes) => Editor::resume(function, notes),
                    None => Editor::new(function),
                };
                (pass.run)(&mut editor, &context);
                *notes = Some(editor.suspend());
            }
            (Step::Prune, _) => {}
            (Step::Translate, Function::Ir(old)) => {
                let empty = ir::Function::new(old.symbol, ir::Signature::default());
                *function = Function::Machine(mir::translate(std::mem::replace(old, empty)));
            }
            (Step::Machine(pass), Function::Machine(function)) => {
                let context = context(unit, self.options, function)?;
                match pass.run {
                    Run::OnCode(run) => run(&mut mir::Editor::new(function), &context)?,
                    Run::OnRecords(run) => run(function, unit, context.target.machine()),
                }
            }
            (Step::Machine(pass), _) => {
                return Err(Error::new(format!("`{}` needs machine IR: run `translate` first", pass.name)));
            }
            (step, _) => return Err(Error::new(format!("`{}` cannot run at this point", step.name()))),
        }
        Ok(())
    }
}

fn optimises(options: &Options, signature: &ir::Signature) -> bool {
    options.level != Level::None && !signature.attributes.contains(Attributes::NO_OPTIMISE)
}

pub(super) fn context<'a>(
    unit: &'a Unit,
    options: &Options,
    function: &mir::Function,
) -> Result<codegen::Context<'a>, Error> {
    let for_size = options.level == Level::Size || function.signature.attributes.contains(Attributes::OPTIMISE_SIZE);
    let optimise = optimises(options, &function.signature);
    let bank_mode = match (options.bank_selection, optimise) {
        (Some(crate::BankSelection::Greedy), _) | (None, true) => codegen::BankMode::Greedy,
        _ => codegen::BankMode::Fast,
    };
    Ok(codegen::Context {
        unit,
        target: target(unit.arch)?,
        optimise,
        for_size,
        large_tls: options.large_tls,
        always_schedules: options.schedule,
        bank_mode,
    })
}

/// Maps in parallel and keeps the order. Starting with the largest leaves no thread a long job at the end.
pub(super) fn largest_first<T: Send, U: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let mut items: Vec<(usize, T)> = items.into_iter().enumerate().collect();
    items.sort_by_key(|(_, item)| std::cmp::Reverse(size(item)));
    let mut results: Vec<(usize, U)> =
        items.into_iter().par_bridge().map(|(index, item)| (index, work(item))).collect();
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

/// Turns a panic into an error that says where it happened.
pub(super) fn guarded<T>(
    unit: &Unit,
    symbol: Symbol,
    pass: &str,
    work: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(internal(unit, symbol, pass, message.unwrap_or("a panic")))
    })
}

fn internal(unit: &Unit, symbol: Symbol, pass: &str, problem: &str) -> Error {
    Error::new(format!(
        "internal error in pass `{pass}` on function `{}`: {problem}\n\
         This is a fault in Candor. Please report it to the project, with the input and the command line.",
        unit.symbols[symbol].name
    ))
}

fn verify(unit: &Unit, function: &Function, is_allocated: bool) -> Result<(), String> {
    let report = match function {
        Function::Ir(function) => ir::verify::function(unit, function),
        Function::Machine(function) => {
            let machine = target(unit.arch).map_err(|error| error.message)?.machine();
            if is_allocated {
                mir::check_allocation(function, machine)?;
            }
            mir::verify(unit, function, machine)
        }
    };
    report.errors.into_iter().next().map_or(Ok(()), |finding| Err(finding.message))
}
