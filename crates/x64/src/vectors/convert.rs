//! Conversions, which may change the size of the lanes and so of the register.

use super::{GREATER, INTERLEAVE_LOW, Sse, XMM, picking, size};
use crate::native::Name::*;
use codegen::Shuffle;
use ir::Conversion::{self, *};
use ir::{Features, Type};
use mir::Value;

/// The immediate of `vcvtps2ph` that rounds in the current mode.
const CURRENT_MODE: u8 = 4;

impl Sse<'_, '_, '_> {
    pub fn convert(&mut self, conversion: Conversion, from: Type, to: Type, vector: Value) -> Option<Value> {
        let (name, immediate) = match (conversion, from.lane(), to.lane()) {
            (ZeroExtend | SignExtend, ..) => return self.extend(conversion == SignExtend, from, to, vector),
            (Truncate, ..) => return self.truncate(from, to, vector),
            // What lies above a short vector could raise exceptions, or be slow.
            _ if from.bits().max(to.bits()) < 128 => return None,
            (SignedToFloat, Type::I32, Type::F32) => (Cvtdq2ps, 0),
            (SignedToFloat, Type::I32, Type::F64) => (Cvtdq2pd, 0),
            (SignedToFloat, Type::I64, Type::F32) => (Vcvtqq2ps, 0),
            (SignedToFloat, Type::I64, Type::F64) => (Vcvtqq2pd, 0),
            (UnsignedToFloat, Type::I32, Type::F32) => (Vcvtudq2ps, 0),
            (UnsignedToFloat, Type::I32, Type::F64) => (Vcvtudq2pd, 0),
            (UnsignedToFloat, Type::I64, Type::F32) => (Vcvtuqq2ps, 0),
            (UnsignedToFloat, Type::I64, Type::F64) => (Vcvtuqq2pd, 0),
            (FloatToSigned, Type::F32, Type::I32) => (Cvttps2dq, 0),
            (FloatToSigned, Type::F64, Type::I32) => (Cvttpd2dq, 0),
            (FloatToSigned, Type::F32, Type::I64) => (Vcvttps2qq, 0),
            (FloatToSigned, Type::F64, Type::I64) => (Vcvttpd2qq, 0),
            (FloatToUnsigned, Type::F32, Type::I32) => (Vcvttps2udq, 0),
            (FloatToUnsigned, Type::F64, Type::I32) => (Vcvttpd2udq, 0),
            (FloatToUnsigned, Type::F32, Type::I64) => (Vcvttps2uqq, 0),
            (FloatToUnsigned, Type::F64, Type::I64) => (Vcvttpd2uqq, 0),
            (FloatResize, Type::F32, Type::F64) => (Cvtps2pd, 0),
            (FloatResize, Type::F64, Type::F32) => (Cvtpd2ps, 0),
            (FloatResize, Type::F16, Type::F32) => (Vcvtph2ps, 0),
            (FloatResize, Type::F32, Type::F16) => (Vcvtps2ph, CURRENT_MODE),
            _ => return None,
        };
        self.with(name, immediate, &[vector])
    }

    fn extend(&mut self, is_signed: bool, from: Type, to: Type, vector: Value) -> Option<Value> {
        if self.has(Features::SSE4_1) {
            let names = match is_signed {
                true => [Pmovsxbw, Pmovsxbd, Pmovsxwd, Pmovsxbq, Pmovsxwq, Pmovsxdq],
                false => [Pmovzxbw, Pmovzxbd, Pmovzxwd, Pmovzxbq, Pmovzxwq, Pmovzxdq],
            };
            return self.op(names[pair(size(from), size(to))], &[vector]);
        }
        let mut above = self.packer.constant(XMM, 0);
        if is_signed {
            let is_mask = self.made_by(GREATER[size(from)], 0, vector).is_some();
            above = if is_mask { vector } else { self.op(GREATER[size(from)], &[above, vector])? };
        }
        (size(to) == size(from) + 1).then(|| self.op(INTERLEAVE_LOW[size(from)], &[vector, above]))?
    }

    fn truncate(&mut self, from: Type, to: Type, vector: Value) -> Option<Value> {
        let name = [Vpmovwb, Vpmovdb, Vpmovdw, Vpmovqb, Vpmovqw, Vpmovqd][pair(size(to), size(from))];
        self.op(name, &[vector]).or_else(|| {
            let low_byte = |byte: usize| (byte >> size(to) << size(from)) + byte % (1 << size(to));
            let low_bytes = Shuffle::of(vector, (0..to.bytes() as usize).map(low_byte));
            if (from.bits(), to.bits()) == (256, 128) && self.has(Features::AVX2) {
                // Each half gathers its own bytes, and one more shuffle joins them.
                let mut wide = Sse::new(self.packer, 256);
                let order = wide.packer.constant_bytes(&Vec::from_iter((0..32).map(|byte| low_byte(byte % 8) as u8)));
                let halves = wide.op(Pshufb, &[vector, order])?;
                let joined = wide.with(Vpermqi, picking(|lane| 2 * lane), &[halves])?;
                Some(self.packer.low(XMM, joined))
            } else if self.has(Features::SSSE3) {
                super::shuffle::any(self.packer, &low_bytes)
            } else {
                self.pack(from, to, vector)
            }
        })
    }

    /// SSE2 halves lanes only with saturation, so each is first brought into range.
    fn pack(&mut self, from: Type, to: Type, vector: Value) -> Option<Value> {
        match (size(from), size(to)) {
            (1, 0) => {
                let low = self.with_lanes(Pand, from, vector, 0xff)?;
                self.op(Packuswb, &[low; 2])
            }
            (2, 1) => {
                let raised = self.with(Pslldi, 16, &[vector])?;
                let low = self.with(Psradi, 16, &[raised])?;
                self.op(Packssdw, &[low; 2])
            }
            (3, 2) => self.with(Pshufd, picking(|lane| 2 * lane), &[vector]),
            _ => None,
        }
    }
}

/// The position of two sizes among `bw`, `bd`, `wd`, `bq`, `wq` and `dq`.
fn pair(narrow: usize, wide: usize) -> usize {
    wide * (wide - 1) / 2 + narrow
}
