//! One of rustc's codegen units, cut into its top-level items.
//!
//! The text is as LLVM prints it, with one item to a line. Only what regrouping needs is looked at here: the reader
//! judges the rest.

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// The name means something only in its unit.
    Private,
    Internal,
    /// The crate's other units may use it.
    Hidden,
    /// Other crates may use it.
    Exported,
    /// Weak, or otherwise left to the linker.
    Special,
}

/// A function or a variable.
pub struct Item<'a> {
    /// As written after the `@`, with any quotes.
    pub name: &'a str,
    pub linkage: Linkage,
    pub is_function: bool,
    pub is_defined: bool,
    /// The first line, from after its linkage and visibility.
    pub header: &'a str,
    /// What precedes `header` on its line.
    pub prefix: &'a str,
    /// The lines between a function's braces.
    pub body: &'a str,
    references: OnceCell<Vec<usize>>,
}

#[derive(Default)]
pub struct Unit<'a> {
    pub name: &'a str,
    pub hash: u128,
    /// The lines that name the source and the target.
    pub target: Vec<&'a str>,
    /// File-scope assembly and COMDAT groups.
    pub extras: Vec<&'a str>,
    pub types: FxHashMap<&'a str, &'a str>,
    pub items: Vec<Item<'a>>,
    names: FxHashMap<&'a str, usize>,
    pub attributes: FxHashMap<usize, &'a str>,
    pub named_nodes: Vec<&'a str>,
    /// By number: what follows the `=`.
    pub nodes: Vec<&'a str>,
}

impl<'a> Unit<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut unit = Unit { hash: xxhash_rust::xxh3::xxh3_128(text.as_bytes()), ..Unit::default() };
        let (mut rest, closing_brace) = (text, memchr::memmem::Finder::new("\n}\n"));
        while let Some(end) = memchr::memchr(b'\n', rest.as_bytes()) {
            let line = &rest[..end];
            let length = if line.starts_with("define ") { closing_brace.find(rest.as_bytes()) } else { Some(end) };
            let read = length.and_then(|length| unit.add(line, &rest[end + 1..=length]).map(|()| length));
            let length = read.with_context(|| format!("rustc wrote IR that Candor does not know: {line:.200}"))?;
            rest = &rest[length + 1..];
        }
        Ok(unit)
    }

    fn add(&mut self, line: &'a str, body: &'a str) -> Option<()> {
        match line.as_bytes() {
            [b'!', b'0'..=b'9', ..] => {
                let (number, length) = number(&line[1..])?;
                self.nodes.resize(self.nodes.len().max(number + 1), "");
                self.nodes[number] = line.get(length + 4..)?;
            }
            [] | [b';' | b'^' | b'}', ..] => {}
            [b'!', ..] => self.named_nodes.push(line),
            [b'$', ..] => self.extras.push(line),
            [b'%', ..] => {
                let name = name(&line[1..]);
                self.types.insert(name, line[1 + name.len()..].strip_prefix(" = type ")?);
            }
            [b'@', ..] => {
                let name = name(&line[1..]);
                self.add_item(name, line, line[1 + name.len()..].strip_prefix(" = ")?, body);
            }
            _ => match line.split_once(' ')? {
                ("define" | "declare", rest) => {
                    self.add_item(name(&rest[Sigils::new(rest, *b"@@@").next()? + 1..]), line, rest, body)
                }
                ("attributes", rest) => {
                    _ = self.attributes.insert(number(rest.get(1..)?)?.0, rest.split_once(" = ")?.1)
                }
                ("source_filename", name) => {
                    self.name = name;
                    self.target.push(line);
                }
                ("target", _) => self.target.push(line),
                ("module", _) => self.extras.push(line),
                _ => return None,
            },
        }
        Some(())
    }

    fn add_item(&mut self, name: &'a str, line: &'a str, mut header: &'a str, body: &'a str) {
        let (mut linkage, mut is_defined) = (Linkage::Exported, !line.starts_with("declare"));
        while let Some((word, rest)) = header.split_once(' ') {
            match word {
                "private" | "appending" => linkage = Linkage::Private,
                "internal" => linkage = Linkage::Internal,
                "hidden" if linkage == Linkage::Exported => linkage = Linkage::Hidden,
                "external" => is_defined = false,
                "extern_weak" => (linkage, is_defined) = (Linkage::Special, false),
                "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" | "available_externally" => {
                    linkage = Linkage::Special
                }
                "hidden" | "protected" | "dso_local" => {}
                _ => break,
            }
            header = rest;
        }
        let (is_function, prefix) = (!line.starts_with('@'), &line[..line.len() - header.len()]);
        self.names.insert(name, self.items.len());
        let references = OnceCell::new();
        self.items.push(Item { name, linkage, is_function, is_defined, header, prefix, body, references });
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.names.get(name).copied()
    }

    /// The other items that one names, in the order of its text.
    pub fn references(&self, index: usize) -> &[usize] {
        let item = &self.items[index];
        item.references.get_or_init(|| {
            let lines = std::iter::once(item.header).chain(item.code());
            let names = lines.flat_map(|line| Sigils::new(line, *b"@@@").map(|at| name(&line[at + 1..])));
            let mut seen = rustc_hash::FxHashSet::from_iter([index]);
            names.filter_map(|name| self.find(name)).filter(|&it| seen.insert(it)).collect()
        })
    }

    /// Whether a function's attributes include this word.
    pub fn has_attribute(&self, item: &Item, word: &str) -> bool {
        let group = Sigils::new(item.header, *b"###").next().and_then(|at| number(&item.header[at + 1..]));
        group.and_then(|it| self.attributes.get(&it.0)).is_some_and(|list| list.split(' ').any(|it| it == word))
    }

    /// The crate whose source has the function, if debug information tells: the outermost namespace around it.
    pub fn crate_of(&self, item: &Item) -> Option<&'a str> {
        let node = |text: &str| self.nodes.get(number(text)?.0).copied();
        let subprogram = node(item.header.rsplit_once(" !dbg !")?.1)?;
        let around = |inner: &&'a str| node(inner.split_once(" scope: !")?.1);
        let outermost = std::iter::successors(Some(subprogram), around).take(self.nodes.len()).last()?;
        outermost.strip_prefix("!DINamespace(name: \"")?.split('"').next()
    }
}

impl<'a> Item<'a> {
    /// The lines of its body that are instructions or labels.
    pub fn code(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        lines(self.body).filter(|line| !line.starts_with(';') && !is_record(line))
    }

    /// Whether its first line has this word outside quotes.
    pub fn says(&self, word: &str) -> bool {
        self.header.split('"').step_by(2).flat_map(|part| part.split([' ', ',', '('])).any(|it| it == word)
    }
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes()).map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

pub fn is_record(line: &str) -> bool {
    line.starts_with("    #dbg_")
}

/// The name that the text starts with, quotes included.
pub fn name(text: &str) -> &str {
    let length = match text.as_bytes() {
        [b'"', rest @ ..] => memchr::memchr(b'"', rest).map(|end| end + 2),
        bytes => bytes.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"_.$-".contains(byte)),
    };
    &text[..length.unwrap_or(text.len())]
}

/// The number that the text starts with, and how many digits it has.
pub fn number(text: &str) -> Option<(usize, usize)> {
    let length = text.bytes().take_while(u8::is_ascii_digit).count();
    Some((text[..length].parse::<u32>().ok()? as usize, length))
}

/// The offsets of some punctuation marks in a line, outside quotes.
pub struct Sigils<'a> {
    line: &'a [u8],
    offset: usize,
    marks: [u8; 3],
}

impl<'a> Sigils<'a> {
    pub fn new(line: &'a str, marks: [u8; 3]) -> Self {
        Sigils { line: line.as_bytes(), offset: 0, marks }
    }
}

impl Iterator for Sigils<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let [first, second, third] = self.marks;
        loop {
            let rest = &self.line[self.offset..];
            let found = memchr::memchr3(first, second, third, rest)?;
            let quotes = memchr::memchr_iter(b'"', &rest[..found]).count();
            if quotes.is_multiple_of(2) {
                self.offset += found + 1;
                return Some(self.offset - 1);
            }
            self.offset += found + memchr::memchr(b'"', &rest[found..])? + 1;
        }
    }
}
