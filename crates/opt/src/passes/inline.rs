//! Inlining: replaces calls by their callees, where the code that this adds is small beside what the call costs.
//!
//! Callees are finished first, so their size is what it will be, and the calls left in them were already turned down.

use crate::analysis::loop_shape::Nest;
use crate::analysis::size;
use crate::inspect::Inspect;
use crate::passes::predict::cold_blocks;
use crate::{Context, Level};
use cranelift_entity::EntitySet;
use ir::{Attributes, Callee, Code, Editor, Features, Linkage, Op, Signature, Symbol, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many instructions inlining may add, by how often the call runs.
const COLD_GROWTH: usize = 2;
const GROWTH: usize = 26;
/// At `-Og` the callee's stops and variables come along, so that inlining gains less and costs more.
const ANCHORED_GROWTH: usize = 12;
const HINTED_GROWTH: usize = 50;
const LOOP_GROWTH: usize = 60;
/// The size up to which a function moves into its only caller.
const ONLY_CALL_SIZE: usize = 500;
/// Past this size, a caller takes only callees that do not make it grow.
const MAX_CALLER_SIZE: usize = 30_000;
/// Slots are not shared, so each inlined call adds its own to the frame. A caller takes a byte of that for each of its
/// instructions, and this many more.
const FRAME_GROWTH: u64 = 1024;
/// At `-Og` each variable of a callee has a slot, though most lose theirs after allocation.
const ANCHORED_BYTES_PER_INSTRUCTION: u64 = 8;
const RECURSIVE_FRAME_GROWTH: u64 = 64;
/// How many instructions of any kind a callee may have for each one that inlining may add.
const MAX_LENGTH_PER_SIZE: usize = 32;
/// How many instructions of a statement are searched for a call.
const STATEMENT_LENGTH: usize = 100;
/// How often a call through a pointer, made direct by inlining, is inlined in turn.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Heat {
    Cold,
    Ordinary,
    InLoop,
}

struct Inliner<'a> {
    context: &'a Context<'a>,
    size: usize,
    /// How many more bytes the frame may gain.
    frame_room: u64,
    /// The caller is itself small enough to be inlined at its several calls.
    is_wrapper: bool,
}

pub fn inline(editor: &mut Editor, context: &Context) {
    let calls: Vec<Value> = editor.all_insts().filter(|&inst| target(editor, context, inst).is_some()).collect();
    if calls.is_empty() {
        return;
    }
    let (nest, cold) = (Nest::if_any(editor), cold_blocks(editor, context));
    let heat = |block| match nest.as_ref().map_or(0, |nest| nest.loops.depth(block)) {
        _ if cold.contains(block) => Heat::Cold,
        0 => Heat::Ordinary,
        _ => Heat::InLoop,
    };
    // Last first, so that splitting a block at each of its calls moves every instruction once.
    let mut pending: Vec<(Value, Heat, u32)> =
        calls.into_iter().map(|call| (call, heat(editor.home(call)), 0)).collect();
    let size = size::of_blocks(editor, editor.blocks());
    let is_wrapper = size <= GROWTH && context.program.callers(editor.symbol()) != Some(1);
    let frame_room = match context.level {
        _ if context.program.is_recursive(editor.symbol()) => size as u64 + RECURSIVE_FRAME_GROWTH,
        Level::Debug => ANCHORED_BYTES_PER_INSTRUCTION * size as u64 + FRAME_GROWTH,
        _ => size as u64 + FRAME_GROWTH,
    };
    let mut inliner = Inliner { context, size, frame_room, is_wrapper };
    while let Some((call, heat, depth)) = pending.pop() {
        let Some((symbol, callee)) = target(editor, context, call) else { continue };
        if !inliner.accepts(editor, call, heat, symbol, callee) {
            continue;
        }
        let is_function =
            |&arg: &Value| matches!(editor[arg].op, Op::Address(symbol, 0) if context.program.defines(symbol));
        let passed: SmallVec<[Value; 2]> = editor[call].args[1..].iter().copied().filter(is_function).collect();
        let blocks = editor.inline_call(call, callee);
        // Library code had to leave its calls of the user's functions.
        let joins_user = is_library(callee.signature()) && !is_library(editor.signature());
        if (joins_user || !passed.is_empty()) && depth < MAX_DEPTH {
            let is_users = |symbol| context.program.inlinable(symbol).is_some_and(|it| !is_library(it.signature()));
            let is_new = |call: Value| {
                passed.contains(&editor[call].args[0]) || joins_user && editor.callee(call).is_some_and(is_users)
            };
            let insts = blocks[..blocks.len() - 1].iter().flat_map(|&block| editor.insts(block));
            let direct = insts.filter(|&inst| editor[inst].op == Op::Call && is_new(inst));
            pending.extend(direct.map(|call| (call, heat, depth + 1)));
        }
    }
}

/// The callee, if the call may be inlined.
fn target<'a>(code: &Editor, context: &Context<'a>, call: Value) -> Option<(Symbol, Callee<'a>)> {
    let symbol = code.callee(call)?;
    let (callee, site) = (context.program.inlinable(symbol)?, code[call].signature()?);
    let attributes = site.attributes | callee.signature().attributes;
    // In C such a body may differ from the function that a breakpoint finds. In Rust it is a copy.
    let is_foreign =
        context.unit.symbols[symbol].linkage == Linkage::AvailableExternally && !context.unit.source.is_rust();
    let is_allowed = match context.level {
        _ if attributes.intersects(Attributes::NO_INLINE | Attributes::RETURNS_TWICE) => false,
        // The user's code would lose its anchors' promises there.
        _ if is_library(code.signature()) && !is_library(callee.signature()) => false,
        _ if attributes.contains(Attributes::ALWAYS_INLINE) => true,
        Level::None => false,
        Level::Debug if is_foreign && !is_library(callee.signature()) => false,
        _ => !attributes.contains(Attributes::NO_OPTIMISE),
    };
    let is_plain = !code[call].flags.contains(ir::Flags::MUST_TAIL);
    (is_allowed && is_plain && agree(site, callee.signature()) && suits(code.signature().features, callee))
        .then_some((symbol, callee))
}

fn is_library(signature: &Signature) -> bool {
    signature.attributes.contains(Attributes::LIBRARY)
}

/// The callee's code may use all its features. And with more of them, a wide vector would be passed another way.
fn suits(features: Features, callee: Callee) -> bool {
    let passes_wide_vector = |inst: Value| {
        callee[inst].op == Op::Call
            && callee[inst]
                .signature()
                .is_some_and(|it| it.params.iter().chain(&it.results).any(|it| it.ty.bits() > 128))
    };
    let own = callee.signature().features;
    let keeps_convention = ((features - own) & (Features::AVX | Features::AVX512F)).is_empty();
    features.contains(own) && (keeps_convention || !callee.all_insts().any(passes_wide_vector))
}

/// Old C can call a function with other types than it has.
fn agree(site: &Signature, callee: &Signature) -> bool {
    let same = |given: &[ir::Param], taken: &[ir::Param]| {
        given.len() >= taken.len()
            && given.iter().zip(taken).all(|(given, taken)| (given.ty, given.passing) == (taken.ty, taken.passing))
    };
    same(&site.params, &callee.params) && same(&callee.results, &site.results)
}

impl Inliner<'_> {
    fn accepts(&mut self, editor: &Editor, call: Value, heat: Heat, symbol: Symbol, callee: Callee) -> bool {
        let (context, attributes) = (self.context, attributes_of(editor, call, callee));
        if attributes.contains(Attributes::ALWAYS_INLINE) {
            return true;
        }
        let has_frame = context.level == Level::Debug && !is_library(callee.signature());
        let would_show = || has_loop(&callee) || has_frame && precedes_call(editor, context, call);
        if (context.level == Level::Debug && would_show()) || !keeps_promises(editor.signature(), callee) {
            return false;
        }
        let growth = match heat {
            _ if context.level == Level::Size || self.size > MAX_CALLER_SIZE => 0,
            _ if attributes.contains(Attributes::COLD) => 0,
            Heat::Cold => COLD_GROWTH,
            Heat::Ordinary if attributes.contains(Attributes::INLINE_HINT) => HINTED_GROWTH,
            // Measured on C programs, this gains no run time and takes longer to compile.
            Heat::Ordinary if has_frame && chooses(&callee, context) => return false,
            Heat::Ordinary if has_frame => ANCHORED_GROWTH,
            Heat::Ordinary => GROWTH,
            Heat::InLoop => LOOP_GROWTH,
        };
        let is_only_call =
            context.program.callers(symbol) == Some(1) && self.size <= MAX_CALLER_SIZE && !self.is_wrapper;
        let limit = match context.level {
            // The function's own copy stays, so nothing is saved.
            Level::Debug if is_only_call => 2 * growth,
            Level::Speed | Level::Size if is_only_call => ONLY_CALL_SIZE,
            _ => growth,
        };
        let Some(size) = size_at(editor, call, callee, limit + size::of_inst(editor, call)) else { return false };
        let Some(frame_room) = self.frame_room.checked_sub(frame_size(callee)) else { return false };
        (self.size, self.frame_room) = (self.size + size, frame_room);
        true
    }
}

/// gdb's `next` goes through an inlined call one instruction at a time, so a loop there could take minutes.
fn has_loop(code: &Code) -> bool {
    let mut passed = EntitySet::new();
    code.blocks().any(|block| passed.insert(block) && code.successors(block).any(|next| passed.contains(next)))
}

/// Whether it has a branch whose sides are both in use.
fn chooses(code: &Code, context: &Context) -> bool {
    let cold = cold_blocks(code, context);
    code.blocks().any(|block| code.successors(block).filter(|&next| !cold.contains(next)).count() > 1)
}

/// Whether the callee's code, compiled as the caller's, is still what its attributes ask for.
fn keeps_promises(caller: &Signature, callee: Callee) -> bool {
    let (ours, theirs) = (caller.attributes, callee.signature().attributes);
    let restrictions = Attributes::STRICT_ALIGN | Attributes::NO_IMPLICIT_FLOAT | Attributes::GENERAL_REGISTERS_ONLY;
    let protects = |attributes: Attributes| attributes.intersects(Attributes::STACK_PROTECTOR);
    ours & restrictions == theirs & restrictions && (protects(ours) == protects(theirs) || frame_size(callee) == 0)
}

/// Whether the call's statement may go on to another call. gdb's `finish` from an inlined call runs to the end of the
/// statement, and must not run that too. The report of a failed check counts as a fault, and not as a call.
fn precedes_call(code: &Code, context: &Context, call: Value) -> bool {
    let mut pending: SmallVec<[Value; 4]> = code.next(call).into_iter().collect();
    for _ in 0..STATEMENT_LENGTH {
        let Some(inst) = pending.pop() else { return false };
        match code[inst].op {
            Op::Call if context.program.attributes(code, inst).contains(Attributes::COLD | Attributes::NO_RETURN) => {}
            Op::Call if !code[inst].flags.contains(ir::Flags::NO_SANITIZE) => return true,
            // The anchor at which a statement resumes has the call's position.
            Op::Anchor if code[inst].loc != code[call].loc => {}
            Op::CheckUnwind => pending.extend(code.successors(code.home(inst)).next().and_then(|it| code.first(it))),
            op if op.is_terminator() => {
                pending.extend(code.successors(code.home(inst)).filter_map(|it| code.first(it)))
            }
            _ => pending.extend(code.next(inst)),
        }
    }
    true
}

fn attributes_of(code: &Code, call: Value, callee: Callee) -> Attributes {
    callee.signature().attributes | code[call].signature().map_or(Attributes::empty(), |site| site.attributes)
}

/// The bytes of the slots that the callee's code names.
fn frame_size(callee: Callee) -> u64 {
    let (mut seen, mut bytes) = (EntitySet::new(), 0u64);
    for value in callee.all_insts().flat_map(|inst| callee[inst].args.iter().copied().chain([inst])) {
        if let Op::Slot(slot) | Op::Keep(slot, _) | Op::Write(slot) = callee[value].op
            && seen.insert(slot)
        {
            bytes = bytes.saturating_add(callee.slots()[slot].size);
        }
    }
    bytes
}

/// The size of what is left of the callee once the call's constant arguments are folded, unless that is past `limit`.
fn size_at(caller: &Code, call: Value, callee: Callee, limit: usize) -> Option<usize> {
    let mut folded: FxHashMap<Value, u128> = FxHashMap::default();
    let (mut size, mut pending, mut seen) = (0, vec![callee.entry()], EntitySet::new());
    // What costs nothing at run time still costs the compiler, and doubles with each level of a tree of calls.
    let mut room = MAX_LENGTH_PER_SIZE * (limit + 4);
    while let Some(block) = pending.pop() {
        for value in callee.insts(block) {
            room = room.checked_sub(1)?;
            let inst = &callee[value];
            let constant = |&arg: &Value| match callee[arg].op {
                Op::Param(index) => caller.unsigned(caller[call].args[1 + index as usize]),
                _ => callee.unsigned(arg).or_else(|| folded.get(&arg).copied()),
            };
            let typed = |arg: &Value| Some((callee.ty(*arg), constant(arg)?));
            let may_fold = inst.args.iter().all(|arg| constant(arg).is_some());
            let args: Option<SmallVec<[_; 3]>> = may_fold.then(|| inst.args.iter().filter_map(typed).collect());
            match (inst.op, args) {
                (Op::Branch | Op::Switch, Some(args)) => {
                    pending.extend(
                        Some(callee.target(callee.edge_for(block, args[0].1))).filter(|&next| seen.insert(next)),
                    );
                    continue;
                }
                (op, Some(args)) if let Some(bits) = ir::eval::fold(op, inst.ty, inst.flags, &args) => {
                    _ = folded.insert(value, bits)
                }
                _ => size += size::of_inst(&callee, value),
            }
            if size > limit {
                return None;
            }
            if inst.op.is_terminator() {
                pending.extend(callee.successors(block).filter(|&next| seen.insert(next)));
            }
        }
    }
    Some(size)
}
