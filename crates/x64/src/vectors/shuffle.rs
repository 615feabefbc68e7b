//! Moves the bytes of vectors about. Most instructions do the same to each block of 128 bits, and few cross blocks.

use super::{BROADCAST, INTERLEAVE_LOW, Sse, picking, register};
use crate::native::Name::*;
use codegen::{Packer, Shuffle};
use ir::Features;
use mir::Value;

const BLOCK: usize = 16;
/// The index with which `pshufb` gives zero.
const NO_BYTE: u8 = 0x80;

type Way<'p, 'l, 'a> = fn(&mut Sse<'p, 'l, 'a>, &Shuffle) -> Option<Value>;

pub fn any(packer: &mut Packer, shuffle: &Shuffle) -> Option<Value> {
    if let Some([same, _]) = shuffle.fit(1, |index| (0, index)) {
        return Some(same);
    }
    let (given, wanted) = (packer.ty(shuffle.sources[0]).bytes() as usize, shuffle.bytes.len().max(BLOCK));
    if given <= BLOCK && wanted == BLOCK {
        let mut sse = Sse::new(packer, 128);
        return sse.in_blocks(shuffle).or_else(|| sse.by_table(shuffle));
    }
    if given > wanted
        && let Some(narrowed) = narrowed(packer, shuffle, wanted)
    {
        return any(packer, &narrowed);
    }
    let mut sse = Sse::new(packer, 8 * given.max(wanted) as u32);
    let mut whole = Shuffle { sources: shuffle.sources.map(|it| sse.packer.low(sse.register, it)), ..shuffle.clone() };
    whole.bytes.resize(given.max(wanted), None);
    let ways: [Way; 6] =
        [Sse::broadcast, Sse::alike_in_blocks, Sse::move_blocks, Sse::blend, Sse::by_table, Sse::permute];
    ways.into_iter().find_map(|way| way(&mut sse, &whole)).or_else(|| in_parts(sse.packer, shuffle))
}

/// Of a wide register, the part of so many bytes that has this index.
fn part(packer: &mut Packer, vector: Value, bytes: usize, index: usize) -> Option<Value> {
    let mut sse = Sse::new(packer, 8 * bytes as u32);
    match index {
        _ if index == 0 || sse.packer.known(vector).is_some() => Some(sse.packer.low(sse.register, vector)),
        _ => sse.with(if bytes == BLOCK { Vextract128 } else { Vextract256 }, index as u8, &[vector]),
    }
}

/// Each source, and each part of it, that the shuffle reads.
fn parts_read(shuffle: &Shuffle, bytes: usize) -> Vec<(usize, usize)> {
    let mut parts: Vec<_> = shuffle.bytes.iter().flatten().map(|&(source, byte)| (source, byte / bytes)).collect();
    parts.sort_unstable();
    parts.dedup();
    parts
}

/// The same shuffle from sources of so many bytes, if it reads no more than two such.
fn narrowed(packer: &mut Packer, shuffle: &Shuffle, bytes: usize) -> Option<Shuffle> {
    let parts = Some(parts_read(shuffle, bytes)).filter(|parts| parts.len() <= 2)?;
    let ends = [*parts.first()?, *parts.last()?];
    let first = part(packer, shuffle.sources[ends[0].0], bytes, ends[0].1)?;
    let last = if parts.len() == 1 { first } else { part(packer, shuffle.sources[ends[1].0], bytes, ends[1].1)? };
    let moved = |(source, byte): (usize, usize)| (usize::from((source, byte / bytes) != ends[0]), byte % bytes);
    let bytes = shuffle.bytes.iter().map(|from| from.map(moved)).collect();
    Some(Shuffle { sources: [first, last], bytes, is_zero: ends.map(|end| shuffle.is_zero[end.0]) })
}

/// The last resort: each half of the result by itself, and for one block a look-up in each block that it reads.
fn in_parts(packer: &mut Packer, shuffle: &Shuffle) -> Option<Value> {
    let half = shuffle.bytes.len() / 2;
    if half >= BLOCK {
        let [low, high] = [0, half].map(|start| Shuffle { bytes: shuffle.bytes[start..][..half].to_vec(), ..*shuffle });
        let [low, high] = [low, high].map(|it| match it.bytes.iter().all(Option::is_none) {
            true => Some(packer.constant(register(8 * half as u32), 0)),
            false => any(packer, &it).map(|moved| packer.low(register(8 * half as u32), moved)),
        });
        let mut sse = Sse::new(packer, 16 * half as u32);
        let low = sse.packer.low(sse.register, low?);
        return sse.with(if half == BLOCK { Vinsert128 } else { Vinsert256 }, 1, &[low, high?]);
    }
    let mut result = None;
    for (source, index) in parts_read(shuffle, BLOCK) {
        let block = part(packer, shuffle.sources[source], BLOCK, index)?;
        let within = |from: &Option<(usize, usize)>| from.filter(|it| (it.0, it.1 / BLOCK) == (source, index));
        let indices = shuffle.bytes.iter().map(|from| within(from).map(|from| from.1));
        result = Some(Sse::new(packer, 128).look_up(result, block, indices)?);
    }
    result
}

impl<'p, 'l, 'a> Sse<'p, 'l, 'a> {
    /// `shuffle` tells what happens in each block.
    fn in_blocks(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let ways: [Way<'p, 'l, 'a>; 6] =
            [Sse::interleave, Sse::pick, Sse::pick_words, Sse::window, Sse::blend_words, Sse::blend];
        ways.into_iter().find_map(|way| way(self, shuffle))
    }

    fn alike_in_blocks(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let mut bytes = vec![None; BLOCK];
        for (at, (source, byte)) in shuffle.defined() {
            let byte = if shuffle.is_zero[source] { at } else { byte };
            let from = (source, byte % BLOCK);
            if byte / BLOCK != at / BLOCK || *bytes[at % BLOCK].get_or_insert(from) != from {
                return None;
            }
        }
        self.in_blocks(&Shuffle { bytes, ..*shuffle })
    }

    fn interleave(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let names = [INTERLEAVE_LOW, [Punpckhbw, Punpckhwd, Punpckhdq, Punpckhqdq]];
        let fit = |(size, half): (usize, usize)| {
            Some((names[half][size], shuffle.fit(1 << size, |index| (index % 2, half * (8 >> size) + index / 2))?))
        };
        let (name, sources) = (0..4).rev().flat_map(|size| [(size, 0), (size, 1)]).find_map(fit)?;
        self.op(name, &sources)
    }

    /// Lanes of 32 bits that come from anywhere in one operand, or in two.
    fn pick(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let lane = |index| shuffle.lane(4, index);
        if let Some([source, _]) = shuffle.fit(4, |index| (0, lane(index))) {
            return self.with(Pshufd, picking(lane), &[source]);
        }
        let first = shuffle.fit(4, |index| (usize::from(index == 0), index)).and_then(|it| self.op(Movss, &it));
        first.or_else(|| self.with(Shufps, picking(lane), &shuffle.fit(4, |index| (index / 2, lane(index)))?))
    }

    /// Lanes of 16 bits that stay in their half.
    fn pick_words(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let [mut vector, _] = shuffle.fit(2, |index| (0, index / 4 * 4 + shuffle.lane(2, index) % 4))?;
        for (name, first) in [(Pshuflw, 0), (Pshufhw, 4)] {
            let immediate = picking(|index| shuffle.lane(2, first + index));
            if immediate != picking(|index| index) && 2 * first < shuffle.bytes.len() {
                vector = self.with(name, immediate, &[vector])?;
            }
        }
        Some(vector)
    }

    /// Sixteen bytes in a row, from two vectors side by side.
    fn window(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let fit = |start: usize| Some((start, shuffle.fit(1, |index| ((start + index) / 16, (start + index) % 16))?));
        let (start, [low, high]) = (1..16).find_map(fit)?;
        let known = [low, high].map(|source| self.packer.known(source));
        if self.has(Features::SSSE3) && !known.contains(&Some(0)) {
            return self.with(Palignr, start as u8, &[high, low]);
        }
        let parts = [self.with(Psrldqi, start as u8, &[low])?, self.with(Pslldqi, 16 - start as u8, &[high])?];
        match known {
            [Some(0), _] => Some(parts[1]),
            [_, Some(0)] => Some(parts[0]),
            _ => self.op(Por, &parts),
        }
    }

    /// If each lane of `width` bytes stays in its place: the sources, and one bit for each lane of the second.
    fn blended(shuffle: &Shuffle, width: usize) -> Option<([Value; 2], u64)> {
        let source = |index: usize| shuffle.bytes[index * width].map_or(0, |(source, _)| source);
        let sources = shuffle.fit(width, |index| (source(index), index))?;
        Some((sources, (0..shuffle.bytes.len() / width).map(|index| (source(index) as u64) << index).sum()))
    }

    fn blend_words(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let copies = self.register.bytes() as usize / BLOCK;
        let quads = Self::blended(shuffle, 4).filter(|_| copies <= 2);
        let quads = quads.and_then(|(sources, bits)| self.with(Blendps, bits as u8 * [1, 0x11][copies - 1], &sources));
        quads.or_else(|| Self::blended(shuffle, 2).and_then(|(sources, bits)| self.with(Pblendw, bits as u8, &sources)))
    }

    /// Each byte stays in its place. The shuffle is of one block, or of them all.
    fn blend(&mut self, shuffle: &Shuffle) -> Option<Value> {
        if let (32, Some((sources, bits))) = (shuffle.bytes.len(), Self::blended(shuffle, 4)) {
            return self.with(Blendps, bits as u8, &sources);
        }
        let ([first, second], bits) = Self::blended(shuffle, 1)?;
        let period = shuffle.bytes.len().max(BLOCK);
        let mask = (0..self.register.bytes() as usize).map(|index| 0xff * (bits >> (index % period) & 1) as u8);
        let mask = self.packer.constant_bytes(&Vec::from_iter(mask));
        self.choose(mask, second, first)
    }

    /// Any bytes that stay in their blocks.
    fn by_table(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let stays =
            |(at, (source, byte)): (usize, (usize, usize))| shuffle.is_zero[source] || byte / BLOCK == at / BLOCK;
        if !self.has(Features::SSSE3) || !shuffle.defined().all(stays) {
            return None;
        }
        let mut result = None;
        for source in (0..2).filter(|&source| !shuffle.is_zero[source]) {
            let indices = shuffle.bytes.iter().map(|from| from.filter(|from| from.0 == source).map(|from| from.1));
            if indices.clone().any(|index| index.is_some()) {
                result = Some(self.look_up(result, shuffle.sources[source], indices)?);
            }
        }
        result
    }

    /// Adds bytes of `table` to those that were found before.
    fn look_up(
        &mut self,
        found: Option<Value>,
        table: Value,
        indices: impl Iterator<Item = Option<usize>>,
    ) -> Option<Value> {
        let mut indices: Vec<u8> = indices.map(|index| index.map_or(NO_BYTE, |index| (index % BLOCK) as u8)).collect();
        indices.resize(self.register.bytes() as usize, NO_BYTE);
        let indices = self.packer.constant_bytes(&indices);
        let more = self.op(Pshufb, &[table, indices])?;
        found.map_or(Some(more), |found| self.op(Por, &[found, more]))
    }

    fn broadcast(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let (name, [source, _]) =
            (0..4).find_map(|size| Some((BROADCAST[size], shuffle.fit(1 << size, |_| (0, 0))?)))?;
        let first = part(self.packer, source, BLOCK, 0)?;
        self.op(name, &[first])
    }

    /// Whole blocks, or whole halves.
    fn move_blocks(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let (half, block) = (shuffle.bytes.len() / 2, |index| shuffle.lane(BLOCK, index));
        if let Some([low, high]) = shuffle.fit(half, |index| (index, 0)) {
            let high = part(self.packer, high, half, 0)?;
            return self.with(if half == BLOCK { Vinsert128 } else { Vinsert256 }, 1, &[low, high]);
        }
        let sources = shuffle.fit(BLOCK, |index| (index * BLOCK / half, block(index)))?;
        match half {
            BLOCK => self.with(Vperm2x128, (block(0) | (2 + block(1)) << 4) as u8, &sources),
            _ => self.with(Vshufi64x2, picking(block), &sources),
        }
    }

    /// Any lanes, by a vector of their indices.
    fn permute(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let ways = [(8, Vpermq, Vpermt2q), (4, Vpermd, Vpermt2d), (2, Vpermw, Vpermt2w), (1, Vpermb, Vpermt2b)];
        ways.into_iter().find_map(|(width, from_one, from_two)| {
            let count = shuffle.bytes.len() / width;
            let source = |index: usize| shuffle.bytes[index * width].map_or(0, |from| from.0);
            let [first, second] = shuffle.fit(width, |index| (source(index), shuffle.lane(width, index)))?;
            if first == second && count == 4 {
                return self.with(Vpermqi, picking(|index| shuffle.lane(width, index)), &[first]);
            }
            let mut indices = vec![0; count * width];
            for index in 0..count {
                indices[index * width] = (source(index) * count + shuffle.lane(width, index)) as u8;
            }
            let indices = self.packer.constant_bytes(&indices);
            if first == second {
                return self.op(from_one, &[indices, first]);
            }
            self.op(from_two, &[first, indices, second]).or_else(|| {
                let [first, second] =
                    [first, second].map(|it| self.op(from_one, &[indices, it]).filter(|_| width == 4));
                self.with(
                    Blendps,
                    (0..count).map(|index| source(index) << index).sum::<usize>() as u8,
                    &[first?, second?],
                )
            })
        })
    }
}
