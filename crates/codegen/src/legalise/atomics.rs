//! Atomic operations that the target lacks: loops around a compare-exchange, or calls to libatomic.

use super::{Action, Builder, Query, lanes, library, memory, widen};
use body::Likelihood;
use ir::{Access, Args, Binary, Condition, Conversion, Op, Ordering, Type, Update};
use mir::{Inst, Operand, Value};

pub(super) fn update(builder: &mut Builder, update: Update, access: Access, address: Value, operand: Value) -> Value {
    let (op, ty) = (Op::Atomic(update, access), builder.ty(operand));
    if is_atomic_instruction(builder, op, ty) {
        return builder.define(op, ty, &[address, operand]);
    }
    if ty.bits() > 128 {
        return widen::refuse(builder, op, ty);
    }
    let integer = Type::int(ty.bits());
    // A torn guess does no harm: the exchange fails, and tells the true value.
    let guess = memory::load(builder, integer, address, Access { ordering: Ordering::NotAtomic, ..access });
    let resume = builder.cursor;
    let before = builder.function.code().block_of(resume).expect("the cursor is in a block");
    let after = builder.function.split_block(resume);
    let retry = builder.function.split_edge(builder.function.code().outgoing(before)[0]);
    builder.cursor = builder.function.code().terminator(retry);
    builder.function.add_edge(retry, retry, Likelihood::Even);
    let mut phis = Vec::new();
    let expected = builder.assemble(integer, &mut |this, ty| {
        let part = this.fresh(ty);
        let phi = Inst::new(mir::Op::Generic(Op::Phi), &[Operand::def(part)]);
        phis.push(this.function.insert_first(retry, phi));
        part
    });
    let old = lanes::reinterpret(builder, &[expected], ty);
    let new = updated(builder, update, old, operand);
    let new = lanes::reinterpret(builder, &[new], integer);
    let found = compare_exchange(builder, access, address, expected, new);
    for input in [guess, found] {
        for (&phi, (part, _)) in phis.iter().zip(builder.registers(input)) {
            builder.function[phi].operands.push(Operand::using(part));
        }
    }
    let done = builder.compare(Condition::Eq, found, expected);
    builder.terminate(mir::Op::Generic(Op::Branch), &[done]);
    builder.cursor = builder.function.code().first_after_phis(after);
    old
}

fn updated(builder: &mut Builder, update: Update, old: Value, operand: Value) -> Value {
    let mut extreme = |keeps| {
        let keeps = builder.compare(keeps, old, operand);
        builder.select(keeps, old, operand)
    };
    let binary = match update {
        Update::Exchange => return operand,
        Update::SMax => return extreme(Condition::SGt),
        Update::SMin => return extreme(Condition::SLt),
        Update::UMax => return extreme(Condition::UGt),
        Update::UMin => return extreme(Condition::ULt),
        Update::Add => Binary::Add,
        Update::Sub => Binary::Sub,
        Update::And | Update::Nand => Binary::And,
        Update::Or => Binary::Or,
        Update::Xor => Binary::Xor,
        Update::FAdd => Binary::FAdd,
        Update::FSub => Binary::FSub,
        Update::FMax => Binary::FMax,
        Update::FMin => Binary::FMin,
    };
    let result = builder.binary(binary, old, operand);
    if update == Update::Nand { builder.not(result) } else { result }
}

pub(super) fn compare_exchange(
    builder: &mut Builder,
    access: Access,
    address: Value,
    expected: Value,
    new: Value,
) -> Value {
    let (op, ty) = (Op::CompareExchange(access), builder.ty(new));
    if is_atomic_instruction(builder, op, ty) {
        return builder.define(op, ty, &[address, expected, new]);
    }
    if let Some(asm) = wide_compare_exchange(builder, ty) {
        let halves = [expected, new].into_iter().flat_map(|value| builder.registers(value));
        let args: Args = [address].into_iter().chain(halves.map(|(half, _)| half)).collect();
        let found = [(); 2].map(|()| builder.fresh(Type::I64));
        let inst = builder.write(Op::Asm, &found, &args);
        builder.function[inst].detail = Some(ir::Detail::Asm(asm).into());
        return lanes::reinterpret(builder, &found, ty);
    }
    if !has_routines(ty) {
        return widen::refuse(builder, op, ty);
    }
    // The routine overwrites the expected value with the one that it finds.
    let (scratch, plain) = memory::scratch(builder);
    memory::store(builder, scratch, expected, plain);
    let order = memory_order(builder, Ordering::Sequential);
    let name = format!("__atomic_compare_exchange_{}", ty.bytes());
    library::call_routine(builder, &name, None, &[address, scratch, new, order, order]);
    memory::load(builder, ty, scratch, plain)
}

pub(super) fn atomic_routine(
    builder: &mut Builder,
    name: &str,
    ty: Type,
    access: Access,
    address: Value,
    given: &[Value],
) -> Value {
    if !has_routines(ty) {
        return widen::refuse(builder, Op::Load(access), ty);
    }
    let integer = Type::int(ty.bits());
    match given {
        _ if wide_compare_exchange(builder, ty).is_none() => {}
        &[value] => return update(builder, Update::Exchange, access, address, value),
        _ => {
            let zero = builder.constant(integer, 0);
            let found = compare_exchange(builder, access, address, zero, zero);
            return lanes::reinterpret(builder, &[found], ty);
        }
    }
    let mut args = Args::from_slice(&[address]);
    args.extend(given.iter().map(|&value| lanes::reinterpret(builder, &[value], integer)));
    args.push(memory_order(builder, access.ordering));
    let old = library::call_routine(builder, &format!("__atomic_{name}_{}", ty.bytes()), Some(integer), &args)[0];
    builder.convert(Conversion::Bitcast, old, ty)
}

fn wide_compare_exchange(builder: &Builder, ty: Type) -> Option<ir::Asm> {
    (ty.bits() == 128).then(|| builder.rules.target.wide_compare_exchange(builder.rules.features))?
}

fn is_atomic_instruction(builder: &Builder, op: Op, ty: Type) -> bool {
    builder.rules.has(ty)
        && builder.rules.action(Query { op, ty, argument: ty, is_rotation: false, features: builder.rules.features })
            == Action::Legal
}

/// As C's `memory_order`.
fn memory_order(builder: &mut Builder, ordering: Ordering) -> Value {
    let order = match ordering {
        Ordering::NotAtomic | Ordering::Relaxed => 0,
        Ordering::Acquire => 2,
        Ordering::Release => 3,
        Ordering::AcquireRelease => 4,
        Ordering::Sequential => 5,
    };
    builder.constant(Type::I32, order)
}

fn has_routines(ty: Type) -> bool {
    matches!(ty.bits(), 8 | 16 | 32 | 64 | 128)
}
