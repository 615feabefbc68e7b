//! Static branch prediction: guesses which way each branch goes, for the back end to lay out blocks and share out
//! registers by.
//!
//! Runs late, since passes that rebuild edges may drop a guess.

use crate::Context;
use crate::analysis::loop_shape::Nest;
use crate::inspect::Inspect;
use body::Likelihood;
use cranelift_entity::EntitySet;
use ir::{Attributes, Block, Code, Condition, Editor, FloatCondition, Op, Value};

pub fn predict(editor: &mut Editor, context: &Context) {
    let nest = Nest::new(editor);
    let doomed = doomed_blocks(editor, context, nest.dominators.reverse_postorder());
    for &block in nest.dominators.reverse_postorder() {
        let edges = editor.outgoing(block).to_vec();
        if edges.len() < 2 || edges.iter().any(|&edge| editor.likelihood(edge) != Likelihood::Even) {
            continue;
        }
        let is_doomed = |editor: &Editor, edge| doomed.contains(editor.target(edge)) && !doomed.contains(block);
        let terminator = &editor[editor.terminator(block)];
        // Whether a loop goes on says more than what it tests.
        let leaves_loop = |next| nest.loops.innermost(block).is_some_and(|inner| !nest.loops.contains(inner, next));
        if edges.iter().any(|&edge| is_doomed(editor, edge)) {
            for edge in edges {
                editor.set_likelihood(edge, if is_doomed(editor, edge) { Likelihood::Rare } else { Likelihood::Even });
            }
        } else if terminator.op == Op::Branch
            && !editor.successors(block).any(leaves_loop)
            && let Some(outcome) = likely_outcome(editor, terminator.args[0])
        {
            editor.set_likelihood(edges[usize::from(outcome)], Likelihood::Less);
        }
    }
}

/// Values are seldom equal, and seldom negative.
fn likely_outcome(code: &Code, test: Value) -> Option<bool> {
    if let Op::FloatCompare(condition) = code[test].op {
        let is_equality = condition.contains(FloatCondition::LESS) == condition.contains(FloatCondition::GREATER);
        return is_equality.then_some(condition.contains(FloatCondition::LESS));
    }
    let (condition, value, other) = code.comparison(test)?;
    match (condition, code.signed(other)) {
        // A flag is as likely set as clear.
        _ if code.with_constant(value, ir::Binary::And).is_some() => None,
        (Condition::Eq | Condition::Ne, None | Some(0 | -1)) => Some(condition == Condition::Ne),
        (Condition::SLt | Condition::SLe, Some(0)) => Some(false),
        (Condition::SGt | Condition::SGe, Some(0)) => Some(true),
        _ => None,
    }
}

/// The blocks from which every path meets a cold call, or one that does not return.
fn doomed_blocks(code: &Code, context: &Context, order: &[Block]) -> EntitySet<Block> {
    let mut doomed = EntitySet::new();
    for &block in order.iter().rev() {
        let is_ominous = |inst: Value| match code[inst].op {
            Op::Call => context.program.attributes(code, inst).intersects(Attributes::COLD | Attributes::NO_RETURN),
            op => matches!(op, Op::Unreachable | Op::Trap | Op::Resume),
        };
        let is_dead_end = code.successors(block).len() > 0 && code.successors(block).all(|next| doomed.contains(next));
        if is_dead_end || code.insts(block).any(is_ominous) {
            doomed.insert(block);
        }
    }
    doomed
}

/// The blocks that are doomed although the entry is not, or that only rare edges lead to.
pub fn cold_blocks(code: &Code, context: &Context) -> EntitySet<Block> {
    let order = code.reverse_postorder();
    let doomed = doomed_blocks(code, context, &order);
    let (mut warm, mut cold) = (EntitySet::new(), EntitySet::new());
    for block in order {
        let is_warm = |&edge: &ir::Edge| warm.contains(code.source(edge)) && code.likelihood(edge) != Likelihood::Rare;
        let is_doomed = doomed.contains(block) && !doomed.contains(code.entry());
        let set = if block == code.entry() || (!is_doomed && code.incoming(block).iter().any(is_warm)) {
            &mut warm
        } else {
            &mut cold
        };
        set.insert(block);
    }
    cold
}
