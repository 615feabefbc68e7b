//! A list scheduler: cycle by cycle, it issues the ready instructions that have the longest way to go.
//!
//! Needs allocated code in its final blocks. It moves nothing between blocks.

use super::Model;
use super::graph::{Dependences, Node};
use mir::{Editor, Machine};

/// The graph of a region is quadratic in its length.
const LONGEST_REGION: usize = 96;

pub(super) fn schedule(function: &mut Editor, machine: &Machine, model: &dyn Model) {
    let (code, dependences) = (function.code(), Dependences::new(function, machine, model));
    let mut regions = Vec::new();
    for block in code.blocks() {
        let nodes: Vec<Node> = code.insts(block).map(|id| dependences.node(id)).collect();
        let stretches = nodes.split_inclusive(Node::ends_packet).flat_map(|stretch| stretch.chunks(LONGEST_REGION));
        for region in stretches.filter(|region| region.len() > 2) {
            let order = order(&dependences, region);
            if !order.is_sorted() {
                regions.push((region.iter().map(|node| node.id).collect::<Vec<_>>(), order));
            }
        }
    }
    regions.into_iter().for_each(|(insts, order)| function.reorder(&insts, &order));
}

/// The indices of a region's instructions, in their new order. The last one stays last.
fn order(dependences: &Dependences, nodes: &[Node]) -> Vec<usize> {
    let last = nodes.len() - 1;
    let mut successors: Vec<Vec<(usize, u32)>> = vec![Vec::new(); nodes.len()];
    let (mut waiting_for, mut heights) = (vec![0; nodes.len()], vec![0; nodes.len()]);
    for earlier in (0..last).rev() {
        for later in earlier + 1..=last {
            let distance = dependences.distance(&nodes[earlier], &nodes[later]).or((later == last).then_some(0));
            let Some(distance) = distance else { continue };
            successors[earlier].push((later, distance));
            waiting_for[later] += 1;
            // Even instructions that may share a cycle take up its slots.
            let weight = (4 * distance).max(u32::from(nodes[earlier].has_code));
            heights[earlier] = u32::max(heights[earlier], heights[later] + weight);
        }
    }

    let (mut order, mut earliest) = (Vec::with_capacity(nodes.len()), vec![0; nodes.len()]);
    let mut ready: Vec<usize> = (0..=last).filter(|&index| waiting_for[index] == 0).collect();
    let (mut cycle, mut issued, mut refused) = (0, Vec::new(), Vec::new());
    while order.len() < nodes.len() {
        // What only names a value follows its definition at once, so that copies carry the name along.
        let rank = |&at: &usize| (nodes[ready[at]].has_code, std::cmp::Reverse(heights[ready[at]]), ready[at]);
        let Some(best) = (0..ready.len()).filter(|&at| earliest[ready[at]] <= cycle).min_by_key(rank) else {
            ready.append(&mut refused);
            issued.clear();
            cycle += 1;
            continue;
        };
        let index = ready.swap_remove(best);
        if !nodes[index].is_barrier && !dependences.has_slot(&issued, &nodes[index]) {
            refused.push(index);
            continue;
        }
        issued.push(&nodes[index]);
        order.push(index);
        for &(later, distance) in &successors[index] {
            earliest[later] = u32::max(earliest[later], cycle + distance);
            waiting_for[later] -= 1;
            ready.extend((waiting_for[later] == 0).then_some(later));
        }
    }
    order
}
