//! Rewrites generic machine IR until the target can select every instruction.
//!
//! An instruction that the target lacks is rebuilt through [`Builder::compute`], which legalises what it is asked
//! for before it writes anything. A value of a type that the target lacks is never defined: it stands for its
//! *parts*, which are one wider integer, two halves, a vector's register or its lanes, and those may have parts in turn.

mod atomics;
mod boundary;
mod builder;
mod expand;
mod halves;
mod lanes;
mod legality;
mod library;
mod masks;
mod memory;
mod packed;
mod switch;
mod vectors;
mod wide;
mod widen;

pub use legality::{Action, Legality, Query};
pub use vectors::{Packer, Shuffle, Vectors};

use crate::Context;
use builder::Builder;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::{Args, Error, Features, Op, Type};
use mir::{Editor, Inst, InstId, Operand, Value};

pub fn legalise(function: &mut Editor, context: &Context) -> Result<(), Error> {
    let rules = Rules {
        attributes: function.signature.attributes,
        target: context.target,
        word: context.target.widest_integer(),
        vectors: context.target.vectors(),
        features: function.signature.features,
    };
    let code = function.code();
    if code.all_insts().all(|inst| rules.accepts(function, &code[inst])) {
        return Ok(());
    }
    // Reverse postorder meets each definition before its uses, but for those in phis.
    let order: Vec<InstId> = code.reverse_postorder().into_iter().flat_map(|block| code.insts(block)).collect();
    let builder = &mut Builder::new(function.reborrow(), context, rules);
    boundary::parameters(builder);
    for inst in order {
        visit(builder, inst);
    }
    finish(builder)
}

#[derive(Clone, Copy)]
struct Rules<'a> {
    attributes: ir::Attributes,
    target: &'a dyn Legality,
    word: Type,
    vectors: Option<&'a dyn Vectors>,
    features: Features,
}

impl Rules<'_> {
    fn has(self, ty: Type) -> bool {
        match ty {
            Type::Vector(..) => false,
            Type::Packed(bits) => self.vectors.is_some_and(|it| u32::from(bits) <= it.widest(self.features)),
            Type::Mask(_) => self.vectors.is_some_and(|it| it.has_mask_registers(self.features)),
            _ if ty.is_int() => matches!(ty.bits(), 1 | 8 | 16 | 32 | 64) && ty.bits() <= self.word.bits(),
            _ => true,
        }
    }

    /// For an operation on types that the target has.
    fn action(self, query: Query) -> Action {
        use ir::Binary::{And, Or, Xor};
        use ir::Conversion::{SignExtend, Truncate, ZeroExtend};
        match query.op {
            Op::Concat | Op::Expect | Op::IsConstant | Op::ObjectSize { .. } => Action::Expand,
            Op::Binary(And | Or | Xor) | Op::Convert(Truncate | ZeroExtend | SignExtend) | Op::Select => {
                self.target.action(query)
            }
            Op::Compare(_) | Op::Overflows(_) | Op::Convert(_) if query.argument == Type::I1 => Action::Widen,
            Op::Unary(_) | Op::Binary(_) | Op::FunnelLeft | Op::FunnelRight | Op::Convert(_)
                if query.ty == Type::I1 =>
            {
                Action::Widen
            }
            _ => self.target.action(query),
        }
    }

    fn accepts(self, function: &Editor, inst: &Inst) -> bool {
        let mir::Op::Generic(op) = inst.op else { return true };
        let type_of = |operand: &Operand| operand.value().map_or(Type::Void, |value| function.values[value].ty);
        let mut types = inst.operands.iter().map(type_of);
        if !types.clone().all(|ty| self.has(ty)) {
            return false;
        }
        let (ty, argument) = (types.clone().next(), types.clone().next_back());
        let (ty, argument) = (ty.unwrap_or(Type::Void), argument.unwrap_or(Type::Void));
        match op {
            Op::Phi | Op::Const(_) | Op::Undef | Op::Jump | Op::Branch | Op::Anchor | Op::Read(_) | Op::Write(_) => {
                true
            }
            // What is known of a mask is found by writing its instruction anew.
            Op::Native(_) => self.vectors.is_some() && !matches!(ty, Type::Mask(_)),
            Op::Concat if matches!(ty, Type::Packed(_)) => true,
            Op::Switch | Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => false,
            Op::Keep(slot, offset) => {
                self.can_access(argument, ir::Access::aligned(function.slots[slot].align).at_offset(offset.into()))
            }
            Op::Call | Op::Asm | Op::Return | Op::Param(_) => types.all(|ty| ty != Type::I1),
            Op::Load(access) => self.can_access(ty, access),
            Op::Store(access) => self.can_access(argument, access),
            _ => {
                let is_rotation = inst.operands.len() == 4 && inst.operands[1] == inst.operands[2];
                self.action(Query { op, ty, argument, is_rotation, features: self.features }) == Action::Legal
            }
        }
    }
}

fn visit(builder: &mut Builder, id: InstId) {
    let inst = &mut builder.function[id];
    match inst.op {
        mir::Op::Generic(Op::Phi) => return phi(builder, id),
        mir::Op::Generic(Op::Param(_)) => return,
        _ => substitute(inst, &builder.replaced),
    }
    let inst = &builder.function[id];
    let (mir::Op::Generic(op), false) = (inst.op, builder.rules.accepts(&builder.function, inst)) else { return };
    let inst = inst.clone();
    let (results, args): (Args, Args) = (definitions(&inst).collect(), arguments(&inst).collect());
    (builder.cursor, builder.loc) = (id, inst.loc);
    match op {
        Op::Switch => return switch::switch(builder, &inst, args[0]),
        Op::Return => return boundary::give_results(builder, &args),
        Op::Call => boundary::call(builder, &inst, &results, &args),
        Op::Asm => boundary::asm(builder, &inst, &results, &args),
        Op::Store(access) => memory::store(builder, args[0], args[1], access),
        Op::Keep(slot, offset) => memory::keep(builder, slot, offset, args[0]),
        Op::MemCopy(access) | Op::MemMove(access) | Op::MemSet(access) => {
            memory::block_operation(builder, op, access, &args)
        }
        Op::Native(native) if results.is_empty() => {
            if packed::native(builder, native, Type::Void, &args).is_none() {
                return builder.unsupported(op, Type::Void);
            }
        }
        _ if results.is_empty() => return builder.unsupported(op, builder.ty(args[0])),
        _ => {
            let value = builder.compute(op, builder.ty(results[0]), &args);
            replace(builder, results[0], value);
        }
    }
    builder.function.erase_expanded(id);
}

/// Makes phis for the parts. Their inputs wait until every value is known.
fn phi(builder: &mut Builder, id: InstId) {
    let inst = builder.function[id].clone();
    let old = definitions(&inst).next().expect("a phi defines a value");
    let mut phis = Vec::new();
    if !builder.rules.has(builder.ty(old)) {
        let value = builder.assemble(builder.ty(old), &mut |this, ty| {
            let part = this.fresh(ty);
            let mut phi = inst.clone();
            phi.operands[0] = Operand::def(part);
            phis.push(this.function.insert_before(id, phi));
            part
        });
        replace(builder, old, value);
    }
    builder.phis.push((id, phis));
}

fn finish(builder: &mut Builder) -> Result<(), Error> {
    for (phi, parts) in std::mem::take(&mut builder.phis) {
        substitute(&mut builder.function[phi], &builder.replaced);
        if !parts.is_empty() {
            let inputs: Vec<Value> = arguments(&builder.function[phi]).collect();
            for (index, input) in inputs.into_iter().enumerate() {
                let input = with_parts(builder, input, phi, index);
                for (&part, (value, _)) in parts.iter().zip(builder.registers(input)) {
                    builder.function[part].operands[index + 1] = Operand::using(value);
                }
            }
            builder.function.erase(phi);
        }
    }
    boundary::finish_signature(builder);
    builder.function.erase_expanded(builder.leaves_end);
    if builder.lost_edges {
        builder.function.remove_unreachable();
    }
    remove_unused(builder);
    builder.error.take().map_or(Ok(()), Err)
}

/// A mask has no parts until a phi needs them, at the end of the block that it comes from.
fn with_parts(builder: &mut Builder, input: Value, phi: InstId, index: usize) -> Value {
    if !builder.carriers.masks.contains_key(&input) {
        return input;
    }
    let code = builder.function.code();
    let block = code.block_of(phi).expect("the phi is in a block");
    (builder.cursor, builder.loc) = (code.terminator(code.source(code.incoming(block)[index])), None);
    let lanes = lanes::lanes(builder, input);
    builder.made_of(builder.ty(input), &lanes)
}

/// Expansions compute every part, whether or not it is wanted.
fn remove_unused(builder: &mut Builder) {
    let function = &mut builder.function;
    let mut added = EntitySet::new();
    added.extend(builder.added.iter().copied());
    let mut used = EntitySet::with_capacity(function.values.len());
    for inst in function.code().all_insts().filter(|&inst| !added.contains(inst)) {
        used.extend(arguments(&function[inst]));
    }
    for &id in builder.added.iter().rev() {
        let inst = &function[id];
        if inst.has_effect() || definitions(inst).any(|value| used.contains(value)) {
            used.extend(arguments(inst));
        } else if function.code().block_of(id).is_some() {
            function.erase(id);
        }
    }
}

/// From here on, `new` is used for `old`.
fn replace(builder: &mut Builder, old: Value, new: Value) {
    builder.replaced[old] = Some(new);
    let registers = builder.registers(new);
    // Debuggers misread a vector register above its first 128 bits, and know no mask registers.
    if registers.iter().any(|&(_, ty)| matches!(ty, Type::Packed(129..) | Type::Mask(_))) {
        builder.function.hide_value(old);
    } else if registers.iter().all(|&(part, _)| part != old) {
        for &(part, _) in &registers {
            if let Some(&bits) = builder.constants.get(&part) {
                builder.function.equate_with_constant(part, bits);
            }
        }
        builder.function.split_value(old, &registers);
    }
}

/// Marks a place in a block for as long as the pass runs.
fn placeholder() -> Inst {
    Inst::new(mir::Op::Nop, &[])
}

fn definitions(inst: &Inst) -> impl Iterator<Item = Value> + '_ {
    inst.defs().filter_map(|reg| reg.value)
}

fn arguments(inst: &Inst) -> impl Iterator<Item = Value> + '_ {
    inst.uses().filter_map(|reg| reg.value)
}

fn substitute(inst: &mut Inst, replaced: &SecondaryMap<Value, Option<Value>>) {
    for operand in &mut inst.operands {
        let used = operand.reg().filter(|reg| !reg.is_def()).and_then(|reg| reg.value);
        if let Some(new) = used.and_then(|value| replaced[value]) {
            *operand = Operand::using(new);
        }
    }
}
