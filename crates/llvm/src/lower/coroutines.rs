//! `llvm.coro.*`. Those that work on a handle become code at once. Those in a coroutine's own body leave placeholders
//! for [`crate::coroutines`].

use super::builder::{Builder, Parts, one};
use crate::coroutines::{HEADER_WORDS, Suspension, call_through};
use ir::{Access, Build, Condition, Flags, Op, Param, Signature, Type, Value};

/// Tokens hold nothing, so they are not among the arguments. `None` for an intrinsic that is unknown or misused.
pub fn lower(build: &mut Builder, name: &str, args: &[Value], signature: &Signature, flags: Flags) -> Option<Parts> {
    let (pointer, ty) = (build.pointer(), signature.results.first().map_or(Type::Void, |result| result.ty));
    let is_address = |value: Value| build.ty(value) == pointer;
    let result = match (name, args) {
        ("resume" | "destroy", &[handle]) if is_address(handle) => {
            call_through(build, handle, (name == "destroy").into(), flags & Flags::INVOKE);
            return Some(Parts::new());
        }
        ("done", &[handle]) if is_address(handle) => {
            let resume = build.load_at(handle, 0, pointer, Access::aligned(pointer.bytes()));
            build.compare_with(Condition::Eq, resume, 0)
        }
        ("promise", &[address, align, is_promise]) if is_address(address) => {
            let align = build.inst(align).as_constant().filter(|align| align.is_power_of_two())?;
            let offset = u128::from(HEADER_WORDS * u64::from(pointer.bytes())).next_multiple_of(align);
            let is_promise = build.inst(is_promise).as_constant()? != 0;
            build.displaced(address, if is_promise { offset.wrapping_neg() } else { offset }, Flags::empty())
        }
        ("noop", []) => build.address(build.module.symbols.noop_coroutine?.frame),
        _ => return in_body(build, name, args, ty, flags),
    };
    Some(one(result))
}

fn in_body(build: &mut Builder, name: &str, args: &[Value], ty: Type, flags: Flags) -> Option<Parts> {
    let mut coroutine = build.coroutine.take()?;
    let pointer = build.pointer();
    let is_set = |build: &Builder, flag: Value| build.inst(flag).as_constant().map(|bits| bits != 0);
    let mut result = None;
    match (name, args) {
        ("id", &[_, promise, _, _]) => {
            coroutine.promise = if let Op::Slot(slot) = build.inst(promise).op { Some(slot) } else { None }
        }
        ("alloc", []) => result = Some(build.constant(Type::I1, 1)),
        ("size", []) if ty.is_int() => coroutine.sizes.push(*result.insert(placeholder(build, ty, &[]))),
        ("align", []) if ty.is_int() => coroutine.alignments.push(*result.insert(placeholder(build, ty, &[]))),
        ("begin", &[memory]) if coroutine.begin.is_none() && build.ty(memory) == pointer => {
            coroutine.begin = Some(*result.insert(placeholder(build, pointer, &[memory])))
        }
        ("frame", []) => result = Some(coroutine.begin?),
        ("free", [_]) => coroutine.frees.push(*result.insert(placeholder(build, pointer, &[]))),
        ("is_in_ramp", []) => coroutine.questions.push(*result.insert(placeholder(build, Type::I1, &[]))),
        ("end", &[_, is_unwinding]) => {
            let ends = if is_set(build, is_unwinding)? { &mut coroutine.unwinding_ends } else { &mut coroutine.ends };
            ends.push(placeholder(build, Type::Void, &[]));
            // Before LLVM 22, it tells whether the coroutine was resumed.
            if ty == Type::I1 {
                let is_in_ramp = *coroutine.questions.push_mut(placeholder(build, ty, &[]));
                result = Some(build.binary_with(ir::Binary::Xor, is_in_ramp, 1));
            }
        }
        ("save", [_]) => coroutine.suspensions.push(saved(build)),
        ("suspend", &[is_final]) => {
            if coroutine.suspensions.last().is_none_or(|last| last.suspend.is_some()) {
                coroutine.suspensions.push(saved(build));
            }
            let last = coroutine.suspensions.last_mut()?;
            last.is_final = is_set(build, is_final)?;
            last.suspend = Some(*result.insert(placeholder(build, Type::I8, &[])));
        }
        ("await.suspend.void" | "await.suspend.bool" | "await.suspend.handle", &[awaiter, handle, wrapper])
            if build.all_are(args, pointer) =>
        {
            let given = if name.ends_with("handle") { pointer } else { ty };
            let results = (given != Type::Void).then(|| Param::plain(given)).into_iter().collect();
            let signature = Signature { params: vec![Param::plain(pointer); 2], results, ..Signature::default() };
            result = build.emit_call(wrapper, &[awaiter, handle], signature, flags & Flags::INVOKE).pop();
            if name.ends_with("handle") {
                coroutine.suspensions.last_mut()?.successor = result.take();
            }
        }
        _ => return None,
    }
    build.coroutine = Some(coroutine);
    Some(result.into_iter().collect())
}

fn saved(build: &mut Builder) -> Suspension {
    Suspension { save: placeholder(build, Type::Void, &[]), suspend: None, is_final: false, successor: None }
}

/// A call of nothing. It has code as far as stops go, and its arguments follow its callee.
fn placeholder(build: &mut Builder, ty: Type, args: &[Value]) -> Value {
    let callee = build.undefined(build.pointer());
    build.emit(Op::Call, ty, &[&[callee], args].concat())
}
