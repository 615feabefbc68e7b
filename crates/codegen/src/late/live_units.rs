//! Which registers are live in allocated code.

use cranelift_entity::SecondaryMap;
use mir::{Block, Code, Inst, Machine, Reg, RegisterSet};

pub fn units(machine: &Machine, regs: impl IntoIterator<Item = Reg>) -> RegisterSet {
    regs.into_iter().map(|reg| machine.units(reg.place)).collect()
}

/// The registers that an instruction changes.
pub fn written(machine: &Machine, inst: &Inst) -> RegisterSet {
    if inst.as_copy().is_some() && inst.is_empty() {
        RegisterSet::EMPTY
    } else {
        units(machine, inst.defs()) | inst.clobbers
    }
}

/// A copy that only names a value counts as reading it, so that the name stays true.
pub fn live_before(machine: &Machine, inst: &Inst, after: RegisterSet) -> RegisterSet {
    (after - inst.surely_written(machine)) | units(machine, inst.uses())
}

pub struct LiveUnits {
    pub on_entry: SecondaryMap<Block, RegisterSet>,
}

impl LiveUnits {
    pub fn new(code: &Code, machine: &Machine) -> Self {
        let mut this = LiveUnits { on_entry: SecondaryMap::with_capacity(code.block_limit()) };
        let mut passed = SecondaryMap::<Block, RegisterSet>::with_capacity(code.block_limit());
        for block in code.blocks() {
            passed[block] = RegisterSet::ALL;
            for inst in code.insts_backwards(block).map(|inst| &code[inst]) {
                this.on_entry[block] = live_before(machine, inst, this.on_entry[block]);
                passed[block] -= inst.surely_written(machine);
            }
        }
        let mut pending: Vec<_> = code.blocks().collect();
        while let Some(block) = pending.pop() {
            for predecessor in code.predecessors(block) {
                let new = (this.on_entry[block] & passed[predecessor]) - this.on_entry[predecessor];
                if !new.is_empty() {
                    this.on_entry[predecessor] |= new;
                    pending.push(predecessor);
                }
            }
        }
        this
    }

    pub fn on_exit(&self, code: &Code, block: Block) -> RegisterSet {
        code.successors(block).map(|next| self.on_entry[next]).collect()
    }
}
