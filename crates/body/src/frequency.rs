//! Estimates how often each block runs for one call of its function.

use crate::{Block, Cfg, Dominators, Edge, Likelihood, Loops};
use cranelift_entity::SecondaryMap;

const ITERATIONS: f32 = 8.0;
const LOOP_EXIT_WEIGHT: f32 = 1.0 / 8.0;
/// Bounds that keep long chains of branches and deep nests of loops within a float's range.
const RANGE: std::ops::RangeInclusive<f32> = 1e-6..=1e12;

pub struct Frequencies {
    blocks: SecondaryMap<Block, f32>,
    edges: SecondaryMap<Edge, f32>,
}

impl Frequencies {
    pub(crate) fn new(cfg: &Cfg, dominators: &Dominators, loops: &Loops) -> Self {
        let mut this = Frequencies { blocks: SecondaryMap::new(), edges: SecondaryMap::new() };
        this.blocks.resize(cfg.block_limit());
        this.edges.resize(cfg.edge_limit());
        let leaves = |edge| loops.innermost(cfg.source(edge)).filter(|&inner| !loops.contains(inner, cfg.target(edge)));
        let weight = |edge| {
            let hinted = match cfg.likelihood(edge) {
                Likelihood::Rare => 1.0 / 256.0,
                Likelihood::Less => 0.5,
                Likelihood::Even => 1.0,
            };
            if leaves(edge).is_some() { hinted * LOOP_EXIT_WEIGHT } else { hinted }
        };
        // The first round finds how much flows out of each loop; the second scales that to what flowed in.
        let mut outflow = SecondaryMap::<_, f32>::new();
        for scaled in [false, true].into_iter().skip(usize::from(loops.iter().next().is_none())) {
            for &block in dominators.reverse_postorder() {
                let forward = |&&edge: &&Edge| dominators.rank(cfg.source(edge)) < dominators.rank(block);
                let inflow: f32 = cfg.incoming(block).iter().filter(forward).map(|&edge| this.edges[edge]).sum();
                let repeats = if loops.headed_by(block).is_some() { ITERATIONS } else { 1.0 };
                let frequency = if block == cfg.entry() { 1.0 } else { inflow * repeats };
                this.blocks[block] = frequency.clamp(*RANGE.start(), *RANGE.end());
                let total: f32 = cfg.outgoing(block).iter().map(|&edge| weight(edge)).sum();
                for &edge in cfg.outgoing(block) {
                    this.edges[edge] = this.blocks[block] * weight(edge) / total;
                    let Some(left) = leaves(edge) else { continue };
                    if scaled {
                        this.edges[edge] /= outflow[left];
                    } else {
                        outflow[left] += this.edges[edge] * ITERATIONS / this.blocks[loops.header(left)];
                    }
                }
            }
        }
        this
    }

    pub fn block(&self, block: Block) -> f32 {
        self.blocks[block]
    }

    pub fn edge(&self, edge: Edge) -> f32 {
        self.edges[edge]
    }
}
