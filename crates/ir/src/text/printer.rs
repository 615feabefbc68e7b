//! Writing tokens.

use super::Text;
use super::parser::is_word_char;
use crate::{Symbol, Unit};
use rustc_hash::FxHashSet;
use std::fmt::{Display, Write};

pub struct Printer<'a> {
    pub unit: &'a Unit,
    text: String,
    /// Symbols whose name an earlier one has too. Their number tells them apart.
    namesakes: FxHashSet<Symbol>,
}

impl<'a> Printer<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        let mut names = FxHashSet::default();
        let namesakes = unit.symbols.keys().filter(|&symbol| !names.insert(&unit.symbols[symbol].name)).collect();
        Printer { unit, text: String::new(), namesakes }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn raw(&mut self, text: impl Display) -> &mut Self {
        write!(self.text, "{text}").expect("a string takes any text");
        self
    }

    pub fn put(&mut self, item: &impl Text) -> &mut Self {
        item.print(self);
        self
    }

    /// Adds a space, unless a bracket has just opened.
    pub fn space(&mut self) -> &mut Self {
        if self.text.ends_with([' ', '(', '{']) { self } else { self.raw(' ') }
    }

    pub fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            print(self.raw(if index == 0 { "" } else { ", " }), item);
        }
        self
    }

    pub fn field<T: Text + PartialEq>(&mut self, key: &str, value: &T, default: &T) -> &mut Self {
        if value != default {
            value.print_field(self.space().raw(key));
        }
        self
    }

    /// Writes a Rust name such as `SMulHigh` or `NO_RETURN` as `smul_high` or `no_return`.
    pub fn keyword(&mut self, name: &str) -> &mut Self {
        let mut follows_lower = false;
        for letter in name.chars() {
            if std::mem::replace(&mut follows_lower, letter.is_ascii_lowercase()) && letter.is_ascii_uppercase() {
                self.text.push('_');
            }
            self.text.push(letter.to_ascii_lowercase());
        }
        self
    }

    pub fn string(&mut self, bytes: &[u8]) -> &mut Self {
        self.raw('"');
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => self.text.push(byte.into()),
                _ => _ = self.raw(format_args!("\\{byte:02X}")),
            }
        }
        self.raw('"')
    }

    /// A word as it is, and any other name in quotes.
    pub fn name(&mut self, name: &str) -> &mut Self {
        if !name.is_empty() && name.chars().all(is_word_char) { self.raw(name) } else { self.string(name.as_bytes()) }
    }

    pub fn symbol(&mut self, symbol: Symbol) -> &mut Self {
        let name = self.unit.symbols.get(symbol).map_or("?", |data| &data.name);
        self.raw('@').name(name);
        if self.namesakes.contains(&symbol) { self.raw('#').raw(symbol.as_u32()) } else { self }
    }

    /// The offset from an address, unless it is zero.
    pub fn offset(&mut self, offset: i64) -> &mut Self {
        if offset == 0 { self } else { self.raw('+').raw(offset) }
    }
}
