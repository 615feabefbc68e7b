//! Where the ABI puts parameters and results. With musl, variadic arguments go where any others would.

use crate::registers::{pair, r};
use codegen::select::{Assignment, Location};
use ir::{Param, Passing, Signature};

pub const ARGUMENT_REGISTERS: u8 = 6;
const RESULT_REGISTERS: u8 = 2;

/// What the parameters so far have taken.
#[derive(Default)]
pub struct Taken {
    pub registers: u8,
    stack: u64,
}

impl Taken {
    /// A register that is skipped to reach an even one stays unused.
    fn place(&mut self, param: &Param, available: u8) -> Location {
        if let Passing::ByValue { size, align } = param.passing {
            return Location::on_stack(&mut self.stack, size.next_multiple_of(4), align.max(4));
        }
        let words = if param.ty.bytes() > 4 { 2 } else { 1 };
        let first = self.registers.next_multiple_of(words);
        self.registers = available.min(first + words);
        match words {
            _ if first + words > available => {
                Location::on_stack(&mut self.stack, 4 * u32::from(words), 4 * u32::from(words))
            }
            1 => Location::Register(r(first)),
            _ => Location::Register(pair(first)),
        }
    }

    pub fn by(params: &[Param]) -> Taken {
        let mut taken = Taken::default();
        params.iter().for_each(|param| _ = taken.place(param, ARGUMENT_REGISTERS));
        taken
    }
}

pub fn assign(signature: &Signature) -> Assignment {
    let (mut taken, mut returned) = (Taken::default(), Taken::default());
    let params = signature.params.iter().map(|param| taken.place(param, ARGUMENT_REGISTERS)).collect();
    let results = signature.results.iter().map(|result| returned.place(result, RESULT_REGISTERS)).collect();
    Assignment { params, results, stack: taken.stack }
}
