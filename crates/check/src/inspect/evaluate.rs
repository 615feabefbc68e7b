//! Answers what a DWARF expression asks of the stopped program. Whatever gdb cannot answer is `None`.

use gimli::{EvaluationResult, Location, Operation, Piece, UnitOffset, Value, ValueType};

use super::stack::{Code, Stack};
use crate::dwarf::{Callee, Expression, Parameter, Reader};

/// How deep expressions may lead into other expressions, as entry values do from caller to caller.
const MAX_NESTING: usize = 64;
/// How many expressions one variable may lead to, and how many operations one may run.
const MAX_EXPRESSIONS: usize = 1000;
const MAX_OPERATIONS: u32 = 100_000;

pub type Pieces<'p> = Vec<Piece<Reader<'p>>>;

/// The frame and the unit in which an expression has its meaning.
#[derive(Clone, Copy)]
struct Context {
    physical: usize,
    /// The unwind tables belong to none.
    unit: Option<usize>,
    nesting: usize,
}

impl<'p> Stack<'p, '_> {
    pub fn locate(&self, physical: usize, unit: usize, expression: Expression<'p>) -> Option<Pieces<'p>> {
        self.fuel.set(MAX_EXPRESSIONS);
        Some(self.evaluate(Context { physical, unit: Some(unit), nesting: 0 }, expression, None)?.result())
    }

    /// The number that an expression of the unwind tables computes.
    pub fn number(&self, physical: usize, expression: Expression<'p>, initial: Option<u64>) -> Option<u64> {
        let context = Context { physical, unit: None, nesting: 0 };
        self.scalar(context, expression, initial).map(bits)
    }

    fn scalar(&self, context: Context, expression: Expression<'p>, initial: Option<u64>) -> Option<Value> {
        // A typed result is no address, and gimli accepts it only as a value.
        let code = [expression.0.slice(), &[gimli::DW_OP_stack_value.0]].concat();
        let as_value = gimli::Expression(Reader::new(&code, gimli::LittleEndian));
        let result = |expression| Some(self.evaluate(context, expression, initial)?.as_result().first()?.location);
        let last = expression.operations(self.encoding()).map_while(Result::ok).last();
        let is_complete = matches!(last, Some(Operation::Register { .. } | Operation::StackValue));
        match result(if is_complete { expression } else { as_value })? {
            Location::Value { value } => Some(value),
            Location::Register { register } => Some(Value::Generic(self.register(context.physical, register)? as u64)),
            _ => None,
        }
    }

    fn evaluate<'e>(
        &self,
        context: Context,
        expression: Expression<'e>,
        initial: Option<u64>,
    ) -> Option<gimli::Evaluation<Reader<'e>>> {
        let context = Context { nesting: Some(context.nesting + 1).filter(|&depth| depth < MAX_NESTING)?, ..context };
        self.fuel.set(self.fuel.get().checked_sub(context.unit.is_some().into())?);
        let code = self.physical[context.physical].code;
        let unit = code.zip(context.unit).map(|(code, unit)| code.program.unit(unit));
        let (encoding, bias) = (unit.map_or(self.encoding(), |unit| unit.encoding()), code.map_or(0, |code| code.bias));
        let value_type = |offset: UnitOffset| match offset.0 {
            0 => Some(ValueType::Generic),
            _ => ValueType::from_entry(&unit?.entry(offset).ok()?).ok()?,
        };
        let mut evaluation = expression.evaluation(encoding);
        evaluation.set_max_iterations(MAX_OPERATIONS);
        if let Some(initial) = initial {
            evaluation.set_initial_value(initial);
        }
        let mut state = evaluation.evaluate().ok()?;
        loop {
            let next = match state {
                EvaluationResult::Complete => return Some(evaluation),
                EvaluationResult::RequiresMemory { address, size, base_type, .. } => {
                    let bits = self.memory.number(address, size.into())?;
                    evaluation.resume_with_memory(from_bits(value_type(base_type)?, bits)?)
                }
                EvaluationResult::RequiresRegister { register, base_type } => {
                    let bits = self.register(context.physical, register)? as u64;
                    evaluation.resume_with_register(from_bits(value_type(base_type)?, bits)?)
                }
                EvaluationResult::RequiresFrameBase => evaluation.resume_with_frame_base(self.frame_base(context)?),
                EvaluationResult::RequiresCallFrameCfa => {
                    evaluation.resume_with_call_frame_cfa(self.physical[context.physical].cfa?)
                }
                EvaluationResult::RequiresTls(offset) => {
                    let program = Some(code?.program).filter(|program| !program.is_library)?;
                    let block = self.debuggee.tracer.thread_pointer()?.wrapping_sub(program.thread_block);
                    evaluation.resume_with_tls(block.wrapping_add(offset))
                }
                EvaluationResult::RequiresRelocatedAddress(address) => {
                    evaluation.resume_with_relocated_address(address.wrapping_add(bias))
                }
                EvaluationResult::RequiresIndexedAddress { index, relocate } => {
                    let address = unit?.address(index).ok()?;
                    evaluation.resume_with_indexed_address(address.wrapping_add(if relocate { bias } else { 0 }))
                }
                EvaluationResult::RequiresBaseType(offset) => evaluation.resume_with_base_type(value_type(offset)?),
                EvaluationResult::RequiresEntryValue(gimli::Expression(mut code)) => {
                    let register = match Operation::parse(&mut code, encoding).ok().filter(|_| code.is_empty())? {
                        Operation::Register { register } => register,
                        Operation::RegisterOffset { register, base_type, .. } if base_type.0 != 0 => register,
                        _ => return None,
                    };
                    evaluation.resume_with_entry_value(self.argument(context, Parameter::Register(register))?)
                }
                EvaluationResult::RequiresParameterRef(offset) => {
                    evaluation.resume_with_parameter_ref(bits(self.argument(context, Parameter::Entry(offset))?))
                }
                _ => return None,
            };
            state = next.ok()?;
        }
    }

    fn frame_base(&self, context: Context) -> Option<u64> {
        let frame = &self.physical[context.physical];
        if let Some(&known) = frame.frame_base.get() {
            return known;
        }
        let Code { program, address, function, scope, .. } = frame.code?;
        let expression = function.frame_base.expression_at(address, function.entry)?;
        let base = self.scalar(Context { unit: Some(program.index.scopes[scope].unit), ..context }, expression, None);
        let base = Some(bits(base?));
        *frame.frame_base.get_or_init(|| base)
    }

    fn encoding(&self) -> gimli::Encoding {
        gimli::Encoding { address_size: self.target.pointer_size as u8, format: gimli::Format::Dwarf32, version: 5 }
    }

    /// What the caller says it passed, provided that its call is known to have led straight here.
    fn argument(&self, context: Context, parameter: Parameter) -> Option<Value> {
        let physical = context.physical + 1;
        let (own, calling) = (self.physical[context.physical].code?, self.physical.get(physical)?.code?);
        let call = calling.program.index.calls.get(&(calling.address + 1))?;
        let caller = Context { physical, unit: Some(call.unit), ..context };
        let callee = match call.callee {
            Callee::Computed(target) => bits(self.scalar(caller, target, None)?).wrapping_sub(own.bias),
            Callee::Address(_) if own.module != calling.module => return None,
            fixed => own.program.address_of(fixed)?,
        };
        if callee != own.function.entry || own.program.may_tail_call_itself(own.function) {
            return None;
        }
        let (_, value) = call.arguments.iter().find(|(passed, _)| *passed == parameter)?;
        self.scalar(caller, *value, None)
    }
}

fn from_bits(value_type: ValueType, bits: u64) -> Option<Value> {
    match value_type {
        ValueType::Generic => Some(Value::Generic(bits)),
        _ => Value::parse(value_type, Reader::new(&bits.to_le_bytes(), gimli::LittleEndian)).ok(),
    }
}

pub fn bits(value: Value) -> u64 {
    match value {
        Value::F32(float) => float.to_bits().into(),
        Value::F64(float) => float.to_bits(),
        integer => integer.to_u64(u64::MAX).unwrap_or_default(),
    }
}
