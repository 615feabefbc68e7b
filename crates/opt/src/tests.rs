//! Rewrites of arithmetic keep its value, on generated expressions. What each pass does to a whole function is pinned
//! by the files in `tests/passes`.

use crate::inspect::Inspect;
use crate::{Context, Level, PASSES, Program};
use ir::Binary::*;
use ir::Condition::*;
use ir::Conversion::*;
use ir::{Arch, Code, Editor, Flags, Function, Inst, Module, Op, Type, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const TYPES: [Type; 5] = [Type::I32, Type::I8, Type::I64, Type::I16, Type::I1];

/// A function of two words under construction. Its instructions go before its return.
struct Expression {
    module: Module,
    exit: Value,
    values: Vec<Value>,
}

impl Expression {
    fn new() -> Self {
        let module = ir::text::parse("function @f(i64, i64) -> (i64) {\nb0:\n  return arg0\n}\n").unwrap().0;
        let code = &module.functions[0].body.code;
        let mut expression = Expression { exit: code.terminator(code.entry()), module, values: Vec::new() };
        expression.values = [1, 0].map(|index| expression.function().param(index)).into();
        expression
    }

    fn function(&mut self) -> &mut Function {
        &mut self.module.functions[0]
    }

    fn code(&self) -> &Code {
        &self.module.functions[0].body.code
    }

    fn add(&mut self, inst: Inst) -> Value {
        let exit = self.exit;
        self.function().body.insert_before(exit, inst)
    }

    /// A recent value, converted to this type.
    fn operand(&mut self, ty: Type, choice: u8) -> Value {
        let age = [0, 0, 0, 1, 1, 2, 3, 4][usize::from(choice % 8)];
        let value = self.values[self.values.len().saturating_sub(1 + age)];
        let conversion = match self.code().ty(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => Truncate,
            std::cmp::Ordering::Less => [ZeroExtend, SignExtend][usize::from(choice / 8 % 2)],
        };
        self.add(Inst::new(Op::Convert(conversion), ty, &[value]))
    }

    fn extend(&mut self, ty: Type, [kind, flags, first, second]: [u8; 4], constant: u64) {
        let binaries = [Add, Add, Sub, Mul, And, And, Or, Or, Xor, Shl, Shl, LShr, AShr, SDiv, UDiv, SRem, URem];
        let (first, kind) = (self.operand(ty, first), usize::from(kind % 26));
        let second =
            if second < 150 { self.function().constant(ty, constant.into()) } else { self.operand(ty, second) };
        let args = if flags % 8 == 7 { [second, first] } else { [first, second] };
        let inst = match binaries.get(kind) {
            Some(&op @ (Add | Sub | Mul | Shl)) => {
                Inst::new(Op::Binary(op), ty, &args).with_flags(Flags::from_bits_retain((flags % 3).into()))
            }
            Some(&op @ (LShr | AShr | SDiv)) if flags < 60 => {
                Inst::new(Op::Binary(op), ty, &args).with_flags(Flags::EXACT)
            }
            Some(&op) => Inst::new(Op::Binary(op), ty, &args),
            None if kind < 23 => {
                let condition = [Eq, Ne, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe][usize::from(flags % 10)];
                Inst::new(Op::Compare(condition), Type::I1, &args)
            }
            None if kind == 23 && ty == Type::I64 => Inst::new(Op::Offset, ty, &args),
            None => {
                let if_true = if flags < 128 { self.function().constant(ty, (flags % 3).into()) } else { first };
                Inst::new(Op::Select, ty, &[self.operand(Type::I1, flags), if_true, second])
            }
        };
        let value = self.add(inst);
        self.values.push(value);
    }

    /// Returns the last value, runs the passes, and requires the same result wherever there was one.
    fn survives(mut self, passes: &[&str], inputs: &[[u64; 2]]) -> Result<Function, TestCaseError> {
        let (result, exit) = (self.operand(Type::I64, 0), self.exit);
        self.function().body.code[exit].args[0] = result;
        let (unit, before) = (&self.module.unit, &self.module.functions[0]);
        let (program, mut after) = (Program::new(unit, Vec::new()), before.clone());
        for name in passes {
            let pass = PASSES.iter().find(|pass| pass.name == *name).unwrap();
            (pass.run)(&mut Editor::new(&mut after), &Context::new(unit, &program, Level::Speed, &before.signature));
        }
        for input in inputs {
            let (expected, actual) = (evaluate(&before.body.code, result, input), returned(&after.body.code, input));
            let text = |function| ir::text::function_text(unit, function);
            prop_assert!(expected.is_none() || actual == expected, "on {input:?}:\n{}{}", text(before), text(&after));
        }
        Ok(after)
    }
}

fn returned(code: &Code, input: &[u64; 2]) -> Option<u128> {
    evaluate(code, code[code.terminator(code.entry())].args[0], input)
}

fn evaluate(code: &Code, value: Value, input: &[u64; 2]) -> Option<u128> {
    let inst = &code[value];
    if let Op::Param(index) = inst.op {
        return Some(input[index as usize].into());
    }
    let args: Option<Vec<_>> = inst.args.iter().map(|&arg| Some((code.ty(arg), evaluate(code, arg, input)?))).collect();
    ir::eval::evaluate(inst.op, inst.ty, inst.flags, &args?)
}

/// Mostly the numbers at which rules change.
fn number() -> impl Strategy<Value = u64> {
    let near_power = (0..64u32, -1..=1i64).prop_map(|(log, step)| (1u64 << log).wrapping_add_signed(step));
    let edges = proptest::sample::select(
        &[0, 1, 7, 8, 16, 24, 31, 127, 128, 255, 0xff00, 0x7fff_ffff, 0x8000_0000, u64::MAX][..],
    );
    prop_oneof![0..9u64, 0..9u64, (1..9u64).prop_map(u64::wrapping_neg), near_power, edges, any::<u64>()]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn expressions_keep_their_value(
        usual in 0..4usize,
        steps in proptest::collection::vec((0..15usize, any::<[u8; 4]>(), number()), 1..7),
        inputs in proptest::collection::vec([number(), number()], 12),
    ) {
        let mut expression = Expression::new();
        for (ty, choices, constant) in steps {
            expression.extend(*TYPES.get(ty).unwrap_or(&TYPES[usual]), choices, constant);
        }
        expression.survives(&["combine", "number_values", "combine_bytes", "divide", "combine"], &inputs)?;
    }

    #[test]
    fn division_by_a_constant_is_exact_and_leaves_no_division(
        (ty, op) in (0..4usize, proptest::sample::select(&[SDiv, UDiv, SRem, URem][..])),
        (divisor, is_narrow_machine) in (number(), any::<bool>()),
        dividends in proptest::collection::vec(number(), 4),
    ) {
        let (mut expression, ty) = (Expression::new(), TYPES[ty]);
        expression.module.unit.arch = if is_narrow_machine { Arch::Hexagon } else { Arch::X64 };
        let args = [expression.operand(ty, 0), expression.function().constant(ty, divisor.into())];
        let quotient = expression.add(Inst::new(Op::Binary(op), ty, &args));
        expression.values.push(quotient);
        // A reciprocal is furthest out just below a large multiple.
        let (narrow, top) = (ty.truncate(divisor.into()).max(1) as u64, ty.truncate(u128::MAX) as u64);
        let multiples = [top, top / 2].into_iter().flat_map(|top| [top, (top / narrow * narrow).wrapping_sub(1)]);
        let inputs: Vec<_> = multiples.chain(dividends).flat_map(|dividend| [[dividend, 0], [!dividend, 0]]).collect();
        let code = expression.survives(&["divide"], &inputs)?.body.code;
        let divides = code.all_insts().any(|inst| code[inst].op == Op::Binary(op));
        prop_assert!(!divides || ty.signed(divisor.into()).abs() < 2);
    }
}
