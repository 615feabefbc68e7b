//! Where values cross the function's boundary: parameters, results, calls and inline assembly.
//!
//! A value of a type that the target lacks crosses in *carriers*, of the types whose registers the ABI gives it.

use super::builder::{Shape, wider};
use super::{Legaliser, definitions, placeholder};
use ir::{Args, Asm, AsmOperand, Detail, Flags, Group, Op, Param, Passing, Signature, Type};
use mir::{Inst, Operand, Value};
use std::sync::Arc;

impl Legaliser<'_> {
    fn carriers(&self, ty: Type) -> Vec<Type> {
        let word = self.rules.word;
        match self.shape(ty) {
            Shape::Register if ty == Type::I1 => vec![Type::I8],
            Shape::Register => vec![ty],
            Shape::Packed(carrier) => vec![carrier],
            Shape::Widened(_) if ty.bits() < word.bits() => vec![wider(ty)],
            Shape::Lanes if ty.bits() <= 32 => vec![if ty.lane().is_float() { Type::F32 } else { Type::I32 }],
            // Vectors travel where a floating-point number of their size would.
            Shape::Lanes => {
                let widest = self.rules.vectors.map(|vectors| vectors.widest(self.rules.features));
                let carrier = match widest {
                    _ if ty.bits() <= 64 => Type::F64,
                    Some(bits) => Type::Packed(bits.min(ty.bits().next_power_of_two()) as u16),
                    None => self.rules.target.widest_access(),
                };
                vec![carrier; ty.bits().div_ceil(carrier.bits()) as usize]
            }
            _ => vec![word; ty.bits().div_ceil(word.bits()) as usize],
        }
    }

    fn pack(&mut self, mut value: Value, passing: Passing) -> Args {
        let carriers = self.carriers(self.ty(value));
        if self.ty(value).is_int() {
            let whole = Type::int(carriers.iter().map(|carrier| carrier.bits()).sum());
            value = self.resize(value, whole, passing == Passing::SignExtended);
        }
        self.regroup(&[value], &carriers)
    }

    fn fresh_carriers(&mut self, ty: Type) -> Args {
        self.carriers(ty).into_iter().map(|carrier| self.fresh(carrier)).collect()
    }

    /// Each parameter's carriers, grouped as the parameter was or else with each other.
    fn carry(&self, params: &[Param]) -> Vec<Param> {
        let (mut carried, mut group_end) = (Vec::new(), 0);
        for (index, param) in params.iter().enumerate() {
            let carriers = self.carriers(param.ty);
            let group = match param.group {
                Some(group) => {
                    group_end = index + usize::from(group.count);
                    let count: usize =
                        params[index..group_end].iter().map(|member| self.carriers(member.ty).len()).sum();
                    Some(Group { count: count as u16, ..group })
                }
                None if carriers.len() > 1 && index >= group_end => {
                    Some(Group { count: carriers.len() as u16, align: 2 * self.pointer().bytes() as u16 })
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

    fn carry_signature(&self, signature: &Signature) -> Signature {
        Signature {
            params: self.carry(&signature.params),
            results: self.carry(&signature.results),
            fixed: signature.fixed.map(|fixed| self.carry(&signature.params[..fixed as usize]).len() as u32),
            ..*signature
        }
    }

    /// Renumbers the parameters. The results stay as they are until every `Return` is rewritten.
    pub(super) fn parameters(&mut self) {
        let code = self.function.code();
        let params: Vec<_> = code
            .insts(code.entry())
            .filter_map(|inst| match code[inst].op {
                mir::Op::Generic(Op::Param(index)) => Some((index, inst, definitions(&code[inst]).next()?)),
                _ => None,
            })
            .collect();
        // Before the first records, so that the first stop finds the parameters whole.
        self.cursor = self.function.insert_after(self.leaves_end, placeholder());
        let counts = self.function.signature.params.iter().map(|param| self.carriers(param.ty).len() as u32);
        let firsts: Vec<u32> = counts.scan(0, |next, count| Some(std::mem::replace(next, *next + count))).collect();
        for (index, inst, old) in params {
            let ty = self.ty(old);
            let carriers = match self.carriers(ty)[..] {
                // It keeps its name, by which a debugger can still find it in the caller.
                [carrier] if !ty.is_vector() => {
                    self.function.values[old].ty = carrier;
                    Args::from_slice(&[old])
                }
                _ => self.fresh_carriers(ty),
            };
            for (index, &carrier) in (firsts[index as usize]..).zip(&carriers) {
                let param = Inst::new(mir::Op::Generic(Op::Param(index)), &[Operand::def(carrier)]);
                self.function.insert_before(inst, param);
            }
            self.function.erase(inst);
            let new = self.reinterpret(&carriers, ty);
            if carriers[0] == old {
                self.replaced[old] = new.into();
            } else {
                self.replace(old, new);
            }
        }
        self.function.erase_expanded(self.cursor);
    }

    pub(super) fn finish_signature(&mut self) {
        *self.function.signature = self.carry_signature(&self.function.signature);
    }

    pub(super) fn give_results(&mut self, results: &[Value]) {
        let params = self.function.signature.results.clone();
        let carriers = self.pack_all(results, &params);
        self.terminate(mir::Op::Generic(Op::Return), &carriers);
    }

    fn pack_all(&mut self, values: &[Value], params: &[Param]) -> Args {
        values.iter().zip(params).flat_map(|(&value, param)| self.pack(value, param.passing)).collect()
    }

    pub(super) fn call(&mut self, inst: &Inst, results: &[Value], args: &[Value]) {
        let Some(Detail::Call(signature)) = inst.detail.as_deref() else { unreachable!("a call has a signature") };
        let args = &args[args.len() - signature.params.len()..];
        let values = self.write_call(inst.operands[results.len()], signature, args, inst.flags);
        results.iter().zip(values).for_each(|(&old, new)| self.replace(old, new));
    }

    pub(super) fn write_call(&mut self, callee: Operand, signature: &Signature, args: &[Value], flags: Flags) -> Args {
        let args = self.pack_all(args, &signature.params);
        let types: Vec<Type> = signature.results.iter().map(|result| result.ty).collect();
        let detail = Detail::Call(self.carry_signature(signature));
        self.write_with_results(Op::Call, &types, &args, |call, results| {
            call.operands.insert(results, callee);
            (call.detail, call.flags) = (Some(Arc::new(detail)), flags);
        })
    }

    /// `complete` gets the instruction and the number of its definitions.
    fn write_with_results(
        &mut self,
        op: Op,
        types: &[Type],
        args: &[Value],
        complete: impl FnOnce(&mut Inst, usize),
    ) -> Args {
        let results: Vec<Args> = types.iter().map(|&ty| self.fresh_carriers(ty)).collect();
        let definitions = results.concat();
        let inst = self.write(op, &definitions, args);
        complete(&mut self.function[inst], definitions.len());
        results.iter().zip(types).map(|(carriers, &ty)| self.reinterpret(carriers, ty)).collect()
    }

    pub(super) fn asm(&mut self, inst: &Inst, results: &[Value], args: &[Value]) {
        let Some(Detail::Asm(asm)) = inst.detail.as_deref() else { unreachable!("assembly has a template") };
        let (mut operands, mut firsts, mut carried, mut args) = (Vec::new(), Vec::new(), Args::new(), args.iter());
        for operand in &asm.operands {
            firsts.push(operands.len());
            let types = if operand.is_indirect { vec![operand.ty] } else { self.carriers(operand.ty) };
            if types.len() > 1 && asm.template.contains('$') {
                self.unsupported(Op::Asm, operand.ty);
            }
            let tied = operand.constraint.parse().ok().and_then(|output: usize| firsts.get(output));
            for (part, ty) in types.into_iter().enumerate() {
                let constraint = tied.map_or_else(|| operand.constraint.clone(), |first| (first + part).to_string());
                operands.push(AsmOperand { constraint, ty, ..operand.clone() });
            }
            if operand.is_indirect || !operand.is_output {
                carried.extend(args.next().into_iter().flat_map(|&arg| self.pack(arg, Passing::Plain)));
            }
        }
        let types: Vec<Type> = results.iter().map(|&result| self.ty(result)).collect();
        let detail = Some(Arc::new(Detail::Asm(Asm { operands, ..asm.clone() })));
        let values = self.write_with_results(Op::Asm, &types, &carried, |asm, _| asm.detail = detail);
        results.iter().zip(values).for_each(|(&old, new)| self.replace(old, new));
    }
}
