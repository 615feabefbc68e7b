//! Lowers LLVM's intrinsics for AArch64. Nearly all stand for one row of the table.

use crate::Aarch64;
use crate::native::Name::{self, *};
use crate::native::{self, INSTRUCTIONS, ROWS, Row, Sizing};
use ir::{
    Access, Binary, Build, Conversion, Detail, Features, Inst, Instruction, InstructionSet, Intrinsic, Op, Results,
    Type, Unary, Value,
};

/// Intrinsics of every target that are one instruction here, but have no operation in the IR.
const GENERAL: [(&str, Name); 10] = [
    ("roundeven", Frintn),
    ("nearbyint", Frinti),
    ("sadd.sat", Sqadd),
    ("uadd.sat", Uqadd),
    ("ssub.sat", Sqsub),
    ("usub.sat", Uqsub),
    ("smin", Smin),
    ("smax", Smax),
    ("umin", Umin),
    ("umax", Umax),
];

/// Those that make one number of all the lanes: their names, the instruction that does it at once, if there is one,
/// and the one that works on pairs.
const REDUCTIONS: [(&[&str], Option<Name>, Name); 12] = [
    (&["vector.reduce.add", "uaddv", "saddv"], Some(Addv), Addp),
    (&["vector.reduce.smin", "sminv"], Some(Sminv), Sminp),
    (&["vector.reduce.smax", "smaxv"], Some(Smaxv), Smaxp),
    (&["vector.reduce.umin", "uminv"], Some(Uminv), Uminp),
    (&["vector.reduce.umax", "umaxv"], Some(Umaxv), Umaxp),
    (&["saddlv"], Some(Saddlv), Saddlp),
    (&["uaddlv"], Some(Uaddlv), Uaddlp),
    (&["faddv"], None, Faddp),
    (&["fminv"], None, Fminp),
    (&["fmaxv"], None, Fmaxp),
    (&["fminnmv"], None, Fminnmp),
    (&["fmaxnmv"], None, Fmaxnmp),
];

const TO_SIGNED: [Name; 5] = [Fcvtns, Fcvtms, Fcvtps, Fcvtzs, Fcvtas];
const TO_UNSIGNED: [Name; 5] = [Fcvtnu, Fcvtmu, Fcvtpu, Fcvtzu, Fcvtau];

impl InstructionSet for Aarch64 {
    fn instructions(&self) -> &'static [Instruction] {
        INSTRUCTIONS
    }

    fn intrinsic(&self, build: &mut dyn Build, call: &Intrinsic) -> Option<Results> {
        if let Some(results) = crate::builtins::lower(build, call) {
            return Some(results);
        }
        let mut lowering = Lowering { build, features: call.features };
        let Some(name) = call.name.strip_prefix("aarch64.") else { return lowering.general(call).map(one) };
        let groups = ["neon.scalar.", "neon.", "sisd.", "crypto."];
        match groups.iter().find_map(|group| name.strip_prefix(group)) {
            None if name == "cls" || name == "cls64" => lowering.leading_signs(call.args).map(one),
            within => lowering.own(within.unwrap_or(name), call.args, call.ty()),
        }
    }
}

fn one(value: Value) -> Results {
    Results::from_slice(&[value])
}

/// A scalar is the first lane of a vector register.
fn in_register(ty: Type) -> Type {
    match ty {
        Type::I16 => Type::F16,
        Type::I32 => Type::F32,
        Type::I64 => Type::F64,
        _ => ty,
    }
}

struct Lowering<'a> {
    build: &'a mut dyn Build,
    features: Features,
}

impl Lowering<'_> {
    fn constant(&self, value: Value) -> Option<u128> {
        self.build.inst(value).as_constant()
    }

    fn own(&mut self, name: &str, args: &[Value], ty: Type) -> Option<Results> {
        if let [b'l', b'd', count @ b'1'..=b'4', ..] | [b's', b't', count @ b'1'..=b'4', ..] = *name.as_bytes() {
            return self.structures(name.starts_with("ld"), usize::from(count - b'0'), &name[3..], args, ty);
        }
        let (stem, takes_lane) = name.split_once(".lane").map_or((name, false), |cut| (cut.0, true));
        let Some(row) = ROWS.iter().find(|row| row.intrinsics.contains(&stem)) else {
            return Some(one(match args {
                _ if name.starts_with("tb") => self.look_up(name.starts_with("tbx"), args, ty)?,
                &[vector] => self.across(name, vector, ty)?,
                _ => return None,
            }));
        };
        let (immediate, args) = match row.sizing {
            Sizing::Left | Sizing::Right | Sizing::Number(..) => {
                let (&amounts, args) = args.split_last()?;
                let inst = self.build.inst(amounts);
                (self.constant(if inst.op == Op::Concat { inst.args[0] } else { amounts })?.try_into().ok()?, args)
            }
            _ => (0, args),
        };
        if row.is_alone() {
            return self.alone(row, immediate, args, ty);
        }
        let from = self.build.ty(*args.first().filter(|_| ty != Type::Void)?);
        Some(one(match *args {
            [a, b, index] if takes_lane => {
                let lane = self.constant(index).filter(|&lane| lane < self.build.ty(b).lanes().into())?;
                let b = self.gather(&[b], from, |_| lane as usize)?;
                self.instruction(row.name, ty, &[a, b], 0)?
            }
            [real] if from.is_float() && ty.is_int() && (from == Type::F16 || row.sizing == Sizing::Float) => {
                self.convert_to_integer(row.name, real, ty, immediate)?
            }
            // Half precision has no conversion from a wider integer. A double holds all that it would not overflow on.
            [whole] if from.is_int() && from.bits() > 16 && ty == Type::F16 => {
                let extension = if row.name == ScvtfN { Conversion::SignExtend } else { Conversion::ZeroExtend };
                let whole = self.build.resize(whole, Type::I64, extension);
                let real = self.instruction(row.name, Type::F64, &[whole], immediate)?;
                self.build.convert(Conversion::FloatResize, real, ty)
            }
            _ => self.instruction(row.name, ty, args, immediate)?,
        }))
    }

    /// Between sizes, a conversion to an integer goes by way of the wider one.
    fn convert_to_integer(&mut self, name: Name, real: Value, ty: Type, immediate: u8) -> Option<Value> {
        let wide = Type::int(ty.bits().max(self.build.ty(real).bits()));
        let real = self.build.convert(Conversion::FloatResize, real, in_register(wide));
        let whole = self.instruction(name, wide, &[real], immediate)?;
        match name {
            _ if wide == ty => Some(whole),
            _ if TO_SIGNED.contains(&name) => self.instruction(Sqxtn, ty, &[whole], 0),
            _ => TO_UNSIGNED.contains(&name).then(|| self.instruction(Uqxtn, ty, &[whole], 0))?,
        }
    }

    fn leading_signs(&mut self, args: &[Value]) -> Option<Value> {
        let &[value] = args else { return None };
        let ty = Some(self.build.ty(value)).filter(|ty| ty.is_int())?;
        let signs = self.build.binary_with(Binary::AShr, value, (ty.bits() - 1).into());
        let differing = self.build.binary(Binary::Xor, value, signs);
        let zeros = self.build.emit(Op::Unary(Unary::LeadingZeros), ty, &[differing]);
        let count = self.build.binary_with(Binary::Sub, zeros, 1);
        Some(self.build.resize(count, Type::I32, Conversion::ZeroExtend))
    }

    fn general(&mut self, call: &Intrinsic) -> Option<Value> {
        let Some(ty) = call.args.first().map(|&first| self.build.ty(first)) else {
            return (call.name == "thread.pointer").then(|| self.alone(ReadThread.row(), 0, &[], Type::I64))??.pop();
        };
        let is_half = ty.lane() == Type::F16 && self.features.contains(Features::FULLFP16);
        let is_real = (is_half || matches!(ty.lane(), Type::F32 | Type::F64)) && self.build.all_are(call.args, ty);
        let is_packed = ty.is_vector() && matches!(ty.bits(), 64 | 128) && matches!(ty.lane().bits(), 8 | 16 | 32);
        let fits_register = ty.bits() <= 128 && ty.bits().is_power_of_two();
        match (call.name, call.args) {
            ("fma" | "fmuladd", &[a, b, addend]) if is_half && is_real && (is_packed || !ty.is_vector()) => {
                self.instruction(Fmla, ty, &[addend, a, b], 0)
            }
            ("fma" | "fmuladd", [_, _, _]) if is_real && !is_half => Some(self.build.emit(Op::MulAdd, ty, call.args)),
            (name, &[vector]) if name.starts_with("vector.reduce.") => {
                (is_packed && ty.lanes() > 2).then(|| self.across(name, vector, ty.lane()))?
            }
            _ if (is_real && fits_register) || (is_packed && ty.lane().is_int()) => {
                self.instruction(GENERAL.iter().find(|pair| pair.0 == call.name)?.1, ty, call.args, 0)
            }
            _ => None,
        }
    }

    /// An instruction that has no arrangement.
    fn alone(&mut self, row: &Row, immediate: u8, args: &[Value], ty: Type) -> Option<Results> {
        let native = row.name.on(Type::Void, immediate);
        native::find(native, self.features)?;
        let is_general = row.registers().all(|part| part.is_general());
        let held = |ty| if is_general { ty } else { in_register(ty) };
        let args =
            Vec::from_iter(args.iter().map(|&it| self.build.convert(Conversion::Bitcast, it, held(self.build.ty(it)))));
        let types = Vec::from_iter((ty != Type::Void).then_some(held(ty)));
        let results = self.build.native(native, &types, &args);
        Some(results.into_iter().map(|result| self.build.convert(Conversion::Bitcast, result, ty)).collect())
    }

    fn instruction(&mut self, name: Name, ty: Type, args: &[Value], immediate: u8) -> Option<Value> {
        let from = self.build.ty(*args.first()?);
        let narrow = if ty.lane().bits() < from.lane().bits() { ty } else { from };
        let changes_width = ty.lane().bits() != from.lane().bits();
        let on = match narrow {
            Type::Vector(..) => narrow,
            _ => narrow.repeated(if changes_width { 64 } else { 128 } / narrow.bits()),
        };
        let held = |&arg: &Value| self.build.convert(Conversion::Bitcast, arg, in_register(self.build.ty(arg)));
        let args: Vec<_> = args.iter().map(held).collect();
        let result = self.build.emit(Op::Native(name.on(on, immediate)), in_register(ty), &args);
        Some(self.build.convert(Conversion::Bitcast, result, ty))
    }

    fn across(&mut self, intrinsic: &str, mut vector: Value, ty: Type) -> Option<Value> {
        let &(_, at_once, pairwise) = REDUCTIONS.iter().find(|row| row.0.contains(&intrinsic))?;
        let from = Some(self.build.ty(vector)).filter(|from| from.is_vector() && ty != Type::Void)?;
        let is_long = matches!(pairwise, Saddlp | Uaddlp);
        let lane = if is_long { Type::int(2 * from.lane().bits().min(32)) } else { from.lane() };
        if let Some(at_once) = at_once.filter(|_| from.lanes() > 2 || is_long) {
            let name = if from.lanes() == 2 { pairwise } else { at_once };
            vector = self.build.emit(Op::Native(name.on(from, 0)), lane.repeated(64 / lane.bits().min(64)), &[vector]);
        } else {
            for _ in 0..from.lanes().ilog2() {
                vector = self.build.emit(Op::Native(pairwise.on(from, 0)), from, &[vector, vector]);
            }
        }
        let first = self.build.lane(vector, 0);
        let is_signed = matches!(pairwise, Sminp | Smaxp | Saddlp) || intrinsic == "saddv";
        let extension = if is_signed { Conversion::SignExtend } else { Conversion::ZeroExtend };
        Some(if ty.is_int() && lane.is_int() { self.build.resize(first, ty, extension) } else { first })
    }

    /// A table of several registers is searched one register at a time.
    fn look_up(&mut self, keeps: bool, args: &[Value], ty: Type) -> Option<Value> {
        let (&indices, tables) =
            args.split_last().filter(|last| self.build.ty(*last.0) == ty && ty.lane() == Type::I8)?;
        let (kept, tables) = tables.split_at_checked(keeps.into())?;
        let mut found = kept.first().copied();
        for (&table, start) in tables.iter().zip((0..).step_by(16)) {
            let indices = if start == 0 { indices } else { self.build.binary_with(Binary::Sub, indices, start) };
            let native = if found.is_some() { Tbx } else { Tbl }.on(ty, 0);
            found = Some(self.build.emit(
                Op::Native(native),
                ty,
                &Vec::from_iter(found.into_iter().chain([table, indices])),
            ));
        }
        found
    }

    /// Loads and stores of structures want registers in a row. Plain accesses and shuffles do the same with any.
    fn structures(&mut self, loads: bool, fields: usize, kind: &str, args: &[Value], ty: Type) -> Option<Results> {
        let (&address, args) = args.split_last().filter(|last| self.build.ty(*last.0) == Type::I64)?;
        let count =
            kind.strip_prefix('x').map_or(Some(fields), |count| count.parse().ok().filter(|&count| count <= 4))?;
        let (vectors, index) = args.split_at(args.len().min(count));
        let ty = vectors.first().map_or(ty, |&vector| self.build.ty(vector));
        let given = if loads && kind != "lane" { 0 } else { count };
        let is_sound = ty.is_vector() && matches!(ty.bits(), 64 | 128) && vectors.len() == given;
        let (lane, access) = (ty.lane(), Access::aligned(1));
        let at = |number: usize, ty: Type| number as u64 * u64::from(ty.bytes());
        match (loads, kind, index) {
            _ if !is_sound || !self.build.all_are(vectors, ty) => None,
            (true, "r", []) => Some(Results::from_iter((0..count).map(|field| {
                let loaded = self.build.load_at(address, at(field, lane), lane, access);
                self.build.splat(loaded, ty)
            }))),
            (true, "lane", &[index]) if self.build.ty(index).is_int() => {
                Some(Results::from_iter((0..count).map(|field| {
                    let loaded = self.build.load_at(address, at(field, lane), lane, access);
                    self.build.emit(Op::InsertLane, ty, &[vectors[field], loaded, index])
                })))
            }
            (false, "lane", &[index]) if self.build.ty(index).is_int() => {
                for (field, &vector) in vectors.iter().enumerate() {
                    let value = self.build.emit(Op::ExtractLane, lane, &[vector, index]);
                    self.build.store_at(address, at(field, lane), value, access);
                }
                Some(Results::new())
            }
            (true, _, []) => {
                let rows: Results =
                    (0..count).map(|row| self.build.load_at(address, at(row, ty), ty, access)).collect();
                self.transposed(&rows, fields, false)
            }
            (false, _, []) => {
                for (row, value) in self.transposed(vectors, fields, true)?.into_iter().enumerate() {
                    self.build.store_at(address, at(row, ty), value, access);
                }
                Some(Results::new())
            }
            _ => None,
        }
    }

    /// From structures of so many fields to one run for each field, or back if it `interleaves`.
    fn transposed(&mut self, vectors: &[Value], fields: usize, interleaves: bool) -> Option<Results> {
        if fields == 4 {
            let halfway = self.transposed(vectors, 2, interleaves)?;
            return self.transposed(&halfway, 2, interleaves);
        }
        let ty = self.build.ty(*vectors.first()?);
        let lanes = ty.lanes() as usize;
        let run = vectors.len() * lanes / fields;
        let source =
            |at: usize| if interleaves { at % fields * run + at / fields } else { at % run * fields + at / run };
        (0..vectors.len()).map(|row| self.gather(vectors, ty, |lane| source(row * lanes + lane))).collect()
    }

    /// The vector whose lanes `source` picks from those of the others, side by side.
    fn gather(&mut self, vectors: &[Value], ty: Type, source: impl Fn(usize) -> usize) -> Option<Value> {
        let width = self.build.ty(vectors[0]).lanes() as usize;
        let sources: Vec<_> =
            (0..ty.lanes() as usize).map(|lane| (source(lane) / width, source(lane) % width)).collect();
        let mut used: Vec<_> = sources.iter().map(|source| source.0).collect();
        used.sort_unstable();
        used.dedup();
        let mut result = *vectors.get(used[0]).filter(|&&first| self.build.ty(first).lane() == ty.lane())?;
        for (step, &next) in used[usize::from(used.len() > 1)..].iter().enumerate() {
            let lane = |(at, &(vector, lane)): (usize, &(usize, usize))| match vector.cmp(&next) {
                std::cmp::Ordering::Less => Some(if step == 0 { lane } else { at } as u16),
                std::cmp::Ordering::Equal => Some((width + lane) as u16),
                std::cmp::Ordering::Greater => None,
            };
            let lanes = Detail::Lanes(sources.iter().enumerate().map(lane).collect());
            result = self.build.add(Inst::new(Op::Shuffle, ty, &[result, *vectors.get(next)?]).with_detail(lanes));
        }
        Some(result)
    }
}
