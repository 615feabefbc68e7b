//! Who uses each value.
//!
//! Counts are exact. The lists only grow, and are filtered when read, so that dropping one of a value's many uses
//! costs nothing.

use crate::{Code, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Default)]
struct Entry {
    count: u32,
    /// An index into `Uses::nodes`, where 0 ends the list.
    head: u32,
}

/// An instruction, and the index of one of its arguments.
pub type Use = (Value, u32);

pub(super) struct Uses {
    entries: SecondaryMap<Value, Entry>,
    nodes: Vec<(Use, u32)>,
}

impl Uses {
    pub fn new(code: &Code) -> Self {
        let mut uses = Uses { entries: SecondaryMap::new(), nodes: vec![((Value::from_u32(0), 0), 0)] };
        uses.nodes.reserve(2 * code.inst_limit());
        uses.entries.resize(code.inst_limit());
        code.all_insts().for_each(|inst| uses.add_all(code, inst));
        uses
    }

    pub fn are_true(&self, code: &Code) -> bool {
        Uses::new(code).entries.iter().all(|(value, entry)| entry.count == self.count(value))
    }

    pub fn add(&mut self, value: Value, user: Value, index: usize) {
        let entry = &mut self.entries[value];
        self.nodes.push(((user, index as u32), entry.head));
        *entry = Entry { count: entry.count + 1, head: self.nodes.len() as u32 - 1 };
    }

    pub fn remove(&mut self, value: Value) {
        let entry = &mut self.entries[value];
        entry.count -= 1;
        if entry.count == 0 {
            entry.head = 0;
        }
    }

    pub fn add_all(&mut self, code: &Code, user: Value) {
        code[user].args.iter().enumerate().for_each(|(index, &arg)| self.add(arg, user, index));
    }

    pub fn remove_all(&mut self, code: &Code, user: Value) {
        code[user].args.iter().for_each(|&arg| self.remove(arg));
    }

    pub fn count(&self, value: Value) -> u32 {
        self.entries[value].count
    }

    /// In order.
    pub fn of(&self, code: &Code, value: Value) -> SmallVec<[Use; 8]> {
        let mut listed = SmallVec::<[Use; 8]>::new();
        let mut node = self.entries[value].head;
        while node != 0 {
            listed.push(self.nodes[node as usize].0);
            node = self.nodes[node as usize].1;
        }
        listed.retain(|&mut (user, _)| code.block_of(user).is_some());
        listed.sort_unstable();
        listed.dedup();
        let holds = |&(user, index): &Use| code[user].args.get(index as usize) == Some(&value);
        if listed.iter().copied().filter(holds).count() == self.count(value) as usize {
            listed.retain(|used| holds(used));
            return listed;
        }
        // A phi's inputs move when it loses one. Only then is it searched, since it may have thousands.
        listed.dedup_by_key(|used| used.0);
        let arguments = |(user, _): Use| (0..code[user].args.len() as u32).map(move |index| (user, index));
        listed.into_iter().flat_map(arguments).filter(holds).collect()
    }
}
