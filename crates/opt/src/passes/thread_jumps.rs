//! Jump threading: leads a path around a branch whose outcome is already certain on that path, by giving it its own
//! copy of the few instructions on the way.
//!
//! Needs `promote`, and leaves phis and jumps for `dead_code` and `simplify_cfg`.

use crate::analysis::conditions::{Facts, Knowledge, learn};
use crate::analysis::size;
use crate::inspect::Inspect;
use crate::{Context, Level};
use body::Likelihood;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::{BackEdges, Block, Condition, Edge, Editor, Op, Type, Value};
use smallvec::SmallVec;

/// How many edges before a path may tell something about it.
const HISTORY: usize = 3;
/// How deep an expression is worked out.
const DEPTH: u32 = 4;

pub fn thread_jumps(editor: &mut Editor, context: &Context) {
    let order = editor.reverse_postorder();
    // Copying the start of a loop would give it a second entry.
    let (mut seen, mut headers) = (EntitySet::new(), EntitySet::new());
    for &block in &order {
        seen.insert(block);
        headers.extend(editor.successors(block).filter(|&next| seen.contains(next)));
    }
    let limit = if context.level == Level::Size { 2 } else { 8 };
    let mut is_threaded = SecondaryMap::<Block, bool>::new();
    for &block in order.iter().filter(|&&block| !headers.contains(block)) {
        if !matches!(editor[editor.terminator(block)].op, Op::Branch | Op::Switch)
            || size::of_copy(editor, &[block], limit).is_none()
        {
            continue;
        }
        if editor.incoming(block).len() > 1 {
            is_threaded[block] = thread(editor, context, &[block], None);
        }
        for edge in editor.incoming(block).to_vec() {
            let blocks = [editor.source(edge), block];
            let is_join = editor.incoming(blocks[0]).len() > 1 && !headers.contains(blocks[0]);
            if is_join && !is_threaded[blocks[0]] && size::of_copy(editor, &blocks, limit).is_some() {
                thread(editor, context, &blocks, Some(edge));
            }
        }
    }
    editor.remove_unreachable();
}

/// Copies `blocks` for each outcome that some edges into the first make certain in the last. `link` joins the two.
fn thread(editor: &mut Editor, context: &Context, blocks: &[Block], link: Option<Edge>) -> bool {
    let last = blocks[blocks.len() - 1];
    let decide = |&entry: &Edge| {
        let edges: SmallVec<[Edge; 2]> = std::iter::once(entry).chain(link).collect();
        let taken = editor.edge_for(last, Path::new(editor, context, &edges).outcome()?);
        Some((editor.outgoing(last).iter().position(|&edge| edge == taken)?, entry))
    };
    let entries = editor.incoming(blocks[0]).iter();
    let mut decided: Vec<(usize, Edge)> =
        entries.filter_map(decide).filter(|&(_, entry)| editor.can_clone(blocks, entry)).collect();
    decided.sort_unstable();
    for group in decided.chunk_by(|first, second| first.0 == second.0) {
        let entries: Vec<Edge> = group.iter().map(|decision| decision.1).collect();
        let copies = editor.clone_region(blocks, &entries, BackEdges::ToOriginal).blocks;
        // The copy is also entered by any other edge between the two blocks.
        let copy = copies[copies.len() - 1];
        if link.is_some() && editor.incoming(copy).len() > 1 {
            continue;
        }
        let taken = editor.outgoing(copy)[group[0].0];
        if editor.likelihood(taken) == Likelihood::Rare && link.is_none() {
            entries.iter().for_each(|&entry| editor.set_likelihood(entry, Likelihood::Rare));
        }
        editor.set_likelihood(taken, Likelihood::Even);
        editor.fold_branch(taken);
    }
    !decided.is_empty()
}

/// Consecutive edges, none of which closes a loop, and what taking them tells.
struct Path<'a, 'f> {
    editor: &'a Editor<'f>,
    context: &'a Context<'a>,
    edges: &'a [Edge],
    facts: Facts,
}

impl<'a, 'f> Path<'a, 'f> {
    fn new(editor: &'a Editor<'f>, context: &'a Context<'a>, edges: &'a [Edge]) -> Self {
        let earlier = std::iter::successors(Some(edges[0]), |&edge| match editor.incoming(editor.source(edge)) {
            &[only] => Some(only),
            _ => None,
        });
        let mut facts = Facts::new();
        earlier.take(HISTORY).chain(edges[1..].iter().copied()).for_each(|edge| learn(editor, edge, &mut facts));
        Path { editor, context, edges, facts }
    }

    /// What the terminator at the path's end tests.
    fn outcome(&self) -> Option<u128> {
        let last = self.editor.target(*self.edges.last()?);
        self.constant(self.editor[self.editor.terminator(last)].args[0], DEPTH)
    }

    fn resolve(&self, value: Value) -> Value {
        let through = |value, &edge: &Edge| {
            if self.editor.is_phi_of(value, self.editor.target(edge)) { self.editor.input(value, edge) } else { value }
        };
        self.edges.iter().rev().fold(value, through)
    }

    fn constant(&self, value: Value, depth: u32) -> Option<u128> {
        let (editor, value) = (self.editor, self.resolve(value));
        let inst = &editor[value];
        if !inst.ty.is_int() {
            return inst.as_constant();
        }
        let range = self.facts.range(editor, value);
        if range.span == 0 {
            return Some(range.first);
        }
        let depth = depth.checked_sub(1).filter(|_| inst.op.is_pure())?;
        if let Op::Compare(condition) = inst.op {
            let (first, second) = (self.resolve(inst.args[0]), self.resolve(inst.args[1]));
            if let Some(outcome) = self.facts.decide(editor, condition, first, second) {
                return Some(outcome.into());
            }
            if matches!(condition, Condition::Eq | Condition::Ne)
                && editor.unsigned(second) == Some(0)
                && self.context.is_object(editor, first)
            {
                return Some((condition == Condition::Ne).into());
            }
        }
        let args: Option<SmallVec<[(Type, u128); 3]>> =
            inst.args.iter().map(|&arg| Some((editor.ty(arg), self.constant(arg, depth)?))).collect();
        ir::eval::fold(inst.op, inst.ty, inst.flags, &args?)
    }
}
