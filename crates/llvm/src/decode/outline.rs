//! Finds where each top-level item starts, without parsing it, so that items can be read in any order.

use crate::decode::cursor::{Cursor, Result, decode, show};
use crate::decode::metadata::Metadata;
use ir::Arch;

/// A global variable, an alias or a function.
pub enum Item<'a> {
    /// Its name, and what follows the `=`.
    Global(&'a [u8], Cursor<'a>),
    /// What follows `declare`.
    Declaration(Cursor<'a>),
    /// What follows `define`, and the offset of the closing brace.
    Definition(Cursor<'a>, usize),
}

pub struct Outline<'a> {
    pub start: Cursor<'a>,
    pub source_name: String,
    pub data_layout: &'a [u8],
    triple: Option<Cursor<'a>>,
    pub asm: String,
    /// The first COMDAT group of which the linker may not keep just any copy.
    pub unusual_comdat: Option<Cursor<'a>>,
    /// Each name, and what follows `type`.
    pub types: Vec<(&'a [u8], Cursor<'a>)>,
    /// Each number, and what follows the `=`.
    pub attribute_groups: Vec<(u64, Cursor<'a>)>,
    pub items: Vec<Item<'a>>,
    pub metadata: Metadata<'a>,
}

impl<'a> Outline<'a> {
    pub fn scan(text: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(text, 0);
        let mut outline = Outline {
            start: cursor,
            source_name: String::new(),
            data_layout: b"i128:128",
            triple: None,
            asm: String::new(),
            unusual_comdat: None,
            types: Vec::new(),
            attribute_groups: Vec::new(),
            items: Vec::new(),
            metadata: Metadata::new(cursor),
        };
        loop {
            cursor.skip_line_ends();
            if cursor.at_end() {
                return Ok(outline);
            }
            outline.item(&mut cursor)?;
            cursor.skip_line();
        }
    }

    fn item(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        match cursor.peek() {
            b'!' => self.metadata.define(cursor)?,
            b'%' => {
                let name = cursor.name(b'%')?;
                cursor.expect(b'=')?;
                cursor.expect_word("type")?;
                self.types.push((name, *cursor));
            }
            b'@' => {
                let name = cursor.name(b'@')?;
                cursor.expect(b'=')?;
                self.items.push(Item::Global(name, *cursor));
            }
            b'$' => {
                cursor.name(b'$')?;
                cursor.expect(b'=')?;
                cursor.expect_word("comdat")?;
                self.unusual_comdat = self.unusual_comdat.or((cursor.peek_word() != b"any").then_some(*cursor));
            }
            // Summaries serve only LLVM.
            b'^' => {}
            _ => self.keyword_item(cursor)?,
        }
        Ok(())
    }

    fn keyword_item(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let start = *cursor;
        match cursor.word() {
            b"declare" => self.items.push(Item::Declaration(*cursor)),
            b"define" => {
                let Some(length) = closing_brace(cursor) else { return cursor.fail("the function has no closing `}`") };
                self.items.push(Item::Definition(*cursor, cursor.offset() + length));
                cursor.advance(length);
            }
            b"attributes" => {
                cursor.expect(b'#')?;
                let number = cursor.number()?;
                cursor.expect(b'=')?;
                self.attribute_groups.push((number, *cursor));
            }
            b"source_filename" => {
                cursor.expect(b'=')?;
                self.source_name = cursor.string()?;
            }
            b"target" if cursor.eat_word("triple") => {
                cursor.expect(b'=')?;
                self.triple = Some(*cursor);
            }
            b"target" => {
                cursor.expect_word("datalayout")?;
                cursor.expect(b'=')?;
                self.data_layout = cursor.quoted()?;
            }
            b"module" => {
                cursor.expect_word("asm")?;
                self.asm += &decode(cursor.quoted()?);
                self.asm.push('\n');
            }
            b"uselistorder" | b"uselistorder_bb" => {}
            _ => return start.expected("a top-level item of LLVM IR"),
        }
        Ok(())
    }

    /// An empty definition for each attribute group that is mentioned.
    pub fn empty_groups(&self) -> Vec<(u64, Cursor<'a>)> {
        let number = |at| self.start.moved_to(self.start.offset() + at + 1).number().ok();
        let numbers =
            std::collections::BTreeSet::from_iter(memchr::memchr_iter(b'#', self.start.rest()).filter_map(number));
        numbers.into_iter().map(|number| (number, Cursor::new(b"{}", 0))).collect()
    }

    /// The architecture, and the size of its `va_list`. A module that names no target is for x86-64.
    pub fn target(&self) -> Result<(Arch, u32)> {
        let Some(mut cursor) = self.triple else { return Ok((Arch::X64, 24)) };
        let triple = cursor.quoted()?;
        let parts: Vec<&[u8]> = triple.split(|&byte| byte == b'-').collect();
        let is_elf = |part: &&[u8]| matches!(*part, b"" | b"unknown" | b"pc" | b"none" | b"elf");
        let is_known = parts.contains(&&b"linux"[..]) || parts[1..].iter().all(is_elf);
        let has_short_pointers = triple.ends_with(b"x32") || triple.ends_with(b"ilp32");
        match parts[0] {
            b"x86_64" if is_known && !has_short_pointers => Ok((Arch::X64, 24)),
            b"aarch64" | b"arm64" if is_known && !has_short_pointers => Ok((Arch::Aarch64, 32)),
            b"hexagon" if is_known => Ok((Arch::Hexagon, if triple.ends_with(b"musl") { 12 } else { 4 })),
            _ => cursor.fail(format!(
                "the target `{}` is not supported: compile for x86_64-linux-gnu, aarch64-linux-gnu or \
                 hexagon-unknown-linux-musl",
                show(triple)
            )),
        }
    }
}

/// The distance to the brace that ends a function: the last thing on its first line, or the first on a later one.
fn closing_brace(header: &Cursor) -> Option<usize> {
    let (first_line, rest) = (header.rest_of_line().trim_ascii_end(), header.rest());
    if first_line.ends_with(b"}") {
        return Some(first_line.len() - 1);
    }
    memchr::memchr_iter(b'}', rest)
        .find(|&brace| rest[..brace].iter().rfind(|&&byte| byte != b' ' && byte != b'\t') == Some(&b'\n'))
}
