//! Who calls whom, and from that an order in which callees come before their callers.

use crate::inspect::Inspect;
use cranelift_entity::SecondaryMap;
use ir::{Attributes, Function, Op, Symbol, SymbolKind, Unit};

/// A function with several callers and more unoptimised instructions than this is unlikely to be inlined, which makes
/// it a good place to cut a cycle.
const LARGE: usize = 250;

/// How a symbol is referred to.
#[derive(Clone, Copy, Default)]
pub struct References {
    pub calls: u32,
    /// Something other than a direct call, load or store in this module may reach it.
    pub is_exposed: bool,
    pub is_stored: bool,
    /// A function that is not library code calls it.
    pub is_called_by_user: bool,
    /// Direct calls lead from the function back to it.
    pub is_recursive: bool,
}

pub struct CallGraph {
    pub references: SecondaryMap<Symbol, References>,
    /// For each function by position, the positions of those that it calls.
    callees: Vec<Vec<usize>>,
    /// For each function, a number that it shares with exactly those in a cycle with it.
    cycles: Vec<usize>,
}

/// The symbols that a symbol's data or aliasing names.
pub fn named_by(unit: &Unit, symbol: Symbol) -> Vec<Symbol> {
    match &unit.symbols[symbol].kind {
        SymbolKind::Data { contents: Some(contents), .. } => contents
            .references
            .iter()
            .flat_map(|reference| reference.minus.into_iter().chain([reference.target]))
            .collect(),
        &(SymbolKind::Alias(target, _) | SymbolKind::Indirect(target) | SymbolKind::Label(target)) => vec![target],
        _ => Vec::new(),
    }
}

/// The symbols that are needed whatever the code does.
pub fn roots(unit: &Unit) -> impl Iterator<Item = Symbol> {
    let is_root = |data: &ir::SymbolData| {
        !data.is_discardable()
            || data.is_used
            || data.section.is_some()
            || (!unit.asm.is_empty() && unit.asm.contains(&data.name))
    };
    let special = unit.constructors.iter().chain(&unit.destructors).map(|entry| entry.1);
    unit.symbols.iter().filter(move |(_, data)| is_root(data)).map(|(symbol, _)| symbol).chain(special)
}

impl CallGraph {
    pub fn new(unit: &Unit, functions: &[Function], positions: &SecondaryMap<Symbol, Option<usize>>) -> Self {
        // Of a symbol that the graph does not know, nothing may be assumed.
        let mut references = SecondaryMap::with_default(References { is_exposed: true, ..References::default() });
        unit.symbols
            .keys()
            .filter(|_| !functions.is_empty())
            .for_each(|symbol| references[symbol] = References::default());
        let shared = unit.symbols.keys().filter(|&symbol| !unit.symbols[symbol].is_internal());
        for symbol in roots(unit).chain(shared).chain(unit.symbols.keys().flat_map(|symbol| named_by(unit, symbol))) {
            references[symbol].is_exposed = true;
        }
        let mut scan = |function: &Function| {
            let (code, mut callees) = (&function.body.code, Vec::new());
            for inst in code.all_insts() {
                let callee = code.callee(inst);
                if let Some(callee) = callee {
                    references[callee].calls += 1;
                    references[callee].is_called_by_user |=
                        !function.signature.attributes.contains(Attributes::LIBRARY);
                    callees.extend(positions[callee]);
                }
                let op = code[inst].op;
                let is_direct =
                    callee.is_some() || matches!(op, Op::Load(access) | Op::Store(access) if access.is_plain());
                for (index, &arg) in code[inst].args.iter().enumerate() {
                    if let Op::Address(symbol, _) = code[arg].op {
                        references[symbol].is_exposed |= index > 0 || !is_direct;
                        references[symbol].is_stored |= matches!(op, Op::Store(_));
                    }
                }
                if let Op::ThreadLocal(symbol) = op {
                    references[symbol].is_exposed = true;
                }
            }
            callees.sort_unstable();
            callees.dedup();
            callees
        };
        let callees: Vec<Vec<usize>> = functions.iter().map(&mut scan).collect();
        let cycles = cycles(&callees);
        for (caller, function) in functions.iter().enumerate() {
            references[function.symbol].is_recursive =
                callees[caller].iter().any(|&callee| cycles[callee] == cycles[caller]);
        }
        CallGraph { references, callees, cycles }
    }

    /// Positions of functions in batches. Except in a cycle, a function's callees are in earlier batches.
    pub fn batches(&self, functions: &[Function]) -> Vec<Vec<usize>> {
        let size = |position: usize| functions[position].body.code.inst_limit();
        let is_forced = |position: usize| functions[position].signature.attributes.contains(Attributes::ALWAYS_INLINE);
        let is_candidate = |position: usize| {
            is_forced(position) || size(position) <= LARGE || self.references[functions[position].symbol].calls == 1
        };

        let mut awaited = self.callees.clone();
        for (caller, callees) in awaited.iter_mut().enumerate() {
            callees.retain(|&callee| self.cycles[callee] != self.cycles[caller] || is_candidate(callee));
        }
        let mut starts: Vec<usize> = (0..functions.len()).collect();
        starts.sort_by_key(|&position| (is_forced(position), std::cmp::Reverse(size(position))));

        let (mut depths, mut batches) = (vec![0; functions.len()], Vec::<Vec<usize>>::new());
        for (caller, _) in postorder(&awaited, starts) {
            let batch = awaited[caller].iter().map(|&callee| depths[callee]).max().unwrap_or(0);
            depths[caller] = batch + 1;
            batches.resize_with(batches.len().max(batch + 1), Vec::new);
            batches[batch].push(caller);
        }
        batches
    }
}

/// Kosaraju's strongly connected components.
fn cycles(callees: &[Vec<usize>]) -> Vec<usize> {
    let mut callers = vec![Vec::new(); callees.len()];
    for (caller, callees) in callees.iter().enumerate() {
        callees.iter().for_each(|&callee| callers[callee].push(caller));
    }
    let finished = postorder(callees, 0..callers.len());
    let mut cycles = vec![0; callers.len()];
    for (function, start) in postorder(&callers, finished.into_iter().rev().map(|(function, _)| function)) {
        cycles[function] = start;
    }
    cycles
}

/// Each node in the order that a depth-first search leaves it, with the start from which it was found.
fn postorder(successors: &[Vec<usize>], starts: impl IntoIterator<Item = usize>) -> Vec<(usize, usize)> {
    let (mut seen, mut order, mut stack) = (vec![false; successors.len()], Vec::new(), Vec::new());
    for start in starts {
        stack.push((start, false));
        while let Some((node, is_finished)) = stack.pop() {
            if is_finished {
                order.push((node, start));
            } else if !std::mem::replace(&mut seen[node], true) {
                stack.push((node, true));
                stack.extend(successors[node].iter().map(|&next| (next, false)));
            }
        }
    }
    order
}
