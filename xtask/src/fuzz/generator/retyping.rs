//! Allocated memory whose effective type changes with each store.
//!
//! The globals `cell` and `same_cell` point to one block, which the compiler cannot know. An episode fills the block
//! and then follows the type of each byte, so that a load has the right type or lies under a guard that never holds.

use super::builder::{Builder, emit};
use super::control::any_loop;
use super::expression::{condition, unsigned, value};
use super::guard::{Guarded, accumulate};
use super::statement::observe;
use super::types::Type::{self, *};
use super::variable::Kind;

const ELEMENTS: usize = 4;
pub const CELL_SIZE: usize = 8 * ELEMENTS;

struct Episode {
    /// Loads mostly take the first, so that a pass may forward between them, and stores the second.
    pointers: [String; 2],
    types: [Type; 2],
    /// The effective type of each byte, if all paths agree on it.
    bytes: [Option<Type>; CELL_SIZE],
    /// A constant that is 0.
    never: String,
    /// What is loaded is added to this.
    total: String,
}

pub fn episode(b: &mut Builder) {
    let mut types = b.pick(&[[I32, F32], [I32, F32], [I64, F64], [I32, I16], [I64, F32], [U32, F64]]);
    b.random.shuffle(&mut types);
    let pointers = ["cell", "same_cell"].map(|global| {
        let name = b.fresh_name("view");
        emit!(b, "void *{name} = {global};");
        name
    });
    let (never, total) = (b.declare(Kind::Constant(U32), "zero"), b.declare(Kind::Scalar(U32), "0"));
    let mut episode = Episode { pointers, types, bytes: [None; CELL_SIZE], never, total };
    episode.fill(b, types[0]);
    episode.store(b);
    for _ in 0..b.random.u32(1..4) {
        episode.step(b);
    }
    episode.load(b);
    observe(b, &episode.total);
}

impl Episode {
    fn step(&mut self, b: &mut Builder) {
        match b.random.u32(..12) {
            0..3 => self.store(b),
            3..8 => any_loop(b, |b| self.guarded_load(b)),
            8 => self.guarded_load(b),
            9 => self.load(b),
            10 => {
                let before = self.bytes;
                emit!(b, "if ({}) {{", condition(b));
                b.block(|b| self.store(b));
                self.join(before);
            }
            _ => {
                // An iteration starts with what the last one left.
                let before = std::mem::replace(&mut self.bytes, [None; CELL_SIZE]);
                any_loop(b, |b| {
                    self.store(b);
                    self.load(b);
                    self.store(b);
                });
                self.join(before);
            }
        }
    }

    fn join(&mut self, other: [Option<Type>; CELL_SIZE]) {
        self.bytes.iter_mut().zip(other).for_each(|(byte, other)| *byte = byte.filter(|&ty| other == Some(ty)));
    }

    fn fill(&mut self, b: &mut Builder, ty: Type) {
        let (index, pointer) = (b.fresh_name("i"), &self.pointers[0]);
        emit!(b, "for (int {index} = 0; {index} < {ELEMENTS}; {index}++)");
        b.repeated(ELEMENTS as u32, |b| b.scope(|b| emit!(b, "(({ty} *){pointer})[{index}] = {};", value(b, ty))));
        self.bytes[..ELEMENTS * ty.size()].fill(Some(ty));
    }

    /// Mostly it changes the type of the first element.
    fn store(&mut self, b: &mut Builder) {
        let other = self.types[usize::from(self.bytes[0] == Some(self.types[0]))];
        let ty = if b.one_in(4) { b.pick(&self.types) } else { other };
        let index = if b.one_in(5) { b.random.usize(..ELEMENTS) } else { 0 };
        let pointer = &self.pointers[usize::from(!b.one_in(4))];
        emit!(b, "(({ty} *){pointer})[{index}] = {};", value(b, ty));
        self.bytes[index * ty.size()..][..ty.size()].fill(Some(ty));
    }

    fn load(&self, b: &mut Builder) {
        let index = if b.one_in(5) { b.random.usize(..ELEMENTS) } else { 0 };
        let total = &self.total;
        match self.types.into_iter().find(|&ty| self.holds(ty, index)) {
            Some(ty) => emit!(b, "{total} = {total} * 3 + (unsigned){};", self.element(b, ty, index)),
            // Any object may be read as characters.
            None => emit!(b, "{total} += {};", self.element(b, U8, index + 2)),
        }
    }

    /// Mostly it has a type that the memory has not.
    fn guarded_load(&self, b: &mut Builder) {
        let other = self.types[usize::from(self.holds(self.types[0], 0))];
        let ty = if b.one_in(4) { b.pick(&self.types) } else { other };
        let condition = if self.holds(ty, 0) { format!("({} & 1)", unsigned(b, 0)) } else { self.never.clone() };
        let value = format!("(unsigned){}", self.element(b, ty, 0));
        accumulate(b, &self.total, &Guarded { condition, value });
    }

    fn holds(&self, ty: Type, index: usize) -> bool {
        self.bytes[index * ty.size()..][..ty.size()].iter().all(|&byte| byte == Some(ty))
    }

    fn element(&self, b: &mut Builder, ty: Type, index: usize) -> String {
        format!("(({ty} *){})[{index}]", self.pointers[usize::from(b.one_in(6))])
    }
}
