//! Phi elimination (Sreedhar's method I): replaces phis with copies.
//!
//! Each predecessor copies its input to a temporary of the phi's own, and the block starts by copying that to the
//! phi's value. The temporaries make the order of the copies irrelevant, and coalescing removes most of them.
//!
//! Needs selected code in SSA form, and ends that form. It splits critical edges.

use super::copy;
use mir::{Block, Editor, Inst, InstId, Op, Operand, Place, Reg};

pub fn run(function: &mut Editor) {
    for block in function.code().blocks().collect::<Vec<_>>() {
        let phis: Vec<_> = function.code().phis(block).collect();
        if phis.is_empty() {
            continue;
        }
        let ends = if function.code().incoming(block).len() > 1 { edge_ends(function, block) } else { Vec::new() };
        for phi in phis {
            let regs: Vec<Reg> = function[phi].regs().collect();
            let named = |reg: Reg| (reg.value, reg.place);
            function[phi] = match regs[..] {
                [result] => Inst::new(Op::Generic(ir::Op::Undef), &[Operand::Reg(result)]),
                [result, input] => copy(named(result), named(input)),
                _ => {
                    let data = function.values[regs[0].value.expect("a phi defines a value")];
                    let temporary = function.values.push(data);
                    let temporary = (Some(temporary), Place::Virtual(temporary));
                    for (&end, &input) in ends.iter().zip(&regs[1..]) {
                        function.insert_before(end, copy(temporary, named(input)));
                    }
                    copy(named(regs[0]), temporary)
                }
            };
        }
    }
}

/// For each edge into the block, a terminator that runs only on the way along it.
fn edge_ends(function: &mut Editor, block: Block) -> Vec<InstId> {
    let edges = function.code().incoming(block).to_vec();
    let end = |edge| {
        let source = function.code().source(edge);
        let last = if function.code().outgoing(source).len() > 1 { function.split_edge(edge) } else { source };
        function.code().terminator(last)
    };
    edges.into_iter().map(end).collect()
}
