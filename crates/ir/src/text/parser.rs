//! Reading tokens, one line at a time.

use super::{Fields, Text};
use crate::{Error, Instruction, Symbol, SymbolData};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::fmt::Display;

pub type Parsed<T> = Result<T, Error>;

/// The line on which each function starts, and that of each of its instructions, by number.
pub type Lines = FxHashMap<(Symbol, Option<usize>), u32>;

/// What is left to read. A copy looks ahead.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    later: std::str::Lines<'a>,
    rest: &'a str,
    line: u32,
}

pub struct Parser<'a> {
    /// Those of the module's target.
    pub instructions: &'static [Instruction],
    pub(super) cursor: Cursor<'a>,
    pub(super) symbols: PrimaryMap<Symbol, SymbolData>,
    pub(super) lines: Lines,
    /// How many more values and blocks may be numbered. It keeps memory in step with the input.
    pub(super) numbers_left: usize,
    by_name: FxHashMap<(String, Option<u32>), Symbol>,
    /// For each prefix, the highest number that was mentioned with it, and where.
    mentions: BTreeMap<&'static str, (u32, u32)>,
}

pub(super) fn is_word_char(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '.'
}

/// The number in a word such as `v12`.
pub(super) fn number_after(prefix: &str, word: &str) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok().filter(|number| (0..1 << 30).contains(number))
}

impl<'a> Cursor<'a> {
    /// Moves to the next line that is not empty, if there is one.
    pub(super) fn next_line(&mut self) -> bool {
        while let Some(line) = self.later.next() {
            (self.rest, self.line) = (line.trim_start(), self.line + 1);
            if !self.peek().is_empty() {
                return true;
            }
        }
        false
    }

    /// The next token; empty at the end of the line.
    pub(super) fn peek(&self) -> &'a str {
        let rest = self.rest;
        let word_from = |start: usize| rest[start..].find(|c| !is_word_char(c)).map_or(rest.len(), |end| start + end);
        &rest[..match rest.chars().next() {
            None | Some(';') => 0,
            Some('"') => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
            Some('-') if rest.starts_with("->") => 2,
            Some(first) if first == '-' || is_word_char(first) => word_from(1),
            Some(first) => first.len_utf8(),
        }]
    }

    pub(super) fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        token
    }
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Parser {
            instructions: &[],
            cursor: Cursor { later: text.trim_start_matches('\u{feff}').lines(), rest: "", line: 0 },
            symbols: PrimaryMap::new(),
            lines: Lines::default(),
            numbers_left: (1 << 20) + text.len(),
            by_name: FxHashMap::default(),
            mentions: BTreeMap::new(),
        }
    }

    pub fn line(&self) -> u32 {
        self.cursor.line
    }

    pub fn peek(&self) -> &'a str {
        self.cursor.peek()
    }

    pub fn take(&mut self) -> &'a str {
        self.cursor.take()
    }

    /// Whether the next token is a number with this prefix.
    pub fn is_at(&self, prefix: &str) -> bool {
        number_after(prefix, self.peek()).is_some()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take() == token
    }

    pub fn expect(&mut self, token: &str) -> Parsed<&mut Self> {
        if self.eat(token) { Ok(self) } else { self.expected(format_args!("`{token}`")) }
    }

    pub fn fail<T>(&self, message: impl Display) -> Parsed<T> {
        Err(Error::at_line(self.line(), message.to_string()))
    }

    pub fn expected<T>(&self, what: impl Display) -> Parsed<T> {
        match self.peek() {
            "" => self.fail(format_args!("expected {what}, but the line ends")),
            found => self.fail(format_args!("expected {what}, found `{found:.40}`")),
        }
    }

    pub(super) fn end_line(&self) -> Parsed<()> {
        if self.peek().is_empty() { Ok(()) } else { self.expected("the end of the line") }
    }

    pub fn get<T: Text>(&mut self) -> Parsed<T> {
        T::parse(self)
    }

    /// The item that follows `token`, if that is next.
    pub fn after<T: Text>(&mut self, token: &str) -> Parsed<Option<T>> {
        self.eat(token).then(|| self.get()).transpose()
    }

    /// Takes the next token if `read` makes something of it.
    pub fn token<T>(&mut self, what: impl Display, read: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let Some(item) = read(self.peek()) else { return self.expected(what) };
        self.take();
        Ok(item)
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.eat(",") {
            items.push(read(self)?);
        }
        Ok(items)
    }

    pub fn bracketed<T: Text>(&mut self, open: &str, close: &str) -> Parsed<Vec<T>> {
        let items = if self.expect(open)?.peek() == close { Vec::new() } else { self.list(T::parse)? };
        self.expect(close)?;
        Ok(items)
    }

    /// Reads the field `key` into `value`, if it is next.
    pub fn field<T: Text>(&mut self, key: &str, value: &mut T) -> Parsed<bool> {
        let is_next = self.eat(key);
        if is_next {
            *value = T::parse_field(self)?;
        }
        Ok(is_next)
    }

    /// Changes the fields that the text gives.
    pub fn fields<T: Fields>(&mut self, mut item: T) -> Parsed<T> {
        while item.read_field(self)? {}
        item.missing().map_or(Ok(item), |key| self.expected(format_args!("`{key}=`")))
    }

    pub fn string(&mut self) -> Parsed<Vec<u8>> {
        self.token("a quoted string", |token| {
            let mut parts = token.strip_prefix('"')?.strip_suffix('"')?.split('\\');
            let mut bytes = parts.next()?.as_bytes().to_vec();
            for part in parts {
                let (digits, rest) = part.split_at_checked(2)?;
                bytes.push(u8::from_str_radix(digits, 16).ok()?);
                bytes.extend(rest.as_bytes());
            }
            Some(bytes)
        })
    }

    /// A word, or a string.
    pub fn name(&mut self) -> Parsed<String> {
        if self.peek().starts_with(is_word_char) { Ok(self.take().to_owned()) } else { self.get() }
    }

    /// A symbol that has no declaration is an external function.
    pub fn symbol(&mut self) -> Parsed<Symbol> {
        let key = (self.expect("@")?.name()?, self.after("#")?);
        let declare = |key: &(String, _)| self.symbols.push(SymbolData::external_function(&key.0));
        Ok(*self.by_name.entry(key).or_insert_with_key(declare))
    }

    pub fn offset<T: Text + Default>(&mut self) -> Parsed<T> {
        Ok(self.after("+")?.unwrap_or_default())
    }

    pub fn entity<K: EntityRef>(&mut self, prefix: &'static str) -> Parsed<K> {
        let number = self.token(format_args!("`{prefix}` and a number"), |word| number_after(prefix, word))?;
        self.mention(prefix, number);
        Ok(K::new(number as usize))
    }

    pub(super) fn mention(&mut self, prefix: &'static str, number: u32) {
        let here = (number, self.line());
        self.mentions.entry(prefix).and_modify(|top| *top = if top.0 < number { here } else { *top }).or_insert(here);
    }

    /// Checks that a table of this length has every entry that was mentioned, and starts afresh.
    pub(super) fn close_table(&mut self, prefix: &str, length: usize) -> Parsed<()> {
        match self.mentions.remove(prefix) {
            Some((number, line)) if number as usize >= length => {
                Err(Error::at_line(line, format!("{prefix}{number} is not declared")))
            }
            _ => Ok(()),
        }
    }

    /// Reads the line that declares a table's next entry, if this is one.
    pub(super) fn entry<K: EntityRef + Display, V>(
        &mut self,
        prefix: &str,
        table: &mut PrimaryMap<K, V>,
        read: impl FnOnce(&mut Self) -> Parsed<V>,
    ) -> Parsed<bool> {
        let is_entry = self.is_at(prefix);
        if is_entry {
            let entry = read(self.expect(&table.next_key().to_string())?)?;
            table.push(entry);
        }
        Ok(is_entry)
    }
}
