//! What patterns need to know about the generic code, gathered before any of it is replaced.

use cranelift_entity::packed_option::ReservedValue;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::{Binary, Op};
use mir::{Block, Editor, Inst, InstId, Loc, Value};
use rustc_hash::FxHashMap;

/// A load that is folded into its user hides from a crash the variables that are assigned between the two.
const LONGEST_EPOCH: usize = 256;

/// How a value is defined, and how it is used.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub op: Op,
    /// The first three; `Value::reserved_value()` stands for those that are absent.
    pub args: [Value; 3],
    pub loc: Option<Loc>,
    pub block: Block,
    pub inst: Option<InstId>,
    /// By live instructions.
    pub uses: u32,
    /// Some use is not part of an address.
    pub is_data: bool,
    /// It is the next value of the phi that is its first argument.
    pub is_step: bool,
    /// In the same block: the other half of the same division or product, and whether that comes first.
    pub partner: Option<(Value, bool)>,
    /// Selected code reads it from a register.
    pub is_needed: bool,
}

pub(super) struct Survey {
    pub nodes: PrimaryMap<Value, Node>,
    /// Two instructions have the same epoch only if they are in one block with no effect between them.
    pub epochs: SecondaryMap<InstId, u32>,
}

fn used(inst: &Inst) -> impl Iterator<Item = Value> + '_ {
    inst.uses().filter_map(|reg| reg.value)
}

impl Survey {
    pub fn new(function: &Editor, order: &[Block]) -> Survey {
        let code = function.code();
        let blank = Node {
            op: Op::Unknown,
            args: [Value::reserved_value(); 3],
            loc: None,
            block: code.entry(),
            inst: None,
            uses: 0,
            is_data: false,
            is_step: false,
            partner: None,
            is_needed: false,
        };
        let nodes = function.values.keys().map(|_| blank).collect();
        let mut survey = Survey { nodes, epochs: SecondaryMap::with_capacity(code.inst_limit()) };
        let (mut epoch, mut live) = (0, Vec::new());
        for &block in order {
            for (index, id) in code.insts(block).enumerate() {
                let inst = &code[id];
                epoch += u32::from(index % LONGEST_EPOCH == LONGEST_EPOCH - 1);
                survey.epochs[id] = epoch;
                if inst.has_effect() {
                    epoch += 1;
                    live.push(id);
                }
                let op = if let mir::Op::Generic(op) = inst.op { op } else { Op::Copy };
                for value in inst.defs().filter_map(|reg| reg.value) {
                    let node = &mut survey.nodes[value];
                    *node = Node { op, loc: inst.loc, block, inst: Some(id), ..blank };
                    node.args.iter_mut().zip(used(inst)).for_each(|(place, arg)| *place = arg);
                }
            }
        }
        survey.count_uses(function, live);
        survey.find_data(function, order);
        survey.find_partners(function, order);
        survey
    }

    fn count_uses(&mut self, function: &Editor, mut live: Vec<InstId>) {
        let code = function.code();
        while let Some(id) = live.pop() {
            for value in used(&code[id]) {
                let node = &mut self.nodes[value];
                node.uses += 1;
                if code[id].op == mir::Op::Generic(Op::Phi) {
                    node.is_data = true;
                    node.is_step |= code[id].operands[0].value() == Some(node.args[0]);
                }
                if node.uses == 1 && !node.op.has_effect() {
                    live.extend(node.inst);
                }
            }
        }
    }

    fn find_data(&mut self, function: &Editor, order: &[Block]) {
        let code = function.code();
        for id in order.iter().rev().flat_map(|&block| code.insts_backwards(block)) {
            let inst = &code[id];
            let addresses = match inst.op {
                _ if !self.is_live(inst) => continue,
                mir::Op::Generic(Op::Load(_) | Op::Store(_)) => 1,
                mir::Op::Generic(Op::Offset | Op::Binary(Binary::Add | Binary::Shl))
                    if inst.operands[0].value().is_some_and(|result| !self.nodes[result].is_data) =>
                {
                    continue;
                }
                _ => 0,
            };
            used(inst).skip(addresses).for_each(|value| self.nodes[value].is_data = true);
        }
    }

    fn find_partners(&mut self, function: &Editor, order: &[Block]) {
        use Binary::*;
        let (code, mut waiting) = (function.code(), FxHashMap::default());
        for (block, id) in order.iter().flat_map(|&block| code.insts(block).map(move |id| (block, id))) {
            let mir::Op::Generic(Op::Binary(op)) = code[id].op else { continue };
            let others: &[Binary] = match op {
                SDiv => &[SRem],
                SRem => &[SDiv],
                UDiv => &[URem],
                URem => &[UDiv],
                Mul => &[SMulHigh, UMulHigh],
                SMulHigh | UMulHigh => &[Mul],
                _ => continue,
            };
            let Some(value) = code[id].operands[0].value().filter(|&value| self.nodes[value].uses > 0) else {
                continue;
            };
            let args = self.nodes[value].args;
            match others.iter().find_map(|&other| waiting.remove(&(block, other, args))) {
                Some(first) => {
                    self.nodes[value].partner = Some((first, true));
                    self.nodes[first].partner = Some((value, false));
                }
                None => _ = waiting.insert((block, op, args), value),
            }
        }
    }

    pub fn is_live(&self, inst: &Inst) -> bool {
        inst.has_effect() || inst.defs().filter_map(|reg| reg.value).any(|value| self.nodes[value].uses > 0)
    }
}
