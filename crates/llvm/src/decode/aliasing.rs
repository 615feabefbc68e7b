//! Reads the tables of type-based alias analysis.
//!
//! Tags are told by their shape, `!{base, access, i64 offset}`, so that they are numbered before any function is read.

use crate::decode::metadata::{Kind, Metadata, integer, items, reference, string};
use crate::limits;
use ir::{AliasTag, AliasTagData, AliasType, Aliasing};
use rustc_hash::FxHashMap;

/// By the number of the metadata node.
pub type AliasTags = FxHashMap<u32, AliasTag>;

struct Reader<'a> {
    metadata: &'a Metadata<'a>,
    aliasing: Aliasing,
    /// `None` for a node that is no type, or is still being read and so contains itself.
    types: FxHashMap<u32, Option<AliasType>>,
}

pub fn read(metadata: &Metadata) -> (AliasTags, Aliasing) {
    let mut reader = Reader { metadata, aliasing: Aliasing::default(), types: FxHashMap::default() };
    let tags = metadata.all(Kind::Tuple).filter_map(|node| Some((node, reader.tag(node)?))).collect();
    (tags, reader.aliasing)
}

impl Reader<'_> {
    fn tag(&mut self, node: u32) -> Option<AliasTag> {
        let mut items = items(self.metadata.body(node));
        let (base, access) = (reference(items.next()?)?, reference(items.next()?)?);
        let offset = integer(items.next()?)? as u64;
        let is_vtable_pointer =
            self::items(self.metadata.body(access)).next().and_then(string) == Some(b"vtable pointer");
        let tag = AliasTagData { base: self.ty(base, 0)?, access: self.ty(access, 0)?, offset, is_vtable_pointer };
        Some(self.aliasing.tags.push(tag))
    }

    fn ty(&mut self, node: u32, depth: u32) -> Option<AliasType> {
        if let Some(&known) = self.types.get(&node) {
            return known;
        }
        self.types.insert(node, None);
        let mut items = items(self.metadata.body(node).filter(|_| depth < limits::NESTING));
        string(items.next()?)?;
        let mut fields = Vec::new();
        while let Some(field) = items.next() {
            let offset = items.next().map_or(Some(0), integer)? as u64;
            fields.push((offset, self.ty(reference(field)?, depth + 1)?));
        }
        let ty = fields.is_sorted_by_key(|field| field.0).then(|| self.aliasing.types.push(fields));
        self.types.insert(node, ty);
        ty
    }
}
