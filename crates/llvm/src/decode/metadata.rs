//! Metadata nodes, found by number and parsed only when they are asked for.
//!
//! Metadata is advice. A field that is missing or malformed reads as absent, and never makes the input invalid.

use crate::decode::cursor::{Cursor, Result, decimal, decode, unescape};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Undefined,
    Tuple,
    Location,
    Unit,
    File,
    /// A function's definition.
    Subprogram,
    Block,
    /// The same scope in another file.
    BlockFile,
    Variable,
    Label,
    /// A type, a member, a namespace, a declaration or an import.
    Entry,
    GlobalVariable,
    GlobalExpression,
    Other,
}

pub struct Metadata<'a> {
    start: Cursor<'a>,
    /// By number: the offset just past the `!` that opens the node.
    offsets: Vec<u32>,
    kinds: Vec<Kind>,
    named: Vec<(&'a [u8], Cursor<'a>)>,
}

#[derive(Default)]
pub struct Location {
    pub line: u32,
    pub column: u32,
    pub scope: Option<u32>,
    pub inlined_at: Option<u32>,
}

/// A specialised node, such as `!DIFile(…)`.
pub struct Node<'a> {
    pub name: &'a [u8],
    fields: SmallVec<[(&'a [u8], Cursor<'a>); 12]>,
}

impl<'a> Metadata<'a> {
    pub fn new(start: Cursor<'a>) -> Self {
        Metadata { start, offsets: Vec::new(), kinds: Vec::new(), named: Vec::new() }
    }

    /// Notes the place of the definition at the cursor.
    pub fn define(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let name = cursor.name(b'!')?;
        cursor.expect(b'=')?;
        let Some(number) = decimal(name) else {
            self.named.push((name, *cursor));
            return Ok(());
        };
        if number > self.start.rest().len() as u64 + (1 << 16) {
            return cursor.fail("the metadata's number is out of all proportion to the file");
        }
        let is_distinct = cursor.eat_word("distinct");
        cursor.expect(b'!')?;
        let number = number as usize;
        if number >= self.kinds.len() {
            self.kinds.resize(number + 1, Kind::Undefined);
            self.offsets.resize(number + 1, 0);
        }
        self.offsets[number] = cursor.offset() as u32;
        self.kinds[number] = match cursor.peek_word() {
            b"DILocation" => Kind::Location,
            b"" => Kind::Tuple,
            b"DICompileUnit" => Kind::Unit,
            b"DIFile" => Kind::File,
            b"DISubprogram" if is_distinct => Kind::Subprogram,
            b"DILexicalBlock" => Kind::Block,
            b"DILexicalBlockFile" => Kind::BlockFile,
            b"DILocalVariable" => Kind::Variable,
            b"DILabel" => Kind::Label,
            b"DIGlobalVariable" if is_distinct => Kind::GlobalVariable,
            b"DIBasicType" | b"DIDerivedType" | b"DICompositeType" | b"DISubroutineType" => Kind::Entry,
            b"DISubrange" | b"DIEnumerator" | b"DITemplateTypeParameter" | b"DITemplateValueParameter" => Kind::Entry,
            b"DISubprogram" | b"DIGlobalVariable" | b"DINamespace" | b"DIModule" | b"DIImportedEntity" => Kind::Entry,
            b"DIGlobalVariableExpression" => Kind::GlobalExpression,
            _ => Kind::Other,
        };
        Ok(())
    }

    /// One more than the highest number.
    pub fn limit(&self) -> usize {
        self.kinds.len()
    }

    pub fn kind(&self, number: u32) -> Kind {
        self.kinds.get(number as usize).copied().unwrap_or(Kind::Undefined)
    }

    pub fn is_defined(&self, number: u32) -> bool {
        self.kind(number) != Kind::Undefined
    }

    /// Reads a `!DILocation` without the cost of a [`Node`], since most instructions have one of their own.
    pub fn location(&self, number: u32) -> Option<Location> {
        let (mut cursor, mut location) =
            (self.body(number).filter(|_| self.kind(number) == Kind::Location)?, Location::default());
        cursor.advance("DILocation".len());
        let mut more = cursor.eat(b'(');
        while more {
            let key = cursor.word();
            cursor.expect(b':').ok()?;
            cursor.eat(b'!');
            let value = decimal(cursor.word()).and_then(|value| u32::try_from(value).ok());
            match key {
                b"line" => location.line = value.unwrap_or(0),
                b"column" => location.column = value.unwrap_or(0),
                b"scope" => location.scope = value,
                b"inlinedAt" => location.inlined_at = value,
                _ => {}
            }
            more = cursor.eat(b',');
        }
        Some(location)
    }

    /// The nodes of one kind, in order.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = u32> + '_ {
        (0..).zip(&self.kinds).filter(move |node| *node.1 == kind).map(|node| node.0)
    }

    pub fn named(&self, name: &[u8]) -> Option<Cursor<'a>> {
        self.named.iter().find(|list| list.0 == name).map(|list| list.1)
    }

    pub fn named_lists(&self) -> &[(&'a [u8], Cursor<'a>)] {
        &self.named
    }

    /// What follows the `!` that opens a node's definition.
    pub fn body(&self, number: u32) -> Option<Cursor<'a>> {
        self.is_defined(number).then(|| self.start.moved_to(self.offsets[number as usize] as usize))
    }

    /// As [`Metadata::body`], for a node that is referred to or written in place.
    pub fn resolve(&self, mut operand: Cursor<'a>) -> Option<Cursor<'a>> {
        match reference(operand) {
            Some(number) => self.body(number),
            None => operand.eat(b'!').then_some(operand),
        }
    }

    pub fn node(&self, number: u32) -> Node<'a> {
        Node::parse(self.body(number))
    }

    pub fn node_at(&self, operand: Cursor<'a>) -> Node<'a> {
        Node::parse(self.resolve(operand))
    }

    /// The items of the tuple that an operand stands for.
    pub fn list(&self, operand: Option<Cursor<'a>>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
        items(operand.and_then(|operand| self.resolve(operand)))
    }

    pub fn module_flag(&self, name: &str) -> Option<u128> {
        self.list(self.named(b"llvm.module.flags")).find_map(|flag| {
            let mut items = self.list(Some(flag)).skip(1);
            (string(items.next()?)? == name.as_bytes()).then(|| integer(items.next()?))?
        })
    }

    /// The place in the source that a `!dbg` attachment gives, unless that is no line.
    pub fn source_line(&self, operand: Cursor<'a>) -> Option<(String, u32)> {
        let node = self.node_at(operand);
        let node = node.reference("var").map_or(node, |variable| self.node(variable));
        let file = node.reference("file").or_else(|| self.node(node.reference("scope")?).reference("file"))?;
        Some((self.node(file).string("filename"), node.small("line"))).filter(|place| place.1 > 0)
    }
}

impl<'a> Node<'a> {
    fn parse(body: Option<Cursor<'a>>) -> Self {
        let mut node = Node { name: b"", fields: SmallVec::new() };
        let Some(mut cursor) = body else { return node };
        node.name = cursor.word();
        let mut more = cursor.eat(b'(');
        while more {
            let key = cursor.word();
            if !cursor.eat(b':') {
                break;
            }
            node.fields.push((key, cursor));
            more = cursor.skip_item().is_ok() && cursor.eat(b',');
        }
        node
    }

    pub fn fields(&self) -> &[(&'a [u8], Cursor<'a>)] {
        &self.fields
    }

    #[inline]
    pub fn field(&self, key: &str) -> Option<Cursor<'a>> {
        self.fields.iter().find(|field| field.0 == key.as_bytes()).map(|field| field.1)
    }

    #[inline]
    pub fn reference(&self, key: &str) -> Option<u32> {
        reference(self.field(key)?)
    }

    pub fn word(&self, key: &str) -> &'a [u8] {
        self.field(key).map_or(b"", |value| value.peek_word())
    }

    #[inline]
    pub fn number(&self, key: &str) -> Option<u64> {
        decimal(self.field(key)?.peek_word())
    }

    /// A number such as a line, which is zero when absent.
    #[inline]
    pub fn small(&self, key: &str) -> u32 {
        self.number(key).and_then(|number| number.try_into().ok()).unwrap_or(0)
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.word(key) == b"true"
    }

    pub fn bytes(&self, key: &str) -> Vec<u8> {
        unescape(self.quoted(key)).into_owned()
    }

    pub fn string(&self, key: &str) -> String {
        decode(self.quoted(key))
    }

    fn quoted(&self, key: &str) -> &'a [u8] {
        self.field(key).and_then(|mut value| value.quoted().ok()).unwrap_or_default()
    }

    pub fn has_flag(&self, key: &str, flag: &str) -> bool {
        self.field(key).is_some_and(|value| flags(value).any(|name| name == flag.as_bytes()))
    }
}

/// The words that `|` joins.
pub fn flags<'a>(first: Cursor<'a>) -> impl Iterator<Item = &'a [u8]> {
    let next = |&(mut cursor): &Cursor<'a>| {
        cursor.word();
        cursor.eat(b'|').then_some(cursor)
    };
    std::iter::successors(Some(first), next).map(|cursor| cursor.peek_word())
}

/// The items of a tuple, or the arguments of a node such as `!DIExpression(…)`, given the node's body.
pub fn items(body: Option<Cursor<'_>>) -> impl Iterator<Item = Cursor<'_>> {
    let first = body.and_then(|mut cursor| {
        cursor.word();
        ((cursor.eat(b'{') || cursor.eat(b'(')) && !matches!(cursor.peek(), b'}' | b')')).then_some(cursor)
    });
    std::iter::successors(first, |&(mut cursor)| (cursor.skip_item().is_ok() && cursor.eat(b',')).then_some(cursor))
}

/// The number in `!12`.
#[inline]
pub fn reference(mut operand: Cursor) -> Option<u32> {
    operand.eat(b'!').then(|| decimal(operand.peek_word())?.try_into().ok())?
}

/// The text in `!"text"`.
pub fn string(mut operand: Cursor<'_>) -> Option<&[u8]> {
    (operand.eat(b'!') && operand.peek() == b'"').then(|| operand.quoted().ok())?
}

/// The number in `i32 12`.
pub fn integer(mut operand: Cursor) -> Option<u128> {
    operand.word().starts_with(b"i").then(|| operand.integer().ok())?
}

/// Reads `!name value`, and gives the two parts.
pub fn attachment<'a>(cursor: &mut Cursor<'a>) -> Result<(&'a [u8], Cursor<'a>)> {
    let name = cursor.name(b'!')?;
    let value = *cursor;
    cursor.expect(b'!')?;
    let is_reference = cursor.word().first().is_some_and(u8::is_ascii_digit);
    match cursor.peek() {
        _ if is_reference => {}
        b'(' => cursor.skip_group(b'(', b')')?,
        _ => cursor.skip_group(b'{', b'}')?,
    }
    Ok((name, value))
}
