//! Lowers LLVM's intrinsics for x86-64. Nearly all stand for one row of the table, and differ only in which of a
//! mask, the vector to merge with and a rounding mode follow the sources.

use crate::X64;
use crate::native::Name::{self, *};
use crate::native::{INSTRUCTIONS, Kind, ROWS, Row};
use ir::Conversion::{Bitcast, SignExtend, ZeroExtend};
use ir::{
    Binary, Build, Condition, Detail, Features, FloatCondition, Inst, Instruction, InstructionSet, Intrinsic, Masking,
    Native, Op, Overflow, Results, Rounding, Type, Value,
};

/// What may stand between `x86.` and the rest of a name.
const EXTENSIONS: [&str; 13] =
    ["mmx", "sse", "sse2", "sse3", "ssse3", "sse41", "sse42", "avx", "avx2", "avx512", "aesni", "bmi", "fma"];

/// An instruction for each size of lane, from 8 bits to 64.
type BySize = &'static [Name];

/// Intrinsics of every target that have no operation in the IR.
const GENERAL: [(&str, BySize); 9] = [
    ("sadd.sat", &[Paddsb, Paddsw]),
    ("uadd.sat", &[Paddusb, Paddusw]),
    ("ssub.sat", &[Psubsb, Psubsw]),
    ("usub.sat", &[Psubusb, Psubusw]),
    ("smin", &[Pminsb, Pminsw, Pminsd, Vpminsq]),
    ("smax", &[Pmaxsb, Pmaxsw, Pmaxsd, Vpmaxsq]),
    ("umin", &[Pminub, Pminuw, Pminud, Vpminuq]),
    ("umax", &[Pmaxub, Pmaxuw, Pmaxud, Vpmaxuq]),
    ("abs", &[Pabsb, Pabsw, Pabsd, Vpabsq]),
];
const LOADS: BySize = &[Load8, Load16, Load32, Load64];
const STORES: BySize = &[Store8, Store16, Store32, Store64];
const EXPANDING_LOADS: BySize = &[LoadExpanding8, LoadExpanding16, LoadExpanding32, LoadExpanding64];
const COMPRESSING_STORES: BySize = &[StoreCompressed8, StoreCompressed16, StoreCompressed32, StoreCompressed64];

fn for_lanes(names: BySize, ty: Type) -> Option<Name> {
    let size = [8, 16, 32, 64].iter().position(|&bits| bits == ty.lane().bits())?;
    names.get(size).copied()
}

impl InstructionSet for X64 {
    fn instructions(&self) -> &'static [Instruction] {
        INSTRUCTIONS
    }

    fn intrinsic(&self, build: &mut dyn Build, call: &Intrinsic) -> Option<Results> {
        if let Some(results) = crate::builtins::lower(build, call) {
            return Some(results);
        }
        let Some(name) = call.name.strip_prefix("x86.") else { return Lowering { build, call }.general() };
        let name = name.split_once('.').filter(|cut| EXTENSIONS.contains(&cut.0)).map_or(name, |cut| cut.1);
        let name = [".128", ".256", ".512"].iter().find_map(|length| name.strip_suffix(length)).unwrap_or(name);
        // The like instructions on the registers of MMX have the same names.
        let is_short = |ty: Type| ty.is_vector() && ty.lane() != Type::I1 && ty.bits() < 128;
        if call.args.iter().any(|&arg| is_short(build.ty(arg))) {
            return None;
        }
        let mut lowering = Lowering { build, call };
        match ROWS.iter().find(|row| row.intrinsics.contains(&name)) {
            Some(row) => lowering.row(row, name, call.args),
            None => lowering.irregular(name),
        }
    }
}

struct Lowering<'a> {
    build: &'a mut dyn Build,
    call: &'a Intrinsic<'a>,
}

fn one(value: Value) -> Results {
    Results::from_slice(&[value])
}

impl Lowering<'_> {
    fn has(&self, native: Native, results: &[Type], args: &[Type]) -> bool {
        Row::of(native).and_then(|row| row.form(native, self.call.features, results, args)).is_some()
    }

    /// The instruction, if the function has a form of it for these types.
    fn emit(&mut self, native: Native, results: &[Type], args: &[Value]) -> Option<Results> {
        let types: Vec<Type> = args.iter().map(|&arg| self.build.ty(arg)).collect();
        self.has(native, results, &types).then(|| self.build.native(native, results, args))
    }

    fn constant(&self, value: Value) -> Option<u128> {
        self.build.inst(value).as_constant()
    }

    /// An integer with one bit for each lane of a vector of `i1`. An integer stays as it is.
    fn bits(&mut self, mask: Value) -> Option<Value> {
        let ty = self.build.ty(mask);
        let is_mask = (ty.is_int() || ty.lane() == Type::I1) && ty.bits() <= 64;
        is_mask.then(|| self.build.convert(Bitcast, mask, Type::int(ty.bits())))
    }

    fn mask_register(&mut self, mask: Value) -> Option<Value> {
        let bits = self.bits(mask)?;
        let (name, _, ty) = Name::mask_moves(self.build.ty(bits).bits());
        let bits =
            self.build.resize(bits, Type::int(self.build.ty(bits).bits().next_power_of_two().max(8)), SignExtend);
        Some(self.emit(name.plain(), &[ty], &[bits])?[0])
    }

    /// `args` are the row's sources, and then whichever of these the intrinsic has: an immediate, which may also
    /// follow the mask, a vector to merge with, a mask, and a rounding mode.
    fn row(&mut self, row: &Row, name: &str, args: &[Value]) -> Option<Results> {
        let (shape, mut native) = (&row.shape, row.name.plain());
        // A scalar function of one argument keeps that argument's other lanes.
        let args = if matches!(row.name, Rcpss | Rsqrtss) { args.repeat(2) } else { args.to_vec() };
        let (sources, rest) = args.split_at_checked(shape.sources.len())?;
        let is_data = |ty: Type| ty.is_vector() && ty.lane() != Type::I1;
        let mut rest = rest.iter().copied().peekable();
        let mut immediate = rest.next_if(|&next| shape.has_immediate && !is_data(self.build.ty(next)));
        let kept = rest.next_if(|&next| is_data(self.build.ty(next)));
        let mask = rest.next_if(|_| kept.is_some() || name.starts_with("mask.") || name.starts_with("maskz."));
        if shape.has_immediate {
            immediate = immediate.or_else(|| rest.next());
            native.immediate = self.constant(immediate?)? as u8;
        }
        native.rounding = rest.next().map_or(Some(Rounding::Current), |mode| self.rounding(mode))?;
        let is_comparison = matches!(row.name, Cmpps | Cmppd | Cmpss | Cmpsd);
        let predicates = if self.call.features.contains(Features::AVX) { 32 } else { 8 };
        if rest.next().is_some() || (is_comparison && native.immediate >= predicates) {
            return None;
        }

        let mut args = Vec::from_iter(kept);
        for (&kind, &source) in shape.sources.iter().zip(sources) {
            args.push(match kind {
                Kind::Mask => self.mask_register(source)?,
                // The instruction wants the amount of a shift in a vector.
                Kind::Vector if self.build.ty(source) == Type::I32 => {
                    let zero = self.build.constant(Type::I32, 0);
                    self.build.emit(Op::Concat, Type::I32.repeated(4), &[source, zero, zero, zero])
                }
                _ => source,
            });
        }
        if shape.is_reversed {
            args.reverse();
        }
        if let Some(mask) = mask {
            native.masking = if name.starts_with("maskz.") { Masking::Zero } else { Masking::Merge };
            args.push(self.mask_register(mask)?);
        }
        if shape.results != [Kind::Mask] {
            return self.emit(native, self.call.results, &args);
        }
        let ty = Some(self.call.ty()).filter(|ty| (1..=64).contains(&ty.bits()))?;
        let (_, name, register) = Name::mask_moves(ty.lanes());
        let mask = self.emit(native, &[register], &args)?;
        let bits = self.emit(name.plain(), &[Type::int(ty.lanes().next_power_of_two().max(8))], &mask)?[0];
        let bits = self.build.resize(bits, Type::int(ty.bits()), ZeroExtend);
        Some(one(self.build.convert(Bitcast, bits, ty)))
    }

    /// From the bits of `_MM_FROUND_TO_ZERO` and its like.
    fn rounding(&self, mode: Value) -> Option<Rounding> {
        Some(match self.constant(mode)? {
            4 => Rounding::Current,
            8 | 12 => Rounding::Nearest,
            9 => Rounding::Down,
            10 => Rounding::Up,
            11 => Rounding::TowardZero,
            _ => return None,
        })
    }

    /// Those of x86 that are no one row.
    fn irregular(&mut self, name: &str) -> Option<Results> {
        let (args, ty) = (self.call.args, self.call.ty());
        let from = args.first().map_or(Type::Void, |&first| self.build.ty(first));
        let row = match (name, args) {
            ("mfence", []) => {
                self.build.emit(Op::Fence(ir::Ordering::Sequential), Type::Void, &[]);
                return Some(Results::new());
            }
            ("addcarry.32" | "addcarry.64", _) => return self.with_carry(Binary::Add, Overflow::UAdd),
            ("subborrow.32" | "subborrow.64", _) => return self.with_carry(Binary::Sub, Overflow::USub),
            ("vfmadd", &[a, b, addend, mode]) => {
                let name = if ty == Type::F32 { Vfmadd231ss } else { Vfmadd231sd };
                return self.row(name.row(), "", &[addend, a, b, mode]);
            }
            ("mask.compress", _) => for_lanes(&[Vpcompressb, Vpcompressw, Vpcompressd, Vpcompressq], ty)?,
            ("mask.expand", _) => for_lanes(&[Vpexpandb, Vpexpandw, Vpexpandd, Vpexpandq], ty)?,
            ("sitofp.round" | "uitofp.round", _) => {
                let names = match (from.lane(), ty.lane()) {
                    (Type::I32, Type::F32) => [Cvtdq2ps, Vcvtudq2ps],
                    (Type::I64, Type::F32) => [Vcvtqq2ps, Vcvtuqq2ps],
                    (Type::I64, Type::F64) => [Vcvtqq2pd, Vcvtuqq2pd],
                    _ => return None,
                };
                names[usize::from(name == "uitofp.round")]
            }
            _ if name.contains("gather") || name.contains("scatter") => return self.gather(),
            (_, &[a, b]) if from.lane() == Type::I1 => return self.on_masks(name, a, b).map(one),
            (_, &[a, b]) => return self.first_lanes_compared(name, [a, b]).map(one),
            _ => return None,
        };
        self.row(row.row(), name, args)
    }

    fn with_carry(&mut self, op: Binary, overflow: Overflow) -> Option<Results> {
        let (&[carry, a, b], &[Type::I8, ty]) = (self.call.args, self.call.results) else { return None };
        if self.build.ty(carry) != Type::I8 || !ty.is_int() || !self.build.all_are(&[a, b], ty) {
            return None;
        }
        let zero = self.build.constant(Type::I8, 0);
        let carry = self.build.compare(Condition::Ne, carry, zero);
        let carry = self.build.resize(carry, ty, ZeroExtend);
        let partial = self.build.binary(op, a, b);
        let result = self.build.binary(op, partial, carry);
        let [first, second] =
            [[a, b], [partial, carry]].map(|it| self.build.emit(Op::Overflows(overflow), Type::I1, &it));
        let either = self.build.binary(Binary::Or, first, second);
        Some(Results::from_buf([self.build.resize(either, Type::I8, ZeroExtend), result]))
    }

    fn on_masks(&mut self, name: &str, a: Value, b: Value) -> Option<Value> {
        let (ty, a, b) = (self.build.ty(a), self.bits(a)?, self.bits(b)?);
        let bits = Some(self.build.ty(a)).filter(|&bits| bits == self.build.ty(b))?;
        let a = match name.split('.').next()? {
            "kadd" => {
                let sum = self.build.binary(Binary::Add, a, b);
                return Some(self.build.convert(Bitcast, sum, ty));
            }
            "ktestc" => self.build.binary_with(Binary::Xor, a, u128::MAX),
            "ktestz" => a,
            _ => return None,
        };
        let (common, zero) = (self.build.binary(Binary::And, a, b), self.build.constant(bits, 0));
        let is_empty = self.build.compare(Condition::Eq, common, zero);
        Some(self.build.resize(is_empty, Type::I32, ZeroExtend))
    }

    /// A gather or a scatter. The types of the lanes tell the instruction.
    fn gather(&mut self) -> Option<Results> {
        let &[first, second, indices, fourth, scale] = self.call.args else { return None };
        let (names, data, mut args, mask) = match self.call.results {
            [] => (
                [Vpscatterdd, Vpscatterdq, Vpscatterqd, Vpscatterqq],
                fourth,
                vec![first, indices, fourth],
                Some(second),
            ),
            _ if self.build.ty(fourth).lane() == Type::I1 => (
                [Vpgatherddk, Vpgatherdqk, Vpgatherqdk, Vpgatherqqk],
                first,
                vec![first, second, indices],
                Some(fourth),
            ),
            _ => ([Vpgatherdd, Vpgatherdq, Vpgatherqd, Vpgatherqq], first, vec![first, second, indices, fourth], None),
        };
        let is_quad = |vector| usize::from(self.build.ty(vector).lane().bits() == 64);
        let scale = self.constant(scale).filter(|scale| matches!(scale, 1 | 2 | 4 | 8))?;
        let mut native = names[2 * is_quad(indices) + is_quad(data)].with(scale as u8);
        if let Some(mask) = mask {
            native.masking = Masking::Merge;
            args.push(self.mask_register(mask)?);
        }
        self.emit(native, self.call.results, &args)
    }

    fn first_lanes_compared(&mut self, name: &str, vectors: [Value; 2]) -> Option<Value> {
        let relation = name.trim_start_matches('u').strip_prefix("comi")?;
        let condition = match relation.strip_suffix(".ss").or(relation.strip_suffix(".sd"))? {
            "eq" => FloatCondition::EQUAL,
            "neq" => FloatCondition::EQUAL.complement(),
            "lt" => FloatCondition::LESS,
            "le" => FloatCondition::LESS | FloatCondition::EQUAL,
            "gt" => FloatCondition::GREATER,
            "ge" => FloatCondition::GREATER | FloatCondition::EQUAL,
            _ => return None,
        };
        let ty = self.build.ty(vectors[0]);
        if !ty.is_vector() || !ty.lane().is_float() || !self.build.all_are(&vectors, ty) {
            return None;
        }
        let lanes = vectors.map(|vector| self.build.lane(vector, 0));
        let holds = self.build.emit(Op::FloatCompare(condition), Type::I1, &lanes);
        Some(self.build.resize(holds, Type::I32, ZeroExtend))
    }

    /// Those of every target that x86 does its own way.
    fn general(&mut self) -> Option<Results> {
        let Intrinsic { name, args, features, .. } = *self.call;
        let ty = self.call.ty();
        let is_real = matches!(ty.lane(), Type::F32 | Type::F64) && self.build.all_are(args, ty);
        // Older versions of LLVM give the alignment of a masked access as an argument.
        match (name, args) {
            // x86 keeps its instruction cache coherent by itself.
            ("clear_cache", _) => Some(Results::new()),
            ("fma" | "fmuladd", [_, _, _]) if is_real && features.contains(Features::FMA) => {
                Some(one(self.build.emit(Op::MulAdd, ty, args)))
            }
            ("roundeven" | "nearbyint", &[value]) if is_real => {
                let names = if ty.lane() == Type::F32 { [Roundss, Roundps] } else { [Roundsd, Roundpd] };
                let native = names[usize::from(ty.is_vector())].with(if name == "roundeven" { 8 } else { 12 });
                let is_whole = !ty.is_vector() || ty.bits() >= 128;
                is_whole.then(|| self.emit(native, &[ty], &[value; 2][usize::from(ty.is_vector())..]))?
            }
            ("store.nontemporal", &[_, value]) => match self.build.ty(value) {
                Type::I32 | Type::I64 => self.emit(Movnti.plain(), &[], args),
                ty if ty.is_vector() && ty.bits() >= 128 && matches!(ty.lane().bits(), 8 | 16 | 32 | 64) => {
                    self.emit(Movntdq.plain(), &[], args)
                }
                _ => None,
            },
            ("masked.load", &[address, .., mask, kept]) => self.masked_access(LOADS, address, kept, mask),
            ("masked.store", &[value, address, .., mask]) => self.masked_access(STORES, address, value, mask),
            ("masked.expandload", &[address, mask, kept]) => self.masked_access(EXPANDING_LOADS, address, kept, mask),
            ("masked.compressstore", &[value, address, mask]) => {
                self.masked_access(COMPRESSING_STORES, address, value, mask)
            }
            _ if ty.is_vector() && ty.lane().is_int() && matches!(ty.bits(), 64 | 128 | 256 | 512) => {
                let name = for_lanes(GENERAL.iter().find(|row| row.0 == name)?.1, ty)?;
                let sources = args.get(..name.row().shape.sources.len()).filter(|it| self.build.all_are(it, ty))?;
                self.emit(name.plain(), &[ty], sources)
            }
            _ => None,
        }
    }

    /// `vector` is what is stored, or what a load keeps. Without AVX-512VL a short one is done as 512 bits.
    fn masked_access(&mut self, names: BySize, address: Value, vector: Value, mask: Value) -> Option<Results> {
        let ty = Some(self.build.ty(vector)).filter(|ty| ty.is_vector() && matches!(ty.bits(), 128 | 256 | 512))?;
        let native = for_lanes(names, ty)?.masked(Masking::Merge);
        let is_short = !self.call.features.contains(Features::AVX512VL);
        let whole = if is_short { ty.repeated(512 / ty.lane().bits()) } else { ty };
        let bits = self.bits(mask)?;
        let bits = self.build.resize(bits, Type::int(whole.lanes()), ZeroExtend);
        let (vector, mask) = (self.first_lanes(vector, whole), self.mask_register(bits)?);
        if self.call.results.is_empty() {
            return self.emit(native, &[], &[address, vector, mask]);
        }
        let loaded = self.emit(native, &[whole], &[vector, address, mask])?[0];
        Some(one(self.first_lanes(loaded, ty)))
    }

    /// A vector cut short, or lengthened with undefined lanes.
    fn first_lanes(&mut self, vector: Value, to: Type) -> Value {
        let from = self.build.ty(vector);
        if from == to {
            return vector;
        }
        let lanes = (0..to.lanes()).map(|lane| (lane < from.lanes()).then_some(lane as u16)).collect();
        self.build.add(Inst::new(Op::Shuffle, to, &[vector; 2]).with_detail(Detail::Lanes(lanes)))
    }
}
