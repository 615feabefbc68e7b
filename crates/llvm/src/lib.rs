//! Reads textual LLVM IR, as clang 14 to 22 print it, into Candor's IR.
//!
//! One quick pass finds where each top-level item starts ([`outline`]). Items are then parsed where they lie, with no
//! syntax tree: types and attributes first, then symbols and the description of the source, and last the functions, in
//! parallel. The code that results is the same with and without debug information.

mod aliasing;
mod attributes;
mod constants;
mod cursor;
mod function;
mod header;
pub mod limits;
mod metadata;
mod outline;
mod source;
mod symbols;
mod types;

use aliasing::AliasTags;
use attributes::AttributeGroups;
use cursor::{Cursor, Fault, Result};
use ir::{Arch, Attributes, InstructionSet, Relocatable};
use metadata::Metadata;
use outline::Outline;
use rayon::prelude::*;
use source::Description;
use symbols::Symbols;
use types::Types;

/// How to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Leave out stops, bindings and the description of the source.
    pub skip_debug_info: bool,
    /// Accept what cannot be compiled, such as C++ exception handling. The result has the input's shape, and is good
    /// only for verifying.
    pub verify_only: bool,
    /// Who lowers an architecture's own intrinsics. Without it they are refused.
    pub instruction_set: Option<fn(Arch) -> &'static dyn InstructionSet>,
}

/// What every function of a module refers to.
struct Context<'a> {
    options: Options,
    arch: Arch,
    /// The size of a `va_list`, in bytes.
    va_list_size: u32,
    /// What the module's flags ask of all its functions.
    attributes: Attributes,
    types: &'a Types<'a>,
    groups: &'a AttributeGroups,
    metadata: &'a Metadata<'a>,
    symbols: &'a Symbols<'a>,
    tags: &'a AliasTags,
    description: &'a Description<'a>,
}

/// Reads a module, using the current rayon pool.
pub fn read(text: &[u8], options: Options) -> std::result::Result<ir::Module, ir::Error> {
    if text.starts_with(b"BC\xC0\xDE") || text.starts_with(b"\xDE\xC0\x17\x0B") {
        return Err(ir::Error::new("this is LLVM bitcode: make text with `clang -S -emit-llvm` or `llvm-dis`"));
    }
    if text.len() > limits::TEXT_BYTES {
        return Err(ir::Error::new(format!("the input is larger than the limit of {} bytes", limits::TEXT_BYTES)));
    }
    // Such a file would be one long comment.
    if memchr::memchr(b'\n', text).is_none() && text.contains(&b'\r') {
        let error = ir::Error::new("the lines end in CR alone: save the file with LF or CRLF");
        return Err(ir::Error { line: Some(1), ..error });
    }
    let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text);
    let locate = |fault: Box<Fault>, source| {
        let line = memchr::memchr_iter(b'\n', &text[..fault.offset]).count() as u32 + 1;
        ir::Error { line: Some(line), source, message: fault.message }
    };
    let outline = Outline::scan(text).map_err(|fault| locate(fault, None))?;
    module(&outline, options).map_err(|fault| {
        let places = std::iter::successors(Some(fault.offset), |&offset| call_of_enclosing(text, offset));
        let source =
            places.take(WRAPPER_DEPTH).find_map(|offset| outline.metadata.source_line(Cursor::new(text, offset)));
        locate(fault, source)
    })
}

fn module(outline: &Outline, options: Options) -> Result<ir::Module> {
    let metadata = &outline.metadata;
    if let Some(list) = metadata.named(b"llvm.gcov").filter(|_| !options.verify_only) {
        return list.fail("coverage instrumentation is not supported: compile without `--coverage`");
    }
    let (arch, va_list_size) = outline.target()?;
    let flag = |name| metadata.module_flag(name).is_some_and(|value| value != 0);
    let relocatable = match (flag("PIC Level"), flag("PIE Level")) {
        (_, true) => Relocatable::Executable,
        (true, false) => Relocatable::Library,
        (false, false) => Relocatable::Static,
    };
    let mut attributes = Attributes::empty();
    attributes.set(Attributes::MARK_BRANCH_TARGETS, flag("cf-protection-branch") || flag("branch-target-enforcement"));
    attributes.set(Attributes::SIGN_RETURN_ADDRESS, flag("sign-return-address"));

    let types = &Types::read(outline, arch)?;
    let groups = &AttributeGroups::read(&outline.attribute_groups)?;
    let (symbols, mut unit) = symbols::read(outline, types, groups, options, arch, relocatable)?;
    let (tags, aliasing) = aliasing::read(metadata);
    let description =
        if options.skip_debug_info { Description::none(metadata) } else { source::read(metadata, &symbols) };

    let (symbols, tags) = (&symbols, &tags);
    let context = Context {
        options,
        arch,
        va_list_size,
        attributes,
        types,
        groups,
        metadata,
        symbols,
        tags,
        description: &description,
    };
    let functions = in_parallel(&symbols.definitions, |definition| function::read(&context, definition))?;
    unit.marks_branch_targets = attributes.contains(Attributes::MARK_BRANCH_TARGETS);
    unit.protects_returns = flag("cf-protection-return") || flag("sign-return-address");
    unit.aliasing = aliasing;
    unit.source = description.source;
    Ok(ir::Module { unit, functions })
}

/// Headers wrap intrinsics in functions that have no lines, so a fault is blamed on a caller at most this far out.
const WRAPPER_DEPTH: usize = 4;

/// The offset of the first call of the function whose body holds `offset`.
fn call_of_enclosing(text: &[u8], offset: usize) -> Option<usize> {
    let header = memchr::memmem::rfind(&text[..offset], b"\ndefine ")?;
    let start = header + memchr::memchr(b'@', &text[header..])?;
    let name = &text[start..=start + memchr::memchr(b'(', &text[start..])?];
    let has_ended = memchr::memmem::find(&text[header..offset], b"\n}").is_some();
    memchr::memmem::find_iter(text, name).find(|&found| found != start && !has_ended)
}

/// Reads all the items. Of several faults the first is reported, whichever thread met it.
fn in_parallel<I: Sync, T: Send>(items: &[I], read: impl Fn(&I) -> Result<T> + Sync + Send) -> Result<Vec<T>> {
    items.par_iter().with_max_len(16).map(read).collect::<Vec<_>>().into_iter().collect()
}
