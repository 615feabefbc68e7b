//! Compares two stopped programs. Above `-Og` a local may be unavailable, and a frame may be missing: that of a tail
//! call, or of an inlined call at its first address.

use super::gdb::{Frame, Gdb, describe};
use super::{Pair, shows_everything};
use crate::fuzz::generator::{Place, Program};
use anyhow::{Result, anyhow, bail, ensure};

/// A frame, and what its places show.
struct View {
    frame: Frame,
    places: Vec<Place>,
    values: Vec<String>,
}

pub fn compare(pair: &mut Pair) -> Result<()> {
    let may_hide = !shows_everything(pair.level);
    let (truth, shown) = (pair.reference.backtrace()?, pair.candor.backtrace()?);
    let stacks = format!("the program shows at {}, and is at {}", describe(&shown), describe(&truth));
    ensure!(shown == truth || may_hide && !shown.is_empty(), stacks);
    pair.tally.add("frames missing", truth.len().saturating_sub(shown.len()));
    let (expected, found) =
        (look(&mut pair.reference, pair.program, truth)?, look(&mut pair.candor, pair.program, shown)?);
    let right = judge_frames(&expected, &found, may_hide).map_err(|error| anyhow!("{error}\n{stacks}"))?;
    pair.tally.add("locals right", right);
    pair.tally.add("locals looked at", expected.iter().map(|view| view.values.len()).sum());

    let globals = &pair.program.globals;
    let values = pair.reference.values(0, globals)?.into_iter().zip(pair.candor.values(0, globals)?);
    for (Place { text, .. }, (truth, shown)) in globals.iter().zip(values) {
        ensure!(shown == truth, "the global `{text}` shows {shown} and should be {truth}\n{stacks}");
    }
    Ok(())
}

fn look(gdb: &mut Gdb, program: &Program, frames: Vec<Frame>) -> Result<Vec<View>> {
    let view = |(index, frame): (usize, Frame)| {
        let places = program.line(&frame.file, frame.line).map_or_else(Vec::new, |line| line.locals.clone());
        Ok(View { values: gdb.values(index, &places)?, frame, places })
    };
    frames.into_iter().enumerate().map(view).collect()
}

/// Pairs each frame that is shown with a true one, in order. In a recursion there may be several ways to try.
fn judge_frames(expected: &[View], found: &[View], may_hide: bool) -> Result<usize> {
    let Some((first, rest)) = found.split_first() else { return Ok(0) };
    let candidates = (0..expected.len()).filter(|&index| expected[index].frame == first.frame);
    let verdicts = candidates.map(|index| {
        Ok(judge(&expected[index], first, may_hide)? + judge_frames(&expected[index + 1..], rest, may_hide)?)
    });
    let best = verdicts.reduce(|best: Result<usize>, other| best.or_else(|error| other.map_err(|_| error)));
    best.unwrap_or_else(|| bail!("the frame of `{}` at line {} is false", first.frame.function, first.frame.line))
}

/// Gives how many values are right.
fn judge(expected: &View, found: &View, may_hide: bool) -> Result<usize> {
    let mut right = 0;
    for (Place { text, .. }, (truth, shown)) in found.places.iter().zip(expected.values.iter().zip(&found.values)) {
        let is_unavailable = ["optimized out", "No symbol", "Cannot resolve"].iter().any(|words| shown.contains(words));
        let Frame { function, line, .. } = &found.frame;
        ensure!(
            shown == truth || may_hide && is_unavailable,
            "`{text}` shows {shown} and should be {truth}, in `{function}` at line {line}"
        );
        right += usize::from(shown == truth);
    }
    Ok(right)
}
