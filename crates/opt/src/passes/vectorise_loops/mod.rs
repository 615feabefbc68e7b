//! Loop vectorisation: runs several iterations of a counted loop at once, one in each lane of a vector.
//!
//! The vector loop goes before the old one, which stays for the last iterations and for arrays that overlap.
//!
//! - `shape` finds what the loop counts, adds up and touches.
//! - `recipe` gives one iteration as operations on lanes, each as narrow as it can be.
//! - `emit` writes the tests at run time, and the new loop.
//! - `ending` passes the old loop by when no iteration is left.
//!
//! Needs a loop that is rotated and has no branch left inside, and counters as wide as an address.

mod emit;
mod ending;
mod recipe;
mod shape;

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::loop_shape::Nest;
use ir::Editor;
use recipe::Recipe;
use shape::Shape;

pub fn vectorise_loops(editor: &mut Editor, context: &Context) {
    if context.costs.vector_bits == 0 {
        return;
    }
    let Some(nest) = Nest::with_preheaders(editor) else { return };
    let loops = nest.shapes(editor);
    let plan = |simple| {
        let shape = Shape::of(editor, simple, context.pointer())?;
        Some((Recipe::of(editor, &shape, context)?, shape))
    };
    let plans: Vec<_> = loops.iter().filter_map(plan).collect();
    if plans.is_empty() {
        return;
    }
    let aliases = Aliases::new(editor, context);
    let hazards: Vec<_> = plans.iter().map(|(_, shape)| shape.hazards(editor, &aliases)).collect();
    let mut endings = Vec::new();
    for ((recipe, shape), hazards) in plans.iter().zip(hazards) {
        endings.extend(emit::emit(editor, shape, recipe, &hazards).map(|ending| (ending, shape)));
    }
    endings.into_iter().for_each(|(ending, shape)| ending.close(editor, shape));
}
