//! A translation unit: its symbols, and the data and functions that define them.

use crate::source::Source;
use crate::{Function, Symbol, Type};
use body::entities;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Deref;

entities! {
    /// What type-based alias analysis knows about an access.
    AliasTag "tag";
    AliasType "alias";
}

#[derive(Clone, PartialEq, Eq, Copy, Debug)]
pub enum Arch {
    X64,
    Aarch64,
    Hexagon,
}

impl Arch {
    pub fn pointer(self) -> Type {
        if self == Arch::Hexagon { Type::I32 } else { Type::I64 }
    }
}

/// Where the code may be loaded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Relocatable {
    Static,
    Executable,
    Library,
}

#[derive(Clone)]
pub struct Module {
    pub unit: Unit,
    pub functions: Vec<Function>,
}

/// All of a module but its functions. They share it while they compile in parallel.
#[derive(Clone, PartialEq, Debug)]
pub struct Unit {
    pub source_name: String,
    pub arch: Arch,
    pub relocatable: Relocatable,
    pub symbols: PrimaryMap<Symbol, SymbolData>,
    /// Functions to run before and after `main`, each with its priority.
    pub constructors: Vec<(u32, Symbol)>,
    pub destructors: Vec<(u32, Symbol)>,
    /// File-scope assembly.
    pub asm: String,
    /// The object tells the loader that the processor may check indirect branches, and returns.
    pub marks_branch_targets: bool,
    pub protects_returns: bool,
    /// It may also run with AArch64's guarded control stack.
    pub suits_guarded_stack: bool,
    /// Calls of other modules' functions go through the global offset table, as `-fno-plt` asks.
    pub avoids_plt: bool,
    /// The routines of AddressSanitizer that passes may call, in order of name.
    pub routines: Vec<Symbol>,
    pub aliasing: Aliasing,
    pub source: Source,
}

impl Unit {
    pub fn comdats(&self) -> Comdats<'_> {
        let mut members = FxHashMap::<_, Vec<_>>::default();
        for (symbol, data) in &self.symbols {
            data.comdat.as_deref().inspect(|&name| members.entry(name).or_default().push(symbol));
        }
        Comdats(members)
    }

    /// Whether the linker can reach the symbol from the code, with no help from the loader.
    pub fn is_dso_local(&self, symbol: Symbol) -> bool {
        let data = &self.symbols[symbol];
        let may_be_null = data.linkage == Linkage::Weak && self.relocatable != Relocatable::Static;
        (data.is_local || data.is_internal()) && !may_be_null && !matches!(data.kind, SymbolKind::Indirect(_))
    }

    /// The fastest way to reach a thread-local symbol that the source or the kind of code allows.
    pub fn thread_model(&self, symbol: Symbol) -> ThreadModel {
        let implied = match self.relocatable {
            Relocatable::Library => ThreadModel::GeneralDynamic,
            _ if self.is_dso_local(symbol) => ThreadModel::LocalExec,
            _ => ThreadModel::InitialExec,
        };
        self.symbols[symbol].thread_local.map_or(implied, |asked| asked.max(implied))
    }
}

/// The members of each COMDAT group. If one is emitted they all must be, since other modules' copies are discarded.
pub struct Comdats<'a>(FxHashMap<&'a str, Vec<Symbol>>);

impl Comdats<'_> {
    /// The members of the symbol's group, the first time that it is asked for.
    pub fn take_members(&mut self, data: &SymbolData) -> Vec<Symbol> {
        data.comdat.as_deref().and_then(|name| self.0.remove(name)).unwrap_or_default()
    }
}

impl Deref for Module {
    type Target = Unit;

    fn deref(&self) -> &Unit {
        &self.unit
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct SymbolData {
    pub name: String,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// It is defined in the program or library that this module is linked into, and nothing can interpose it.
    pub is_local: bool,
    pub thread_local: Option<ThreadModel>,
    pub section: Option<String>,
    /// The name of its COMDAT group. Of the groups with one name, the linker keeps one, whole.
    pub comdat: Option<String>,
    /// In bytes.
    pub align: u32,
    /// It must be emitted, whether or not anything refers to it.
    pub is_used: bool,
    /// The program never compares its address, so equal constants may be merged.
    pub is_mergeable: bool,
    /// Nor may the linker drop it.
    pub is_retained: bool,
    /// A definition in another module may replace it at run time, and mean something else.
    pub is_interposable: bool,
    /// Its `section` takes no room in the file.
    pub is_in_bss: bool,
    /// What to say of a call that outlives optimisation.
    pub diagnostic: Option<CallDiagnostic>,
    /// A stack frame of more bytes gets a warning.
    pub frame_limit: Option<u64>,
    /// Bytes that lie just before a function's entry, as `-fsanitize=function` puts the hash of its type.
    pub prefix: Vec<u8>,
    /// How many bytes after a variable are AddressSanitizer's.
    pub redzone: u64,
    /// AddressSanitizer must give it none.
    pub is_unguarded: bool,
    /// A constructor gives the variable its first value.
    pub has_dynamic_initialiser: bool,
}

/// C's `error` and `warning` attributes.
#[derive(Clone, PartialEq, Debug)]
pub struct CallDiagnostic {
    pub message: String,
    pub is_error: bool,
}

#[derive(Clone, PartialEq, Debug)]
pub enum SymbolKind {
    /// It is defined if the module has a function for it.
    Function,
    /// `contents` is `None` if it is only declared.
    Data { size: u64, is_constant: bool, contents: Option<Contents> },
    /// Another name for a symbol plus an offset.
    Alias(Symbol, i64),
    /// A function that the loader chooses by calling this resolver.
    Indirect(Symbol),
    /// A block of this function.
    Label(Symbol),
}

#[derive(Clone, PartialEq, Debug, Default)]
pub struct Contents {
    /// The rest, up to the symbol's size, is zero.
    pub bytes: Vec<u8>,
    /// In order of offset. The bytes under them are zero.
    pub references: Vec<Reference>,
}

/// `target + addend - minus`, stored in data.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Reference {
    pub offset: u64,
    /// In bytes.
    pub size: u8,
    pub target: Symbol,
    pub addend: i64,
    pub minus: Option<Symbol>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Linkage {
    /// Absent from the symbol table.
    Private,
    Internal,
    External,
    /// Another definition may win; and if it is only declared, its address may be null.
    Weak,
    /// Another definition may win, and means the same: the one-definition rule of C++.
    WeakOdr,
    /// The same, and every module that needs it has a definition: an inline function or a template's instance.
    LinkOnceOdr,
    Common,
    /// The body is there to be inlined, and is not emitted.
    AvailableExternally,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum ThreadModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

impl SymbolData {
    /// A function from another module or a library.
    pub fn external_function(name: &str) -> SymbolData {
        SymbolData {
            name: name.to_owned(),
            kind: SymbolKind::Function,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            is_local: false,
            thread_local: None,
            section: None,
            comdat: None,
            align: 1,
            is_used: false,
            is_mergeable: false,
            is_retained: false,
            is_interposable: false,
            is_in_bss: false,
            diagnostic: None,
            frame_limit: None,
            prefix: Vec::new(),
            redzone: 0,
            is_unguarded: false,
            has_dynamic_initialiser: false,
        }
    }

    /// What assembly text calls it.
    pub fn assembly_name(&self) -> String {
        let prefix = if self.linkage == Linkage::Private { ".L" } else { "" };
        let name = format!("{prefix}{}", self.name);
        let is_plain = !name.starts_with(|c: char| c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.');
        if is_plain { name } else { format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")) }
    }

    /// No other module can name it.
    /// Its name as the source spells it, for messages.
    pub fn demangled(&self) -> Cow<'_, str> {
        // Without the prefix, a C function called `f` would be taken for the type `float`.
        let mangled = self.name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(self.name.as_bytes()).ok());
        mangled.flatten().and_then(|symbol| symbol.demangle().ok()).map_or(Cow::Borrowed(&self.name), Cow::Owned)
    }

    pub fn is_internal(&self) -> bool {
        matches!(self.linkage, Linkage::Private | Linkage::Internal)
    }

    /// It need not be emitted if nothing here refers to it.
    pub fn is_discardable(&self) -> bool {
        self.is_internal() || self.linkage == Linkage::LinkOnceOdr
    }

    /// Other modules may define it too, with the same meaning.
    pub fn has_equivalents(&self) -> bool {
        matches!(self.linkage, Linkage::WeakOdr | Linkage::LinkOnceOdr)
    }

    /// The program gets this very definition, so a caller may rely on what its optimised code does.
    pub fn is_exact(&self) -> bool {
        self.is_final() && !self.has_equivalents() && self.linkage != Linkage::AvailableExternally
    }

    /// The program gets this module's definition, or one that means the same.
    pub fn is_final(&self) -> bool {
        !matches!(self.linkage, Linkage::Weak | Linkage::Common) && !self.is_interposable
    }
}

/// The tables of type-based alias analysis, with struct paths.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Aliasing {
    /// Each type's fields, by rising offset. A scalar has one at offset 0, the more general type that may alias it;
    /// the root has none.
    pub types: PrimaryMap<AliasType, Vec<(u64, AliasType)>>,
    pub tags: PrimaryMap<AliasTag, AliasTagData>,
}

/// An access of type `access`, at `offset` in an object of type `base`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct AliasTagData {
    pub base: AliasType,
    pub access: AliasType,
    pub offset: u64,
    /// It is to an object's pointer to its virtual functions.
    pub is_vtable_pointer: bool,
}
