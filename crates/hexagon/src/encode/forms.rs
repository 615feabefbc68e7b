//! The words that a machine instruction comes to, given what its packet has written before it.

use super::word::Arg::{self, Edge, Link, New, Number};
use super::word::{Condition, Flavour, Word};
use crate::frame;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::{ALL, Kind, Unit, Width};
use crate::registers::{LR, SP, is_pair, is_predicate, number, register_of, units};
use mir::Operand::{self, Imm};
use mir::{Editor, Inst, Op, Place, Reg, RegisterSet, Traits};
use smallvec::{SmallVec, smallvec};

pub type Words = SmallVec<[Word; 2]>;

/// A load from this misaligned address is what ends a program, as in LLVM.
const TRAP_ADDRESS: i64 = 0xbadc_0fee;

pub struct WordEncoder<'a> {
    pub function: &'a Editor<'a>,
    /// What the packet has written so far.
    pub fresh: RegisterSet,
    /// The packet sets up the frame.
    pub allocates: bool,
}

fn plain(operand: Operand) -> i64 {
    if let Imm(value) = operand { value } else { register_of(operand).map_or(0, |register| number(register).into()) }
}

/// The instruction's own operands, and the two that make it predicated.
pub fn split_guard(inst: &Inst) -> (&[Operand], Option<(Operand, Operand)>) {
    match &inst.operands[..] {
        [own @ .., predicate, holds] if inst.traits.contains(Traits::PREDICATED) => (own, Some((*predicate, *holds))),
        own => (own, None),
    }
}

impl<'a> WordEncoder<'a> {
    /// For an instruction that is alone in its packet.
    pub fn new(function: &'a Editor<'a>) -> Self {
        WordEncoder { function, fresh: RegisterSet::EMPTY, allocates: false }
    }

    /// `None` if the instruction has no form that reads the packet's new values, or if an operand does not fit.
    pub fn encode(&self, inst: &Inst) -> Option<Words> {
        let (operands, guard) = split_guard(inst);
        let mut words = match (inst.op, operands) {
            (Op::Nop, _) => smallvec![Word::new(Nop, &[])],
            (Op::Generic(ir::Op::Jump), _) => smallvec![Word::new(Jump, &[Edge(0, 0)])],
            (Op::Copy | Op::Generic(ir::Op::Keep(..)), _) => return self.encode(&as_instruction(self.function, inst)),
            _ => {
                self.words(Mnemonic::of(inst).unwrap_or_else(|| panic!("{:?} has no code", inst.op)), inst, operands)?
            }
        };
        if let Some((predicate, holds)) = guard {
            words.iter_mut().for_each(|word| word.condition = Some(self.condition(predicate, holds)));
        }
        let has_form = |word: &Word| word.condition.is_none() || word.row().predicated.is_some();
        words.iter().all(|word| has_form(word) && word.is_encodable()).then_some(words)
    }

    fn is_fresh(&self, operand: Operand) -> bool {
        register_of(operand).is_some_and(|register| units(register).intersects(self.fresh))
    }

    fn condition(&self, predicate: Operand, holds: Operand) -> Condition {
        Condition { predicate: plain(predicate), holds: holds == Imm(1), is_new: self.is_fresh(predicate) }
    }

    /// Operands beyond the row's are tied, or only tell the allocator what is read.
    fn word(&self, mnemonic: Mnemonic, operands: &[Operand]) -> Word {
        let (mut word, mut displacement) = (Word::new(mnemonic, &[]), 0);
        let is_store = word.row().unit == Unit::Store;
        for (&kind, &operand) in word.row().kinds().iter().zip(operands) {
            word.args.push(match operand {
                // The operand that follows is an offset.
                Operand::Slot(slot, within) => {
                    let (base, offset) = frame::address(self.function, slot, !self.allocates);
                    displacement = offset + i64::from(within);
                    Number(number(base).into())
                }
                Imm(value) => Number(value + std::mem::take(&mut displacement)),
                Operand::Reg(_) if is_store && kind == Kind::Moved && self.is_fresh(operand) => New(plain(operand)),
                Operand::Reg(_) => Number(plain(operand)),
                _ if mnemonic == AddPc => Link(operand, Flavour::Distance),
                _ => Link(operand, if kind == Kind::Label { Flavour::Callee } else { Flavour::Address }),
            });
        }
        word
    }

    fn words(&self, mnemonic: Mnemonic, inst: &Inst, operands: &[Operand]) -> Option<Words> {
        let at = |index: usize| Number(plain(operands[index]));
        let from_table =
            |flavour| Word::new(Load, &[at(0), Number(Width::Word as i64), at(1), Link(operands[2], flavour)]);
        Some(smallvec![match mnemonic {
            Mux | MuxFirst | MuxSecond | MuxBoth if self.is_fresh(operands[1]) =>
                return Some(self.two_moves(operands)),
            PairConstant => return Some(pair_constant(plain(operands[0]), plain(operands[1]))),
            Branch => return Some(branch(self.condition(operands[0], operands[1]), &operands[2..])),
            CompareBranch => return self.compare_branch(operands),
            LoopEnd | Asm => return Some(Words::new()),
            Move if inst.traits.contains(Traits::PREDICATED) => Word::new(AddImm, &[at(0), at(1), Number(0)]),
            High => Word::new(Move, &[at(0), Number(plain(operands[1]) + 1)]),
            Combine if operands.len() == 2 => Word::new(Combine, &[at(0), Number(plain(operands[1]) + 1), at(1)]),
            LoadGot => from_table(Flavour::Got),
            LoadThreadGot => from_table(Flavour::ThreadGot),
            AddThreadOffset => Word::new(AddImm, &[at(0), at(1), Link(operands[2], Flavour::ThreadOffset)]),
            TableAddress => self.word(AddPc, &[operands[0], Operand::None]),
            StackTop => {
                let top = self.function.frame.outgoing.next_multiple_of(plain(operands[2]) as u64);
                Word::new(AddImm, &[at(0), Number(number(SP).into()), Number(top as i64)])
            }
            Return => Word::new(JumpRegister, &[Number(number(LR).into())]),
            Call => {
                let callee = operands[inst.defs().count()];
                let forms = if inst.is_terminator() { [Jump, JumpRegister] } else { [Call, CallRegister] };
                self.word(forms[usize::from(callee.reg().is_some())], &[callee])
            }
            Loop | LoopImm => Word::new(mnemonic, &[Edge(0, plain(operands[2])), at(1)]),
            Trap => Word::new(LoadAbsolute, &[Number(0), Number(Width::Pair as i64), Number(TRAP_ADDRESS)]),
            _ => self.word(mnemonic, operands),
        }])
    }

    /// A choice cannot read a new predicate, but a predicated move can.
    fn two_moves(&self, operands: &[Operand]) -> Words {
        let result = Number(plain(operands[0]));
        let arm = |(source, holds): (Operand, i64)| {
            let word = match source {
                Imm(value) => Word::new(Constant, &[result, Number(value)]),
                _ if holds == 0 && Number(plain(source)) == result => return None,
                _ if Number(plain(source)) == result && plain(source) != plain(operands[3]) => return None,
                _ => Word::new(AddImm, &[result, Number(plain(source)), Number(0)]),
            };
            Some(Word { condition: Some(self.condition(operands[1], Imm(holds))), ..word })
        };
        [(operands[2], 1), (operands[3], 0)].into_iter().filter_map(arm).collect()
    }

    fn compare_branch(&self, operands: &[Operand]) -> Option<Words> {
        let &[predicate, left, right, Imm(compare), holds, ref jump @ ..] = operands else { return None };
        let compare = ALL[compare as usize];
        let (mnemonic, compared) = match (self.is_fresh(left), self.is_fresh(right)) {
            (false, false) => {
                let condition = Condition { is_new: true, ..self.condition(predicate, holds) };
                let compare = self.word(compare, &[predicate, left, right]);
                return Some([compare].into_iter().chain(branch(condition, jump)).collect());
            }
            (true, false) => (new_value_jump(compare, right)?, [New(plain(left)), Number(plain(right))]),
            (false, true) if compare == Equal => (JumpEqual, [New(plain(right)), Number(plain(left))]),
            (false, true) if compare == Greater => (JumpLess, [Number(plain(left)), New(plain(right))]),
            (false, true) => (JumpBelow, [Number(plain(left)), New(plain(right))]),
            (true, true) => return None,
        };
        let mut word = Word::new(mnemonic, &[Number(1 - plain(holds))]);
        word.args.extend_from_slice(&compared[..word.row().kinds().len() - 3]);
        word.args.extend([Number(plain(jump[0])), Edge(0, plain(jump[1]))]);
        Some(smallvec![word])
    }
}

/// The jump that makes this comparison of a new value itself, if there is one.
pub fn new_value_jump(compare: Mnemonic, right: Operand) -> Option<Mnemonic> {
    Some(match (compare, right) {
        (Equal, _) => JumpEqual,
        (Greater, _) => JumpGreater,
        (Above, _) => JumpAbove,
        (EqualImm, Imm(0..32)) => JumpEqualImm,
        (GreaterImm, Imm(0..32)) => JumpGreaterImm,
        (AboveImm, Imm(0..32)) => JumpAboveImm,
        (EqualImm, Imm(-1)) => JumpMinusOne,
        (GreaterImm, Imm(-1)) => JumpNotNegative,
        (TestBit, Imm(0)) => JumpOdd,
        _ => return None,
    })
}

fn branch(condition: Condition, jump: &[Operand]) -> Words {
    let first = Word::new(JumpIf, &[Number(plain(jump[0])), Edge(0, plain(jump[1]))]);
    let second = jump.get(2).map(|&distance| Word::new(Jump, &[Edge(1, plain(distance))]));
    [Word { condition: Some(condition), ..first }].into_iter().chain(second).collect()
}

fn pair_constant(low_register: i64, bits: i64) -> Words {
    let (high, low) = (bits >> 32, i64::from(bits as i32));
    let both = |mnemonic| smallvec![Word::new(mnemonic, &[low_register, high, low].map(Arg::Number))];
    match (i8::try_from(high), i8::try_from(low)) {
        (_, Ok(_)) => both(CombineImm),
        (Ok(_), _) => both(CombineLow),
        _ => [(low_register, low), (low_register + 1, high)]
            .map(|(register, half)| Word::new(Constant, &[Number(register), Number(half)]))
            .into(),
    }
}

/// A copy or a `keep` as the instruction that does it. A copy moves four bytes at the least, so a narrow value whose
/// register is extended stays so.
pub fn as_instruction(function: &Editor, inst: &Inst) -> Inst {
    let store = |width: Width, slot, offset, value: Operand| {
        let mnemonic = if value.reg().is_some() { Store } else { StoreImm };
        mnemonic.inst(&[width.operand(), Operand::Slot(slot, 0), Imm(offset), value]).with_traits(Traits::EFFECT)
    };
    let (to, from) = match (inst.op, &inst.operands[..]) {
        (Op::Generic(ir::Op::Keep(slot, offset)), &[Imm(bits), Imm(bytes)]) => {
            return store(Width::holding(bytes as u32, true), slot, offset.into(), Imm(bits));
        }
        (Op::Generic(ir::Op::Keep(slot, offset)), &[value]) => {
            let ty = function.values[value.value().expect("what is kept is a value")].ty;
            return store(Width::stored(ty), slot, offset.into(), value);
        }
        _ => inst.as_copy().expect("it is a copy"),
    };
    let is_word = |reg: Reg| matches!(reg.place, Place::Register(register) if !is_pair(register));
    let width =
        if is_word(to) || is_word(from) || function.copy_bytes(to, from) <= 4 { Width::Word } else { Width::Pair };
    let (result, source) = (Operand::Reg(to), Operand::Reg(from));
    let mnemonic = match (to.place, from.place) {
        (Place::Stack(slot), _) => return store(width, slot, 0, source),
        (_, Place::Stack(slot)) => {
            let load = Load.inst(&[result, width.operand(), Operand::Slot(slot, 0), Imm(0)]);
            return load.with_traits(Traits::READS_MEMORY);
        }
        _ => match [result, source].map(|operand| register_of(operand).is_some_and(is_predicate)) {
            [true, true] => return Either.inst(&[result, source, source]),
            [true, false] => ToPredicate,
            [false, true] => FromPredicate,
            _ if width == Width::Pair => Combine,
            _ => Move,
        },
    };
    mnemonic.inst(&[result, source])
}
