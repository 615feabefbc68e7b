//! What follows from the control flow alone. Most passes leave that as it is, so it is worked out once for many.

use crate::{Block, Cfg, Dominators, Frequencies, Loops};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Default)]
pub(crate) struct Derived {
    order: OnceLock<Vec<Block>>,
    dominators: OnceLock<Arc<Dominators>>,
    loops: OnceLock<Arc<Loops>>,
    frequencies: OnceLock<Arc<Frequencies>>,
}

impl Derived {
    pub fn forget(&mut self) {
        // The rest is made from the order.
        if self.order.get_mut().is_some() {
            *self = Derived::default();
        }
    }

    pub fn forget_frequencies(&mut self) {
        self.frequencies.take();
    }
}

/// Each answer is a snapshot, which later edits do not change.
impl Cfg {
    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        self.derived.order.get_or_init(|| self.search()).clone()
    }

    pub fn dominators(&self) -> Arc<Dominators> {
        self.derived.dominators.get_or_init(|| Dominators::new(self).into()).clone()
    }

    pub fn loops(&self) -> Arc<Loops> {
        self.derived.loops.get_or_init(|| Loops::new(self, &self.dominators()).into()).clone()
    }

    pub fn frequencies(&self) -> Arc<Frequencies> {
        let estimate = || Frequencies::new(self, &self.dominators(), &self.loops()).into();
        self.derived.frequencies.get_or_init(estimate).clone()
    }

    fn search(&self) -> Vec<Block> {
        let mut seen = vec![false; self.block_limit()];
        let mut order = Vec::with_capacity(self.block_limit());
        let mut stack = smallvec::SmallVec::<[_; 16]>::new();
        stack.push((self.entry(), self.outgoing(self.entry())));
        while let Some((block, edges)) = stack.last_mut() {
            // Taking the last edge first leaves the first edge's blocks first in the result.
            match edges.split_off_last().map(|&edge| self.target(edge)) {
                Some(next) if std::mem::replace(&mut seen[next.as_u32() as usize], true) => {}
                Some(next) => stack.push((next, self.outgoing(next))),
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }
}
