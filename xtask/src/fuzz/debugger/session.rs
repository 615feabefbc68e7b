//! Runs in which a user breaks, steps, edits and watches at random. After each command the two builds must have the
//! same frames and values, and in the end the same output.

use super::Pair;
use super::gdb::{Frame, Gdb, describe};
use crate::fuzz::generator::{Line, LineKind, Place, Program};
use anyhow::{Result, anyhow, bail, ensure};

const RUNS: usize = 3;
const COMMANDS: usize = 25;
/// How many changes of a watched variable are compared.
const CHANGES: usize = 5;
/// How often a debugger may pause where it is free to, before it must reach a new line.
const PAUSES: usize = 8;

struct Run<'a, 'b> {
    pair: &'a mut Pair<'b>,
    /// Where both builds are.
    frames: Vec<Frame>,
    /// Places whose edit Candor's build refused. That is right only if they are dead, so the reference got the edit,
    /// and nothing else may come to differ.
    refused: Vec<String>,
}

pub fn play(pair: &mut Pair) -> Result<()> {
    for _ in 0..RUNS {
        pair.reset()?;
        Run { pair, frames: Vec::new(), refused: Vec::new() }.play()?;
    }
    Ok(())
}

impl<'b> Run<'_, 'b> {
    fn play(mut self) -> Result<()> {
        self.go_to_breakpoint("run")?;
        for _ in 0..COMMANDS {
            match self.pair.random.u32(..20) {
                _ if self.frames.is_empty() => break,
                0 => self.go_to_breakpoint("continue")?,
                1 if self.frames.len() > 1 => self.go("finish", "next")?,
                // `until` compares addresses, whichever frame they are in.
                2 if !self.is_recursing() => self.go("until", "until")?,
                3..8 => self.edit()?,
                8..13 => self.go("next", "next")?,
                _ => self.go("step", "step")?,
            }
        }
        if !self.frames.is_empty() {
            self.watch()?;
        }
        self.pair.compare_output().map_err(|error| anyhow!("{error}{}", self.refusals()))
    }

    fn go_to_breakpoint(&mut self, command: &str) -> Result<()> {
        match self.pair.random.choice(&self.pair.program.functions) {
            Some(function) if self.pair.random.bool() => self.pair.break_on(function)?,
            // Many lines are never reached.
            _ => (0..3).try_for_each(|_| self.pair.break_on_some_line().map(drop))?,
        }
        self.pair.both(command)?;
        self.pair.both("delete")?;
        self.arrive("break", &[], "next")
    }

    fn go(&mut self, command: &str, onward: &str) -> Result<()> {
        self.pair.both(command)?;
        self.arrive(command, &self.frames.clone(), onward)
    }

    /// Brings both builds to the start of a line, and compares them there.
    fn arrive(&mut self, command: &str, before: &[Frame], onward: &str) -> Result<()> {
        let program = self.pair.program;
        let expected = settle(&mut self.pair.reference, program, before, onward)?;
        let mut found = settle(&mut self.pair.candor, program, before, onward)?;
        while found != expected && self.has_vanished(&found)? {
            self.pair.candor.act(onward)?;
            found = settle(&mut self.pair.candor, program, &found, onward)?;
        }
        let [from, to, instead] = [&self.frames, &expected, &found].map(|frames| describe(frames));
        ensure!(found == expected, "`{command}` goes to {instead}, and should go to {to}, from {from}");
        self.frames = found;
        self.pair.tally.add("moves", 1);
        self.compare_values(command)
    }

    /// Whether these frames are at a statement that even the reference has no code for, such as `x = x`.
    fn has_vanished(&mut self, frames: &[Frame]) -> Result<bool> {
        let Some(Frame { file, line, .. }) = frames.first() else { return Ok(false) };
        let is_statement = self.pair.program.line(file, *line).is_some_and(|line| line.kind == LineKind::Statement);
        Ok(is_statement && !self.pair.reference.has_code(&format!("{file}:{line}"))?)
    }

    fn is_recursing(&self) -> bool {
        self.frames[1..].iter().any(|caller| caller.function == self.frames[0].function)
    }

    fn line(&self, frame: usize) -> Option<&'b Line> {
        self.pair.program.line(&self.frames[frame].file, self.frames[frame].line)
    }

    /// The innermost frame has the globals too.
    fn places(&self, frame: usize) -> Vec<Place> {
        let locals = self.line(frame).into_iter().flat_map(|line| &line.locals);
        let places = locals.chain(self.pair.program.globals.iter().filter(|_| frame == 0));
        places.filter(|place| !self.refused.contains(&place.text)).cloned().collect()
    }

    fn compare_values(&mut self, command: &str) -> Result<()> {
        for frame in 0..self.frames.len() {
            let places = self.places(frame);
            let (expected, found) =
                (self.pair.reference.values(frame, &places)?, self.pair.candor.values(frame, &places)?);
            for (Place { text, .. }, (expected, found)) in places.iter().zip(expected.iter().zip(&found)) {
                ensure!(
                    found == expected,
                    "after `{command}`, `{text}` shows {found} and should be {expected}, in frame {frame} of {}{}",
                    describe(&self.frames),
                    self.refusals()
                );
            }
            self.pair.tally.add("values", places.len());
        }
        Ok(())
    }

    fn refusals(&self) -> String {
        self.refused.iter().map(|place| format!("; an edit of `{place}` was refused")).collect()
    }

    fn edit(&mut self) -> Result<()> {
        let frame = if self.pair.random.u32(..3) == 0 { self.pair.random.usize(..self.frames.len()) } else { 0 };
        let (mut places, Some(line)) = (self.places(frame), self.line(frame)) else { return Ok(()) };
        places.retain(|place| place.edit_limit > 0);
        // An edit is likeliest to be lost if the line at hand reads the place.
        let is_read = |place: &Place| line.text.contains(&place.text);
        if places.iter().any(is_read) && self.pair.random.bool() {
            places.retain(is_read);
        }
        let Some(place) = self.pair.random.choice(places) else { return Ok(()) };
        let command = format!("set var {} = {}", place.text, self.pair.random.u32(..place.edit_limit));
        let command = if frame == 0 { command } else { format!("frame apply level {frame} -q {command}") };
        let refusal = self.pair.candor.act(&command)?;
        if refusal.is_empty() || !line.is_always_inlined {
            // It fails in both builds if a pointer is still null.
            if self.pair.reference.act(&command)? != refusal {
                self.refused.push(place.text);
            }
        }
        self.pair.tally.add(if refusal.is_empty() { "edits" } else { "edits refused" }, 1);
        self.compare_values("set var")
    }

    /// A watchpoint stops in the middle of a line, so the run makes no more steps after it.
    fn watch(&mut self) -> Result<()> {
        let mut places = self.places(0);
        places.retain(|place| place.can_be_watched);
        let Some(Place { text, .. }) = self.pair.random.choice(places) else { return Ok(()) };
        self.pair.both(&format!("watch {text}"))?;
        for _ in 0..CHANGES {
            let expected = self.pair.reference.act("continue")?;
            let Some(value) = new_value(&expected) else { break };
            let found = self.pair.candor.act("continue")?;
            if new_value(&found) != Some(value) {
                bail!(
                    "`watch {text}` should report {value}, from {}{}:\n{found}",
                    describe(&self.frames),
                    self.refusals()
                );
            }
            self.pair.tally.add("watched changes", 1);
        }
        self.pair.both("delete").map(drop)
    }
}

/// Two unoptimised builds differ in whether they pause on a function's first line, again on the line that they were
/// on, and on a line that a call returns into. This goes on from such places, and gives the backtrace.
fn settle(gdb: &mut Gdb, program: &Program, before: &[Frame], onward: &str) -> Result<Vec<Frame>> {
    for _ in 0..PAUSES {
        let frames = gdb.backtrace()?;
        let Some(Frame { file, line, .. }) = frames.first() else { return Ok(frames) };
        match program.line(file, *line) {
            Some(Line { kind: LineKind::Opening, .. }) => gdb.act("next")?,
            // The reference has a stop at this brace only because it inlines nothing.
            Some(line) if line.is_always_inlined && line.text == "}" => gdb.act(onward)?,
            _ if before.ends_with(&frames) => gdb.act(onward)?,
            _ => return Ok(frames),
        };
    }
    gdb.backtrace()
}

fn new_value(reply: &str) -> Option<&str> {
    reply.lines().find_map(|line| line.strip_prefix("New value = "))
}
