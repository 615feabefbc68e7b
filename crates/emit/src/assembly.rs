//! Spells an image as text for the GNU assembler.
//!
//! Instructions assemble to the lengths that they were encoded with, so all tables keep their offsets and are
//! printed as data.

use crate::Compiled;
use crate::arch::Formula;
use crate::chunk::{Fixup, Target};
use crate::image::{Class, Definition, Image, Place, Section, SectionId};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use ir::{Error, Linkage, Symbol, SymbolData, Unit, Visibility};
use object::elf;
use rayon::prelude::*;

/// Text that stands at an offset of a section, for this many bytes.
struct Mark {
    offset: u64,
    covers: u64,
    text: String,
}

struct Printer<'a> {
    unit: &'a Unit,
    image: &'a Image,
    names: SecondaryMap<Symbol, String>,
}

pub fn write(unit: &Unit, functions: &[Compiled], image: &Image) -> Result<Vec<u8>, Error> {
    let mut text = format!("\t.file {}\n{}\n", quoted(unit.source_name.as_bytes()), unit.asm);
    let mut printer = Printer { unit, image, names: SecondaryMap::new() };
    let mut marks: Vec<Vec<Mark>> = image.sections.values().map(|_| Vec::new()).collect();
    let mut mark = |place: Place, covers, text| {
        marks[place.section.index()].push(Mark { offset: place.offset, covers, text });
    };
    let mut is_compiled = EntitySet::new();
    is_compiled.extend(functions.iter().map(|function| function.symbol));
    for (symbol, data, definition) in image.symbols(unit) {
        let name = data.assembly_name();
        let directives = declaration(&name, data, definition, is_compiled.contains(symbol).then_some(symbol));
        match definition {
            Definition::At { place, .. } if place.offset <= image.sections[place.section].size() => {
                mark(place, 0, format!("{directives}{name}:\n"))
            }
            Definition::At { place, .. } => {
                let start = printer.section_start(place.section);
                text += &format!("{directives}\t.set {name}, {start}{:+}\n", place.offset as i64);
            }
            _ => text += &directives,
        }
        printer.names[symbol] = name;
    }
    image.marks.iter().for_each(|(name, place)| mark(*place, 0, format!("\"{name}\":\n")));
    for function in functions {
        let Some(code) = image.place_of(function.symbol) else { continue };
        let (number, encoded) = (function.symbol.index(), &function.encoded);
        if let Some(pool) = image.pools[function.symbol] {
            mark(pool, 0, format!(".Lpool{number}:\n"));
        }
        if let Some(area) = image.exception_areas[function.symbol].filter(|_| encoded.is_unwound_by_listing) {
            mark(area.personality, 0, format!(".Lpersonality{number}:\n"));
            mark(area.table, 0, format!(".Lexcept{number}:\n"));
        }
        mark(code, 0, format!(".Lcode{number}:\n"));
        mark(code.plus(encoded.code.len() as u32), 0, format!(".Lend{number}:\n"));
        for (offset, comment) in printer.line_comments(function) {
            mark(code.plus(offset), 0, comment);
        }
        let ends = encoded.listing.iter().skip(1).map(|next| next.0).chain([encoded.code.len() as u32]);
        for ((offset, instruction), end) in encoded.listing.iter().zip(ends) {
            let mut text = format!("\t{instruction}\n");
            if let Some(area) = image.exception_areas[function.symbol].filter(|_| instruction == ".cfi_startproc") {
                let [personality, table] = [area.personality, area.table]
                    .map(|it| format!("{}+{}", printer.section_start(it.section), it.offset));
                text += &format!("\t.cfi_personality {}, {personality}\n", crate::exceptions::INDIRECT.0);
                text += &format!("\t.cfi_lsda {}, {table}\n", (gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4).0);
            }
            mark(code.plus(*offset), (end - offset).into(), text);
        }
    }
    let sections = marks.into_par_iter().enumerate().map(|(id, marks)| printer.section(SectionId::new(id), marks));
    for section in sections.collect::<Vec<_>>() {
        text += &section?;
    }
    Ok(text.into_bytes())
}

/// The assembler measures a `compiled` function itself.
fn declaration(name: &str, data: &SymbolData, definition: Definition, compiled: Option<Symbol>) -> String {
    let mut text = String::new();
    match data.linkage {
        Linkage::Private | Linkage::Internal => {}
        _ if definition.is_weak(data) => text += &format!("\t.weak {name}\n"),
        _ if definition == Definition::Undefined => {}
        _ => text += &format!("\t.globl {name}\n"),
    }
    match data.visibility {
        Visibility::Default => {}
        Visibility::Hidden => text += &format!("\t.hidden {name}\n"),
        Visibility::Protected => text += &format!("\t.protected {name}\n"),
    }
    match definition {
        Definition::Common { size } => text += &format!("\t.comm {name}, {size}, {}\n", data.align.max(1)),
        Definition::At { size, kind, .. } if kind != elf::STT_NOTYPE => {
            let kind = match kind {
                elf::STT_FUNC => "function",
                elf::STT_GNU_IFUNC => "gnu_indirect_function",
                _ => "object",
            };
            let size = compiled.map_or(size.to_string(), |it| format!(".Lend{0}-.Lcode{0}", it.index()));
            text += &format!("\t.type {name}, @{kind}\n\t.size {name}, {size}\n");
        }
        _ => {}
    }
    text
}

impl Printer<'_> {
    fn line_comments(&self, function: &Compiled) -> impl Iterator<Item = (u32, String)> {
        let rows = function.description.iter().flat_map(|description| &description.rows);
        rows.filter(|row| row.is_stop).map(|row| {
            let file = self.unit.source.files[row.file].name.escape_ascii();
            (row.offset, format!("\t{} {file}:{}\n", self.image.facts.comment, row.line))
        })
    }

    fn section(&self, id: SectionId, mut marks: Vec<Mark>) -> Result<String, Error> {
        let section = &self.image.sections[id];
        // GNU `as` warns of any other way to write this one.
        if section.name == ".comment" {
            return Ok(format!("\n\t.ident {}\n", quoted(crate::IDENTITY.as_bytes())));
        }
        let mut listed: Vec<_> = marks.iter().map(|mark| mark.offset..mark.offset + mark.covers).collect();
        listed.retain(|range| !range.is_empty());
        for fixup in &section.contents.fixups {
            let next = listed.partition_point(|range| range.end <= fixup.offset);
            if !listed.get(next).is_some_and(|range| range.contains(&fixup.offset)) {
                marks.push(self.field(section, fixup)?);
            }
        }
        marks.sort_by_key(|mark| (mark.offset, mark.covers != 0));

        let mut text = format!("\n\t.section {}\n\t.balign {}\n.L{id}:\n", heading(self.image, section), section.align);
        let mut position = 0;
        for mark in marks {
            if mark.offset > position {
                data(&mut text, section, position, mark.offset);
            }
            if mark.offset < position {
                // A label inside a field or an instruction.
                let label = mark.text.replace(":\n", &format!(" = .L{id}+{}\n", mark.offset));
                text += &label;
            } else {
                text += &mark.text;
                position = mark.offset + mark.covers;
            }
        }
        data(&mut text, section, position, section.size());
        Ok(text)
    }

    fn field(&self, section: &Section, fixup: &Fixup) -> Result<Mark, Error> {
        let (formula, size) = self.image.facts.meaning(fixup.kind).ok_or_else(|| {
            Error::new(format!("relocation type {} in `{}` has no form in assembly", fixup.kind, section.name))
        })?;
        let target = match fixup.target {
            Target::Symbol(symbol) => self.names[symbol].clone(),
            Target::Section(section) => self.section_start(section),
        };
        let addend = if fixup.addend == 0 { String::new() } else { format!("{:+}", fixup.addend) };
        let value = match formula {
            Formula::Absolute => format!("{target}{addend}"),
            Formula::Relative => format!("{target}{addend}-."),
            Formula::ThreadOffset => format!("{target}@dtpoff{addend}"),
        };
        let directive = if size == 1 { ".byte".to_owned() } else { format!(".{size}byte") };
        Ok(Mark { offset: fixup.offset, covers: size.into(), text: format!("\t{directive} {value}\n") })
    }

    /// Only an offset from the section's own symbol follows a string that the linker merges.
    fn section_start(&self, id: SectionId) -> String {
        let section = &self.image.sections[id];
        if section.class.has(elf::SHF_MERGE) { section.name.clone() } else { format!(".L{id}") }
    }
}

fn heading(image: &Image, section: &Section) -> String {
    let letters = [
        (elf::SHF_ALLOC, 'a'),
        (elf::SHF_WRITE, 'w'),
        (elf::SHF_EXECINSTR, 'x'),
        (elf::SHF_EXCLUDE, 'e'),
        (elf::SHF_MERGE, 'M'),
        (elf::SHF_STRINGS, 'S'),
        (elf::SHF_TLS, 'T'),
        (elf::SHF_GNU_RETAIN, 'R'),
    ];
    let flags: String = letters.iter().filter(|(flag, _)| section.class.has(*flag)).map(|entry| entry.1).collect();
    let kind = match section.class.0 {
        elf::SHT_NOBITS => "nobits",
        elf::SHT_NOTE => "note",
        elf::SHT_PREINIT_ARRAY => "preinit_array",
        elf::SHT_INIT_ARRAY => "init_array",
        elf::SHT_FINI_ARRAY => "fini_array",
        kind if kind == Class::LIBRARIES.0 => &format!("{:#x},1", kind.0),
        _ if section.class.has(elf::SHF_MERGE) => "progbits,1",
        _ => "progbits",
    };
    let name = quoted(section.name.as_bytes());
    match section.group.and_then(|group| image.groups.get_index(group)) {
        Some((group, _)) => format!("{name},\"{flags}G\",@{kind},{},comdat", quoted(group.as_bytes())),
        None => format!("{name},\"{flags}\",@{kind}"),
    }
}

/// Prints a part of a section that holds no relocation.
fn data(text: &mut String, section: &Section, start: u64, end: u64) {
    const PER_LINE: usize = 16;
    if start == end {
        return;
    }
    if section.class.is_zeros() {
        return *text += &format!("\t.zero {}\n", end - start);
    }
    let mut bytes = &section.contents.bytes[start as usize..end as usize];
    if section.class.has(elf::SHF_STRINGS) {
        for string in bytes.split_inclusive(|&byte| byte == 0) {
            *text += &format!("\t.ascii {}\n", quoted(string));
        }
        return;
    }
    while !bytes.is_empty() {
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        let taken = if zeros >= PER_LINE {
            *text += &format!("\t.zero {zeros}\n");
            zeros
        } else {
            let line: Vec<String> = bytes.iter().take(PER_LINE).map(u8::to_string).collect();
            *text += &format!("\t.byte {}\n", line.join(","));
            line.len()
        };
        bytes = &bytes[taken..];
    }
}

fn quoted(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}
