//! The line table, and the addresses that each scope covers.

use crate::scopes::{Node, Scopes};
use crate::timeline::{Step, Timeline, keeps_its_line};
use crate::{Region, RegionKind, Row, Subject};
use body::source::{File, Label};
use body::{Block, Loc, Record};
use cranelift_entity::SecondaryMap;
use mir::Encoded;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

pub struct Lines {
    pub rows: Vec<Row>,
    pub labels: FxHashMap<(Label, Option<Loc>), u32>,
    /// Where the function's first stop is.
    pub body: Range<u32>,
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
}

impl Lines {
    pub fn new(Subject { unit, function, .. }: Subject, encoded: &Encoded, timeline: &Timeline) -> Lines {
        let (code, positions, scopes) = (&function.body.code, &function.body.records.positions, &timeline.scopes);
        let at = |loc: Loc| {
            let position = &positions[loc];
            Cursor { node: scopes.of_loc[loc], file: position.file, line: position.line, column: position.column }
        };
        let scope = &unit.source.scopes[scopes.nodes[Scopes::root()].scope];
        let file =
            scope.declaration.file.or(unit.source.unit.as_ref().map(|unit| unit.file)).unwrap_or(File::from_u32(0));
        let line = scope.function.as_ref().map_or(scope.declaration.line, |function| function.body_line);
        let mut cursor = Cursor { node: Scopes::root(), file, line, column: 0 };

        let mut this = Lines {
            rows: Vec::new(),
            labels: FxHashMap::default(),
            body: 0..encoded.code.len() as u32,
            nodes: vec![(0, Scopes::root())],
            copies: Vec::new(),
        };
        let mut ends: SecondaryMap<Block, Option<Node>> = SecondaryMap::new();
        let (mut led, mut labels, mut has_body) = (FxHashSet::default(), Vec::new(), false);
        for block in code.blocks() {
            if block != code.entry() && !code.predecessors(block).eq(code.previous_block(block)) {
                // Some path gets here without passing the line before.
                let node = code.predecessors(block).find_map(|from| ends[from]);
                let falls_in = code.predecessors(block).any(|from| Some(from) == code.previous_block(block));
                let node = timeline.opening_scope(function, block).or(node.filter(|_| !falls_in));
                cursor = Cursor { node: node.unwrap_or(cursor.node), line: 0, column: 0, ..cursor };
            }
            let mut claimed = None;
            for &step in &timeline.blocks[block] {
                match step {
                    Step::Stop(stop) => claimed = Some((stop.loc, Some(stop))),
                    Step::LeadIn(loc) | Step::Resume(loc) => claimed = Some((loc, None)),
                    Step::Record(Record::Label(label, inlined_at)) => labels.push((label, inlined_at)),
                    // lldb would stop on any row for the line of a hidden stop.
                    Step::Record(Record::Stop(_)) => cursor = Cursor { line: 0, column: 0, ..cursor },
                    Step::Inst(inst) if !encoded.extents[inst].is_empty() => {
                        let (extent, claim) = (encoded.extents[inst].clone(), claimed.take());
                        let own = code[inst].loc.filter(|_| keeps_its_line(&code[inst]));
                        cursor = claim.map(|(loc, _)| loc).or(own).map_or(cursor, at);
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
                    }
                    _ => {}
                }
            }
            ends[block] = Some(cursor.node);
        }
        for row in &mut this.rows {
            row.ends_prologue = row.offset == this.body.start;
            // A breakpoint on the function's opening line moves on to the end of the prologue.
            row.is_stop |= row.offset == 0 && row.line == line;
        }
        this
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

    fn mark(&mut self, offset: u32, Cursor { node, file, line, column }: Cursor, is_stop: bool) {
        if is_stop || self.rows.last().is_none_or(|last| (last.file, last.line) != (file, line)) {
            self.rows.push(Row { offset, file, line, column, is_stop, ends_prologue: false });
        }
        if self.nodes.last().is_none_or(|last| last.1 != node) {
            self.nodes.push((offset, node));
        }
    }
}
