//! Spells an image as a relocatable ELF file.

use crate::chunk::Target;
use crate::image::{Definition, Image, Place, Section, SectionId};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::{Error, Linkage, SymbolData, Unit, Visibility};
use object::write::{self, Object, SymbolSection};
use object::{BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionFlags, SectionKind};
use object::{SymbolFlags, SymbolKind, SymbolScope, elf};

type Sections = PrimaryMap<SectionId, write::SectionId>;

pub fn write(unit: &Unit, image: &Image) -> Result<Vec<u8>, Error> {
    let failed = |error| Error::new(format!("cannot write the object: {error}"));
    let mut object = Object::new(BinaryFormat::Elf, image.facts.architecture, Endianness::Little);
    let is_indirect = |definition| matches!(definition, &Definition::At { kind: elf::STT_GNU_IFUNC, .. });
    let uses_extensions = image.definitions.values().any(is_indirect)
        || image.sections.values().any(|section| section.class.has(elf::SHF_GNU_RETAIN));
    let os_abi = if uses_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
    object.flags = FileFlags::Elf { os_abi, abi_version: 0, e_flags: elf::FileFlags(image.facts.header_flags) };
    object.add_file_symbol(unit.source_name.replace('\0', "").into_bytes());
    let sections: Sections = image.sections.values().map(|section| add_section(&mut object, section)).collect();
    if image.facts.has_mapping_symbols {
        add_mapping_symbols(&mut object, image, &sections);
    }

    // What a relocation names for each symbol, and what it adds.
    let mut targets = SecondaryMap::new();
    for (symbol, data, definition) in image.symbols(unit) {
        targets[symbol] = Some(match definition {
            Definition::At { place, kind, .. } if needs_no_name(data, kind, &image.sections[place.section]) => {
                (object.section_symbol(sections[place.section]), place.offset as i64)
            }
            _ if data.name.contains('\0') => return Err(Error::new(format!("{:?} is not a valid name", data.name))),
            _ => (object.add_symbol(table_entry(data, definition, &sections)), 0),
        });
    }
    for (id, section) in &image.sections {
        for fixup in &section.contents.fixups {
            let (symbol, start) = match fixup.target {
                Target::Symbol(symbol) => targets[symbol].expect("whatever a relocation names is needed"),
                Target::Section(section) => (object.section_symbol(sections[section]), 0),
            };
            let flags = RelocationFlags::Elf { r_type: elf::RelocationType(fixup.kind) };
            let addend = fixup.addend.wrapping_add(start);
            let relocation = write::Relocation { offset: fixup.offset, symbol, addend, flags };
            object.add_relocation(sections[id], relocation).map_err(failed)?;
        }
    }
    object.write().map_err(failed)
}

fn add_section<'a>(object: &mut Object<'a>, section: &'a Section) -> write::SectionId {
    let kind = match section.class {
        class if class.is_zeros() => SectionKind::UninitializedData,
        class if class.has(elf::SHF_STRINGS) => SectionKind::OtherString,
        _ => SectionKind::Other,
    };
    let id = object.add_section(Vec::new(), section.name.replace('\0', "").into_bytes(), kind);
    object.section_mut(id).flags = SectionFlags::Elf { sh_type: section.class.0, sh_flags: section.class.1 };
    if section.class.is_zeros() {
        object.append_section_bss(id, section.zeros, section.align);
    } else {
        object.set_section_data(id, &section.contents.bytes[..], section.align);
    }
    id
}

/// A section of code holds its functions first, and then any variables that the source puts there.
fn add_mapping_symbols(object: &mut Object, image: &Image, sections: &Sections) {
    let is_code = |section: SectionId| image.sections[section].class.has(elf::SHF_EXECINSTR);
    let code = image.sections.keys().filter(|&section| is_code(section) && image.sections[section].size() > 0);
    let variables = image.definitions.values().filter_map(|definition| match *definition {
        Definition::At { place, kind: elf::STT_OBJECT, .. } if is_code(place.section) => Some(("$d", place)),
        _ => None,
    });
    for (name, place) in code.map(|section| ("$x", Place::start_of(section))).chain(variables) {
        let data = SymbolData { linkage: Linkage::Internal, ..SymbolData::external_function(name) };
        object.add_symbol(table_entry(&data, Definition::At { place, size: 0, kind: elf::STT_NOTYPE }, sections));
    }
}

/// The linker moves merged strings one by one, and finds thread-locals by their symbol's type.
fn needs_no_name(data: &SymbolData, kind: elf::SymbolType, section: &Section) -> bool {
    data.linkage == Linkage::Private
        && !matches!(kind, elf::STT_TLS | elf::STT_GNU_IFUNC)
        && !section.class.has(elf::SHF_MERGE)
}

fn table_entry(data: &SymbolData, definition: Definition, sections: &Sections) -> write::Symbol {
    let (section, value, size, kind) = match definition {
        Definition::At { place, size, kind } => {
            (SymbolSection::Section(sections[place.section]), place.offset, size, kind)
        }
        Definition::Common { size } => (SymbolSection::Common, data.align.max(1).into(), size, elf::STT_OBJECT),
        _ if data.thread_local.is_some() => (SymbolSection::Undefined, 0, 0, elf::STT_TLS),
        _ => (SymbolSection::Undefined, 0, 0, elf::STT_NOTYPE),
    };
    let (binding, scope) = match data.linkage {
        _ if data.is_internal() && definition != Definition::Undefined => (elf::STB_LOCAL, SymbolScope::Compilation),
        Linkage::Weak => (elf::STB_WEAK, SymbolScope::Dynamic),
        _ => (elf::STB_GLOBAL, SymbolScope::Dynamic),
    };
    let visibility = match data.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    };
    let flags = SymbolFlags::Elf {
        st_info: elf::SymbolInfo::new(binding, kind),
        st_other: elf::SymbolOther(0).with_visibility(visibility),
    };
    let prefix = if data.linkage == Linkage::Private { ".L" } else { "" };
    let name = [prefix, &data.name].concat().into_bytes();
    write::Symbol { name, value, size, kind: SymbolKind::Unknown, scope, weak: false, section, flags }
}
