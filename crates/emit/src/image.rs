//! What an object file holds, apart from how it is spelled: sections, symbols and relocations.

use crate::arch::Facts;
use crate::chunk::Chunk;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use indexmap::IndexMap;
use ir::{Linkage, Symbol, SymbolData};
use object::elf;
use rustc_hash::{FxBuildHasher, FxHashMap};

body::entities! {
    SectionId "section";
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Place {
    pub section: SectionId,
    pub offset: u64,
}

impl Place {
    pub fn start_of(section: SectionId) -> Place {
        Place { section, offset: 0 }
    }

    pub fn plus(self, bytes: impl Into<u64>) -> Place {
        Place { offset: self.offset.wrapping_add(bytes.into()), ..self }
    }
}

/// A section's ELF type and flags.
#[derive(Clone, Copy)]
pub struct Class(pub elf::SectionType, pub elf::SectionFlags);

impl Class {
    const fn new(ty: elf::SectionType, flags: u64) -> Class {
        Class(ty, elf::SectionFlags(flags))
    }

    const WRITABLE: u64 = elf::SHF_ALLOC.0 | elf::SHF_WRITE.0;
    const MERGED: u64 = elf::SHF_MERGE.0 | elf::SHF_STRINGS.0;

    pub const CODE: Class = Class::new(elf::SHT_PROGBITS, elf::SHF_ALLOC.0 | elf::SHF_EXECINSTR.0);
    pub const CONSTANT: Class = Class(elf::SHT_PROGBITS, elf::SHF_ALLOC);
    pub const STRINGS: Class = Class::new(elf::SHT_PROGBITS, elf::SHF_ALLOC.0 | Self::MERGED);
    pub const DATA: Class = Class::new(elf::SHT_PROGBITS, Self::WRITABLE);
    pub const ZEROS: Class = Class::new(elf::SHT_NOBITS, Self::WRITABLE);
    pub const THREAD_DATA: Class = Class::new(elf::SHT_PROGBITS, Self::WRITABLE | elf::SHF_TLS.0);
    pub const THREAD_ZEROS: Class = Class::new(elf::SHT_NOBITS, Self::WRITABLE | elf::SHF_TLS.0);
    pub const PRECONSTRUCTORS: Class = Class::new(elf::SHT_PREINIT_ARRAY, Self::WRITABLE);
    pub const CONSTRUCTORS: Class = Class::new(elf::SHT_INIT_ARRAY, Self::WRITABLE);
    pub const DESTRUCTORS: Class = Class::new(elf::SHT_FINI_ARRAY, Self::WRITABLE);
    pub const NOTE: Class = Class(elf::SHT_NOTE, elf::SHF_ALLOC);
    pub const UNLOADED: Class = Class::new(elf::SHT_PROGBITS, 0);
    pub const UNLOADED_STRINGS: Class = Class::new(elf::SHT_PROGBITS, Self::MERGED);
    /// The names of libraries that the linker should add.
    pub const LIBRARIES: Class = Class::new(elf::SectionType(0x6fff_4c04), Self::MERGED);

    /// The linker keeps a retained section even if nothing refers to it.
    pub fn retained_if(self, is_retained: bool) -> Class {
        Class::new(self.0, self.1.0 | if is_retained { elf::SHF_GNU_RETAIN.0 } else { 0 })
    }

    pub fn has(self, flag: elf::SectionFlags) -> bool {
        self.1.0 & flag.0 != 0
    }

    pub fn is_zeros(self) -> bool {
        self.0 == elf::SHT_NOBITS
    }
}

pub struct Section {
    pub name: String,
    pub class: Class,
    pub align: u64,
    pub contents: Chunk,
    /// The size of a section of zeros, which has no contents.
    pub zeros: u64,
    /// Its position in [`Image::groups`].
    pub group: Option<usize>,
}

impl Section {
    pub fn size(&self) -> u64 {
        self.contents.len() + self.zeros
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Definition {
    /// Nothing needs the symbol, so the object does not name it.
    #[default]
    Absent,
    Undefined,
    Common {
        size: u64,
    },
    At {
        place: Place,
        size: u64,
        kind: elf::SymbolType,
    },
}

impl Definition {
    /// Whether the object marks the symbol as weak. An inline function that it lacks must be found in another.
    pub fn is_weak(self, data: &SymbolData) -> bool {
        data.linkage == Linkage::Weak || (data.has_equivalents() && self != Definition::Undefined)
    }
}

pub struct Image {
    pub facts: &'static Facts,
    pub sections: PrimaryMap<SectionId, Section>,
    by_name: FxHashMap<(String, Option<usize>), SectionId>,
    /// The COMDAT groups by name, each with its first section.
    pub groups: IndexMap<String, SectionId, FxBuildHasher>,
    /// Local symbols that nothing refers to.
    pub marks: Vec<(String, Place)>,
    pub definitions: SecondaryMap<Symbol, Definition>,
    /// Library routines that the unit does not declare. They are numbered after its symbols.
    pub routines: Vec<SymbolData>,
    /// Where each function's jump tables and constants are.
    pub pools: SecondaryMap<Symbol, Option<Place>>,
    pub exception_areas: SecondaryMap<Symbol, Option<crate::exceptions::Area>>,
}

impl Image {
    pub fn new(facts: &'static Facts) -> Image {
        Image {
            facts,
            sections: PrimaryMap::new(),
            by_name: FxHashMap::default(),
            groups: IndexMap::default(),
            marks: Vec::new(),
            definitions: SecondaryMap::new(),
            routines: Vec::new(),
            pools: SecondaryMap::new(),
            exception_areas: SecondaryMap::new(),
        }
    }

    /// Finds or makes a section. It gets every flag that any of its contents asks for.
    pub fn section(&mut self, name: &str, class: Class) -> SectionId {
        self.section_in(name, class, None)
    }

    /// As [`Image::section`], in the COMDAT group of this name.
    pub fn section_in(&mut self, name: &str, class: Class, comdat: Option<&str>) -> SectionId {
        let group = comdat.map(|comdat| {
            self.groups
                .get_index_of(comdat)
                .unwrap_or_else(|| self.groups.insert_full(comdat.to_owned(), self.sections.next_key()).0)
        });
        let new = || Section { name: name.to_owned(), class, align: 1, contents: Chunk::default(), zeros: 0, group };
        let id = *self.by_name.entry((name.to_owned(), group)).or_insert_with(|| self.sections.push(new()));
        self.sections[id].class.1.0 |= class.1.0;
        id
    }

    /// Adds `size` bytes to a section: `bytes`, then zeros.
    pub fn place(&mut self, id: SectionId, align: u32, bytes: &[u8], size: u64) -> Place {
        let section = &mut self.sections[id];
        let align = u64::from(align.max(1));
        section.align = section.align.max(align);
        let offset = section.size().next_multiple_of(align);
        if section.class.is_zeros() {
            section.zeros = offset + size;
        } else {
            let padding = if section.class.has(elf::SHF_EXECINSTR) { self.facts.padding } else { 0 };
            section.contents.bytes.resize(offset as usize, padding);
            section.contents.extend(bytes);
            section.contents.bytes.resize((offset + size) as usize, 0);
        }
        Place { section: id, offset }
    }

    pub fn append(&mut self, id: SectionId, align: u32, chunk: &Chunk) {
        self.place(id, align, &[], 0);
        self.sections[id].contents.append(chunk);
    }

    pub fn place_of(&self, symbol: Symbol) -> Option<Place> {
        match self.definitions[symbol] {
            Definition::At { place, .. } => Some(place),
            _ => None,
        }
    }

    /// The symbols that the object names.
    pub fn symbols<'a>(&'a self, unit: &'a ir::Unit) -> impl Iterator<Item = (Symbol, &'a SymbolData, Definition)> {
        let all = (0..).map(Symbol::from_u32).zip(unit.symbols.values().chain(&self.routines));
        all.map(|(symbol, data)| (symbol, data, self.definitions[symbol])).filter(|entry| entry.2 != Definition::Absent)
    }
}
