//! Decides what lies inside what, and writes the unit's children in that shape.
//!
//! A class cannot be reopened, so all that is wanted is found before any of it is written: what the functions and
//! globals refer to, what that refers to, and the classes and namespaces around it all.

use super::entries::{self, Surroundings};
use super::lists::Bases;
use super::tree::{Key, Tree};
use super::{Context, Part, functions, globals};
use body::Symbol;
use body::source::{self, Declaration, Details, Entry, EntryData, GlobalIndex, Scope, Source};
use cranelift_entity::{EntityRef, SecondaryMap};
use gimli::constants::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// An entry that would lie deeper than this, as one in a cycle would, goes directly in the unit.
const DEEPEST: usize = 256;

/// Where an entry lies.
#[derive(Clone, Copy, Default, PartialEq)]
enum Home {
    #[default]
    Unit,
    Scope(Scope),
    /// It names this entry as its parent, and is written only if it is wanted.
    Nested(Entry),
    /// It is this child of this entry. Any other entry that lists it gets a copy.
    Listed(Entry, u32),
}

#[derive(Default)]
pub struct Nesting {
    homes: SecondaryMap<Entry, Home>,
    /// What lies in each visible scope, and in each entry that is inside a function.
    in_scope: FxHashMap<Scope, Vec<Entry>>,
    in_local_entry: FxHashMap<Entry, Vec<Entry>>,
}

impl Nesting {
    pub fn new(source: &Source) -> Nesting {
        let mut this = Nesting::default();
        for (entry, EntryData { declaration, .. }) in &source.entries {
            this.homes[entry] =
                declaration.scope.map(Home::Scope).or(declaration.parent.map(Home::Nested)).unwrap_or_default();
        }
        for (entry, data) in source.entries.iter().rev() {
            for (index, &child) in data.details.children.iter().enumerate() {
                this.homes[child] = Home::Listed(entry, index as u32);
            }
        }
        for entry in source.entries.keys() {
            if this.outwards(entry).nth(DEEPEST).is_some() {
                this.homes[entry] = Home::Unit;
            }
        }
        for entry in source.entries.keys() {
            match this.homes[entry] {
                Home::Scope(scope) => this.in_scope.entry(source.visible(scope)).or_default().push(entry),
                Home::Nested(parent) if this.is_local(parent) => {
                    this.in_local_entry.entry(parent).or_default().push(entry)
                }
                _ => {}
            }
        }
        this
    }

    /// The homes of an entry and of those around it.
    fn outwards(&self, entry: Entry) -> impl Iterator<Item = Home> {
        std::iter::successors(Some(self.homes[entry]), |home| match *home {
            Home::Nested(parent) | Home::Listed(parent, _) => Some(self.homes[parent]),
            Home::Unit | Home::Scope(_) => None,
        })
    }

    fn is_local(&self, entry: Entry) -> bool {
        self.outwards(entry).any(|home| matches!(home, Home::Scope(_)))
    }

    pub fn lies_at(&self, child: Entry, parent: Entry, index: usize) -> bool {
        self.homes[child] == Home::Listed(parent, index as u32)
    }

    /// Of the entries that are shared, only a pack of template arguments has children.
    pub fn copied_children(data: &EntryData) -> &[Entry] {
        if data.tag == DW_TAG_GNU_template_parameter_pack { &data.details.children } else { &[] }
    }

    pub fn in_scope(&self, scope: Scope) -> &[Entry] {
        self.in_scope.get(&scope).map_or(&[], Vec::as_slice)
    }

    pub fn in_local_entry(&self, entry: Entry) -> &[Entry] {
        self.in_local_entry.get(&entry).map_or(&[], Vec::as_slice)
    }
}

/// Writes the children of the unit, which is open in `whole`. Each part is that of a function with this scope.
pub fn write_unit<'a>(
    context: &Context<'a>,
    header: &source::Unit,
    whole: &mut Part<'a>,
    parts: Vec<(Symbol, Scope, Part<'a>)>,
) {
    let mut plan = Plan { context, seen: FxHashSet::default(), pending: Vec::new(), contents: FxHashMap::default() };
    plan.seen.extend(parts.iter().flat_map(|part| part.2.tree.definitions()));
    let globals = context
        .source
        .globals
        .iter()
        .enumerate()
        .filter(|(_, it)| context.has_variables && it.declaration.scope.is_none());
    plan.want(globals.map(|(index, _)| Key::Global(GlobalIndex::new(index))));
    for &(symbol, scope, ref part) in &parts {
        plan.place(Key::Function(symbol), plan.home_of_function(scope));
        plan.want(part.tree.references());
    }
    plan.want(header.retained_types.iter().chain(&header.imports).copied().map(Key::Entry));

    let mut functions = FxHashMap::default();
    for (symbol, _, part) in parts {
        whole.lines.append(&part.lines);
        functions.insert(symbol, (part.tree, whole.lists.append(&part.lists)));
    }
    Writer { context, contents: plan.contents, functions }.write_contents(&mut whole.tree, None);
}

/// By what they lie in, where `None` is the unit.
type Contents = FxHashMap<Option<Key>, Vec<Key>>;

struct Plan<'a, 'b> {
    context: &'b Context<'a>,
    seen: FxHashSet<Key>,
    pending: Vec<Key>,
    contents: Contents,
}

impl Plan<'_, '_> {
    fn want(&mut self, mut keys: impl Iterator<Item = Key>) {
        while let Some(key) = self.pending.pop().or_else(|| keys.next()) {
            if self.seen.insert(key) {
                self.visit(key);
            }
        }
    }

    fn place(&mut self, key: Key, home: Option<Key>) {
        self.contents.entry(home).or_default().push(key);
        self.pending.extend(home);
    }

    /// Gives a key its place, and notes what its entry will refer to.
    fn visit(&mut self, key: Key) {
        let Context { source, nesting, .. } = self.context;
        match key {
            Key::Entry(entry) => {
                match nesting.homes[entry] {
                    Home::Unit => self.place(key, None),
                    Home::Scope(scope) => self.place(key, self.holder(scope)),
                    Home::Nested(parent) => self.place(key, Some(Key::Entry(parent))),
                    Home::Listed(parent, _) => self.pending.push(Key::Entry(parent)),
                }
                let data = &source.entries[entry];
                self.note_references(data.ty, &data.details);
                for (index, &child) in data.details.children.iter().enumerate() {
                    if nesting.lies_at(child, entry, index) {
                        self.pending.push(Key::Entry(child))
                    } else {
                        self.note_copy(child)
                    }
                }
            }
            Key::Global(index) => {
                let global = &source.globals[index.index()];
                let holder = global.declaration.scope.and_then(|scope| self.holder(scope));
                self.place(key, holder.or(self.home_of(&global.declaration)));
                self.note_references(global.ty, &global.details);
                global.details.children.iter().for_each(|&child| self.note_copy(child));
            }
            Key::Abstract(scope) | Key::Declaration(scope) => {
                self.place(key, self.home_of_function(scope));
                let signature = functions::signature(self.context, scope);
                if let Some(function) = &source.scopes[scope].function {
                    self.note_references(signature.and_then(|it| it.ty), &function.details);
                    function.details.children.iter().for_each(|&child| self.note_copy(child));
                }
                if key == Key::Abstract(scope) {
                    let parameters = functions::abstract_parameters(self.context, scope);
                    self.pending.extend(parameters.filter_map(|it| source.variables[it].ty).map(Key::Entry));
                } else {
                    signature.iter().flat_map(|it| &it.details.children).for_each(|&child| self.note_copy(child));
                }
            }
            Key::Function(_) | Key::Linked(_) => self.place(key, None),
            Key::AbstractParameter(variable) => {
                self.pending.extend(source.variables[variable].declaration.scope.map(Key::Abstract))
            }
            // These are written with the instance that they belong to.
            Key::VariableType(..) | Key::Variable(..) => {}
        }
    }

    fn note_references(&mut self, ty: Option<Entry>, details: &Details) {
        self.pending.extend(ty.map(Key::Entry));
        self.pending.extend(details.attributes.iter().filter_map(|attribute| Key::of(&attribute.1)));
    }

    fn note_copy(&mut self, entry: Entry) {
        let entries = &self.context.source.entries;
        for &entry in [entry].iter().chain(Nesting::copied_children(&entries[entry])) {
            self.note_references(entries[entry].ty, &entries[entry].details);
        }
    }

    /// Where something local goes if no instance of its scope has it. In the function's abstract entry it would be
    /// visible throughout each instance, and in the unit it would pass for a global of the same name.
    fn holder(&self, scope: Scope) -> Option<Key> {
        self.context.source.enclosing(scope).last().map(Key::Declaration)
    }

    fn home_of(&self, declaration: &Declaration) -> Option<Key> {
        declaration.parent.filter(|&parent| !self.context.nesting.is_local(parent)).map(Key::Entry)
    }

    /// A method's definition lies outside its class, and refers to the declaration inside.
    fn home_of_function(&self, scope: Scope) -> Option<Key> {
        let data = &self.context.source.scopes[scope];
        let is_method = data.function.as_ref().is_some_and(|function| function.details.has(DW_AT_specification));
        self.home_of(&data.declaration).filter(|_| !is_method)
    }
}

struct Writer<'a, 'b> {
    context: &'b Context<'a>,
    contents: Contents,
    functions: FxHashMap<Symbol, (Tree<'a>, Bases)>,
}

impl<'a> Writer<'a, '_> {
    fn write_contents(&mut self, tree: &mut Tree<'a>, home: Option<Key>) {
        let context = self.context;
        for key in self.contents.remove(&home).into_iter().flatten() {
            tree.define(key);
            match key {
                Key::Entry(entry) => entries::write(context, tree, entry, self),
                Key::Global(index) => globals::variable(context, tree, index),
                Key::Abstract(scope) => functions::write_abstract(context, tree, scope),
                Key::Declaration(scope) => {
                    functions::begin_declaration(context, tree, scope);
                    self.write_contents(tree, Some(key));
                    tree.end();
                }
                Key::Function(symbol) if let Some((function, bases)) = self.functions.remove(&symbol) => {
                    tree.append(function, bases)
                }
                Key::Function(symbol) | Key::Linked(symbol) => {
                    functions::declare_external(tree, &context.unit.symbols[symbol])
                }
                _ => unreachable!("{key:?} is given no place"),
            }
        }
    }
}

impl<'a> Surroundings<'a> for Writer<'a, '_> {
    fn write_nested(&mut self, tree: &mut Tree<'a>, entry: Entry) {
        self.write_contents(tree, Some(Key::Entry(entry)));
    }
}
