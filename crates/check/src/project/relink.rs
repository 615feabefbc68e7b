//! Works out how a program was linked when only its compilations are known: its symbols tell which objects it is made
//! of, and its dynamic section which libraries it needs.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::read::elf::{Dyn, ElfFile64, FileHeader, ProgramHeader};
use object::{Endianness, Object, ObjectSymbol, SymbolKind, elf};

use super::Invocation;
use crate::build::plan::joined;

/// What tells one object from another in a program.
pub struct Member {
    pub object: PathBuf,
    files: BTreeSet<Vec<u8>>,
    /// With their sizes, so that another program's `main` does not pass for this one's.
    definitions: BTreeSet<(Vec<u8>, u64)>,
    is_for_library: bool,
}

impl Member {
    /// The objects of the compilations, as far as they exist and hold machine code.
    pub fn all(compilations: &[Invocation]) -> Vec<Member> {
        let read = |compilation: &Invocation| {
            let object = compilation.object_of(compilation.inputs().next()?);
            let image = std::fs::read(&object).ok()?;
            let elf = ElfFile64::<Endianness>::parse(&*image).ok()?;
            let strong = elf.symbols().filter(|it| it.is_global() && !it.is_weak());
            let (files, definitions) = (files(&elf), definitions(strong));
            Some(Member { object, files, definitions, is_for_library: compilation.has(&["-fPIC", "-fpic"]) })
        };
        compilations.iter().filter_map(read).collect()
    }
}

/// A command that links the same program or library again. `None` for any other kind of file.
pub fn link_command(file: &Path, members: &[Member], clang: &Path, libraries: &[OsString]) -> Option<Invocation> {
    let image = std::fs::read(file).ok()?;
    let elf = ElfFile64::<Endianness>::parse(&*image).ok()?;
    let endian = elf.endian();
    let has_segment = |kind| elf.elf_program_headers().iter().any(|header| header.p_type(endian) == kind);
    let is_movable = elf.elf_header().e_type(endian) == elf::ET_DYN;
    let is_library = is_movable && !has_segment(elf::PT_INTERP);
    let (files, mut unclaimed) = (files(&elf), definitions(elf.symbols()));
    let mut arguments: Vec<OsString> = Vec::new();
    // A source may be compiled twice, for a shared library and for a static one.
    let (apt, others): (Vec<_>, Vec<_>) = members.iter().partition(|member| member.is_for_library == is_library);
    for member in apt.into_iter().chain(others) {
        // The linker may have dropped an unused function, or the name of a file that has no local symbols.
        let is_named = member.files.is_subset(&files);
        let found = member.definitions.intersection(&unclaimed).count();
        let clashes = || member.definitions.iter().any(|it| !unclaimed.contains(it) && it.0 == b"main");
        if found > 0 && (is_named || found == member.definitions.len()) && !clashes() {
            unclaimed.retain(|symbol| !member.definitions.contains(symbol));
            arguments.push(member.object.clone().into());
        }
    }
    arguments.extend(libraries.iter().cloned());
    arguments.extend(match () {
        () if is_library => ["-shared", "-fPIC"].map(OsString::from),
        () if !has_segment(elf::PT_DYNAMIC) => ["-static", "-lm"].map(OsString::from),
        () => ["-rdynamic", if is_movable { "-pie" } else { "-no-pie" }].map(OsString::from),
    });
    arguments.extend(dynamic_flags(&elf, file).unwrap_or_default());
    arguments.extend(["-o".into(), file.into()]);
    Some(Invocation { directory: file.parent()?.to_owned(), program: clang.to_owned(), arguments })
}

fn dynamic_flags(elf: &ElfFile64<Endianness>, file: &Path) -> Option<Vec<OsString>> {
    let (endian, sections) = (elf.endian(), elf.elf_section_table());
    let (entries, strings) = sections.dynamic(endian, elf.data()).ok()??;
    let strings = sections.strings(endian, elf.data(), strings).ok()?;
    let mut flags = vec![joined("-L", file.parent()?)];
    for entry in entries {
        let Ok(text) = entry.string(endian, strings).map(OsStr::from_bytes) else { continue };
        match entry.d_tag(endian) {
            elf::DT_NEEDED if text.as_bytes().contains(&b'/') => flags.push(text.to_owned()),
            elf::DT_NEEDED if !text.as_bytes().starts_with(b"ld-linux") => flags.push(joined("-l:", text)),
            elf::DT_SONAME => flags.push(joined("-Wl,-soname,", text)),
            elf::DT_RPATH | elf::DT_RUNPATH => {
                flags.push(joined("-Wl,-rpath,", text));
                let expanded = text.to_string_lossy().replace("$ORIGIN", &file.parent()?.to_string_lossy());
                flags.extend(expanded.split(':').filter(|it| !it.is_empty()).map(|directory| joined("-L", directory)));
            }
            _ => {}
        }
    }
    Some(flags)
}

fn files(elf: &ElfFile64<Endianness>) -> BTreeSet<Vec<u8>> {
    let files = elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::File);
    files.filter_map(|symbol| Some(symbol.name_bytes().ok()?.to_vec())).collect()
}

fn definitions<'a>(symbols: impl Iterator<Item = impl ObjectSymbol<'a>>) -> BTreeSet<(Vec<u8>, u64)> {
    let defined = symbols.filter(|symbol| !symbol.is_undefined());
    defined.filter_map(|symbol| Some((symbol.name_bytes().ok()?.to_vec(), symbol.size()))).collect()
}
