//! Puts each loss into words, and names the pass behind it.

use crate::journal::{Fate, History, INPUT, Pass};
use crate::places::Speller;
use crate::report::Finished;
use body::{Piece, Value};
use debug::{Lack, Location, Loss};
use ir::Op;
use mir::{InstId, Place, Role, Traits};
use serde::Serialize;

pub const NOT_YET_ASSIGNED: &str = "not assigned yet";

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct Cause {
    /// One word, for programs. `docs/explaining.md` lists them.
    pub reason: &'static str,
    pub pass: &'static str,
    pub text: String,
    /// The offset of the instruction that the text speaks of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<u32>,
}

impl Cause {
    pub fn new(reason: &'static str, pass: &'static str, text: impl Into<String>) -> Cause {
        Cause { reason, pass, text: text.into(), instruction: None }
    }
}

pub struct Causes<'a> {
    pub speller: Speller<'a>,
    pub finished: &'a Finished,
    pub encoded: &'a mir::Encoded,
    pub history: &'a History,
}

impl Causes<'_> {
    pub fn of(&self, piece: Piece, loss: &Loss) -> Cause {
        let past = self.history.pieces.get(&piece);
        let bound_by = past.and_then(|past| past.bound_by).unwrap_or(INPUT).1;
        match *loss {
            Loss::Unassigned => Cause::new("unassigned", bound_by, NOT_YET_ASSIGNED),
            Loss::PartlyAssigned => Cause::new("unassigned", bound_by, "not assigned on every path to here"),
            Loss::Scattered { is_one_value: true } => {
                Cause::new("paths", "allocate", "the paths that lead here leave it in different places")
            }
            Loss::Scattered { .. } => Cause::new(
                "paths",
                bound_by,
                "the paths that lead here give it different values, and no later code needs them in one place",
            ),
            Loss::Discarded(block) => {
                let author = past.and_then(|past| past.discards.get(&block).or(past.discards.values().max()));
                discarded(*author.unwrap_or(&INPUT), bound_by)
            }
            Loss::Overwritten { by, ref was, deleted } => self.overwritten(by, &was.clone().into_place(), deleted),
            Loss::Missing { value, culprit, lack } => self.missing(value, culprit, lack),
            Loss::Unfound => Cause::new("inexpressible", "locate", "the search for a way to compute it gave up"),
        }
    }

    fn overwritten(&self, by: InstId, was: &Location, deleted: Option<Value>) -> Cause {
        let (inst, place) = (&self.finished.function.body.code[by], self.speller.location(was, false));
        let is_it = |reg: mir::Reg| match (reg.place, was) {
            (Place::Register(register), &Location::Register(number)) => {
                self.speller.machine.register(register).dwarf == number
            }
            _ => false,
        };
        let (pass, act) = match () {
            () if inst.traits.contains(Traits::CALL) => ("allocate", "clobbers"),
            () if inst.traits.contains(Traits::FRAME) => ("lay_out_frame", "restores"),
            () if inst.uses().any(|reg| matches!(reg.role, Role::Tied(_)) && is_it(reg)) => {
                ("two_address", "puts its result in")
            }
            () => ("allocate", "reuses"),
        };
        let quoted = self.quote(by);
        let cause = match (deleted.map(|value| self.fate(value)), was) {
            (Some(fate @ Fate { deleted_by: Some((_, pass)), .. }), Location::Computed(_)) => {
                let text =
                    format!("{}; it was computed as {place} until {quoted} overwrote an operand", deletion(fate));
                Cause::new("deleted", pass, text)
            }
            (_, Location::Computed(_)) => {
                let text = format!("it is dead; it was computed as {place} until {quoted} overwrote an operand");
                Cause::new("overwritten", pass, text)
            }
            _ => Cause::new("overwritten", pass, format!("it is dead, and {quoted} {act} {place}")),
        };
        Cause { instruction: Some(self.encoded.extents[by].start), ..cause }
    }

    fn missing(&self, value: Value, culprit: Value, lack: Lack) -> Cause {
        let (fate, ghosts) = (self.fate(value), &self.finished.function.ghosts);
        let deleted_by = fate.deleted_by.unwrap_or(INPUT).1;
        let deleted = |obstacle: &str| Cause::new("deleted", deleted_by, format!("{}, and {obstacle}", deletion(fate)));
        let inexpressible = |pass, text| Cause::new("inexpressible", pass, text);
        match (lack, value == culprit, ghosts.get(culprit).map_or(Op::Unknown, |ghost| ghost.op)) {
            (Lack::Later(inst), is_itself, _) => {
                let (fate, quoted) = (self.fate(culprit), self.quote(inst));
                let what = if is_itself { "its value" } else { "an operand of its value" };
                let (pass, text) = match fate.delayed_by.or(fate.deleted_by) {
                    Some(INPUT) => (INPUT.1, format!("the input binds it before {quoted} defines {what}")),
                    Some((_, pass)) => (pass, format!("the code for {what} was moved down, to {quoted}")),
                    None => ("place_stops", format!("the line's address is before {quoted}, which computes {what}")),
                };
                Cause { instruction: Some(self.encoded.extents[inst].start), ..Cause::new("later", pass, text) }
            }
            (Lack::Gone, true, _) => {
                Cause::new("overwritten", "allocate", "its value is dead, and nothing holds it any more")
            }
            (Lack::Gone, false, _) => deleted("an operand is no longer held anywhere"),
            (_, _, Op::Undef) => Cause::new("unassigned", "promote", "its value comes from an uninitialised variable"),
            (_, _, Op::Slot(_)) => inexpressible("promote", "it points to a variable that is no longer in memory"),
            (_, _, Op::Address(..) | Op::ThreadLocal(_)) => inexpressible(
                fate.deleted_by.map_or("select", |pass| pass.1),
                "it is an address that only the loader knows",
            ),
            (Lack::Uncomputable, true, Op::Param(_)) => Cause::new(
                "deleted",
                fate.deleted_by.map_or("select", |pass| pass.1),
                "the code never reads the parameter",
            ),
            (Lack::Uncomputable, true, _) => deleted("a debugger cannot redo that"),
            (Lack::Uncomputable, false, op) => deleted(&format!(
                "a debugger cannot redo the {} that it needs",
                noun(self.fate(culprit).op.or(Some(op)))
            )),
            (Lack::Path, ..) if fate.is_duplicated => {
                Cause::new("paths", deleted_by, "its code was duplicated, and no trace is left of which copy ran")
            }
            (Lack::Path, ..) => deleted("no trace is left of which path or iteration gave the value"),
            (Lack::TooLong, ..) => deleted("computing it would take the debugger too many steps, or could fault"),
        }
    }

    fn fate(&self, value: Value) -> Fate {
        self.history.values.get(&value).copied().unwrap_or_default()
    }

    /// An instruction, with its offset and its line.
    fn quote(&self, inst: InstId) -> String {
        let (body, extent) = (&self.finished.function.body, &self.encoded.extents[inst]);
        let first = self.encoded.listing.partition_point(|line| line.0 < extent.start);
        let text = self.encoded.listing[first..].iter().find(|line| !is_label(&line.1)).map_or("", |line| &line.1);
        let line = body.code[inst].loc.map(|loc| body.records.positions[loc].line).filter(|&line| line != 0);
        format!("`{}` at +{}{}", tidy(text), extent.start, line.map_or(String::new(), |line| format!(" (line {line})")))
    }
}

fn discarded(pass: Pass, bound_by: &str) -> Cause {
    let text = match pass.1 {
        _ if pass == INPUT => "the input declares it unavailable",
        name if name == bound_by => "it was written as part of a wider value",
        "remove_loops" => "the loop that assigns it was removed",
        _ => "the branch that assigns it was merged away, and no trace is left of whether it ran",
    };
    Cause::new("discarded", pass.1, text)
}

fn deletion(fate: Fate) -> String {
    format!("the {} that gave its value was deleted", noun(fate.op))
}

fn noun(op: Option<Op>) -> &'static str {
    match op {
        Some(Op::Load(_)) => "load",
        Some(Op::Call | Op::Result(_)) => "call",
        Some(Op::Phi | Op::Assigned) => "merge of paths",
        Some(Op::Select) => "choice",
        Some(Op::Compare(_) | Op::FloatCompare(_)) => "comparison",
        Some(Op::Convert(ir::Conversion::Truncate)) => "truncation",
        Some(Op::Convert(_)) => "conversion",
        Some(Op::Offset) => "address arithmetic",
        Some(Op::Binary(binary)) if binary.is_division() => "division",
        Some(Op::Binary(_) | Op::Unary(_)) => "arithmetic",
        _ => "instruction",
    }
}

pub fn is_label(text: &str) -> bool {
    text.ends_with(':')
}

/// A line of a listing, on one line and with short labels.
pub fn tidy(text: &str) -> String {
    let mut parts = text.split(".Lblock");
    let start = parts.next().unwrap_or_default().to_owned();
    let text = parts.fold(start, |text, part| text + "b" + part.split_once('_').map_or(part, |halves| halves.1));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
