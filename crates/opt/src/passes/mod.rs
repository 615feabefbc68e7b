//! The table of passes, in the order in which they run.

mod answer_queries;
mod build_frame;
mod combine;
mod combine_bytes;
mod convert_branches;
mod dead_code;
mod dead_stores;
mod divide;
mod elide_copies;
mod expand_checks;
mod expect;
mod hoist;
mod inline;
mod library_calls;
mod merge_tests;
mod number_values;
mod predict;
mod promote;
mod propagate_conditions;
mod propagate_constants;
mod prove_checks;
mod reduce_strength;
mod remove_loops;
mod rotate_loops;
mod share_slots;
mod simplify_cfg;
mod sink;
mod sink_stores;
mod split_reads;
mod tabulate_switches;
mod tail_calls;
mod thread_jumps;
mod unroll;
mod unswitch;
mod vectorise_loops;
mod widen_counters;

use crate::{Context, Level};
use ir::Editor;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stage {
    /// Makes a function small and plain, before its callers decide whether to inline it.
    Early,
    /// Makes it fast. What these passes do would only hinder a caller's.
    Late,
}

pub struct Pass {
    pub name: &'static str,
    pub run: fn(&mut Editor, &Context),
    pub stage: Stage,
    pub levels: &'static [Level],
}

const ALL: &[Level] = &[Level::None, Level::Debug, Level::Speed, Level::Size];
const OPTIMISED: &[Level] = &[Level::Debug, Level::Speed, Level::Size];
/// For passes that make code larger.
const FAST: &[Level] = &[Level::Debug, Level::Speed];
/// For passes that take away stops, frames or variables.
const UNSEEN: &[Level] = &[Level::Speed, Level::Size];
/// For passes that do both, and let memory lag behind the source.
const LAGGING: &[Level] = &[Level::Speed];

macro_rules! passes {
    ($($stage:ident $name:ident $levels:expr;)*) => {
        &[$(Pass { name: stringify!($name), run: $name::$name, stage: Stage::$stage, levels: $levels }),*]
    };
}

/// A pass that runs more than once has a row for each time.
pub const PASSES: &[Pass] = passes! {
    Early promote              OPTIMISED;
    Early expect               OPTIMISED;
    Early combine              OPTIMISED;
    Early simplify_cfg         OPTIMISED;
    Early inline               ALL;
    Early promote              OPTIMISED;
    Early prove_checks         OPTIMISED;
    Early propagate_constants  OPTIMISED;
    Early simplify_cfg         OPTIMISED;
    Early elide_copies         &[Level::Debug];
    Early number_values        OPTIMISED;
    Early combine              OPTIMISED;
    Early merge_tests          OPTIMISED;
    Early propagate_conditions OPTIMISED;
    Early thread_jumps         OPTIMISED;
    Early prove_checks         OPTIMISED;
    Early build_frame          ALL;
    Early dead_code            OPTIMISED;
    Early simplify_cfg         OPTIMISED;
    Late  answer_queries       OPTIMISED;
    Late  library_calls        OPTIMISED;
    Late  rotate_loops         FAST;
    Late  simplify_cfg         FAST;
    Late  unroll               FAST;
    Late  combine              OPTIMISED;
    Late  divide               OPTIMISED;
    Late  propagate_conditions OPTIMISED;
    Late  thread_jumps         OPTIMISED;
    Late  simplify_cfg         OPTIMISED;
    Late  promote              OPTIMISED;
    Late  tabulate_switches    OPTIMISED;
    Late  convert_branches     OPTIMISED;
    Late  hoist                OPTIMISED;
    Late  number_values        OPTIMISED;
    Late  unswitch             &[Level::Speed];
    Late  dead_stores          UNSEEN;
    Late  sink_stores          LAGGING;
    Late  widen_counters       OPTIMISED;
    Late  vectorise_loops      LAGGING;
    Late  reduce_strength      FAST;
    Late  combine_bytes        OPTIMISED;
    Late  combine              OPTIMISED;
    Late  split_reads          &[Level::Debug];
    Late  dead_code            OPTIMISED;
    Late  remove_loops         UNSEEN;
    Late  predict              OPTIMISED;
    Late  sink                 OPTIMISED;
    Late  simplify_cfg         OPTIMISED;
    Late  expand_checks        ALL;
    Late  tail_calls           UNSEEN;
    Late  share_slots          UNSEEN;
};

impl Context<'_> {
    /// The passes of a stage that this level runs.
    pub fn passes(&self, stage: Stage) -> impl Iterator<Item = &'static Pass> + use<> {
        let level = self.level;
        PASSES.iter().filter(move |pass| pass.stage == stage && pass.levels.contains(&level))
    }
}
