//! What the source does between instructions: the lines it reaches and the variables it assigns.
//!
//! Records lie before an instruction (never a phi) or on an edge. Each such site holds a linked list, so that
//! removing an instruction hands its records to the next in constant time.

use crate::source::{Label, Loc, Position, Scope, Variable};
use crate::{Edge, Slot, Value, entities};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use std::collections::{BTreeMap, BTreeSet};

entities! {
    /// A variable, or a part of one, in one inlined instance.
    Piece "p";
    Node "r";
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Home {
    pub slot: Slot,
    pub offset: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct PieceData {
    pub variable: Variable,
    /// The call that this instance of the variable was inlined at.
    pub inlined_at: Option<Loc>,
    /// In bytes from the variable's start.
    pub offset: u32,
    /// In bytes; zero for a variable whose size is known only at run time.
    pub size: u32,
    /// The memory that holds the piece. For a piece with no bindings, it always does.
    pub home: Option<Home>,
    /// Bindings give the piece's address, not its value.
    pub indirect: bool,
}

impl PieceData {
    pub fn overlaps(&self, other: &PieceData) -> bool {
        let reaches =
            |low: &PieceData, high: &PieceData| low.size == 0 || high.offset < low.offset.saturating_add(low.size);
        (self.variable, self.inlined_at) == (other.variable, other.inlined_at)
            && reaches(self, other)
            && reaches(other, self)
    }
}

/// The source arrives at a line.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Stop {
    pub loc: Loc,
    /// Numbers the stops of one source function in source order. Copies share the number.
    pub index: u32,
    /// A breakpoint on the line fires here in an unoptimised build: this is its first stop in its lexical block.
    pub leads: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Record {
    Stop(Stop),
    /// From here on the piece has this value, or is unavailable.
    Bind(Piece, Option<Value>),
    /// Gives a value to a name that has no single definition any more: a dead phi, or a duplicated instruction.
    Assign(Value, Option<Value>),
    /// Where the copies of a duplicated instruction meet: the name has not changed, and this phi has its value.
    Rejoin(Value, Value),
    /// The piece's home no longer holds it, until the next `keep`.
    Stale(Piece),
    /// The source passes a label, in the instance inlined at this call.
    Label(Label, Option<Loc>),
    /// The source runs here the instruction that has this position, which can fault. The back end may part the two.
    Fault(Loc),
}

impl Record {
    /// What is still true of it if its value is in doubt.
    pub fn without_value(self) -> Option<Record> {
        match self {
            Record::Bind(piece, _) => Some(Record::Bind(piece, None)),
            Record::Assign(name, _) => Some(Record::Assign(name, None)),
            Record::Rejoin(..) => None,
            _ => Some(self),
        }
    }

    /// The value that the record reads.
    pub fn value(self) -> Option<Value> {
        match self {
            Record::Bind(_, value) | Record::Assign(_, value) => value,
            Record::Rejoin(_, value) => Some(value),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Site<Id> {
    Before(Id),
    /// These run after the source block and before the target's phis.
    On(Edge),
}

/// Records in the order in which they run, taken from a site.
#[derive(Clone, Default)]
#[must_use = "records that are not put back are lost"]
pub struct RecordList {
    head: Option<Node>,
    tail: Option<Node>,
}

#[derive(Clone)]
pub struct Records<Id: EntityRef> {
    nodes: PrimaryMap<Node, (Record, Option<Node>)>,
    before: SecondaryMap<Id, RecordList>,
    on_edges: SecondaryMap<Edge, RecordList>,
    pub positions: PrimaryMap<Loc, Position>,
    pub pieces: PrimaryMap<Piece, PieceData>,
    /// Stops, by function and index, that lost a copy which could run. They must show in none of their copies.
    pub hidden: BTreeSet<(Scope, u32)>,
    /// The positions of instructions that can fault and have left their block, each with the pieces that the source
    /// assigns between the two places.
    pub displaced: BTreeMap<Loc, Vec<Piece>>,
}

impl<Id: EntityRef> Default for Records<Id> {
    fn default() -> Self {
        Records {
            nodes: PrimaryMap::new(),
            before: SecondaryMap::new(),
            on_edges: SecondaryMap::new(),
            positions: PrimaryMap::new(),
            pieces: PrimaryMap::new(),
            hidden: BTreeSet::new(),
            displaced: BTreeMap::new(),
        }
    }
}

impl<Id: EntityRef> Records<Id> {
    pub fn at(&self, site: Site<Id>) -> impl Iterator<Item = Record> + '_ {
        let list = match site {
            Site::Before(inst) => &self.before[inst],
            Site::On(edge) => &self.on_edges[edge],
        };
        self.read(list)
    }

    pub fn read(&self, list: &RecordList) -> impl Iterator<Item = Record> + use<'_, Id> {
        std::iter::successors(list.head, |&node| self.nodes[node].1).map(|node| self.nodes[node].0)
    }

    /// Every record that was ever made, in no useful order.
    pub fn all(&self) -> impl Iterator<Item = Record> + '_ {
        self.nodes.values().map(|node| node.0)
    }

    /// Adds a record after the site's others.
    pub fn push(&mut self, site: Site<Id>, record: Record) {
        let list = self.single(record);
        self.append(site, list);
    }

    /// Adds a record before the site's others.
    pub fn push_front(&mut self, site: Site<Id>, record: Record) {
        let list = self.single(record);
        self.prepend(site, list);
    }

    pub fn take(&mut self, site: Site<Id>) -> RecordList {
        std::mem::take(self.list(site))
    }

    /// Removes a site's records, for the caller to put back those that still hold.
    pub fn drain(&mut self, site: Site<Id>) -> Vec<Record> {
        let list = self.take(site);
        self.read(&list).collect()
    }

    pub fn append(&mut self, site: Site<Id>, list: RecordList) {
        if list.head.is_some() {
            let first = self.take(site);
            *self.list(site) = self.join(first, list);
        }
    }

    pub fn prepend(&mut self, site: Site<Id>, list: RecordList) {
        if list.head.is_some() {
            let second = self.take(site);
            *self.list(site) = self.join(list, second);
        }
    }

    /// Appends a copy of the records at one site to another.
    pub fn copy(&mut self, from: Site<Id>, to: Site<Id>) {
        for record in self.at(from).collect::<Vec<_>>() {
            self.push(to, record);
        }
    }

    /// What a stop shares with all its copies, in any function that it was inlined into.
    pub fn identity(&self, stop: Stop) -> (Scope, u32) {
        (self.positions[stop.loc].function, stop.index)
    }

    pub fn hide(&mut self, stop: Stop) {
        self.hidden.insert(self.identity(stop));
    }

    /// The same records over another form's instructions. `moved` pairs each old instruction with the first new one
    /// that stands for it or follows it, in order.
    pub fn rekey<New: EntityRef>(mut self, moved: impl IntoIterator<Item = (Id, New)>) -> Records<New> {
        let Records { nodes, on_edges, positions, pieces, hidden, displaced, .. } = self;
        let before = SecondaryMap::with_capacity(self.before.capacity());
        let mut records = Records { nodes, before, on_edges, positions, pieces, hidden, displaced };
        for (old, new) in moved {
            records.append(Site::Before(new), std::mem::take(&mut self.before[old]));
        }
        records
    }

    fn list(&mut self, site: Site<Id>) -> &mut RecordList {
        match site {
            Site::Before(inst) => &mut self.before[inst],
            Site::On(edge) => &mut self.on_edges[edge],
        }
    }

    fn single(&mut self, record: Record) -> RecordList {
        let node = Some(self.nodes.push((record, None)));
        RecordList { head: node, tail: node }
    }

    fn join(&mut self, first: RecordList, second: RecordList) -> RecordList {
        match (first.tail, second.head) {
            (None, _) => second,
            (_, None) => first,
            (Some(tail), Some(head)) => {
                self.nodes[tail].1 = Some(head);
                RecordList { head: first.head, tail: second.tail }
            }
        }
    }
}
