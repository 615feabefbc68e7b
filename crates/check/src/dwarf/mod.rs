//! A linked program's debug information, indexed once in the way that gdb understands it.
//!
//! Every address here is a link-time address.

mod entries;
mod lines;
mod locations;
mod names;
mod shapes;
mod tail_calls;
mod unwind;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use gimli::{DebugInfoOffset, EndianSlice, LittleEndian};
use object::read::elf::ProgramHeader;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};
use rustc_hash::{FxHashMap, FxHashSet};

pub use lines::{Lines, Place};
pub use locations::Location;
pub use names::can_be_typed;
pub use shapes::{Cell, CellKind, Shape};
pub use unwind::{Row as UnwindRow, Unwind};

use crate::target::Target;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub type Expression<'a> = gimli::Expression<Reader<'a>>;
pub type Unit<'a> = gimli::UnitRef<'a, Reader<'a>>;

pub struct Program<'a> {
    pub target: &'static Target,
    /// The addresses that it is loaded at, from the start of a page.
    pub extent: Range<u64>,
    pub is_library: bool,
    /// Each unit's source file.
    pub sources: Vec<Arc<str>>,
    pub lines: Lines,
    pub unwind: Unwind<'a>,
    /// The size of the thread-local block, which ends at the thread pointer.
    pub thread_block: u64,
    dwarf: gimli::Dwarf<Reader<'a>>,
    units: Vec<gimli::Unit<Reader<'a>>>,
    segments: Vec<(Range<u64>, object::Permissions)>,
    function_symbols: FxHashMap<&'a str, u64>,
    pub index: Index<'a>,
    /// From each address on, the innermost scope.
    scope_starts: Vec<(u64, Option<usize>)>,
}

/// What the entries of all units describe. Scopes and variables are numbered by their position here.
#[derive(Default)]
pub struct Index<'a> {
    pub scopes: Vec<Scope<'a>>,
    pub variables: Vec<Variable<'a>>,
    pub variables_by_entry: FxHashMap<DebugInfoOffset, usize>,
    /// Calls by their return address.
    pub calls: FxHashMap<u64, Call<'a>>,
    /// For each function, its own scope and those of its inlined calls.
    instances: FxHashMap<&'a str, Vec<usize>>,
    /// By the last part of their names.
    globals: FxHashMap<&'a str, Vec<usize>>,
    units_with_lists: FxHashSet<usize>,
    /// Functions and variables with a fixed address, in address order.
    objects: Vec<StaticObject<'a>>,
}

/// A function, an inlined call or a lexical block that declares something.
pub struct Scope<'a> {
    pub kind: ScopeKind<'a>,
    pub parent: Option<usize>,
    /// The name of the nearest function, inlined or not.
    pub function: &'a str,
    /// The file that declares that function, unless it is library code.
    pub file: Option<Arc<str>>,
    pub unit: usize,
    ranges: Vec<Range<u64>>,
    variables: Vec<usize>,
    visible: OnceLock<Vec<usize>>,
}

pub enum ScopeKind<'a> {
    Function(Function<'a>),
    Inlined { call_line: u32 },
    Block,
}

pub struct Function<'a> {
    pub entry: u64,
    pub frame_base: Location<'a>,
    /// The address after each of its tail calls. Empty unless the compiler says that it lists them all.
    pub tail_calls: Vec<u64>,
    lists_tail_calls: bool,
}

pub struct Variable<'a> {
    pub name: &'a str,
    /// The line of its declaration; 0 only for a global.
    pub line: u32,
    /// Whether it has a value before control reaches its declaration, as parameters and statics do.
    pub always_live: bool,
    pub external: bool,
    pub unit: usize,
    pub shape: Arc<Shape>,
    pub location: Location<'a>,
}

pub struct Call<'a> {
    pub callee: Callee<'a>,
    pub arguments: Vec<(Parameter, Expression<'a>)>,
    pub unit: usize,
}

#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Address(u64),
    Named(&'a str),
    Computed(Expression<'a>),
    Unknown,
}

/// How an entry value names a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Register(gimli::Register),
    Entry(gimli::UnitOffset),
}

pub struct StaticObject<'a> {
    pub name: &'a str,
    pub range: Range<u64>,
    pub is_function: bool,
}

impl<'a> Variable<'a> {
    /// What identifies a variable of one function in every build.
    pub fn key(&self) -> (u32, &'a str) {
        (self.line, self.name)
    }
}

impl<'a> Program<'a> {
    /// Keeps only the units that are wanted, given their source file and their producer.
    pub fn read(
        image: &'a [u8],
        target: &'static Target,
        is_wanted: impl Fn(&Path, &[u8]) -> bool,
        is_library: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let elf = object::File::parse(image)?;
        let dwarf = gimli::Dwarf::load(|id| {
            let data = elf.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
            data.map(|data| Reader::new(data, LittleEndian))
        })?;
        let (mut units, mut sources) = (Vec::new(), Vec::new());
        for header in dwarf.units() {
            let unit = dwarf.unit(header?)?;
            // rustc adds the name of the code generation unit.
            let end = |name: Reader<'a>| name.windows(3).position(|it| it == b"/@/").unwrap_or(name.len());
            let source = lines::canonical_path([unit.comp_dir, unit.name.map(|name| name.range_to(..end(name)))]);
            if is_wanted(Path::new(&*source), producer(unit.unit_ref(&dwarf))?) {
                units.push(unit);
                sources.push(source);
            }
        }
        let index = entries::index(&dwarf, &units, target, is_library)?;
        let functions = elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition());
        Ok(Program {
            target,
            extent: extent(&elf),
            is_library: elf.kind() == object::ObjectKind::Dynamic && elf.section_by_name(".interp").is_none(),
            sources,
            lines: Lines::read(&dwarf, &units)?,
            unwind: Unwind::read(&elf)?,
            thread_block: thread_block(&elf).unwrap_or(0),
            segments: elf.segments().map(|s| (s.address()..s.address() + s.size(), s.permissions())).collect(),
            function_symbols: functions.filter_map(|symbol| Some((symbol.name().ok()?, symbol.address()))).collect(),
            scope_starts: scope_starts(&index.scopes),
            index,
            dwarf,
            units,
        })
    }

    pub fn unit(&self, unit: usize) -> Unit<'_> {
        self.units[unit].unit_ref(&self.dwarf)
    }

    pub fn function_names(&self) -> impl Iterator<Item = &'a str> {
        self.index.instances.keys().copied()
    }

    pub fn instances(&self, function: &str) -> &[usize] {
        self.index.instances.get(function).map_or(&[], Vec::as_slice)
    }

    /// The innermost scope at an address.
    pub fn scope_at(&self, address: u64) -> Option<usize> {
        let after = self.scope_starts.partition_point(|&(start, _)| start <= address);
        self.scope_starts[after.checked_sub(1)?].1
    }

    /// A scope and those around it, from the inside out.
    pub fn enclosing(&self, scope: usize) -> impl Iterator<Item = &Scope<'a>> {
        let scopes = &self.index.scopes;
        std::iter::successors(Some(&scopes[scope]), |scope| scope.parent.map(|parent| &scopes[parent]))
    }

    /// The function whose code a scope is part of.
    pub fn function_of(&self, scope: usize) -> Option<&Function<'a>> {
        self.enclosing(scope).find_map(|scope| match &scope.kind {
            ScopeKind::Function(function) => Some(function),
            _ => None,
        })
    }

    /// The variables of a scope and the blocks around it, in the order of their keys.
    pub fn visible(&self, scope: usize) -> &[usize] {
        self.index.scopes[scope].visible.get_or_init(|| {
            let mut visible = Vec::new();
            for scope in self.enclosing(scope) {
                visible.extend(&scope.variables);
                if !matches!(scope.kind, ScopeKind::Block) {
                    break;
                }
            }
            visible.sort_by_key(|&variable: &usize| self.index.variables[variable].key());
            visible.dedup_by_key(|variable| self.index.variables[*variable].key());
            visible
        })
    }

    /// The full names of the globals that a word of a unit's source may mean. The instances of a template share a name,
    /// and are left out.
    pub fn globals_called(&self, unit: usize, word: &str) -> Vec<&'a str> {
        let all = self.index.globals.get(word).into_iter().flatten().map(|&number| &self.index.variables[number]);
        let count = |one: &Variable| all.clone().filter(|it| (it.name, it.unit) == (one.name, one.unit)).count();
        let names = all.clone().filter(|variable| count(variable) == 1).map(|variable| variable.name);
        names.filter(|name| self.global(unit, name).is_some()).collect()
    }

    /// The global that a full name means in a unit.
    pub fn global(&self, unit: usize, name: &str) -> Option<usize> {
        let namesakes = self.index.globals.get(last_part(name))?.iter().copied();
        let mut candidates = namesakes.filter(|&variable| self.index.variables[variable].name == name);
        let own = candidates.clone().find(|&variable| self.index.variables[variable].unit == unit);
        own.or_else(|| candidates.find(|&variable| self.index.variables[variable].external))
    }

    pub fn object_at(&self, address: u64) -> Option<&StaticObject<'a>> {
        let after = self.index.objects.partition_point(|object| object.range.start <= address);
        Some(&self.index.objects[after.checked_sub(1)?]).filter(|object| object.range.contains(&address))
    }

    pub fn permissions_at(&self, address: u64) -> Option<object::Permissions> {
        self.segments.iter().find(|(range, _)| range.contains(&address)).map(|&(_, permissions)| permissions)
    }

    /// The address of a callee that is known without running the program.
    pub fn address_of(&self, callee: Callee) -> Option<u64> {
        match callee {
            Callee::Address(address) => Some(address),
            Callee::Named(name) => self.function_symbols.get(name).copied(),
            Callee::Computed(_) | Callee::Unknown => None,
        }
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

pub fn extent(elf: &object::File) -> Range<u64> {
    let start = elf.segments().map(|segment| segment.address() & !0xfff).min().unwrap_or(0);
    start..elf.segments().map(|segment| segment.address() + segment.size()).max().unwrap_or(0)
}

fn producer<'a>(unit: gimli::UnitRef<Reader<'a>>) -> Result<&'a [u8]> {
    let producer = unit.entry(unit.root_offset())?.attr_value(gimli::DW_AT_producer);
    Ok(producer.map(|producer| unit.attr_string(producer)).transpose()?.map_or(&[], |text| text.slice()))
}

/// Thread-local variables are read only on the host.
fn thread_block(file: &object::File) -> Option<u64> {
    let object::File::Elf64(elf) = file else { return None };
    let endian = elf.endian();
    let header = elf.elf_program_headers().iter().find(|header| header.p_type(endian) == object::elf::PT_TLS)?;
    Some(header.p_memsz(endian).next_multiple_of(header.p_align(endian).max(1)))
}

/// Paints each scope's ranges over those of the scopes before it, which include its parents.
fn scope_starts(scopes: &[Scope]) -> Vec<(u64, Option<usize>)> {
    let mut starts = std::collections::BTreeMap::new();
    for (number, scope) in scopes.iter().enumerate() {
        for range in &scope.ranges {
            let resumed = starts.range(..=range.end).next_back().and_then(|(_, &scope)| scope);
            starts.extract_if(range.clone(), |_, _| true).for_each(drop);
            starts.insert(range.start, Some(number));
            starts.insert(range.end, resumed);
        }
    }
    starts.into_iter().collect()
}
