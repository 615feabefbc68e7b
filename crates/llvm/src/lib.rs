//! Reads textual LLVM IR, as clang 14 to 22 print it, into Candor's IR.
//!
//! One quick pass finds where each top-level item starts ([`outline`]). Items are then parsed where they lie, with no
//! syntax tree: types and attributes first, then symbols and the description of the source, and last the functions, in
//! parallel. The code that results is the same with and without debug information.

mod aliasing;
mod attributes;
mod blame;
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
use attributes::{AttributeGroups, ModuleFlags};
use cursor::{Fault, Result};
use ir::{Arch, Attributes, InstructionSet};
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
    /// What the module's flags ask of each function that does not speak for itself.
    attributes: Attributes,
    types: &'a Types<'a>,
    groups: &'a AttributeGroups<'a>,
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
        let source = blame::source_line(text, &outline.metadata, fault.offset);
        locate(fault, source)
    })
}

fn module(outline: &Outline, options: Options) -> Result<ir::Module> {
    let metadata = &outline.metadata;
    let (arch, va_list_size) = outline.target()?;
    let groups = &AttributeGroups::read(&outline.attribute_groups)?;
    let flags = ModuleFlags::read(metadata, groups, options.verify_only)?;
    let types = &Types::read(outline, arch)?;
    let (symbols, mut unit) = symbols::read(outline, types, groups, &flags, options)?;
    let (tags, aliasing) = aliasing::read(metadata);
    let description =
        if options.skip_debug_info { Description::none(metadata) } else { source::read(metadata, &symbols) };

    let (symbols, tags) = (&symbols, &tags);
    let context = Context {
        options,
        arch,
        va_list_size,
        attributes: flags.attributes,
        types,
        groups,
        metadata,
        symbols,
        tags,
        description: &description,
    };
    let functions = in_parallel(&symbols.definitions, |definition| function::read(&context, definition))?;
    flags.apply(&mut unit);
    unit.aliasing = aliasing;
    unit.source = description.source;
    Ok(ir::Module { unit, functions })
}

/// Reads all the items. Of several faults the first is reported, whichever thread met it.
fn in_parallel<I: Sync, T: Send>(items: &[I], read: impl Fn(&I) -> Result<T> + Sync + Send) -> Result<Vec<T>> {
    items.par_iter().with_max_len(16).map(read).collect::<Vec<_>>().into_iter().collect()
}
