//! Writes a part as one module, as `llvm-link` would.
//!
//! Each unit numbers its metadata, attributes and constants for itself, and describes every type that it uses anew. So
//! all of those are numbered again in the order in which they are met, and equal ones are written once.

use super::unit::{Item, Linkage, Sigils, is_record, lines, name, number};
use super::{Id, Part, Program, Role, is_mangled};
use crate::Level;
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::fmt::Write;

/// The attribute by which the reader knows library code.
const LIBRARY: &str = "\"candor-library\"";
/// A longer chain of nodes is not searched for duplicates, so that nothing recurses without bound.
const MAX_DEPTH: u32 = 64;
/// A name between braces or after one of these is a type's, and any other a value's.
const BEFORE_TYPE: &[&str] = &[
    "inbounds ",
    "nuw ",
    "nusw ",
    "getelementptr ",
    "alloca ",
    "global ",
    "constant ",
    " x ",
    "(",
    "load ",
    "store ",
    "volatile ",
    "extractvalue ",
    "insertvalue ",
    "phi ",
    "ret ",
];

struct Merger<'a, 'b> {
    program: &'b Program<'a>,
    part: &'b Part,
    /// The symbols whose names change.
    names: FxHashMap<Id, String>,
    types: Table,
    groups: Table,
    nodes: Table,
    /// The number that each type with an `identifier` has.
    identified: FxHashMap<&'a str, usize>,
    /// Nodes that have a number and no text yet: their unit, their text there, and that number.
    pending: Vec<(usize, &'a str, usize)>,
    compile_unit: Option<usize>,
}

/// Numbered definitions of one kind.
#[derive(Default)]
struct Table {
    text: String,
    count: usize,
    by_contents: FxHashMap<String, usize>,
    /// By the unit and the number that it had there.
    by_origin: FxHashMap<Id, usize>,
}

impl Table {
    fn reserve(&mut self) -> usize {
        self.count += 1;
        self.count - 1
    }

    fn intern(&mut self, contents: String, [before, between]: [&str; 2]) -> usize {
        *self.by_contents.entry(contents).or_insert_with_key(|contents| {
            _ = writeln!(self.text, "{before}{}{between}{contents}", self.count);
            self.count += 1;
            self.count - 1
        })
    }
}

impl Program<'_> {
    pub fn text(&self, part: &Part) -> String {
        let (names, types, groups, nodes, identified, pending) = Default::default();
        let mut merger =
            Merger { program: self, part, names, types, groups, nodes, identified, pending, compile_unit: None };
        merger.choose_names();
        merger.module()
    }
}

impl<'a> Merger<'a, '_> {
    fn choose_names(&mut self) {
        let program = self.program;
        for &(id, role) in &self.part.members {
            let item = program.item(id);
            let suffixed = |suffix: String| format!("\"{}.llvm.{suffix}\"", item.name.trim_matches('"'));
            // Demanglers leave out a suffix of this form.
            let unique = || suffixed(format!("{:X}", xxhash_rust::xxh3::xxh3_64(program.units[id.0].name.as_bytes())));
            let new = match (item.linkage, role) {
                _ if item.name.starts_with("llvm.") => continue,
                (Linkage::Private, Role::Copied) => format!("constant.{}", self.names.len()),
                (_, Role::Copied) if id.0 >= program.own_units => suffixed(self.names.len().to_string()),
                (Linkage::Private, _) => unique(),
                _ if self.is_promoted(id) && role != Role::Copied => unique(),
                _ => continue,
            };
            self.names.insert(id, new);
        }
    }

    /// Whether a symbol that only its unit could name is now needed by another part.
    fn is_promoted(&self, id: Id) -> bool {
        let program = self.program;
        matches!(program.item(id).linkage, Linkage::Private | Linkage::Internal) && program.shared.contains(&id)
    }

    fn module(mut self) -> String {
        let (program, part) = (self.program, self.part);
        let (unit, mut named, mut items) = (&program.units[part.unit], String::new(), String::new());
        for line in &unit.named_nodes {
            self.line(part.unit, line, &mut named);
        }
        let mut declared = FxHashSet::default();
        for &(id, role) in &part.members {
            let item = program.item(id);
            match role {
                Role::Declared if item.is_defined || declared.insert(item.name) => {
                    self.declaration(id, item, &mut items)
                }
                Role::Declared => {}
                _ => self.definition(id, item, role, &mut items),
            }
            self.write_pending();
        }
        self.write_pending();
        let extras = unit.extras.iter().filter(|_| !part.is_offer);
        let head: String = unit.target.iter().chain(extras).flat_map(|line| [line, "\n"]).collect();
        [head, self.types.text, items, self.groups.text, named, self.nodes.text].concat()
    }

    fn start(&self, id: Id, item: &Item, keyword: &str, linkage: &str, out: &mut String) {
        _ = match item.is_function {
            true => write!(out, "{keyword} {linkage}"),
            false => write!(out, "@{} = {linkage}", self.names.get(&id).map_or(item.name, |name| name)),
        };
    }

    fn declaration(&mut self, id: Id, item: &Item, out: &mut String) {
        if !item.is_defined {
            out.push_str(item.prefix);
            return self.line(id.0, item.header, out);
        }
        let is_hidden =
            !matches!(item.linkage, Linkage::Exported | Linkage::Special) || item.prefix.contains(" hidden ");
        self.start(id, item, "declare", if item.is_function { "" } else { "external " }, out);
        out.push_str(if is_hidden { "hidden " } else { "" });
        if item.is_function {
            self.line(id.0, &item.header[..end_of_attributes(item.header)], out);
        } else {
            let model = item.header.split(' ').next().filter(|word| word.starts_with("thread_local"));
            _ = writeln!(out, "{} global [0 x i8]", model.unwrap_or_default());
        }
    }

    fn definition(&mut self, id: Id, item: &Item, role: Role, out: &mut String) {
        let program = self.program;
        let is_shared = program.shared.contains(&id) || program.exposed.contains(&id);
        let linkage = match (role, item.linkage) {
            (Role::Imported, _) if self.part.is_offer => "",
            (Role::Imported, Linkage::Exported) => "available_externally ",
            (Role::Imported, _) => "available_externally hidden ",
            (Role::Copied, Linkage::Private) => "private ",
            (Role::Copied, _) => "internal ",
            _ if self.is_promoted(id) => "hidden ",
            (_, Linkage::Hidden) if item.is_function && is_mangled(item.name) && !is_shared => "internal ",
            _ if item.is_function => &item.prefix["define ".len()..],
            _ => &item.prefix["@ = ".len() + item.name.len()..],
        };
        // Other parts rely on this one to emit it, whether or not it uses it.
        self.start(id, item, "define", &linkage.replace("linkonce", "weak"), out);

        // Inlined library code takes the line of its call, so a copy of it needs no description.
        let is_library = item.is_function && program.is_library(id);
        let is_foreign = role != Role::Owned && (item.is_function || self.part.is_offer);
        let is_bare = self.compile_unit.is_none() || (is_foreign && (is_library || !item.is_function));
        let mut header = Cow::Borrowed(item.header);
        if is_library && program.krate.level == Level::Debug && !self.part.is_offer {
            header.to_mut().insert_str(end_of_attributes(item.header), &format!(" {LIBRARY}"));
        }
        let lines = std::iter::once(&*header).chain(lines(item.body));
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with(';')) {
            match is_bare {
                true if is_record(line) => {}
                true => self.line(id.0, &without_location(line), out),
                false => self.line(id.0, line, out),
            }
        }
        out.push_str(if item.is_function { "}\n" } else { "" });
    }

    /// Copies a line of a unit, with the new names and numbers.
    fn line(&mut self, unit: usize, line: &str, out: &mut String) {
        let source = &self.program.units[unit];
        // A label's line ends in a comment.
        let line = if line.starts_with(' ') {
            line
        } else {
            line.split_once(":   ").filter(|it| name(it.0) == it.0).map_or(line, |it| &line[..=it.0.len()])
        };
        let (mut copied, mut is_quoted, mut braces) = (0, false, 0);
        for (at, mark) in line.bytes().enumerate() {
            match mark {
                b'"' => is_quoted = !is_quoted,
                b'{' if !is_quoted => braces += 1,
                b'}' if !is_quoted => braces -= 1,
                b'!' | b'#' if !is_quoted => {
                    if let Some((old, length)) = number(&line[at + 1..]) {
                        let new = if mark == b'!' { self.node((unit, old), 0) } else { self.group((unit, old)) };
                        out.push_str(&line[copied..=at]);
                        push_number(out, new);
                        copied = at + 1 + length;
                    }
                }
                b'@' if !is_quoted => {
                    let old = name(&line[at + 1..]);
                    let id = source.find(old).map(|index| self.program.resolve((unit, index)));
                    if let Some(new) = id.and_then(|id| self.names.get(&id)) {
                        out.extend([&line[copied..=at], new]);
                        copied = at + 1 + old.len();
                    }
                }
                b'%' if !is_quoted && !source.types.is_empty() && (braces > 0 || starts_type(&line[..at])) => {
                    let old = name(&line[at + 1..]);
                    if let Some(new) = self.ty(unit, old) {
                        _ = write!(out, "{}type.{new}", &line[copied..=at]);
                        copied = at + 1 + old.len();
                    }
                }
                _ => {}
            }
        }
        out.extend([&line[copied..], "\n"]);
    }

    fn group(&mut self, id: Id) -> usize {
        if let Some(&known) = self.groups.by_origin.get(&id) {
            return known;
        }
        let contents = self.program.units[id.0].attributes.get(&id.1).copied().unwrap_or("{ }");
        let new = self.groups.intern(contents.to_owned(), ["attributes #", " = "]);
        *self.groups.by_origin.entry(id).or_insert(new)
    }

    fn ty(&mut self, unit: usize, old: &str) -> Option<usize> {
        let fields = *self.program.units[unit].types.get(old)?;
        let id = (unit, fields.as_ptr().addr());
        if let Some(&known) = self.types.by_origin.get(&id) {
            return Some(known);
        }
        let (mut contents, mut copied) = (String::new(), 0);
        for at in Sigils::new(fields, *b"%%%") {
            let inner = name(&fields[at + 1..]);
            _ = write!(contents, "{}type.{}", &fields[copied..=at], self.ty(unit, inner)?);
            copied = at + 1 + inner.len();
        }
        let new = self.types.intern(contents + &fields[copied..], ["%type.", " = type "]);
        Some(*self.types.by_origin.entry(id).or_insert(new))
    }

    /// The new number of a metadata node. Every cycle passes through a node that is distinct or has an identifier.
    fn node(&mut self, id @ (unit, old): Id, depth: u32) -> usize {
        if let Some(&known) = self.nodes.by_origin.get(&id) {
            return known;
        }
        let text = self.program.units[unit].nodes.get(old).copied().unwrap_or("!{}");
        let identifier = text.strip_prefix("!DICompositeType(").and_then(|it| it.rsplit_once(", identifier: "));
        let defer = |this: &mut Self| {
            let new = this.nodes.reserve();
            this.pending.push((unit, text, new));
            new
        };
        let new = if let Some((_, identifier)) = identifier {
            let identifier = name(identifier);
            let new = self.identified.get(identifier).copied().unwrap_or_else(|| defer(self));
            *self.identified.entry(identifier).or_insert(new)
        } else if text.starts_with("distinct !DICompileUnit(") {
            let new = self.compile_unit.unwrap_or_else(|| defer(self));
            *self.compile_unit.insert(new)
        } else if text.starts_with("distinct ") || text.starts_with("!DILoca") || depth > MAX_DEPTH {
            defer(self)
        } else {
            let mut contents = String::with_capacity(text.len() + 8);
            self.operands(unit, text, depth + 1, &mut contents);
            self.nodes.intern(contents, ["!", " = "])
        };
        *self.nodes.by_origin.entry(id).or_insert(new)
    }

    fn operands(&mut self, unit: usize, text: &str, depth: u32, out: &mut String) {
        let mut copied = 0;
        for at in Sigils::new(text, *b"!!!") {
            if let Some((old, length)) = number(&text[at + 1..]) {
                out.push_str(&text[copied..=at]);
                copied = at + 1 + length;
                // A unit's list of variables would bring those of other parts. Each variable names its own node.
                let is_left_out =
                    text[..at].ends_with(" globals: ") || (self.part.is_offer && text[..at].ends_with(" enums: "));
                if is_left_out { out.push_str("{}") } else { push_number(out, self.node((unit, old), depth)) }
            }
        }
        out.push_str(&text[copied..]);
    }

    fn write_pending(&mut self) {
        let mut line = String::new();
        while let Some((unit, text, new)) = self.pending.pop() {
            line.push('!');
            push_number(&mut line, new);
            line.push_str(" = ");
            self.operands(unit, text, 0, &mut line);
            self.nodes.text.extend([&line, "\n"]);
            line.clear();
        }
    }
}

fn starts_type(before: &str) -> bool {
    BEFORE_TYPE.iter().any(|word| before.ends_with(word))
}

fn push_number(out: &mut String, number: usize) {
    if number >= 10 {
        push_number(out, number / 10);
    }
    out.push(char::from(b'0' + (number % 10) as u8));
}

/// Where the attributes in a function's first line end. What follows concerns only its body.
fn end_of_attributes(header: &str) -> usize {
    let parameters_end = Sigils::new(header, *b")))").last().unwrap_or(0);
    let ends = [" align ", " personality ", " !", " {"].iter().filter_map(|word| header[parameters_end..].find(word));
    ends.min().map_or(header.len(), |end| parameters_end + end)
}

fn without_location(line: &str) -> Cow<'_, str> {
    let found = Sigils::new(line, *b"!!!").find(|&at| line[at..].starts_with("!dbg !"));
    let Some(at) = found else { return line.into() };
    let end = at + "!dbg !".len() + number(&line[at + "!dbg !".len()..]).map_or(0, |it| it.1);
    let (before, after) = (line[..at].trim_end_matches([' ', ',']), &line[end..]);
    if after.is_empty() { before.into() } else { [before, after].concat().into() }
}
