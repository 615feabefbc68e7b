//! Load combining: finds words that are put together byte by byte, and makes each one load, one byte swap, or both.

use crate::Context;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::Conversion::{Truncate, ZeroExtend};
use ir::{Access, Binary, Editor, Inst, Op, Type, Unary, Value};

const DEPTH: u32 = 12;
/// How many instructions may lie between the first load and the word.
const REACH: usize = 64;

/// Where a byte comes from: a value and a position in it, or nowhere if it is zero.
type Byte = Option<(Value, u32)>;

pub fn combine_bytes(editor: &mut Editor, context: &Context) {
    let is_union = |editor: &Editor, inst| {
        editor[inst].op == Op::Binary(Binary::Or) && matches!(editor.ty(inst), Type::I16 | Type::I32 | Type::I64)
    };
    let mut unions: Vec<Value> = editor.all_insts().filter(|&inst| is_union(editor, inst)).collect();
    unions.retain(|&inst| !editor.users(inst).into_iter().all(|user| is_union(editor, user)));
    for word in unions {
        if let Some(equal) = assemble(editor, context, word) {
            editor.replace_with_equal(word, equal);
        }
    }
}

fn assemble(editor: &mut Editor, context: &Context, word: Value) -> Option<Value> {
    let ty = editor.ty(word);
    let bytes = trace(editor, word, DEPTH, &mut { REACH })?;
    let sources: Vec<(Value, u32)> = bytes.iter().map_while(|&byte| byte).collect();
    if !matches!(sources.len(), 2 | 4 | 8) || bytes[sources.len()..].iter().any(Option::is_some) {
        return None;
    }
    let (part, is_one_value) =
        (Type::int(8 * sources.len() as u32), sources.iter().all(|source| source.0 == sources[0].0));
    let locate = |&(value, index): &(Value, u32)| {
        let (base, offset) = if is_one_value { (value, 0) } else { loaded_from(editor, value, word)? };
        Some((base, offset + i64::from(index)))
    };
    let places: Vec<(Value, i64)> = sources.iter().map(locate).collect::<Option<_>>()?;
    let steps_by = |step: i64| places.windows(2).all(|pair| pair[1] == (pair[0].0, pair[0].1 + step));
    let is_swapped = steps_by(-1);
    let (base, start) = places[if is_swapped { places.len() - 1 } else { 0 }];
    if !(is_swapped || steps_by(1)) || !(is_one_value || context.costs.allows_unaligned) {
        return None;
    }
    let mut build = Builder::before(editor, word);
    let mut value = if is_one_value {
        build.extract(base, start as u64, part)
    } else {
        let earlier = std::iter::successors(Some(word), |&inst| build.previous(inst)).take(REACH);
        let first = earlier.filter(|&inst| sources.iter().any(|source| source.0 == inst)).last()?;
        let load = build.load(Access::aligned(1), part, base, start as u64);
        build.editor.fuse_loads(first, load);
        load
    };
    if is_swapped {
        value = build.insert(Inst::new(Op::Unary(Unary::SwapBytes), part, &[value]));
    }
    Some(build.convert(ZeroExtend, value, ty))
}

/// The address and offset of a load that only `word` needs, and that could as well come just before it.
fn loaded_from(editor: &Editor, load: Value, word: Value) -> Option<(Value, i64)> {
    let earlier = std::iter::successors(Some(word), |&inst| editor.previous(inst));
    let mut harmless = earlier.take(REACH).take_while(|&inst| !editor[inst].op.has_effect());
    (matches!(editor[load].op, Op::Load(_)) && editor.use_count(load) == 1 && harmless.any(|inst| inst == load))
        .then_some(())?;
    let address = editor[load].args[0];
    let offset = (editor[address].op == Op::Offset).then(|| editor.signed(editor[address].args[1])).flatten();
    Some(offset.map_or((address, 0), |offset| (editor[address].args[0], offset as i64)))
}

/// The source of each byte of a value, lowest first. `None` if two overlap.
fn trace(editor: &Editor, value: Value, depth: u32, budget: &mut usize) -> Option<[Byte; 8]> {
    let inst = &editor[value];
    *budget = budget.checked_sub(1).filter(|_| matches!(inst.ty, Type::I8 | Type::I16 | Type::I32 | Type::I64))?;
    let constant = inst.args.get(1).and_then(|&arg| editor.unsigned(arg));
    let shift = constant.filter(|&amount| amount % 8 == 0 && amount < 64).map(|amount| amount as usize / 8);
    let mask = constant.map(u128::to_le_bytes).filter(|mask| mask.iter().all(|byte| matches!(byte, 0 | 0xff)));
    let mut arg = |index: usize| trace(editor, inst.args[index], depth - 1, budget);
    let mut bytes: [Byte; 8] = std::array::from_fn(|index| Some((value, index as u32)));
    match (inst.op, shift, mask) {
        _ if depth == 0 => {}
        (Op::Binary(Binary::Or), ..) => {
            let (first, second) = (arg(0)?, arg(1)?);
            first.iter().zip(&second).all(|(first, second)| first.is_none() || second.is_none()).then_some(())?;
            bytes = std::array::from_fn(|index| first[index].or(second[index]));
        }
        (Op::Binary(Binary::Shl), Some(shift), _) => {
            bytes = arg(0).map(|inner| std::array::from_fn(|index| inner[index.checked_sub(shift)?]))?
        }
        (Op::Binary(Binary::LShr), Some(shift), _) => {
            bytes = arg(0).map(|inner| std::array::from_fn(|index| *inner.get(index + shift)?))?
        }
        (Op::Binary(Binary::And), _, Some(mask)) => {
            bytes = arg(0).map(|inner| std::array::from_fn(|index| inner[index].filter(|_| mask[index] != 0)))?
        }
        (Op::Convert(ZeroExtend | Truncate), ..) => bytes = arg(0)?,
        _ => {}
    }
    bytes[inst.ty.bytes() as usize..].fill(None);
    Some(bytes)
}
