//! Picks the form of each instruction that suits its operands.

use super::operands::{Arg, Writer};
use crate::opcode::Width::{self, *};
use crate::opcode::{Form, Memory, Mnemonic};
use iced_x86::Code::{self, *};
use iced_x86::{MemoryOperand, Register as Iced};
use mir::{Inst, Op, Operand, Role};
use smallvec::SmallVec;

/// An instruction's byte form, and its 16-bit form, which the 32-bit and 64-bit ones follow in iced's numbering.
#[derive(Clone, Copy)]
pub struct Family(pub Code, pub Code);

pub fn nth_after(code: Code, steps: usize) -> Code {
    Code::try_from(code as usize + steps).expect("the form exists")
}

impl Family {
    pub fn at(self, width: Width) -> Code {
        if width == Byte { self.0 } else { nth_after(self.1, width as usize - 1) }
    }
}

pub fn wide(code: Code, width: Width) -> Code {
    Family(INVALID, code).at(width)
}

/// The forms of an arithmetic instruction: to memory, from memory, with an immediate, with a short immediate, and
/// with an immediate on the accumulator.
#[rustfmt::skip]
fn arithmetic_forms(mnemonic: Mnemonic) -> [Family; 5] {
    let [store, load, byte, long, short, accumulator] = match mnemonic {
        Mnemonic::Add => [Add_rm8_r8, Add_r8_rm8, Add_rm8_imm8, Add_rm16_imm16, Add_rm16_imm8, Add_AL_imm8],
        Mnemonic::Sub => [Sub_rm8_r8, Sub_r8_rm8, Sub_rm8_imm8, Sub_rm16_imm16, Sub_rm16_imm8, Sub_AL_imm8],
        Mnemonic::Adc => [Adc_rm8_r8, Adc_r8_rm8, Adc_rm8_imm8, Adc_rm16_imm16, Adc_rm16_imm8, Adc_AL_imm8],
        Mnemonic::Sbb => [Sbb_rm8_r8, Sbb_r8_rm8, Sbb_rm8_imm8, Sbb_rm16_imm16, Sbb_rm16_imm8, Sbb_AL_imm8],
        Mnemonic::And => [And_rm8_r8, And_r8_rm8, And_rm8_imm8, And_rm16_imm16, And_rm16_imm8, And_AL_imm8],
        Mnemonic::Or => [Or_rm8_r8, Or_r8_rm8, Or_rm8_imm8, Or_rm16_imm16, Or_rm16_imm8, Or_AL_imm8],
        Mnemonic::Xor => [Xor_rm8_r8, Xor_r8_rm8, Xor_rm8_imm8, Xor_rm16_imm16, Xor_rm16_imm8, Xor_AL_imm8],
        Mnemonic::Cmp => [Cmp_rm8_r8, Cmp_r8_rm8, Cmp_rm8_imm8, Cmp_rm16_imm16, Cmp_rm16_imm8, Cmp_AL_imm8],
        _ => [Test_rm8_r8, INVALID, Test_rm8_imm8, Test_rm16_imm16, INVALID, Test_AL_imm8],
    };
    let all = |first| Family(first, nth_after(first, 1));
    [all(store), all(load), Family(byte, long), Family(INVALID, short), all(accumulator)]
}

/// The forms of a shift: by one, by an immediate, and by `cl`.
#[rustfmt::skip]
fn shift_forms(mnemonic: Mnemonic) -> [Family; 3] {
    match mnemonic {
        Mnemonic::Shl => [Family(Shl_rm8_1, Shl_rm16_1), Family(Shl_rm8_imm8, Shl_rm16_imm8), Family(Shl_rm8_CL, Shl_rm16_CL)],
        Mnemonic::Shr => [Family(Shr_rm8_1, Shr_rm16_1), Family(Shr_rm8_imm8, Shr_rm16_imm8), Family(Shr_rm8_CL, Shr_rm16_CL)],
        Mnemonic::Sar => [Family(Sar_rm8_1, Sar_rm16_1), Family(Sar_rm8_imm8, Sar_rm16_imm8), Family(Sar_rm8_CL, Sar_rm16_CL)],
        Mnemonic::Rol => [Family(Rol_rm8_1, Rol_rm16_1), Family(Rol_rm8_imm8, Rol_rm16_imm8), Family(Rol_rm8_CL, Rol_rm16_CL)],
        _ => [Family(Ror_rm8_1, Ror_rm16_1), Family(Ror_rm8_imm8, Ror_rm16_imm8), Family(Ror_rm8_CL, Ror_rm16_CL)],
    }
}

/// For instructions with one form at each width, whose only explicit operand is their last.
fn unary_form(mnemonic: Mnemonic, width: Width) -> Option<Code> {
    let by_width = |long, quad| if width == Quad { quad } else { long };
    Some(match mnemonic {
        Mnemonic::Neg => Family(Neg_rm8, Neg_rm16).at(width),
        Mnemonic::Not => Family(Not_rm8, Not_rm16).at(width),
        Mnemonic::Inc => Family(Inc_rm8, Inc_rm16).at(width),
        Mnemonic::Dec => Family(Dec_rm8, Dec_rm16).at(width),
        Mnemonic::MulWide => Family(Mul_rm8, Mul_rm16).at(width),
        Mnemonic::ImulWide => Family(Imul_rm8, Imul_rm16).at(width),
        Mnemonic::Div => wide(Div_rm16, width),
        Mnemonic::Idiv => wide(Idiv_rm16, width),
        Mnemonic::Bswap => wide(Bswap_r16, width),
        Mnemonic::Push => Push_r64,
        Mnemonic::Prefetch => Prefetcht0_m8,
        Mnemonic::X87Load => by_width(Fld_m32fp, Fld_m64fp),
        Mnemonic::X87LoadLong => Fld_m80fp,
        Mnemonic::X87LoadInt => by_width(Fild_m32int, Fild_m64int),
        Mnemonic::X87Store => by_width(Fstp_m32fp, Fstp_m64fp),
        Mnemonic::X87StoreLong => Fstp_m80fp,
        Mnemonic::X87StoreInt => by_width(Fistp_m32int, Fistp_m64int),
        Mnemonic::X87SaveMode => Fnstcw_m2byte,
        Mnemonic::X87SetMode => Fldcw_m2byte,
        _ => return None,
    })
}

/// For instructions from their last operand to their first, with one form at each width.
fn binary_form(mnemonic: Mnemonic, width: Width) -> Option<Code> {
    let by_width = |long, quad| if width == Quad { quad } else { long };
    Some(match mnemonic {
        Mnemonic::Lea => wide(Lea_r16_m, width),
        Mnemonic::Imul => wide(Imul_r16_rm16, width),
        Mnemonic::Bsf => wide(Bsf_r16_rm16, width),
        Mnemonic::Bsr => wide(Bsr_r16_rm16, width),
        // A processor that lacks it takes it for `bsf`, which gives the same unless the operand is zero.
        Mnemonic::Tzcnt => wide(Tzcnt_r16_rm16, width),
        Mnemonic::FAdd => by_width(Addss_xmm_xmmm32, Addsd_xmm_xmmm64),
        Mnemonic::FSub => by_width(Subss_xmm_xmmm32, Subsd_xmm_xmmm64),
        Mnemonic::FMul => by_width(Mulss_xmm_xmmm32, Mulsd_xmm_xmmm64),
        Mnemonic::FDiv => by_width(Divss_xmm_xmmm32, Divsd_xmm_xmmm64),
        Mnemonic::FSqrt => by_width(Sqrtss_xmm_xmmm32, Sqrtsd_xmm_xmmm64),
        Mnemonic::FMin => by_width(Minss_xmm_xmmm32, Minsd_xmm_xmmm64),
        Mnemonic::FMax => by_width(Maxss_xmm_xmmm32, Maxsd_xmm_xmmm64),
        Mnemonic::FCmp => by_width(Ucomiss_xmm_xmmm32, Ucomisd_xmm_xmmm64),
        Mnemonic::FResize => by_width(Cvtss2sd_xmm_xmmm32, Cvtsd2ss_xmm_xmmm64),
        Mnemonic::IntToSingle => by_width(Cvtsi2ss_xmm_rm32, Cvtsi2ss_xmm_rm64),
        Mnemonic::IntToDouble => by_width(Cvtsi2sd_xmm_rm32, Cvtsi2sd_xmm_rm64),
        Mnemonic::SingleToInt => by_width(Cvttss2si_r32_xmmm32, Cvttss2si_r64_xmmm32),
        Mnemonic::DoubleToInt => by_width(Cvttsd2si_r32_xmmm64, Cvttsd2si_r64_xmmm64),
        Mnemonic::VAnd => Andps_xmm_xmmm128,
        Mnemonic::VAndNot => Andnps_xmm_xmmm128,
        Mnemonic::VOr => Orps_xmm_xmmm128,
        Mnemonic::VXor => Xorps_xmm_xmmm128,
        Mnemonic::VZero => Xorps_xmm_xmmm128,
        Mnemonic::Zero => Xor_rm32_r32,
        _ => return None,
    })
}

/// The value of an immediate's low bits, as a signed number.
pub fn signed(value: i64, width: Width) -> i64 {
    value << (64 - width.bits()) >> (64 - width.bits())
}

impl Writer<'_, '_> {
    pub fn instruction(&mut self, inst: &Inst) {
        let function = self.encoder.function;
        let bytes = |operand: Operand| operand.value().map_or(8, |value| function.values[value].ty.bytes());
        match (inst.op, &inst.operands[..]) {
            (Op::Nop, _) => self.put(Nopd, &[]),
            (Op::Copy, &[to, from]) => {
                let (to_arg, from_arg) = (self.plain(to), self.plain(from));
                // A copy that stands for a zero extension has a clean source, and must fill the whole slot.
                let bytes = if to_arg.is_memory() { bytes(to) } else { bytes(to).min(bytes(from)) };
                let is_mask = to_arg.is_mask() || from_arg.is_mask();
                self.transfer(to_arg, from_arg, if is_mask { bytes } else { bytes.max(4) });
            }
            (Op::Generic(ir::Op::Keep(slot, offset)), &[value, ref size @ ..]) => {
                let bytes = if let [Operand::Imm(size)] = *size { size as u32 } else { bytes(value) };
                self.transfer(self.slot(slot, offset.into()), self.plain(value), bytes);
            }
            _ => self.target_instruction(Form::of(inst).unwrap_or_else(|| panic!("{:?} has no code", inst.op)), inst),
        }
    }

    fn target_instruction(&mut self, form: Form, inst: &Inst) {
        use Mnemonic::*;
        let Form { mnemonic, width, has_memory } = form;
        let function = self.encoder.function;
        let bytes = |operand: &Operand| operand.value().map_or(0, |value| function.values[value].ty.bytes());
        match mnemonic {
            Asm => return self.draft.inline_assembly(function, inst, &[0x90]),
            Packed | PackedCommuting | PackedSettingFlags => return self.native(inst, width, has_memory),
            VConstant => {
                let word = |operand: &Operand| if let Operand::Imm(word) = *operand { Some(word) } else { None };
                let constant: Vec<u8> = inst.operands.iter().filter_map(word).flat_map(i64::to_le_bytes).collect();
                let pooled = self.pooled(&constant);
                return self.transfer(self.plain(inst.operands[0]), pooled, constant.len() as u32);
            }
            // Code without AVX runs slowly until the upper halves of the registers are cleared.
            Call | Ret if self.encoder.has_wide_vectors && inst.uses().all(|reg| bytes(&Operand::Reg(reg)) <= 16) => {
                self.put(VEX_Vzeroupper, &[]);
            }
            _ => {}
        }
        let vector_bytes = inst.operands.first().map_or(0, bytes).max(16);
        let mut args = SmallVec::<[Arg; 6]>::new();
        let (plain, memory) = match has_memory.then(|| Memory::split(&inst.operands)) {
            Some((plain, memory)) => (plain, Some(memory)),
            None => (&inst.operands[..], None),
        };
        let is_tied = |operand: &&Operand| operand.reg().is_some_and(|reg| matches!(reg.role, Role::Tied(_)));
        args.extend(plain.iter().filter(|operand| !is_tied(operand)).map(|&operand| self.plain(operand)));
        let pooled =
            if matches!(mnemonic, VMov | VAnd | VOr | VXor | X87LoadLong) { vector_bytes } else { width.bytes() };
        args.extend(memory.map(|memory| self.memory(memory, pooled)));
        let (Some(&first), Some(&last)) = (args.first(), args.last()) else { return self.special(form, inst, &args) };
        let stores = has_memory && inst.defs().next().is_none();
        let (to, from) = if stores { (last, first) } else { (first, last) };
        if let Some(code) = unary_form(mnemonic, width) {
            return self.put(code, &[last.with_width(width)]);
        }
        if let (Lea, Arg::Mem(MemoryOperand { base, index: Iced::None, displacement: 0, .. }, None)) = (mnemonic, last)
            && base != Iced::None
        {
            return self.transfer(first, Arg::Reg(base), width.bytes());
        }
        if mnemonic == VZero && first.is_high_vector() {
            return self.put(EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, &[first.with_bytes(64); 3]);
        }
        if let Some(code) = binary_form(mnemonic, width) {
            // With AVX, the first source has a register of its own.
            if args.len() == 3 && first.is_vector() {
                return self.put(code, &args);
            }
            return self.put(code, &[first.with_width(width), last.with_width(width)]);
        }
        match mnemonic {
            Mov | FMov => self.transfer(to, from, width.bytes()),
            VMov => self.transfer(to, from, vector_bytes),
            Movzx | Movsx | Movsxq => {
                let (codes, wider) = match mnemonic {
                    Movzx => ([Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32], Long),
                    Movsx => ([Movsx_r32_rm8, Movsx_r32_rm16, INVALID], Long),
                    _ => ([Movsx_r64_rm8, Movsx_r64_rm16, Movsxd_r64_rm32], Quad),
                };
                match (codes[width as usize], to, from) {
                    (Movsxd_r64_rm32, Arg::Reg(Iced::RAX), Arg::Reg(Iced::RAX)) => self.put(Cdqe, &[]),
                    (code, ..) => self.put(code, &[to.with_width(wider), from.with_width(width)]),
                }
            }
            Add | Adc | Sub | Sbb | And | Or | Xor | Cmp | Test => self.arithmetic(mnemonic, width, to, from),
            Shl | Shr | Sar | Rol | Ror => {
                let [by_one, by_immediate, by_register] = shift_forms(mnemonic);
                let family = match from {
                    Arg::Imm(1) => by_one,
                    Arg::Imm(_) => by_immediate,
                    _ => by_register,
                };
                self.put(family.at(width), &[to.with_width(width), from.with_width(Byte)]);
            }
            Shld | Shrd => {
                let codes = if mnemonic == Shld {
                    [Shld_rm16_r16_CL, Shld_rm16_r16_imm8]
                } else {
                    [Shrd_rm16_r16_CL, Shrd_rm16_r16_imm8]
                };
                let code = wide(codes[usize::from(matches!(last, Arg::Imm(_)))], width);
                self.put(code, &[first.with_width(width), args[1].with_width(width), last.with_width(Byte)]);
            }
            Bt => {
                let code = if matches!(last, Arg::Imm(_)) { Bt_rm16_imm8 } else { Bt_rm16_r16 };
                self.put(wide(code, width), &[first.with_width(width), last.with_width(width)]);
            }
            FMask => {
                let code = if width == Quad { Cmpsd_xmm_xmmm64_imm8 } else { Cmpss_xmm_xmmm32_imm8 };
                self.put(code, &[first, last, args[1]]);
            }
            ImulBy => {
                let is_short = matches!(args[1], Arg::Imm(-128..128));
                let code = wide(if is_short { Imul_r16_rm16_imm8 } else { Imul_r16_rm16_imm16 }, width);
                self.put(code, &[first.with_width(width), last.with_width(width), args[1]]);
            }
            _ => self.special(form, inst, &args),
        }
    }

    pub fn arithmetic(&mut self, mnemonic: Mnemonic, width: Width, to: Arg, from: Arg) {
        let [store, load, long, short, accumulator] = arithmetic_forms(mnemonic);
        let (family, to, from) = match from {
            Arg::Imm(value) => {
                let value = signed(value, width);
                let family = match to {
                    _ if i8::try_from(value).is_ok() && width > Byte && mnemonic != Mnemonic::Test => short,
                    Arg::Reg(Iced::RAX) => accumulator,
                    _ => long,
                };
                (family, to, Arg::Imm(value))
            }
            Arg::Mem(..) if mnemonic == Mnemonic::Test => (store, from, to),
            Arg::Mem(..) => (load, to, from),
            _ => (store, to, from),
        };
        self.put(family.at(width), &[to.with_width(width), from.with_width(width)]);
    }
}
