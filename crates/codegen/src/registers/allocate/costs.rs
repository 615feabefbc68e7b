//! What one more instruction costs in a block or on an edge: how often it runs, and a little for its bytes.

use body::Frequencies;
use mir::{Block, Edge};
use std::sync::Arc;

/// In runs for each call of the function.
const SIZE_COST: f32 = 0.01;
const SIZE_COST_IF_SMALL: f32 = 4.0;

pub struct Costs {
    frequencies: Arc<Frequencies>,
    size: f32,
}

impl Costs {
    pub fn new(frequencies: Arc<Frequencies>, for_size: bool) -> Self {
        Costs { frequencies, size: if for_size { SIZE_COST_IF_SMALL } else { SIZE_COST } }
    }

    pub fn block(&self, block: Block) -> f32 {
        self.frequencies.block(block) + self.size
    }

    pub fn edge(&self, edge: Edge) -> f32 {
        self.frequencies.edge(edge) + self.size
    }
}
