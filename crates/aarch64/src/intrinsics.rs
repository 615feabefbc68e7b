//! The intrinsics of AArch64. Nearly all are named after their one instruction.

use crate::Aarch64;
use ir::{
    Access, Binary, Build, Conversion, Detail, Inst, InstructionSet, Intrinsic, Native, Op, Results, Type, Value,
};

/// The intrinsic, its text, the constraints of its result and arguments, and what it overwrites.
const ASSEMBLY: &[(&str, &str, &[&str], &str)] = &[
    ("aarch64.hint", "hint #$0", &["i"], "memory"),
    ("aarch64.dmb", "dmb #$0", &["i"], "memory"),
    ("aarch64.dsb", "dsb #$0", &["i"], "memory"),
    ("aarch64.isb", "isb #$0", &["i"], "memory"),
    ("thread.pointer", "mrs $0, tpidr_el0", &["r"], "cc"),
];

impl InstructionSet for Aarch64 {
    fn intrinsic(&self, build: &mut dyn Build, call: &Intrinsic) -> Option<Results> {
        let Some(&(_, text, constraints, clobbers)) = ASSEMBLY.iter().find(|row| row.0 == call.name) else {
            return Lowering(build).neon_intrinsic(call.name, call.args, call.ty());
        };
        call.as_assembly(build, text, constraints, clobbers)
    }
}

fn one(value: Value) -> Results {
    Results::from_slice(&[value])
}

struct Lowering<'a>(&'a mut dyn Build);

impl Build for Lowering<'_> {
    fn add(&mut self, inst: Inst) -> Value {
        self.0.add(inst)
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        self.0.leaf(op, ty)
    }

    fn inst(&self, value: Value) -> &Inst {
        self.0.inst(value)
    }
}

/// Those that LLVM names otherwise, with their instructions.
const RENAMED: [(&str, &str); 7] = [
    ("vsli", "sli"),
    ("vsri", "sri"),
    ("vcvtfxs2fp", "scvtf.n"),
    ("vcvtfxu2fp", "ucvtf.n"),
    ("vcvtfp2fxs", "fcvtzs.n"),
    ("vcvtfp2fxu", "fcvtzu.n"),
    ("sqdmulls.scalar", "sqdmull"),
];

/// Operations of every target that are one instruction here, but have no operation in the IR.
const GENERAL: [(&str, &str); 10] = [
    ("roundeven", "frintn"),
    ("nearbyint", "frinti"),
    ("sadd.sat", "sqadd"),
    ("uadd.sat", "uqadd"),
    ("ssub.sat", "sqsub"),
    ("usub.sat", "uqsub"),
    ("smin", "smin"),
    ("smax", "smax"),
    ("umin", "umin"),
    ("umax", "umax"),
];

impl Lowering<'_> {
    fn neon_intrinsic(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Results> {
        let from = self.ty(*args.first()?);
        let Some(name) = stem.strip_prefix("aarch64.neon.").or(stem.strip_prefix("aarch64.sisd.")) else {
            return self.general_intrinsic(stem, args, from).map(one);
        };
        if let [b'l', b'd', count @ b'1'..=b'4', ..] | [b's', b't', count @ b'1'..=b'4', ..] = *name.as_bytes() {
            return self.structures(name.starts_with("ld"), usize::from(count - b'0'), &name[3..], args, ty);
        }
        let name = name.trim_start_matches("scalar.");
        let name = RENAMED.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1);
        Some(one(match (name, args) {
            _ if ty == Type::Void => return None,
            _ if name.starts_with("tb") => self.look_up(name.starts_with("tbx"), args, ty)?,
            (_, &[vector]) if name.ends_with('v') => self.across(name, vector, ty)?,
            (_, &[a, b, index]) if let Some((name, _)) = name.split_once(".lane") => {
                let lane = self.inst(index).as_constant().filter(|&lane| lane < self.ty(b).lanes().into())?;
                let b = self.gather(&[b], from, |_| lane as usize)?;
                self.instruction_for(name, ty, &[a, b], 0)?
            }
            ("sqshlu", &[value, amounts]) => {
                let is_splat = self.inst(amounts).op == Op::Concat;
                let amount = self.inst(if is_splat { self.inst(amounts).args[0] } else { amounts }).as_constant()?;
                self.instruction_for(name, ty, &[value], amount as u8)?
            }
            (_, [args @ .., amount])
                if name.ends_with(".n") || name.contains("shr") || ["sli", "sri"].contains(&name) =>
            {
                self.instruction_for(name, ty, args, self.inst(*amount).as_constant()? as u8)?
            }
            // Between sizes, a conversion to an integer goes by way of 64 bits.
            (_, &[real]) if name.starts_with("fcvt") && ty.is_int() && from.is_float() => {
                let wide = Type::int(ty.bits().max(from.bits()));
                let real =
                    if wide == Type::I64 { self.convert(Conversion::FloatResize, real, Type::F64) } else { real };
                let whole = self.instruction_for(name, wide, &[real], 0)?;
                let narrowing = if name.ends_with('s') { "sqxtn" } else { "uqxtn" };
                if wide == ty { whole } else { self.instruction_for(narrowing, ty, &[whole], 0)? }
            }
            _ => self.instruction_for(name, ty, args, 0)?,
        }))
    }

    fn general_intrinsic(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Value> {
        let is_real = matches!(ty.lane(), Type::F32 | Type::F64) && self.all_are(args, ty);
        let is_packed = ty.is_vector() && matches!(ty.bits(), 64 | 128) && matches!(ty.lane().bits(), 8 | 16 | 32);
        match (stem, args) {
            ("fma" | "fmuladd", [_, _, _]) if is_real => Some(self.emit(Op::MulAdd, ty, args)),
            (_, &[vector]) if let Some(name) = stem.strip_prefix("vector.reduce.") => {
                let exists = is_packed && ty.lanes() > 2 && ["add", "smin", "smax", "umin", "umax"].contains(&name);
                exists.then(|| self.across(&format!("{name}v"), vector, ty.lane()))?
            }
            _ if (is_real && ty.bits() <= 128 && ty.bits().is_power_of_two()) || (is_packed && ty.lane().is_int()) => {
                self.instruction_for(GENERAL.iter().find(|pair| pair.0 == stem)?.1, ty, args, 0)
            }
            _ => None,
        }
    }

    /// A scalar is the first lane of a vector register.
    fn instruction_for(&mut self, name: &str, ty: Type, args: &[Value], immediate: u8) -> Option<Value> {
        let in_register = |ty: Type| match ty {
            Type::I32 => Type::F32,
            Type::I64 => Type::F64,
            _ => ty,
        };
        let from = self.ty(*args.first()?);
        let narrow = if ty.lane().bits() < from.lane().bits() { ty } else { from };
        let changes_width = ty.lane().bits() != from.lane().bits();
        let on = match narrow {
            Type::Vector(..) => narrow,
            _ => narrow.repeated(if changes_width { 64 } else { 128 } / narrow.bits()),
        };
        let args: Vec<_> =
            args.iter().map(|&arg| self.convert(Conversion::Bitcast, arg, in_register(self.ty(arg)))).collect();
        let result = self.emit(Op::Native(Native::new(name, on, immediate)), in_register(ty), &args);
        Some(self.convert(Conversion::Bitcast, result, ty))
    }

    /// Those that make one number of all the lanes.
    fn across(&mut self, name: &str, mut vector: Value, ty: Type) -> Option<Value> {
        let (from, pairwise) = (self.ty(vector), format!("{}p", name.strip_suffix('v')?));
        let is_long = name.ends_with("addlv");
        let lane = if is_long { Type::int(2 * from.lane().bits().min(32)) } else { from.lane() };
        let result = lane.repeated(64 / lane.bits().min(64));
        if from.lane().is_float() || (from.lanes() == 2 && !is_long) {
            for _ in 0..from.lanes().ilog2() {
                vector = self.emit(Op::Native(Native::new(&pairwise, from, 0)), from, &[vector, vector]);
            }
        } else {
            let name = if from.lanes() == 2 { &pairwise } else { name };
            vector = self.emit(Op::Native(Native::new(name, from, 0)), result, &[vector]);
        }
        let first = self.lane(vector, 0);
        let extension = if name.starts_with('s') { Conversion::SignExtend } else { Conversion::ZeroExtend };
        Some(if ty.is_int() && lane.is_int() { self.resize(first, ty, extension) } else { first })
    }

    /// A table of several registers is searched one register at a time.
    fn look_up(&mut self, keeps: bool, args: &[Value], ty: Type) -> Option<Value> {
        let (&indices, tables) = args.split_last().filter(|last| self.ty(*last.0) == ty && ty.lane() == Type::I8)?;
        let (kept, tables) = tables.split_at_checked(keeps.into())?;
        let mut found = kept.first().copied();
        for (&table, start) in tables.iter().zip((0..).step_by(16)) {
            let indices = if start == 0 { indices } else { self.binary_with(Binary::Sub, indices, start) };
            let native = Native::new(if found.is_some() { "tbx" } else { "tbl" }, ty, 0);
            found = Some(self.emit(Op::Native(native), ty, &Vec::from_iter(found.into_iter().chain([table, indices]))));
        }
        found
    }

    /// Loads and stores of structures want registers in a row. Plain accesses and shuffles do the same with any.
    fn structures(&mut self, loads: bool, fields: usize, kind: &str, args: &[Value], ty: Type) -> Option<Results> {
        let (&address, args) = args.split_last().filter(|last| self.ty(*last.0) == Type::I64)?;
        let count =
            kind.strip_prefix('x').map_or(Some(fields), |count| count.parse().ok().filter(|&count| count <= 4))?;
        let (vectors, index) = args.split_at(args.len().min(count));
        let ty = vectors.first().map_or(ty, |&vector| self.ty(vector));
        let given = if loads && kind != "lane" { 0 } else { count };
        let is_sound = ty.is_vector() && matches!(ty.bits(), 64 | 128) && vectors.len() == given;
        let (lane, access) = (ty.lane(), Access::aligned(1));
        let at = |number: usize, ty: Type| number as u64 * u64::from(ty.bytes());
        match (loads, kind, index) {
            _ if !is_sound || !self.all_are(vectors, ty) => None,
            (true, "r", []) => Some(Results::from_iter((0..count).map(|field| {
                let loaded = self.load_at(address, at(field, lane), lane, access);
                self.splat(loaded, ty)
            }))),
            (true, "lane", &[index]) if self.ty(index).is_int() => Some(Results::from_iter((0..count).map(|field| {
                let loaded = self.load_at(address, at(field, lane), lane, access);
                self.emit(Op::InsertLane, ty, &[vectors[field], loaded, index])
            }))),
            (false, "lane", &[index]) if self.ty(index).is_int() => {
                for (field, &vector) in vectors.iter().enumerate() {
                    let value = self.emit(Op::ExtractLane, lane, &[vector, index]);
                    self.store_at(address, at(field, lane), value, access);
                }
                Some(Results::new())
            }
            (true, _, []) => {
                let rows: Results = (0..count).map(|row| self.load_at(address, at(row, ty), ty, access)).collect();
                self.transposed(&rows, fields, false)
            }
            (false, _, []) => {
                for (row, value) in self.transposed(vectors, fields, true)?.into_iter().enumerate() {
                    self.store_at(address, at(row, ty), value, access);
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
        let ty = self.ty(*vectors.first()?);
        let lanes = ty.lanes() as usize;
        let run = vectors.len() * lanes / fields;
        let source =
            |at: usize| if interleaves { at % fields * run + at / fields } else { at % run * fields + at / run };
        (0..vectors.len()).map(|row| self.gather(vectors, ty, |lane| source(row * lanes + lane))).collect()
    }

    /// The vector whose lanes `source` picks from those of the others, side by side.
    fn gather(&mut self, vectors: &[Value], ty: Type, source: impl Fn(usize) -> usize) -> Option<Value> {
        let width = self.ty(vectors[0]).lanes() as usize;
        let sources: Vec<_> =
            (0..ty.lanes() as usize).map(|lane| (source(lane) / width, source(lane) % width)).collect();
        let mut used: Vec<_> = sources.iter().map(|source| source.0).collect();
        used.sort_unstable();
        used.dedup();
        let mut result = *vectors.get(used[0]).filter(|&&first| self.ty(first).lane() == ty.lane())?;
        for (step, &next) in used[usize::from(used.len() > 1)..].iter().enumerate() {
            let lane = |(at, &(vector, lane)): (usize, &(usize, usize))| match vector.cmp(&next) {
                std::cmp::Ordering::Less => Some(if step == 0 { lane } else { at } as u16),
                std::cmp::Ordering::Equal => Some((width + lane) as u16),
                std::cmp::Ordering::Greater => None,
            };
            let lanes = Detail::Lanes(sources.iter().enumerate().map(lane).collect());
            result = self.add(Inst::new(Op::Shuffle, ty, &[result, *vectors.get(next)?]).with_detail(lanes));
        }
        Some(result)
    }
}
