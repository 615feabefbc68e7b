//! Vectors of more than 128 bits. A target reads, writes and builds lanes only within 128 bits, and may lack an
//! operation on the whole, so these work on parts, which shuffles take out and put back.

use super::packed::BLOCK;
use super::{Legaliser, Packer, Shuffle};
use ir::{Args, Op, Type};
use mir::Value;

impl Legaliser<'_> {
    fn move_bytes(&mut self, shuffle: &Shuffle) -> Value {
        let moved =
            self.vectors().shuffle(&mut Packer(self), shuffle).expect("a target moves the parts of its vectors");
        Packer(self).low(Type::Packed(8 * shuffle.bytes.len() as u16), moved)
    }

    /// Of a carrier's parts of so many bits, the one with this index.
    pub(super) fn part(&mut self, carrier: Value, bits: u32, index: u32) -> Value {
        let bytes = bits as usize / 8;
        let part = Shuffle::of(carrier, (0..bytes).map(|byte| index as usize * bytes + byte));
        self.carriers.parts.get(&(carrier, bits, index)).copied().unwrap_or_else(|| self.move_bytes(&part))
    }

    fn join(&mut self, halves: [Value; 2]) -> Value {
        let ty = self.ty(halves[0]);
        let bytes = (0..2).flat_map(|half| (0..ty.bytes() as usize).map(move |byte| Some((half, byte)))).collect();
        let whole = self.move_bytes(&Shuffle { sources: halves, bytes, is_zero: [false; 2] });
        self.carriers.parts.extend((0..).zip(halves).map(|(index, half)| ((whole, ty.bits(), index), half)));
        whole
    }

    /// An operation that takes lanes to the same lanes, on each half by itself.
    pub(super) fn by_halves_of_lanes(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let half = |ty: Type| ty.repeated(ty.lanes() / 2);
        let is_split = |arg: &Value| self.carrier(*arg).is_some() && self.ty(*arg).bits() > BLOCK;
        if ty.bits() <= BLOCK || !args.iter().all(is_split) {
            return None;
        }
        let halves = [0, 1].map(|index| {
            let of_half = |&arg: &Value| {
                let ty = half(self.ty(arg));
                let part = self.part(self.parts[&arg][0], ty.bits(), index);
                self.held_in(ty, part)
            };
            let args: Args = args.iter().map(of_half).collect();
            let result = self.compute(op, half(ty), &args);
            self.parts[&result][0]
        });
        Some(self.join(halves))
    }

    pub(super) fn insert_in_block(&mut self, ty: Type, carrier: Value, lane: Value, index: u32) -> Option<Value> {
        let count = BLOCK / ty.lane().bits();
        let block = self.part(carrier, BLOCK, index / count);
        let block = self.vectors().insert(&mut Packer(self), ty.repeated(count), block, lane, index % count)?;
        let whole = self.ty(carrier);
        let sources = [carrier, Packer(self).low(whole, block)];
        let source = |byte: usize| if byte / 16 == (index / count) as usize { (1, byte % 16) } else { (0, byte) };
        let bytes = (0..ty.bytes() as usize).map(source).map(Some).collect();
        Some(self.move_bytes(&Shuffle { sources, bytes, is_zero: [false; 2] }))
    }

    pub(super) fn build_wide(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let known = |&lane: &Value| self.known(lane).or(self.is_undefined(lane).then_some(0));
        let width = ty.lane().bytes() as usize;
        if let Some(known) = lanes.iter().map(known).collect::<Option<Vec<_>>>() {
            let bytes: Vec<u8> = known.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(width)).collect();
            return Packer(self).constant_bytes(&bytes);
        }
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            let block = ty.repeated(BLOCK / ty.lane().bits());
            let mut first = vec![self.compute(Op::Undef, ty.lane(), &[]); block.lanes() as usize];
            first[0] = lanes[0];
            let first = self.build(block, &first);
            return self.move_bytes(&Shuffle::of(first, (0..ty.bytes() as usize).map(|byte| byte % width)));
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let halves = [low, high].map(|lanes| self.build(ty.repeated(lanes.len() as u32), lanes));
        self.join(halves)
    }
}
