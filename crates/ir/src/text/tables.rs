//! The syntax of every plain type in a module.

use super::syntax::variants;
use super::{Parsed, Parser, Printer, Text, is_spelling};
use crate::source::{File, Label, Scope, Variable};
use crate::*;
use body::{Home, Likelihood, Piece, PieceData, Position, Stop};
use cranelift_entity::packed_option::ReservedValue;

macro_rules! entities {
    ($($ty:ident $prefix:literal)*) => {$(
        impl Text for $ty {
            fn print(&self, out: &mut Printer) {
                out.raw(self);
            }

            fn parse(input: &mut Parser) -> Parsed<Self> {
                input.entity($prefix)
            }

            fn is_missing(&self) -> bool {
                self.is_reserved_value()
            }
        }
    )*};
}

entities!(Block "b" Slot "s" Loc "loc" Piece "p" AliasTag "tag" AliasType "alias");
entities!(File "file" Scope "scope" Variable "var" Label "label");

/// The default of a field that must be given.
pub(super) fn required<T: ReservedValue>() -> T {
    T::reserved_value()
}

impl Text for Symbol {
    fn print(&self, out: &mut Printer) {
        out.symbol(*self);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        input.symbol()
    }

    fn is_missing(&self) -> bool {
        self.is_reserved_value()
    }
}

impl Text for Value {
    fn print(&self, out: &mut Printer) {
        match self.ghost_index() {
            Some(index) => out.raw('g').raw(index),
            None => out.raw(self),
        };
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        if input.is_at("g") { Ok(Value::ghost(input.entity::<Value>("g")?.as_u32())) } else { input.entity("v") }
    }
}

fn type_named(word: &str) -> Option<Type> {
    let (lane, count) = word.split_once('x').map_or((word, None), |(lane, count)| (lane, Some(count)));
    let lane = match lane {
        "void" if count.is_none() => return Some(Type::Void),
        "vec64" | "vec128" | "vec256" | "vec512" => return word[3..].parse().ok().map(Type::Packed),
        "mask16" | "mask32" | "mask64" => return word[4..].parse().ok().map(Type::Mask),
        "f16" => Scalar::F16,
        "f32" => Scalar::F32,
        "f64" => Scalar::F64,
        "f80" => Scalar::F80,
        "f128" => Scalar::F128,
        _ => Scalar::Int(lane.strip_prefix('i')?.parse().ok().filter(|bits| (1..=128).contains(bits))?),
    };
    count.map_or(Some(Type::Scalar(lane)), |count| Some(Type::Vector(lane, count.parse().ok().filter(|&n| n > 0)?)))
}

impl Text for Type {
    fn print(&self, out: &mut Printer) {
        out.raw(self);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        input.token("a type", type_named)
    }

    fn starts(word: &str) -> bool {
        type_named(word).is_some()
    }
}

impl Text for Bits {
    fn print(&self, out: &mut Printer) {
        if self.get() <= u32::MAX.into() {
            out.raw(self.get())
        } else {
            out.raw(format_args!("{:#x}", self.get()))
        };
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        input.get().map(Bits::new)
    }
}

impl Text for Param {
    fn print(&self, out: &mut Printer) {
        out.put(&self.ty).field("passing", &self.passing, &Passing::Plain);
        out.field("group", &self.group, &None).field("no_alias", &self.no_alias, &false);
        out.field("sizes_result", &self.sizes_result, &false);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        let mut param = Param::plain(input.get()?);
        while input.field("passing", &mut param.passing)?
            || input.field("group", &mut param.group)?
            || input.field("no_alias", &mut param.no_alias)?
            || input.field("sizes_result", &mut param.sizes_result)?
        {}
        Ok(param)
    }
}

impl Text for Signature {
    fn print(&self, out: &mut Printer) {
        let Signature { params, results, fixed, attributes, features } = self;
        out.raw('(').list(params, |out, param| param.print(out)).raw(')');
        if !results.is_empty() {
            out.raw(" -> (").list(results, |out, result| result.print(out)).raw(')');
        }
        out.field("fixed", fixed, &None).field("attributes", attributes, &Attributes::empty());
        out.field("features", features, &Features::empty());
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        let mut signature = Signature { params: input.bracketed("(", ")")?, ..Signature::default() };
        if input.eat("->") {
            signature.results = input.bracketed("(", ")")?;
        }
        while input.field("fixed", &mut signature.fixed)?
            || input.field("attributes", &mut signature.attributes)?
            || input.field("features", &mut signature.features)?
        {}
        Ok(signature)
    }

    fn starts(token: &str) -> bool {
        token == "("
    }
}

// Code.

variants!(Op "an operation" {
    Const(bits), Undef, Param(index), Address(symbol, offset), Slot(slot), Phi, Offset, FloatCompare(condition),
    Overflows(op), Select, FunnelLeft, FunnelRight, ThreadLocal(symbol), Concat, ExtractLane, InsertLane, Shuffle,
    Expect, IsConstant, ObjectSize { minimum, dynamic }, Load(access), Store(access), Atomic(update, access),
    CompareExchange(access), Fence(ordering), MemCopy(access), MemMove(access), MemSet(access), Prefetch,
    Alloca(align), StackSave, StackRestore, VaStart, FrameAddress(depth), ReturnAddress(depth), Call, Asm,
    ExceptionPointer, ExceptionSelector, TypeId(ty), CheckUnwind, Resume,
    Result(index), DebugTrap, Check(kind, align_log2), LifetimeStart, LifetimeEnd,
    Anchor, Keep(slot, offset), Read(slot), Write(slot), Jump, Branch, Switch, IndirectJump, Return, Trap,
    Unreachable, Copy, Assigned, Unknown, MulAdd, Native(native)
} flat Unary(Unary) Binary(Binary) Compare(Condition) Convert(Conversion));
variants!(Unary "an operation" {
    LeadingZeros, TrailingZeros, CountOnes, SwapBytes, ReverseBits, FNeg, FAbs, Sqrt, Floor, Ceil, FTrunc, Rint, Round
});
variants!(Binary "an operation" {
    Add, Sub, Mul, SMulHigh, UMulHigh, SDiv, UDiv, SRem, URem, And, Or, Xor, Shl, LShr, AShr, FAdd, FSub, FMul, FDiv,
    FRem, CopySign, FMin, FMax
});
variants!(Conversion "a conversion" {
    Truncate, ZeroExtend, SignExtend, FloatResize, FloatToSigned, FloatToUnsigned, SignedToFloat, UnsignedToFloat,
    Bitcast
});
variants!(Condition "a condition" { Eq, Ne, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe });
variants!(Overflow "an operation that can overflow" { SAdd, UAdd, SSub, USub, SMul, UMul });
variants!(Update "an atomic update" {
    Exchange, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, FAdd, FSub, FMax, FMin
});
variants!(Checked "`load`, `store`, `copy` or `fill`" { Load, Store, Copy, Fill });
variants!(Ordering "a memory ordering" { NotAtomic, Relaxed, Acquire, Release, AcquireRelease, Sequential });
variants!(Detail "a signature, `asm`, `cases`, `lanes` or `handlers`" {
    Asm(asm), Cases(cases), Lanes(lanes), Handlers(handlers)
} flat Call(Signature));
text_fields!(Handlers { personality = required(), clauses, cleans_up });
variants!(Clause "`catch`, `catch_all` or `filter`" { Catch(ty), CatchAll, Filter(types) });
variants!(Passing "a way of passing" { Plain, SignExtended, ZeroExtended, ByValue { size, align }, StructReturn });
variants!(Likelihood "a likelihood" { Rare, Less, Even });
text_flags!(Flags, FloatCondition, Attributes, Features);
text_fields!(Access { align_log2, is_volatile, ordering, is_inline, tag });
text_fields!(Group { count = 1, align = 1 });
text_fields!(Asm { template, operands, clobbers, is_volatile });
text_fields!(AsmOperand { constraint, is_output, is_early, is_indirect, ty = Type::Void });
text_fields!(SlotData {
    size, align = 1, has_array, has_no_buffer, is_pinned, is_guard, editable, lifetime, fence, relocation
});
text_fields!(Fence { description = required(), offset });
text_fields!(Relocation { holder = required(), offset });
text_fields!(Lifetime { depth, first, last });
variants!(Editable "`no`, `in_register` or `in_memory`" { No, InRegister, InMemory });

// Records.

text_fields!(Position { line, column, file = required(), scope = required(), function = required(), inlined_at });
text_fields!(PieceData { variable = required(), inlined_at, offset, size, home, indirect });
text_fields!(Home { slot = required(), offset });
text_fields!(Stop { loc = required(), index, leads });

// The unit.

variants!(Arch "an architecture" { X64, Aarch64, Hexagon });
variants!(Relocatable "`static`, `executable` or `library`" { Static, Executable, Library });
variants!(Linkage "a linkage" { Private, Internal, External, Weak, WeakOdr, LinkOnceOdr, Common, AvailableExternally });
variants!(Visibility "a visibility" { Default, Hidden, Protected });
variants!(ThreadModel "a thread-local model" { GeneralDynamic, LocalDynamic, InitialExec, LocalExec });
variants!(SymbolKind "a kind of symbol" {
    Function, Data { size, is_constant, contents }, Alias(target, offset), Indirect(resolver), Label(function)
});
text_fields!(Unit {
    source_name, arch = Arch::X64, relocatable = Relocatable::Executable, constructors, destructors, asm,
    marks_branch_targets, protects_returns, suits_guarded_stack, avoids_plt, routines
} apart symbols aliasing source);
text_fields!(SymbolData {
    linkage = Linkage::External, visibility = Visibility::Default, is_local, thread_local, section, comdat,
    align = 1,
    is_used, is_mergeable, is_retained, is_interposable, is_in_bss, diagnostic, frame_limit,
    prefix, redzone, is_unguarded, has_dynamic_initialiser, kind = SymbolKind::Function
} apart name);
text_fields!(CallDiagnostic { message, is_error });
text_fields!(Contents { bytes, references });
text_fields!(Reference { offset, size = 8, target = required(), addend, minus });
text_fields!(AliasTagData { base = required(), access = required(), offset, is_vtable_pointer });
