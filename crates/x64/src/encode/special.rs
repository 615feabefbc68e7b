//! Instructions with a shape of their own: conditions, calls, atomics, thread-local storage and the x87 stack.

use super::SHORT_JUMP;
use super::forms::{Family, nth_after, wide};
use super::operands::*;
use crate::frame::{GUARD_OFFSET, PAGE_SIZE};
use crate::opcode::Mnemonic::*;
use crate::opcode::Width::{self, *};
use crate::opcode::{Cond, Form};
use crate::registers::{RDI, RSP};
use crate::select::atomics::LOOPED;
use codegen::encode::Assembler;
use iced_x86::{Code, Instruction, MemoryOperand, Register as Iced};
use ir::Update;
use mir::Inst;

/// The lane of a `long double`'s sign and exponent.
const EXPONENT_LANE: Arg = Arg::Imm(4);

const CMPXCHG: Family = Family(Code::Cmpxchg_rm8_r8, Code::Cmpxchg_rm16_r16);

fn lock(instruction: &mut Instruction) {
    instruction.set_has_lock_prefix(true);
}

fn thread_word(offset: i64) -> Arg {
    Arg::Mem(MemoryOperand { segment_prefix: Iced::FS, ..MemoryOperand::with_displ(offset as u64, 8) }, None)
}

fn cmov(cond: Cond, width: Width) -> Code {
    wide(nth_after(Code::Cmovo_r16_rm16, 3 * usize::from(cond.0)), width)
}

fn indirect(is_tail: bool) -> Code {
    if is_tail { Code::Jmp_rm64 } else { Code::Call_rm64 }
}

fn relink(arg: Arg, kind: Kind) -> Link {
    let Arg::Linked(Link(_, target, addend)) = arg else { unreachable!("the operand is a name") };
    Link(kind, target, addend)
}

impl Writer<'_, '_> {
    pub fn special(&mut self, form: Form, inst: &Inst, args: &[Arg]) {
        let (function, width) = (self.encoder.function, form.width);
        let avoids_plt = self.encoder.context.unit.avoids_plt;
        let cond = || Cond::of(inst).expect("the instruction has a condition");
        let (top, next) = (Arg::Reg(Iced::ST0), Arg::Reg(Iced::ST1));
        match (form.mnemonic, args) {
            (Barrier, _) => {}
            (Ret, _) => self.put(Code::Retnq, &[]),
            (Trap, _) => self.put(Code::Ud2, &[]),
            (Breakpoint, _) => self.put(Code::Int3, &[]),
            (Landing, _) => self.put(Code::Endbr64, &[]),
            (Fence, _) => self.put(Code::Mfence, &[]),
            (RepMovs, _) => self.put(Code::Movsb_m8_m8, &[]),
            (SignFill, _) => self.put(wide(Code::Cwd, width), &[]),
            (JumpTo, &[target]) => {
                // The cases of a jump table are no landing places, and need not be: the table is read-only.
                let is_marked = function.signature.attributes.contains(ir::Attributes::MARK_BRANCH_TARGETS);
                let segment = if is_marked && inst.detail.is_some() { Iced::DS } else { Iced::None };
                self.put_with(Code::Jmp_rm64, &[target], |jump| jump.set_segment_prefix(segment));
            }
            (CheckGuard, &[scratch, routine, guard]) => {
                let call_size = if avoids_plt { 6 } else { 5 };
                self.transfer(scratch, thread_word(GUARD_OFFSET), 8);
                self.arithmetic(Sub, Quad, scratch, guard);
                self.short_jump(Cond::EQUAL, (SHORT_JUMP + call_size).into());
                self.call(routine, false);
            }
            (Probe, &[stack, target]) => self.probe(stack, target),
            (Pop, &[to, ..]) => self.put(Code::Pop_r64, &[to]),
            (Call, _) => match (args[inst.defs().count()], inst.is_terminator()) {
                (callee @ Arg::Linked(_), is_tail) => self.call(callee, is_tail),
                (callee, is_tail) => {
                    // A call keeps its signature only if its target need not be marked. The prefix reads as `notrack`.
                    let segment = if inst.detail.is_some() { Iced::DS } else { Iced::None };
                    self.put_with(indirect(is_tail), &[callee], |call| call.set_segment_prefix(segment));
                }
            },
            (Set, &[to, _]) => self.put(nth_after(Code::Seto_rm8, cond().0.into()), &[to.with_width(Byte)]),
            (Cmov, &[to, _, from]) => self.put(cmov(cond(), width), &[to.with_width(width), from.with_width(width)]),
            (FMoveIf, &[to, _, from]) => {
                let bytes = inst.operands[0].value().map_or(16, |value| function.values[value].ty.bytes());
                let transfer = self.vector_move(to, from, bytes);
                self.short_jump(cond().inverse(), i64::from(SHORT_JUMP) + transfer.bytes.len() as i64);
                self.draft.append(transfer);
            }
            (Xchg, &[value, memory]) => {
                self.put(Family(Code::Xchg_rm8_r8, Code::Xchg_rm16_r16).at(width), &[memory, value.with_width(width)]);
            }
            (Xadd, &[value, memory]) => {
                let code = Family(Code::Xadd_rm8_r8, Code::Xadd_rm16_r16).at(width);
                self.put_with(code, &[memory, value.with_width(width)], lock);
            }
            (Cmpxchg, &[.., value, memory]) => {
                self.put_with(CMPXCHG.at(width), &[memory, value.with_width(width)], lock)
            }
            (AtomicLoop, &[old, new, _, operand, Arg::Imm(kind)]) => {
                let memory = Arg::at(register(inst.operands[2]), 0);
                self.atomic_loop(LOOPED[kind as usize], width, [old, new, operand], memory);
            }
            (LoadGot, &[to, symbol]) => self.transfer(to, Arg::relative(relink(symbol, REX_GOTPCRELX)), 8),
            (ThreadOffset, &[to, symbol]) => self.transfer(to, Arg::relative(relink(symbol, GOTTPOFF)), 8),
            (LoadThread, &[to, Arg::Imm(offset)]) => self.transfer(to, thread_word(offset), 8),
            (ThreadAddress, &[to, Arg::Reg(thread), symbol]) => {
                let memory = MemoryOperand::with_base_displ_size(thread, 0, 8);
                self.put(Code::Lea_r64_m, &[to, Arg::Mem(memory, Some(relink(symbol, TPOFF32)))]);
            }
            (ThreadCall, &[_, routine, symbol]) => {
                // The prefixes make room for the linker to rewrite the pair.
                self.raw(&[0x66], ".byte 0x66");
                self.put(Code::Lea_r64_m, &[Arg::reg(RDI, Quad), Arg::relative(relink(symbol, TLSGD))]);
                if !avoids_plt {
                    self.raw(&[0x66], ".byte 0x66");
                }
                self.raw(&[0x66, 0x48], ".byte 0x66, 0x48");
                self.call(routine, false);
            }
            (TableAddress, &[to]) => {
                let table = self.draft.jump_table(function, self.block);
                self.put(Code::Lea_r64_m, &[to, Arg::relative(Link(PC32, Target::Pool, table.into()))]);
            }
            (StackTop, &[to, Arg::Imm(align)]) => {
                let offset = function.frame.outgoing.next_multiple_of(align as u64);
                self.put(Code::Lea_r64_m, &[to, Arg::at(RSP, offset as i64)]);
            }
            (InsertExponent, &[to, from]) => self.put(Code::Pinsrw_xmm_r32m16_imm8, &[to, from, EXPONENT_LANE]),
            (ExtractExponent, &[to, from]) => {
                self.put(Code::Pextrw_r32_xmm_imm8, &[to.with_width(Long), from, EXPONENT_LANE])
            }
            (X87Add, _) => self.put(Code::Faddp_sti_st0, &[next, top]),
            (X87Sub, _) => self.put(Code::Fsubp_sti_st0, &[next, top]),
            (X87Mul, _) => self.put(Code::Fmulp_sti_st0, &[next, top]),
            (X87Div, _) => self.put(Code::Fdivp_sti_st0, &[next, top]),
            (X87Sqrt, _) => self.put(Code::Fsqrt, &[]),
            (X87Drop, _) => self.put(Code::Fstp_sti, &[top]),
            (X87Cmp, _) => {
                self.put(Code::Fucomip_st0_sti, &[top, next]);
                self.put(Code::Fstp_sti, &[top]);
            }
            _ => unreachable!("{form:?} has no form with the operands {:?}", inst.operands),
        }
    }

    fn raw(&mut self, bytes: &[u8], text: &str) {
        self.draft.append(self.encoder.piece(bytes, || text.to_owned()));
    }

    fn short_jump(&mut self, cond: Cond, distance: i64) {
        self.draft.append(self.encoder.jump(Some(cond), distance, SHORT_JUMP, None));
    }

    /// Calls a function by its name.
    fn call(&mut self, callee: Arg, is_tail: bool) {
        let unit = self.encoder.context.unit;
        let is_local = matches!(callee, Arg::Linked(Link(_, Target::Symbol(symbol), _)) if unit.is_dso_local(symbol));
        if unit.avoids_plt && !is_local {
            return self.put(indirect(is_tail), &[Arg::relative(relink(callee, GOTPCRELX))]);
        }
        let code = if is_tail { Code::Jmp_rel32_64 } else { Code::Call_rel32_64 };
        let mut piece = self.build(code, &[Arg::Linked(relink(callee, PLT32))], |_| {});
        // An assembler would shorten a jump to a function close by.
        piece.text = piece.text.map(|text| if is_tail { format!("{{disp32}} {text}") } else { text });
        self.draft.append(piece);
    }

    fn probe(&mut self, stack: Arg, target: Arg) {
        let start = self.draft.position();
        self.arithmetic(Or, Quad, Arg::at(RSP, 0), Arg::Imm(0));
        self.arithmetic(Sub, Quad, stack, Arg::Imm(PAGE_SIZE as i64));
        self.arithmetic(Cmp, Quad, stack, target);
        self.short_jump(Cond::ABOVE, i64::from(start) - i64::from(self.draft.position()));
        self.transfer(stack, target, 8);
        self.arithmetic(Or, Quad, Arg::at(RSP, 0), Arg::Imm(0));
    }

    fn atomic_loop(&mut self, update: Update, width: Width, [old, new, operand]: [Arg; 3], memory: Arg) {
        self.transfer(old, memory, width.bytes());
        let start = self.draft.position();
        self.transfer(new, old, 8);
        match update {
            Update::And | Update::Nand => self.arithmetic(And, Quad, new, operand),
            Update::Or => self.arithmetic(Or, Quad, new, operand),
            Update::Xor => self.arithmetic(Xor, Quad, new, operand),
            _ => {
                let replaces = match update {
                    Update::SMax => Cond::LESS,
                    Update::SMin => Cond::GREATER,
                    Update::UMax => Cond::BELOW,
                    _ => Cond::ABOVE,
                };
                self.arithmetic(Cmp, width, new, operand);
                self.put(cmov(replaces, Quad), &[new, operand]);
            }
        }
        if update == Update::Nand {
            self.put(Code::Not_rm64, &[new]);
        }
        self.put_with(CMPXCHG.at(width), &[memory, new.with_width(width)], lock);
        self.short_jump(Cond::NOT_EQUAL, i64::from(start) - i64::from(self.draft.position()));
    }
}
