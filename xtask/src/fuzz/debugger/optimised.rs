//! Runs above `-Og`, where steps need not go as in an unoptimised build. Each stops at one line, where nothing may be
//! wrong, and edits a scalar. That must be refused, or change what it changes in the reference.

use super::gdb::describe;
use super::{Pair, state};
use crate::fuzz::generator::{Place, Program};
use anyhow::{Result, ensure};

const RUNS: usize = 8;

pub fn play(pair: &mut Pair) -> Result<()> {
    (0..RUNS).try_for_each(|_| run(pair))
}

fn run(pair: &mut Pair) -> Result<()> {
    pair.reset()?;
    let number = pair.break_on_some_line()?;
    pair.both("run")?;
    pair.both("delete")?;
    // gdb moves a breakpoint from a line without stops to the next.
    if pair.candor.backtrace()?.first().is_none_or(|frame| frame.line != number) {
        return Ok(());
    }
    let frames = pair.reference.backtrace()?;
    ensure!(!frames.is_empty(), "it stops at line {number}, which the source does not reach");
    state::compare(pair)?;
    pair.tally.add("stops", 1);

    let locals = &pair.program.files[0].lines[number - 1].locals;
    let scalars: Vec<_> = locals.iter().filter(|place| is_promoted(pair.program, place)).collect();
    let Some(Place { text, edit_limit, .. }) = pair.random.choice(scalars) else { return Ok(()) };
    let command = format!("set var {text} = {}", pair.random.u32(..*edit_limit));
    if !pair.candor.act(&command)?.is_empty() {
        pair.tally.add("edits refused", 1);
        return Ok(());
    }
    pair.reference.act(&command)?;
    pair.tally.add("edits", 1);
    state::compare(pair)
        .and_then(|()| pair.compare_output())
        .map_err(|error| error.context(format!("after `{command}` at {}", describe(&frames))))
}

/// An edit of memory may be missed, which no optimiser can prevent.
fn is_promoted(program: &Program, place: &Place) -> bool {
    let is_name = place.text.chars().all(|character| character.is_ascii_alphanumeric());
    is_name && place.edit_limit > 0 && !program.files[0].text().contains(&format!("&{}", place.text))
}
