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

pub(super) struct Uses {
    entries: SecondaryMap<Value, Entry>,
    nodes: Vec<(Value, u32)>,
}

impl Uses {
    pub fn new(code: &Code) -> Self {
        let mut uses = Uses { entries: SecondaryMap::new(), nodes: vec![(Value::from_u32(0), 0)] };
        uses.nodes.reserve(2 * code.inst_limit());
        uses.entries.resize(code.inst_limit());
        code.all_insts().for_each(|inst| uses.add_all(code, inst));
        uses
    }

    pub fn are_true(&self, code: &Code) -> bool {
        Uses::new(code).entries.iter().all(|(value, entry)| entry.count == self.count(value))
    }

    pub fn add(&mut self, value: Value, user: Value) {
        let entry = &mut self.entries[value];
        self.nodes.push((user, entry.head));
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
        code[user].args.iter().for_each(|&arg| self.add(arg, user));
    }

    pub fn remove_all(&mut self, code: &Code, user: Value) {
        code[user].args.iter().for_each(|&arg| self.remove(arg));
    }

    pub fn count(&self, value: Value) -> u32 {
        self.entries[value].count
    }

    pub fn users(&self, code: &Code, value: Value) -> SmallVec<[Value; 8]> {
        let mut users = SmallVec::<[Value; 8]>::new();
        let mut node = self.entries[value].head;
        while node != 0 {
            users.push(self.nodes[node as usize].0);
            node = self.nodes[node as usize].1;
        }
        users.sort_unstable();
        users.dedup();
        users.retain(|&mut user| code.block_of(user).is_some() && code[user].args.contains(&value));
        users
    }
}
