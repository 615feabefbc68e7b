//! Whether two accesses can touch the same memory.
//!
//! Three things tell them apart: constant offsets from one address; the objects that they lie in, above all those whose
//! address is never given away; and C's rule on types.

use crate::inspect::Inspect;
use crate::{Context, Level};
use cranelift_entity::SecondaryMap;
use ir::{Access, AliasTag, AliasTagData, AliasType, Aliasing, Attributes, Code, Editor, Op, Ordering, Passing};
use ir::{Editable, Param, Slot, Symbol, SymbolKind, Value};

/// How many offsets, or levels of types, are looked through.
const DEPTH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Base {
    Value(Value),
    Symbol(Symbol),
}

#[derive(Clone, Copy, PartialEq)]
enum Object {
    /// A slot, or what a `restrict` parameter points to, that is reached only in ways that this function shows.
    Private(Value),
    Slot(Slot),
    Global(Symbol),
    /// A global that is only ever accessed by name.
    Hidden,
    Constant,
    /// What a parameter points to, which is older than this frame.
    Inherited,
    Unknown,
}

#[derive(Clone, Copy)]
pub struct MemoryLocation {
    pub base: Base,
    pub offset: i64,
    /// In bytes, if it is known.
    pub size: Option<u64>,
    align_log2: u8,
    tag: Option<AliasTag>,
    object: Object,
}

/// What an instruction may write.
#[derive(Clone, Copy)]
pub enum Writes {
    Nothing,
    MemoryLocation(MemoryLocation),
    /// All but private objects.
    Anything,
}

pub struct Aliases<'a> {
    context: &'a Context<'a>,
    /// For each address in a private object, that object's own.
    owners: SecondaryMap<Value, Option<Value>>,
}

impl MemoryLocation {
    /// Where `inner` starts within this, if it lies wholly within.
    pub fn encloses(&self, inner: &MemoryLocation) -> Option<u64> {
        let start = u64::try_from(inner.offset.checked_sub(self.offset)?).ok()?;
        (self.base == inner.base && start + inner.size? <= self.size?).then_some(start)
    }

    pub fn of_any_type(self) -> MemoryLocation {
        MemoryLocation { tag: None, ..self }
    }

    /// An access to this shows that `inner` is there, and is as aligned as it says.
    fn vouches_for(&self, inner: &MemoryLocation) -> bool {
        let is_aligned = |start: u64| start.trailing_zeros().min(self.align_log2.into()) >= inner.align_log2.into();
        self.encloses(inner).is_some_and(is_aligned)
    }
}

impl<'a> Aliases<'a> {
    pub fn new(editor: &mut Editor, context: &'a Context) -> Self {
        let mut aliases = Aliases { context, owners: SecondaryMap::new() };
        let params = editor.signature().params.iter().enumerate();
        // A debugger can write whatever a variable is in or points to.
        let is_own = |param: &Param| param.no_alias || matches!(param.passing, Passing::ByValue { .. });
        let own_params = params.filter(|(_, param)| is_own(param) && context.level != Level::Debug);
        let is_unseen =
            |&root: &Value| matches!(editor[root].op, Op::Slot(slot) if editor.slots()[slot].editable == Editable::No);
        let mut roots: Vec<Value> = editor.slot_addresses().into_iter().filter(is_unseen).collect();
        for op in own_params.map(|(index, _)| Op::Param(index as u32)).collect::<Vec<_>>() {
            roots.push(editor.leaf(op, context.pointer()));
        }
        if !roots.is_empty() && !editor.calls_setjmp() {
            roots.into_iter().for_each(|root| aliases.claim(editor, root));
        }
        aliases
    }

    /// Marks the addresses that derive from `root`, unless one escapes or may also come from elsewhere.
    fn claim(&mut self, editor: &Editor, root: Value) {
        let (mut derived, mut done, mut escapes) = (vec![root], 0, false);
        self.owners[root] = Some(root);
        while let Some(&pointer) = derived.get(done).filter(|_| !escapes) {
            done += 1;
            for user in editor.users(pointer) {
                let args = &editor[user].args;
                match editor[user].op {
                    Op::Load(_) | Op::Compare(_) | Op::Prefetch => {}
                    Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) if args[2] != pointer => {}
                    Op::Store(_) | Op::Offset if args[1] == pointer => escapes = true,
                    Op::Store(_) => {}
                    Op::Offset | Op::Phi | Op::Select if self.owners[user].is_none() => {
                        self.owners[user] = Some(root);
                        derived.push(user);
                    }
                    Op::Offset | Op::Phi | Op::Select => {}
                    _ => escapes = true,
                }
            }
        }
        let is_pure_bred = |&pointer: &Value| {
            let sources = match editor[pointer].op {
                Op::Phi => &editor[pointer].args[..],
                Op::Select => &editor[pointer].args[1..],
                _ => &[],
            };
            sources.iter().all(|&source| self.owners[source] == Some(root))
        };
        if escapes || !derived.iter().all(is_pure_bred) {
            derived.into_iter().for_each(|pointer| self.owners[pointer] = None);
        }
    }

    /// The place that a load reads, or that a store, copy or fill writes.
    pub fn place(&self, code: &Code, inst: Value) -> MemoryLocation {
        let args = &code[inst].args;
        let (size, Access { align_log2, tag, .. }) = match code[inst].op {
            Op::Load(access) => (Some(code.ty(inst).bytes().into()), access),
            Op::Store(access) => (Some(code.ty(args[1]).bytes().into()), access),
            _ => (code.unsigned(args[2]).and_then(|size| u32::try_from(size).ok()).map(u64::from), Access::default()),
        };
        let (mut base, mut offset) = (args[0], 0i64);
        for _ in 0..DEPTH {
            let step = matches!(code[base].op, Op::Offset).then(|| code.signed(code[base].args[1])).flatten();
            let Some(step) = step else { break };
            (base, offset) = (code[base].args[0], offset.wrapping_add(step as i64));
        }
        let (base, offset) = match code[base].op {
            Op::Address(symbol, start) => (Base::Symbol(symbol), offset.wrapping_add(start)),
            _ => (Base::Value(base), offset),
        };
        MemoryLocation { base, offset, size, align_log2, tag, object: self.object(code, args[0]) }
    }

    fn object(&self, code: &Code, mut address: Value) -> Object {
        for _ in 0..DEPTH {
            if let Some(owner) = self.owners[address] {
                return Object::Private(owner);
            }
            match code[address].op {
                Op::Offset => address = code[address].args[0],
                Op::Slot(slot) => return Object::Slot(slot),
                Op::Param(_) => return Object::Inherited,
                Op::Address(symbol, _) | Op::ThreadLocal(symbol) => match self.context.unit.symbols[symbol].kind {
                    SymbolKind::Data { is_constant: true, .. } => return Object::Constant,
                    SymbolKind::Data { .. } if self.context.program.is_hidden(symbol) => return Object::Hidden,
                    SymbolKind::Data { .. } => return Object::Global(symbol),
                    _ => break,
                },
                _ => break,
            }
        }
        Object::Unknown
    }

    pub fn writes(&self, code: &Code, inst: Value) -> Writes {
        match code[inst].op {
            Op::Load(access) if access.ordering == Ordering::NotAtomic => Writes::Nothing,
            Op::Store(access) | Op::MemCopy(access) | Op::MemMove(access) | Op::MemSet(access) => {
                let place = self.place(code, inst);
                let is_private = matches!(place.object, Object::Private(_));
                if access.ordering == Ordering::NotAtomic || is_private {
                    Writes::MemoryLocation(place)
                } else {
                    Writes::Anything
                }
            }
            Op::Call if self.context.program.attributes(code, inst).contains(Attributes::NO_WRITES) => Writes::Nothing,
            Op::Keep(..) | Op::Write(_) | Op::Prefetch => Writes::Nothing,
            Op::Check(ir::Checked::Load | ir::Checked::Store, _) => Writes::Nothing,
            op if op.has_effect() && !op.is_terminator() => Writes::Anything,
            _ => Writes::Nothing,
        }
    }

    pub fn may_change(&self, writes: &Writes, place: &MemoryLocation) -> bool {
        match writes {
            Writes::Nothing => false,
            Writes::MemoryLocation(written) => self.may_overlap(written, place),
            Writes::Anything => !matches!(place.object, Object::Private(_) | Object::Constant),
        }
    }

    /// Whether two accesses may touch the same byte, in any two runs of them.
    pub fn may_ever_overlap(&self, code: &Code, first: Value, second: Value) -> bool {
        let [first, second] = [first, second].map(|inst| self.place(code, inst));
        // Offsets tell places apart only while the base stays the same, and a hidden global is known by its base.
        first.base == second.base || self.may_overlap(&first, &second)
    }

    fn may_overlap(&self, first: &MemoryLocation, second: &MemoryLocation) -> bool {
        use Object::*;
        if first.base == second.base {
            let ends_before = |low: &MemoryLocation, high: &MemoryLocation| {
                low.size.is_some_and(|size| i128::from(low.offset) + i128::from(size) <= i128::from(high.offset))
            };
            return !ends_before(first, second) && !ends_before(second, first);
        }
        let may_share_object = match (first.object, second.object) {
            (Constant | Hidden, _) | (_, Constant | Hidden) => false,
            (Private(_), _) | (_, Private(_)) => first.object == second.object,
            (Unknown, _) | (_, Unknown) | (Inherited, Global(_)) | (Global(_), Inherited) => true,
            _ => first.object == second.object,
        };
        // Programs fill a local as one type and read it as another, and other compilers let that work.
        let is_one_local = first.object == second.object && matches!(first.object, Slot(_) | Private(_));
        let tags = first.tag.zip(second.tag).filter(|_| !is_one_local);
        may_share_object
            && tags.is_none_or(|(first, second)| types_may_alias(&self.context.unit.aliasing, first, second))
    }

    /// The place lies within a variable, so reading it cannot fault.
    pub fn is_in_variable(&self, editor: &Editor, place: &MemoryLocation) -> bool {
        let (size, align) = match place.base {
            Base::Value(base) => match editor[base].op {
                Op::Slot(slot) => (editor.slots()[slot].size, editor.slots()[slot].align),
                _ => return false,
            },
            Base::Symbol(symbol) => match &self.context.unit.symbols[symbol] {
                data @ &ir::SymbolData { kind: SymbolKind::Data { size, .. }, .. } if data.is_final() => {
                    (size, data.align)
                }
                _ => return false,
            },
        };
        MemoryLocation { offset: 0, size: Some(size), align_log2: align.trailing_zeros() as u8, ..*place }
            .vouches_for(place)
    }

    /// Reading the place just before `next` cannot fault: it is in a variable, or the code has just touched it or a
    /// later member of the same struct.
    pub fn is_readable(&self, editor: &Editor, place: &MemoryLocation, next: Value) -> bool {
        let earlier = std::iter::successors(Some(next), |&inst| {
            editor.previous(inst).or_else(|| match editor.incoming(editor.home(inst)) {
                &[edge] => editor.last(editor.source(edge)),
                _ => None,
            })
        });
        let tags = &self.context.unit.aliasing.tags;
        let proves = |other: MemoryLocation| {
            let structs = [&other, place]
                .map(|place| place.tag.map(|tag| (tags[tag].base, place.offset.wrapping_sub(tags[tag].offset as i64))));
            let is_later_member = structs[0].is_some() && structs[0] == structs[1] && other.offset > place.offset;
            other.vouches_for(place) || (other.base == place.base && is_later_member)
        };
        // A call may free the memory.
        let mut recent =
            earlier.skip(1).take(8 * DEPTH).take_while(|&inst| !matches!(self.writes(editor, inst), Writes::Anything));
        // Reading a device's register once more is not harmless.
        let is_plain = |inst: Value| matches!(editor[inst].op, Op::Load(it) | Op::Store(it) if !it.is_volatile);
        self.is_in_variable(editor, place) || recent.any(|inst| is_plain(inst) && proves(self.place(editor, inst)))
    }
}

/// Two accesses may alias only if one's object can be, or be a part of, the other's.
fn types_may_alias(aliasing: &Aliasing, first: AliasTag, second: AliasTag) -> bool {
    let (first, second) = (aliasing.tags[first], aliasing.tags[second]);
    match (descend(aliasing, first, second), descend(aliasing, second, first)) {
        (Descent::Met(overlaps), _) | (_, Descent::Met(overlaps)) => overlaps,
        (Descent::Root(first), Descent::Root(second)) => first != second,
    }
}

enum Descent {
    /// The other's type lies on the way; and whether the two then touch the same member.
    Met(bool),
    Root(AliasType),
}

/// Follows an access from its outermost struct through members, and on through ever more general scalars.
fn descend(aliasing: &Aliasing, outer: AliasTagData, inner: AliasTagData) -> Descent {
    let (mut ty, mut offset) = (outer.base, outer.offset);
    for _ in 0..DEPTH {
        if ty == inner.base {
            return Descent::Met(offset == inner.offset || ty == outer.access || inner.base == inner.access);
        }
        let fields = &aliasing.types[ty];
        let Some(&(start, field)) = fields[..fields.partition_point(|field| field.0 <= offset)].last() else {
            return Descent::Root(ty);
        };
        (ty, offset) = (field, offset - start);
    }
    Descent::Met(true)
}
