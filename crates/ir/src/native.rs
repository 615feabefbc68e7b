//! Instructions that only one target has.

use crate::{Asm, AsmOperand, Build, Detail, Features, Inst, Op, Type, Value};
use smallvec::SmallVec;
use std::fmt;

/// All that a reader asks of a target.
pub trait InstructionSet: Sync {
    /// Writes the instructions for an intrinsic, if the target has its own way to do it. The reader asks before it
    /// spells out a general intrinsic such as `smin`, and checks the types of the results.
    fn intrinsic(&self, build: &mut dyn Build, call: &Intrinsic) -> Option<Results>;
}

/// A call of one of LLVM's intrinsics. Its arguments may have any types.
pub struct Intrinsic<'a> {
    /// Without `llvm.`, and without the types that follow it.
    pub name: &'a str,
    pub args: &'a [Value],
    pub results: &'a [Type],
    /// Those of the function that makes the call.
    pub features: Features,
}

impl Intrinsic<'_> {
    /// That of the first result, or `Void`.
    pub fn ty(&self) -> Type {
        self.results.first().copied().unwrap_or(Type::Void)
    }

    /// Does it in inline assembly, with one constraint for its result and each argument.
    pub fn as_assembly(
        &self,
        build: &mut dyn Build,
        text: &str,
        constraints: &[&str],
        clobbers: &str,
    ) -> Option<Results> {
        let (ty, args) = (self.ty(), self.args);
        let outputs = usize::from(ty != Type::Void);
        let types = (outputs == 1).then_some(ty).into_iter().chain(args.iter().map(|&arg| build.ty(arg)));
        let operand = |(number, (ty, constraint)): (usize, (Type, &&str))| AsmOperand {
            constraint: (*constraint).to_owned(),
            is_output: number < outputs,
            is_early: false,
            is_indirect: false,
            ty,
        };
        let operands = types.zip(constraints).enumerate().map(operand).collect();
        let asm = Asm {
            template: text.to_owned(),
            operands,
            clobbers: clobbers.split(' ').map(str::to_owned).collect(),
            is_volatile: true,
        };
        (constraints.len() == outputs + args.len()).then(|| {
            let result = build.add(Inst::new(Op::Asm, ty, args).with_detail(Detail::Asm(asm)));
            std::iter::repeat_n(result, outputs).collect()
        })
    }
}

pub type Results = SmallVec<[Value; 2]>;

/// A vector instruction, which the target finds by its name. It reads and writes the low bits of whole registers, so
/// its operands may have any types that such registers hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Native {
    pub name: NativeName,
    /// The vector that it works on, where the name leaves that open.
    pub on: Type,
    pub immediate: u8,
}

/// Short enough to lie in an operation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NativeName([u8; 12]);

impl Native {
    /// Every target with vectors has this one. It gives the low bits of its argument.
    pub const LOW: &str = "low";

    /// A name that is too long is cut, and so is no instruction's.
    pub fn new(name: &str, on: Type, immediate: u8) -> Native {
        Native { name: NativeName::new(name), on, immediate }
    }
}

impl NativeName {
    pub fn new(name: &str) -> NativeName {
        let mut bytes = [0; _];
        bytes.iter_mut().zip(name.bytes().filter(u8::is_ascii_graphic)).for_each(|(place, byte)| *place = byte);
        NativeName(bytes)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("a name is ASCII").trim_end_matches('\0')
    }
}

impl fmt::Debug for NativeName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
