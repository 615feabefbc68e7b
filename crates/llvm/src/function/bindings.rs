//! Debug records and the intrinsics that came before them, read into pieces, bindings and labels.
//!
//! LLVM's fragments of a variable may overlap, and pieces must not. So all the records are read first, and each
//! variable is then cut wherever one of its fragments starts or ends.

use super::expression::{Expression, Outcome};
use super::slot_uses::{self, SlotUse, slot_at};
use super::{Builder, Gap, Mode, Parts, one};
use crate::cursor::Cursor;
use crate::metadata::{Kind, items, reference};
use body::{Dominators, Home, Piece, PieceData, Record, Site};
use cranelift_entity::SecondaryMap;
use ir::source::Variable;
use ir::{Binary, Conversion, Loc, Op, Slot, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// A variable in more pieces than this is unavailable, since each binding of the whole would be as many records.
const MOST_PIECES: usize = 256;

/// A record that is yet to be read.
pub struct PendingRecord {
    offset: usize,
    gap: Gap,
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

impl<'a> Builder<'a> {
    /// Notes the record at the cursor, and passes it.
    pub(super) fn defer_record(&mut self) {
        if self.function.scope.is_some() {
            self.records.push(PendingRecord { offset: self.cursor.offset(), gap: self.here() });
        }
        self.cursor.skip_line();
    }

    pub(super) fn read_records(&mut self, dominators: &Dominators) {
        self.mode = Mode::Ghost;
        let (mut instances, mut statements) = (Instances::default(), Vec::new());
        for pending in std::mem::take(&mut self.records) {
            let next = pending.gap.next(&self.function.body.code);
            let note_operand = |this: &mut Self, value: Value| {
                let Some(home) = this.function.body.code.block_of(value) else { return };
                let is_early = match home == pending.gap.block {
                    true => pending.gap.after.is_none_or(|after| value > after) && this.inst(value).op != Op::Phi,
                    false => !dominators.dominates(home, pending.gap.block),
                };
                if is_early {
                    this.function.ghosts.early.insert(value);
                }
            };
            let statement = self.record(self.cursor.moved_to(pending.offset), &mut instances, note_operand);
            statements.extend(statement.map(|statement| (Site::Before(next), statement)));
        }
        instances.list.iter_mut().for_each(|instance| self.cut(instance));
        for (site, statement) in statements {
            match statement {
                Statement::Label(record) => self.function.body.records.push(site, record),
                Statement::Variable { instance, bytes, claim } => {
                    instances.list[instance].pieces.iter().for_each(|&piece| self.bind(site, piece, &bytes, claim));
                }
            }
        }
    }

    /// Reads `#dbg_kind(…, location)` or `@llvm.dbg.kind(…), !dbg location`.
    fn record(
        &mut self,
        mut cursor: Cursor<'a>,
        instances: &mut Instances,
        note_operand: impl Fn(&mut Self, Value),
    ) -> Option<Statement> {
        let description = self.module.description;
        cursor.advance(1);
        let name = cursor.peek_word();
        let mut arguments: SmallVec<[Cursor; 8]> = items(Some(cursor)).collect();
        let (kind, location) = match name.strip_prefix(b"dbg_") {
            Some(kind) => (kind, arguments.pop()?),
            None => {
                arguments.iter_mut().for_each(|argument| _ = argument.eat_word("metadata"));
                cursor.advance(memchr::memmem::rfind(cursor.rest_of_line(), b"!dbg ")? + 4);
                (name.strip_prefix(b"llvm.dbg.")?, cursor)
            }
        };
        let loc = self.loc(reference(location))?;
        let inlined_at = self.function.body.records.positions[loc].inlined_at;
        if kind == b"label" {
            let label = description.entity(reference(*arguments.first()?), Kind::Label)?;
            return Some(Statement::Label(Record::Label(label, inlined_at)));
        }
        let &[operands, variable, expression, ref rest @ ..] = &arguments[..] else { return None };
        let variable: Variable = description.entity(reference(variable), Kind::Variable)?;
        let expression = self.module.metadata.resolve(expression).and_then(Expression::parse);
        let fragment = expression.as_ref().and_then(|expression| expression.fragment);
        let whole = description.source.variables[variable].ty.and_then(|ty| description.source.size_of(ty));
        let (start, end) = match fragment {
            Some((offset, size)) => (offset / 8, offset.saturating_add(size).div_ceil(8)),
            None => (0, whole.unwrap_or(0)),
        };
        let bytes = u32::try_from(start).ok()?..u32::try_from(end).ok()?;

        let operands = self.ghost_operands(operands);
        operands.iter().flatten().for_each(|&operand| note_operand(self, operand));
        let is_usable = fragment.is_none_or(|(offset, size)| (offset | size).is_multiple_of(8))
            && !(kind == b"assign" && rest.get(1).is_some_and(|&address| self.may_change_unseen(address)));
        let known = operands.zip(expression).filter(|_| is_usable);
        let claim = known.and_then(|(operands, expression)| self.claim(kind, &expression, &operands));
        let claim = claim.unwrap_or(Claim::Unavailable);

        let instance = *instances.indices.entry((variable, inlined_at)).or_insert(instances.list.len());
        if instance == instances.list.len() {
            instances.list.push(Instance { variable, inlined_at, claims: SmallVec::new(), pieces: SmallVec::new() });
        }
        instances.list[instance].claims.push((bytes.clone(), claim));
        Some(Statement::Variable { instance, bytes, claim })
    }

    fn claim(&mut self, kind: &[u8], expression: &Expression, operands: &[Value]) -> Option<Claim> {
        if matches!(kind, b"declare" | b"addr") {
            let address = self.declared_address(expression, operands)?;
            return Some(match slot_at(address, |value| self.inst(value)).filter(|_| kind == b"declare") {
                Some((slot, offset)) => Claim::Home(Home { slot, offset }, address),
                None => Claim::Memory(address),
            });
        }
        Some(match self.outcome(expression, operands)? {
            Outcome::Value(value) => Claim::Value(value),
            Outcome::Memory(address) => Claim::Memory(address),
        })
    }

    /// One typed value, or a `!DIArgList` of them. `None` if any is undefined, or was in an unreachable block.
    fn ghost_operands(&mut self, mut text: Cursor<'a>) -> Option<Parts> {
        let mut operand = |cursor| {
            (self.cursor, self.depth) = (cursor, 0);
            let ty = self.module.types.parse_value(&mut self.cursor).ok()?;
            let is_defined = !matches!(self.cursor.peek_word(), b"undef" | b"poison");
            is_defined.then(|| self.value(ty).ok())?
        };
        if text.eat(b'!') { items(Some(text)).map(operand).collect() } else { operand(text).map(one) }
    }

    fn slot_uses(&mut self) -> &SecondaryMap<Slot, SlotUse> {
        self.slot_uses.get_or_insert_with(|| slot_uses::find(&self.function.body.code))
    }

    /// Whether a variable at this address can be written with no `#dbg_assign` to tell, as by a callee.
    fn may_change_unseen(&mut self, address: Cursor<'a>) -> bool {
        let Some(&[address]) = self.ghost_operands(address).as_deref() else { return false };
        let slot = slot_at(address, |value| self.inst(value));
        !self.module.options.verify_only && slot.is_none_or(|(slot, _)| self.slot_uses()[slot].escapes)
    }

    /// What is loaded from a slot that only ever holds a parameter. clang keeps the address of a returned struct in
    /// one, and describes the variable through it. No other load can be repeated later with the same result.
    pub(super) fn parameter_kept_at(&mut self, address: Value) -> Option<Value> {
        let Op::Slot(slot) = self.inst(address).op else { return None };
        let value = self.slot_uses()[slot].only_value()?;
        (matches!(self.inst(value).op, Op::Param(_)) && self.ty(value) == self.pointer()).then_some(value)
    }

    /// Makes the pieces of a variable.
    fn cut(&mut self, instance: &mut Instance) {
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
            let indirect =
                home.is_none() && is_in_memory && !covering().any(|claim| matches!(claim.1, Claim::Value(_)));
            if covering().next().is_some() {
                let Instance { variable, inlined_at, .. } = *instance;
                let piece = PieceData { variable, inlined_at, offset: start, size: end - start, home, indirect };
                instance.pieces.push(self.function.body.records.pieces.push(piece));
            }
        }
    }

    /// Binds a piece, if it is among the bytes that a record speaks of.
    fn bind(&mut self, site: Site<Value>, piece: Piece, bytes: &Range<u32>, claim: Claim) {
        let data = self.function.body.records.pieces[piece];
        if data.home.is_some() || data.offset < bytes.start || data.offset + data.size > bytes.end {
            return;
        }
        let skipped = data.offset - bytes.start;
        let value = match claim {
            Claim::Memory(address) | Claim::Home(_, address) if data.indirect => {
                Some(self.displaced(address, skipped.into(), ir::Flags::empty()))
            }
            Claim::Value(value) => self.widened(value, bytes.end - bytes.start, data.variable),
            _ => None,
        };
        let is_part = !data.indirect && data.size < bytes.end - bytes.start;
        let value = value.and_then(|value| if is_part { self.part(value, skipped, data.size) } else { Some(value) });
        self.function.body.records.push(site, Record::Bind(piece, value));
    }

    /// The value at the size of what it is bound to.
    fn widened(&mut self, value: Value, size: u32, variable: Variable) -> Option<Value> {
        let ty = self.ty(value);
        if u64::from(ty.bits()) == u64::from(size) * 8 || (ty == Type::F80 && size == 16) {
            return Some(value);
        }
        let is_signed = ty != Type::I1 && self.is_signed(variable);
        let extension = if is_signed { Conversion::SignExtend } else { Conversion::ZeroExtend };
        (ty.is_int() && (1..=16).contains(&size)).then(|| self.resize(value, Type::int(size * 8), extension))
    }

    fn part(&mut self, value: Value, skipped: u32, size: u32) -> Option<Value> {
        let bits = Some(self.ty(value).bits()).filter(|&bits| bits <= 128 && (skipped + size) * 8 <= bits)?;
        let whole = self.convert(Conversion::Bitcast, value, Type::int(bits));
        let shifted = if skipped == 0 { whole } else { self.binary_with(Binary::LShr, whole, u128::from(skipped) * 8) };
        Some(self.convert(Conversion::Truncate, shifted, Type::int(size * 8)))
    }

    fn is_signed(&self, variable: Variable) -> bool {
        let source = &self.module.description.source;
        source.variables[variable].ty.is_some_and(|ty| source.is_signed(ty))
    }
}
