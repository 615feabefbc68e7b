//! The instructions that legalisation and intrinsics ask for by name: those on vectors, and those of the extensions.
//!
//! A [`Row`] stands for every encoding of one operation: legacy, VEX and EVEX, at each vector length. It names them
//! by `iced-x86`'s mnemonics, and [`Form`] is the one that suits a function's features and its operands' types.

mod forms;
mod rows;

pub use forms::{Encoding, Form, field_register};
pub use rows::{INSTRUCTIONS, Name, ROWS};

use crate::opcode::Cond;
use ir::{Effects, Features, Masking, Native, Rounding, Type};
use mir::Register;

pub struct Row {
    pub name: Name,
    /// The extension that brought it. A wider form needs more, as [`Form::features`] tells.
    pub feature: Features,
    pub shape: Shape,
    /// Best first.
    mnemonics: &'static [iced_x86::Mnemonic],
    /// LLVM's names for it, less the extension before and the vector length after.
    pub intrinsics: &'static [&'static str],
}

/// Where an operand is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Vector,
    General,
    Mask,
    /// Memory, whose address is the argument.
    Address,
    /// A vector of offsets from the `Address`. The immediate is their scale.
    Indices,
    /// A vector, which the legacy encoding takes in `xmm0`.
    Selector,
    /// A register that the encoding leaves implicit.
    Fixed(Register),
    /// A result in `edx:eax`.
    Pair,
    /// A result that is 1 if the flags meet this condition, and otherwise 0.
    Flag(Cond),
}

/// An instruction's operands and effects.
#[derive(Clone, Copy)]
pub struct Shape {
    pub results: &'static [Kind],
    pub sources: &'static [Kind],
    pub has_immediate: bool,
    /// In every encoding the result takes the place of the first source. In the legacy one it mostly does.
    pub updates: bool,
    /// Its two sources may be exchanged.
    pub commutes: bool,
    /// It reads only the first lane of its last source, or reads memory otherwise than it reads a register.
    pub is_scalar: bool,
    /// Its intrinsics take the two sources the other way round.
    pub is_reversed: bool,
    /// Naming 64 bits of its general register would add nothing.
    pub is_narrow: bool,
    pub writes_flags: bool,
    pub clobbers: &'static [Register],
    pub effects: Effects,
}

impl Row {
    /// `None` for an instruction that is not this target's.
    pub fn of(native: Native) -> Option<&'static Row> {
        ROWS.get(usize::from(native.instruction.number))
    }

    /// The arguments of a masked instruction: what the lanes that are left out keep, the sources, and the mask.
    pub fn split<'a, T: Copy>(&self, masking: Masking, args: &'a [T]) -> Option<(Option<T>, &'a [T], Option<T>)> {
        let (mask, args) = match masking {
            Masking::None => (None, args),
            _ => args.split_last().map(|(&mask, args)| (Some(mask), args))?,
        };
        let (kept, sources) =
            args.split_at_checked(usize::from(masking == Masking::Merge && self.shape.can_merge()))?;
        (sources.len() == self.shape.sources.len()).then(|| (kept.first().copied(), sources, mask))
    }

    /// The best encoding for an instruction whose results and arguments have these types.
    pub fn form(&self, native: Native, features: Features, results: &[Type], args: &[Type]) -> Option<&'static Form> {
        let (kept, sources, mask) = self.split(native.masking, args)?;
        let is_sound = features.contains(self.feature)
            && results.len() == self.shape.results.len()
            && kept.is_none_or(|kept| !kept.is_int() && kept.bits().max(128) == results[0].bits().max(128))
            && mask.is_none_or(|mask| matches!(mask, Type::Mask(_)));
        let needs_evex = mask.is_some() || native.rounding != Rounding::Current;
        let suits = |form: &&Form| {
            features.contains(form.features)
                && (form.encoding == Encoding::Evex || !needs_evex)
                && form.can_mask(native.masking)
                && form.takes(results.iter().chain(sources))
        };
        is_sound.then(|| self.forms().iter().find(suits))?
    }
}

impl Shape {
    /// Whether merging takes an argument of its own, for the lanes that the mask leaves out.
    pub fn can_merge(&self) -> bool {
        self.results == [Kind::Vector] && !self.updates
    }
}

impl Name {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn with(self, immediate: u8) -> Native {
        Native { immediate, ..Native::new(&INSTRUCTIONS[self as usize]) }
    }

    pub fn plain(self) -> Native {
        self.with(0)
    }

    pub fn masked(self, masking: Masking) -> Native {
        Native { masking, ..self.plain() }
    }

    /// The instructions that move this many bits into a mask register and out of it, and the register's type.
    pub fn mask_moves(bits: u32) -> (Name, Name, Type) {
        match bits {
            ..=16 => (Name::KmovwIn, Name::KmovwOut, Type::Mask(16)),
            17..=32 => (Name::KmovdIn, Name::KmovdOut, Type::Mask(32)),
            _ => (Name::KmovqIn, Name::KmovqOut, Type::Mask(64)),
        }
    }
}

/// What a machine instruction holds in two immediates: which encoding of which row, and how it is modified.
#[derive(Clone, Copy)]
pub struct Choice {
    pub native: Native,
    pub encoding: Encoding,
    pub length: u8,
}

impl Choice {
    pub fn pack(self) -> [i64; 2] {
        let Native { instruction, immediate, masking, rounding, .. } = self.native;
        let fields = [immediate, self.encoding as u8, self.length, masking as u8, rounding as u8, 0, 0, 0];
        [instruction.number.into(), i64::from_le_bytes(fields)]
    }

    pub fn unpack(row: i64, fields: i64) -> Choice {
        let [immediate, encoding, length, masking, rounding, ..] = fields.to_le_bytes().map(usize::from);
        let (masking, rounding) = (Masking::ALL[masking], Rounding::ALL[rounding]);
        let native = Native { masking, rounding, ..ROWS[row as usize].name.with(immediate as u8) };
        Choice { native, encoding: Encoding::ALL[encoding], length: length as u8 }
    }

    /// The choice of a selected instruction, and the index of its first immediate.
    pub fn of(inst: &mir::Inst) -> (Choice, usize) {
        let immediates = |(at, pair): (usize, &[mir::Operand])| match *pair {
            [mir::Operand::Imm(row), mir::Operand::Imm(fields)] => Some((Choice::unpack(row, fields), at)),
            _ => None,
        };
        inst.operands.windows(2).enumerate().find_map(immediates).expect("the instruction has a row")
    }

    pub fn row(self) -> &'static Row {
        &ROWS[usize::from(self.native.instruction.number)]
    }

    /// `width` is that of the last general register.
    pub fn form(self, features: Features, width: crate::opcode::Width) -> &'static Form {
        let is_chosen = |form: &&Form| {
            (form.encoding, form.length, form.width) == (self.encoding, self.length, width)
                && features.contains(form.features)
        };
        self.row().forms().iter().find(is_chosen).expect("selection chose this form")
    }
}

/// The immediate with which `roundps` and its like do an operation.
pub fn rounding_mode(op: ir::Unary) -> Option<u8> {
    Some(match op {
        ir::Unary::Rint => 4,
        ir::Unary::Floor => 9,
        ir::Unary::Ceil => 10,
        ir::Unary::FTrunc => 11,
        _ => return None,
    })
}

/// For two factors and an addend, and what each is the negation of: the rows for vectors and for scalars, each of
/// single and of double precision, and their sources.
pub fn fused<T: Copy>(args: [T; 3], negated: [Option<T>; 3]) -> ([Name; 4], [T; 3]) {
    use Name::*;
    let names = match (negated[0].is_some() != negated[1].is_some(), negated[2].is_some()) {
        (false, false) => [Vfmadd231ps, Vfmadd231pd, Vfmadd231ss, Vfmadd231sd],
        (false, true) => [Vfmsub231ps, Vfmsub231pd, Vfmsub231ss, Vfmsub231sd],
        (true, false) => [Vfnmadd231ps, Vfnmadd231pd, Vfnmadd231ss, Vfnmadd231sd],
        (true, true) => [Vfnmsub231ps, Vfnmsub231pd, Vfnmsub231ss, Vfnmsub231sd],
    };
    (names, [2, 0, 1].map(|at| negated[at].unwrap_or(args[at])))
}
