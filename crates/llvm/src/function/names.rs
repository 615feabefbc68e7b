//! The names of one function's values and blocks. Most are small numbers, which index a table.

use crate::cursor::{Cursor, Result, decimal, show};
use ir::Block;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Local {
    Block(Block),
    Values { start: u32, count: u32 },
}

pub struct Names<'a> {
    numbered: Vec<Option<Local>>,
    /// A number from here on is treated as text, so that the table stays in proportion to the function.
    number_limit: u64,
    named: FxHashMap<&'a [u8], Local>,
}

impl<'a> Names<'a> {
    pub fn new(text_length: usize) -> Self {
        Names { numbered: Vec::new(), number_limit: text_length as u64 + 256, named: FxHashMap::default() }
    }

    fn number(&self, name: &[u8]) -> Option<u64> {
        decimal(name).filter(|&number| number < self.number_limit)
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<Local> {
        match self.number(name) {
            Some(number) => *self.numbered.get(number as usize)?,
            None => self.named.get(name).copied(),
        }
    }

    pub fn define(&mut self, name: &'a [u8], local: Local, at: &Cursor) -> Result<()> {
        let before = match self.number(name) {
            Some(number) => self.entry(number).replace(local),
            None => self.named.insert(name, local),
        };
        before.map_or(Ok(()), |_| at.fail(format!("`%{}` is defined twice", show(name))))
    }

    /// For a parameter or an entry block whose number is not written.
    pub fn define_number(&mut self, number: u64, local: Local) {
        *self.entry(number) = Some(local);
    }

    fn entry(&mut self, number: u64) -> &mut Option<Local> {
        if number as usize >= self.numbered.len() {
            self.numbered.resize(number as usize + 1, None);
        }
        &mut self.numbered[number as usize]
    }
}
