//! Where values cross the function's boundary: parameters, results, calls and inline assembly.
//!
//! A value of a type that the target lacks crosses in *carriers*, of the types whose registers the ABI gives it.

use super::builder::{Shape, wider};
use super::{Builder, definitions, lanes, placeholder};
use ir::{Args, Asm, AsmOperand, Detail, Flags, Group, Op, Param, Passing, Signature, Type};
use mir::{Inst, Operand, Value};
use std::sync::Arc;

fn carriers_of(builder: &Builder, ty: Type) -> Vec<Type> {
    let word = builder.rules.word;
    match builder.shape(ty) {
        Shape::Register if ty == Type::I1 => vec![Type::I8],
        Shape::Register => vec![ty],
        Shape::Packed(carrier) => vec![carrier],
        Shape::Widened(_) if ty.bits() < word.bits() => vec![wider(ty)],
        Shape::Lanes if ty.bits() <= 32 => vec![if ty.lane().is_float() { Type::F32 } else { Type::I32 }],
        // Vectors travel where a floating-point number of their size would.
        Shape::Lanes => {
            let widest = builder.rules.vectors.map(|vectors| vectors.widest(builder.rules.features));
            let carrier = match widest {
                _ if ty.bits() <= 64 => Type::F64,
                Some(bits) => Type::Packed(bits.min(ty.bits().next_power_of_two()) as u16),
                None => builder.rules.target.widest_access(),
            };
            vec![carrier; ty.bits().div_ceil(carrier.bits()) as usize]
        }
        _ => vec![word; ty.bits().div_ceil(word.bits()) as usize],
    }
}

fn pack(builder: &mut Builder, mut value: Value, passing: Passing) -> Args {
    let carriers = carriers_of(builder, builder.ty(value));
    if builder.ty(value).is_int() {
        let whole = Type::int(carriers.iter().map(|carrier| carrier.bits()).sum());
        value = builder.resize(value, whole, passing == Passing::SignExtended);
    }
    lanes::regroup(builder, &[value], &carriers)
}

fn fresh_carriers(builder: &mut Builder, ty: Type) -> Args {
    carriers_of(builder, ty).into_iter().map(|carrier| builder.fresh(carrier)).collect()
}

/// Each parameter's carriers, grouped as the parameter was or else with each other.
fn carry(builder: &Builder, params: &[Param]) -> Vec<Param> {
    let (mut carried, mut group_end) = (Vec::new(), 0);
    for (index, param) in params.iter().enumerate() {
        let carriers = carriers_of(builder, param.ty);
        let group = match param.group {
            Some(group) => {
                group_end = index + usize::from(group.count);
                let count: usize =
                    params[index..group_end].iter().map(|member| carriers_of(builder, member.ty).len()).sum();
                Some(Group { count: count as u16, ..group })
            }
            None if carriers.len() > 1 && index >= group_end => {
                Some(Group { count: carriers.len() as u16, align: 2 * builder.pointer().bytes() as u16 })
            }
            None => None,
        };
        let passing = if carriers.len() > 1 { Passing::Plain } else { param.passing };
        let first = carried.len();
        carried.extend(carriers.into_iter().map(|ty| Param { ty, passing, group: None, ..*param }));
        carried[first].group = group;
    }
    carried
}

fn carry_signature(builder: &Builder, signature: &Signature) -> Signature {
    Signature {
        params: carry(builder, &signature.params),
        results: carry(builder, &signature.results),
        fixed: signature.fixed.map(|fixed| carry(builder, &signature.params[..fixed as usize]).len() as u32),
        ..*signature
    }
}

/// Renumbers the parameters. The results stay as they are until every `Return` is rewritten.
pub(super) fn parameters(builder: &mut Builder) {
    let code = builder.function.code();
    let params: Vec<_> = code
        .insts(code.entry())
        .filter_map(|inst| match code[inst].op {
            mir::Op::Generic(Op::Param(index)) => Some((index, inst, definitions(&code[inst]).next()?)),
            _ => None,
        })
        .collect();
    // Before the first records, so that the first stop finds the parameters whole.
    builder.cursor = builder.function.insert_after(builder.leaves_end, placeholder());
    let counts = builder.function.signature.params.iter().map(|param| carriers_of(builder, param.ty).len() as u32);
    let firsts: Vec<u32> = counts.scan(0, |next, count| Some(std::mem::replace(next, *next + count))).collect();
    for (index, inst, old) in params {
        let ty = builder.ty(old);
        let carriers = match carriers_of(builder, ty)[..] {
            // It keeps its name, by which a debugger can still find it in the caller.
            [carrier] if !ty.is_vector() => {
                builder.function.values[old].ty = carrier;
                Args::from_slice(&[old])
            }
            _ => fresh_carriers(builder, ty),
        };
        for (index, &carrier) in (firsts[index as usize]..).zip(&carriers) {
            let param = Inst::new(mir::Op::Generic(Op::Param(index)), &[Operand::def(carrier)]);
            builder.function.insert_before(inst, param);
        }
        builder.function.erase(inst);
        let new = lanes::reinterpret(builder, &carriers, ty);
        if carriers[0] == old {
            builder.replaced[old] = new.into();
        } else {
            super::replace(builder, old, new);
        }
    }
    builder.function.erase_expanded(builder.cursor);
}

pub(super) fn finish_signature(builder: &mut Builder) {
    *builder.function.signature = carry_signature(builder, builder.function.signature);
}

pub(super) fn give_results(builder: &mut Builder, results: &[Value]) {
    let params = builder.function.signature.results.clone();
    let carriers = pack_all(builder, results, &params);
    builder.terminate(mir::Op::Generic(Op::Return), &carriers);
}

fn pack_all(builder: &mut Builder, values: &[Value], params: &[Param]) -> Args {
    values.iter().zip(params).flat_map(|(&value, param)| pack(builder, value, param.passing)).collect()
}

pub(super) fn call(builder: &mut Builder, inst: &Inst, results: &[Value], args: &[Value]) {
    let Some(Detail::Call(signature)) = inst.detail.as_deref() else { unreachable!("a call has a signature") };
    let args = &args[args.len() - signature.params.len()..];
    let values = write_call(builder, inst.operands[results.len()], signature, args, inst.flags);
    results.iter().zip(values).for_each(|(&old, new)| super::replace(builder, old, new));
}

pub(super) fn write_call(
    builder: &mut Builder,
    callee: Operand,
    signature: &Signature,
    args: &[Value],
    flags: Flags,
) -> Args {
    let args = pack_all(builder, args, &signature.params);
    let types: Vec<Type> = signature.results.iter().map(|result| result.ty).collect();
    let detail = Detail::Call(carry_signature(builder, signature));
    write_with_results(builder, Op::Call, &types, &args, |call, results| {
        call.operands.insert(results, callee);
        (call.detail, call.flags) = (Some(Arc::new(detail)), flags);
    })
}

/// `complete` gets the instruction and the number of its definitions.
fn write_with_results(
    builder: &mut Builder,
    op: Op,
    types: &[Type],
    args: &[Value],
    complete: impl FnOnce(&mut Inst, usize),
) -> Args {
    let results: Vec<Args> = types.iter().map(|&ty| fresh_carriers(builder, ty)).collect();
    let definitions = results.concat();
    let inst = builder.write(op, &definitions, args);
    complete(&mut builder.function[inst], definitions.len());
    results.iter().zip(types).map(|(carriers, &ty)| lanes::reinterpret(builder, carriers, ty)).collect()
}

pub(super) fn asm(builder: &mut Builder, inst: &Inst, results: &[Value], args: &[Value]) {
    let Some(Detail::Asm(asm)) = inst.detail.as_deref() else { unreachable!("assembly has a template") };
    let (mut operands, mut firsts, mut carried, mut args) = (Vec::new(), Vec::new(), Args::new(), args.iter());
    for operand in &asm.operands {
        firsts.push(operands.len());
        let types = if operand.is_indirect { vec![operand.ty] } else { carriers_of(builder, operand.ty) };
        if types.len() > 1 && asm.template.contains('$') {
            builder.unsupported(Op::Asm, operand.ty);
        }
        let tied = operand.constraint.parse().ok().and_then(|output: usize| firsts.get(output));
        for (part, ty) in types.into_iter().enumerate() {
            let constraint = tied.map_or_else(|| operand.constraint.clone(), |first| (first + part).to_string());
            operands.push(AsmOperand { constraint, ty, ..operand.clone() });
        }
        if operand.is_indirect || !operand.is_output {
            carried.extend(args.next().into_iter().flat_map(|&arg| pack(builder, arg, Passing::Plain)));
        }
    }
    let types: Vec<Type> = results.iter().map(|&result| builder.ty(result)).collect();
    let detail = Some(Arc::new(Detail::Asm(Asm { operands, ..asm.clone() })));
    let values = write_with_results(builder, Op::Asm, &types, &carried, |asm, _| asm.detail = detail);
    results.iter().zip(values).for_each(|(&old, new)| super::replace(builder, old, new));
}
