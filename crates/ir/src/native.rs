//! Instructions that only one target has.

use crate::{Asm, AsmOperand, Build, Detail, Features, Inst, Op, Type, Value};
use smallvec::SmallVec;
use std::fmt;
use std::hash::{Hash, Hasher};

/// All that a reader asks of a target.
pub trait InstructionSet: Sync {
    /// All that a [`Native`] can name, but for [`Instruction::LOW`].
    fn instructions(&self) -> &'static [Instruction] {
        &[]
    }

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

/// What is known of a target's instruction outside the target.
pub struct Instruction {
    /// For the text forms.
    pub name: &'static str,
    /// Its row in the target's table.
    pub number: u16,
    pub effects: Effects,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Effects {
    /// Its result depends on its arguments alone.
    None,
    /// It reads or changes the processor's state, and keeps its order with every access to memory.
    Processor,
    /// It may also read or write any memory, and fault.
    Memory,
}

/// One instruction of the target. It reads and writes the low bits of whole registers, so its operands may have any
/// types that such registers hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Native {
    pub instruction: &'static Instruction,
    /// The vector that it works on, where the instruction leaves that open.
    pub on: Type,
    pub immediate: u8,
    pub masking: Masking,
    pub rounding: Rounding,
}

/// What becomes of the lanes that the last argument, a mask, leaves out.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Masking {
    /// There is no mask.
    None,
    /// They are those of the first argument.
    Merge,
    Zero,
}

/// Any but the current mode also keeps the instruction from raising floating-point exceptions.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Rounding {
    Current,
    Nearest,
    Down,
    Up,
    TowardZero,
}

impl Masking {
    pub const ALL: [Masking; 3] = [Masking::None, Masking::Merge, Masking::Zero];
}

impl Rounding {
    pub const ALL: [Rounding; 5] =
        [Rounding::Current, Rounding::Nearest, Rounding::Down, Rounding::Up, Rounding::TowardZero];
}

impl Instruction {
    /// Every target with vectors has this one. It gives the low bits of its argument, and any above them are undefined.
    pub const LOW: &Instruction = &Instruction { name: "Low", number: u16::MAX, effects: Effects::None };
}

impl Native {
    pub fn new(instruction: &'static Instruction) -> Native {
        Native { instruction, on: Type::Void, immediate: 0, masking: Masking::None, rounding: Rounding::Current }
    }

    pub fn is_pure(self) -> bool {
        self.instruction.effects == Effects::None
    }
}

impl PartialEq for Instruction {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Instruction {}

impl Hash for Instruction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name.to_ascii_lowercase())
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
