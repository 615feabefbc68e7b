//! Fields and globals that change with the time, such as a statistic that a server's timer resets.
//!
//! Runs of the reference may agree on such a field at one hit by chance. So once two runs have agreed on it somewhere and
//! a later one has not, it is left out everywhere.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::dwarf::{Cell, Shape, Variable};
use crate::inspect::{Cells, Value};
use crate::trace::Stream;

/// Each is known by the size of its structure and its path there, or, outside a structure, by its variable's name too.
#[derive(Default)]
pub struct Restless(BTreeSet<(u64, String, String)>);

impl Restless {
    /// Keeps of a truth what later runs agree with.
    pub fn narrow(&mut self, truth: &mut Option<Stream>, later: Option<Stream>) {
        *truth = truth.take().zip(later).and_then(|(truth, later)| {
            self.learn(&truth, &later);
            truth.common(&later)
        });
    }

    /// Notes what `truth` has and later runs lack.
    pub fn learn(&mut self, truth: &Stream, later: &Stream) {
        let frames = truth.hits.iter().zip(&later.hits).flat_map(|(old, new)| old.frames.iter().zip(&new.frames));
        for (old, new) in frames.filter(|(old, new)| old.site() == new.site()) {
            for (variable, value) in &old.variables {
                let Some((shape, cells)) = memory(variable, value) else { continue };
                let known = match new.find(variable).and_then(|(variable, value)| memory(variable, value)) {
                    Some((_, again)) => cells.agreement(again),
                    None if variable.shape.pointee.is_none() => 0,
                    // The pointer itself has changed, which says nothing of the fields.
                    None => continue,
                };
                let lost = shape.cells.iter().enumerate().filter(|(at, _)| (cells.known & !known) >> at & 1 == 1);
                self.0.extend(lost.map(|(_, cell)| key(variable, shape, cell)));
            }
        }
    }

    pub fn forget_in(&self, stream: &mut Stream) {
        let frames = stream.hits.iter_mut().filter(|_| !self.0.is_empty()).flat_map(|hit| &mut hit.frames);
        for frame in frames {
            frame.variables.retain_mut(|(variable, value)| {
                let Some((shape, cells)) = memory(variable, value) else { return true };
                let is_restless = |&at: &usize| {
                    let cell = &shape.cells[at];
                    self.0.iter().any(|(size, owner, path)| {
                        (*size, &**owner, path) == (shape.size, self::owner(variable, cell), &cell.path)
                    })
                };
                let mask = (0..shape.cells.len()).filter(is_restless).fold(0, |mask, at| mask | 1 << at);
                if cells.known & mask != 0 {
                    let Value { own, pointee, .. } = Arc::make_mut(value);
                    let cells = if variable.shape.pointee.is_some() { pointee } else { own };
                    cells.known &= !mask;
                }
                value.own.known != 0
            });
        }
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.0.iter().map(|(_, owner, path)| format!("{owner}{}", path.trim_start_matches('.'))).collect()
    }
}

/// The part of a value that is outside its frame.
fn memory<'v>(variable: &'v Variable, value: &'v Value) -> Option<(&'v Shape, &'v Cells)> {
    match &variable.shape.pointee {
        Some(pointee) => (!value.pointee.words.is_empty()).then_some((pointee, &value.pointee)),
        None => (variable.line == 0).then_some((&variable.shape, &value.own)),
    }
}

fn owner<'v>(variable: &'v Variable, cell: &Cell) -> &'v str {
    if cell.path.starts_with('.') { "" } else { variable.name }
}

fn key(variable: &Variable, shape: &Shape, cell: &Cell) -> (u64, String, String) {
    (shape.size, owner(variable, cell).to_owned(), cell.path.clone())
}
