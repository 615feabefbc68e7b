//! Turns slots into SSA values. Each store becomes a binding and, in an anchored function, a `keep`. A variable that a
//! debugger may edit is promoted by [`variables`] instead.

mod variables;

use super::Editor;
use crate::{Block, Editable, Inst, Op, Slot, Type, Value};
use body::{Home, Piece, PieceData, Record, Site};
use cranelift_entity::SecondaryMap;

/// A slot with more fields stays in memory. Each change of a variable's location lists all its parts again.
const MAX_FIELDS: usize = 128;

/// A part of a slot that is only ever loaded and stored whole.
struct Field {
    slot: Slot,
    offset: u32,
    ty: Type,
    /// The parts of variables that lie in it, and whether each starts where it does.
    pieces: Vec<(Piece, bool)>,
    /// The last value stored in each block, in the order of the walk.
    definitions: Vec<(Block, Value)>,
    /// Loads that come before any store in their block.
    exposed: Vec<Value>,
}

/// An offset, a type and the load or store.
type Access = (u32, Type, Value);

impl Editor<'_> {
    /// Promotes those of the slots, given by their addresses, that are only loaded and stored, plainly and at constant
    /// offsets, in fields that have one type each and do not overlap. Returns how many those were.
    pub fn promote_slots(&mut self, addresses: &[Value]) -> usize {
        let mut residents: SecondaryMap<Slot, Vec<Piece>> = SecondaryMap::new();
        for (piece, data) in &self.function.body.records.pieces {
            data.home.inspect(|home| residents[home.slot].push(piece));
        }
        let (mut fields, mut promoted) = (Vec::<Field>::new(), 0);
        let mut field_of: SecondaryMap<Value, Option<u32>> = SecondaryMap::new();
        let mut variable_of = field_of.clone();
        for &address in addresses {
            let Op::Slot(slot) = self[address].op else { panic!("{address} is no slot") };
            let Some(accesses) = self.accesses(address, slot) else { continue };
            let owners = if self.slots()[slot].editable == Editable::No { &mut field_of } else { &mut variable_of };
            promoted += usize::from(!accesses.is_empty());
            for group in accesses.chunk_by(|first, second| first.0 == second.0) {
                let (offset, ty, _) = group[0];
                group.iter().for_each(|access| owners[access.2] = Some(fields.len() as u32));
                let pieces = residents[slot].iter().filter_map(|&piece| self.piece_in(piece, offset, ty)).collect();
                fields.push(Field { slot, offset, ty, pieces, definitions: Vec::new(), exposed: Vec::new() });
            }
        }
        if promoted == 0 {
            return 0;
        }
        let accesses: Vec<(Value, u32)> = self.all_insts().filter_map(|inst| Some((inst, field_of[inst]?))).collect();
        accesses.into_iter().for_each(|(inst, field)| self.promote_access(inst, &mut fields[field as usize]));
        fields.iter_mut().for_each(|field| self.connect(field));
        if !variable_of.is_empty() {
            self.promote_variables(&fields, &variable_of);
        }
        promoted
    }

    /// Whether the slot may be promoted, if it is accessed as fields of these types.
    pub fn may_promote(&self, slot: Slot, mut types: impl Iterator<Item = Type>) -> bool {
        let data = &self.slots()[slot];
        let is_whole =
            |ty: Type| u64::from(ty.bits()) == data.size * 8 && (ty.is_int() || matches!(ty, Type::F32 | Type::F64));
        match data.editable {
            Editable::No => true,
            Editable::InRegister => types.all(is_whole),
            Editable::InMemory => false,
        }
    }

    fn accesses(&self, address: Value, slot: Slot) -> Option<Vec<Access>> {
        let (mut accesses, mut stack) = (Vec::new(), vec![(address, 0u64)]);
        while let Some((pointer, offset)) = stack.pop() {
            for user in self.users(pointer) {
                let Inst { op, ty, args, .. } = &self[user];
                let ty = match *op {
                    Op::Load(access) if access.is_plain() => *ty,
                    Op::Store(access) if access.is_plain() && args[1] != pointer => self[args[1]].ty,
                    Op::Offset => {
                        stack.push((user, offset.wrapping_add(ty.signed(self[args[1]].as_constant()?) as u64)));
                        continue;
                    }
                    _ => return None,
                };
                let end = offset.checked_add(ty.bytes().into()).filter(|&end| end <= self.slots()[slot].size)?;
                accesses.push((u32::try_from(end).ok()? - ty.bytes(), ty, user));
            }
        }
        accesses.sort_unstable_by_key(|access| (access.0, access.2));
        let is_apart = |pair: &[Access]| {
            (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1) || pair[0].0 + pair[0].1.bytes() <= pair[1].0
        };
        let fields = accesses.chunk_by(|first, second| first.0 == second.0).count();
        let is_allowed = self.may_promote(slot, accesses.iter().map(|access| access.1));
        (is_allowed && fields <= MAX_FIELDS && accesses.windows(2).all(is_apart)).then_some(accesses)
    }

    /// The part of a resident piece that lies in a field.
    fn piece_in(&mut self, resident: Piece, offset: u32, ty: Type) -> Option<(Piece, bool)> {
        let pieces = &mut self.function.body.records.pieces;
        let whole = pieces[resident];
        let home = whole.home?;
        let (start, end) = (offset.max(home.offset), (offset + ty.bytes()).min(home.offset.saturating_add(whole.size)));
        let part = PieceData {
            offset: whole.offset + (start - home.offset),
            size: end.checked_sub(start).filter(|&size| size > 0)?,
            home: self.function.is_anchored.then_some(Home { slot: home.slot, offset: start }),
            ..whole
        };
        if part.size < whole.size {
            return Some((pieces.push(part), start == offset));
        }
        pieces[resident] = part;
        Some((resident, start == offset))
    }

    fn promote_access(&mut self, inst: Value, field: &mut Field) {
        let block = self.block(inst);
        let latest = field.definitions.last_mut().filter(|definition| definition.0 == block);
        match (self[inst].op, latest) {
            (Op::Load(_), Some(&mut (_, value))) => self.replace_with_equal(inst, self.current(value)),
            (Op::Load(_), None) => field.exposed.push(inst),
            (_, latest) => {
                let value = self[inst].args[1];
                match latest {
                    Some(definition) => definition.1 = value,
                    None => field.definitions.push((block, value)),
                }
                self.bind(field, value, self.next(inst).expect("a store is no terminator"));
                if self.function.is_anchored && !field.pieces.is_empty() {
                    self.rewrite(inst, Inst::new(Op::Keep(field.slot, field.offset), Type::Void, &[value]));
                } else {
                    self.erase_replaced(inst);
                }
            }
        }
    }

    /// Gives the exposed loads their values.
    fn connect(&mut self, field: &mut Field) {
        if field.exposed.is_empty() {
            return;
        }
        field.definitions.iter_mut().for_each(|definition| definition.1 = self.current(definition.1));
        let wanted: Vec<Block> = field.exposed.iter().map(|&load| self.block(load)).collect();
        let (values, phis) = self.build_ssa(field.ty, &field.definitions, &wanted);
        for phi in phis {
            self.bind(field, phi, self.first_after_phis(self.block(phi)));
        }
        for (&load, value) in field.exposed.iter().zip(values) {
            // Only in unreachable code can a load be its own source.
            let value = Some(self.current(value)).filter(|&value| value != load);
            let value = value.unwrap_or_else(|| self.leaf(Op::Undef, field.ty));
            self.replace_with_equal(load, value);
        }
    }

    fn bind(&mut self, field: &Field, value: Value, next: Value) {
        for &(piece, is_low_part) in &field.pieces {
            self.describe(value);
            self.function
                .body
                .records
                .push_front(Site::Before(next), Record::Bind(piece, is_low_part.then_some(value)));
        }
    }
}
