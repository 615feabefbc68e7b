//! Lowers debug records to pieces, bindings and labels.
//!
//! LLVM's fragments of a variable may overlap, and pieces must not. So all the records are read first, and each
//! variable is then cut wherever one of its fragments starts or ends.

use super::builder::{Builder, Gap, Mode, Parts};
use super::expression::{self, Outcome};
use super::operands::value;
use super::positions::Positions;
use super::slot_uses::{SlotUses, slot_at};
use crate::decode::cursor::decimal;
use crate::decode::metadata::Kind;
use crate::syntax::{self, Binding, BindingKind};
use body::{Dominators, Home, Piece, PieceData, Record, Site};
use ir::source::{Source, Variable};
use ir::{Access, Binary, Build, Conversion, Inst, Loc, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// A variable in more pieces than this is unavailable, since each binding of the whole would be as many records.
const MOST_PIECES: usize = 256;

/// A record that is yet to be lowered.
pub struct PendingRecord<'a> {
    pub record: syntax::Record<'a>,
    pub location: Option<u32>,
    pub gap: Gap,
}

/// What a record says of some bytes of a variable.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Unavailable,
    Value(Value),
    /// They are at this address, from here on.
    Memory(Value),
    /// They are always in a slot, at this address.
    Home(Home, Value),
}

enum Statement {
    Label(Record),
    Variable { instance: usize, bytes: Range<u32>, claim: Claim },
}

/// A variable in one inlined instance.
struct Instance {
    variable: Variable,
    inlined_at: Option<Loc>,
    claims: SmallVec<[(Range<u32>, Claim); 1]>,
    pieces: SmallVec<[Piece; 1]>,
}

#[derive(Default)]
struct Instances {
    list: Vec<Instance>,
    indices: FxHashMap<(Variable, Option<Loc>), usize>,
}

pub fn lower(build: &mut Builder, positions: &mut Positions, dominators: &Dominators, records: Vec<PendingRecord>) {
    build.mode = Mode::Ghost;
    let (description, uses) = (positions.description, SlotUses::default());
    let (mut instances, mut statements) = (Instances::default(), Vec::new());
    for PendingRecord { record, location, mut gap } in records {
        let Some(loc) = positions.get(location, &mut build.function) else { continue };
        let inlined_at = build.function.body.records.positions[loc].inlined_at;
        let statement = match record {
            syntax::Record::Label(node) => description
                .entity(Some(node), Kind::Label)
                .map(|label| Statement::Label(Record::Label(label, inlined_at))),
            syntax::Record::Variable(mut binding) => {
                description.entity(Some(binding.variable), Kind::Variable).and_then(|variable| {
                    let bytes = described_bytes(&description.source, variable, &binding)?;
                    let mut operands = ghost_operands(build, &binding, gap, dominators);
                    if let Some([address]) = operands.as_deref_mut() {
                        follow_reference(build, &uses, dominators, &mut binding, address, &mut gap);
                        if description.source.is_rust() {
                            follow_capture(build, dominators, &mut binding, address, &mut gap);
                        }
                    }
                    let claim =
                        operands.and_then(|it| claim(build, &uses, &binding, &it)).unwrap_or(Claim::Unavailable);
                    let instance = instances.add(variable, inlined_at, bytes.clone(), claim);
                    Some(Statement::Variable { instance, bytes, claim })
                })
            }
        };
        statements.extend(statement.map(|statement| (Site::Before(gap.next(&build.function.body.code)), statement)));
    }
    instances.list.iter_mut().for_each(|instance| cut(build, instance));
    for (site, statement) in statements {
        match statement {
            Statement::Label(record) => build.function.body.records.push(site, record),
            Statement::Variable { instance, bytes, claim } => {
                for &piece in &instances.list[instance].pieces {
                    bind(build, &description.source, site, piece, &bytes, claim);
                }
            }
        }
    }
}

impl Instances {
    /// Gives the instance's position in the list.
    fn add(&mut self, variable: Variable, inlined_at: Option<Loc>, bytes: Range<u32>, claim: Claim) -> usize {
        let instance = *self.indices.entry((variable, inlined_at)).or_insert(self.list.len());
        if instance == self.list.len() {
            self.list.push(Instance { variable, inlined_at, claims: SmallVec::new(), pieces: SmallVec::new() });
        }
        self.list[instance].claims.push((bytes, claim));
        instance
    }
}

fn described_bytes(source: &Source, variable: Variable, binding: &Binding) -> Option<Range<u32>> {
    let (start, end) = match binding.expression.as_ref().and_then(|expression| expression.fragment) {
        Some((offset, size)) => (offset / 8, offset.saturating_add(size).div_ceil(8)),
        None => (0, source.variables[variable].ty.and_then(|ty| source.size_of(ty)).unwrap_or(0)),
    };
    Some(u32::try_from(start).ok()?..u32::try_from(end).ok()?)
}

/// `None` if any is undefined, or was in an unreachable block. Notes those that are defined only after the record.
fn ghost_operands(build: &mut Builder, binding: &Binding, gap: Gap, dominators: &Dominators) -> Option<Parts> {
    let operands: Parts = binding.operands.as_ref()?.iter().map(|it| value(build, it).ok()).collect::<Option<_>>()?;
    for &value in &operands {
        if is_yet_to_run(build, value, gap, dominators) {
            build.function.ghosts.early.insert(value);
        }
    }
    Some(operands)
}

fn is_yet_to_run(build: &Builder, value: Value, gap: Gap, dominators: &Dominators) -> bool {
    build.function.body.code.block_of(value).is_some_and(|home| match home == gap.block {
        true => gap.after.is_none_or(|after| value > after) && build.inst(value).op != Op::Phi,
        false => !dominators.dominates(home, gap.block),
    })
}

/// In `auto &[x, y] = point`, clang declares `x` through a slot that holds the reference. This makes the declaration
/// name the address that is stored there, and moves it to where that has been done.
fn follow_reference(
    build: &Builder,
    uses: &SlotUses,
    dominators: &Dominators,
    binding: &mut Binding,
    address: &mut Value,
    gap: &mut Gap,
) {
    let code = &build.function.body.code;
    if let (BindingKind::Declare, Some(expression)) = (&binding.kind, &mut binding.expression)
        && matches!(expression.words[..], [b"DW_OP_deref", ..])
        && let Some(store) = uses.only_store(&build.function, *address)
        && let Some(block) = code.block_of(store)
    {
        expression.words.remove(0);
        *address = code[store].args[1];
        if is_yet_to_run(build, store, *gap, dominators) {
            *gap = Gap { block, after: Some(store) };
        }
    }
}

/// A closure that captures a variable by reference has its address in a field, which never changes. This loads that
/// field at the declaration, for `-Og` to keep. At other levels the load goes, unless the code has it too.
fn follow_capture(
    build: &mut Builder,
    dominators: &Dominators,
    binding: &mut Binding,
    address: &mut Value,
    gap: &mut Gap,
) {
    let (BindingKind::Declare, Some(expression)) = (&binding.kind, &mut binding.expression) else { return };
    let (offset, length) = match expression.words[..] {
        [b"DW_OP_deref", ..] => (Some(0), 1),
        [b"DW_OP_plus_uconst", offset, b"DW_OP_deref", ..] => (decimal(offset), 3),
        _ => return,
    };
    // A slot may be written later, and so may not be read yet.
    let is_ready = match build.inst(*address).op {
        Op::Param(_) => true,
        op => !op.is_leaf() && !build.function.is_ghost(*address) && !is_yet_to_run(build, *address, *gap, dominators),
    };
    let (pointer, next) = (build.pointer(), gap.next(&build.function.body.code));
    let is_pointer = build.ty(*address) == pointer && !matches!(build.inst(next).op, Op::Result(_));
    let Some(offset) = offset.filter(|_| is_ready && is_pointer) else { return };
    let offset = build.function.constant(pointer, offset.into());
    let body = &mut build.function.body;
    let field = body.insert_before(next, Inst::new(Op::Offset, pointer, &[*address, offset]));
    *address = body.insert_before(next, Inst::new(Op::Load(Access::aligned(1)), pointer, &[field]));
    gap.after = Some(*address);
    expression.words.drain(..length);
}

fn claim(build: &mut Builder, uses: &SlotUses, binding: &Binding, operands: &[Value]) -> Option<Claim> {
    let expression = binding.expression.as_ref()?;
    if expression.fragment.is_some_and(|(offset, size)| !(offset | size).is_multiple_of(8)) {
        return None;
    }
    if let BindingKind::Assign(Some(address)) = &binding.kind
        && let Ok(address) = value(build, address)
        && !build.module.options.verify_only
        && uses.may_change_unseen(&build.function, address)
    {
        return None;
    }
    if matches!(binding.kind, BindingKind::Declare | BindingKind::Address) {
        let address = expression::declared_address(build, uses, expression, operands)?;
        return Some(match (slot_at(address, |value| build.inst(value)), &binding.kind) {
            // A coroutine's slots are yet to move to its frame.
            _ if build.coroutine.is_some() => Claim::Memory(address),
            (Some((slot, offset)), BindingKind::Declare) => Claim::Home(Home { slot, offset }, address),
            _ => Claim::Memory(address),
        });
    }
    Some(match expression::outcome(build, uses, expression, operands)? {
        Outcome::Value(value) => Claim::Value(value),
        Outcome::Memory(address) => Claim::Memory(address),
    })
}

/// Makes the pieces of a variable.
fn cut(build: &mut Builder, instance: &mut Instance) {
    let claims = &instance.claims;
    let mut cuts: SmallVec<[u32; 4]> = claims.iter().flat_map(|claim| [claim.0.start, claim.0.end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    if cuts.len() > MOST_PIECES {
        return;
    }
    if let [only] = cuts[..] {
        cuts.push(only);
    }
    for (&start, &end) in cuts.iter().zip(&cuts[1..]) {
        let covering = || claims.iter().filter(|claim| claim.0.start <= start && end <= claim.0.end);
        let mut homes = covering().filter_map(|(bytes, claim)| match claim {
            Claim::Home(home, _) => Some(Home { offset: home.offset.saturating_add(start - bytes.start), ..*home }),
            _ => None,
        });
        let home = homes.next().filter(|&first| homes.all(|other| other == first));
        let is_in_memory = covering().any(|claim| matches!(claim.1, Claim::Memory(_) | Claim::Home(..)));
        let indirect = home.is_none() && is_in_memory && !covering().any(|claim| matches!(claim.1, Claim::Value(_)));
        if covering().next().is_some() {
            let Instance { variable, inlined_at, .. } = *instance;
            let piece = PieceData { variable, inlined_at, offset: start, size: end - start, home, indirect };
            instance.pieces.push(build.function.body.records.pieces.push(piece));
        }
    }
}

/// Binds a piece, if it is among the bytes that a record speaks of.
fn bind(build: &mut Builder, source: &Source, site: Site<Value>, piece: Piece, bytes: &Range<u32>, claim: Claim) {
    let data = build.function.body.records.pieces[piece];
    if data.home.is_some() || data.offset < bytes.start || data.offset + data.size > bytes.end {
        return;
    }
    let skipped = data.offset - bytes.start;
    let value = match claim {
        Claim::Memory(address) | Claim::Home(_, address) if data.indirect => {
            Some(build.displaced(address, skipped.into(), ir::Flags::empty()))
        }
        Claim::Value(value) => {
            let is_signed = source.variables[data.variable].ty.is_some_and(|ty| source.is_signed(ty));
            widened(build, value, bytes.end - bytes.start, is_signed)
        }
        _ => None,
    };
    let is_part = !data.indirect && data.size < bytes.end - bytes.start;
    let value = value.and_then(|value| if is_part { part(build, value, skipped, data.size) } else { Some(value) });
    build.function.body.records.push(site, Record::Bind(piece, value));
}

/// The value at the size of what it is bound to.
fn widened(build: &mut Builder, value: Value, size: u32, is_signed: bool) -> Option<Value> {
    let ty = build.ty(value);
    if u64::from(ty.bits()) == u64::from(size) * 8 || (ty == Type::F80 && size == 16) {
        return Some(value);
    }
    let extension = if is_signed && ty != Type::I1 { Conversion::SignExtend } else { Conversion::ZeroExtend };
    (ty.is_int() && (1..=16).contains(&size)).then(|| build.resize(value, Type::int(size * 8), extension))
}

fn part(build: &mut Builder, value: Value, skipped: u32, size: u32) -> Option<Value> {
    let bits = Some(build.ty(value).bits()).filter(|&bits| bits <= 128 && (skipped + size) * 8 <= bits)?;
    let whole = build.convert(Conversion::Bitcast, value, Type::int(bits));
    let shifted = if skipped == 0 { whole } else { build.binary_with(Binary::LShr, whole, u128::from(skipped) * 8) };
    Some(build.convert(Conversion::Truncate, shifted, Type::int(size * 8)))
}
