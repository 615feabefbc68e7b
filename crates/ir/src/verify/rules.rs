//! What each operation takes and gives. Generic machine instructions follow the same rules.

use crate::{Asm, Binary, Checked, Conversion, Detail, Op, Param, Type, Unary};
use rustc_hash::FxHashSet;

/// An instruction, as far as the rules care.
pub struct Outline<'a> {
    pub op: Op,
    /// `Void` if it has no result, or several.
    pub ty: Type,
    pub args: &'a [Type],
    pub detail: Option<&'a Detail>,
    /// How many edges lead into its block, and out of it.
    pub incoming: usize,
    pub outgoing: usize,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(problem) }
}

/// Operations with any number of arguments are checked against their signature or their block instead.
pub(super) fn fits_arity(op: Op, count: usize) -> bool {
    use Op::*;
    match op {
        Phi | Asm | Return => true,
        Native(native) if !native.is_pure() => true,
        Call | Concat | Native(_) => count >= 1,
        MulAdd => count == 3,
        Select | FunnelLeft | FunnelRight | InsertLane | CompareExchange(_) | MemCopy(_) | MemMove(_) | MemSet(_) => {
            count == 3
        }
        Binary(_) | Offset | Compare(_) | FloatCompare(_) | Overflows(_) | ExtractLane | Shuffle | Expect => count == 2,
        Store(_) | Atomic(..) | Resume | Check(Checked::Load | Checked::Store, _) => count == 2,
        Check(..) => count == 3,
        LifetimeStart | LifetimeEnd => count == 1,
        Unary(_) | Convert(_) | IsConstant | ObjectSize { .. } | Load(_) | Prefetch | Alloca(_) | StackRestore => {
            count == 1
        }
        VaStart | Result(_) | Keep(..) | Write(_) | Branch | Switch | IndirectJump | Copy => count == 1,
        _ => count == 0,
    }
}

fn types(params: &[Param]) -> impl Iterator<Item = Type> {
    params.iter().map(|param| param.ty)
}

fn asm_results(asm: &Asm) -> impl Iterator<Item = Type> {
    asm.operands.iter().filter(|operand| operand.is_output && !operand.is_indirect).map(|operand| operand.ty)
}

/// The types of all that a call or an `Asm` gives.
pub(super) fn results(detail: Option<&Detail>) -> Vec<Type> {
    match detail {
        Some(Detail::Call(signature)) => types(&signature.results).collect(),
        Some(Detail::Asm(asm)) => asm_results(asm).collect(),
        _ => Vec::new(),
    }
}

impl Outline<'_> {
    /// The rules that hold whatever the types: the number of arguments, the detail and the edges.
    pub fn check_counts(&self) -> Verdict {
        let Outline { op, args, detail, incoming, outgoing, .. } = *self;
        require(fits_arity(op, args.len()), "it has the wrong number of arguments")?;
        match (op, detail) {
            (Op::Phi, _) => require(args.len() == incoming, "a phi needs one input for each edge into its block"),
            (Op::Jump, _) => require(outgoing == 1, "a jump needs one edge"),
            (Op::Branch, _) => require(outgoing == 2, "a branch needs two edges"),
            (Op::CheckUnwind, Some(Detail::Handlers(_))) => require(outgoing == 2, "it needs two edges"),
            (Op::Return | Op::Resume | Op::Trap | Op::Unreachable, _) => {
                require(outgoing == 0, "no edge may follow it")
            }
            (Op::Switch, Some(Detail::Cases(cases))) => {
                require(cases.iter().all(|case| (case.1 as usize) < outgoing) && outgoing > 0, "a case has no edge")?;
                let mut seen = FxHashSet::default();
                require(cases.iter().all(|case| seen.insert(case.0)), "two cases have the same value")
            }
            (Op::Call, Some(Detail::Call(signature))) => {
                require(args.len() == signature.params.len() + 1, "its arguments are not those of its signature")
            }
            (Op::Asm, Some(Detail::Asm(asm))) => {
                require(args.len() + asm_results(asm).count() == asm.operands.len(), "an operand has no argument")
            }
            (Op::Shuffle, Some(Detail::Lanes(_))) => Ok(()),
            (Op::Switch | Op::Call | Op::Asm | Op::Shuffle | Op::CheckUnwind, _) => {
                Err("it lacks the detail that follows `with`")
            }
            (Op::Alloca(align), _) => require(align.is_power_of_two(), "its alignment is not a power of two"),
            (Op::Copy | Op::Assigned | Op::Unknown, _) => Err("only a ghost can have this operation"),
            _ => Ok(()),
        }
    }

    /// `returns` is what the function gives. The counts are right.
    pub fn check_types(&self, pointer: Type, returns: &[Param]) -> Verdict {
        let Outline { op, ty, args, detail, .. } = *self;
        let (is_int, is_float) = (|ty: Type| ty.lane().is_int(), |ty: Type| ty.lane().is_float());
        let (is_void, all_alike) = (ty == Type::Void, args.iter().all(|&arg| arg == ty));
        let is_test = || args[0] == args[1] && ty.lane() == Type::I1 && ty.lanes() == args[0].lanes();
        let has_address = args.first() == Some(&pointer);
        let gives_results = || match results(detail)[..] {
            [only] => ty == only,
            _ => is_void,
        };
        let fits = match op {
            Op::Const(bits) => matches!(ty, Type::Scalar(_) | Type::Packed(_)) && ty.truncate(bits.get()) == bits.get(),
            Op::Undef | Op::Param(_) | Op::Result(_) | Op::Read(_) | Op::Assigned | Op::Unknown => !is_void,
            Op::Address(..) | Op::Slot(_) | Op::ThreadLocal(_) | Op::StackSave => ty == pointer,
            Op::FrameAddress(_) | Op::ReturnAddress(_) => ty == pointer,
            Op::Phi | Op::Expect | Op::Copy => all_alike && !is_void,
            Op::Unary(Unary::SwapBytes) => all_alike && is_int(ty) && ty.lane().bits() % 8 == 0,
            Op::Unary(op) => all_alike && if op as u8 >= Unary::FNeg as u8 { is_float(ty) } else { is_int(ty) },
            Op::Binary(op) => all_alike && if op as u8 >= Binary::FAdd as u8 { is_float(ty) } else { is_int(ty) },
            Op::Offset => all_alike && ty.lane() == pointer,
            Op::FunnelLeft | Op::FunnelRight => all_alike && is_int(ty),
            Op::MulAdd => all_alike && is_float(ty),
            Op::Native(native) => !is_void || !native.is_pure(),
            Op::Compare(_) | Op::Overflows(_) => is_test() && is_int(args[0]),
            Op::FloatCompare(_) => is_test() && is_float(args[0]),
            Op::Convert(conversion) => converts(conversion, args[0], ty),
            Op::Select => {
                args[0].lane() == Type::I1 && [1, ty.lanes()].contains(&args[0].lanes()) && args[1..] == [ty; 2]
            }
            Op::Concat => args.iter().map(|arg| u64::from(arg.bits())).sum::<u64>() == ty.bits().into(),
            Op::ExtractLane => args[0].is_vector() && ty == args[0].lane() && args[1].is_int(),
            Op::InsertLane => ty.is_vector() && args[..2] == [ty, ty.lane()] && args[2].is_int(),
            Op::Shuffle => {
                let lanes = if let Some(Detail::Lanes(lanes)) = detail { &lanes[..] } else { &[] };
                let is_in_range = lanes.iter().flatten().all(|&lane| u32::from(lane) < 2 * args[0].lanes());
                args[0] == args[1] && ty.lane() == args[0].lane() && ty.lanes() as usize == lanes.len() && is_in_range
            }
            Op::ExceptionPointer => ty == pointer,
            Op::ExceptionSelector | Op::TypeId(_) => ty == Type::I32,
            Op::CheckUnwind => is_void,
            Op::Resume => is_void && *args == [pointer, Type::I32],
            Op::IsConstant => ty == Type::I1,
            Op::ObjectSize { .. } => has_address && ty.is_int(),
            Op::Load(_) => has_address && !is_void,
            Op::Store(_) | Op::Prefetch | Op::StackRestore | Op::VaStart | Op::IndirectJump => has_address && is_void,
            Op::Atomic(..) | Op::CompareExchange(_) => has_address && args[1..].iter().all(|&arg| arg == ty),
            Op::MemCopy(_) | Op::MemMove(_) => is_void && args[..2] == [pointer; 2] && args[2].is_int(),
            Op::MemSet(_) => is_void && args[..2] == [pointer, Type::I8] && args[2].is_int(),
            Op::Check(Checked::Fill, _) => is_void && args == [pointer, pointer, Type::I8],
            Op::Check(..) | Op::LifetimeStart | Op::LifetimeEnd => is_void && args.iter().all(|&arg| arg == pointer),
            Op::Alloca(_) => ty == pointer && args[0].is_int(),
            Op::Call => {
                let params = if let Some(Detail::Call(signature)) = detail { &signature.params[..] } else { &[] };
                has_address && types(params).eq(args[1..].iter().copied()) && gives_results()
            }
            Op::Asm => gives_results(),
            Op::Branch => is_void && args[0] == Type::I1,
            Op::Switch => {
                let cases = if let Some(Detail::Cases(cases)) = detail { &cases[..] } else { &[] };
                is_void && args[0].is_int() && cases.iter().all(|case| args[0].truncate(case.0) == case.0)
            }
            Op::Return => is_void && types(returns).eq(args.iter().copied()),
            Op::Fence(_)
            | Op::DebugTrap
            | Op::Anchor
            | Op::Keep(..)
            | Op::Write(_)
            | Op::Jump
            | Op::Trap
            | Op::Unreachable => is_void,
        };
        require(matches!(op, Op::Result(_)) || !args.contains(&Type::Void), "an argument has no value")?;
        require(fits, "its types do not fit the operation")
    }
}

fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    let (from_lane, to_lane) = (from.lane(), to.lane());
    let lanes_fit = match conversion {
        Conversion::Bitcast => return from.bits() == to.bits(),
        Conversion::Truncate => from_lane.is_int() && to_lane.is_int() && from_lane.bits() > to_lane.bits(),
        Conversion::ZeroExtend | Conversion::SignExtend => {
            from_lane.is_int() && to_lane.is_int() && from_lane.bits() < to_lane.bits()
        }
        Conversion::FloatResize => from_lane.is_float() && to_lane.is_float() && from != to,
        Conversion::FloatToSigned | Conversion::FloatToUnsigned => from_lane.is_float() && to_lane.is_int(),
        Conversion::SignedToFloat | Conversion::UnsignedToFloat => from_lane.is_int() && to_lane.is_float(),
    };
    lanes_fit && from.lanes() == to.lanes()
}
