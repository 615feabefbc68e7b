//! The tree of blocks and inlined instances that a debugger sees in one function.

use crate::{RegionKind, Subject};
use body::source::{Scope, Source};
use body::{Loc, Piece, Position, entities};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use std::ops::Range;

entities! {
    /// A scope in one inlined instance. A parent has a lower number than its children.
    Node "node";
}

#[derive(Clone, Copy)]
pub struct NodeData {
    pub kind: RegionKind,
    pub parent: Option<Node>,
    pub scope: Scope,
    pub inlined_at: Option<Loc>,
}

#[derive(Default)]
pub struct Scopes {
    pub nodes: PrimaryMap<Node, NodeData>,
    pub of_loc: PrimaryMap<Loc, Node>,
    pub of_piece: PrimaryMap<Piece, Node>,
    pub pieces: SecondaryMap<Node, Vec<Piece>>,
    /// Each node's descendants, itself first, as positions in preorder.
    spans: SecondaryMap<Node, Range<u32>>,
    known: FxHashMap<(Scope, Option<Loc>), Node>,
}

impl Scopes {
    pub fn root() -> Node {
        Node::new(0)
    }

    pub fn new(Subject { unit, function, .. }: Subject, scope: Scope) -> Scopes {
        let (source, records) = (&unit.source, &function.body.records);
        let root = NodeData { kind: RegionKind::Function(scope), parent: None, scope, inlined_at: None };
        let mut this = Scopes {
            nodes: PrimaryMap::from_iter([root]),
            of_loc: PrimaryMap::new(),
            of_piece: PrimaryMap::new(),
            pieces: SecondaryMap::new(),
            spans: SecondaryMap::new(),
            known: FxHashMap::default(),
        };
        this.of_loc.reserve(records.positions.len());
        for run in
            records.positions.as_values_slice().chunk_by(|a, b| (a.scope, a.inlined_at) == (b.scope, b.inlined_at))
        {
            let node = this.node(source, &records.positions, run[0].scope, run[0].inlined_at);
            run.iter().for_each(|_| _ = this.of_loc.push(node));
        }
        for piece in records.pieces.values() {
            let mut declared_in = source.variables[piece.variable].declaration.scope.unwrap_or(scope);
            // An `async fn` gives the addresses of all its variables on entry, so they must last outside their scopes.
            if piece.indirect && source.is_rust() {
                declared_in = source.enclosing(declared_in).last().unwrap_or(declared_in);
            }
            let node = this.node(source, &records.positions, declared_in, piece.inlined_at);
            this.pieces[node].push(this.of_piece.push(node));
        }
        this.number_in_preorder();
        this
    }

    fn number_in_preorder(&mut self) {
        let mut sizes = SecondaryMap::<Node, u32>::with_default(1);
        for (node, data) in self.nodes.iter().rev() {
            data.parent.inspect(|&parent| sizes[parent] += sizes[node]);
        }
        let mut next_child = SecondaryMap::<Node, u32>::new();
        for (node, data) in &self.nodes {
            let start = data.parent.map_or(0, |parent| next_child[parent]);
            data.parent.inspect(|&parent| next_child[parent] += sizes[node]);
            (self.spans[node], next_child[node]) = (start..start + sizes[node], start + 1);
        }
    }

    /// A node and those around it, innermost first.
    pub fn enclosing(&self, node: Node) -> impl Iterator<Item = Node> + '_ {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    pub fn contains(&self, outer: Node, inner: Node) -> bool {
        self.spans[outer].contains(&self.spans[inner].start)
    }

    pub fn is_call(&self, node: Node) -> bool {
        matches!(self.nodes[node].kind, RegionKind::Inlined(..))
    }

    /// The innermost inlined call that a node is or lies in.
    pub fn call_around(&self, node: Node) -> Option<Node> {
        self.enclosing(node).find(|&node| self.is_call(node))
    }

    /// Whether going from one node to the other enters an inlined call.
    pub fn enters_call(&self, from: Node, to: Node) -> bool {
        self.call_around(to).is_some_and(|instance| !self.contains(instance, from))
    }

    fn node(
        &mut self,
        source: &Source,
        positions: &PrimaryMap<Loc, Position>,
        scope: Scope,
        call: Option<Loc>,
    ) -> Node {
        let (mut key, mut missing) = ((scope, call), smallvec::SmallVec::<[_; 8]>::new());
        let mut node = loop {
            if let Some(&node) = self.known.get(&key) {
                break node;
            }
            // Faulty input can make a call its own caller. It then finds the root here.
            self.known.insert(key, Scopes::root());
            missing.push(key);
            key = match (source.scopes[key.0].declaration.scope, key.1) {
                (Some(parent), call) => (parent, call),
                (None, Some(call)) => (positions[call].scope, positions[call].inlined_at),
                (None, None) => break Scopes::root(),
            };
        };
        for (scope, inlined_at) in missing.into_iter().rev() {
            let data = &source.scopes[scope];
            let kind = match data.declaration.scope {
                Some(_) => data.is_visible.then_some(RegionKind::Block(scope)),
                None => inlined_at.map(|call| RegionKind::Inlined(scope, positions[call])),
            };
            if let Some(kind) = kind {
                node = self.nodes.push(NodeData { kind, parent: Some(node), scope, inlined_at });
            }
            self.known.insert((scope, inlined_at), node);
        }
        node
    }
}
