//! Runs any list of steps over a module, function by function and in parallel. Every pass gets timing, verification
//! and watching from here.

use super::parallel::in_groups;
use super::passes::Run;
use super::{Step, Timings, library, target};
use crate::{Level, Options};
use ir::{Attributes, Editor, Error, Notes, Symbol, Unit};
use std::ops::Range;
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

/// A function on its way through the steps.
struct Job {
    function: Function,
    notes: Option<Notes>,
    is_allocated: bool,
    /// It stops at its first error.
    outcome: Result<(), Error>,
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
                let batch = batch.into_iter().map(Function::Ir).collect();
                let batch = self.run_all(&unit, &program, batch, (steps, 0..ordered), Function::into_ir)?;
                program.finish(&unit, batch);
            }
            let mut kept =
                if prunes { program.take_needed(&unit, self.options.level.of_optimiser()) } else { program.take_all() };
            if prunes {
                let settings = &self.options.instrumentation;
                self.timings.of("instrument", || instrument::after_inlining(&mut unit, &mut kept, settings));
            }
            functions = kept.into_iter().map(Function::Ir).collect();
        }
        let rest = (steps, ordered..steps.len());
        let finished = self.run_all(&unit, &program, functions, rest, |function| finish(&unit, function))?;
        Ok((unit, finished))
    }

    fn run_all<T: Send>(
        &self,
        unit: &Unit,
        program: &opt::Program,
        functions: Vec<Function>,
        (steps, indices): (&[Step], Range<usize>),
        finish: impl Fn(Function) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let run_group = |group: Vec<Function>| {
            let mut jobs: Vec<_> = group.into_iter().map(|function| self.start(unit, function)).collect();
            let mut optional = steps[..indices.start].iter().filter(|step| step.is_optional()).count();
            for (index, step) in indices.clone().map(|index| (index, steps[index])) {
                optional += usize::from(step.is_optional());
                if !step.is_optional() || self.options.pass_limit.is_none_or(|limit| optional <= limit) {
                    for job in jobs.iter_mut().filter(|job| job.outcome.is_ok()) {
                        job.outcome = self.advance(unit, program, job, index, step);
                    }
                }
            }
            jobs.into_iter().map(|job| job.outcome.and_then(|()| finish(job.function))).collect()
        };
        in_groups(functions, Function::size, run_group).into_iter().collect()
    }

    fn start(&self, unit: &Unit, function: Function) -> Job {
        // Text that is allocated already may have lost names that the check needs.
        let is_allocated = self.options.verify_each
            && matches!(function, Function::Machine(_))
            && verify(unit, &function, true).is_ok();
        Job { function, notes: None, is_allocated, outcome: Ok(()) }
    }

    fn advance(
        &self,
        unit: &Unit,
        program: &opt::Program,
        job: &mut Job,
        index: usize,
        step: Step,
    ) -> Result<(), Error> {
        let Job { function, notes, is_allocated, .. } = job;
        if self.follows_level && !self.is_wanted(unit, program, function, step) {
            return Ok(());
        }
        let symbol = function.symbol();
        guarded(unit, symbol, step.name(), || {
            self.timings.of(step.name(), || self.apply(unit, program, function, notes, step))
        })?;
        if self.options.verify_each {
            *is_allocated |= step.name() == "allocate";
            verify(unit, function, *is_allocated).map_err(|problem| internal(unit, symbol, step.name(), &problem))?;
        }
        (self.watcher)(unit, index, function)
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
