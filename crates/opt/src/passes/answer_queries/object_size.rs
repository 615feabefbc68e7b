//! How many bytes are left in the object that an address points into, which is what `_FORTIFY_SOURCE` checks against.
//!
//! The address is traced through offsets, selects and phis to the objects that it may come from. A constant answer is
//! a bound over all of them. A dynamic one is exact: code beside the address's own computes its size and offset.
//!
//! At `-Og` a debugger may point a variable elsewhere. A size that is found through a variable is therefore always
//! dynamic, and holds only while the variable has the value that the program gave it.

use crate::Context;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Binary, Code, Condition, Conversion, Editor, Op, Passing, Slot, SymbolKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

/// How many instructions one query may visit.
const VISIT_LIMIT: usize = 200;
/// How many instructions may lie between a variable's assignment and its use.
const SEARCH_LIMIT: usize = 2000;

/// How an address comes about.
#[derive(Clone)]
enum Origin {
    /// It is this far into an object of a known size.
    Fixed {
        size: u64,
        offset: i64,
    },
    /// It is the start of an allocation whose size is the product of these values.
    Allocated(SmallVec<[Value; 2]>),
    Offset {
        base: Value,
        index: Value,
    },
    /// A select or a phi of these.
    Choice(ir::Args),
    /// It is read from a variable that was last assigned this.
    Variable(Value),
}

pub fn answer(editor: &mut Editor, context: &Context, query: Value, minimum: bool, dynamic: bool) -> Value {
    let (address, ty) = (editor[query].args[0], editor.ty(query));
    let unknown = if minimum { 0 } else { u128::MAX };
    if let Some(origins) = &trace(editor, context, address)
        && (dynamic || origins.values().any(|origin| matches!(origin, Origin::Variable(_))))
    {
        let [size, offset] = measure(editor, origins, address, unknown, &mut FxHashMap::default());
        let mut build = Builder::before(editor, query);
        let mut left = build.binary(Binary::Sub, size, offset);
        if left != size {
            // A negative offset is a large one.
            let (is_outside, zero) = (build.compare(Condition::ULt, size, offset), build.constant(build.ty(size), 0));
            left = build.select(is_outside, zero, left);
        }
        return build.resize(Conversion::ZeroExtend, left, ty);
    }
    let left = match (Bounds { editor, context, minimum, visits: 0 }).of(address) {
        Some(span) if span.iter().any(|&bytes| bytes < 0) => 0,
        Some([_, after]) => after as u128,
        None => unknown,
    };
    editor.constant(ty, left)
}

fn origin(editor: &Editor, context: &Context, address: Value) -> Option<Origin> {
    let inst = &editor[address];
    let variable = |mut symbol, mut offset: i64| {
        let symbols = &context.unit.symbols;
        if let (SymbolKind::Alias(target, further), true) = (&symbols[symbol].kind, symbols[symbol].is_final()) {
            (symbol, offset) = (*target, offset.checked_add(*further)?);
        }
        let SymbolKind::Data { size, contents: Some(_), .. } = symbols[symbol].kind else { return None };
        symbols[symbol].is_final().then_some(Origin::Fixed { size, offset })
    };
    match inst.op {
        Op::Slot(slot) => Some(Origin::Fixed { size: editor.slots()[slot].size, offset: 0 }),
        Op::Address(symbol, offset) => variable(symbol, offset),
        Op::ThreadLocal(symbol) => variable(symbol, 0),
        Op::Param(index) => match editor.signature().params[index as usize].passing {
            Passing::ByValue { size, .. } => Some(Origin::Fixed { size: size.into(), offset: 0 }),
            _ => None,
        },
        Op::Alloca(_) => Some(Origin::Allocated(smallvec![inst.args[0]])),
        Op::Call => {
            let arguments = inst.signature()?.params.iter().zip(&inst.args[1..]);
            let factors: SmallVec<_> = arguments.filter(|it| it.0.sizes_result).map(|it| *it.1).collect();
            (!factors.is_empty()).then_some(Origin::Allocated(factors))
        }
        Op::Offset => Some(Origin::Offset { base: inst.args[0], index: inst.args[1] }),
        Op::Select => Some(Origin::Choice(inst.args[1..].into())),
        Op::Phi => Some(Origin::Choice(inst.args.clone())),
        Op::Read(slot) => last_write(editor, address, slot).map(Origin::Variable),
        _ => None,
    }
}

/// What a variable was assigned, if every way to `read` has the same assignment last.
fn last_write(code: &Code, read: Value, slot: Slot) -> Option<Value> {
    let (mut found, mut seen, mut pending, mut steps) = (None, FxHashSet::default(), vec![read], 0..SEARCH_LIMIT);
    while let Some(inst) = pending.pop() {
        steps.next()?;
        match code.previous(inst) {
            _ if code[inst].op == Op::Write(slot) => {
                if found.replace(inst).is_some_and(|other| other != inst) {
                    return None;
                }
            }
            Some(previous) => pending.push(previous),
            None if code.home(inst) == code.entry() => return None,
            None => {
                let blocks = code.predecessors(code.home(inst)).filter(|&block| seen.insert(block));
                pending.extend(blocks.map(|block| code.terminator(block)));
            }
        }
    }
    Some(code[found?].args[0]).filter(|&value| code.ty(value) == code.ty(read))
}

/// Finds constant bounds: the least for `minimum`, and otherwise the greatest.
struct Bounds<'a, 'f> {
    editor: &'a Editor<'f>,
    context: &'a Context<'a>,
    minimum: bool,
    /// Going round a loop uses them up, and so gives no bound.
    visits: usize,
}

impl Bounds<'_, '_> {
    fn visit(&mut self) -> Option<()> {
        self.visits += 1;
        (self.visits <= VISIT_LIMIT).then_some(())
    }

    /// The bytes of the object before the address, and after it.
    fn of(&mut self, address: Value) -> Option<[i128; 2]> {
        self.visit()?;
        match origin(self.editor, self.context, address)? {
            Origin::Fixed { size, offset } => Some([offset.into(), i128::from(size) - i128::from(offset)]),
            Origin::Allocated(factors) => {
                let size = factors.iter().try_fold(1i64, |product, &factor| {
                    let [least, most] = self.range(factor).filter(|range| range[0] >= 0)?;
                    product.checked_mul(if self.minimum { least } else { most })
                });
                Some([0, size?.into()])
            }
            Origin::Offset { base, index } => {
                let ([before, after], [least, most]) = (self.of(base)?, self.range(index)?.map(i128::from));
                Some(if self.minimum { [before + least, after - most] } else { [before + most, after - least] })
            }
            Origin::Choice(addresses) => {
                let bound = if self.minimum { i128::min } else { i128::max };
                let spans: SmallVec<[_; 2]> = addresses.iter().map(|&each| self.of(each)).collect::<Option<_>>()?;
                spans.into_iter().reduce(|first, second| [bound(first[0], second[0]), bound(first[1], second[1])])
            }
            Origin::Variable(_) => None,
        }
    }

    /// The least and the greatest of the constants that a signed value is chosen from.
    fn range(&mut self, value: Value) -> Option<[i64; 2]> {
        self.visit()?;
        let (code, inst) = (self.editor, &self.editor[value]);
        match inst.op {
            Op::Const(_) => Some([code.signed(value)?.try_into().ok()?; 2]),
            Op::Convert(Conversion::SignExtend) => self.range(inst.args[0]),
            Op::Convert(Conversion::ZeroExtend) => self.range(inst.args[0]).filter(|range| range[0] >= 0),
            Op::Binary(op @ (Binary::Mul | Binary::Shl)) if inst.ty.is_int() => {
                let operand = u32::try_from(code.signed(inst.args[1])?).ok()?;
                let scale = if op == Binary::Mul { operand.into() } else { 2i64.checked_pow(operand)? };
                let fits = |product: &i64| inst.ty.signed(*product as u128) == i128::from(*product);
                let [least, most] = self.range(inst.args[0])?.map(|bound| bound.checked_mul(scale).filter(fits));
                Some([least?, most?])
            }
            Op::Select | Op::Phi => {
                let choices = inst.args.iter().skip(usize::from(inst.op == Op::Select));
                let ranges: SmallVec<[_; 2]> = choices.map(|&each| self.range(each)).collect::<Option<_>>()?;
                ranges.into_iter().reduce(|first, second| [first[0].min(second[0]), first[1].max(second[1])])
            }
            _ => None,
        }
    }
}

/// The origins of the address and of all that it comes from, if every way leads to an object of known size.
fn trace(editor: &Editor, context: &Context, address: Value) -> Option<FxHashMap<Value, Origin>> {
    let (mut origins, mut pending) = (FxHashMap::default(), vec![address]);
    while let Some(address) = pending.pop() {
        if origins.contains_key(&address) {
            continue;
        }
        let origin = origin(editor, context, address).filter(|_| origins.len() < VISIT_LIMIT)?;
        match &origin {
            Origin::Offset { base: earlier, .. } | Origin::Variable(earlier) => pending.push(*earlier),
            Origin::Choice(addresses) => pending.extend(addresses),
            Origin::Fixed { .. } | Origin::Allocated(_) => {}
        }
        origins.insert(address, origin);
    }
    Some(origins)
}

/// The size of a traced address's object and its offset there, as values that are defined wherever it is.
fn measure(
    editor: &mut Editor,
    origins: &FxHashMap<Value, Origin>,
    address: Value,
    unknown: u128,
    known: &mut FxHashMap<Value, [Value; 2]>,
) -> [Value; 2] {
    if let Some(&measures) = known.get(&address) {
        return measures;
    }
    let ty = editor.ty(address);
    let measures = match origins[&address].clone() {
        Origin::Fixed { size, offset } => [size.into(), offset as u128].map(|bits| editor.constant(ty, bits)),
        Origin::Allocated(factors) => {
            let mut build = Builder::before(editor, address);
            let mut size = build.constant(ty, 1);
            for factor in factors {
                let factor = build.resize(Conversion::ZeroExtend, factor, ty);
                size = build.binary(Binary::Mul, factor, size);
            }
            [size, build.constant(ty, 0)]
        }
        Origin::Offset { base, index } => {
            let [size, offset] = measure(editor, origins, base, unknown, known);
            [size, Builder::before(editor, address).binary(Binary::Add, index, offset)]
        }
        Origin::Variable(assigned) => {
            let [size, offset] = measure(editor, origins, assigned, unknown, known);
            let next = editor.next(address).expect("a read is no terminator");
            let mut build = Builder::before(editor, next);
            let is_unchanged = build.compare(Condition::Eq, address, assigned);
            [(size, unknown), (offset, 0)].map(|(measure, otherwise)| {
                let otherwise = build.constant(ty, otherwise);
                if measure == otherwise { measure } else { build.select(is_unchanged, measure, otherwise) }
            })
        }
        Origin::Choice(addresses) if editor[address].op == Op::Select => {
            let [first, second] = [0, 1].map(|arm| measure(editor, origins, addresses[arm], unknown, known));
            let (condition, mut build) = (editor[address].args[0], Builder::before(editor, address));
            [0, 1].map(|part| build.select(condition, first[part], second[part]))
        }
        Origin::Choice(addresses) => {
            // An input may lead back here, so the phis come before their inputs.
            let inputs = vec![editor.leaf(Op::Undef, ty); addresses.len()];
            let phis = [(); 2].map(|()| editor.insert_phi(editor.home(address), ty, &inputs));
            known.insert(address, phis);
            for (index, input) in addresses.into_iter().enumerate() {
                for (phi, measure) in phis.into_iter().zip(measure(editor, origins, input, unknown, known)) {
                    editor.replace_use(phi, index, measure);
                }
            }
            phis
        }
    };
    known.insert(address, measures);
    measures
}
