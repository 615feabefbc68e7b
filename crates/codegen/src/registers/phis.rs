//! Replaces phis with copies.
//!
//! Each predecessor copies its input to a temporary of the phi's own, and the block starts by copying that to the
//! phi's value. The temporaries make the order of the copies irrelevant, and coalescing removes most of them.

use super::copy;
use mir::{Block, Function, Inst, InstId, Op, Operand, Place, Reg};

pub fn run(function: &mut Function) {
    for block in function.body.code.blocks().collect::<Vec<_>>() {
        let phis: Vec<_> = function.body.code.phis(block).collect();
        if phis.is_empty() {
            continue;
        }
        let ends = if function.body.code.incoming(block).len() > 1 { edge_ends(function, block) } else { Vec::new() };
        for phi in phis {
            let regs: Vec<Reg> = function.body.code[phi].regs().collect();
            let named = |reg: Reg| (reg.value, reg.place);
            function.body.code[phi] = match regs[..] {
                [result] => Inst::new(Op::Generic(ir::Op::Undef), &[Operand::Reg(result)]),
                [result, input] => copy(named(result), named(input)),
                _ => {
                    let data = function.values[regs[0].value.expect("a phi defines a value")];
                    let temporary = function.values.push(data);
                    let temporary = (Some(temporary), Place::Virtual(temporary));
                    for (&end, &input) in ends.iter().zip(&regs[1..]) {
                        function.body.insert_before(end, copy(temporary, named(input)));
                    }
                    copy(named(regs[0]), temporary)
                }
            };
        }
    }
}

/// For each edge into the block, a terminator that runs only on the way along it.
fn edge_ends(function: &mut Function, block: Block) -> Vec<InstId> {
    let body = &mut function.body;
    let edges = body.code.incoming(block).to_vec();
    let end = |edge| {
        let source = body.code.source(edge);
        let last = if body.code.outgoing(source).len() > 1 { body.split_edge(edge) } else { source };
        body.code.terminator(last)
    };
    edges.into_iter().map(end).collect()
}
