//! Numbers the names of one function's values and blocks. Most are small numbers already.

use crate::decode::cursor::decimal;
use crate::syntax::{Name, Spellings};
use rustc_hash::FxHashMap;

pub struct Names<'a> {
    /// A number from here on is treated as text, so that tables stay in proportion to the function.
    number_limit: u64,
    spelt: FxHashMap<&'a [u8], Name>,
    pub spellings: Spellings<'a>,
}

impl<'a> Names<'a> {
    pub fn new(number_limit: usize) -> Self {
        Names { number_limit: number_limit as u64, spelt: FxHashMap::default(), spellings: Spellings::default() }
    }

    #[inline]
    pub fn get(&mut self, name: &'a [u8]) -> Name {
        match decimal(name).filter(|&number| number < self.number_limit) {
            Some(number) => Name(2 * number as u32),
            None => *self.spelt.entry(name).or_insert_with(|| {
                self.spellings.0.push(name);
                Name(2 * self.spellings.0.len() as u32 - 1)
            }),
        }
    }

    /// The parameters' names, and that of an entry block without a label. What has no name takes the next number.
    pub fn params(&mut self, params: &[(Option<&'a [u8]>, usize)]) -> (Vec<(Name, usize)>, Name) {
        self.number_limit += params.len() as u64;
        let mut unnamed = Name(0);
        let name = |&(name, count): &(Option<&'a [u8]>, usize)| {
            let given = name.map_or(unnamed, |name| self.get(name));
            unnamed.0 += if name.is_none_or(|name| name.iter().all(u8::is_ascii_digit)) { 2 } else { 0 };
            (given, count)
        };
        (params.iter().map(name).collect(), unnamed)
    }
}

/// The first number that is free, once another name has been given.
pub fn next(free: Name, given: Name) -> Name {
    if given.0.is_multiple_of(2) { Name(free.0.max(given.0 + 2)) } else { free }
}
