//! The only way in which a pass sees or changes a function.
//!
//! A pass reads the code and never the records, so it cannot depend on `-g`. Each edit states an intent, and keeps
//! the records true for it: forgetting about debugging is safe.

mod clone;
mod control;
mod dead_phis;
mod if_convert;
mod inline;
mod instance;
mod instrument;
mod lagging;
mod motion;
mod promote;
mod share;
mod ssa;
mod unwinding;
mod uses;
mod values;

pub use clone::{BackEdges, Cloned};
pub use inline::Callee;
pub use lagging::LaggingLoop;

use crate::{Code, Function, Op, Signature, Slot, SlotData, Symbol, Type, Value};
use cranelift_entity::{EntitySet, PrimaryMap};
use std::ops::Deref;
use uses::Uses;

pub struct Editor<'a> {
    function: &'a mut Function,
    uses: Uses,
    /// The values that a record leads to, directly or through ghosts. Found when first needed.
    described: Option<Described>,
    /// Kept between edits, since its tables are as large as the function.
    ssa: ssa::Ssa,
    /// Calls with lower numbers than this lie in no inlined call that has slots. Found when first needed.
    outer_calls: Option<usize>,
}

/// What an editor has found out about its function. It holds until something else changes the function.
pub struct Notes {
    uses: Uses,
    ssa: ssa::Ssa,
}

#[derive(Default)]
struct Described {
    code: EntitySet<Value>,
    ghosts: EntitySet<Value>,
}

impl Described {
    /// Adds a value and, through ghosts, all that it is described from.
    fn add(&mut self, function: &Function, value: Value) {
        let mut stack = smallvec::SmallVec::<[Value; 8]>::from_slice(&[value]);
        while let Some(value) = stack.pop() {
            let is_new = match value.ghost_index() {
                Some(index) => self.ghosts.insert(Value::from_u32(index)),
                None => self.code.insert(value),
            };
            if is_new && function.is_ghost(value) {
                stack.extend_from_slice(&function.definition(value).args);
            }
        }
    }
}

impl<'a> Editor<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        Editor {
            uses: Uses::new(&function.body.code),
            function,
            described: None,
            ssa: Default::default(),
            outer_calls: None,
        }
    }

    /// Goes on where the last editor of this function left off.
    pub fn resume(function: &'a mut Function, Notes { uses, ssa }: Notes) -> Self {
        debug_assert!(uses.are_true(&function.body.code));
        Editor { function, uses, described: None, ssa, outer_calls: None }
    }

    pub fn suspend(self) -> Notes {
        Notes { uses: self.uses, ssa: self.ssa }
    }

    pub fn symbol(&self) -> Symbol {
        self.function.symbol
    }

    pub fn signature(&self) -> &Signature {
        &self.function.signature
    }

    pub fn slots(&self) -> &PrimaryMap<Slot, SlotData> {
        &self.function.slots
    }

    /// The address of each slot that the code uses.
    pub fn slot_addresses(&self) -> Vec<Value> {
        let mut addresses: Vec<Value> = self
            .function
            .leaves()
            .filter(|&leaf| self.use_count(leaf) > 0 && matches!(self[leaf].op, Op::Slot(_)))
            .collect();
        addresses.sort_unstable();
        addresses
    }

    pub fn add_slot(&mut self, slot: SlotData) -> Slot {
        self.function.slots.push(slot)
    }

    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        self.function.leaf(op, ty)
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.function.constant(ty, bits)
    }

    /// How many arguments of instructions are this value.
    pub fn use_count(&self, value: Value) -> u32 {
        self.uses.count(value)
    }

    /// The instructions that use a value, each once.
    pub fn users(&self, value: Value) -> smallvec::SmallVec<[Value; 8]> {
        self.uses(value).chunk_by(|a, b| a.0 == b.0).map(|uses| uses[0].0).collect()
    }

    /// Each argument that is this value, as an instruction and an index.
    pub fn uses(&self, value: Value) -> smallvec::SmallVec<[uses::Use; 8]> {
        self.uses.of(self, value)
    }

    /// Follows a value that was replaced to the one that stands for it now.
    pub fn current(&self, mut value: Value) -> Value {
        while self[value].op == Op::Copy {
            value = self[value].args[0];
        }
        value
    }

    fn is_described(&mut self, value: Value) -> bool {
        let function = &*self.function;
        let described = self.described.get_or_insert_with(|| {
            let mut described = Described::default();
            function
                .body
                .records
                .all()
                .filter_map(|record| record.value())
                .for_each(|value| described.add(function, value));
            described
        });
        described.code.contains(value)
    }

    /// Call this for a value that a new record names.
    fn describe(&mut self, value: Value) {
        if let Some(described) = &mut self.described {
            described.add(self.function, value);
        }
    }

    /// Call this for a value that has just become a ghost.
    fn describe_operands(&mut self, ghost: Value) {
        if let Some(described) = self.described.as_mut().filter(|described| described.code.contains(ghost)) {
            self.function.body.code[ghost].args.iter().for_each(|&arg| described.add(self.function, arg));
        }
    }
}

impl Deref for Editor<'_> {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.function.body.code
    }
}
