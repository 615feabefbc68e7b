//! Moves scalars into vectors of up to 128 bits, and out of them.

use super::{BROADCAST, INTERLEAVE_LOW, Sse, XMM, picking, size};
use crate::native::Name::*;
use ir::{Features, Type};
use mir::Value;

impl Sse<'_, '_, '_> {
    /// A register with the scalar in its first lane. Above an integer of 32 bits or more it has zeros.
    pub fn enter(&mut self, ty: Type, scalar: Value) -> Option<Value> {
        match self.packer.known(scalar) {
            Some(bits) => Some(self.packer.constant(XMM, bits)),
            None if ty.lane().is_float() => Some(scalar),
            None => self.emit(if size(ty) == 3 { In64 } else { Ind }.plain(), XMM, &[scalar]),
        }
    }

    pub fn extract(&mut self, ty: Type, mut vector: Value, index: u32) -> Option<Value> {
        let (lane, start) = (ty.lane(), index * ty.lane().bytes());
        if lane.is_int() && self.has(Features::SSE4_1) && (index > 0 || size(ty) < 2) {
            return self.emit([Pextrb, Pextrw, Pextrd, Pextrq][size(ty)].with(index as u8), lane, &[vector]);
        }
        if lane == Type::F16 {
            let first = self.with(Psrldqi, start as u8, &[vector])?;
            return Some(self.packer.low(lane, first));
        }
        if size(ty) < 2 {
            let word = self.emit(Pextrw.with(start as u8 / 2), Type::I32, &[vector])?;
            let word = self.packer.shift_right(word, start % 2 * 8);
            return Some(self.packer.resize(word, lane));
        }
        if index > 0 {
            vector = self.with(Pshufd, picking(|index| start as usize / 4 + index), &[vector])?;
        }
        match lane {
            Type::I32 => self.emit(Outd.plain(), lane, &[vector]),
            Type::I64 => self.emit(Out64.plain(), lane, &[vector]),
            _ => Some(self.packer.low(lane, vector)),
        }
    }

    pub fn insert(&mut self, ty: Type, vector: Value, lane: Value, index: u32) -> Option<Value> {
        if size(ty) == 1 || (ty.lane().is_int() && self.has(Features::SSE4_1)) {
            return self.with([Pinsrb, Pinsrw, Pinsrd, Pinsrq][size(ty)], index as u8, &[vector, lane]);
        }
        let (lane, start) = (self.enter(ty, lane)?, index * ty.lane().bytes());
        match (size(ty), index) {
            (2, 0) => self.op(Movss, &[vector, lane]),
            (2, _) if self.has(Features::SSE4_1) => self.with(Insertps, (index << 4) as u8, &[vector, lane]),
            (3, 0) => self.op(Movsd, &[vector, lane]),
            (3, _) => self.op(Punpcklqdq, &[vector, lane]),
            _ => {
                let placed = self.with(Pslldqi, start as u8, &[lane])?;
                let mask = self.packer.constant(XMM, ty.lane().truncate(u128::MAX) << (8 * start));
                self.choose(mask, placed, vector)
            }
        }
    }

    pub fn build(&mut self, ty: Type, lanes: &[Option<Value>]) -> Option<Value> {
        let first = lanes.iter().flatten().next().copied()?;
        let is_zero = |lane: &Option<Value>| lane.is_none_or(|lane| self.packer.known(lane) == Some(0));
        let is_padded = ty.lane().is_int() && size(ty) >= 2 && lanes[0].is_some() && lanes[1..].iter().all(is_zero);
        if is_padded || lanes[1..].iter().all(Option::is_none) {
            return self.enter(ty, first);
        }
        if lanes.iter().flatten().all(|&lane| lane == first) {
            let mut splat = self.enter(ty, first)?;
            if self.has(Features::AVX2) {
                return self.op(BROADCAST[size(ty)], &[splat]);
            }
            for &name in INTERLEAVE_LOW.iter().take(2).skip(size(ty)) {
                splat = self.op(name, &[splat, splat])?;
            }
            return self.with(Pshufd, picking(|index| if size(ty) == 3 { index % 2 } else { 0 }), &[splat]);
        }
        // Neighbours are joined, then neighbouring pairs, and so on.
        let mut runs: Vec<_> = lanes.iter().map(|lane| self.enter(ty, (*lane)?)).collect();
        for &name in &INTERLEAVE_LOW[size(ty)..][..lanes.len().ilog2() as usize] {
            let join = |pair: &[Option<Value>]| match *pair {
                [low, Some(high)] => self.op(name, &[low.unwrap_or(high), high]),
                _ => pair[0],
            };
            runs = runs.chunks(2).map(join).collect();
        }
        runs[0]
    }
}
