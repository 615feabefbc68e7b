//! Gives each function and variable a place in a section, and turns their references into relocations.

use crate::arch::{Facts, Formula};
use crate::chunk::{Chunk, Fixup, Target};
use crate::image::{Class, Definition, Image, Place, SectionId};
use crate::{Compiled, Options, exceptions, reach};
use body::source::Storage;
use cranelift_entity::{EntityRef, SecondaryMap};
use ir::{Contents, Error, Linkage, Reference, Relocatable, Symbol, SymbolData, SymbolKind, Unit};
use mir::{Referent, Relocation};
use object::elf;
use rustc_hash::FxHashMap;

const DEFAULT_PRIORITY: u32 = 65535;
/// Code reaches data by 32-bit offsets, and initialised data is held in memory while it is written.
const LARGEST_INITIALISED: u64 = 1 << 31;

/// Sections whose name decides their type, as it does in the GNU assembler.
const SPECIAL_SECTIONS: [(&str, Class); 11] = [
    (".bss", Class::ZEROS),
    (".tbss", Class::THREAD_ZEROS),
    (".tdata", Class::THREAD_DATA),
    (".preinit_array", Class::PRECONSTRUCTORS),
    (".init_array", Class::CONSTRUCTORS),
    (".fini_array", Class::DESTRUCTORS),
    (".note", Class::NOTE),
    ("__llvm_covfun", Class::UNLOADED),
    ("__llvm_covmap", Class::UNLOADED),
    (".deplibs", Class::LIBRARIES),
    (".GCC.command.line", Class::UNLOADED_STRINGS),
];

struct Layout<'a> {
    unit: &'a Unit,
    options: Options<'a>,
    image: Image,
    by_name: FxHashMap<&'a str, Symbol>,
}

pub fn lay_out(unit: &Unit, functions: &[Compiled], options: Options) -> Result<Image, Error> {
    let is_emitted = |function: &&Compiled| unit.symbols[function.symbol].linkage != Linkage::AvailableExternally;
    let functions: Vec<&Compiled> = functions.iter().filter(is_emitted).collect();
    let named = unit.symbols.iter().filter(|(_, data)| data.linkage != Linkage::Private);
    let by_name = named.map(|(symbol, data)| (data.name.as_str(), symbol)).collect();
    let mut layout = Layout { unit, options, image: Image::new(Facts::of(unit.arch)), by_name };

    layout.image.section(".text", Class::CODE);
    let mut referenced = Vec::new();
    for function in &functions {
        layout.function(function, &mut referenced);
    }
    let mut tables = exceptions::Tables::default();
    for function in functions.iter().filter(|function| !function.encoded.call_sites.is_empty()) {
        let (data, is_apart) = (&unit.symbols[function.symbol], options.function_sections);
        let section = layout.default_section(".gcc_except_table", Class::CONSTANT, data, is_apart);
        layout.image.exception_areas[function.symbol] = Some(tables.add(&mut layout.image, section, &function.encoded));
    }
    referenced.extend(tables.symbols());
    let variables = unit.source.globals.iter().filter(|it| options.keeps_variables && !it.declaration.name.is_empty());
    referenced
        .extend(variables.filter_map(|it| if let Storage::At(symbol, _) = it.storage { Some(symbol) } else { None }));
    let needed = reach::needed(unit, &functions, referenced);
    layout.symbols(&needed)?;
    layout.function_list(".init_array", Class::CONSTRUCTORS, &unit.constructors);
    layout.function_list(".fini_array", Class::DESTRUCTORS, &unit.destructors);

    layout.protection_note();

    let mut image = layout.image;
    let comment = image.section(".comment", Class::UNLOADED_STRINGS);
    image.sections[comment].contents.string(crate::IDENTITY.as_bytes());
    image.section(".note.GNU-stack", Class::UNLOADED);
    Ok(image)
}

impl<'a> Layout<'a> {
    fn function(&mut self, function: &'a Compiled, referenced: &mut Vec<Symbol>) {
        let (data, encoded) = (&self.unit.symbols[function.symbol], &function.encoded);
        let is_apart = self.options.function_sections;
        let section = match &data.section {
            Some(name) => self.own_section(name, Class::CODE, data),
            None => self.default_section(".text", Class::CODE, data, is_apart),
        };
        let size = encoded.code.len() as u64;
        let align = encoded.align.max(data.align);
        if !data.prefix.is_empty() {
            let padding = vec![0; data.prefix.len().next_multiple_of(align as usize) - data.prefix.len()];
            let prefix = [&padding[..], &data.prefix].concat();
            self.image.place(section, align, &prefix, prefix.len() as u64);
        }
        let code = self.image.place(section, align, &encoded.code, size);
        self.image.definitions[function.symbol] = Definition::At { place: code, size, kind: elf::STT_FUNC };
        for &(label, offset) in &encoded.labels {
            self.image.definitions[label] = Definition::At { place: code.plus(offset), size: 0, kind: elf::STT_NOTYPE };
        }
        let pool = (!encoded.pool.is_empty()).then(|| {
            let section = self.default_section(".rodata", Class::CONSTANT, data, is_apart);
            self.image.place(section, encoded.pool_align, &encoded.pool, encoded.pool.len() as u64)
        });
        self.image.pools[function.symbol] = pool;

        let pool = pool.unwrap_or(code);
        for (base, relocations) in [(code, &encoded.relocations), (pool, &encoded.pool_relocations)] {
            for &Relocation { offset, kind, ref target, addend } in relocations {
                let (target, start) = match target {
                    &Referent::Symbol(symbol) => (Target::Symbol(symbol), 0),
                    Referent::Routine(name) => (Target::Symbol(self.routine(name)), 0),
                    Referent::Code => (Target::Section(code.section), code.offset),
                    Referent::Pool => (Target::Section(pool.section), pool.offset),
                };
                if let Target::Symbol(symbol) = target {
                    referenced.push(symbol);
                }
                let fixup = Fixup { offset: base.plus(offset).offset, kind, target, addend: addend + start as i64 };
                self.image.sections[base.section].contents.fixups.push(fixup);
            }
        }
    }

    fn routine(&mut self, name: &'a str) -> Symbol {
        *self.by_name.entry(name).or_insert_with(|| {
            let symbol = Symbol::new(self.unit.symbols.len() + self.image.routines.len());
            self.image.routines.push(SymbolData::external_function(name));
            self.image.definitions[symbol] = Definition::Undefined;
            symbol
        })
    }

    fn own_section(&mut self, name: &str, class: Class, data: &SymbolData) -> SectionId {
        self.image.section_in(name, class.retained_if(data.is_retained), data.comdat.as_deref())
    }

    fn default_section(&mut self, name: &str, class: Class, data: &SymbolData, is_apart: bool) -> SectionId {
        if is_apart || data.is_retained || data.comdat.is_some() {
            self.own_section(&format!("{name}.{}", data.name), class, data)
        } else {
            self.image.section(name, class)
        }
    }

    /// Defines or declares each needed symbol that is not a compiled function.
    fn symbols(&mut self, needed: &SecondaryMap<Symbol, bool>) -> Result<(), Error> {
        let is_open = |&(symbol, _): &(Symbol, _)| needed[symbol] && self.image.place_of(symbol).is_none();
        let open: Vec<(Symbol, &SymbolData)> = self.unit.symbols.iter().filter(is_open).collect();
        for &(symbol, data) in &open {
            self.image.definitions[symbol] = match (&data.kind, data.linkage) {
                (_, Linkage::AvailableExternally) => Definition::Undefined,
                (&SymbolKind::Data { size, .. }, Linkage::Common) => Definition::Common { size },
                (&SymbolKind::Data { size, is_constant, contents: Some(ref contents) }, _) => {
                    self.variable(data, size.saturating_add(data.redzone), is_constant, contents)?
                }
                _ => Definition::Undefined,
            };
        }
        for &(symbol, data) in &open {
            if matches!(data.kind, SymbolKind::Alias(..) | SymbolKind::Indirect(_) | SymbolKind::Label(_)) {
                self.image.definitions[symbol] = self.derived(symbol)?;
            }
        }
        for &(symbol, data) in &open {
            if let (SymbolKind::Data { contents: Some(contents), .. }, Some(place)) =
                (&data.kind, self.image.place_of(symbol))
            {
                for reference in &contents.references {
                    self.reference(place.plus(reference.offset), reference).ok_or_else(|| {
                        Error::new(format!("no relocation can express the initial value of `{}`", data.name))
                    })?;
                }
            }
        }
        Ok(())
    }

    fn variable(
        &mut self,
        data: &SymbolData,
        size: u64,
        is_constant: bool,
        contents: &Contents,
    ) -> Result<Definition, Error> {
        let has_references = !contents.references.is_empty();
        let is_zero = !has_references && contents.bytes.iter().all(|&byte| byte == 0);
        let is_relocated_at_load = self.unit.relocatable != Relocatable::Static
            && contents.references.iter().any(|reference| reference.minus.is_none());
        let takes_no_room = is_zero && (data.section.is_none() || data.is_in_bss);
        let (name, class) = match (data.thread_local.is_some(), is_constant, takes_no_room) {
            (true, _, true) => (".tbss", Class::THREAD_ZEROS),
            (true, _, false) => (".tdata", Class::THREAD_DATA),
            (false, true, _) if is_relocated_at_load => (".data.rel.ro", Class::DATA),
            (false, true, _) => (".rodata", Class::CONSTANT),
            (false, false, true) => (".bss", Class::ZEROS),
            (false, false, false) => (".data", Class::DATA),
        };
        let length = contents.bytes.iter().position(|&byte| byte == 0).unwrap_or(contents.bytes.len());
        let is_string = name == ".rodata" && !has_references && length as u64 + 1 == size && data.align <= 1;
        let section = match &data.section {
            Some(name) => self.own_section(name, special_class(name).unwrap_or(class), data),
            None if is_string
                && data.is_mergeable
                && data.is_internal()
                && !data.is_retained
                && data.comdat.is_none() =>
            {
                self.image.section(".rodata.str1.1", Class::STRINGS)
            }
            None => self.default_section(name, class, data, self.options.data_sections),
        };
        let chosen = &self.image.sections[section];
        if chosen.class.is_zeros() && !is_zero {
            return Err(Error::new(format!("`{}` is not zero, so it cannot be in `{}`", data.name, chosen.name)));
        }
        let limit = if chosen.class.is_zeros() { i64::MAX as u64 } else { LARGEST_INITIALISED };
        if chosen.size().saturating_add(size) > limit {
            return Err(Error::new(format!("`{}` makes `{}` larger than {limit} bytes", data.name, chosen.name)));
        }
        // Two variables must have two addresses, even if they are empty.
        let room = if data.section.is_some() { size } else { size.max(1) };
        let place = self.image.place(section, data.align, &contents.bytes, room);
        let kind = if data.thread_local.is_some() { elf::STT_TLS } else { elf::STT_OBJECT };
        Ok(Definition::At { place, size, kind })
    }

    /// Defines a symbol by the one that it leads to.
    fn derived(&self, symbol: Symbol) -> Result<Definition, Error> {
        let (mut current, mut offset, mut own_kind) = (symbol, 0u64, None);
        for _ in 0..self.unit.symbols.len() {
            if let Definition::At { place, size, kind } = self.image.definitions[current] {
                let size = if own_kind.is_some() { 0 } else { size.saturating_sub(offset) };
                return Ok(Definition::At { place: place.plus(offset), size, kind: own_kind.unwrap_or(kind) });
            }
            match self.unit.symbols[current].kind {
                SymbolKind::Alias(other, more) => (current, offset) = (other, offset.wrapping_add_signed(more)),
                SymbolKind::Indirect(resolver) => (current, own_kind) = (resolver, Some(elf::STT_GNU_IFUNC)),
                // Its block is gone, so nothing jumps to it: any address will do.
                SymbolKind::Label(function) => (current, own_kind) = (function, Some(elf::STT_NOTYPE)),
                SymbolKind::Function | SymbolKind::Data { .. } => break,
            }
        }
        Err(Error::new(format!("`{}` stands for something that is not defined here", self.unit.symbols[symbol].name)))
    }

    fn reference(&mut self, at: Place, reference: &Reference) -> Option<()> {
        let &Reference { size, target, mut addend, minus, .. } = reference;
        let mut formula = Formula::Absolute;
        if let Some(minus) = minus {
            let minus = self.image.place_of(minus)?;
            if let Some(place) = self.image.place_of(target).filter(|place| place.section == minus.section) {
                let distance = place.offset.wrapping_sub(minus.offset).wrapping_add_signed(addend);
                self.image.sections[at.section].contents.patch(at.offset, distance, size);
                return Some(());
            }
            formula = (minus.section == at.section).then_some(Formula::Relative)?;
            addend += at.offset as i64 - minus.offset as i64;
        }
        let kind = self.image.facts.relocation(formula, size)?;
        let fixup = Fixup { offset: at.offset, kind, target: Target::Symbol(target), addend };
        self.image.sections[at.section].contents.fixups.push(fixup);
        Some(())
    }

    /// The linker marks a program as protected only if all its objects say that they are.
    fn protection_note(&mut self) {
        let Unit { marks_branch_targets, protects_returns, suits_guarded_stack, .. } = *self.unit;
        let features =
            u32::from(marks_branch_targets) | u32::from(protects_returns) << 1 | u32::from(suits_guarded_stack) << 2;
        let Some(property) = self.image.facts.protection_property.filter(|_| features != 0) else { return };
        let owner = u32::from_le_bytes(*b"GNU\0");
        // The sizes of the owner and of the contents, the type, the owner; one property with its size; padding.
        let words = [4, 16, elf::NT_GNU_PROPERTY_TYPE_0.0, owner, property, 4, features, 0];
        let bytes = words.map(u32::to_le_bytes).concat();
        let section = self.image.section(".note.gnu.property", Class::NOTE);
        self.image.place(section, 8, &bytes, bytes.len() as u64);
    }

    /// The linker sorts these sections by the priority in their names.
    fn function_list(&mut self, name: &str, class: Class, functions: &[(u32, Symbol)]) {
        for &(priority, function) in functions {
            let name = if priority == DEFAULT_PRIORITY { name.to_owned() } else { format!("{name}.{priority:05}") };
            // The initialiser of an inline variable is dropped with the variable.
            let section = self.image.section_in(&name, class, self.unit.symbols[function].comdat.as_deref());
            let mut entry = Chunk::default();
            entry.pointer(self.image.facts, Target::Symbol(function), 0);
            self.image.append(section, self.image.facts.address_size.into(), &entry);
        }
    }
}

fn special_class(name: &str) -> Option<Class> {
    let is_under = |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    SPECIAL_SECTIONS.iter().find(|(prefix, _)| is_under(*prefix)).map(|&(_, class)| class)
}
