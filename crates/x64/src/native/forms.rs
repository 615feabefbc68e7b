//! Finds the encodings of a row in the tables of `iced-x86`.

use super::{Kind, ROWS, Row, Shape};
use crate::opcode::Width;
use iced_x86::{Code, CpuidFeature, EncodingKind, OpCodeOperandKind as Field};
use ir::{Features, Masking, Type};
use smallvec::SmallVec;
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Encoding {
    Legacy,
    Vex,
    Evex,
}

impl Encoding {
    pub const ALL: [Encoding; 3] = [Encoding::Legacy, Encoding::Vex, Encoding::Evex];
}

/// One encoding of a row.
pub struct Form {
    pub code: Code,
    pub encoding: Encoding,
    pub features: Features,
    /// 0, 1 or 2, for vectors of 128, 256 or 512 bits.
    pub length: u8,
    /// Of its last general register, or `Long`.
    pub width: Width,
    /// The result takes the place of the first source.
    pub is_tied: bool,
    /// How many bytes it reads if its last source is in memory, as that may be.
    pub memory_bytes: Option<u32>,
    /// The row's results and sources, each with the bits of its register if the encoding names one.
    pub operands: SmallVec<[(Kind, Option<u32>); 5]>,
}

/// The register that a field of an encoding can name, and its bits.
pub fn field_register(field: Field) -> Option<(Kind, u32)> {
    use Field::*;
    Some(match field {
        xmm_reg | xmm_rm | xmm_vvvv | xmm_is4 | xmm_or_mem => (Kind::Vector, 128),
        ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 | ymm_or_mem => (Kind::Vector, 256),
        zmm_reg | zmm_rm | zmm_vvvv | zmm_or_mem => (Kind::Vector, 512),
        r8_or_mem => (Kind::General, 8),
        r16_rm | r16_or_mem => (Kind::General, 16),
        r32_reg | r32_rm | r32_vvvv | r32_or_mem => (Kind::General, 32),
        r64_reg | r64_rm | r64_vvvv | r64_or_mem => (Kind::General, 64),
        k_reg | k_rm | k_vvvv | k_or_mem => (Kind::Mask, 64),
        mem_vsib32x | mem_vsib64x => (Kind::Indices, 128),
        mem_vsib32y | mem_vsib64y => (Kind::Indices, 256),
        mem_vsib32z | mem_vsib64z => (Kind::Indices, 512),
        _ => return Option::None,
    })
}

fn can_be_memory(field: Field) -> bool {
    use Field::*;
    matches!(field, mem | xmm_or_mem | ymm_or_mem | zmm_or_mem | r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem)
}

fn feature(cpuid: CpuidFeature) -> Features {
    use CpuidFeature as Cpu;
    match cpuid {
        Cpu::SSE4_1 => Features::SSE4_1,
        Cpu::AVX => Features::AVX,
        Cpu::AVX2 => Features::AVX2,
        Cpu::VAES => Features::VAES,
        Cpu::VPCLMULQDQ => Features::VPCLMULQDQ,
        Cpu::AVX_VNNI => Features::AVXVNNI,
        Cpu::AVX_IFMA => Features::AVXIFMA,
        Cpu::AVX512F => Features::AVX512F,
        Cpu::AVX512BW => Features::AVX512BW,
        Cpu::AVX512DQ => Features::AVX512DQ,
        Cpu::AVX512VL => Features::AVX512VL,
        Cpu::AVX512_VNNI => Features::AVX512VNNI,
        Cpu::AVX512_IFMA => Features::AVX512IFMA,
        // Any other is the row's own.
        _ => Features::empty(),
    }
}

impl Row {
    /// Best first: VEX has three operands and is shorter than EVEX, and a legacy encoding is slow after either.
    pub fn forms(&self) -> &'static [Form] {
        static FORMS: [OnceLock<Vec<Form>>; ROWS.len()] = [const { OnceLock::new() }; ROWS.len()];
        FORMS[self.name as usize].get_or_init(|| {
            let codes = self.mnemonics.iter().flat_map(|&it| Code::values().filter(move |code| code.mnemonic() == it));
            let mut forms: Vec<Form> = codes.filter_map(|code| Form::new(code, &self.shape)).collect();
            forms.retain(|form| !self.shape.is_narrow || form.width < Width::Quad);
            forms.sort_by_key(|form| (form.encoding == Encoding::Legacy, form.encoding as u8, form.width));
            forms
        })
    }
}

impl Form {
    /// Pairs the fields of an encoding with a shape's operands, if they are of the same kinds.
    fn new(code: Code, shape: &Shape) -> Option<Form> {
        let info = code.op_code();
        let encoding = match info.encoding() {
            _ if !info.mode64() || !matches!(info.address_size(), 0 | 64) => return None,
            // Xeon Phi had its own encodings of a few.
            _ if code.cpuid_features().contains(&CpuidFeature::KNC) => return None,
            EncodingKind::Legacy => Encoding::Legacy,
            EncodingKind::VEX => Encoding::Vex,
            EncodingKind::EVEX => Encoding::Evex,
            _ => return None,
        };
        let mut fields: Vec<Field> = info.op_kinds().iter().copied().filter(|&it| it != Field::seg_rDI).collect();
        let gathers = shape.sources.contains(&Kind::Indices);
        if shape.has_immediate && !gathers {
            fields.pop().filter(|&last| last == Field::imm8)?;
        }
        if shape.sources.contains(&Kind::Address) && !gathers {
            let stores = shape.results.is_empty();
            fields.remove(fields.iter().position(|&it| can_be_memory(it)).filter(|&at| (at == 0) == stores)?);
        }
        let is_named = |kind: Kind| match kind {
            Kind::Vector | Kind::General | Kind::Mask | Kind::Indices => true,
            Kind::Selector => encoding != Encoding::Legacy,
            Kind::Address | Kind::Fixed(_) | Kind::Pair | Kind::Flag(_) => false,
        };
        let kinds = || shape.results.iter().chain(shape.sources).copied();
        let lacks_one = kinds().filter(|&kind| is_named(kind)).count() == fields.len() + 1;
        let is_tied = shape.updates || (lacks_one && encoding == Encoding::Legacy);
        if is_tied {
            fields.insert(0, *fields.first()?);
        }
        let (mut rest, mut operands) = (fields.iter(), SmallVec::<[_; 5]>::new());
        for kind in kinds() {
            let wanted = if kind == Kind::Selector { Kind::Vector } else { kind };
            let bits = match is_named(kind) {
                true => Some(field_register(*rest.next()?).filter(|found| found.0 == wanted)?.1),
                false => None,
            };
            operands.push((kind, bits));
        }
        let ends_in_register = shape.sources.last().is_some_and(|&last| is_named(last));
        let folds = ends_in_register
            && fields.last().is_some_and(|&last| can_be_memory(last))
            && !(is_tied && shape.sources.len() == 1)
            && !shape.is_scalar
            && !shape.sources.contains(&Kind::Address);
        let last_general = operands.iter().rev().find(|operand| operand.0 == Kind::General);
        rest.next().is_none().then(|| Form {
            code,
            encoding,
            features: code.cpuid_features().iter().copied().map(feature).collect(),
            length: if encoding == Encoding::Legacy || info.is_lig() { 0 } else { info.l() as u8 },
            width: Width::holding(last_general.and_then(|operand| operand.1).unwrap_or(32) / 8),
            is_tied,
            memory_bytes: folds.then(|| info.memory_size().size() as u32),
            operands: operands.clone(),
        })
    }

    /// `types` are those of the results and the sources.
    pub fn takes<'a>(&self, types: impl Iterator<Item = &'a Type>) -> bool {
        self.operands.iter().zip(types).all(|(&(kind, bits), &ty)| match kind {
            Kind::Mask => matches!(ty, Type::Mask(_)),
            _ if matches!(ty, Type::Mask(_)) => false,
            Kind::Vector | Kind::Selector | Kind::Indices => !ty.is_int() && ty.bits().max(128) == bits.unwrap_or(128),
            Kind::Fixed(register) if register >= crate::registers::xmm(0) => !ty.is_int() && ty.bits() == 128,
            Kind::Address | Kind::Pair => ty == Type::I64,
            Kind::General | Kind::Fixed(_) | Kind::Flag(_) => ty.is_int() && ty.bits() <= bits.unwrap_or(64),
        })
    }

    pub fn can_mask(&self, masking: Masking) -> bool {
        let info = self.code.op_code();
        match masking {
            Masking::None => !info.require_op_mask_register(),
            Masking::Merge => info.can_use_op_mask_register(),
            Masking::Zero => info.can_use_zeroing_masking(),
        }
    }
}
