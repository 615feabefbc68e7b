//! Random functions in selected SSA form, with any control flow and more live values than registers.

use super::machine::{CALLER_SAVED, COMMUTING, LOW, MIX, OBSERVE, PAIR, WORD};
use body::{Instruction, Likelihood};
use cranelift_entity::{EntityRef, SecondaryMap};
use ir::Type;
use mir::{Block, Class, Constraint, Function, Inst, Op, Operand, Register, Role, Symbol, Traits, Value};

const KINDS: [(Type, Class); 4] = [(Type::I32, WORD), (Type::I16, WORD), (Type::I32, LOW), (Type::I64, PAIR)];

pub fn empty_function() -> Function {
    Function::new(Symbol::new(0), Default::default())
}

struct Generator {
    function: Function,
    state: u64,
    /// The values that dominate the current point.
    available: Vec<Value>,
}

pub fn generate(seed: u64, block_count: usize) -> Function {
    let mut this = Generator { function: empty_function(), state: seed, available: Vec::new() };
    let blocks: Vec<_> = (0..block_count).map(|_| this.function.body.code.append_block()).collect();
    for at in 1..block_count {
        let from = blocks[at - 1 - this.below(at.min(3))];
        this.function.body.code.add_edge(from, blocks[at]);
    }
    for _ in 0..this.below(block_count) {
        let (from, to) = (blocks[this.below(block_count)], blocks[1 + this.below(block_count - 1)]);
        let edge = this.function.body.code.add_edge(from, to);
        if this.below(4) == 0 {
            this.function.body.code.set_likelihood(edge, Likelihood::Rare);
        }
    }
    let dominators = this.function.body.code.dominators();
    let mut at_end = SecondaryMap::<Block, Vec<Value>>::new();
    for &block in dominators.reverse_postorder() {
        this.available = dominators.parent(block).map(|parent| at_end[parent].clone()).unwrap_or_default();
        this.fill(block);
        at_end[block] = std::mem::take(&mut this.available);
    }
    for block in blocks {
        for phi in this.function.body.code.phis(block).collect::<Vec<_>>() {
            let result = this.function.body.code[phi].operands[0].value().expect("a phi has a result");
            for predecessor in this.function.body.code.predecessors(block).collect::<Vec<_>>() {
                this.available = at_end[predecessor].clone();
                let input = this.like(result);
                this.function.body.code[phi].operands.push(Operand::using(input));
            }
        }
    }
    this.function
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn fresh(&mut self, (ty, class): (Type, Class)) -> Value {
        self.function.add_value(ty, Constraint::Class(class))
    }

    fn any_fresh(&mut self) -> Value {
        let kind = KINDS[self.below(7).saturating_sub(3)];
        self.fresh(kind)
    }

    /// Recent values are likelier.
    fn pick(&mut self, accept: impl Fn(Type) -> bool) -> Value {
        let choices: Vec<_> =
            self.available.iter().copied().filter(|&it| accept(self.function.values[it].ty)).collect();
        let reach = if self.below(2) == 0 { choices.len().min(3) } else { choices.len() };
        choices[choices.len() - 1 - self.below(reach)]
    }

    fn like(&mut self, value: Value) -> Value {
        let ty = self.function.values[value].ty;
        self.pick(|other| other == ty)
    }

    fn word(&mut self) -> Value {
        self.pick(|ty| ty != Type::I64)
    }

    fn add(&mut self, block: Block, inst: Inst) {
        self.available.extend(inst.defs().filter_map(super::super::virtual_of));
        self.function.body.code.append(block, inst);
    }

    fn fill(&mut self, block: Block) {
        if block == self.function.body.code.entry() {
            for kind in KINDS {
                let value = self.fresh(kind);
                let traits = if self.below(4) == 0 { Traits::empty() } else { Traits::REMATERIALISABLE };
                self.add(
                    block,
                    Inst::new(MIX, &[Operand::def(value), Operand::Imm(value.index() as i64)]).with_traits(traits),
                );
            }
        } else {
            for _ in 0..self.below(4) {
                let result = self.any_fresh();
                self.add(block, Inst::new(Op::Generic(ir::Op::Phi), &[Operand::def(result)]));
            }
        }
        for _ in 0..self.below(8) {
            self.statement(block);
        }
        let observed = Inst::new(OBSERVE, &[Operand::using(self.pick(|_| true))]);
        if self.function.body.code.outgoing(block).len() == 1 {
            self.add(block, observed);
            self.add(block, Inst::jump());
        } else {
            let returns =
                if self.function.body.code.outgoing(block).is_empty() { Traits::RETURN } else { Traits::empty() };
            self.add(block, observed.with_traits(Traits::TERMINATOR | returns));
        }
    }

    fn statement(&mut self, block: Block) {
        let result = self.any_fresh();
        let (def, number) = (Operand::def(result), Operand::Imm(self.below(3) as i64));
        let is_pair = self.function.values[result].ty == Type::I64;
        let inst = match self.below(9) {
            0 => Inst::new(MIX, &[def, number]).with_traits(Traits::REMATERIALISABLE),
            1 => Inst::new(Op::Copy, &[def, Operand::using(self.like(result))]),
            2 if !is_pair => Inst::new(Op::Copy, &[def, Operand::using(self.pick(|ty| ty == Type::I32))]),
            3 | 4 => {
                let tied = Operand::virtual_reg(self.like(result), Role::Tied(0));
                Inst::new(COMMUTING, &[def, tied, Operand::using(self.like(result))])
            }
            5 => Inst::new(MIX, &[Operand::virtual_reg(result, Role::EarlyDef), Operand::using(self.word())]),
            6 if !is_pair => return self.call(block, result),
            7 => Inst::new(OBSERVE, &[Operand::using(self.pick(|_| true))]).with_traits(Traits::EFFECT),
            _ => Inst::new(MIX, &[def, Operand::using(self.word()), Operand::using(self.pick(|_| true))]),
        };
        self.add(block, inst);
    }

    fn call(&mut self, block: Block, result: Value) {
        let mut operands = vec![Operand::fixed(Some(result), Register(0), Role::Def), Operand::using(self.word())];
        for register in (0..self.below(3) as u8).map(Register) {
            let argument = self.word();
            self.add(
                block,
                Inst::new(Op::Copy, &[Operand::fixed(Some(argument), register, Role::Def), Operand::using(argument)]),
            );
            operands.push(Operand::fixed(Some(argument), register, Role::Use));
        }
        self.add(block, Inst { clobbers: CALLER_SAVED, ..Inst::new(OBSERVE, &operands).with_traits(Traits::CALL) });
        self.add(
            block,
            Inst::new(Op::Copy, &[Operand::def(result), Operand::fixed(Some(result), Register(0), Role::Use)]),
        );
    }
}
