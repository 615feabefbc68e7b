//! Spells an image as a relocatable ELF file.
//!
//! This uses `object`'s low-level writer, since its `Object` leaves a section's relocations out of its COMDAT group.

use crate::chunk::Target;
use crate::image::{Definition, Image, Place, Section, SectionId};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use ir::{Error, Linkage, SymbolData, Unit, Visibility};
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};
use object::{Endianness, elf};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// The symbol table, in no order yet.
struct Table<'a> {
    entries: Vec<TableEntry<'a>>,
    /// The entry that a relocation names for each symbol, and what it adds.
    targets: SecondaryMap<ir::Symbol, Option<(usize, i64)>>,
    of_section: SecondaryMap<SectionId, Option<usize>>,
    /// The entry that gives each group its name.
    signatures: Vec<usize>,
}

struct TableEntry<'a> {
    name: Cow<'a, str>,
    binding: elf::SymbolBind,
    kind: elf::SymbolType,
    visibility: Visibility,
    home: Home,
    value: u64,
    size: u64,
}

#[derive(Clone, Copy)]
enum Home {
    Section(SectionId),
    Special(elf::SymbolSection),
}

/// Where a section and its relocations are in the file.
struct Reserved {
    index: SectionIndex,
    relocations: Option<SectionIndex>,
}

pub fn write(unit: &Unit, image: &Image) -> Result<Vec<u8>, Error> {
    let table = Table::new(unit, image)?;
    let mut bytes = Vec::new();
    write_file(image, &table, &mut bytes).map_err(|error| Error::new(format!("cannot write the object: {error}")))?;
    Ok(bytes)
}

fn write_file(image: &Image, table: &Table, bytes: &mut Vec<u8>) -> object::write::Result<()> {
    let (facts, word) = (image.facts, u64::from(image.facts.address_size));
    // A section's name is the end of that of its relocations.
    let names: Vec<String> = image.sections.values().map(|it| format!(".rela{}", it.name.replace('\0', ""))).collect();
    let mut out = Writer::new(Endianness::Little, word == 8, bytes);

    // Every index and offset is reserved first. A group's header must come before those of its members.
    out.reserve_file_header();
    out.reserve_null_section_index();
    image.groups.iter().for_each(|_| _ = out.reserve_section_index());
    let (mut sections, mut members) = (PrimaryMap::<SectionId, _>::new(), vec![Vec::new(); image.groups.len()]);
    for section in image.sections.values() {
        let index = out.reserve_section_index();
        let relocations = (!section.contents.fixups.is_empty()).then(|| out.reserve_section_index());
        section.group.inspect(|&group| members[group].extend([index].into_iter().chain(relocations)));
        sections.push(Reserved { index, relocations });
    }
    let group_name = (!members.is_empty()).then(|| out.add_section_name(b".group"));
    let group_offsets: Vec<_> = members.iter().map(|members| out.reserve_comdat(members.len())).collect();
    let mut headers = Vec::new();
    for ((id, section), name) in image.sections.iter().zip(&names) {
        let relocations = sections[id].relocations.map(|_| out.add_section_name(name.as_bytes()));
        let name = out.add_section_name(&name.as_bytes()[".rela".len()..]);
        headers.push((name, relocations, out.reserve(section.contents.len(), file_align(section))));
    }

    let section_of =
        |entry: &TableEntry| if let Home::Section(id) = entry.home { Some(sections[id].index) } else { None };
    let mut order: Vec<usize> = (0..table.entries.len()).collect();
    order.sort_by_key(|&entry| table.entries[entry].binding != elf::STB_LOCAL);
    let locals = 1 + order.partition_point(|&entry| table.entries[entry].binding == elf::STB_LOCAL);
    let mut symbols = vec![(SymbolIndex(0), None); order.len()];
    out.reserve_null_symbol_index();
    for &number in &order {
        let entry = &table.entries[number];
        let name = (!entry.name.is_empty()).then(|| out.add_string(entry.name.as_bytes()));
        symbols[number] = (out.reserve_symbol_index(section_of(entry)), name);
    }
    let symbol_table = out.reserve_symtab_section_index();
    out.reserve_symtab();
    if out.symtab_shndx_needed() {
        out.reserve_symtab_shndx_section_index();
    }
    out.reserve_symtab_shndx();
    out.reserve_strtab_section_index();
    out.reserve_strtab()?;
    let counts = image.sections.values().map(|section| section.contents.fixups.len());
    let relocation_offsets: Vec<_> =
        counts.map(|count| if count == 0 { 0 } else { out.reserve_relocations(count, true) }).collect();
    out.reserve_shstrtab_section_index();
    out.reserve_shstrtab()?;
    out.reserve_section_headers();

    out.write_file_header(&file_header(image))?;
    for members in &members {
        out.write_comdat_header();
        members.iter().for_each(|&member| out.write_comdat_entry(member));
    }
    for section in image.sections.values() {
        out.write_align(file_align(section));
        out.write(&section.contents.bytes);
    }
    out.write_null_symbol();
    for &number in &order {
        let (st_name, entry) = (out.string_offset(symbols[number].1), &table.entries[number]);
        out.write_symbol(&entry.encoded(st_name, section_of(entry)));
    }
    out.write_symtab_shndx();
    out.write_strtab();
    for section in image.sections.values().filter(|section| !section.contents.fixups.is_empty()) {
        out.write_align_relocation();
        for fixup in &section.contents.fixups {
            let (entry, start) = table.target(fixup.target);
            let (r_sym, r_type) = (symbols[entry].0.0, elf::RelocationType(fixup.kind));
            out.write_relocation(
                true,
                &Rel { r_offset: fixup.offset, r_sym, r_type, r_addend: fixup.addend.wrapping_add(start) },
            );
        }
    }
    out.write_shstrtab();

    out.write_null_section_header();
    for ((members, offset), &signature) in members.iter().zip(group_offsets).zip(&table.signatures) {
        let name = group_name.expect("there is a group");
        out.write_comdat_section_header(name, symbol_table, symbols[signature].0, offset, members.len());
    }
    for ((id, section), (name, relocations, sh_offset)) in image.sections.iter().zip(headers) {
        let in_group = if section.group.is_some() { elf::SHF_GROUP.0 } else { 0 };
        let own = SectionHeader {
            sh_name: out.section_name_offset(Some(name)),
            sh_type: section.class.0,
            sh_flags: elf::SectionFlags(section.class.1.0 | in_group),
            sh_addr: 0,
            sh_offset,
            sh_size: section.size(),
            sh_link: 0,
            sh_info: 0,
            sh_addralign: section.align,
            sh_entsize: section.class.has(elf::SHF_STRINGS).into(),
        };
        out.write_section_header(&own);
        if relocations.is_some() {
            out.write_section_header(&SectionHeader {
                sh_name: out.section_name_offset(relocations),
                sh_type: elf::SHT_RELA,
                sh_flags: elf::SectionFlags(elf::SHF_INFO_LINK.0 | in_group),
                sh_offset: relocation_offsets[id.index()],
                sh_size: section.contents.fixups.len() as u64 * 3 * word,
                sh_link: symbol_table.0,
                sh_info: sections[id].index.0,
                sh_addralign: facts.address_size.into(),
                sh_entsize: 3 * word,
                ..own
            });
        }
    }
    out.write_symtab_section_header(locals as u32);
    out.write_symtab_shndx_section_header();
    out.write_strtab_section_header();
    out.write_shstrtab_section_header();
    Ok(())
}

/// What takes no room in the file needs no padding there.
fn file_align(section: &Section) -> u64 {
    if section.class.is_zeros() { 1 } else { section.align }
}

fn file_header(image: &Image) -> FileHeader {
    let is_indirect = |definition| matches!(definition, &Definition::At { kind: elf::STT_GNU_IFUNC, .. });
    let uses_extensions = image.definitions.values().any(is_indirect)
        || image.sections.values().any(|section| section.class.has(elf::SHF_GNU_RETAIN));
    FileHeader {
        os_abi: if uses_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine: image.facts.machine,
        e_entry: 0,
        e_flags: elf::FileFlags(image.facts.header_flags),
    }
}

impl<'a> Table<'a> {
    fn new(unit: &'a Unit, image: &'a Image) -> Result<Self, Error> {
        let file = TableEntry {
            kind: elf::STT_FILE,
            home: Home::Special(elf::SHN_ABS),
            ..TableEntry::local(unit.source_name.replace('\0', "").into(), None)
        };
        let mut table = Table {
            entries: vec![file],
            targets: SecondaryMap::new(),
            of_section: SecondaryMap::new(),
            signatures: Vec::new(),
        };
        let marks = mapping_symbols(image).chain(image.marks.iter().map(|(name, place)| (name.as_str(), *place)));
        table.entries.extend(marks.map(|(name, place)| TableEntry::local(name.into(), Some(place))));

        let mut by_name = FxHashMap::default();
        for (symbol, data, definition) in image.symbols(unit) {
            table.targets[symbol] = Some(match definition {
                Definition::At { place, kind, .. } if needs_no_name(data, kind, &image.sections[place.section]) => {
                    (table.section_entry(place.section), place.offset as i64)
                }
                _ if data.name.contains('\0') => {
                    return Err(Error::new(format!("{:?} is not a valid name", data.name)));
                }
                _ => {
                    if !image.groups.is_empty() && data.linkage != Linkage::Private {
                        by_name.insert(data.name.as_str(), table.entries.len());
                    }
                    (table.add(TableEntry::of(data, definition)), 0)
                }
            });
        }
        for fixup in image.sections.values().flat_map(|section| &section.contents.fixups) {
            if let Target::Section(section) = fixup.target {
                table.section_entry(section);
            }
        }
        // The group of a constructor's two variants is named after neither.
        for (name, &first) in &image.groups {
            let named = by_name.get(name.as_str()).copied();
            let signature = named.unwrap_or_else(|| {
                table.add(TableEntry::local(name.replace('\0', "").into(), Some(Place::start_of(first))))
            });
            table.signatures.push(signature);
        }
        Ok(table)
    }

    fn add(&mut self, entry: TableEntry<'a>) -> usize {
        self.entries.push(entry);
        self.entries.len() - 1
    }

    fn section_entry(&mut self, section: SectionId) -> usize {
        let new =
            || TableEntry { kind: elf::STT_SECTION, ..TableEntry::local("".into(), Some(Place::start_of(section))) };
        let entry = self.of_section[section].unwrap_or_else(|| self.add(new()));
        *self.of_section[section].insert(entry)
    }

    fn target(&self, target: Target) -> (usize, i64) {
        let found = match target {
            Target::Symbol(symbol) => self.targets[symbol],
            Target::Section(section) => self.of_section[section].map(|entry| (entry, 0)),
        };
        found.expect("whatever a relocation names is needed")
    }
}

/// A section of code holds its functions first, and then any variables that the source puts there.
fn mapping_symbols(image: &Image) -> impl Iterator<Item = (&str, Place)> {
    let is_code =
        |section: SectionId| image.facts.has_mapping_symbols && image.sections[section].class.has(elf::SHF_EXECINSTR);
    let code = image.sections.keys().filter(move |&section| is_code(section) && image.sections[section].size() > 0);
    let variables = image.definitions.values().filter_map(move |definition| match *definition {
        Definition::At { place, kind: elf::STT_OBJECT, .. } if is_code(place.section) => Some(("$d", place)),
        _ => None,
    });
    code.map(|section| ("$x", Place::start_of(section))).chain(variables)
}

/// The linker moves merged strings one by one, and finds thread-locals by their symbol's type.
fn needs_no_name(data: &SymbolData, kind: elf::SymbolType, section: &Section) -> bool {
    data.linkage == Linkage::Private
        && !matches!(kind, elf::STT_TLS | elf::STT_GNU_IFUNC)
        && !section.class.has(elf::SHF_MERGE)
}

impl<'a> TableEntry<'a> {
    fn local(name: Cow<'a, str>, place: Option<Place>) -> Self {
        let (home, value) =
            place.map_or((Home::Special(elf::SHN_UNDEF), 0), |it| (Home::Section(it.section), it.offset));
        TableEntry {
            name,
            binding: elf::STB_LOCAL,
            kind: elf::STT_NOTYPE,
            visibility: Visibility::Default,
            home,
            value,
            size: 0,
        }
    }

    fn of(data: &'a SymbolData, definition: Definition) -> Self {
        let (home, value, size, kind) = match definition {
            Definition::At { place, size, kind } => (Home::Section(place.section), place.offset, size, kind),
            Definition::Common { size } => {
                (Home::Special(elf::SHN_COMMON), data.align.max(1).into(), size, elf::STT_OBJECT)
            }
            _ if data.thread_local.is_some() => (Home::Special(elf::SHN_UNDEF), 0, 0, elf::STT_TLS),
            _ => (Home::Special(elf::SHN_UNDEF), 0, 0, elf::STT_NOTYPE),
        };
        let binding = match definition {
            _ if definition.is_weak(data) => elf::STB_WEAK,
            Definition::At { .. } | Definition::Common { .. } if data.is_internal() => elf::STB_LOCAL,
            _ => elf::STB_GLOBAL,
        };
        let name = if data.linkage == Linkage::Private {
            format!(".L{}", data.name).into()
        } else {
            data.name.as_str().into()
        };
        TableEntry { name, binding, kind, visibility: data.visibility, home, value, size }
    }

    fn encoded(&self, st_name: u32, section: Option<SectionIndex>) -> Sym {
        let visibility = match self.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        Sym {
            st_name,
            section: section.map(|index| index.0),
            st_info: elf::SymbolInfo::new(self.binding, self.kind),
            st_other: elf::SymbolOther(0).with_visibility(visibility),
            st_shndx: if let Home::Special(index) = self.home { index } else { elf::SHN_UNDEF },
            st_value: self.value,
            st_size: self.size,
        }
    }
}
