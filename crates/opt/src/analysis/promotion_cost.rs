//! Which slots can be promoted in a time that grows in step with the function.
//!
//! A promoted variable costs every later pass a step for each edge that it is live on, and may need a phi input there.
//! A thousand variables that live through a switch of a thousand cases need a million inputs, and end up on the stack
//! all the same. Those past the budget stay in memory.

use crate::inspect::Inspect;
use cranelift_entity::SecondaryMap;
use ir::{Block, Editor, Op, Value};

/// How many live edges all slots together may have: this many, and more for each instruction.
const BUDGET: usize = 20_000;
const BUDGET_PER_INSTRUCTION: usize = 32;
/// A slot that is live on no more edges than this is promoted even when the budget is spent.
const SHORT_LIFE: usize = 32;

/// Removes the addresses of the slots that would cost too much. Those with the most uses get the budget first.
pub fn retain_affordable(editor: &Editor, addresses: &mut Vec<Value>) {
    let edges: usize = editor.blocks().map(|block| editor.incoming(block).len()).sum();
    if edges * addresses.len() <= BUDGET {
        return;
    }
    // The phis of earlier runs have had their share.
    let inputs: usize = editor.blocks().flat_map(|block| editor.phis(block)).map(|phi| editor[phi].args.len()).sum();
    let mut budget = (BUDGET + BUDGET_PER_INSTRUCTION * editor.all_insts().count()).saturating_sub(inputs);
    if edges * addresses.len() <= budget {
        return;
    }
    let mut liveness = Liveness { editor, visitor: SecondaryMap::new(), writer: SecondaryMap::new() };
    addresses.sort_by_key(|&address| std::cmp::Reverse(editor.use_count(address)));
    addresses.retain(|&address| {
        let cost = liveness.live_edges(address, budget.max(SHORT_LIFE));
        budget = cost.map_or(0, |cost| budget.saturating_sub(cost));
        cost.is_some()
    });
    addresses.sort_unstable();
}

struct Liveness<'a> {
    editor: &'a Editor<'a>,
    /// For each block: the last slot whose walk passed it, and the last that it was found to store to.
    visitor: SecondaryMap<Block, Option<Value>>,
    writer: SecondaryMap<Block, Option<Value>>,
}

impl Liveness<'_> {
    /// On how many edges a slot is live, if that is within the limit. A slot whose address is passed on costs nothing,
    /// since it is not promoted.
    fn live_edges(&mut self, address: Value, limit: usize) -> Option<usize> {
        let (editor, mut pending) = (self.editor, Vec::new());
        // Instructions are numbered roughly in order, so a store is met before the loads that it serves.
        for user in editor.users(address) {
            let block = editor.home(user);
            match editor[user].op {
                Op::Store(_) | Op::MemSet(_) => self.writer[block] = Some(address),
                Op::Call => return Some(0),
                _ if self.writer[block] != Some(address) => pending.push(block),
                _ => {}
            }
        }
        let mut count = 0;
        while let Some(block) = pending.pop() {
            if self.visitor[block].replace(address) != Some(address) {
                count = Some(count + editor.incoming(block).len()).filter(|&count| count <= limit)?;
                pending.extend(editor.predecessors(block).filter(|&from| self.writer[from] != Some(address)));
            }
        }
        Some(count)
    }
}
