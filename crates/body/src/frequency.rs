//! Estimates how often each block runs for one call of its function.

use crate::{Block, Cfg, Dominators, Edge, Likelihood, Loops};
use cranelift_entity::SecondaryMap;

const ITERATIONS: f32 = 8.0;
const LOOP_EXIT_WEIGHT: f32 = 1.0 / 8.0;
/// Bounds that keep long chains of branches and deep nests of loops within a float's range.
const RANGE: std::ops::RangeInclusive<f32> = 1e-6..=1e12;

#[derive(Default)]
pub struct Frequencies {
    blocks: SecondaryMap<Block, f32>,
    edges: SecondaryMap<Edge, f32>,
}

impl Frequencies {
    pub(crate) fn compute(&mut self, cfg: &Cfg, dominators: &Dominators, loops: &Loops) {
        self.blocks.clear();
        self.edges.clear();
        self.blocks.resize(cfg.block_limit());
        self.edges.resize(cfg.edge_limit());
        let leaves = |edge| loops.innermost(cfg.source(edge)).filter(|&inner| !loops.contains(inner, cfg.target(edge)));
        let weigh = |edge| {
            let hinted = match cfg.likelihood(edge) {
                Likelihood::Rare => 1.0 / 256.0,
                Likelihood::Less => 0.5,
                Likelihood::Even => 1.0,
            };
            let left = leaves(edge);
            (edge, if left.is_some() { hinted * LOOP_EXIT_WEIGHT } else { hinted }, left)
        };
        // The first round finds how much flows out of each loop; the second scales that to what flowed in.
        let (mut outflow, mut exits) = (SecondaryMap::<_, f32>::new(), Vec::new());
        for scaled in [false, true].into_iter().skip(usize::from(loops.iter().next().is_none())) {
            for &block in dominators.reverse_postorder() {
                let forward = |&&edge: &&Edge| dominators.rank(cfg.source(edge)) < dominators.rank(block);
                let inflow: f32 = cfg.incoming(block).iter().filter(forward).map(|&edge| self.edges[edge]).sum();
                let repeats = if loops.headed_by(block).is_some() { ITERATIONS } else { 1.0 };
                let frequency = if block == cfg.entry() { 1.0 } else { inflow * repeats };
                self.blocks[block] = frequency.clamp(*RANGE.start(), *RANGE.end());
                exits.extend(cfg.outgoing(block).iter().map(|&edge| weigh(edge)));
                let total: f32 = exits.iter().map(|exit| exit.1).sum();
                for (edge, weight, left) in exits.drain(..) {
                    self.edges[edge] = self.blocks[block] * weight / total;
                    let Some(left) = left else { continue };
                    if scaled {
                        self.edges[edge] /= outflow[left];
                    } else {
                        outflow[left] += self.edges[edge] * ITERATIONS / self.blocks[loops.header(left)];
                    }
                }
            }
        }
    }

    #[inline]
    pub fn block(&self, block: Block) -> f32 {
        self.blocks[block]
    }

    #[inline]
    pub fn edge(&self, edge: Edge) -> f32 {
        self.edges[edge]
    }
}
