//! The edits of scheduling, predication and bundling.

use super::Editor;
use crate::{Block, Edge, Inst, InstId, Machine, Op, Traits, bundle};
use body::{Instruction, Record, Site};

/// One way from a branch to where the ways meet.
pub struct Arm {
    pub edge: Edge,
    /// `None` if the edge leads straight there.
    pub block: Option<Block>,
    /// Each instruction that has code, with a form of it that does no harm if the other way is taken.
    pub insts: Vec<(InstId, Inst)>,
}

impl Editor<'_> {
    /// Puts consecutive instructions in a new order, given as indices. The last stays last.
    ///
    /// Records keep their order among themselves and the effects. Within that, they wait for all that came before them.
    pub fn reorder(&mut self, insts: &[InstId], order: &[usize]) {
        let effects = order.iter().filter(|&&index| self[insts[index]].is_ordered());
        assert!(self.may_reorder() && effects.is_sorted(), "instructions that a debugger observes change places");
        let body = &mut *self.body;
        let lists: Vec<_> = insts.iter().map(|&inst| body.records.take(Site::Before(inst))).collect();
        let (last, mut positions) = (insts.len() - 1, vec![0; insts.len()]);
        for (position, &index) in order.iter().enumerate() {
            positions[index] = position;
            if index != last {
                body.remove(insts[index]);
                body.place_before(insts[index], insts[last]);
            }
        }
        // The records before each instruction may go no later than the next effect.
        let mut limits = positions.clone();
        for index in (0..last).rev().filter(|&index| !body.code[insts[index]].is_ordered()) {
            limits[index] = limits[index + 1];
        }
        let mut after_all = 0;
        for (index, list) in lists.into_iter().enumerate() {
            body.records.append(Site::Before(insts[order[limits[index].min(after_all)]]), list);
            after_all = after_all.max(positions[index] + 1);
        }
    }

    /// Replaces the branch that ends a block with the instructions of both its arms, and a jump to `join`.
    ///
    /// An arm's stops would now be passed either way, so they are hidden, and its bindings become unavailable. Its
    /// results are their values only if the arm is taken, so they name none.
    pub fn predicate(&mut self, block: Block, arms: [Arm; 2], join: Block) {
        assert!(self.may_reorder(), "a branch is replaced by predicated instructions");
        let branch = self.code().terminator(block);
        for Arm { edge, block: arm, insts } in arms {
            let inside = arm.into_iter().flat_map(|arm| self.body.sites(arm));
            let sites: Vec<_> = [Site::On(edge)].into_iter().chain(inside).collect();
            let mut insts = insts.into_iter().peekable();
            for site in sites {
                let records = &mut self.body.records;
                for record in records.drain(site) {
                    match record {
                        Record::Stop(stop) => records.hide(stop),
                        Record::Label(..) => {}
                        _ => record.without_value().into_iter().for_each(|it| records.push(Site::Before(branch), it)),
                    }
                }
                let Site::Before(old) = site else { continue };
                if self[old].as_copy().is_none_or(|(to, from)| to.value != from.value) {
                    self.lose_names(old, None);
                }
                if let Some((_, mut inst)) = insts.next_if(|&(id, _)| id == old) {
                    inst.regs_mut().filter(|reg| reg.is_def()).for_each(|reg| reg.value = None);
                    inst.traits -= Traits::REMATERIALISABLE | Traits::DUPLICATED;
                    self.body.insert_before(branch, inst);
                }
            }
            self.body.remove_edge(edge);
            self.body.remove_blocks(arm.as_slice());
        }
        self[branch] = Inst::jump();
        self.body.code.add_edge(block, join);
    }

    /// Makes consecutive instructions a [bundle](crate::bundle), which has one address and so no state inside.
    pub fn bundle(&mut self, members: &[InstId], machine: &Machine) {
        let may_join = |index| self.may_bundle(members[..index].iter().copied(), members[index]);
        assert!((1..members.len()).all(may_join), "a bundle hides a state that must show");
        self.move_records_out(members);
        let insts: Vec<&Inst> = members.iter().map(|&member| &self[member]).collect();
        self.insert_before(members[0], bundle::header(machine, &insts));
        members.iter().for_each(|&member| self[member].traits |= Traits::BUNDLED);
    }

    /// A record goes to a border that it can reach without crossing an effect. Between two effects a stop is hidden,
    /// and a binding holds from the end of the bundle; or, if that ends in a call, while the callee runs.
    ///
    /// | Members, with the record `R` | Where `R` goes |
    /// | --- | --- |
    /// | `add; R; store` | Before the bundle, since the `add` changes nothing that the source can see |
    /// | `store; R; add` | After it, since the store must have happened |
    /// | `store; R; call` | A binding goes before it, so that the callee sees it. A stop is hidden |
    fn move_records_out(&mut self, members: &[InstId]) {
        let last = members[members.len() - 1];
        let block = self.code().block_of(last).expect("the bundle is in a block");
        if self[last].op == Op::Generic(ir::Op::Jump) {
            let on_edge = self.body.records.take(Site::On(self.code().outgoing(block)[0]));
            self.body.records.append(Site::Before(last), on_edge);
        }
        let mut after = Vec::new();
        for index in 1..members.len() {
            let any = |members: &[InstId], holds: &dyn Fn(&Inst) -> bool| members.iter().any(|&it| holds(&self[it]));
            let (earlier, later) = members.split_at(index);
            let follows_effect = any(earlier, &|inst| self.is_observed(inst));
            let is_trapped = follows_effect && any(later, &Inst::is_ordered);
            let goes_before = !follows_effect || self[last].traits.contains(Traits::CALL);
            // A binding that crosses one copy of a duplicated instruction would name the wrong run of it.
            let crossed = if goes_before { earlier } else { later };
            let is_doubtful = any(crossed, &|inst| inst.traits.contains(Traits::DUPLICATED));
            if is_trapped {
                self.body.hide_stops_before(members[index]);
            }
            let records = &mut self.body.records;
            for record in records.drain(Site::Before(members[index])) {
                let Some(record) = (if is_doubtful { record.without_value() } else { Some(record) }) else { continue };
                if goes_before { records.push(Site::Before(members[0]), record) } else { after.push(record) }
            }
        }
        let sites: Vec<_> = match self.code().next(last) {
            Some(next) => vec![Site::Before(next)],
            None => self.code().outgoing(block).iter().copied().map(Site::On).collect(),
        };
        for site in sites {
            after.iter().rev().for_each(|&record| self.body.records.push_front(site, record));
        }
    }
}
