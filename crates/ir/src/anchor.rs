//! What the levels that show everything add to a function before any pass sees it.

use crate::{Flags, Function, Inst, Op, Passing, SlotData, Type, Value};
use body::{Record, Site};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

impl Function {
    /// Gives each stop an anchor. From here on, promoting a slot leaves `keep`s.
    pub fn anchor_stops(&mut self) {
        self.is_anchored = true;
        self.anchor_returns();
        self.anchor_invokes();
        for inst in self.body.code.all_insts().collect::<Vec<_>>() {
            let site = Site::Before(inst);
            if !self.body.records.at(site).any(|record| matches!(record, Record::Stop(_))) {
                continue;
            }
            let list = self.body.records.take(site);
            for record in self.body.records.read(&list).collect::<Vec<_>>() {
                self.body.records.push(site, record);
                if let Record::Stop(stop) = record {
                    self.body
                        .insert_before(inst, Inst { loc: Some(stop.loc), ..Inst::new(Op::Anchor, Type::Void, &[]) });
                }
            }
        }
    }

    /// A statement that goes on after a call gets an anchor there too, with no stop: it is where `finish` arrives.
    fn anchor_returns(&mut self) {
        let (code, records) = (&self.body.code, &self.body.records);
        let mut used = EntitySet::new();
        used.extend(code.all_insts().flat_map(|inst| code[inst].args.iter().copied()));
        let calls = code.all_insts().filter(|&inst| code[inst].op == Op::Call && code[inst].loc.is_some());
        let calls = calls.filter(|&call| !code[call].is_invoke());
        let resumed = calls.filter(|&call| !code[call].flags.contains(Flags::MUST_TAIL)).filter_map(|call| {
            let mut rest = std::iter::successors(code.next(call), |&inst| code.next(inst));
            let next = rest.find(|&inst| !matches!(code[inst].op, Op::Result(_)))?;
            let starts_line = records.at(Site::Before(next)).any(|record| matches!(record, Record::Stop(_)));
            // An unoptimised build puts aside a result that has to wait, and does so in the line of the call.
            let in_place = usize::from(matches!(code[next].op, Op::Store(_)));
            let is_put_aside = used.contains(call) && code[next].args.get(in_place) != Some(&call);
            let goes_on = is_put_aside || !starts_line;
            (goes_on && !matches!(code[next].op, Op::Jump | Op::Unreachable)).then_some((call, next))
        });
        for (call, next) in resumed.collect::<Vec<_>>() {
            let anchor = Inst { loc: self.body.code[call].loc, ..Inst::new(Op::Anchor, Type::Void, &[]) };
            self.body.insert_after(self.body.code.previous(next).expect("the call comes before"), anchor);
        }
    }

    /// After an invoke the statement always goes on, since an unoptimised build has a jump there.
    fn anchor_invokes(&mut self) {
        for block in self.body.code.blocks().collect::<Vec<_>>() {
            let code = &self.body.code;
            let Some(loc) = crate::invoke_in(code, block).and_then(|invoke| code[invoke].loc) else { continue };
            let edge = code.outgoing(block)[0];
            let mut next = code.target(edge);
            if code[code.first_after_phis(next)].op == Op::Unreachable {
                continue;
            }
            if code.incoming(next).len() > 1 || code.phis(next).next().is_some() {
                next = self.body.split_edge(edge);
            }
            self.body.insert_first(next, Inst { loc: Some(loc), ..Inst::new(Op::Anchor, Type::Void, &[]) });
        }
    }

    /// Keeps the addresses of variables that are in no slot: arrays of variable length, the result that a function
    /// builds in its caller's memory, and objects that C++ passes or binds by reference. Only in an anchored function
    /// does this read records, so in any other it does the same without debug information.
    pub fn keep_addresses(&mut self) {
        let code = &self.body.code;
        let is_alloca = |&inst: &Value| matches!(code[inst].op, Op::Alloca(_));
        let mut addresses: Vec<(Value, Option<Value>)> =
            code.all_insts().filter(is_alloca).map(|inst| (inst, Some(inst))).collect();
        if let Some(index) = self.signature.params.iter().position(|param| param.passing == Passing::StructReturn) {
            addresses.push((self.param(index), None));
        }
        if self.is_anchored {
            let mut known: FxHashSet<Value> = addresses.iter().map(|it| it.0).collect();
            addresses.extend(self.bound_addresses().into_iter().filter(|it| known.insert(it.0)));
        }
        for (address, previous) in addresses {
            let size = self.body.code[address].ty.bytes();
            let slot = self.slots.push(SlotData { is_pinned: true, ..SlotData::new(size.into(), size) });
            let keep = Inst::new(Op::Keep(slot, 0), Type::Void, &[address]);
            match previous {
                Some(previous) => self.body.insert_after(previous, keep),
                None => self.body.insert_first(self.body.code.entry(), keep),
            };
        }
    }

    /// The parameters and results of instructions from which bindings take an address, each with an instruction
    /// after which it can be kept.
    fn bound_addresses(&self) -> Vec<(Value, Option<Value>)> {
        let (code, records) = (&self.body.code, &self.body.records);
        let bindings = code.all_insts().flat_map(|inst| records.at(Site::Before(inst)).map(move |it| (inst, it)));
        let kept = bindings.filter_map(|(inst, record)| {
            let Record::Bind(piece, Some(mut address)) = record else { return None };
            while self.is_ghost(address) && self.definition(address).op == Op::Offset {
                address = self.definition(address).args[0];
            }
            match self.definition(address).op {
                _ if !records.pieces[piece].indirect || self.ghosts.early.contains(&address) => None,
                Op::Param(index) if self.signature.params[index as usize].passing == Passing::Plain => {
                    Some((address, None))
                }
                op if op.is_leaf() || self.is_ghost(address) => None,
                _ => Some((address, Some(code.previous(inst)?))),
            }
        });
        kept.filter(|kept| kept.0.ghost_index().is_none()).collect()
    }

    /// Puts every slot in the frame, so that a variable which is never used still has a place.
    pub fn pin_slots(&mut self) {
        self.slots.values_mut().for_each(|slot| slot.is_pinned = true);
    }
}
