//! What follows from the control flow alone. Most passes leave that as it is, so it is worked out once for many.

use crate::{Block, Cfg, Dominators, Frequencies, Loops};
use std::sync::{Arc, Mutex, OnceLock};

#[derive(Clone, Default)]
pub(crate) struct Derived {
    order: Cached<Vec<Block>>,
    dominators: Cached<Dominators>,
    loops: Cached<Loops>,
    frequencies: Cached<Frequencies>,
}

/// An analysis. One that is out of date stays, to lend its buffers to the next.
#[derive(Default)]
struct Cached<T> {
    valid: OnceLock<Arc<T>>,
    outdated: Mutex<Option<Arc<T>>>,
}

impl<T: Default> Cached<T> {
    fn get(&self, compute: impl FnOnce(&mut T)) -> &Arc<T> {
        self.valid.get_or_init(|| {
            let outdated = self.outdated.lock().ok().and_then(|mut outdated| outdated.take());
            // A pass may still hold it as a snapshot.
            let mut analysis = outdated.filter(|old| Arc::strong_count(old) == 1).unwrap_or_default();
            compute(Arc::get_mut(&mut analysis).expect("nothing else has it"));
            analysis
        })
    }

    fn forget(&mut self) {
        if let Some(old) = self.valid.take() {
            self.outdated = Mutex::new(Some(old));
        }
    }
}

impl<T> Clone for Cached<T> {
    fn clone(&self) -> Self {
        Cached { valid: self.valid.clone(), outdated: Mutex::default() }
    }
}

impl Derived {
    pub fn forget(&mut self) {
        // The rest is made from the order.
        if self.order.valid.get_mut().is_some() {
            self.order.forget();
            self.dominators.forget();
            self.loops.forget();
            self.frequencies.forget();
        }
    }

    pub fn forget_frequencies(&mut self) {
        self.frequencies.forget();
    }
}

/// Each answer is a snapshot, which later edits do not change.
impl Cfg {
    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> Vec<Block> {
        self.order().to_vec()
    }

    /// In layout order.
    pub fn unreachable_blocks(&self) -> Vec<Block> {
        if self.order().len() == self.block_count() {
            return Vec::new();
        }
        let mut reachable = cranelift_entity::EntitySet::with_capacity(self.block_limit());
        reachable.extend(self.order().iter().copied());
        self.blocks().filter(|&block| !reachable.contains(block)).collect()
    }

    fn order(&self) -> &[Block] {
        self.derived.order.get(|order| self.search(order))
    }

    pub fn dominators(&self) -> Arc<Dominators> {
        self.derived.dominators.get(|dominators| dominators.compute(self, self.order())).clone()
    }

    pub fn loops(&self) -> Arc<Loops> {
        self.derived.loops.get(|loops| loops.compute(self, &self.dominators())).clone()
    }

    pub fn frequencies(&self) -> Arc<Frequencies> {
        let estimate = |frequencies: &mut Frequencies| frequencies.compute(self, &self.dominators(), &self.loops());
        self.derived.frequencies.get(estimate).clone()
    }

    fn search(&self, order: &mut Vec<Block>) {
        let mut seen = vec![false; self.block_limit()];
        order.clear();
        let mut stack = smallvec::SmallVec::<[_; 32]>::new();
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
    }
}
