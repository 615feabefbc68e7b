//! What each of a function's names stands for.

use crate::decode::cursor::{Cursor, Result};
use crate::syntax::{Name, Spellings};
use body::Dominators;
use ir::{Block, Code, Value};

#[derive(Clone, Copy)]
enum Local {
    Undefined,
    Block(Block),
    Values { start: u32, count: u32 },
}

/// A use of a value in another block than its own, which that block must dominate.
struct FarUse {
    definition: Block,
    user: Block,
    offset: usize,
}

pub struct Locals<'a> {
    spellings: Spellings<'a>,
    by_name: Vec<Local>,
    /// What [`Local::Values`] refers to.
    parts: Vec<Value>,
    far_uses: Vec<FarUse>,
}

impl<'a> Locals<'a> {
    pub fn new(spellings: Spellings<'a>) -> Self {
        Locals { spellings, by_name: Vec::new(), parts: Vec::new(), far_uses: Vec::new() }
    }

    pub fn define_block(&mut self, name: Name, block: Block, at: &Cursor) -> Result<()> {
        self.define(name, Local::Block(block), at)
    }

    pub fn define_values(&mut self, name: Name, parts: &[Value], at: &Cursor) -> Result<()> {
        let local = Local::Values { start: self.parts.len() as u32, count: parts.len() as u32 };
        self.parts.extend(parts);
        self.define(name, local, at)
    }

    fn define(&mut self, name: Name, local: Local, at: &Cursor) -> Result<()> {
        let index = name.0 as usize;
        if index >= self.by_name.len() {
            self.by_name.resize(index + 64, Local::Undefined);
        }
        match std::mem::replace(&mut self.by_name[index], local) {
            Local::Undefined => Ok(()),
            _ => at.fail(format!("{} is defined twice", self.spellings.show(name))),
        }
    }

    pub fn block(&self, name: Name, at: &Cursor) -> Result<Block> {
        match self.by_name.get(name.0 as usize) {
            Some(&Local::Block(block)) => Ok(block),
            _ => at.fail(format!("the function has no block {}", self.spellings.show(name))),
        }
    }

    /// `user` is the block that needs them, unless only a record does.
    #[inline]
    pub fn values(&mut self, name: Name, code: &Code, user: Option<Block>, at: &Cursor) -> Result<&[Value]> {
        let Some(&Local::Values { start, count }) = self.by_name.get(name.0 as usize) else {
            return at.fail(format!("{} is not a value that is defined before this use", self.spellings.show(name)));
        };
        let parts = &self.parts[start as usize..][..count as usize];
        for &part in parts {
            if let (Some(definition), Some(user)) = (code.block_of(part), user)
                && definition != user
            {
                self.far_uses.push(FarUse { definition, user, offset: at.offset() });
            }
        }
        Ok(parts)
    }

    pub fn check_dominance(&self, dominators: &Dominators, text: &Cursor) -> Result<()> {
        match self.far_uses.iter().find(|far| !dominators.dominates(far.definition, far.user)) {
            Some(far) => text.moved_to(far.offset).fail("the value's definition does not dominate this use"),
            None => Ok(()),
        }
    }
}
