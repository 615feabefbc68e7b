//! Selects, phis and the conditions of branches.

use crate::analysis::known_bits::all_ones;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::Binary::*;
use ir::Conversion::{SignExtend, ZeroExtend};
use ir::{Code, Condition, Op, Type, Value};

fn opposite_of(code: &Code, test: Value) -> Option<Value> {
    code.with_constant(test, Xor).filter(|&(_, mask)| mask == 1).map(|(test, _)| test)
}

pub fn phi(build: &mut Builder, phi: Value) -> Option<Value> {
    let inputs = || build[phi].args.iter().copied().filter(|&input| input != phi);
    let is_undefined = |input: Value| build[input].op == Op::Undef;
    let only = inputs().find(|&input| !is_undefined(input)).or(inputs().next())?;
    // An instruction need not have run on the paths that bring no value.
    inputs().all(|input| input == only || (is_undefined(input) && build[only].op.is_leaf())).then_some(only)
}

pub fn branch(build: &mut Builder, branch: Value) -> Option<Value> {
    let (block, inverse) = (build.home(branch), opposite_of(build, build[branch].args[0])?);
    build.editor.invert_branch(block, inverse);
    Some(branch)
}

pub fn select(build: &mut Builder, test: Value, if_true: Value, if_false: Value) -> Option<Value> {
    let ty = build.ty(if_true);
    if let Some(outcome) = build.unsigned(test) {
        return Some(if outcome == 1 { if_true } else { if_false });
    }
    if if_true == if_false || build[if_false].op == Op::Undef {
        return Some(if_true);
    }
    if let Some(opposite) = opposite_of(build, test) {
        return Some(build.select(opposite, if_false, if_true));
    }
    if !ty.is_int() {
        return None;
    }
    // The two may be equal addresses in different objects, unless one is a constant.
    if let Some((condition @ (Condition::Eq | Condition::Ne), value, constant)) = build.comparison(test) {
        let (if_equal, otherwise) = if condition == Condition::Eq { (if_true, if_false) } else { (if_false, if_true) };
        if build.unsigned(constant).is_some() && (if_equal, otherwise) == (constant, value) {
            return Some(value);
        }
    }
    let inverse = |build: &mut Builder| build.immediate(Xor, test, 1u8);
    match (build.unsigned(if_true), build.unsigned(if_false)) {
        (Some(1), Some(0)) => Some(build.convert(ZeroExtend, test, ty)),
        (Some(ones), Some(0)) if ones == all_ones(ty) => Some(build.convert(SignExtend, test, ty)),
        (Some(0), Some(1)) => {
            let inverse = inverse(build);
            Some(build.convert(ZeroExtend, inverse, ty))
        }
        _ if ty != Type::I1 => None,
        (Some(1), _) => Some(build.binary(Or, test, if_false)),
        (_, Some(0)) => Some(build.binary(And, test, if_true)),
        (Some(_), _) => {
            let inverse = inverse(build);
            Some(build.binary(And, inverse, if_false))
        }
        (_, Some(_)) => {
            let inverse = inverse(build);
            Some(build.binary(Or, inverse, if_true))
        }
        _ => None,
    }
}
