//! gdb and lldb must give every expression the value that the IR gives it, whatever lies in a register's upper bits.

use crate::program::{NOP, Program, RET};
use debug::{CallSite, Callee, Expr, Location, Term};
use ir::Binary::*;
use ir::Condition::*;
use ir::{Contents, Conversion, Flags, Op, Type};
use mir::{Referent, Relocation};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::collections::BTreeMap;

const WIDTHS: [u32; 9] = [1, 5, 8, 16, 24, 32, 33, 63, 64];
/// Caller-saved registers: DWARF's number and the encoding's.
const REGISTERS: [(u16, u8); 8] = [(0, 0), (1, 2), (2, 1), (4, 6), (5, 7), (8, 8), (9, 9), (10, 10)];
const RDI: u16 = 5;
const R11: u16 = 11;
const XMM0: u16 = 17;

/// What the machine holds where the debugger stops.
struct State {
    /// `rax` is also in `xmm0`, and in the red zone.
    registers: [u64; 8],
    entry: u64,
}

struct Generator {
    random: TestRng,
    state: State,
}

fn expr(ty: Type, term: Term) -> Expr {
    Expr { ty, term }
}

fn number(random: &mut TestRng) -> u64 {
    let edge = 1u64 << (WIDTHS[random.random_range(0..WIDTHS.len())] - 1);
    match random.random_range(0..6) {
        0 => edge,
        1 => edge - 1,
        2 => random.random_range(-3i64..9) as u64,
        _ => random.random(),
    }
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.random_range(0..choices.len())]
    }

    fn leaf(&mut self, ty: Type) -> (Expr, u128) {
        let (term, bits) = match self.random.random_range(0..16) {
            index @ 0..8 => (Term::Register(REGISTERS[index].0), self.state.registers[index]),
            8 => (Term::Register(XMM0), self.state.registers[0]),
            9 => (Term::Load(Box::new(expr(Type::I64, Term::Frame(-16)))), self.state.registers[0]),
            10 => (Term::Entry(RDI), self.state.entry),
            _ => {
                let bits = if self.random.random() { number(&mut self.random) } else { self.random.random_range(0..9) };
                (Term::Constant(ty.truncate(bits.into())), bits)
            }
        };
        (expr(ty, term), ty.truncate(bits.into()))
    }

    /// An expression whose value is defined, and that value.
    fn expression(&mut self, ty: Type, depth: u32) -> (Expr, u128) {
        if depth == 0 {
            return self.leaf(ty);
        }
        loop {
            let other = Type::int(self.pick(&WIDTHS));
            let (op, types) = match self.random.random_range(0..8) {
                0..6 if ty == Type::I1 => {
                    (Op::Compare(self.pick(&[Eq, Ne, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe])), vec![other; 2])
                }
                0 => (Op::Select, vec![Type::I1, ty, ty]),
                1 | 2 if other.bits() > ty.bits() => (Op::Convert(Conversion::Truncate), vec![other]),
                1 | 2 if other.bits() < ty.bits() => {
                    (Op::Convert(self.pick(&[Conversion::ZeroExtend, Conversion::SignExtend])), vec![other])
                }
                3 | 4 => (Op::Binary(self.pick(&[Add, Sub, Mul, And, Or, Xor, UDiv, URem, SDiv, SRem])), vec![ty; 2]),
                _ => (Op::Binary(self.pick(&[Shl, LShr, AShr, SDiv])), vec![ty; 2]),
            };
            let (mut arguments, mut values) = (Vec::new(), Vec::new());
            for ty in types {
                let depth = self.random.random_range(0..depth);
                let (argument, value) = self.expression(ty, depth);
                arguments.push(argument);
                values.push((ty, value));
            }
            let last = arguments.last().and_then(|last| match last.term {
                Term::Constant(bits) => Some(bits),
                _ => None,
            });
            if let Some(value) = ir::eval::evaluate(op, ty, Flags::empty(), &values)
                && debug::can_compute(op, ty, last, 64)
            {
                return (expr(ty, Term::Apply(op, arguments)), value);
            }
        }
    }
}

fn load_register(code: &mut Vec<u8>, register: u8, value: u64) {
    code.extend([0x48 | register >> 3, 0xb8 | register & 7]);
    code.extend(value.to_le_bytes());
}

/// `main` calls `probe`, which sets up the state and reaches line 2 with the address of `global` in `r11`.
fn program(state: &State, version: u16) -> (Program, ir::Symbol) {
    let mut program = Program::new(version);
    let global = program.data("global", 8, Contents::default());
    let pc_relative = |offset: usize, symbol| Relocation {
        offset: offset as u32 - 4,
        kind: object::elf::R_X86_64_PC32.0,
        target: Referent::Symbol(symbol),
        addend: -4,
    };

    let mut code = Vec::new();
    load_register(&mut code, 7, state.entry);
    code.extend([0xe8, 0, 0, 0, 0, RET]);
    program.function("main", code, &[(0, 5)]);

    // More than a page lies before the stop.
    let mut code = vec![NOP; 5000];
    REGISTERS.iter().zip(state.registers).for_each(|(register, value)| load_register(&mut code, register.1, value));
    // movq %rax, %xmm0; mov %rax, -8(%rsp); lea global(%rip), %r11
    code.extend([0x66, 0x48, 0x0f, 0x6e, 0xc0, 0x48, 0x89, 0x44, 0x24, 0xf8, 0x4c, 0x8d, 0x1d, 0, 0, 0, 0]);
    let stop = code.len();
    code.extend([NOP, RET]);
    let probe = program.function("probe", code, &[(0, 1), (stop as u32, 2)]);
    program.last().encoded.relocations.push(pc_relative(stop, global));

    let main = &mut program.functions[0];
    main.encoded.relocations.push(pc_relative(15, probe));
    let arguments = vec![(RDI, expr(Type::I64, Term::Constant(state.entry.into())))];
    let call = CallSite { extent: 10..15, is_tail: false, callee: Callee::Direct(probe), arguments };
    main.description.as_mut().unwrap().calls.push(call);
    (program, global)
}

/// What each debugger shows for each variable at line 2.
fn shown(program: &Program) -> [(&'static str, BTreeMap<String, String>); 2] {
    program.link();
    let gdb = program.gdb(&["set output-radix 16", "break made.c:2", "run", "info locals"]);
    let lldb = program.lldb(&["b made.c:2", "run", "frame variable -f x"]);
    let entry = |line: &str| {
        let (name, value) = line.split_once(" = ")?;
        let digits = value.split(' ').next()?.strip_prefix("0x");
        let number = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok());
        Some((name.rsplit(' ').next()?.to_owned(), number.map_or(value.to_owned(), |number| format!("{number:#x}"))))
    };
    [("gdb", gdb), ("lldb", lldb)].map(|(name, output)| (name, output.lines().filter_map(entry).collect()))
}

#[test]
fn random_expressions_have_their_values() {
    for (seed, version) in [(1, 5), (2, 4), (3, 5)] {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        let state = State { registers: std::array::from_fn(|_| number(&mut random)), entry: random.random() };
        let (mut program, _) = program(&state, version);
        let mut generator = Generator { random, state };
        let mut cases = Vec::new();
        for index in 0..1500 {
            let ty = Type::int(generator.pick(&WIDTHS));
            let (expr, value) = generator.expression(ty, index % 4);
            program.variable(&format!("v{index}"), ty.bytes().next_power_of_two(), Location::Computed(expr.clone()));
            cases.push((format!("v{index}"), format!("{value:#x}"), format!("{expr:?}")));
        }
        cases.sort_by_key(|case| case.2.len());
        let mut faults = Vec::new();
        for (debugger, shown) in shown(&program) {
            let is_right = |(name, value, expr): &(String, String, String)| {
                let is_unavailable = shown.get(name).is_some_and(|text| text.starts_with('<'));
                shown.get(name) == Some(value) || is_unavailable && expr.contains(&format!("Register({XMM0})"))
            };
            let wrong = cases.iter().filter(|case| !is_right(case)).take(8);
            faults.extend(
                wrong.map(|(name, value, expr)| format!("{debugger}: {:?}, not {value}, for {expr}", shown.get(name))),
            );
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

#[test]
fn pieces_wide_constants_and_addresses_have_their_values() {
    const RAX: u64 = 0x1122_3344_5566_7788;
    const WIDE: u128 = 0xfedc_ba98_7654_3210_8899_aabb_ccdd_eeff;
    let (mut program, global) = program(&State { registers: [RAX; 8], entry: 0 }, 5);
    let computed = |ty, term| Location::Computed(expr(ty, term));
    let parts = vec![
        (1, Some(computed(Type::I8, Term::Constant(0xf0)))),
        (1, Some(computed(Type::I8, Term::Register(0)))),
        (2, Some(Location::Register(0))),
        (4, Some(Location::Memory(expr(Type::I64, Term::Frame(-12))))),
        (8, Some(Location::Register(XMM0))),
    ];
    program.variable("parts", 16, Location::Parts(parts));
    program.variable("wide", 16, computed(Type::I128, Term::Constant(WIDE)));
    program.variable("loaded", 8, Location::Register(R11));
    program.variable("address", 8, computed(Type::I64, Term::Address(global, 0)));
    let both = vec![expr(Type::I64, Term::Address(global, 3)), expr(Type::I64, Term::Register(R11))];
    program.variable("distance", 8, computed(Type::I64, Term::Apply(Op::Binary(Sub), both)));
    for (debugger, shown) in shown(&program) {
        assert_eq!(shown["parts"], "0x112233445566778811223344778888f0", "{debugger}");
        assert_eq!(shown["wide"], format!("{WIDE:#x}"), "{debugger}");
        assert_eq!((&shown["address"], &shown["distance"][..]), (&shown["loaded"], "0x3"), "{debugger}");
    }
}
