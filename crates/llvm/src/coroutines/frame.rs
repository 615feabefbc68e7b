//! What a coroutine keeps in its frame: the header, the promise, the number of the suspension point, its slots, and the
//! values that are live across a suspension.

use super::variables::Variables;
use super::{Before, Coroutine, HEADER_WORDS};
use body::Site;
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::{Access, Block, Build, Code, Editable, Flags, Function, Inst, Op, Slot, SlotData, Type, Value};
use std::collections::BTreeMap;

/// An instruction, and the position of one of its arguments.
type Use = (Value, usize);

pub struct Layout {
    /// Stands for the frame's address.
    pub begin: Value,
    /// Where the number of the suspension point is.
    pub index: u64,
    slots: SecondaryMap<Slot, Option<u64>>,
    spills: BTreeMap<Value, u64>,
    /// The instructions that run before there is a frame.
    early: EntitySet<Value>,
    size: u64,
    align: u32,
}

fn slots_used(code: &Code, insts: impl Iterator<Item = Value>) -> impl Iterator<Item = Slot> {
    let args = insts.flat_map(move |inst| &code[inst].args);
    args.filter_map(move |&arg| if let Op::Slot(slot) = code[arg].op { Some(slot) } else { None })
}

/// Every instruction that can run after one of these.
fn following(code: &Code, starts: impl Iterator<Item = Value>) -> Vec<Value> {
    let (mut pending, mut seen, mut found): (Vec<_>, _, Vec<_>) = (starts.collect(), EntitySet::new(), Vec::new());
    while let Some(start) = pending.pop() {
        let Some(block) = code.block_of(start) else { continue };
        found.extend(std::iter::successors(Some(start), |&inst| code.next(inst)));
        pending.extend(code.successors(block).filter(|&next| seen.insert(next)).filter_map(|next| code.first(next)));
    }
    found
}

/// A phi reads its input at the end of a predecessor.
fn reader(code: &Code, (user, index): Use) -> Value {
    let block = code.block_of(user).expect("the user is in a block");
    if code[user].op == Op::Phi { code.terminator(code.source(code.incoming(block)[index])) } else { user }
}

fn uses(code: &Code) -> impl Iterator<Item = (Use, Value)> + '_ {
    code.all_insts().flat_map(|user| code[user].args.iter().enumerate().map(move |(index, &arg)| ((user, index), arg)))
}

/// As much as the frame's memory is sure to have.
fn access(ty: Type) -> Access {
    Access::aligned(ty.bytes().next_power_of_two().min(8))
}

impl Layout {
    /// Every slot gets a place, live or not, so that no variable is lost at a suspension. Those that are used once the
    /// frame may be gone stay on the stack.
    pub fn new(function: &Function, coroutine: &Coroutine, begin: Value) -> Layout {
        let (code, word) = (&function.body.code, function.body.code[begin].ty.bytes());
        let (mut late, mut early, mut outside) = (EntitySet::new(), EntitySet::new(), EntitySet::new());
        late.extend(following(code, std::iter::once(begin)));
        early.extend(code.all_insts().filter(|&inst| inst == begin || !late.contains(inst)));
        let after_frame = following(code, coroutine.frees.iter().chain(&coroutine.ends).copied());
        outside.extend(slots_used(code, after_frame.into_iter()).chain(coroutine.outside.iter().copied()));

        let (slots, spills, size) = (SecondaryMap::new(), BTreeMap::new(), HEADER_WORDS * u64::from(word));
        let mut this = Layout { begin, index: 0, slots, spills, early, size, align: word };
        let others = function.slots.keys().filter(|&slot| !outside.contains(slot) && Some(slot) != coroutine.promise);
        for slot in coroutine.promise.into_iter().chain(others) {
            this.slots[slot] = Some(this.reserve(function.slots[slot].size, function.slots[slot].align));
        }
        this.index = this.reserve(4, 4);
        this
    }

    fn reserve(&mut self, size: u64, align: u32) -> u64 {
        let offset = self.size.next_multiple_of(align.into());
        (self.size, self.align) = (offset + size, self.align.max(align));
        offset
    }

    /// Makes room for the values that a part uses where their definitions do not reach, and gives those uses.
    pub fn add_spills(&mut self, part: &Function) -> Vec<Use> {
        let (code, dominators) = (&part.body.code, part.body.code.dominators());
        let is_ramp = code.block_of(self.begin).is_some();
        let is_defined = |value: Value, block: Block| match (code[value].op, code.block_of(value)) {
            (Op::Param(_), _) => is_ramp,
            (op, None) => op.is_leaf() || value == self.begin,
            (_, Some(home)) => dominators.dominates(home, block),
        };
        let block = |used| code.block_of(reader(code, used)).expect("the reader is in a block");
        let reloads: Vec<_> = uses(code).filter(|&(used, value)| !is_defined(value, block(used))).collect();
        for &(_, value) in &reloads {
            if !self.spills.contains_key(&value) {
                let offset = self.reserve(code[value].ty.bytes().into(), 1 << access(code[value].ty).align_log2);
                self.spills.insert(value, offset);
            }
        }
        reloads.into_iter().map(|reload| reload.0).collect()
    }

    /// Has a part use the frame, whose layout is complete.
    pub fn apply(
        &self,
        part: &mut Function,
        coroutine: &Coroutine,
        reloads: &[Use],
        variables: &Variables,
        is_ramp: bool,
    ) {
        let (frame, code) = (self.begin, &part.body.code);
        let start =
            if is_ramp { code.next(frame).expect("it is no terminator") } else { code.first_after_phis(code.entry()) };
        self.move_slots(part, start, is_ramp);
        self.spill(part, reloads, start, is_ramp);

        // A debugger finds the frame through this slot, even where the code has no more use for its address.
        let word = part.body.code[frame].ty.bytes();
        let kept = part.slots.push(SlotData { is_pinned: true, ..SlotData::new(word.into(), word) });
        let keep = Inst::new(Op::Keep(kept, 0), Type::Void, &[frame]);
        let entry = part.body.code.entry();
        let keep = if is_ramp { part.body.insert_after(frame, keep) } else { part.body.insert_first(entry, keep) };

        let address = if is_ramp { part.body.code[frame].args[1] } else { part.param(0) };
        variables.bind(part, self, coroutine, address, keep, is_ramp);
        let size = self.size.next_multiple_of(self.align.into());
        let mut replaced = BTreeMap::from_iter(coroutine.frees.iter().chain([&frame]).map(|&inst| (inst, address)));
        for (insts, bits) in [
            (&coroutine.sizes, size),
            (&coroutine.alignments, self.align.into()),
            (&coroutine.questions, is_ramp.into()),
        ] {
            replaced.extend(insts.iter().map(|&inst| (inst, part.constant(part.body.code[inst].ty, bits.into()))));
        }
        for inst in part.body.code.all_insts().collect::<Vec<_>>() {
            part.body.code[inst].args.iter_mut().for_each(|arg| *arg = replaced.get(arg).copied().unwrap_or(*arg));
            if replaced.contains_key(&inst) {
                part.body.remove(inst);
            }
        }
    }

    /// What the ramp has put in a slot before there is a frame, it copies there at `start`.
    fn move_slots(&self, part: &mut Function, start: Value, is_ramp: bool) {
        let (code, pointer) = (&part.body.code, part.body.code[self.begin].ty);
        let mut filled = EntitySet::new();
        filled.extend(slots_used(code, code.all_insts().filter(|&inst| is_ramp && self.early.contains(inst))));
        let offset = |value: Value| if let Op::Slot(slot) = code[value].op { self.slots[slot] } else { None };
        let late = uses(code).filter(|&((user, _), _)| !self.early.contains(user));
        for (used, offset) in late.filter_map(|(used, value)| Some((used, offset(value)?))).collect::<Vec<_>>() {
            let next = reader(&part.body.code, used);
            let address = Before(part, next).displaced(self.begin, offset.into(), Flags::IN_BOUNDS);
            part.body.code[used.0].args[used.1] = address;
        }
        for slot in part.slots.keys() {
            let SlotData { size, align, .. } = part.slots[slot];
            match self.slots[slot] {
                Some(offset) if filled.contains(slot) => {
                    let mut build = Before(part, start);
                    let to = build.displaced(self.begin, offset.into(), Flags::IN_BOUNDS);
                    let args = [to, build.leaf(Op::Slot(slot), pointer), build.constant(pointer, size.into())];
                    build.emit(Op::MemCopy(Access::aligned(align)), Type::Void, &args);
                }
                Some(_) => part.slots[slot] = SlotData::new(0, 1),
                None => {}
            }
            // Records name a parameter by the address of its slot, which must therefore have one.
            if filled.contains(slot) {
                (part.slots[slot].editable, part.slots[slot].is_pinned) = (Editable::InMemory, true);
            }
        }
    }

    fn spill(&self, part: &mut Function, reloads: &[Use], start: Value, is_ramp: bool) {
        for &used in reloads {
            let (value, next) = (part.body.code[used.0].args[used.1], reader(&part.body.code, used));
            let ty = part.body.code[value].ty;
            let loaded = Before(part, next).load_at(self.begin, self.spills[&value], ty, access(ty));
            part.body.code[used.0].args[used.1] = loaded;
        }
        for (&value, &offset) in &self.spills {
            let code = &part.body.code;
            let next = match code.block_of(value) {
                _ if self.early.contains(value) || matches!(code[value].op, Op::Param(_)) => is_ramp.then_some(start),
                Some(_) => std::iter::successors(code.next(value), |&inst| code.next(inst))
                    .find(|&inst| !matches!(code[inst].op, Op::Phi | Op::Result(_))),
                None => None,
            };
            if let (Some(next), ty) = (next, code[value].ty) {
                // The records belong to the instruction that follows, and its stop must not come to a store of ours.
                let records = part.body.records.take(Site::Before(next));
                Before(part, next).store_at(self.begin, offset, value, access(ty));
                part.body.records.prepend(Site::Before(next), records);
            }
        }
    }

    /// Where a slot is in the frame, unless it stays on the stack.
    pub fn offset_of(&self, slot: Slot) -> Option<u64> {
        self.slots[slot]
    }

    /// Whether an instruction runs before there is a frame.
    pub fn is_early(&self, inst: Value) -> bool {
        self.early.contains(inst)
    }
}
