//! What a debugger is told about one compiled function. Offsets are from the start of its code, and registers are
//! DWARF's numbers.

use body::source::{File, Label, Scope, Variable};
use body::{Position, Symbol};
use ir::{Op, Type};
use std::ops::Range;

#[derive(Clone, PartialEq, Debug)]
pub struct Description {
    /// In rising order of offset. Where two share one, the second has line 0: lldb sees only that, and gdb ignores it.
    pub rows: Vec<Row>,
    /// The function itself is first, and every other region follows its parent.
    pub regions: Vec<Region>,
    pub calls: Vec<CallSite>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Row {
    pub offset: u32,
    pub file: File,
    pub line: u32,
    pub column: u32,
    pub is_stop: bool,
    pub ends_prologue: bool,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Region {
    pub kind: RegionKind,
    /// An index into [`Description::regions`].
    pub parent: Option<usize>,
    /// Rising, apart and not empty.
    pub ranges: Vec<Range<u32>>,
    /// Every variable of the scope in its order, each with where it is. No ranges means never available.
    pub variables: Vec<(Variable, Whereabouts)>,
    pub labels: Vec<(Label, Option<u32>)>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum RegionKind {
    Function(Scope),
    Block(Scope),
    /// A function, and the call that it was inlined at.
    Inlined(Scope, Position),
    /// Surrounds one copy of a duplicated stop. gdb gives a line one breakpoint in each block that declares
    /// something.
    Copy,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Whereabouts {
    Always(Location),
    /// Rising, apart and not empty.
    Ranges(Vec<(Range<u32>, Location)>),
}

impl Whereabouts {
    /// Takes out the `holes`, which rise and are apart, from the locations that `applies` picks. The code ends at `end`.
    pub(crate) fn remove(&mut self, holes: &[Range<u32>], end: u32, applies: impl Fn(&Location) -> bool) {
        let old = match self {
            _ if holes.is_empty() => return,
            Whereabouts::Always(location) if !applies(location) => return,
            Whereabouts::Always(location) => vec![(0..end, location.clone())],
            Whereabouts::Ranges(ranges) => std::mem::take(ranges),
        };
        let mut kept = Vec::with_capacity(old.len());
        for (Range { mut start, end }, location) in old {
            let within = holes[holes.partition_point(|hole| hole.end <= start)..].iter();
            for hole in within.take_while(|hole| hole.start < end && applies(&location)) {
                kept.extend((start < hole.start).then(|| (start..hole.start, location.clone())));
                start = hole.end;
            }
            kept.extend((start < end).then_some((start..end, location)));
        }
        *self = Whereabouts::Ranges(kept);
    }

    /// Leaves it available only where a debugger finds `other` too. The code ends at `end`.
    pub(crate) fn require(&mut self, other: &Whereabouts, end: u32) {
        let Whereabouts::Ranges(others) = other else { return };
        let old = match self {
            Whereabouts::Always(location) => vec![(0..end, location.clone())],
            Whereabouts::Ranges(ranges) => std::mem::take(ranges),
        };
        let mut kept = Vec::new();
        for (range, location) in old {
            let within = others[others.partition_point(|other| other.0.end <= range.start)..].iter();
            for (part, needed) in within.take_while(|other| other.0.start < range.end) {
                let part = part.start.max(range.start)..part.end.min(range.end);
                kept.extend(location.clone().failing_with(needed).map(|location| (part, location)));
            }
        }
        *self = Whereabouts::Ranges(kept);
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Location {
    /// In the low bytes of a register.
    Register(u16),
    /// In memory, at this address.
    Memory(Expr),
    /// Nowhere, but this is its value.
    Computed(Expr),
    /// Parts from the lowest byte up, each with its size in bytes. One with no location was never written.
    Parts(Vec<(u32, Option<Location>)>),
}

impl Location {
    /// The same `size` bytes as a value, which has no address and cannot be assigned to, if they fit in a word.
    pub fn into_value(self, size: u32, word: Type) -> Location {
        let term = match self {
            Location::Parts(parts) => {
                let value = |(size, part): (u32, Option<Location>)| (size, part.map(|it| it.into_value(size, word)));
                return Location::Parts(parts.into_iter().map(value).collect());
            }
            _ if !size.is_power_of_two() || size > word.bytes() => return self,
            Location::Computed(_) => return self,
            Location::Register(register) => Term::Register(register),
            Location::Memory(address) => Term::Load(Box::new(address)),
        };
        Location::Computed(Expr { ty: Type::int(8 * size), term })
    }

    /// As [`Location::into_value`], and a few words of memory, such as a slice of Rust's, become a value each.
    pub(crate) fn into_values(self, size: u32, word: Type) -> Location {
        let (Location::Memory(start), 16 | 32, Type::I64) = (&self, size, word) else {
            return self.into_value(size, word);
        };
        let at = |offset: u32| {
            let offset = Expr { ty: word, term: Term::Constant(offset.into()) };
            Location::Memory(Expr { ty: word, term: Term::Apply(Op::Offset, vec![start.clone(), offset]) })
        };
        Location::Parts((0..size).step_by(8).map(|offset| (8, Some(at(offset)))).collect()).into_value(size, word)
    }

    /// Whether `picks` holds of any term that its computation starts from.
    pub(crate) fn has_term(&self, picks: &impl Fn(&Term) -> bool) -> bool {
        fn has(expr: &Expr, picks: &impl Fn(&Term) -> bool) -> bool {
            match &expr.term {
                Term::Apply(_, args) => args.iter().any(|arg| has(arg, picks)),
                term => picks(term),
            }
        }
        match self {
            &Location::Register(register) => picks(&Term::Register(register)),
            Location::Memory(expr) | Location::Computed(expr) => has(expr, picks),
            Location::Parts(parts) => parts.iter().filter_map(|part| part.1.as_ref()).any(|part| part.has_term(picks)),
        }
    }

    /// The same location, which a debugger fails to find whenever it fails to find `other`: an entry value needs the
    /// caller's help. Adding none of its bits has that effect.
    fn failing_with(self, other: &Location) -> Option<Location> {
        match (self, other) {
            (location, _) if !other.has_term(&|term| matches!(term, Term::Entry(_))) => Some(location),
            (Location::Memory(address), Location::Computed(value)) if value.ty == address.ty => {
                let ty = address.ty;
                let apply = |op, args: [Expr; 2]| Expr { ty, term: Term::Apply(op, args.into()) };
                let zero = apply(Op::Binary(ir::Binary::And), [value.clone(), Expr { ty, term: Term::Constant(0) }]);
                Some(Location::Memory(apply(Op::Offset, [address, zero])))
            }
            _ => None,
        }
    }

    /// The register or the slot that a value is simply read from, if there is one. This undoes `into_value`.
    pub fn into_place(self) -> Location {
        match self {
            Location::Computed(Expr { term: Term::Register(register), .. }) => Location::Register(register),
            Location::Computed(Expr { term: Term::Load(address), .. }) => Location::Memory(*address),
            Location::Parts(parts) => {
                Location::Parts(parts.into_iter().map(|(size, part)| (size, part.map(Location::into_place))).collect())
            }
            other => other,
        }
    }
}

/// A computation for the debugger. It never faults.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Expr {
    pub ty: Type,
    pub term: Term,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Term {
    /// Only this may be wider than 64 bits.
    Constant(u128),
    /// The low bits of a register. The bits above them hold anything.
    Register(u16),
    /// What `Register` was when the function was entered.
    Entry(u16),
    /// The canonical frame address plus an offset.
    Frame(i64),
    Address(Symbol, i64),
    /// What the frame holds at this address.
    Load(Box<Expr>),
    /// An operation for which [`can_compute`] holds.
    Apply(Op, Vec<Expr>),
}

/// Whether gdb and lldb can both compute `op` with this result type, given arguments of at most 64 bits. `last` is
/// the last argument, if that is a constant.
pub fn can_compute(op: Op, ty: Type, last: Option<u128>, word: u32) -> bool {
    use ir::Binary::*;
    use ir::Conversion::*;
    if ty.is_vector() || ty.bits() > word {
        return false;
    }
    match op {
        Op::Offset | Op::Compare(_) | Op::Select | Op::Convert(Truncate | ZeroExtend | SignExtend | Bitcast) => true,
        Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr) => true,
        // DWARF divides signed words, and the lowest of them over -1 crashes gdb. A divisor that is not
        // constant is not zero, since the source has divided by it.
        Op::Binary(UDiv | URem) => ty.bits() < word && last != Some(0),
        Op::Binary(SDiv | SRem) => last.map_or(ty.bits() < word, |divisor| divisor != 0 && ty.signed(divisor) != -1),
        _ => false,
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct CallSite {
    pub extent: Range<u32>,
    pub is_tail: bool,
    pub callee: Callee,
    /// Argument registers, each with its value as the callee's caller can still compute it.
    pub arguments: Vec<(u16, Expr)>,
}

#[derive(Clone, PartialEq, Debug)]
pub enum Callee {
    Direct(Symbol),
    Computed(Expr),
    Unknown,
}
