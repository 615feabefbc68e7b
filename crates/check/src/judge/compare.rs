//! Compares one hit of the tested build with one hit of the reference, variable by variable.

use crate::dwarf::{Cell, CellKind, Shape, Variable};
use crate::inspect::{Cells, Hit, Referent, Value};

pub enum Verdict<'p> {
    Right,
    Wrong(Difference<'p>),
    Unavailable,
}

/// The first part of a variable that is wrong.
pub enum Difference<'p> {
    Cell { behind_pointer: bool, expected: (&'p Cell, u64), shown: (&'p Cell, u64) },
    Referent { expected: Referent<'p>, shown: Referent<'p> },
}

/// The verdict on each determinate variable, with the depth of its frame.
pub fn compare<'p>(truth: &Hit<'p>, shown: &Hit<'p>) -> impl Iterator<Item = (usize, &'p Variable<'p>, Verdict<'p>)> {
    truth.frames.iter().enumerate().flat_map(move |(depth, frame)| {
        let counterpart = counterpart(truth, depth, shown).map(|level| &shown.frames[level]);
        frame.variables.iter().map(move |(variable, value)| {
            let found = counterpart.and_then(|frame| frame.find(variable));
            (depth, *variable, found.map_or(Verdict::Unavailable, |found| compare_values((variable, value), found)))
        })
    })
}

/// How many things are wrong.
pub fn mistakes(truth: &Hit, shown: &Hit) -> u64 {
    let variables = compare(truth, shown).filter(|(_, _, verdict)| matches!(verdict, Verdict::Wrong(_)));
    variables.count() as u64 + u64::from(false_frame(truth, shown).is_some())
}

/// The tested frame that stands for a frame of the reference. Tail calls remove frames, so positions do not match.
pub fn counterpart(truth: &Hit, depth: usize, shown: &Hit) -> Option<usize> {
    let frame = &truth.frames[depth];
    if depth == 0 {
        return (shown.frames.first()?.function == frame.function).then_some(0);
    }
    let inner = truth.frames[..depth].iter().filter(|inner| inner.function == frame.function).count();
    let (level, it) = shown.frames.iter().enumerate().filter(|(_, it)| it.function == frame.function).nth(inner)?;
    ((it.line, it.activations) == (frame.line, frame.activations)).then_some(level)
}

/// A frame that is rebuilt for a tail call that did not happen: its function, and the true depth of its caller.
pub fn false_frame<'p>(truth: &Hit, shown: &Hit<'p>) -> Option<(&'p str, usize)> {
    shown.frames.iter().enumerate().filter(|(_, frame)| frame.is_rebuilt).find_map(|(level, frame)| {
        let caller = shown.frames[level..].iter().find(|caller| !caller.is_rebuilt)?;
        // Of a recursive caller, the reference's frames may reach only an inner call.
        let depth = truth.frames.iter().position(|it| it.site() == caller.site() && it.activations == 1)?;
        let is_false = depth > 0 && truth.frames[..depth].iter().all(|it| it.function != frame.function);
        is_false.then_some((frame.function, depth))
    })
}

/// Whether the two hits were reached through different calls.
pub fn callers_differ(truth: &Hit, shown: &Hit) -> bool {
    let mut callers = truth.frames.iter().skip(1);
    let mut nearest = shown.frames.iter().skip(1).take(3);
    !nearest.all(|shown| callers.any(|caller| caller.site() == shown.site()))
}

fn compare_values<'p>(
    (variable, truth): (&'p Variable<'p>, &Value<'p>),
    (counterpart, shown): (&'p Variable<'p>, &Value<'p>),
) -> Verdict<'p> {
    let own = compare_cells((&variable.shape, &truth.own), (&counterpart.shape, &shown.own), false);
    if !matches!(own, Verdict::Right) {
        return own;
    }
    if let (Some(expected @ Referent::Global { .. }), Some(shown @ Referent::Global { .. })) =
        (truth.referent, shown.referent)
        && expected != shown
    {
        return Verdict::Wrong(Difference::Referent { expected, shown });
    }
    match (&variable.shape.pointee, &counterpart.shape.pointee) {
        (Some(expected), Some(found)) => {
            compare_cells((expected, &truth.pointee), (found, &shown.pointee), !variable.shape.is_reference)
        }
        _ => Verdict::Right,
    }
}

fn compare_cells<'p>(
    (shape, truth): (&'p Shape, &Cells),
    (shown_shape, shown): (&'p Shape, &Cells),
    behind_pointer: bool,
) -> Verdict<'p> {
    let is_negative = |(cell, word): (&Cell, u64)| cell.kind == CellKind::Signed && (word as i64) < 0;
    let mut verdict = Verdict::Right;
    for (position, cell) in shape.cells.iter().enumerate().filter(|(position, _)| truth.known >> position & 1 == 1) {
        // Compilers differ in which classes they describe in full, so a member may be at another position.
        let is_same = |other: &Cell| other.path == cell.path && other.bit_offset == cell.bit_offset;
        let found = match shown_shape.cells.get(position) {
            Some(other) if other.path == cell.path => Some(position),
            _ => shown_shape.cells.iter().position(is_same),
        };
        let Some(found) = found.filter(|found| shown.known >> found & 1 == 1) else {
            verdict = Verdict::Unavailable;
            continue;
        };
        let (expected, shown) = ((cell, truth.words[position]), (&shown_shape.cells[found], shown.words[found]));
        if expected.1 != shown.1 || is_negative(expected) != is_negative(shown) {
            return Verdict::Wrong(Difference::Cell { behind_pointer, expected, shown });
        }
    }
    verdict
}

impl Difference<'_> {
    /// The expression that is wrong, what it should be, and what the debugger shows.
    pub fn describe(&self, name: &str, is_rust: bool) -> [String; 3] {
        match *self {
            Difference::Cell { behind_pointer, expected, shown } => {
                let path = &expected.0.path;
                let expression = match path.strip_prefix('.') {
                    _ if !behind_pointer => format!("{name}{path}"),
                    Some(_) if is_rust => format!("{name}{path}"),
                    Some(member) => format!("{name}->{member}"),
                    None if path.starts_with('[') => format!("(*{name}){path}"),
                    None => format!("*{name}{path}"),
                };
                [expression, print(expected), print(shown)]
            }
            Difference::Referent { expected, shown } => [name.to_owned(), address(expected), address(shown)],
        }
    }
}

fn print((cell, word): (&Cell, u64)) -> String {
    match cell.kind {
        CellKind::Signed => (word as i64).to_string(),
        CellKind::Unsigned => word.to_string(),
        CellKind::Float if cell.bits == 32 => format!("{:?}", f32::from_bits(word as u32)),
        CellKind::Float if cell.bits == 64 => format!("{:?}", f64::from_bits(word)),
        CellKind::Float | CellKind::Bits => format!("{word:#x}"),
        CellKind::Pointer => if word == 0 { "NULL" } else { "not NULL" }.to_owned(),
        CellKind::Tag => cell.variants.get(word as usize).map_or("no variant", |variant| &variant.0).to_owned(),
    }
}

fn address(referent: Referent) -> String {
    match referent {
        Referent::Global { name, offset: 0 } => format!("&{name}"),
        Referent::Global { name, offset } => format!("&{name} + {offset} bytes"),
        _ => "another address".to_owned(),
    }
}
