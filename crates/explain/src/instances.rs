//! Follows the variables of one copy of a source function, address by address.

use crate::Question;
use crate::causes::{Cause, Causes, is_label, tidy};
use crate::journal::INPUT;
use crate::places::Kind;
use body::source::dwarf::{DW_ATE_unsigned, DW_ATE_unsigned_char};
use body::source::{Declaration, Entry, File, Global, Scope, Source, Storage, Variable};
use body::{Loc, Piece, Position};
use debug::{Account, Description, Location, Loss, Region, RegionKind, Whereabouts};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::ops::Range;

/// A function on its own, or where it was inlined.
pub struct Instance {
    pub function: Scope,
    /// The function of the object that holds the code.
    pub symbol: String,
    /// The lines of the calls that it was inlined at, from the innermost.
    pub calls: Vec<u32>,
    pub code: Vec<Instruction>,
    pub lanes: Vec<Lane>,
}

pub struct Instruction {
    pub offset: u32,
    pub label: Option<String>,
    pub text: String,
    /// For the code of an inlined call, that of the call.
    pub line: Option<(File, u32)>,
    /// A breakpoint on a line goes here: the stop's index.
    pub stop: Option<u32>,
}

pub struct Lane {
    pub name: String,
    pub declared: u32,
    /// By positions in the code. The variable is out of scope between them.
    pub stretches: Vec<(Range<usize>, Status)>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct Status {
    pub available: bool,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

/// One function of the object.
pub struct Survey<'a> {
    pub question: Question<'a>,
    pub causes: Causes<'a>,
    pub description: &'a Description,
    pub probe: &'a emit::Probe<'a>,
}

impl Status {
    fn at(kind: Kind, location: String) -> Status {
        Status { available: true, kind, location: Some(location), cause: None }
    }

    fn lost(cause: Cause) -> Status {
        Status { available: false, kind: Kind::Unavailable, location: None, cause: Some(cause) }
    }

    /// The location, or the cause and its pass.
    pub fn detail(&self) -> String {
        match (&self.cause, &self.location) {
            (Some(cause), _) => format!("{} [{}]", cause.text, cause.pass),
            (_, Some(location)) if self.kind == Kind::Caller => format!("{location}, if the caller still has it"),
            (_, location) => location.clone().unwrap_or_default(),
        }
    }
}

impl Lane {
    pub fn at(&self, position: usize) -> Option<&Status> {
        let (range, status) = self.stretches.get(self.stretches.partition_point(|it| it.0.end <= position))?;
        range.contains(&position).then_some(status)
    }

    fn new(declaration: &Declaration, code: &[Instruction], region: &Region, status: impl Fn(u32) -> Status) -> Lane {
        let mut stretches: Vec<(Range<usize>, Status)> = Vec::new();
        let position = |offset| code.partition_point(|it| it.offset < offset);
        for index in region.ranges.iter().flat_map(|range| position(range.start)..position(range.end)) {
            match (stretches.last_mut(), status(code[index].offset)) {
                (Some((range, last)), status) if range.end == index && *last == status => range.end += 1,
                (_, status) => stretches.push((index..index + 1, status)),
            }
        }
        Lane { name: declaration.name.clone(), declared: declaration.line, stretches }
    }
}

impl Survey<'_> {
    pub fn instances(&self) -> Vec<Instance> {
        let (regions, records) = (&self.description.regions, &self.causes.finished.function.body.records);
        let mut pieces = FxHashMap::<_, Vec<Piece>>::default();
        records
            .pieces
            .iter()
            .for_each(|(piece, it)| pieces.entry((it.variable, it.inlined_at)).or_default().push(piece));
        let lines = self.lines();
        let mut instances = FxHashMap::default();
        for (index, region) in regions.iter().enumerate() {
            let call = self.account().instances[index];
            if let RegionKind::Function(function) | RegionKind::Inlined(function, _) = region.kind
                && self.question.wants_function(self.source(), function)
            {
                let symbol =
                    self.causes.speller.unit.symbols[self.causes.finished.function.symbol].demangled().into_owned();
                let calls = self.outwards(call).map(|position| position.line).collect();
                let code = self.code(region, call, &lines);
                instances.insert(call, (index, Instance { function, symbol, calls, code, lanes: Vec::new() }));
            }
            let (RegionKind::Function(scope) | RegionKind::Inlined(scope, _) | RegionKind::Block(scope)) = region.kind
            else {
                continue;
            };
            let Some((_, Instance { code, lanes, .. })) = instances.get_mut(&call) else { continue };
            for (variable, whereabouts) in &region.variables {
                let declaration = &self.source().variables[*variable].declaration;
                let pieces = pieces.get(&(*variable, call)).map_or(&[][..], Vec::as_slice);
                let status = |offset| self.status(*variable, whereabouts, pieces, offset);
                let is_wanted = self.question.wants_name(&declaration.name);
                lanes.extend(is_wanted.then(|| Lane::new(declaration, code, region, status)));
            }
            let statics = self.probe.statics(scope).filter(|it| self.question.wants_name(&it.declaration.name));
            lanes.extend(statics.map(|it| Lane::new(&it.declaration, code, region, |_| self.static_status(it))));
        }
        let mut instances: Vec<_> = instances.into_values().collect();
        instances.sort_by_key(|entry| entry.0);
        instances.into_iter().map(|entry| entry.1).collect()
    }

    fn source(&self) -> &Source {
        &self.causes.speller.unit.source
    }

    fn account(&self) -> &Account {
        &self.causes.finished.account
    }

    /// A position, and then the calls that it was inlined at.
    fn outwards(&self, loc: Option<Loc>) -> impl Iterator<Item = Position> {
        let positions = &self.causes.finished.function.body.records.positions;
        std::iter::successors(loc.map(|loc| positions[loc]), |position| position.inlined_at.map(|call| positions[call]))
    }

    /// For each offset: its position, and its stop if a breakpoint goes there.
    fn lines(&self) -> FxHashMap<u32, (Loc, Option<u32>)> {
        let (code, extents) = (&self.causes.finished.function.body.code, &self.causes.encoded.extents);
        let insts = code.all_insts().filter(|&inst| !extents[inst].is_empty());
        let own = insts.filter_map(|inst| Some((extents[inst].start, (code[inst].loc?, None))));
        let stops =
            self.account().stops.iter().map(|(offset, stop)| (*offset, (stop.loc, stop.leads.then_some(stop.index))));
        own.chain(stops).collect()
    }

    fn code(&self, region: &Region, call: Option<Loc>, lines: &FxHashMap<u32, (Loc, Option<u32>)>) -> Vec<Instruction> {
        let listing = &self.causes.encoded.listing;
        let position = |offset| listing.partition_point(|line| line.0 < offset);
        let (mut code, mut label) = (Vec::<Instruction>::new(), None);
        for (offset, text) in
            region.ranges.iter().flat_map(|range| &listing[position(range.start)..position(range.end)])
        {
            if is_label(text) {
                label = Some(label.map_or(String::new(), |earlier| earlier + " ") + &tidy(text));
                continue;
            }
            let (loc, stop) = lines.get(offset).map_or((None, None), |&(loc, stop)| (Some(loc), stop));
            let own = self.outwards(loc).enumerate().find(|(_, position)| position.inlined_at == call);
            let line = own.map(|(_, position)| (position.file, position.line)).filter(|line| line.1 != 0);
            let is_first = code.last().is_none_or(|last| last.offset != *offset);
            let stop = stop.filter(|_| is_first && own.is_some_and(|(depth, _)| depth == 0));
            code.push(Instruction { offset: *offset, label: label.take(), text: tidy(text), line, stop });
        }
        code
    }

    fn status(&self, variable: Variable, whereabouts: &Whereabouts, pieces: &[Piece], offset: u32) -> Status {
        let speller = self.causes.speller;
        let Some(location) = location_at(whereabouts, offset) else { return Status::lost(self.cause(pieces, offset)) };
        let text = speller.location(location, is_unsigned(self.source(), self.source().variables[variable].ty));
        if !self.probe.can_write(self.causes.finished.function.symbol, location) {
            let text = format!("it is {text}, which DWARF cannot say so that gdb and lldb both get it right");
            return Status::lost(Cause::new("inexpressible", "write", text));
        }
        Status::at(speller.kind(location), text)
    }

    fn cause(&self, pieces: &[Piece], offset: u32) -> Cause {
        let function = &self.causes.finished.function;
        let loss = |&piece: &Piece| {
            let history = self.account().losses.get(&piece)?;
            Some((piece, history[..history.partition_point(|entry| entry.0 <= offset)].last()?.1.as_ref()))
        };
        let tracked: Vec<(Piece, Option<&Loss>)> = pieces.iter().filter_map(loss).collect();
        let is_lost = |entry: &&(Piece, Option<&Loss>)| entry.1.is_some_and(|loss| *loss != Loss::Unassigned);
        let has_memory = |&piece: &Piece| {
            function.body.records.pieces[piece].home.is_some_and(|home| function.frame.addresses[home.slot].is_some())
        };
        match (tracked.iter().find(is_lost), &tracked[..]) {
            (Some(&(piece, Some(loss))), [_]) => self.causes.of(piece, loss),
            (Some(&(piece, Some(loss))), _) => {
                let (cause, data) = (self.causes.of(piece, loss), &function.body.records.pieces[piece]);
                let last = data.offset.saturating_add(data.size).saturating_sub(1);
                Cause { text: format!("bytes {}-{last}: {}", data.offset, cause.text), ..cause }
            }
            _ if pieces.is_empty() => Cause::new("discarded", INPUT.1, "the input gives it no location"),
            (_, []) if pieces.iter().any(has_memory) => {
                Cause::new("later", "lay_out_frame", "the prologue has not yet stored it in its slot")
            }
            (_, []) => {
                Cause::new("unassigned", "lay_out_frame", "no code that can run assigns it, so it has no memory")
            }
            _ if tracked.iter().all(|entry| entry.1.is_some()) => self.causes.of(tracked[0].0, &Loss::Unassigned),
            _ => Cause::new("moved", "locate", "this instruction runs ahead of the source or behind it"),
        }
    }

    fn static_status(&self, global: &Global) -> Status {
        match (global.storage, self.probe.is_in_memory(global)) {
            (Storage::At(symbol, _), Some(true)) => {
                Status::at(Kind::Memory, format!("[&{}]", self.causes.speller.unit.symbols[symbol].demangled()))
            }
            (_, Some(_)) => Status::at(Kind::Constant, "its initial value".into()),
            (Storage::At(..), None) => {
                Status::lost(Cause::new("deleted", "write", "no code uses it, so the object leaves it out"))
            }
            (_, None) => Status::lost(Cause::new("discarded", INPUT.1, "the input gives it no location")),
        }
    }
}

fn location_at(whereabouts: &Whereabouts, offset: u32) -> Option<&Location> {
    match whereabouts {
        Whereabouts::Always(location) => Some(location),
        Whereabouts::Ranges(ranges) => {
            let (range, location) = ranges.get(ranges.partition_point(|entry| entry.0.end <= offset))?;
            range.contains(&offset).then_some(location)
        }
    }
}

fn is_unsigned(source: &Source, ty: Option<Entry>) -> bool {
    ty.and_then(|ty| source.encoding(ty)).is_some_and(|it| [DW_ATE_unsigned, DW_ATE_unsigned_char].contains(&it))
}
