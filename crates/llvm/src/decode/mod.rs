//! Decodes LLVM's text. Nothing here makes an instruction of Candor's.
//!
//! One quick pass finds where each top-level item starts ([`outline`]). Types, attributes and symbols are then read
//! where they lie. Each function's body is decoded by itself ([`body`]), and metadata only when it is asked for.

mod aliasing;
pub mod attributes;
pub mod blame;
pub mod body;
pub mod constants;
pub mod cursor;
mod globals;
mod header;
pub mod intrinsics;
pub mod metadata;
mod orphans;
pub mod outline;
pub mod symbols;
pub mod types;

use crate::Options;
use aliasing::AliasTags;
use attributes::{AttributeGroups, ModuleFlags};
use cursor::Result;
use metadata::Metadata;
use outline::Outline;
use symbols::Symbols;
use types::Types;

/// What every function of a module refers to.
pub struct Module<'a> {
    pub options: Options,
    /// The size of a `va_list`, in bytes.
    pub va_list_size: u32,
    pub flags: ModuleFlags,
    pub types: Types<'a>,
    pub groups: AttributeGroups<'a>,
    pub metadata: &'a Metadata<'a>,
    pub symbols: Symbols<'a>,
    pub tags: AliasTags,
}

/// Decodes all but the functions' bodies and the debug metadata.
pub fn module<'a>(outline: &'a Outline<'a>, options: Options) -> Result<(Module<'a>, ir::Unit)> {
    let metadata = &outline.metadata;
    let (arch, va_list_size) = outline.target()?;
    // Tests leave out the groups that they have no need of. To compile such a file would be to drop promises.
    let empty = if options.verify_only { outline.empty_groups() } else { Vec::new() };
    let groups = AttributeGroups::read(&[&empty[..], &outline.attribute_groups].concat())?;
    let flags = ModuleFlags::read(metadata, &groups, options.verify_only)?;
    let types = Types::read(outline, arch)?;
    let (mut symbols, mut unit) = globals::read(outline, &types, &groups, &flags, options)?;
    if metadata.named(b"llvm.dbg.cu").is_some() {
        for definition in symbols.definitions.iter_mut().filter(|it| it.header.subprogram.is_none()) {
            definition.header.subprogram = orphans::subprogram(definition, metadata, options.verify_only);
        }
    }
    let tags;
    (tags, unit.aliasing) = aliasing::read(metadata);
    Ok((Module { options, va_list_size, flags, types, groups, metadata, symbols, tags }, unit))
}
