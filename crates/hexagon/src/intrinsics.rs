//! The intrinsics that Hexagon does its own way.

use crate::Hexagon;
use ir::{Build, InstructionSet, Intrinsic, Op, Results, Type};

impl InstructionSet for Hexagon {
    fn intrinsic(&self, build: &mut dyn Build, call: &Intrinsic) -> Option<Results> {
        if call.name == "eh.unwind.init" {
            return call.as_assembly(build, "", &[], "d8 d9 d10 d11 d12 d13");
        }
        let fuses = call.name == "fmuladd" && call.args.len() == 3 && build.all_are(call.args, Type::F32);
        fuses.then(|| Results::from_slice(&[build.emit(Op::MulAdd, Type::F32, call.args)]))
    }
}
