//! Loop vectorisation: runs several iterations of a counted loop at once, one in each lane of a vector.
//!
//! The vector loop goes before the old one, which stays for the last iterations and for arrays that overlap.
//!
//! - `shape` finds what the loop counts, adds up and touches.
//! - `recipe` gives one iteration as operations on lanes, each as narrow as it can be.
//! - `guard` writes the tests at run time, `emit` the new loop, and `access` its loads and stores.
//! - `idiom` writes a call instead, for a loop that only fills or copies.
//! - `ending` passes the old loop by when no iteration is left.
//!
//! Needs a loop that is rotated and has no branch left inside, and counters as wide as an address.

mod access;
mod emit;
mod ending;
mod guard;
mod idiom;
mod recipe;
mod shape;

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::loop_shape::Nest;
use idiom::Idiom;
use ir::Editor;
use recipe::Recipe;
use shape::Shape;

enum Plan {
    Call(Idiom),
    Vectors(Recipe),
}

pub fn vectorise_loops(editor: &mut Editor, context: &Context) {
    if context.costs.vector_bits == 0 {
        return;
    }
    let Some(nest) = Nest::with_preheaders(editor) else { return };
    let loops = nest.shapes(editor);
    let plan = |simple| {
        let shape = Shape::of(editor, simple, context.pointer())?;
        let call = Idiom::of(editor, &shape, context).map(Plan::Call);
        Some((call.or_else(|| Recipe::of(editor, &shape, context).map(Plan::Vectors))?, shape))
    };
    let plans: Vec<_> = loops.iter().filter_map(plan).collect();
    if plans.is_empty() {
        return;
    }
    let aliases = Aliases::new(editor, context);
    let hazards: Vec<_> = plans.iter().map(|(_, shape)| shape.hazards(editor, &aliases)).collect();
    let mut endings = Vec::new();
    for ((plan, shape), hazards) in plans.iter().zip(hazards) {
        let ending = match plan {
            Plan::Call(idiom) => idiom.emit(editor, shape, !hazards.is_empty()),
            Plan::Vectors(recipe) => emit::emit(editor, shape, recipe, &hazards),
        };
        endings.extend(ending.map(|ending| (ending, shape)));
    }
    endings.into_iter().for_each(|(ending, shape)| ending.close(editor, shape));
}
