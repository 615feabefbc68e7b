//! Finds the scope of a function that has debug records and no `!dbg` of its own, as in tests written by hand.

use super::metadata::{Kind, Metadata, reference};
use super::symbols::Definition;
use memchr::memmem;

/// A bound on chains of scopes and of inlined calls, which broken input could make circular.
const MOST_LINKS: usize = 1000;

/// The function that its first record is in. Records may also be what is left of a call that was inlined into a
/// function with no lines. So the names must agree, unless `any_will_do`.
pub fn subprogram(definition: &Definition, metadata: &Metadata, any_will_do: bool) -> Option<u32> {
    let mut cursor = definition.header.end;
    let body = &cursor.rest()[..definition.length()];
    cursor.advance(memmem::find(body, b"#dbg_").or_else(|| memmem::find(body, b"@llvm.dbg."))?);
    let record = cursor.rest_of_line().split(|&byte| byte == b';').next()?;
    cursor.advance(memmem::rfind(record, b"!dbg ").map(|at| at + 4).or_else(|| memchr::memrchr(b'!', record))?);

    let calls = std::iter::successors(metadata.location(reference(cursor)?), |it| metadata.location(it.inlined_at?));
    let scopes =
        std::iter::successors(calls.take(MOST_LINKS).last()?.scope, |&it| metadata.node(it).reference("scope"));
    let function = scopes.take(MOST_LINKS).find(|&scope| metadata.kind(scope) == Kind::Subprogram)?;
    let node = metadata.node(function);
    let name = node.string(if node.field("linkageName").is_some() { "linkageName" } else { "name" });
    (any_will_do || name == definition.header.data.name).then_some(function)
}
