//! Turns debug metadata into the description of the source.
//!
//! Nodes are numbered by kind before any is read. A reference is then a look-up, so cycles and depth cost nothing.

mod entries;
mod scopes;

use crate::decode::cursor::Cursor;
use crate::decode::metadata::{Kind, Metadata, Node, items, reference};
use crate::decode::symbols::Symbols;
use crate::limits;
use cranelift_entity::{EntityRef, PrimaryMap};
use ir::source::dwarf::{DW_LANG_C11, code_named};
use ir::source::{Declaration, Entry, File, FileData, Global, Macro, Scope, Source, Storage, Unit, VariableData};
use rayon::prelude::*;
pub use scopes::ScopeContext;

/// The source, and which part of it each node describes.
pub struct Description<'a> {
    pub source: Source,
    metadata: &'a Metadata<'a>,
    /// By node: its index among the entities of its kind, or in `places` for a scope.
    indices: Vec<u32>,
    places: Vec<Option<ScopeContext>>,
    /// [`Source::visible`] for each scope.
    pub visible: PrimaryMap<Scope, Scope>,
}

const UNNUMBERED: u32 = u32::MAX;

pub fn read<'a>(metadata: &'a Metadata<'a>, symbols: &Symbols<'a>) -> Description<'a> {
    let mut this = Description::none(metadata);
    let Some(unit) = metadata.all(Kind::Unit).next().map(|unit| metadata.node(unit)) else { return this };
    // Remarks and profiles make clang keep locations that are not meant for a debugger.
    if unit.word("emissionKind") == b"NoDebug" {
        return this;
    }
    this.indices = vec![UNNUMBERED; metadata.limit()];
    let files = this.number(metadata.all(Kind::File).collect());
    this.source.files = this.each(&files, file);
    let Some(file) = this.file(&unit) else { return Description::none(metadata) };
    let entries = this.number(metadata.all(Kind::Entry).collect());
    this.read_scopes();

    let is_scoped = |&node: &u32| this.place(metadata.node(node).reference("scope")).is_some();
    let scoped = |kind| metadata.all(kind).collect::<Vec<_>>().into_par_iter().filter(is_scoped).collect();
    let (variables, labels) = (scoped(Kind::Variable), scoped(Kind::Label));
    let (variables, labels) = (this.number(variables), this.number(labels));
    this.source.variables = this.each(&variables, |node| this.variable(node));
    this.source.labels = this.each(&labels, |node| this.declaration(node));
    for node in metadata.all(Kind::GlobalExpression) {
        if let Some((variable, global)) = this.global(node, symbols) {
            if metadata.kind(variable) == Kind::GlobalVariable {
                this.indices[variable as usize] = this.source.globals.len() as u32;
            }
            this.source.globals.push(global);
        }
    }
    this.source.entries = entries::read(&this, symbols, &entries);
    this.fill_scopes();
    this.read_macros(unit.field("macros"), 0);

    // gdb believes where the line table ends a prologue only if this starts with `clang `, and not with a vendor.
    let producer = unit.string("producer");
    this.source.unit = Some(Unit {
        file,
        producer: producer[producer.find("clang ").unwrap_or(0)..].to_owned(),
        language: code_named(unit.word("language")).unwrap_or(DW_LANG_C11.0),
        dwarf_version: metadata.module_flag("Dwarf Version").map_or(5, |version| version as u16),
        has_variables: !matches!(unit.word("emissionKind"), b"LineTablesOnly" | b"DebugDirectivesOnly"),
        retained_types: this.entries(unit.field("enums")).chain(this.entries(unit.field("retainedTypes"))).collect(),
        imports: this.entries(unit.field("imports")).collect(),
    });
    this
}

fn file(node: &Node) -> FileData {
    let checksum = node.string("checksum");
    let is_md5 = node.word("checksumkind") == b"CSK_MD5";
    let md5 = u128::from_str_radix(&checksum, 16).ok().filter(|_| is_md5).map(u128::to_be_bytes);
    FileData { name: node.bytes("filename"), directory: node.bytes("directory"), md5 }
}

impl<'a> Description<'a> {
    /// The description of a module that has no debug information.
    pub fn none(metadata: &'a Metadata<'a>) -> Self {
        Description {
            source: Source::default(),
            metadata,
            indices: Vec::new(),
            places: Vec::new(),
            visible: PrimaryMap::new(),
        }
    }

    /// What a node stands for, if it is of this kind.
    pub fn entity<E: EntityRef>(&self, node: Option<u32>, kind: Kind) -> Option<E> {
        let node = node.filter(|&node| self.metadata.kind(node) == kind)?;
        self.indices.get(node as usize).filter(|&&index| index != UNNUMBERED).map(|&index| E::new(index as usize))
    }

    fn number(&mut self, nodes: Vec<u32>) -> Vec<u32> {
        (0..).zip(&nodes).for_each(|(index, &node)| self.indices[node as usize] = index);
        nodes
    }

    fn each<E: EntityRef, T: Send>(&self, nodes: &[u32], read: impl Fn(&Node<'a>) -> T + Sync) -> PrimaryMap<E, T> {
        nodes.par_iter().map(|&node| read(&self.metadata.node(node))).collect::<Vec<_>>().into()
    }

    fn file(&self, node: &Node) -> Option<File> {
        self.entity(node.reference("file"), Kind::File)
    }

    fn entry(&self, node: &Node, key: &str) -> Option<Entry> {
        self.entity(node.reference(key), Kind::Entry)
    }

    fn entries(&self, list: Option<Cursor<'a>>) -> impl Iterator<Item = Entry> {
        self.metadata.list(list).filter_map(|item| self.entity(reference(item), Kind::Entry))
    }

    fn declaration(&self, node: &Node) -> Declaration {
        let around = node.reference("scope");
        let (scope, parent) = (self.place(around).map(|place| place.scope), self.entity(around, Kind::Entry));
        Declaration { name: node.string("name"), file: self.file(node), line: node.small("line"), scope, parent }
    }

    fn variable(&self, node: &Node) -> VariableData {
        VariableData {
            declaration: self.declaration(node),
            ty: self.entry(node, "type"),
            parameter: Some(node.small("arg")).filter(|&position| position != 0),
            is_artificial: node.has_flag("flags", "DIFlagArtificial"),
        }
    }

    /// With the node of its variable. String literals are described too, but have no name to ask for them by.
    fn global(&self, number: u32, symbols: &Symbols) -> Option<(u32, Global)> {
        let pair = self.metadata.node(number);
        let described = pair.reference("var")?;
        let variable = self.metadata.node(described);
        let declaration = Some(self.declaration(&variable)).filter(|declaration| !declaration.name.is_empty())?;
        let expression = pair.field("expr").and_then(|expression| self.metadata.resolve(expression));
        let words: Vec<_> = items(expression).map(|item| item.peek_word()).collect();
        let number_in = |word| Cursor::new(word, 0).integer().ok().map(|bits| bits as u64);
        let storage = match (symbols.described.get(&number), &words[..]) {
            (Some(&symbol), []) => Some(Storage::At(symbol, 0)),
            (Some(&symbol), &[b"DW_OP_plus_uconst", offset]) => number_in(offset).map(|it| Storage::At(symbol, it)),
            (_, &[b"DW_OP_constu" | b"DW_OP_consts", bits, b"DW_OP_stack_value"]) => {
                number_in(bits).map(Storage::Constant)
            }
            _ => None,
        };
        // Of a variable that LLVM has split, one part stands for the whole.
        if matches!(words[..], [.., b"DW_OP_LLVM_fragment", offset, _] if offset != b"0") {
            return None;
        }
        let (ty, is_external) = (self.entry(&variable, "type"), !variable.is_true("isLocal"));
        let storage = storage.unwrap_or(Storage::Unavailable);
        let global = Global { declaration, ty, is_external, storage, details: entries::details(self, &variable) };
        (variable.word("isDefinition") != b"false").then_some((described, global))
    }

    fn read_macros(&mut self, list: Option<Cursor<'a>>, depth: u32) {
        // A header that is included twice shares its nodes, so a short text could stand for endlessly many events.
        let most = self.metadata.limit() * 16;
        for item in self.metadata.list(list.filter(|_| depth < limits::NESTING)) {
            if self.source.macros.len() > most {
                return;
            }
            let node = self.metadata.node_at(item);
            let line = node.small("line");
            if let Some(file) = self.file(&node) {
                self.source.macros.push(Macro::EnterFile { line, file });
                self.read_macros(node.field("nodes"), depth + 1);
                self.source.macros.push(Macro::LeaveFile);
            } else if node.word("type") == b"DW_MACINFO_undef" {
                self.source.macros.push(Macro::Undefine { line, name: node.bytes("name") });
            } else {
                let text = [node.bytes("name"), node.bytes("value")].join(&b' ');
                self.source.macros.push(Macro::Define { line, text });
            }
        }
    }
}
