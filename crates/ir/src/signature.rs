//! How functions and inline assembly take and give values.

use crate::{Features, Type};

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    /// At a call, one for each argument, the variadic ones included.
    pub params: Vec<Param>,
    pub results: Vec<Param>,
    /// For a variadic function, how many parameters come before the `...`.
    pub fixed: Option<u32>,
    /// At a call, those of the call together with those that the callee is declared with.
    pub attributes: Attributes,
    /// Those that a function is compiled for. A call has none.
    pub features: Features,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Param {
    pub ty: Type,
    pub passing: Passing,
    /// On the first of the fields or parts that one source value became. They all go in registers, or none does.
    pub group: Option<Group>,
    /// C's `restrict`.
    pub no_alias: bool,
    /// The result points to as many bytes as the product of the parameters that are marked so.
    pub sizes_result: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Group {
    pub count: u16,
    /// In bytes.
    pub align: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Passing {
    Plain,
    /// Whoever gives the value extends it to at least 32 bits.
    SignExtended,
    ZeroExtended,
    /// An address. The callee gets a copy of the memory there.
    ByValue {
        size: u32,
        align: u32,
    },
    /// The address that the result is written to.
    StructReturn,
}

impl Param {
    pub fn plain(ty: Type) -> Param {
        Param { ty, passing: Passing::Plain, group: None, no_alias: false, sizes_result: false }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Attributes: u64 {
        const ALWAYS_INLINE = 1;
        const NO_INLINE = 1 << 1;
        const INLINE_HINT = 1 << 2;
        const NO_OPTIMISE = 1 << 3;
        const OPTIMISE_SIZE = 1 << 4;
        const COLD = 1 << 5;
        const NO_RETURN = 1 << 6;
        const RETURNS_TWICE = 1 << 7;
        /// It returns, given time.
        const WILL_RETURN = 1 << 8;
        const NO_READS = 1 << 9;
        const NO_WRITES = 1 << 10;
        /// It is not the library function that its name suggests.
        const NO_BUILTIN = 1 << 11;
        const NO_TAIL_CALLS = 1 << 12;
        const FRAME_POINTER = 1 << 13;
        /// A frame pointer, unless the function makes no calls.
        const FRAME_POINTER_IF_CALLS = 1 << 14;
        const NO_RED_ZONE = 1 << 15;
        /// The three levels of `-fstack-protector`.
        const PROTECT_BUFFERS = 1 << 16;
        const PROTECT_STRONG = 1 << 17;
        const PROTECT_ALWAYS = 1 << 18;
        const PROBE_STACK = 1 << 19;
        /// Indirect branches must land on marked instructions.
        const MARK_BRANCH_TARGETS = 1 << 20;
        const SIGN_RETURN_ADDRESS = 1 << 21;
        const NO_JUMP_TABLES = 1 << 22;
        /// The calling convention of 64-bit Windows, which C calls `ms_abi`.
        const MICROSOFT = 1 << 23;
        /// How the return address is signed: even where it stays in its register, with the second key, and with the
        /// address of the signing instruction as a further salt.
        const SIGN_IN_LEAVES = 1 << 24;
        const SIGN_WITH_KEY_B = 1 << 25;
        const SIGN_WITH_PC = 1 << 26;
        /// A function's entry is not marked as a branch target, and an indirect call needs no such mark.
        const NO_BRANCH_CHECK = 1 << 27;
        /// The call must return to its caller's frame.
        const NOT_TAIL_CALLED = 1 << 28;
        /// Its own calls are all `NO_BUILTIN`, and no pass may add a call of the library.
        const CALLS_NO_BUILTINS = 1 << 29;
        /// An access must be aligned to its size.
        const STRICT_ALIGN = 1 << 30;
        /// Floating-point and vector registers hold only the source's own floating-point values and vectors.
        const NO_IMPLICIT_FLOAT = 1 << 31;
        /// It may not touch those registers at all.
        const GENERAL_REGISTERS_ONLY = 1 << 32;
        /// It has no prologue and no epilogue: its assembly does all.
        const NAKED = 1 << 33;
        /// Its callers may not have aligned the stack.
        const REALIGN_STACK = 1 << 34;
        /// Calling conventions in which the callee keeps nearly all general registers, and nearly none.
        const PRESERVE_MOST = 1 << 35;
        const PRESERVE_NONE = 1 << 36;
        /// With `PRESERVE_MOST`: the callee keeps the vector registers too, or the last general register.
        const PRESERVE_VECTORS = 1 << 37;
        const PRESERVE_SCRATCH = 1 << 38;
        /// It is exempt from `-fsanitize=local-bounds`.
        const NO_BOUNDS = 1 << 39;
        /// No exception leaves it.
        const NO_UNWIND = 1 << 47;
        /// It is not the user's code, and gets the promises of `-O2` in a `-Og` build.
        const LIBRARY = 1 << 48;
        /// The sanitizers that check its accesses.
        const SANITIZE_ADDRESS = 1 << 54;
        const SANITIZE_THREAD = 1 << 55;
        /// ThreadSanitizer is told of its entry and its exit.
        const TRACED = 1 << 56;
        /// It is exempt from all sanitizers, from gcov's counters, or from a fuzzer's.
        const NO_SANITIZERS = 1 << 57;
        const NO_PROFILE = 1 << 58;
        const NO_EDGE_COVERAGE = 1 << 59;
        /// `-finstrument-functions`, `-finstrument-functions-after-inlining`, `-finstrument-function-entry-bare`, `-pg`.
        const HOOKS = 1 << 60;
        const LATE_HOOKS = 1 << 61;
        const BARE_HOOK = 1 << 62;
        const MCOUNT = 1 << 63;
    }
}

impl Attributes {
    pub const STACK_PROTECTOR: Self = Self::PROTECT_BUFFERS.union(Self::PROTECT_STRONG).union(Self::PROTECT_ALWAYS);
    pub const SIGNING: Self =
        Self::SIGN_RETURN_ADDRESS.union(Self::SIGN_IN_LEAVES).union(Self::SIGN_WITH_KEY_B).union(Self::SIGN_WITH_PC);
}

/// Inline assembly. Operands are numbered as in the template: outputs, then inputs.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Asm {
    /// As LLVM writes it, with `$0` and `${0:k}` for operands.
    pub template: String,
    pub operands: Vec<AsmOperand>,
    /// Register names, `memory`, `cc`, [`Asm::RETURNS_TWICE`] and [`Asm::INTEL_SYNTAX`].
    pub clobbers: Vec<String>,
    pub is_volatile: bool,
}

/// Each output that is not indirect gives the next result. Every other operand takes the next argument.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct AsmOperand {
    /// Letters such as `rm`, a register such as `{ax}`, or the number of the output whose place it shares.
    pub constraint: String,
    pub is_output: bool,
    /// Written before the inputs are all read.
    pub is_early: bool,
    /// The argument is the operand's address.
    pub is_indirect: bool,
    /// Of the operand, not of its address. `Void` if that is an aggregate.
    pub ty: Type,
}

impl AsmOperand {
    /// The last operand of an `asm goto`: an output that is 0, or counts from 1 the label that the text jumps to. The
    /// template numbers the labels from this operand's number up.
    pub fn way_out(labels: usize) -> AsmOperand {
        let constraint = format!("r{}", "!".repeat(labels));
        AsmOperand { constraint, is_output: true, is_early: false, is_indirect: false, ty: Type::I32 }
    }
}

impl Asm {
    /// Among the clobbers: control may come back into the text, as it does into `setjmp`.
    pub const RETURNS_TWICE: &str = "returns_twice";

    /// Among the clobbers: the text is in Intel's syntax for x86, not in AT&T's.
    pub const INTEL_SYNTAX: &str = "intel_syntax";

    /// A volatile statement whose operands are values of one type. An output's constraint starts with `=`, or with
    /// `=&` if it is written early.
    pub fn on(ty: Type, template: &str, constraints: &str, clobbers: &str) -> Asm {
        let operand = |constraint: &str| AsmOperand {
            constraint: constraint.trim_start_matches(['=', '&']).to_owned(),
            is_output: constraint.starts_with('='),
            is_early: constraint.starts_with("=&"),
            is_indirect: false,
            ty,
        };
        Asm {
            template: template.to_owned(),
            operands: constraints.split_whitespace().map(operand).collect(),
            clobbers: clobbers.split_whitespace().map(str::to_owned).collect(),
            is_volatile: true,
        }
    }

    pub fn is_intel(&self) -> bool {
        self.clobbers.iter().any(|name| name == Asm::INTEL_SYNTAX)
    }

    pub fn returns_twice(&self) -> bool {
        self.clobbers.iter().any(|name| name == Asm::RETURNS_TWICE)
    }

    /// How many labels the text may jump to.
    pub fn labels(&self) -> usize {
        self.operands.last().map_or(0, |last| last.constraint.matches('!').count())
    }
}
