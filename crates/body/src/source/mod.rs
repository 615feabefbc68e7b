//! The source program as a debugger sees it: files, scopes and variables, and a tree of entries for the rest.

pub mod dwarf;
mod entries;

use crate::{Symbol, entities};
use cranelift_entity::PrimaryMap;
pub use entries::{AttributeValue, Attributes, Details, EntryData};

entities! {
    /// A source position, in one function's table.
    Loc "loc";
    File "file";
    /// A function or a lexical block.
    Scope "scope";
    /// A parameter or an automatic variable.
    Variable "var";
    Label "label";
    /// A type, a member, a namespace, a declaration or an import.
    Entry "entry";
    /// A position in [`Source::globals`].
    GlobalIndex "global";
}

/// The most parts of a qualified name.
const DEEPEST_NAME: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Position {
    pub file: File,
    /// Zero for code that belongs to no line.
    pub line: u32,
    pub column: u32,
    pub scope: Scope,
    /// The outermost scope around `scope`.
    pub function: Scope,
    /// The call that this code was inlined at. Each inlined instance has a `Loc` of its own.
    pub inlined_at: Option<Loc>,
}

#[derive(Clone, Default, PartialEq, Debug)]
pub struct Source {
    /// Absent from a module that was made without debug information.
    pub unit: Option<Unit>,
    pub files: PrimaryMap<File, FileData>,
    pub scopes: PrimaryMap<Scope, ScopeData>,
    pub variables: PrimaryMap<Variable, VariableData>,
    pub labels: PrimaryMap<Label, Declaration>,
    pub entries: PrimaryMap<Entry, EntryData>,
    pub globals: Vec<Global>,
    pub macros: Vec<Macro>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct Unit {
    pub file: File,
    pub producer: String,
    /// A `DW_LANG_` code.
    pub language: u16,
    pub dwarf_version: u16,
    /// False when only line tables were asked for.
    pub has_variables: bool,
    /// Types to describe even if nothing refers to them.
    pub retained_types: Vec<Entry>,
    /// The `using` declarations and directives that are outside functions.
    pub imports: Vec<Entry>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct FileData {
    /// Paths are bytes, as the file system has them.
    pub name: Vec<u8>,
    pub directory: Vec<u8>,
    pub md5: Option<[u8; 16]>,
}

/// What is named, and where.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Declaration {
    /// Empty for something anonymous.
    pub name: String,
    pub file: Option<File>,
    pub line: u32,
    /// The function or block that it is declared in; `None` outside functions, and for members.
    pub scope: Option<Scope>,
    /// The namespace or class that it is declared in.
    pub parent: Option<Entry>,
}

#[derive(Clone, PartialEq, Debug)]
pub struct ScopeData {
    /// Its `scope` is the one around it, which only a function lacks.
    pub declaration: Declaration,
    pub function: Option<Subprogram>,
    /// Parameters in order, then the other variables in order of declaration.
    pub variables: Vec<Variable>,
    pub labels: Vec<Label>,
    /// It declares a variable, a static, a label or an import. Other blocks get no entry in DWARF, so to a debugger
    /// their lines belong to the block around them.
    pub is_visible: bool,
}

#[derive(Clone, Default, PartialEq, Debug)]
pub struct Subprogram {
    pub linkage_name: Option<String>,
    /// A `DW_TAG_subroutine_type`.
    pub ty: Option<Entry>,
    /// The line of the opening brace.
    pub body_line: u32,
    pub is_external: bool,
    pub is_artificial: bool,
    pub never_returns: bool,
    pub details: Details,
}

#[derive(Clone, PartialEq, Debug)]
pub struct VariableData {
    pub declaration: Declaration,
    pub ty: Option<Entry>,
    /// Its position among the parameters, from 1.
    pub parameter: Option<u32>,
    pub is_artificial: bool,
}

/// A variable with static or thread storage, at file level or inside a function.
#[derive(Clone, PartialEq, Debug)]
pub struct Global {
    pub declaration: Declaration,
    pub ty: Option<Entry>,
    pub is_external: bool,
    pub storage: Storage,
    pub details: Details,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Storage {
    /// At this many bytes past a symbol.
    At(Symbol, u64),
    Constant(u64),
    Unavailable,
}

/// One event of preprocessing, in order.
#[derive(Clone, PartialEq, Debug)]
pub enum Macro {
    Define { line: u32, text: Vec<u8> },
    Undefine { line: u32, name: Vec<u8> },
    EnterFile { line: u32, file: File },
    LeaveFile,
}

impl Source {
    /// Whether a debugger can call the functions of a library: gdb cannot name Rust's generic ones.
    pub fn lets_debugger_call(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.language != dwarf::DW_LANG_Rust.0)
    }

    /// A scope and those around it, innermost first.
    pub fn enclosing(&self, scope: Scope) -> impl Iterator<Item = Scope> + '_ {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].declaration.scope)
    }

    /// A function's name after those of the namespaces and classes around it, as in `geometry::Box::area`.
    pub fn qualified_name(&self, function: Scope) -> String {
        let around = |inner: &&Declaration| match (inner.parent, inner.scope) {
            (Some(parent), _) => Some(&self.entries[parent].declaration),
            (_, scope) => Some(&self.scopes[self.enclosing(scope?).last()?].declaration),
        };
        // The walk is bounded since input may hold a cycle.
        let chain = std::iter::successors(Some(&self.scopes[function].declaration), around).take(DEEPEST_NAME);
        let mut names: Vec<&str> = chain.map(|it| it.name.as_str()).filter(|name| !name.is_empty()).collect();
        names.reverse();
        names.join("::")
    }

    /// The innermost scope around this one that a debugger sees.
    pub fn visible(&self, scope: Scope) -> Scope {
        let seen = |&scope: &Scope| self.scopes[scope].is_visible || self.scopes[scope].function.is_some();
        self.enclosing(scope).find(seen).unwrap_or(scope)
    }
}
