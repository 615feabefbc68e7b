//! What gdb concludes from the list of each function's tail calls.

use super::{Function, Program};

/// How many calls one search may look at. Chains multiply where functions call each other freely.
const MOST_STEPS: usize = 2000;

struct Search<'s, 'a> {
    program: &'s Program<'a>,
    goal: u64,
    /// The tail calls that have led here, outermost first.
    path: Vec<u64>,
    chains: Vec<Vec<u64>>,
    steps: usize,
}

impl<'a> Program<'a> {
    /// The frames that gdb rebuilds between a call and the function that is running instead of its callee: the address
    /// after each one's jump, innermost first. Where several chains are possible, gdb shows the ends that they share.
    pub fn tail_calls_between(&self, return_address: u64, running: &Function) -> Vec<u64> {
        let mut search = Search { program: self, goal: running.entry, path: vec![], chains: vec![], steps: 0 };
        let Some(first) = search.follow(return_address).and(search.chains.first()) else { return Vec::new() };
        let shared = |common: fn(&[u64], &[u64]) -> usize| search.chains.iter().map(|it| common(first, it)).min();
        let outer = shared(|a, b| a.iter().zip(b).take_while(|(a, b)| a == b).count());
        let inner = shared(|a, b| a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count());
        let is_shared = |at: usize| Some(at) < outer || Some(first.len() - at) <= inner;
        (0..first.len()).rev().filter(|&at| is_shared(at)).map(|at| first[at]).collect()
    }

    /// Whether tail calls could lead from a function back to itself, in which case gdb distrusts its entry values.
    pub fn may_tail_call_itself(&self, function: &Function) -> bool {
        let mut seen = Vec::new();
        let mut pending = function.tail_calls.clone();
        while let Some(call) = pending.pop() {
            let Some(callee) = self.callee(call).filter(|callee| callee.entry != function.entry) else { return true };
            if !seen.contains(&callee.entry) {
                seen.push(callee.entry);
                pending.extend(&callee.tail_calls);
            }
        }
        false
    }

    /// The function that a call goes to, if that is known without running the program.
    fn callee(&self, return_address: u64) -> Option<&Function<'a>> {
        let address = self.address_of(self.index.calls.get(&return_address)?.callee)?;
        self.function_of(self.scope_at(address)?)
    }
}

impl Search<'_, '_> {
    /// `None` if some call on the way could go anywhere. gdb then rebuilds nothing.
    fn follow(&mut self, call: u64) -> Option<()> {
        self.steps += 1;
        let callee = self.program.callee(call).filter(|_| self.steps < MOST_STEPS)?;
        if callee.entry == self.goal {
            self.chains.push(self.path.clone());
            return Some(());
        }
        for &next in &callee.tail_calls {
            if !self.path.contains(&next) {
                self.path.push(next);
                self.follow(next)?;
                self.path.pop();
            }
        }
        Some(())
    }
}
