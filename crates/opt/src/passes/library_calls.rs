//! Library call simplification: replaces calls to C library functions by what they are known to do.
//!
//! Needs constant arguments to have been propagated.

use crate::Context;
use crate::analysis::known_bits::all_ones;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Access, Attributes, Binary, Condition, Conversion, Editor, FloatCondition, Inst, Op, Type, Unary, Value};

pub fn library_calls(editor: &mut Editor, context: &Context) {
    if editor.signature().attributes.contains(Attributes::NO_BUILTIN) {
        return;
    }
    for call in
        editor.all_insts().filter(|&inst| editor[inst].op == Op::Call && !editor[inst].is_invoke()).collect::<Vec<_>>()
    {
        let Some(symbol) = editor.callee(call).filter(|&symbol| !context.program.defines(symbol)) else { continue };
        if !context.program.attributes(editor, call).contains(Attributes::NO_BUILTIN)
            && let Some(result) =
                expand(&mut Builder::before(editor, call), context, &context.unit.symbols[symbol].name, call)
        {
            editor.replace_with_equal(call, result);
        }
    }
}

fn expand(build: &mut Builder, context: &Context, name: &str, call: Value) -> Option<Value> {
    let (ty, args, pointer) = (build.ty(call), ir::Args::from_slice(&build[call].args[1..]), context.pointer());
    let types: smallvec::SmallVec<[Type; 4]> = args.iter().map(|&arg| build.ty(arg)).collect();
    let is_uniform = types.iter().all(|&arg| arg == ty);
    let string = |build: &Builder, address| constant_string(build, context, address);
    match (name, &args[..]) {
        ("strlen", &[text]) if ty == pointer => string(build, text).map(|text| build.constant(ty, text.len() as u128)),
        ("strcmp", &[first, second]) if ty.is_int() => {
            let order = string(build, first)?.cmp(string(build, second)?);
            Some(build.constant(ty, order as i128 as u128))
        }
        ("memcmp" | "bcmp", &[first, second, size]) if ty.is_int() && types == [pointer; 3].into() => {
            differ(build, context, first, second, size)
        }
        ("abs" | "labs" | "llabs", &[value]) if is_uniform && ty.is_int() => {
            let (zero, is_negative) = (build.constant(ty, 0), build.compare_with(Condition::SLt, value, 0));
            let opposite = build.binary(Binary::Sub, zero, value);
            Some(build.select(is_negative, opposite, value))
        }
        ("fabs" | "fabsf" | "fabsl", &[_]) if is_uniform && ty.is_float() => {
            Some(build.insert(Inst::new(Op::Unary(Unary::FAbs), ty, &args)))
        }
        ("sqrt" | "sqrtf", &[value]) if is_uniform && matches!(ty, Type::F32 | Type::F64) => square_root(build, value),
        (_, &[to, from, size, ref limit @ ..]) if ty == pointer && types[0] == ty && types[2] == ty => {
            // The checked forms take the size of the destination too.
            let name = match limit {
                [] => name,
                &[limit] if build.unsigned(limit)? >= build.unsigned(size).unwrap_or(all_ones(ty)) => {
                    name.strip_prefix("__")?.strip_suffix("_chk")?
                }
                _ => return None,
            };
            let (op, source) = match name {
                "memcpy" if types[1] == ty => (Op::MemCopy(Access::aligned(1)), from),
                "memmove" if types[1] == ty => (Op::MemMove(Access::aligned(1)), from),
                "memset" if types[1] == Type::I32 => {
                    (Op::MemSet(Access::aligned(1)), build.convert(Conversion::Truncate, from, Type::I8))
                }
                _ => return None,
            };
            build.insert(Inst::new(op, Type::Void, &[to, source, size]));
            Some(to)
        }
        _ => None,
    }
}

fn constant_string<'a>(code: &ir::Code, context: &Context<'a>, address: Value) -> Option<&'a [u8]> {
    let (contents, start, rest) = context.constant_data(code, address)?;
    let bytes = contents.bytes.get(start as usize..).unwrap_or_default();
    let length = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    (contents.references.is_empty() && (length as u64) < rest).then(|| &bytes[..length])
}

/// Has the tests of a `memcmp` of one word compare words, if they only ask whether it is zero. No value equals the call.
fn differ(build: &mut Builder, context: &Context, first: Value, second: Value, size: Value) -> Option<Value> {
    let call = build.position();
    let size =
        build.unsigned(size).filter(|&size| size.is_power_of_two() && size <= context.pointer().bytes().into())?;
    let is_test = |test| matches!(build.comparison(test), Some((Condition::Eq | Condition::Ne, _, zero)) if build.unsigned(zero) == Some(0));
    if !context.costs.allows_unaligned || !build.editor.users(call).into_iter().all(is_test) {
        return None;
    }
    let ty = Type::int(8 * size as u32);
    let words = [first, second].map(|address| build.load(Access::aligned(1), ty, address, 0));
    for test in build.editor.users(call) {
        build.editor.rewrite(test, Inst::new(build[test].op, Type::I1, &words));
    }
    build.editor.erase_replaced(call);
    None
}

/// Uses the instruction, and leaves the call for a negative argument, for which it sets `errno`.
fn square_root(build: &mut Builder, value: Value) -> Option<Value> {
    let (call, ty) = (build.position(), build.ty(value));
    let root = build.insert(Inst::new(Op::Unary(Unary::Sqrt), ty, &[value]));
    let zero = build.constant(ty, 0);
    let is_negative = build.insert(Inst::new(Op::FloatCompare(FloatCondition::LESS), Type::I1, &[value, zero]));
    build.editor.guard(call, is_negative, root);
    None
}
