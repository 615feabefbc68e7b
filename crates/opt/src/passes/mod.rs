//! The table of passes, in the order in which they run.

mod combine;
mod dead_code;
mod expect;
mod inline;
mod predict;
mod promote;
mod simplify_cfg;
mod thread_jumps;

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

macro_rules! passes {
    ($($stage:ident $name:ident $levels:expr;)*) => {
        &[$(Pass { name: stringify!($name), run: $name::$name, stage: Stage::$stage, levels: $levels }),*]
    };
}

/// A pass that runs more than once has a row for each time.
pub const PASSES: &[Pass] = passes! {
    Early promote OPTIMISED;
    Early expect OPTIMISED;
    Early combine OPTIMISED;
    Early simplify_cfg OPTIMISED;
    Early inline ALL;
    Early promote OPTIMISED;
    Early simplify_cfg OPTIMISED;
    Early combine OPTIMISED;
    Early thread_jumps OPTIMISED;
    Early simplify_cfg OPTIMISED;
    Early dead_code OPTIMISED;
    Late predict OPTIMISED;
};

impl Context<'_> {
    /// The passes of a stage that this level runs.
    pub fn passes(&self, stage: Stage) -> impl Iterator<Item = &'static Pass> + use<> {
        let level = self.level;
        PASSES.iter().filter(move |pass| pass.stage == stage && pass.levels.contains(&level))
    }
}
