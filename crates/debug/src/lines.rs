//! The line table, and the addresses that each scope covers.

use crate::entrances::{Address, Entrances};
use crate::scopes::{Node, Scopes};
use crate::statements::{Statement, Statements};
use crate::timeline::{Step, Timeline, keeps_its_line};
use crate::{Region, RegionKind, Row, Subject};
use body::source::{File, Label};
use body::{Block, Loc, Position, Record};
use cranelift_entity::SecondaryMap;
use mir::Encoded;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

pub struct Lines {
    pub rows: Vec<Row>,
    pub labels: FxHashMap<(Label, Option<Loc>), u32>,
    /// From the first stop that shows in the entry block, or the whole function if there is none.
    pub body: Range<u32>,
    /// By this offset the parameters that live in memory have been stored.
    pub stored: u32,
    /// Where the line depends on the path that was taken. gdb shows that of the row before.
    pub unknown: Vec<Range<u32>>,
    /// The file and line of the last row, and whether it is veiled. `None` where a new row must start.
    last_said: Option<(File, u32, bool)>,
    /// Each offset at which the innermost scope changes.
    nodes: Vec<(u32, Node)>,
    /// The second and later copies of a line's leading stop within one scope.
    copies: Vec<(Node, Range<u32>)>,
}

/// What the next address is said to be.
#[derive(Clone, Copy)]
struct Cursor {
    node: Node,
    file: File,
    line: u32,
    column: u32,
    /// The line is for gdb to show, and not for lldb, which would put a breakpoint on any row for it.
    is_veiled: bool,
}

impl Lines {
    pub fn new(subject @ Subject { unit, function, .. }: Subject, encoded: &Encoded, timeline: &Timeline) -> Lines {
        let (code, positions, scopes) = (&function.body.code, &function.body.records.positions, &timeline.scopes);
        let at = |loc: Loc| {
            let Position { file, line, column, .. } = positions[loc];
            Cursor { node: scopes.of_loc[loc], file, line, column, is_veiled: false }
        };
        let opening_of = |node: Node| {
            let scope = &unit.source.scopes[scopes.nodes[node].scope];
            let file = scope.declaration.file.or(unit.source.unit.as_ref().map(|unit| unit.file));
            let line = scope.function.as_ref().map_or(scope.declaration.line, |function| function.body_line);
            Cursor { node, file: file.unwrap_or(File::from_u32(0)), line, column: 0, is_veiled: false }
        };
        let opening = opening_of(Scopes::root());
        // What to say of an address that is no stop, when the one before it was said to be `from`.
        let between_stops = |from: Cursor, statement: Statement| {
            let wanted = match statement {
                Statement::Opening => Some(opening),
                // Only a stop or an effect opens an inlined call. Until then the source is at the call.
                Statement::At(loc) => std::iter::successors(Some(loc), |&loc| positions[loc].inlined_at)
                    .find(|&loc| !scopes.enters_call(from.node, scopes.of_loc[loc]))
                    .map(at),
                Statement::Unknown => None,
            };
            // At `-Og` it is the stops that decide which call an address is in.
            let leaves_call = |wanted: &Cursor| scopes.enters_call(wanted.node, from.node);
            match wanted.filter(|wanted| !function.is_anchored || !leaves_call(wanted)) {
                Some(wanted) if (wanted.file, wanted.line) == (from.file, from.line) && !leaves_call(&wanted) => from,
                Some(wanted) if function.is_anchored => Cursor { node: from.node, is_veiled: true, ..wanted },
                Some(wanted) => Cursor { is_veiled: true, ..wanted },
                None => Cursor { line: 0, column: 0, is_veiled: false, ..from },
            }
        };
        let (mut cursor, statements, mut of_steps) = (opening, Statements::new(subject, timeline), Vec::new());

        let mut this = Lines {
            rows: Vec::new(),
            labels: FxHashMap::default(),
            body: 0..encoded.code.len() as u32,
            stored: 0,
            unknown: Vec::new(),
            last_said: None,
            nodes: vec![(0, Scopes::root())],
            copies: Vec::new(),
        };
        let mut ends: SecondaryMap<Block, Option<Node>> = SecondaryMap::new();
        let (mut led, mut labels, mut has_body) = (FxHashSet::default(), Vec::new(), false);
        let mut entrances = Entrances::new(function, timeline);
        for block in code.blocks() {
            if let Some((extent, call)) = entrances.before(block, encoded) {
                this.open_call(extent, Cursor { is_veiled: true, ..opening_of(call) });
            }
            let stand_in = entrances.stand_in(block).map(|call| Cursor { is_veiled: true, ..at(call) });
            if block != code.entry() && !code.predecessors(block).eq(code.previous_block(block)) {
                // Some path gets here without passing the line before.
                let node = code.predecessors(block).find_map(|from| ends[from]);
                let falls_in = code.predecessors(block).any(|from| Some(from) == code.previous_block(block));
                let node = timeline.opening_scope(function, block).or(node.filter(|_| !falls_in));
                cursor = Cursor { node: node.unwrap_or(cursor.node), line: 0, column: 0, ..cursor };
                // gdb takes a jump into the middle of a row for an arrival at its line, and then passes that line's stop.
                this.last_said = None;
            }
            let mut claimed = None;
            statements.of_steps(block, &mut of_steps);
            for (&step, &statement) in timeline.blocks[block].iter().zip(&of_steps) {
                match step {
                    Step::Stop(stop) => claimed = Some((stop.loc, Some(stop))),
                    Step::LeadIn(loc) | Step::Resume(loc) => claimed = Some((loc, None)),
                    Step::Record(Record::Label(label, inlined_at)) => labels.push((label, inlined_at)),
                    Step::Record(Record::Stop(_)) => cursor.is_veiled = true,
                    Step::Inst(inst) if !encoded.extents[inst].is_empty() => {
                        let (extent, claim) =
                            (encoded.extents[inst].clone(), claimed.take().filter(|_| stand_in.is_none()));
                        let own = code[inst].loc.filter(|_| keeps_its_line(&code[inst]));
                        cursor = claim.map(|(loc, _)| loc).or(own).map_or_else(|| between_stops(cursor, statement), at);
                        cursor = stand_in.unwrap_or(cursor);
                        if cursor.line == 0 && !function.is_anchored {
                            this.unknown.push(extent.clone());
                        }
                        let stop = claim.and_then(|(_, stop)| stop);
                        // A breakpoint goes to the line's lowest address in each scope, which must be its leading stop.
                        let key = (cursor.node, cursor.file, cursor.line);
                        if stop.is_some_and(|stop| stop.leads) && !led.insert(key) {
                            this.copies.push((cursor.node, extent.clone()));
                        }
                        let is_stop = stop.is_some() && led.contains(&key);
                        if is_stop && !has_body && code.next_block(code.entry()).is_none_or(|_| block == code.entry()) {
                            (this.body.start, has_body) = (extent.start, true);
                        }
                        labels.drain(..).for_each(|label| _ = this.labels.entry(label).or_insert(extent.start));
                        this.mark(extent.start, cursor, is_stop);
                        let source = if let Statement::At(loc) = statement { scopes.of_loc[loc] } else { cursor.node };
                        let is_free = claim.is_none() && own.is_none() && extent.start > 0;
                        entrances.pass(Address { extent, is_free, source }, cursor.node);
                    }
                    _ => {}
                }
            }
            ends[block] = Some(cursor.node);
        }
        let entry_end = || code.insts(code.entry()).map(|inst| encoded.extents[inst].end).max().unwrap_or(0);
        this.stored = if has_body { this.body.start } else { entry_end() };
        this.mark_prologue(opening.line, function.is_anchored);
        this
    }

    fn mark_prologue(&mut self, opening_line: u32, is_anchored: bool) {
        let starts_veiled = self.rows.get(1).is_some_and(|row| row.offset == 0);
        for row in &mut self.rows {
            row.ends_prologue = row.offset == self.body.start;
            // A breakpoint on the function's opening line moves on to the end of the prologue. Where every stop shows,
            // it finds the first by itself, and so those of inlined calls too.
            row.is_stop |= row.offset == 0 && row.line == opening_line && !starts_veiled && !is_anchored;
        }
        // gdb's `step` goes on to a function's second row, so an empty prologue needs a row too.
        if let Some(&first) = self.rows.first().filter(|first| first.ends_prologue) {
            self.rows.insert(0, Row { is_stop: false, ends_prologue: false, ..first });
        }
    }

    /// The regions that have code, without their variables, and each node's index among them.
    pub fn regions(&self, scopes: &Scopes) -> (Vec<Region>, SecondaryMap<Node, Option<usize>>) {
        let mut ranges: SecondaryMap<Node, Vec<Range<u32>>> = SecondaryMap::new();
        let ends = self.nodes.iter().skip(1).map(|&(start, _)| start).chain([self.body.end]);
        for (&(start, node), end) in self.nodes.iter().zip(ends).filter(|&(&(start, _), end)| start < end) {
            for node in scopes.enclosing(node) {
                match ranges[node].last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => ranges[node].push(start..end),
                }
            }
        }
        let region = |kind, parent, ranges| Region { kind, parent, ranges, variables: Vec::new(), labels: Vec::new() };
        let (mut regions, mut region_of) = (Vec::new(), SecondaryMap::<Node, Option<usize>>::new());
        for (node, data) in &scopes.nodes {
            if node == Scopes::root() || !ranges[node].is_empty() {
                region_of[node] = Some(regions.len());
                let parent = data.parent.and_then(|parent| region_of[parent]);
                regions.push(region(data.kind, parent, std::mem::take(&mut ranges[node])));
            }
        }
        let copies =
            self.copies.iter().map(|(node, extent)| region(RegionKind::Copy, region_of[*node], vec![extent.clone()]));
        regions.extend(copies);
        (regions, region_of)
    }

    /// Gives the last addresses so far to an inlined call. The source is past its opening, so they show no variable.
    fn open_call(&mut self, extent: Range<u32>, cursor: Cursor) {
        self.rows.truncate(self.rows.partition_point(|row| row.offset < extent.start));
        self.nodes.truncate(self.nodes.partition_point(|node| node.0 < extent.start));
        self.unknown.truncate(self.unknown.partition_point(|unknown| unknown.start < extent.start));
        self.last_said = None;
        self.mark(extent.start, cursor, false);
        self.unknown.push(extent);
    }

    fn mark(&mut self, offset: u32, Cursor { node, file, line, column, is_veiled }: Cursor, is_stop: bool) {
        let row = Row { offset, file, line, column, is_stop, ends_prologue: false };
        let said = Some((file, line, is_veiled));
        let before = std::mem::replace(&mut self.last_said, said);
        if before.is_none() && line == 0 {
            // gdb ignores line 0, so the row that it goes on with has to start again.
            let shown = self.rows.iter().rfind(|row| row.line != 0);
            self.rows.extend(shown.map(|&shown| Row { offset, is_stop: false, ..shown }));
        }
        if before != said || is_stop {
            self.rows.push(row);
            self.rows.extend((is_veiled && line != 0).then_some(Row { line: 0, column: 0, ..row }));
        }
        if self.nodes.last().is_none_or(|last| last.1 != node) {
            self.nodes.push((offset, node));
        }
    }
}
