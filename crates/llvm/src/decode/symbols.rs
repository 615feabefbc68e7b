//! The module's symbols by name: variables, functions, and the labels whose address is taken.

use crate::decode::cursor::{Cursor, Result, show};
use crate::decode::header::Header;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::{Attributes, Contents, Linkage, Reference, Symbol, SymbolData, SymbolKind};
use rustc_hash::FxHashMap;

/// A function with a body.
pub struct Definition<'a> {
    pub symbol: Symbol,
    pub header: Header<'a>,
    /// The offset of the closing brace.
    pub end: usize,
    /// The blocks whose address is taken, by name.
    pub labels: Vec<(&'a [u8], Symbol)>,
    /// If it is a coroutine.
    pub parts: Option<Parts>,
}

/// The functions that are split off a coroutine.
#[derive(Clone, Copy)]
pub struct Parts {
    pub resume: Symbol,
    pub destroy: Symbol,
}

/// The frame of `std::noop_coroutine`, and the one function that resumes and destroys it.
#[derive(Clone, Copy)]
pub struct NoopCoroutine {
    pub frame: Symbol,
    pub function: Symbol,
}

#[derive(Default)]
pub struct Symbols<'a> {
    names: FxHashMap<&'a [u8], Symbol>,
    labels: FxHashMap<(Symbol, &'a [u8]), Symbol>,
    /// The functions that intrinsics become calls of.
    pub(super) library: FxHashMap<String, Symbol>,
    pub attributes: SecondaryMap<Symbol, Attributes>,
    pub is_thread_local: SecondaryMap<Symbol, bool>,
    /// The variable that each `!DIGlobalVariableExpression` is attached to.
    pub described: FxHashMap<u32, Symbol>,
    pub definitions: Vec<Definition<'a>>,
    pub noop_coroutine: Option<NoopCoroutine>,
    /// The first that a function names.
    pub personality: Option<&'a [u8]>,
}

pub type Table = PrimaryMap<Symbol, SymbolData>;

impl Definition<'_> {
    /// That of its body's text.
    pub fn length(&self) -> usize {
        self.end.saturating_sub(self.header.end.offset())
    }
}

impl<'a> Symbols<'a> {
    pub(super) fn name(&mut self, name: &'a [u8], symbol: Symbol, at: &Cursor) -> Result<()> {
        match self.names.insert(name, symbol) {
            Some(_) => at.fail(format!("`@{}` is defined twice", show(name))),
            None => Ok(()),
        }
    }

    pub(super) fn function(&mut self, header: &Header<'a>, table: &mut Table) -> Result<Symbol> {
        let symbol = table.push(header.data.clone());
        self.name(header.name, symbol, &header.end)?;
        self.personality = self.personality.or(header.personality);
        self.attributes[symbol] = header.attributes.flags;
        Ok(symbol)
    }

    /// Makes a symbol for each block that some `blockaddress` names.
    pub(super) fn find_labels(&mut self, start: Cursor<'a>, table: &mut Table) {
        let (text, mut scanned, mut is_quoted, mut is_comment) = (start.rest(), 0, false, false);
        for found in memchr::memmem::find_iter(text, b"blockaddress(") {
            for &byte in &text[std::mem::replace(&mut scanned, found)..found] {
                match byte {
                    b'\n' => (is_quoted, is_comment) = (false, false),
                    b'"' => is_quoted = !is_quoted,
                    b';' => is_comment |= !is_quoted,
                    _ => {}
                }
            }
            let mut cursor = start.moved_to(start.offset() + found + "blockaddress".len());
            if let (false, Ok(key @ (function, block))) = (is_quoted || is_comment, self.block_address(&mut cursor))
                && let Ok(index) = self.definitions.binary_search_by_key(&function, |definition| definition.symbol)
                && !self.labels.contains_key(&key)
            {
                let labels = &mut self.definitions[index].labels;
                let name = format!("{}.label.{}", table[function].name, labels.len());
                let (kind, linkage) = (SymbolKind::Label(function), Linkage::Private);
                let label =
                    table.push(SymbolData { kind, linkage, is_local: true, ..SymbolData::external_function(&name) });
                labels.push((block, label));
                self.labels.insert(key, label);
            }
        }
    }

    /// Makes the symbols that splitting coroutines needs. A caller may inline a ramp, so they are in no COMDAT group.
    pub(super) fn add_coroutines(&mut self, has_noop: bool, word: u32, table: &mut Table) {
        let internal = |name: String| SymbolData {
            linkage: Linkage::Internal,
            is_local: true,
            ..SymbolData::external_function(&name)
        };
        for definition in
            self.definitions.iter_mut().filter(|it| it.header.attributes.setting("presplitcoroutine").is_some())
        {
            let [resume, destroy] = ["resume", "destroy"]
                .map(|part| table.push(internal(format!("{}.{part}", definition.header.data.name))));
            definition.parts = Some(Parts { resume, destroy });
        }
        if has_noop {
            let function = table.push(internal("noop_coroutine.resume".into()));
            let entry = |offset| Reference { offset, size: word as u8, target: function, addend: 0, minus: None };
            let contents = Some(Contents { bytes: Vec::new(), references: [0, word.into()].map(entry).into() });
            let kind = SymbolKind::Data { size: 2 * u64::from(word), is_constant: true, contents };
            let frame = table.push(SymbolData { kind, align: word, ..internal("noop_coroutine.frame".into()) });
            self.noop_coroutine = Some(NoopCoroutine { frame, function });
        }
    }

    fn block_address(&self, cursor: &mut Cursor<'a>) -> Result<(Symbol, &'a [u8])> {
        cursor.expect(b'(')?;
        let function = self.global(cursor)?;
        cursor.expect(b',')?;
        let block = cursor.name(b'%')?;
        cursor.expect(b')')?;
        Ok((function, block))
    }

    fn global(&self, cursor: &mut Cursor) -> Result<Symbol> {
        let name = cursor.name(b'@')?;
        self.names
            .get(name)
            .map_or_else(|| cursor.fail(format!("`@{}` is not defined", show(name))), |&found| Ok(found))
    }

    /// Reads the address of a global or of a block, if one comes next.
    pub fn address(&self, cursor: &mut Cursor<'a>) -> Result<Option<Symbol>> {
        if cursor.peek() == b'@' || cursor.eat_word("dso_local_equivalent") || cursor.eat_word("no_cfi") {
            return self.global(cursor).map(Some);
        }
        if !cursor.eat_word("blockaddress") {
            return Ok(None);
        }
        match self.labels.get(&self.block_address(cursor)?) {
            Some(&label) => Ok(Some(label)),
            None => cursor.fail("`blockaddress` names a function that has no body"),
        }
    }

    pub fn definition(&self, function: Symbol) -> Option<&Definition<'a>> {
        let index = self.definitions.binary_search_by_key(&function, |definition| definition.symbol).ok()?;
        Some(&self.definitions[index])
    }

    pub fn named(&self, name: &[u8]) -> Option<Symbol> {
        self.names.get(name).copied()
    }

    pub fn library(&self, name: &str) -> Option<Symbol> {
        self.library.get(name).copied()
    }
}
