//! Adds symbols to a module: routines of the run-time libraries, tables, and the functions that register them.

use crate::cursor::Cursor;
use ir::{Attributes, Contents, Editor, Function, Inst, Linkage, Op, Reference, Signature};
use ir::{Symbol, SymbolData, SymbolKind, Type, Unit, Visibility};
use rustc_hash::FxHashMap;

pub struct Symbols<'a> {
    pub unit: &'a mut Unit,
    by_name: FxHashMap<String, Symbol>,
    /// Those that were made here, for the caller to add to the module.
    pub functions: Vec<Function>,
}

/// The contents of a variable, written field by field.
#[derive(Default)]
pub struct Table(Contents);

impl<'a> Symbols<'a> {
    pub fn new(unit: &'a mut Unit) -> Self {
        let by_name = unit.symbols.iter().map(|(symbol, data)| (data.name.clone(), symbol)).collect();
        Symbols { unit, by_name, functions: Vec::new() }
    }

    /// A function of a library, unless the module has one with this name.
    pub fn routine(&mut self, name: &str) -> Symbol {
        self.declare(SymbolData::external_function(name))
    }

    /// The symbol with this one's name, which is added if it is new.
    pub fn declare(&mut self, data: SymbolData) -> Symbol {
        match self.by_name.get(&data.name) {
            Some(&symbol) => symbol,
            None => *self.by_name.entry(data.name.clone()).or_insert(self.unit.symbols.push(data)),
        }
    }

    /// A new symbol that no other module sees, named after its purpose.
    pub fn private(&mut self, purpose: &str, kind: SymbolKind) -> Symbol {
        let name = format!("{purpose}.{}", self.unit.symbols.len());
        let (linkage, data) = (Linkage::Private, SymbolData::external_function(&name));
        self.unit.symbols.push(SymbolData { kind, linkage, is_local: true, is_unguarded: true, ..data })
    }

    pub fn zeros(&mut self, purpose: &str, size: u64, align: u32) -> Symbol {
        let kind = SymbolKind::Data { size, is_constant: false, contents: Some(Contents::default()) };
        let symbol = self.private(purpose, kind);
        self.unit.symbols[symbol].align = align;
        symbol
    }

    pub fn table(&mut self, purpose: &str, table: Table) -> Symbol {
        let symbol = self.private(purpose, table.into_kind(false));
        self.unit.symbols[symbol].align = 8;
        symbol
    }

    pub fn string(&mut self, text: &[u8]) -> Symbol {
        self.private("instrumentation.string", Table::default().bytes(text).bytes(&[0]).into_kind(true))
    }

    /// Puts a variable in a section that a run-time library reads whole, and so must be kept though nothing names it.
    pub fn publish(&mut self, symbol: Symbol, section: &str) {
        let data = &mut self.unit.symbols[symbol];
        (data.section, data.is_used, data.is_retained) = (Some(section.to_owned()), true, true);
    }

    /// The linker's symbols for the start and the end of a section.
    pub fn bounds(&mut self, section: &str) -> [Symbol; 2] {
        ["start", "stop"].map(|bound| {
            self.declare(SymbolData {
                kind: SymbolKind::Data { size: 0, is_constant: false, contents: None },
                linkage: Linkage::Weak,
                visibility: Visibility::Hidden,
                ..SymbolData::external_function(&format!("__{bound}_{section}"))
            })
        })
    }

    /// Makes a function with no parameters, which no tool instruments.
    pub fn define(&mut self, name: &str, write: impl FnOnce(&mut Cursor, &mut Self)) -> Symbol {
        let data = SymbolData { linkage: Linkage::Internal, is_local: true, ..SymbolData::external_function(name) };
        let symbol = self.unit.symbols.push(data);
        let mut attributes = Attributes::NO_SANITIZERS | Attributes::NO_OPTIMISE | Attributes::NO_INLINE;
        attributes.set(Attributes::MARK_BRANCH_TARGETS, self.unit.marks_branch_targets);
        let mut function = Function::new(symbol, Signature { attributes, ..Signature::default() });
        let block = function.body.code.append_block();
        let end = function.body.code.append(block, Inst::new(Op::Return, Type::Void, &[]));
        write(&mut Cursor::before(&mut Editor::new(&mut function), end), self);
        self.functions.push(function);
        symbol
    }
}

impl Table {
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.bytes.extend_from_slice(bytes);
        self
    }

    pub fn word(self, number: u64) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    pub fn address(self, target: Symbol) -> Self {
        self.reference(target, None)
    }

    /// An address, or its distance from another.
    pub fn reference(mut self, target: Symbol, minus: Option<Symbol>) -> Self {
        let offset = self.0.bytes.len() as u64;
        self.0.references.push(Reference { offset, size: 8, target, addend: 0, minus });
        self.word(0)
    }

    pub fn into_kind(self, is_constant: bool) -> SymbolKind {
        SymbolKind::Data { size: self.0.bytes.len() as u64, is_constant, contents: Some(self.0) }
    }
}
