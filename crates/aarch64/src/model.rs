//! What the scheduler needs to know of a processor that issues two instructions a cycle in order, as Cortex-A53 does.

use crate::Aarch64;
use crate::opcode::Field;
use crate::opcode::Mnemonic::{self, *};
use crate::registers::MACHINE;
use codegen::schedule::{Model, Scheduling, Usage};
use mir::{Editor, Inst, Place, RegisterSet, Traits};

const FLAGS: RegisterSet = RegisterSet::unit(RegisterSet::UNITS - 1);

impl Scheduling for Aarch64 {
    fn model(&self) -> Option<&dyn Model> {
        Some(self)
    }
}

fn mnemonic(inst: &Inst) -> Option<Mnemonic> {
    Mnemonic::of(inst).map(|(mnemonic, _)| mnemonic)
}

fn is_access(inst: &Inst) -> bool {
    matches!(mnemonic(inst), Some(Load | LoadSigned | LoadSignedX | Store | LoadPair | StorePair))
}

/// Its operands and the flags are all that it touches.
fn only_computes(mnemonic: Mnemonic) -> bool {
    match mnemonic {
        Landing | CallLanding | SaltWithPc | Sign | SignB | Authenticate | AuthenticateB => false,
        StripLr | Fence | LoadFence | Brk => false,
        Vector | Constant | FloatConstant | Address | Page => true,
        _ => !mnemonic.is_special(),
    }
}

impl Model for Aarch64 {
    fn usage(&self, function: &Editor, inst: &Inst) -> Usage {
        let row = mnemonic(inst).map(Mnemonic::row);
        let sets_flags = mnemonic(inst).is_some_and(Mnemonic::sets_flags);
        let tests_flags = row.is_some_and(|row| row.fields.contains(&Field::Condition));
        let bases = [MACHINE.stack_pointer, MACHINE.frame_pointer].map(|base| MACHINE.units(Place::Register(base)));
        let frame = if inst.names_slot() { bases[0] | bases[1] | function.frame.reserved } else { RegisterSet::EMPTY };
        let is_understood = is_access(inst) || mnemonic(inst).is_none_or(only_computes);
        Usage {
            reads: frame | if tests_flags { FLAGS } else { RegisterSet::EMPTY },
            writes: if sets_flags { FLAGS } else { RegisterSet::EMPTY },
            access: None,
            is_barrier: inst.traits.contains(Traits::FRAME) || !is_understood,
        }
    }

    fn latency(&self, producer: &Inst, _: &Inst, _: RegisterSet) -> u32 {
        match mnemonic(producer) {
            Some(Udiv | Sdiv | Fdiv | Fsqrt) => 8,
            Some(Fadd | Fsub | Fmul | Fmadd | Fmsub | Fnmadd | Fnmsub | Vector) => 4,
            Some(Madd | Msub | Smaddl | Umaddl | Smulh | Umulh) => 3,
            _ if producer.traits.contains(Traits::READS_MEMORY) => 3,
            _ => 1,
        }
    }

    fn fits(&self, _: &Editor, insts: &[&Inst]) -> bool {
        insts.len() <= 2 && !insts.iter().all(|inst| is_access(inst))
    }
}
