//! Finds faulty debug information, in either form.

use super::{Checker, Fault, Point};
use crate::form::{Form, IdOf};
use crate::source::Scope;
use crate::{Loc, Op, Value};
use body::{Piece, Record, Site};
use rustc_hash::FxHashMap;

/// Where a value can be known.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Nothing,
    /// Only after this definition.
    After(Point),
    /// It takes two definitions that never both come first.
    Impossible,
    /// Its operands are being looked at.
    Pending,
}

impl<F: Form> Checker<'_, F> {
    /// `definition` tells where the code computes a value, or `None` if a record goes by the value's meaning.
    pub fn check_records(&mut self, definition: impl Fn(&Self, Value) -> Option<Point>) {
        let body = self.parts.body;
        let mut needs = FxHashMap::default();
        let mut users: FxHashMap<Piece, IdOf<F>> = FxHashMap::default();
        for block in body.code.blocks() {
            for site in body.sites(block) {
                let (inst, point) = match site {
                    Site::Before(inst) => (inst, self.before(inst).expect("the instruction is in a block")),
                    Site::On(edge) => (body.code.terminator(block), self.on_edge(edge)),
                };
                for record in body.records.at(site) {
                    let subject = match record {
                        Record::Bind(piece, _) => Some(piece),
                        Record::Assign(name, _) if self.function.meaning(name).is_none_or(|i| i.op != Op::Assigned) => {
                            return self.error(inst, format_args!("a record assigns {name}, which is not `assigned`"));
                        }
                        _ => None,
                    };
                    subject.into_iter().for_each(|piece| _ = users.entry(piece).or_insert(inst));
                    let Some(value) = record.value() else { continue };
                    let is_early = match self.need(value, &definition, &mut needs) {
                        Err(problem) => return self.error(inst, format_args!("a record before it leads to {problem}")),
                        Ok(Need::After(definition)) => !self.reaches(definition, point),
                        Ok(need) => need == Need::Impossible && self.dominators.is_reachable(block),
                    };
                    if is_early {
                        let subject = subject.map_or("a name".to_owned(), |piece| self.name(piece));
                        let problem = format_args!("{subject} is bound to a value that may not have been computed yet");
                        self.warn(Fault::UseBeforeDefinition, Some(inst), problem);
                    }
                }
            }
        }
        self.check_pieces(&users);
    }

    fn name(&self, piece: Piece) -> String {
        let variable = self.parts.body.records.pieces[piece].variable;
        format!("`{}`", self.unit.source.variables[variable].declaration.name)
    }

    /// Looks through ghosts, each only once for the whole function.
    fn need(
        &self,
        root: Value,
        definition: impl Fn(&Self, Value) -> Option<Point>,
        needs: &mut FxHashMap<Value, Need>,
    ) -> Result<Need, String> {
        let mut stack = vec![(root, false)];
        while let Some((value, has_operands)) = stack.pop() {
            let meaning = self.function.meaning(value);
            let operands = meaning.filter(|inst| inst.op.is_pure()).map_or(&[][..], |inst| &inst.args);
            let need = match needs.get(&value) {
                _ if has_operands => operands.iter().fold(Need::Nothing, |all, operand| self.both(all, needs[operand])),
                Some(Need::Pending) => return Err(format!("the ghost {value}, which depends on itself")),
                Some(_) => continue,
                None => match (definition(self, value), meaning) {
                    (Some(point), _) => Need::After(point),
                    (None, None) => return Err(format!("{value}, which has no definition")),
                    (None, Some(inst)) if inst.op.is_pure() && !super::rules::fits_arity(inst.op, operands.len()) => {
                        return Err(format!("the ghost {value}, which has the wrong number of arguments"));
                    }
                    (None, Some(_)) => {
                        stack.push((value, true));
                        stack.extend(operands.iter().map(|&operand| (operand, false)));
                        Need::Pending
                    }
                },
            };
            needs.insert(value, need);
        }
        Ok(needs[&root])
    }

    fn both(&self, first: Need, second: Need) -> Need {
        match (first, second) {
            (Need::Nothing, need) | (need, Need::Nothing) => need,
            (Need::After(a), Need::After(b)) if a == b || self.reaches(a, b) => second,
            (Need::After(a), Need::After(b)) if self.reaches(b, a) => first,
            _ => Need::Impossible,
        }
    }

    fn check_pieces(&mut self, users: &FxHashMap<Piece, IdOf<F>>) {
        let (records, source) = (&self.parts.body.records, &self.unit.source);
        let mut instances: FxHashMap<Option<Loc>, Scope> =
            self.parts.scope.map(|scope| (None, scope)).into_iter().collect();
        for position in records.positions.values() {
            instances.entry(position.inlined_at).or_insert(position.function);
        }
        for (piece, data) in
            records.pieces.iter().filter(|(piece, data)| data.home.is_some() || users.contains_key(piece))
        {
            let (variable, user) = (&source.variables[data.variable], users.get(&piece).copied());
            let owner = variable.declaration.scope.and_then(|scope| source.enclosing(scope).last());
            if let (Some(owner), Some(&expected)) = (owner, instances.get(&data.inlined_at))
                && owner != expected
            {
                let [owner, expected] = [owner, expected].map(|scope| &source.scopes[scope].declaration.name);
                let problem = format!("{} belongs to `{owner}`, not to `{expected}`", self.name(piece));
                self.warn(Fault::ForeignVariable, user, problem);
            }
            let end = u64::from(data.offset) + u64::from(data.size);
            if let Some(size) = variable.ty.and_then(|ty| source.size_of(ty)).filter(|&size| size != 0 && end > size) {
                let problem = format!("bytes {} to {end} of {}, which has {size}", data.offset, self.name(piece));
                self.warn(Fault::StrayFragment, user, problem);
            }
        }
    }
}
