//! Judges a pass: the trace after it must be the trace before it, except that stops may be hidden and values
//! unavailable.
//!
//! The two modules run in step. Stores are not matched one for one, since a pass may drop or replace some; instead,
//! memory outside the stack must be the same at every observation. The stack is seen through the variables in it.

use crate::datum::{Byte, Word};
use crate::machine::{Ending, Event, Limits, Machine, Run};
use crate::memory::is_stack_address;
use crate::variables::{Account, Activation, Pieces};
use ir::source::{Scope, Variable};
use ir::{Attributes, Module};
use rustc_hash::{FxHashMap, FxHashSet};

/// Variables are compared at this many first hits of each stop, and then at one hit in this many.
const HITS: u32 = 32;
/// A module with no `main` has this many of its functions run instead.
const MOST_ENTRIES: usize = 16;
/// How many times the steps a pass may make a program take.
const SLOWDOWN: u64 = 8;

/// How much was compared and found right.
#[derive(Clone, PartialEq, Debug)]
pub struct Agreement {
    pub observations: u64,
    /// Pairs of a variable and an observation.
    pub values: u64,
    /// Where the comparison stopped.
    pub ending: Ending,
}

/// Both modules must pass the verifier. An error tells where the traces first differ.
pub fn compare(before: &Module, after: &Module, limits: Limits) -> Result<Agreement, String> {
    let external =
        before.functions.iter().map(|function| &before.symbols[function.symbol]).filter(|data| !data.is_internal());
    let is_kept = |name: &&str| after.functions.iter().any(|function| after.symbols[function.symbol].name == *name);
    let names: Vec<&str> = external.map(|data| data.name.as_str()).collect();
    let entries: Vec<&str> = if names.contains(&"main") {
        vec!["main"]
    } else {
        names.into_iter().take(MOST_ENTRIES).filter(is_kept).collect()
    };
    let mut agreement =
        Agreement { observations: 0, values: 0, ending: Ending::Undefined("has no function to start in") };
    let hidden = Hidden::new(before, after);
    for entry in entries {
        let mut comparison = Comparison {
            before: Machine::new(before, entry, limits),
            after: Machine::new(after, entry, Limits { steps: limits.steps.saturating_mul(SLOWDOWN), ..limits }),
            hidden: &hidden,
            pieces: Default::default(),
            buffers: Default::default(),
            stack: StackMap::default(),
            hits: FxHashMap::default(),
            agreement: &mut agreement,
        };
        agreement.ending = comparison.run()?;
    }
    Ok(agreement)
}

/// The stops that are left out of both traces.
struct Hidden {
    already: FxHashSet<(Scope, u32)>,
    newly: FxHashSet<(Scope, u32)>,
    /// Functions with no effects. An unused call of one may go.
    optional: FxHashSet<Scope>,
}

impl Hidden {
    fn new(before: &Module, after: &Module) -> Hidden {
        let of = |module: &Module| module.functions.iter().flat_map(|f| &f.body.records.hidden).copied().collect();
        let harmless = Attributes::NO_WRITES | Attributes::WILL_RETURN;
        let functions = before.functions.iter().chain(&after.functions);
        let optional =
            functions.filter(|f| f.signature.attributes.contains(harmless)).filter_map(|f| f.scope).collect();
        Hidden { already: of(before), newly: of(after), optional }
    }

    fn next_event<'a>(&self, machine: &mut Machine<'a>) -> Result<Run<Event<'a>>, String> {
        loop {
            match machine.advance() {
                Ok(Event::Stop { identity, .. })
                    if self.already.contains(&identity) || self.optional.contains(&identity.0) => {}
                Ok(Event::Stop { identity, line }) if self.newly.contains(&identity) => {
                    if machine.frame().function.is_anchored {
                        return Err(format!("the stop on line {line} is hidden, though its function is anchored"));
                    }
                }
                event => return Ok(event),
            }
        }
    }
}

/// For each stack object before the pass, the one that stands for it afterwards. Inlining makes one stand for many.
#[derive(Default)]
struct StackMap(FxHashMap<u32, u32>);

impl StackMap {
    /// The first byte in which `after` contradicts `before`, or, if it must be complete, knows less.
    fn difference(&mut self, before: &[Byte], after: &[Byte], must_be_complete: bool) -> Option<usize> {
        let mut index = if before == after { before.len() } else { 0 };
        while let Some(&old) = before.get(index) {
            let new = after.get(index).copied().unwrap_or(Byte::UNKNOWN);
            let lost = if must_be_complete { new.unknown } else { 0 };
            if ((old.bits ^ new.bits) & !new.unknown | lost) & !old.unknown == 0 {
                index += 1;
            } else {
                // Two addresses of the same place differ only in their upper halves.
                let same = (index.saturating_sub(7)..index.saturating_sub(3))
                    .find(|&start| self.is_same_place(before, after, start));
                let Some(start) = same else { return Some(index) };
                index = start + 8;
            }
        }
        None
    }

    fn is_same_place(&mut self, before: &[Byte], after: &[Byte], start: usize) -> bool {
        let address = |bytes: &[Byte]| {
            Word::from_bytes(bytes.get(start..start + 8)?).value().filter(|&bits| is_stack_address(bits))
        };
        let Some((old, new)) = address(before).zip(address(after)) else { return false };
        old as u32 == new as u32
            && *self.0.entry((old >> 32) as u32).or_insert((new >> 32) as u32) == (new >> 32) as u32
    }
}

struct Comparison<'a> {
    before: Machine<'a>,
    after: Machine<'a>,
    hidden: &'a Hidden,
    pieces: [Pieces; 2],
    buffers: [Vec<Byte>; 2],
    stack: StackMap,
    /// By function and stop; an effect counts under its line instead.
    hits: FxHashMap<(Scope, Result<u32, u32>), u32>,
    agreement: &'a mut Agreement,
}

impl<'a> Comparison<'a> {
    /// Adds where the original program is.
    fn locate(&self, problem: String) -> String {
        let module = self.before.module;
        match (self.before.activations().next(), self.before.frames.last()) {
            (Some(Activation { position, .. }), _) => {
                let file = String::from_utf8_lossy(&module.source.files[position.file].name);
                format!("{file}:{} in `{}`: {problem}", position.line, module.source.qualified_name(position.function))
            }
            (None, Some(frame)) => format!("in `{}`: {problem}", module.symbols[frame.function.symbol].demangled()),
            (None, None) => problem,
        }
    }

    fn run(&mut self) -> Result<Ending, String> {
        loop {
            let old = self.hidden.next_event(&mut self.before).map_err(|problem| self.locate(problem))?;
            if let Err(
                ending @ (Ending::Undefined(_) | Ending::Unsupported(_) | Ending::OutOfSteps | Ending::OutOfMemory),
            ) = old
            {
                return Ok(ending);
            }
            let new = self.hidden.next_event(&mut self.after).map_err(|problem| self.locate(problem))?;
            let is_same = match (&old, &new) {
                (_, Err(ending @ (Ending::OutOfMemory | Ending::Unsupported(_)))) => return Ok(ending.clone()),
                (Ok(old), Ok(new)) => self.is_same_event(old, new),
                (Err(old), Err(new)) => old == new,
                _ => false,
            };
            if !is_same {
                let problem =
                    self.locate(format!("the program {}, but before the pass it {}", describe(&new), describe(&old)));
                return self.excuse(old.is_ok(), &new).ok_or(problem);
            }
            self.agreement.observations += 1;
            self.compare_memory().map_err(|problem| self.locate(problem))?;
            match old {
                Ok(event) => self.compare_frames(&event).map_err(|problem| self.locate(problem))?,
                Err(ending) => return Ok(ending),
            }
        }
    }

    /// A pass may bring undefined behaviour forward, past stops but not past output.
    fn excuse(&mut self, goes_on: bool, new: &Run<Event>) -> Option<Ending> {
        let (true, Err(Ending::Undefined(_))) = (goes_on, new) else { return None };
        loop {
            match self.before.advance() {
                Ok(Event::Stop { .. }) => {}
                Err(ending @ Ending::Undefined(_)) => return Some(ending),
                _ => return None,
            }
        }
    }

    fn is_same_event(&mut self, old: &Event, new: &Event) -> bool {
        match (old, new) {
            (Event::Stop { identity, line }, Event::Stop { identity: other, line: other_line }) => {
                (identity, line) == (other, other_line)
            }
            (Event::Output(old), Event::Output(new)) => old == new,
            (Event::Effect { name, operands }, Event::Effect { name: other, operands: others }) => {
                (name, operands.len()) == (other, others.len())
                    && operands.iter().zip(others).all(|(old, new)| self.stack.difference(old, new, true).is_none())
            }
            _ => false,
        }
    }

    fn compare_memory(&mut self) -> Result<(), String> {
        let (before, after) = (&mut self.before.memory, &mut self.after.memory);
        if before.written != after.written {
            before.written.append(&mut after.written);
        }
        after.written.clear();
        while let Some(range) = before.written.pop() {
            // A margin, where the object has one, takes in an address that was written in parts.
            let start = (range.start & !7, range.start);
            let start = if before.rest(start.0).is_ok() { start.0 } else { start.1 };
            let (Ok(old), Ok(new)) = (before.rest(start), after.rest(start)) else { continue };
            let length = old.len().min((range.end - start).next_multiple_of(8) as usize);
            if let Some(index) = self.stack.difference(&old[..length], new, true) {
                let (old, new) = (show(&old[index..=index]), show(new.get(index..=index).unwrap_or(&[])));
                let place = before
                    .symbol_near(start + index as u64)
                    .map_or("a byte of the heap".to_owned(), |(symbol, offset)| {
                        format!("byte {offset} of `{}`", before.unit.symbols[symbol].demangled())
                    });
                return Err(format!("{place} is {new}, but before the pass it was {old}"));
            }
        }
        Ok(())
    }

    /// Callers do not change while a function runs, so they are compared when it starts and at its effects.
    fn compare_frames(&mut self, event: &Event) -> Result<(), String> {
        let Some(Activation { position, .. }) = self.before.activations().next() else { return Ok(()) };
        let key = if let Event::Stop { identity, .. } = event { Ok(identity.1) } else { Err(position.line) };
        let hit = self.hits.entry((position.function, key)).and_modify(|hits| *hits += 1).or_insert(1);
        let hit = *hit;
        if hit > HITS && !hit.is_multiple_of(HITS) {
            return Ok(());
        }
        // A call that became a jump leaves no frame, and the others then no longer pair up.
        let has_callers =
            matches!(key, Ok(0) | Err(_)) && self.before.activations().count() == self.after.activations().count();
        let pairs = self.before.activations().zip(self.after.activations()).take(if has_callers { 4 } else { 1 });
        let source = &self.before.module.source;
        for (old, new) in
            pairs.take_while(|(old, new)| old.position.function == new.position.function).collect::<Vec<_>>()
        {
            for &variable in source.enclosing(old.position.scope).flat_map(|scope| &source.scopes[scope].variables) {
                self.compare_variable(variable, old, new).map_err(|problem| {
                    let owner = &source.scopes[old.position.function].declaration.name;
                    let owner =
                        if old.position == position { String::new() } else { format!(" in the caller `{owner}`") };
                    format!("at hit {hit}, `{}`{owner} {problem}", source.variables[variable].declaration.name)
                })?;
            }
        }
        Ok(())
    }

    fn compare_variable(&mut self, variable: Variable, before: Activation, after: Activation) -> Result<(), String> {
        let [old, new] = &mut self.buffers;
        self.pieces[0].read(&mut self.before, before, variable, Account::Best, old);
        if old.iter().all(|&byte| byte == Byte::UNKNOWN) {
            return Ok(());
        }
        self.agreement.values += 1;
        let is_anchored = self.after.frames[after.frame].function.is_anchored
            && self.before.frames[before.frame].function.is_anchored;
        for account in [Account::Best, Account::Home].into_iter().take(1 + usize::from(is_anchored)) {
            self.pieces[1].read(&mut self.after, after, variable, account, new);
            // It has come to share its slot. What it kept from an earlier lifetime was no value, but the code does not
            // say where a lifetime starts.
            if self.pieces[1].is_indirect(&self.after, after, variable)
                && !self.pieces[0].is_indirect(&self.before, before, variable)
            {
                return Ok(());
            }
            if let Some(index) = self.stack.difference(old, new, is_anchored && account == Account::Best) {
                let part = if old.len() <= 8 { 0..old.len() } else { index..index + 1 };
                let at = if old.len() <= 8 { String::new() } else { format!(" at byte {index}") };
                let home = if account == Account::Home { " in its slot" } else { "" };
                let (old, new) = (show(&old[part.clone()]), show(new.get(part).unwrap_or(&[])));
                return Err(format!("is {new}{at}{home}, but before the pass it was {old}"));
            }
        }
        Ok(())
    }
}

/// Up to 16 bytes as a signed number.
fn show(bytes: &[Byte]) -> String {
    let word = Word::from_bytes(bytes);
    match word.value() {
        _ if bytes.iter().all(|&byte| byte == Byte::UNKNOWN) => "unavailable".to_owned(),
        Some(bits) if is_stack_address(bits) => format!("the stack address {bits:#x}"),
        Some(bits) => ir::Type::int(8 * bytes.len() as u32).signed(bits).to_string(),
        None => format!("{:#x} with the bits {:#x} unknown", word.bits, word.unknown),
    }
}

fn describe(event: &Run<Event>) -> String {
    match event {
        Ok(Event::Stop { line, .. }) => format!("stops at line {line}"),
        Ok(Event::Output(bytes)) => format!("prints \"{:.200}\"", bytes.escape_ascii().to_string()),
        Ok(Event::Effect { name, operands }) => {
            let operands: Vec<String> = operands.iter().flat_map(|bytes| bytes.chunks(16)).map(show).collect();
            format!("reaches {name}({})", operands.join(", "))
        }
        Err(ending) => ending.to_string(),
    }
}
