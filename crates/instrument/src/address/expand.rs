//! Turns each check into a test of the shadow, and a call that is seldom reached.

use super::shadow::{self, GRANULE};
use super::{required, routine};
use crate::cursor::Cursor;
use body::Likelihood;
use ir::{Attributes, Binary, Build, Checked, Condition, Conversion, Editor, Inst, Op, Type, Unit, Value};

/// The library checks a longer range.
const LONGEST_PROBED: u64 = 64;

pub fn expand_checks(editor: &mut Editor, unit: &Unit) {
    let is_marker = |op| matches!(op, Op::Check(..) | Op::LifetimeStart | Op::LifetimeEnd);
    let markers: Vec<Value> = editor.all_insts().filter(|&inst| is_marker(editor[inst].op)).collect();
    // Last first, so that splitting a block at each of its checks moves every instruction once.
    for marker in markers.into_iter().rev() {
        if let Inst { op: Op::Check(kind, align_log2), args, .. } = editor[marker].clone() {
            let size = ir::bytes_touched(editor, marker, 0).unwrap_or(u64::MAX);
            let cursor = &mut Cursor::before(editor, marker);
            let is_in_granules = size.is_power_of_two() && size <= 16 && 1 << align_log2.min(3) >= size.min(GRANULE);
            match kind {
                Checked::Load if is_in_granules => aligned(cursor, unit, "load", args[0], size),
                Checked::Store if is_in_granules => aligned(cursor, unit, "store", args[0], size),
                _ => range(cursor, unit, kind, &args, size),
            }
        }
        editor.erase_replaced(marker);
    }
}

fn aligned(cursor: &mut Cursor, unit: &Unit, verb: &str, address: Value, size: u64) {
    let place = shadow::address(cursor, unit, address);
    let state = cursor.load(if size > GRANULE { Type::I16 } else { Type::I8 }, place);
    let is_poisoned = cursor.compare_with(Condition::Ne, state, 0);
    let name = format!("report_{verb}{size}");
    if size >= GRANULE {
        return report(cursor, unit, &name, address, is_poisoned);
    }
    // The granule may be valid as far as the access goes.
    let cursor = &mut cursor.when(is_poisoned, Likelihood::Rare);
    let low = cursor.convert(Conversion::Truncate, address, Type::I8);
    let first = cursor.binary_with(Binary::And, low, (GRANULE - 1).into());
    let last = if size == 1 { first } else { cursor.binary_with(Binary::Add, first, (size - 1).into()) };
    let state = cursor.load(Type::I8, place);
    let is_past = cursor.compare(Condition::SGe, last, state);
    report(cursor, unit, &name, address, is_past);
}

fn report(cursor: &mut Cursor, unit: &Unit, name: &str, address: Value, has_failed: Value) {
    match routine(unit, name) {
        Some(fatal) => {
            let attributes = Attributes::COLD | Attributes::NO_RETURN;
            cursor.fail_when(has_failed).call_with(fatal, &[address], Type::Void, attributes);
        }
        None => cursor.when(has_failed, Likelihood::Rare).call(required(unit, &format!("{name}_noabort")), &[address]),
    }
}

/// If any granule of the range is not wholly valid, the library takes a closer look. It also does a copy or a fill,
/// which the code then does again.
fn range(cursor: &mut Cursor, unit: &Unit, kind: Checked, args: &[Value], size: u64) {
    let is_doubtful = (1..=LONGEST_PROBED).contains(&size).then(|| {
        let is_doubtful = has_poison(cursor, unit, args[0], size);
        if kind != Checked::Copy {
            return is_doubtful;
        }
        let distance = cursor.binary(Binary::Sub, args[0], args[2]);
        let distance = cursor.binary_with(Binary::Add, distance, (size - 1).into());
        let overlaps = cursor.compare_with(Condition::ULt, distance, (2 * size - 1).into());
        let others = [has_poison(cursor, unit, args[2], size), overlaps];
        others.into_iter().fold(is_doubtful, |any, other| cursor.binary(Binary::Or, any, other))
    });
    let ask = |cursor: &mut Cursor| match kind {
        Checked::Copy => cursor.call(required(unit, "memcpy"), &[args[0], args[2], args[1]]),
        Checked::Fill => {
            let byte = cursor.convert(Conversion::ZeroExtend, args[2], Type::I32);
            cursor.call(required(unit, "memset"), &[args[0], byte, args[1]]);
        }
        Checked::Load | Checked::Store => {
            let name = if kind == Checked::Load { "loadN" } else { "storeN" };
            cursor.call(routine(unit, name).unwrap_or_else(|| required(unit, &format!("{name}_noabort"))), args);
        }
    };
    match is_doubtful {
        Some(is_doubtful) => ask(&mut cursor.when(is_doubtful, Likelihood::Rare)),
        None => ask(cursor),
    }
}

/// Looks at the granules from the first on, in as few loads as will do, and at the last.
fn has_poison(cursor: &mut Cursor, unit: &Unit, address: Value, size: u64) -> Value {
    let granules = size.div_ceil(GRANULE);
    let ty = Type::int(8 << granules.ilog2());
    let (first, end) = (shadow::address(cursor, unit, address), cursor.offset(address, size - 1));
    let last = shadow::address(cursor, unit, end);
    // Two loads of this width cover the range, which touches at most one granule more than it fills.
    let last = cursor.offset(last, 1u64.wrapping_sub(ty.bytes().into()));
    let (low, high) = (cursor.load(ty, first), cursor.load(ty, last));
    let either = cursor.binary(Binary::Or, low, high);
    cursor.compare_with(Condition::Ne, either, 0)
}
