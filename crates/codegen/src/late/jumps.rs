//! Branch folding: removes blocks that have no code but a jump. Their records move to the edges that led to them.
//!
//! Needs allocated code, and must precede block layout.

use cranelift_entity::SecondaryMap;
use mir::flow::ends_in_jump;
use mir::{Editor, InstId, Op, Value};

pub fn skip(function: &mut Editor) {
    let dominators = function.code().dominators();
    let mut namings = SecondaryMap::<Value, u32>::new();
    for (to, from) in function.code().all_insts().filter_map(|inst| function[inst].as_copy()) {
        to.value.filter(|_| to.value != from.value).into_iter().for_each(|value| namings[value] += 1);
    }
    // Successors go first, so that an edge is led past a chain of such blocks in one step.
    for &block in dominators.reverse_postorder()[1..].iter().rev() {
        let code = function.code();
        let Some(target) = code.successors(block).next().filter(|&target| target != block) else { continue };
        // A name matters if code beyond the block can use it. A phi's temporary, named on each edge, never does.
        let is_expendable = |inst: &InstId| match code[*inst].as_copy() {
            Some((to, from)) => {
                to.place == from.place
                    && (to.value.is_some_and(|it| namings[it] > 1) || !dominators.dominates(block, target))
            }
            None => code[*inst].op == Op::Generic(ir::Op::Undef),
        };
        let names: Vec<_> = code.insts(block).take_while(is_expendable).collect();
        let is_bare = names.last().map_or(code.first(block), |&last| code.next(last)) == code.last(block);
        if !is_bare || !ends_in_jump(code, block) || code.label(block).is_some() {
            continue;
        }
        names.into_iter().for_each(|inst| function.erase(inst));
        function.bypass_block(block);
    }
}
