//! Loads and stores of vectors, and the widening of those that are too short for a register of their own.

use super::recipe::Recipe;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Access, Conversion, Detail, Inst, Op, Type, Value};

/// A load or a store with the position of an old one, and the alignment that each of its lanes has.
pub fn like(build: &mut Builder, old: Value, ty: Type, args: &[Value]) -> Value {
    let Inst { op, loc, .. } = build[old];
    let within_lane = |access: Access, lane: Type| access.at_offset(lane.bytes().into());
    let op = match op {
        Op::Load(access) => Op::Load(within_lane(access, ty.lane())),
        Op::Store(access) => Op::Store(within_lane(access, build.ty(args[1]).lane())),
        _ => unreachable!("a stream is a load or a store"),
    };
    build.insert(Inst { loc, ..Inst::new(op, ty, args) })
}

/// One element for each of the recipe's lanes. Any spare lanes after them are undefined.
pub fn load(build: &mut Builder, recipe: &Recipe, old: Value, address: Value) -> Value {
    let ty = recipe.vector(build.ty(old));
    if ty.lanes() == recipe.lanes {
        return like(build, old, ty, &[address]);
    }
    let (word, words) = (Type::int(recipe.lanes * ty.lane().bits()), ty.lanes() / recipe.lanes);
    let mut parts = vec![build.editor.leaf(Op::Undef, word); words as usize];
    parts[0] = like(build, old, word, &[address]);
    let vector = build.insert(Inst::new(Op::Concat, word.repeated(words), &parts));
    build.insert(Inst::new(Op::Convert(Conversion::Bitcast), ty, &[vector]))
}

/// Extends a vector that has spare lanes. Each doubling drops some, so every vector on the way fills a register.
pub fn widen(build: &mut Builder, recipe: &Recipe, extension: Op, mut vector: Value, ty: Type) -> Value {
    while build.ty(vector) != ty {
        let (lane, count) = (Type::int(2 * build.ty(vector).lane().bits()), build.ty(vector).lanes());
        vector = build.insert(Inst::new(extension, lane.repeated(count), &[vector]));
        let kept = recipe.vector(lane);
        if kept.lanes() < count {
            let lanes = Detail::Lanes((0..kept.lanes() as u16).map(Some).collect());
            vector = build.insert(Inst::new(Op::Shuffle, kept, &[vector; 2]).with_detail(lanes));
        }
    }
    vector
}
