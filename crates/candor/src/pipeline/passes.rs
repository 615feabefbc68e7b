//! Every pass, in order. The optimiser's own are in [`opt::PASSES`].

use codegen::Context;
use ir::Error;
use mir::Function;
use opt::Stage;

#[derive(Clone, Copy)]
pub enum Step {
    /// Adds what `-O0` and `-Og` need in order to show everything.
    Anchor,
    Optimise(&'static opt::Pass),
    /// Removes unused functions. The steps before it take callees before their callers.
    Prune,
    Translate,
    Machine(&'static MachinePass),
}

pub struct MachinePass {
    pub name: &'static str,
    pub run: fn(&mut Function, &Context) -> Result<(), Error>,
    /// Whether it runs without optimisation too.
    pub is_required: bool,
}

/// Lets a pass that cannot fail stand in the table with those that can.
trait Outcome {
    fn into_result(self) -> Result<(), Error>;
}

impl Outcome for () {
    fn into_result(self) -> Result<(), Error> {
        Ok(())
    }
}

impl Outcome for Result<(), Error> {
    fn into_result(self) -> Self {
        self
    }
}

const REQUIRED: bool = true;
const OPTIONAL: bool = false;

macro_rules! passes {
    ($($is_required:ident $name:literal $run:path;)*) => {
        &[$(MachinePass { name: $name, run: |function, context| $run(function, context).into_result(), is_required: $is_required }),*]
    };
}

const MACHINE_PASSES: &[MachinePass] = passes! {
    REQUIRED "legalise"        codegen::legalise;
    REQUIRED "select_banks"    codegen::select_banks;
    REQUIRED "select"          codegen::select;
    OPTIONAL "hoist_constants" codegen::hoist_constants;
    REQUIRED "eliminate_phis"  codegen::eliminate_phis;
    REQUIRED "two_address"     codegen::two_address;
    OPTIONAL "coalesce"        codegen::coalesce;
    REQUIRED "allocate"        codegen::allocate;
    OPTIONAL "tidy_moves"      codegen::tidy_moves;
    OPTIONAL "skip_jumps"      codegen::skip_jumps;
    OPTIONAL "peephole"        codegen::peephole;
    OPTIONAL "drop_keeps"      drop_keeps;
    REQUIRED "lay_out_frame"   codegen::lay_out_frame;
    OPTIONAL "duplicate_tails" codegen::duplicate_tails;
    OPTIONAL "predicate"       codegen::predicate;
    REQUIRED "lay_out_blocks"  codegen::lay_out_blocks;
    REQUIRED "finish"          codegen::finish;
    OPTIONAL "schedule"        codegen::schedule;
    OPTIONAL "bundle"          codegen::bundle;
    REQUIRED "place_nops"      place_nops;
};

fn drop_keeps(function: &mut Function, context: &Context) {
    debug::drop_keeps(function, context.unit, context.target.machine());
}

fn place_nops(function: &mut Function, context: &Context) {
    debug::place_nops(function, context.unit, context.target.machine());
}

pub fn pipeline() -> Vec<Step> {
    let stage = |stage| opt::PASSES.iter().filter(move |pass| pass.stage == stage).map(Step::Optimise);
    let optimiser = stage(Stage::Early).chain([Step::Prune]).chain(stage(Stage::Late));
    [Step::Anchor]
        .into_iter()
        .chain(optimiser)
        .chain([Step::Translate])
        .chain(MACHINE_PASSES.iter().map(Step::Machine))
        .collect()
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Step::Anchor => "anchor",
            Step::Optimise(pass) => pass.name,
            Step::Prune => "prune",
            Step::Translate => "translate",
            Step::Machine(pass) => pass.name,
        }
    }

    pub fn named(name: &str) -> Result<Step, Error> {
        let steps = pipeline();
        steps.iter().copied().find(|step| step.name() == name).ok_or_else(|| {
            let is_first =
                |&(index, step): &(usize, &Step)| steps[..index].iter().all(|other| other.name() != step.name());
            let names: Vec<&str> = steps.iter().enumerate().filter(is_first).map(|(_, step)| step.name()).collect();
            Error::new(format!("there is no pass `{name}`; the passes are {}", names.join(", ")))
        })
    }
}
