//! Writes DWARF 5, or 4 if the unit asks for it.
//!
//! Each function's entries, lists and lines are made in parallel, as bytes that name what they refer to by key.
//! What remains is to join them, and to add the types and declarations that turn out to be wanted.

mod entries;
mod expression;
mod functions;
mod globals;
mod lines;
mod lists;
mod macros;
mod nesting;
pub mod probe;
mod split;
mod tree;

use crate::arch::Facts;
use crate::chunk::{Chunk, Target};
use crate::image::{Class, Image, Place, SectionId};
use crate::{Compiled, Options};
use body::Symbol;
use body::source::{self, Declaration, Entry, GlobalIndex, Scope, Source};
use cranelift_entity::{EntityRef, SecondaryMap};
use debug::RegionKind;
use gimli::constants::*;
use lines::Files;
use lists::Lists;
use nesting::Nesting;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use tree::Tree;

/// What the writers of all functions share.
struct Context<'a> {
    unit: &'a ir::Unit,
    source: &'a Source,
    image: &'a Image,
    facts: &'static Facts,
    version: u16,
    is_split: bool,
    has_variables: bool,
    files: Files<'a>,
    is_inlined: SecondaryMap<Scope, bool>,
    /// Whether a type is or leads to a variable-length array.
    is_variable: SecondaryMap<Entry, bool>,
    statics: FxHashMap<Scope, Vec<GlobalIndex>>,
    nesting: Nesting,
    /// If the linker is meant to drop unused symbols: those that each section keeps alive.
    kept_alive: Option<FxHashSet<(SectionId, Symbol)>>,
}

/// The debug information of a function, or of several that were joined.
#[derive(Default)]
struct Part<'a> {
    tree: Tree<'a>,
    lists: Lists,
    lines: Chunk,
}

pub fn add(image: &mut Image, unit: &ir::Unit, functions: &[Compiled], options: Options) {
    let Some(header) = &unit.source.unit else { return };
    let is_split = options.split_file.is_some();
    let version = if header.dwarf_version == 4 && !is_split { 4 } else { 5 };
    let names = match version {
        4 => [".debug_loc", ".debug_ranges", ".debug_macinfo"],
        _ => [".debug_loclists", ".debug_rnglists", ".debug_macro"],
    };
    let [info, abbreviations, lines, address_ranges, locations, ranges] =
        [".debug_info", ".debug_abbrev", ".debug_line", ".debug_aranges", names[0], names[1]]
            .map(|name| image.section(name, Class::UNLOADED));
    let strings = image.section(".debug_str", Class::UNLOADED_STRINGS);
    let macros = (!unit.source.macros.is_empty()).then(|| match is_split {
        true => image.section(".debug_macro.dwo", split::EXCLUDED),
        false => image.section(names[2], Class::UNLOADED),
    });
    let split = options.split_file.map(|file| split::Split::new(image, file));

    let context = &Context::new(image, unit, header, version, functions, options);
    let described: Vec<_> = functions
        .iter()
        .filter_map(|function| Some((function, function.description.as_ref()?, image.place_of(function.symbol)?)))
        .collect();
    let parts = described
        .par_iter()
        .map(|&(function, description, start)| functions::describe(context, function, description, start))
        .collect();
    let code: Vec<_> = described.iter().map(|entry| (entry.2, entry.0.encoded.code.len() as u64)).collect();

    let mut whole = Part { lists: Lists::with_headers(context), ..Part::default() };
    if is_split {
        open_unit(context, &mut whole.tree, header, DW_UT_split_compile, Place::start_of(abbreviations));
    } else {
        open_unit(context, &mut whole.tree, header, DW_UT_compile, Place::start_of(abbreviations));
        place_unit(context, &mut whole, &code, Place::start_of(lines));
    }
    if let Some(macros) = macros {
        let attribute = if version == 4 { DW_AT_macro_info } else { DW_AT_macros };
        whole.tree.section_offset(context.facts, attribute, Place::start_of(macros));
    }
    nesting::write_unit(context, header, &mut whole, parts);
    whole.tree.end();

    let mut written = whole.tree.finish(context.facts, strings, locations, ranges);
    set_length(&mut written.entries);
    let lists = whole.lists.finish(context);
    let macros = macros.map(|section| (section, macros::table(context, Place::start_of(lines))));
    let indexed = [&code[..], &globals::vtables(context)].concat();
    let mut contents = vec![
        (lines, lines::table(context, &whole.lines)),
        (address_ranges, lists::address_ranges(context, Place::start_of(info), &indexed)),
    ];
    let (written, lists) = match split {
        None => {
            contents.extend(macros);
            (written, lists)
        }
        Some(mut split) => {
            let mut skeleton = Part { lists: Lists::with_headers(context), ..Part::default() };
            open_unit(context, &mut skeleton.tree, header, DW_UT_skeleton, Place::start_of(abbreviations));
            place_unit(context, &mut skeleton, &code, Place::start_of(lines));
            split.complete_skeleton(context, &mut skeleton.tree);
            let mut stub = skeleton.tree.finish(context.facts, strings, locations, ranges);
            set_length(&mut stub.entries);
            contents.extend(split.sections(context, &mut stub, written, lists, macros));
            (stub, skeleton.lists.finish(context))
        }
    };
    contents.extend([
        (info, written.entries),
        (abbreviations, written.abbreviations),
        (strings, written.strings),
        (locations, lists.locations),
        (ranges, lists.ranges),
    ]);
    for (section, chunk) in contents {
        image.sections[section].contents = chunk;
    }
    mark_own_copies(image, unit, &code);
}

/// GNU ld takes a discarded copy of a function for the one that it keeps if they have the same size and symbols, and
/// would give it a description of other code. A symbol that differs from object to object prevents that.
fn mark_own_copies(image: &mut Image, unit: &ir::Unit, code: &[(Place, u64)]) {
    let copies: Vec<Place> =
        code.iter().map(|it| it.0).filter(|it| image.sections[it.section].group.is_some()).collect();
    let contents: Vec<_> = copies.iter().map(|place| &image.sections[place.section].contents.bytes).collect();
    // Tools for AArch64 know this form as a mapping symbol, and hide it.
    let name = format!("$x.{:x}", FxBuildHasher.hash_one((&unit.source_name, contents)));
    image.marks.extend(copies.into_iter().map(|place| (format!("{name}.{}", place.section.index()), place)));
}

fn open_unit<'a>(
    context: &Context<'a>,
    tree: &mut Tree<'a>,
    header: &'a source::Unit,
    kind: DwUt,
    abbreviations: Place,
) {
    let facts = context.facts;
    let bytes = tree.header();
    start_table(bytes, context.version);
    if context.version == 4 {
        bytes.section_offset(facts, abbreviations);
        bytes.byte(facts.address_size);
    } else {
        bytes.extend(&[kind.0, facts.address_size]);
        bytes.section_offset(facts, abbreviations);
    }
    if kind != DW_UT_compile {
        // Room for the number that pairs the two halves of a split unit.
        bytes.integer(0, 8);
    }
    let file = &context.source.files[header.file];
    if kind == DW_UT_skeleton {
        tree.begin(DW_TAG_skeleton_unit);
        return tree.string(DW_AT_comp_dir, &file.directory);
    }
    tree.begin(DW_TAG_compile_unit);
    // Debuggers decide by the front end's name which of its habits to allow for.
    tree.inline_string(DW_AT_producer, &format!("{}, Candor {}", header.producer, env!("CARGO_PKG_VERSION")));
    tree.number(DW_AT_language, header.language);
    tree.string(DW_AT_name, &file.name);
    tree.string(DW_AT_comp_dir, &file.directory);
}

/// Adds the attributes that tell where the unit's code and lines are.
fn place_unit(context: &Context, whole: &mut Part, code: &[(Place, u64)], lines: Place) {
    let (facts, tree) = (context.facts, &mut whole.tree);
    if !code.is_empty() {
        tree.null_address(facts, DW_AT_low_pc);
        tree.ranges(DW_AT_ranges, whole.lists.unit_ranges(context, code));
    }
    tree.section_offset(facts, DW_AT_stmt_list, lines);
}

impl<'a> Context<'a> {
    fn new(
        image: &'a Image,
        unit: &'a ir::Unit,
        header: &source::Unit,
        version: u16,
        functions: &[Compiled],
        options: Options,
    ) -> Self {
        let source = &unit.source;
        let mut is_inlined = SecondaryMap::new();
        for region in functions.iter().flat_map(|function| &function.description).flat_map(|it| &it.regions) {
            if let RegionKind::Inlined(scope, _) = region.kind {
                is_inlined[scope] = true;
            }
        }
        let mut statics = FxHashMap::<_, Vec<_>>::default();
        for (index, global) in source.globals.iter().enumerate() {
            if let Some(scope) = global.declaration.scope {
                statics.entry(source.visible(scope)).or_default().push(GlobalIndex::new(index));
            }
        }
        Context {
            unit,
            source,
            image,
            facts: image.facts,
            version,
            is_split: options.split_file.is_some(),
            has_variables: header.has_variables,
            files: Files::new(source, header.file, version),
            is_inlined,
            is_variable: entries::find_variable(source),
            statics,
            nesting: Nesting::new(source),
            kept_alive: (options.function_sections || options.data_sections).then(|| references(image)),
        }
    }

    /// Whether the linker may discard the code here. It then gives each address in it the same value, so a range must
    /// be two addresses in order to become empty.
    fn is_discardable(&self, place: Place) -> bool {
        self.image.sections[place.section].group.is_some()
    }

    /// DWARF 4 has what version 5 standardised as GNU extensions.
    fn by_version<T>(&self, gnu: T, standard: T) -> T {
        if self.version == 4 { gnu } else { standard }
    }

    fn declaration(&self, tree: &mut Tree<'a>, declaration: &'a Declaration) {
        if !declaration.name.is_empty() {
            tree.string(DW_AT_name, declaration.name.as_bytes());
        }
        self.position(tree, declaration);
    }

    fn position(&self, tree: &mut Tree<'a>, declaration: &Declaration) {
        if let Some(file) = declaration.file.filter(|_| declaration.line != 0) {
            tree.number(DW_AT_decl_file, self.files.number(file));
            tree.number(DW_AT_decl_line, declaration.line);
        }
    }
}

fn references(image: &Image) -> FxHashSet<(SectionId, Symbol)> {
    let fixups = image.sections.iter().flat_map(|(id, section)| section.contents.fixups.iter().map(move |it| (id, it)));
    let named = fixups.filter_map(|(section, fixup)| match fixup.target {
        Target::Symbol(symbol) => Some((section, symbol)),
        Target::Section(_) => None,
    });
    named.collect()
}

/// Most tables start with their length, which [`set_length`] fills in, and a version.
fn start_table(table: &mut Chunk, version: u16) {
    table.integer(0, 4);
    table.integer(version.into(), 2);
}

fn set_length(table: &mut Chunk) {
    table.patch(0, table.len() - 4, 4);
}
