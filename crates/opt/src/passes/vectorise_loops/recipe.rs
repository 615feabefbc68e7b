//! One iteration of a loop as operations on lanes.
//!
//! C computes in `int`, and the widest lane decides how many fit in a register. So each integer is made only as wide as
//! the bits of it that are used.

use super::shape::Shape;
use crate::Context;
use crate::inspect::Inspect;
use ir::{Binary, Condition, Conversion, Editor, Op, Type, Unary, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A shorter vector has no register of its own.
const SHORTEST_VECTOR: u32 = 64;

/// A position in [`Recipe::steps`].
pub type Id = usize;

pub enum Step {
    /// The low bits of a value from outside the loop.
    Invariant(Value),
    Constant(u128),
    /// The low bits of an induction variable, by its position in the shape. So are the next two.
    Counter(usize),
    Total(usize),
    Load(usize),
    Apply(Op, SmallVec<[Id; 3]>),
}

pub struct Recipe {
    /// Each with its lane's type, and after those that it uses.
    pub steps: Vec<(Step, Type)>,
    pub stored: Option<Id>,
    /// What each reduction has when the iteration ends.
    pub totals: Vec<Id>,
    pub lanes: u32,
}

struct Planner<'a> {
    editor: &'a Editor<'a>,
    shape: &'a Shape<'a>,
    steps: Vec<(Step, Type)>,
    known: FxHashMap<(Value, Type), Id>,
}

impl Recipe {
    /// `None` if some operation would have to be done lane by lane.
    pub fn of(editor: &Editor, shape: &Shape, context: &Context) -> Option<Recipe> {
        let mut planner = Planner { editor, shape, steps: Vec::new(), known: FxHashMap::default() };
        let totals = shape.reductions.iter().map(|it| planner.whole(it.next)).collect::<Option<_>>()?;
        let stored = match shape.store.filter(|store| store.advances) {
            Some(store) => Some(planner.whole(editor[store.inst].args[1])?),
            None => None,
        };
        let lanes = context.costs.vector_bits / planner.steps.iter().map(|step| step.1.bits()).max()?;
        let recipe = Recipe { steps: planner.steps, stored, totals, lanes };
        // Spare lanes hold junk, so such a vector can only be on its way from a load to a wider one.
        let suits = |(id, (step, lane)): (Id, &(Step, Type))| match step {
            _ if *lane == Type::I1 || recipe.vector(*lane).lanes() == lanes => true,
            Step::Counter(_) | Step::Total(_) | Step::Apply(Op::Convert(Conversion::Truncate), _) => false,
            _ => lanes > 2 && stored != Some(id),
        };
        recipe.steps.iter().enumerate().all(suits).then_some(recipe)
    }

    /// The type that holds these lanes, with spare ones after them if they would not fill a register.
    pub fn vector(&self, lane: Type) -> Type {
        lane.repeated(self.lanes.max(SHORTEST_VECTOR / lane.bits()))
    }
}

fn is_lane(ty: Type) -> bool {
    [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64].contains(&ty)
}

impl Planner<'_> {
    fn add(&mut self, step: Step, ty: Type) -> Id {
        self.steps.push((step, ty));
        self.steps.len() - 1
    }

    fn apply(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        self.add(Step::Apply(op, args.into()), ty)
    }

    fn truncate(&mut self, id: Id, ty: Type) -> Id {
        if self.steps[id].1 == ty { id } else { self.apply(Op::Convert(Conversion::Truncate), ty, &[id]) }
    }

    fn whole(&mut self, value: Value) -> Option<Id> {
        self.low(value, self.editor.ty(value))
    }

    /// The lanes of a value, cut to a type that is no wider than its own.
    fn low(&mut self, value: Value, ty: Type) -> Option<Id> {
        if !is_lane(self.editor.ty(value)) || !is_lane(ty) {
            return None;
        }
        if let Some(&known) = self.known.get(&(value, ty)) {
            return Some(known);
        }
        let id = self.compute(value, ty)?;
        self.known.insert((value, ty), id);
        Some(id)
    }

    fn compute(&mut self, value: Value, ty: Type) -> Option<Id> {
        use Binary::*;
        let (editor, shape) = (self.editor, self.shape);
        let (op, own, args) = (editor[value].op, editor.ty(value), &editor[value].args);
        if shape.simple.is_invariant(editor, value) {
            return Some(self.add(Step::Invariant(value), ty));
        }
        let wide = match op {
            Op::Phi => match shape.inductions.iter().position(|it| it.phi == value) {
                Some(index) => self.add(Step::Counter(index), ty),
                None => self.add(Step::Total(shape.reductions.iter().position(|it| it.phi == value)?), own),
            },
            Op::Load(_) if ty != own => self.whole(value)?,
            Op::Load(_) => self.add(Step::Load(shape.loads.iter().position(|it| it.inst == value)?), ty),
            Op::Binary(Mul) if ty == Type::I64 => return None,
            // A comparison gives minus one.
            Op::Binary(Add) if let Some(at) = args.iter().position(|&arg| self.counted(arg).is_some()) => {
                let args = [self.low(args[1 - at], ty)?, self.ones(self.counted(args[at])?, ty)?];
                self.apply(Op::Binary(Sub), ty, &args)
            }
            Op::Binary(Add | Sub | Mul | And | Or | Xor | FAdd | FSub | FMul | FDiv)
            | Op::MulAdd
            | Op::Unary(Unary::FNeg | Unary::FAbs | Unary::Sqrt) => {
                let args = args.iter().map(|&arg| self.low(arg, ty)).collect::<Option<_>>()?;
                self.add(Step::Apply(op, args), ty)
            }
            Op::Binary(shift @ (Shl | LShr | AShr)) if editor.unsigned(args[1]).is_none() => {
                let has_instruction = own == Type::I32 || (own == Type::I64 && shift != AShr);
                (has_instruction && shape.simple.is_invariant(editor, args[1])).then_some(())?;
                let args = [self.whole(args[0])?, self.whole(args[1])?];
                self.apply(op, own, &args)
            }
            Op::Binary(shift @ (Shl | LShr | AShr)) => {
                let amount = editor.unsigned(args[1]).filter(|&amount| amount < own.bits().into())? as u32;
                let needed = if shift == Shl { ty.bits().max(amount + 1) } else { ty.bits() + amount };
                let wide = Type::int(needed.next_power_of_two().min(own.bits()));
                if shift == AShr && [Type::I8, Type::I64].contains(&wide) {
                    return None;
                }
                let args = [self.low(args[0], wide)?, self.add(Step::Constant(amount.into()), wide)];
                self.apply(op, wide, &args)
            }
            Op::Select => {
                // Choosing at the width of the comparison spares narrowing its mask and both choices.
                let compared = self.compared_bits(args[0])?;
                let wide = if ty.is_int() { Type::int(compared.clamp(ty.bits(), own.bits())) } else { ty };
                let args =
                    [self.mask(args[0], Type::int(wide.bits()))?, self.low(args[1], wide)?, self.low(args[2], wide)?];
                self.apply(op, wide, &args)
            }
            Op::Convert(Conversion::FloatToSigned) if own == Type::I32 => {
                let arg = self.whole(args[0])?;
                self.apply(op, own, &[arg])
            }
            Op::Convert(conversion) => self.convert(conversion, args[0], ty)?,
            _ => return None,
        };
        Some(self.truncate(wide, ty))
    }

    fn convert(&mut self, conversion: Conversion, from: Value, ty: Type) -> Option<Id> {
        use Conversion::*;
        let source = self.editor.ty(from);
        let arg = match conversion {
            ZeroExtend | SignExtend if source == Type::I1 => {
                let ones = self.ones(from, ty)?;
                if conversion == SignExtend {
                    return Some(ones);
                }
                let one = self.add(Step::Constant(1), ty);
                return Some(self.apply(Op::Binary(Binary::And), ty, &[ones, one]));
            }
            Truncate | ZeroExtend | SignExtend if ty.bits() <= source.bits() => return self.low(from, ty),
            ZeroExtend | SignExtend | FloatResize => self.whole(from)?,
            SignedToFloat if source == Type::I32 => self.whole(from)?,
            _ => return None,
        };
        Some(self.apply(Op::Convert(conversion), ty, &[arg]))
    }

    /// The condition of a value that the loop computes as 0 or 1.
    fn counted(&self, value: Value) -> Option<Value> {
        let condition = self.editor.converted(value, Conversion::ZeroExtend)?;
        (self.editor.ty(condition) == Type::I1 && self.compared_bits(condition).is_some()).then_some(condition)
    }

    /// The bits of what a condition compares first.
    fn compared_bits(&self, mut condition: Value) -> Option<u32> {
        while !self.shape.simple.is_invariant(self.editor, condition) {
            match self.editor[condition].op {
                Op::Compare(_) | Op::FloatCompare(_) => {
                    return Some(self.editor.ty(self.editor[condition].args[0]).bits());
                }
                Op::Binary(_) => condition = self.editor[condition].args[0],
                _ => break,
            }
        }
        None
    }

    /// Lanes of this type, each all ones where the condition holds.
    fn ones(&mut self, condition: Value, ty: Type) -> Option<Id> {
        let own = Type::int(self.compared_bits(condition).filter(|&bits| bits <= 64)?);
        let (mask, extend) = (self.mask(condition, own)?, Op::Convert(Conversion::SignExtend));
        let ones = self.apply(extend, own, &[mask]);
        Some(if own.bits() < ty.bits() { self.apply(extend, ty, &[ones]) } else { self.truncate(ones, ty) })
    }

    /// A condition that can choose between lanes as wide as `ty`. A machine's masks have the width of what they compare.
    fn mask(&mut self, condition: Value, ty: Type) -> Option<Id> {
        let key = (condition, ty);
        if let Some(&known) = self.known.get(&key) {
            return Some(known);
        }
        let (mut op, args) = (self.editor[condition].op, &self.editor[condition].args);
        let is_own_width = self.compared_bits(condition)? == ty.bits();
        let sides = match op {
            Op::Binary(Binary::And | Binary::Or) => [self.mask(args[0], ty)?, self.mask(args[1], ty)?],
            Op::FloatCompare(_) if is_own_width => [self.whole(args[0])?, self.whole(args[1])?],
            // SSE2 cannot compare such integers.
            _ if ty == Type::I64 => return None,
            Op::Compare(_) if is_own_width => [self.whole(args[0])?, self.whole(args[1])?],
            Op::Compare(_) | Op::FloatCompare(_) => {
                op = Op::Compare(Condition::SLt);
                [self.ones(condition, ty)?, self.add(Step::Constant(0), ty)]
            }
            _ => return None,
        };
        let id = self.apply(op, Type::I1, &sides);
        self.known.insert(key, id);
        Some(id)
    }
}
