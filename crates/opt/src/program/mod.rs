//! The module's functions as a whole: the order in which to optimise them, what is known of those that are done, and
//! which are still needed in the end.

mod call_graph;
mod summary;

use crate::Level;
use crate::inspect::Inspect;
use call_graph::{CallGraph, References, named_by, roots};
use cranelift_entity::{EntitySet, SecondaryMap};
use ir::{Attributes, Callee, Code, Function, Linkage, Op, Symbol, SymbolKind, Unit, Value};
use summary::Summary;

pub struct Program {
    /// In the module's order. One that is being optimised is absent.
    functions: Vec<Option<Function>>,
    positions: SecondaryMap<Symbol, Option<usize>>,
    references: SecondaryMap<Symbol, References>,
    /// The batches that are yet to be handed out, the next one last.
    batches: Vec<Vec<usize>>,
    /// That of a function which is not finished says nothing.
    summaries: SecondaryMap<Symbol, Summary>,
    defines_memory_functions: bool,
}

impl Program {
    pub fn new(unit: &Unit, functions: Vec<Function>) -> Self {
        let mut positions = SecondaryMap::new();
        functions.iter().enumerate().for_each(|(position, function)| positions[function.symbol] = Some(position));
        let graph = CallGraph::new(unit, &functions, &positions);
        let batches = graph.batches(&functions).into_iter().rev().collect();
        let mut symbols = functions.iter().map(|function| &unit.symbols[function.symbol]);
        let defines_memory_functions = symbols.any(|data| {
            data.linkage != Linkage::AvailableExternally
                && matches!(data.name.as_str(), "memset" | "memcpy" | "memmove")
        });
        let functions = functions.into_iter().map(Some).collect();
        let summaries = SecondaryMap::new();
        Program { functions, positions, references: graph.references, batches, summaries, defines_memory_functions }
    }

    /// Takes out functions that may be optimised at the same time. Give them back with [`Program::finish`].
    pub fn next_batch(&mut self) -> Option<Vec<Function>> {
        Some(self.batches.pop()?.into_iter().filter_map(|position| self.functions[position].take()).collect())
    }

    pub fn finish(&mut self, unit: &Unit, batch: Vec<Function>) {
        for function in batch {
            let (symbol, attributes) = (function.symbol, function.signature.attributes);
            let (data, mut summary) = (&unit.symbols[symbol], Summary::of(&function.body.code, self));
            summary.is_inlinable &= data.is_final() || attributes.contains(Attributes::ALWAYS_INLINE);
            // A call that is not inlined may reach another body: the external one of a C inline function, another
            // module's copy of a C++ one, or one that overrides this.
            if !data.is_exact() {
                summary.attributes = Attributes::empty();
            }
            self.summaries[symbol] = summary;
            self.functions[self.positions[symbol].expect("it came from a batch")] = Some(function);
        }
    }

    /// Takes out, in the module's order, the functions that must be emitted. The levels that show everything keep one
    /// that was inlined everywhere, for a debugger to call, unless the source asked for that or only library code called it.
    pub fn take_needed(&mut self, unit: &Unit, level: Level) -> Vec<Function> {
        let keeps_inlined = matches!(level, Level::None | Level::Debug);
        let is_emitted = |symbol: Symbol| unit.symbols[symbol].linkage != Linkage::AvailableExternally;
        let is_kept = |&symbol: &Symbol| match unit.symbols[symbol].kind {
            SymbolKind::Function => {
                let attributes = self.function(symbol).map_or(Attributes::empty(), |it| it.signature.attributes);
                let is_wanted = !attributes.contains(Attributes::LIBRARY)
                    || self.references[symbol].is_called_by_user && unit.source.lets_debugger_call();
                keeps_inlined && is_wanted && !attributes.contains(Attributes::ALWAYS_INLINE)
            }
            SymbolKind::Label(_) => false,
            _ => keeps_inlined || unit.symbols[symbol].linkage != Linkage::LinkOnceOdr,
        };
        let mut pending: Vec<Symbol> = roots(unit).chain(unit.symbols.keys().filter(is_kept)).collect();
        let (mut needed, mut comdats) = (EntitySet::new(), unit.comdats());
        while let Some(symbol) = pending.pop() {
            if is_emitted(symbol) && needed.insert(symbol) {
                pending.extend(named_by(unit, symbol));
                pending.extend(comdats.take_members(&unit.symbols[symbol]));
                let Some(code) = self.function(symbol).map(|function| &function.body.code) else { continue };
                for value in code.all_insts().flat_map(|inst| code[inst].args.iter().copied().chain([inst])) {
                    if let Op::Address(symbol, _) | Op::ThreadLocal(symbol) = code[value].op {
                        pending.push(symbol);
                    }
                    pending
                        .extend(code[value].handlers().into_iter().flat_map(|it| it.types().chain([it.personality])));
                }
            }
        }
        let (mut kept, dropped): (Vec<_>, Vec<_>) =
            self.functions.drain(..).flatten().partition(|function| needed.contains(function.symbol));
        // A stop that a function has hidden must not show where that function, or the stop's own, was inlined.
        if let Some(heir) = kept.iter_mut().find(|function| function.scope.is_some()) {
            heir.body.records.hidden.extend(dropped.into_iter().flat_map(|function| function.body.records.hidden));
        }
        kept
    }

    pub fn take_all(&mut self) -> Vec<Function> {
        self.functions.drain(..).flatten().collect()
    }

    fn function(&self, symbol: Symbol) -> Option<&Function> {
        self.functions.get(self.positions[symbol]?)?.as_ref()
    }

    pub(crate) fn defines(&self, symbol: Symbol) -> bool {
        self.positions[symbol].is_some()
    }

    /// The module has its own `memset` or the like, so a call that replaced one of its loops might never return.
    pub(crate) fn defines_memory_functions(&self) -> bool {
        self.defines_memory_functions
    }

    /// A finished function that can be inlined.
    pub(crate) fn inlinable(&self, symbol: Symbol) -> Option<Callee<'_>> {
        self.function(symbol).filter(|_| self.summaries[symbol].is_inlinable).map(Callee::new)
    }

    /// How many calls the function had to begin with, if there is no other way to reach it.
    pub(crate) fn callers(&self, symbol: Symbol) -> Option<u32> {
        let References { calls, is_exposed, .. } = self.references[symbol];
        (!is_exposed).then_some(calls)
    }

    pub(crate) fn is_recursive(&self, symbol: Symbol) -> bool {
        self.references[symbol].is_recursive
    }

    /// No pointer leads to the variable: it is only ever accessed by name.
    pub(crate) fn is_hidden(&self, symbol: Symbol) -> bool {
        !self.references[symbol].is_exposed
    }

    pub(crate) fn is_never_written(&self, symbol: Symbol) -> bool {
        self.is_hidden(symbol) && !self.references[symbol].is_stored
    }

    /// What is declared of a call, and what its callee's body shows.
    pub(crate) fn attributes(&self, code: &Code, call: Value) -> Attributes {
        let declared = code[call].signature().map_or(Attributes::empty(), |signature| signature.attributes);
        declared | code.callee(call).map_or(Attributes::empty(), |symbol| self.summaries[symbol].attributes)
    }
}
