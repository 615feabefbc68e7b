//! Every pass, in order. The optimiser's own are in [`opt::PASSES`].

use codegen::Context;
use ir::Error;
use mir::{Editor, Function};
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
    pub run: Run,
    /// Whether it runs without optimisation too.
    pub is_required: bool,
}

#[derive(Clone, Copy)]
pub enum Run {
    /// A pass of the back end, which sees only the code.
    OnCode(fn(&mut Editor, &Context) -> Result<(), Error>),
    /// A pass of the `debug` crate, whose job is the records.
    OnRecords(fn(&mut Function, &ir::Unit, &mir::Machine)),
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
    ($($is_required:ident $home:ident::$name:ident;)*) => {
        &[$(MachinePass { name: stringify!($name), run: passes!(@ $home $name), is_required: $is_required }),*]
    };
    (@ codegen $name:ident) => { Run::OnCode(|function, context| codegen::$name(function, context).into_result()) };
    (@ debug $name:ident) => { Run::OnRecords(debug::$name) };
}

/// [`ORDER`] says why each is where it is.
const MACHINE_PASSES: &[MachinePass] = passes! {
    REQUIRED codegen::legalise;
    REQUIRED codegen::select_banks;
    REQUIRED codegen::select;
    OPTIONAL codegen::hoist_constants;
    REQUIRED codegen::eliminate_phis;
    REQUIRED codegen::two_address;
    OPTIONAL codegen::coalesce;
    REQUIRED codegen::allocate;
    OPTIONAL codegen::tidy_moves;
    OPTIONAL codegen::peephole;
    OPTIONAL debug::drop_keeps;
    OPTIONAL codegen::skip_jumps;
    REQUIRED codegen::lay_out_frame;
    OPTIONAL codegen::duplicate_tails;
    OPTIONAL codegen::predicate;
    REQUIRED codegen::lay_out_blocks;
    REQUIRED codegen::finish;
    OPTIONAL codegen::schedule;
    OPTIONAL codegen::bundle;
    REQUIRED debug::place_nops;
};

/// Each row is a pass, one that must come after it, and the reason.
#[rustfmt::skip]
pub const ORDER: &[(&str, &str, &str)] = &[
    ("translate",       "legalise",        "it works on machine IR"),
    ("legalise",        "select_banks",    "only a legal type has a bank"),
    ("select_banks",    "select",          "a value's bank decides its register class, and so its instructions"),
    ("select",          "hoist_constants", "selection makes a constant anew beside each use"),
    ("hoist_constants", "eliminate_phis",  "merging equal constants needs SSA form"),
    ("eliminate_phis",  "two_address",     "it follows the copies of phis to choose the operand to overwrite"),
    ("two_address",     "coalesce",        "most of the copies that it adds can go"),
    ("coalesce",        "allocate",        "it decides the live ranges that get registers"),
    ("allocate",        "tidy_moves",      "the moves to tidy are the allocator's"),
    ("tidy_moves",      "skip_jumps",      "lifting an edge's moves leaves a block that only jumps"),
    ("drop_keeps",      "skip_jumps",      "so does dropping the keeps of the variables that die on an edge"),
    ("allocate",        "peephole",        "its rewrites depend on the registers, and it may move code next to flags"),
    ("tidy_moves",      "drop_keeps",      "a keep may go only if a register holds the value, which no later pass may change"),
    ("peephole",        "drop_keeps",      "it overwrites registers earlier than the allocator did"),
    ("drop_keeps",      "lay_out_frame",   "a slot that loses all its keeps takes no room"),
    ("lay_out_frame",   "duplicate_tails", "a return is copied with its epilogue, and counts for its size"),
    ("lay_out_frame",   "predicate",       "an arm with a prologue or an epilogue cannot be predicated"),
    ("skip_jumps",      "lay_out_blocks",  "blocks are ordered once no pass removes any"),
    ("duplicate_tails", "lay_out_blocks",  "blocks are ordered once no pass removes any"),
    ("predicate",       "lay_out_blocks",  "blocks are ordered once no pass removes any"),
    ("lay_out_blocks",  "finish",          "a branch's form depends on its distance, and on which edge falls through"),
    ("finish",          "schedule",        "it adds and fuses instructions, which need slots too"),
    ("schedule",        "bundle",          "it packs only neighbours, and nothing may reorder a bundle"),
    ("bundle",          "place_nops",      "whether a stop has an address is known only in the final code"),
];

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

    /// Whether code can be made without it.
    pub fn is_optional(self) -> bool {
        match self {
            Step::Optimise(pass) => !pass.levels.contains(&opt::Level::None),
            Step::Machine(pass) => !pass.is_required,
            _ => false,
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
