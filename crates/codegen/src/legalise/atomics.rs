//! Atomic operations that the target lacks: loops around a compare-exchange, or calls to libatomic.

use super::{Action, Legaliser, Query};
use body::Likelihood;
use ir::{Access, Args, Binary, Condition, Conversion, Op, Ordering, Type, Update};
use mir::{Inst, Operand, Value};

impl Legaliser<'_> {
    pub(super) fn update(&mut self, update: Update, access: Access, address: Value, operand: Value) -> Value {
        let (op, ty) = (Op::Atomic(update, access), self.ty(operand));
        if self.is_atomic_instruction(op, ty) {
            return self.define(op, ty, &[address, operand]);
        }
        if ty.bits() > 128 {
            return self.refuse(op, ty);
        }
        let integer = Type::int(ty.bits());
        // A torn guess does no harm: the exchange fails, and tells the true value.
        let guess = self.load(integer, address, Access { ordering: Ordering::NotAtomic, ..access });
        let resume = self.cursor;
        let before = self.function.code().block_of(resume).expect("the cursor is in a block");
        let after = self.function.split_block(resume);
        let retry = self.function.split_edge(self.function.code().outgoing(before)[0]);
        self.cursor = self.function.code().terminator(retry);
        self.function.add_edge(retry, retry, Likelihood::Even);
        let mut phis = Vec::new();
        let expected = self.assemble(integer, &mut |this, ty| {
            let part = this.fresh(ty);
            let phi = Inst::new(mir::Op::Generic(Op::Phi), &[Operand::def(part)]);
            phis.push(this.function.insert_first(retry, phi));
            part
        });
        let old = self.reinterpret(&[expected], ty);
        let new = self.updated(update, old, operand);
        let new = self.reinterpret(&[new], integer);
        let found = self.compare_exchange(access, address, expected, new);
        for input in [guess, found] {
            for (&phi, (part, _)) in phis.iter().zip(self.registers(input)) {
                self.function[phi].operands.push(Operand::using(part));
            }
        }
        let done = self.compare(Condition::Eq, found, expected);
        self.terminate(mir::Op::Generic(Op::Branch), &[done]);
        self.cursor = self.function.code().first_after_phis(after);
        old
    }

    fn updated(&mut self, update: Update, old: Value, operand: Value) -> Value {
        let mut extreme = |keeps| {
            let keeps = self.compare(keeps, old, operand);
            self.select(keeps, old, operand)
        };
        let binary = match update {
            Update::Exchange => return operand,
            Update::SMax => return extreme(Condition::SGt),
            Update::SMin => return extreme(Condition::SLt),
            Update::UMax => return extreme(Condition::UGt),
            Update::UMin => return extreme(Condition::ULt),
            Update::Add => Binary::Add,
            Update::Sub => Binary::Sub,
            Update::And | Update::Nand => Binary::And,
            Update::Or => Binary::Or,
            Update::Xor => Binary::Xor,
            Update::FAdd => Binary::FAdd,
            Update::FSub => Binary::FSub,
            Update::FMax => Binary::FMax,
            Update::FMin => Binary::FMin,
        };
        let result = self.binary(binary, old, operand);
        if update == Update::Nand { self.not(result) } else { result }
    }

    pub(super) fn compare_exchange(&mut self, access: Access, address: Value, expected: Value, new: Value) -> Value {
        let (op, ty) = (Op::CompareExchange(access), self.ty(new));
        if self.is_atomic_instruction(op, ty) {
            return self.define(op, ty, &[address, expected, new]);
        }
        if let Some(asm) = self.wide_compare_exchange(ty) {
            let halves = [expected, new].into_iter().flat_map(|value| self.registers(value));
            let args: Args = [address].into_iter().chain(halves.map(|(half, _)| half)).collect();
            let found = [(); 2].map(|()| self.fresh(Type::I64));
            let inst = self.write(Op::Asm, &found, &args);
            self.function[inst].detail = Some(ir::Detail::Asm(asm).into());
            return self.reinterpret(&found, ty);
        }
        if !has_routines(ty) {
            return self.refuse(op, ty);
        }
        // The routine overwrites the expected value with the one that it finds.
        let (scratch, plain) = self.scratch();
        self.store(scratch, expected, plain);
        let order = self.memory_order(Ordering::Sequential);
        let name = format!("__atomic_compare_exchange_{}", ty.bytes());
        self.call_routine(&name, None, &[address, scratch, new, order, order]);
        self.load(ty, scratch, plain)
    }

    pub(super) fn atomic_routine(
        &mut self,
        name: &str,
        ty: Type,
        access: Access,
        address: Value,
        given: &[Value],
    ) -> Value {
        if !has_routines(ty) {
            return self.refuse(Op::Load(access), ty);
        }
        let integer = Type::int(ty.bits());
        match given {
            _ if self.wide_compare_exchange(ty).is_none() => {}
            &[value] => return self.update(Update::Exchange, access, address, value),
            _ => {
                let zero = self.constant(integer, 0);
                let found = self.compare_exchange(access, address, zero, zero);
                return self.reinterpret(&[found], ty);
            }
        }
        let mut args = Args::from_slice(&[address]);
        args.extend(given.iter().map(|&value| self.reinterpret(&[value], integer)));
        args.push(self.memory_order(access.ordering));
        let old = self.call_routine(&format!("__atomic_{name}_{}", ty.bytes()), Some(integer), &args)[0];
        self.convert(Conversion::Bitcast, old, ty)
    }

    fn wide_compare_exchange(&self, ty: Type) -> Option<ir::Asm> {
        (ty.bits() == 128).then(|| self.rules.target.wide_compare_exchange(self.rules.features))?
    }

    fn is_atomic_instruction(&self, op: Op, ty: Type) -> bool {
        self.rules.has(ty)
            && self.rules.action(Query { op, ty, argument: ty, is_rotation: false, features: self.rules.features })
                == Action::Legal
    }

    /// As C's `memory_order`.
    fn memory_order(&mut self, ordering: Ordering) -> Value {
        let order = match ordering {
            Ordering::NotAtomic | Ordering::Relaxed => 0,
            Ordering::Acquire => 2,
            Ordering::Release => 3,
            Ordering::AcquireRelease => 4,
            Ordering::Sequential => 5,
        };
        self.constant(Type::I32, order)
    }
}

fn has_routines(ty: Type) -> bool {
    matches!(ty.bits(), 8 | 16 | 32 | 64 | 128)
}
