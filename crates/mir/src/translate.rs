//! Turns IR into generic machine IR, one instruction for one.
//!
//! Values, blocks, edges and slots keep their numbers, so records need no more than a new instruction to lie before.

use crate::{self as mir, Constraint, Operand, ValueData};
use body::{Body, Cfg};
use cranelift_entity::EntitySet;
use ir::{Detail, Op, Type, Value};
use thin_vec::ThinVec;

/// The entry block starts with every parameter in order, and then the other leaves that the code uses.
pub fn translate(mut function: ir::Function) -> mir::Function {
    // Later passes rely on definitions dominating uses, which holds only in code that can run.
    function.body.remove_unreachable(ir::Inst::new(Op::Unreachable, Type::Void, &[]));
    function.mark_faults();
    let caught_types = mir::exceptions::prepare(&mut function);
    let params: Vec<Value> = (0..function.signature.params.len()).map(|index| function.param(index)).collect();
    let ghosts = function.described_ghosts();
    let Body { code: old, records } = function.body;
    let values = (0..old.inst_limit() as u32).map(Value::from_u32);
    let mut new = mir::Function {
        values: values.map(|value| ValueData { ty: old[value].ty, constraint: Constraint::Type }).collect(),
        slots: function.slots,
        ghosts,
        scope: function.scope,
        is_anchored: function.is_anchored,
        ..mir::Function::new(function.symbol, function.signature)
    };
    new.frame.caught_types = caught_types;
    let mut code = mir::Code::over(Cfg::clone(&old));
    // Selection and allocation add about as many again.
    code.reserve(2 * old.all_insts().count());
    let mut defined = EntitySet::with_capacity(old.inst_limit());
    let arguments = old.all_insts().flat_map(|inst| old[inst].args.iter().copied());
    for leaf in params.into_iter().chain(arguments).filter(|&value| old[value].op.is_leaf()) {
        if defined.insert(leaf) {
            code.append(old.entry(), mir::Inst::new(mir::Op::Generic(old[leaf].op), &[Operand::def(leaf)]));
        }
    }
    let mut moved = Vec::with_capacity(old.inst_limit());
    for block in old.blocks() {
        let mut placed = moved.len();
        for inst in old.insts(block) {
            moved.push((inst, None));
            if !matches!(old[inst].op, Op::Result(_)) {
                let translated = code.append(block, instruction(&old, inst, &mut new));
                if old[inst].op == Op::Resume {
                    code[translated] = mir::exceptions::resume(&old, inst, &mut new.routines);
                    code.append(block, mir::Inst::new(mir::Op::Generic(Op::Unreachable), &[]));
                }
                moved[placed..].iter_mut().for_each(|pair| pair.1 = Some(translated));
                placed = moved.len();
            }
        }
    }
    let records = records.rekey(moved.into_iter().filter_map(|(old, new)| Some((old, new?))));
    new.body = Body { code, records };
    new
}

fn instruction(code: &ir::Code, value: Value, function: &mut mir::Function) -> mir::Inst {
    let ir::Inst { op, ty, flags, args, detail, loc } = &code[value];
    let mut operands = ThinVec::with_capacity(usize::from(*ty != Type::Void) + args.len());
    match (ty, detail.as_deref()) {
        (Type::Void, Some(Detail::Call(signature))) => {
            operands.extend(results(code, value, signature.results.iter().map(|result| result.ty), function));
        }
        (Type::Void, Some(Detail::Asm(asm))) => {
            let outputs = asm.operands.iter().filter(|operand| operand.is_output && !operand.is_indirect);
            operands.extend(results(code, value, outputs.map(|output| output.ty), function));
        }
        (Type::Void, _) => {}
        _ => operands.push(Operand::def(value)),
    }
    operands.extend(args.iter().copied().map(Operand::using));
    let inst = mir::Inst::new(mir::Op::Generic(*op), &[]);
    mir::Inst { operands, flags: *flags, detail: detail.clone(), loc: *loc, ..inst }
}

/// The definitions of a call with several results. One that the code does not take gets a new value.
fn results(
    code: &ir::Code,
    call: Value,
    types: impl Iterator<Item = Type>,
    function: &mut mir::Function,
) -> impl Iterator<Item = Operand> {
    let following = std::iter::successors(code.next(call), |&inst| code.next(inst));
    let taken = following.take_while(|&inst| matches!(code[inst].op, Op::Result(_)));
    let definition = move |(ty, index)| {
        let result = taken.clone().find(|&inst| code[inst].op == Op::Result(index));
        Operand::def(result.unwrap_or_else(|| function.add_value(ty, Constraint::Type)))
    };
    types.zip(0..).map(definition)
}
