//! Locations in words.

use debug::{Expr, Location, Term};
use ir::{Binary, Condition, Conversion, Op, Type, Unit};
use mir::Machine;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Register,
    Stack,
    Memory,
    Computed,
    Constant,
    Parts,
    /// Computed from what a register held on entry, which a debugger asks the caller's frame for.
    Caller,
    Unavailable,
}

#[derive(Clone, Copy)]
pub struct Speller<'a> {
    pub unit: &'a Unit,
    pub machine: &'a Machine,
}

impl Kind {
    pub const ALL: [Kind; 8] = {
        use Kind::*;
        [Register, Stack, Memory, Computed, Constant, Parts, Caller, Unavailable]
    };

    pub fn name(self) -> &'static str {
        ["register", "stack", "memory", "computed", "constant", "parts", "caller", "unavailable"][self as usize]
    }
}

impl Speller<'_> {
    pub fn kind(self, location: &Location) -> Kind {
        let is_frame = |expr: &Expr| match expr.term {
            Term::Register(number) => [self.machine.stack_pointer, self.machine.frame_pointer]
                .iter()
                .any(|&register| self.machine.register(register).dwarf == number),
            _ => matches!(expr.term, Term::Frame(_)),
        };
        match &location.clone().into_place() {
            _ if needs_caller(location) => Kind::Caller,
            Location::Register(_) => Kind::Register,
            Location::Memory(Expr { term: Term::Frame(_), .. }) => Kind::Stack,
            Location::Memory(Expr { term: Term::Apply(Op::Offset, terms), .. }) if is_frame(&terms[0]) => Kind::Stack,
            Location::Memory(_) => Kind::Memory,
            Location::Computed(Expr { term: Term::Constant(_) | Term::Address(..), .. }) => Kind::Constant,
            Location::Computed(_) => Kind::Computed,
            Location::Parts(_) => Kind::Parts,
        }
    }

    /// `is_unsigned` tells how to read a constant.
    pub fn location(self, location: &Location, is_unsigned: bool) -> String {
        match location {
            &Location::Register(number) => self.register(number),
            Location::Memory(address) => format!("[{}]", self.expr(address)),
            &Location::Computed(Expr { ty, term: Term::Constant(bits) }) if is_unsigned && ty.is_int() => {
                bits.to_string()
            }
            Location::Computed(value) => self.expr(value),
            Location::Parts(parts) => {
                let mut end = 0;
                let part = |(size, location): &(u32, Option<Location>)| {
                    end += size;
                    let place = location.as_ref().map_or("never assigned".into(), |it| self.location(it, false));
                    format!("bytes {}-{}: {place}", end - size, end.saturating_sub(1))
                };
                parts.iter().map(part).collect::<Vec<_>>().join(", ")
            }
        }
    }

    fn register(self, number: u16) -> String {
        let named = self.machine.registers.iter().find(|register| register.dwarf == number);
        named.map_or_else(|| format!("register {number}"), |register| register.name.to_owned())
    }

    fn expr(self, expr: &Expr) -> String {
        let plus = |offset: i64| if offset == 0 { String::new() } else { format!("{offset:+}") };
        match &expr.term {
            &Term::Constant(bits) => constant(expr.ty, bits),
            &Term::Register(number) => self.register(number),
            &Term::Entry(number) => format!("{}@entry", self.register(number)),
            &Term::Frame(offset) => format!("frame{}", plus(offset)),
            &Term::Address(symbol, offset) => format!("&{}{}", self.unit.symbols[symbol].demangled(), plus(offset)),
            Term::Load(address) => format!("[{}]", self.expr(address)),
            Term::Apply(op, args) => {
                let args: Vec<String> = args.iter().map(|arg| self.operand(arg)).collect();
                match (op, &args[..]) {
                    (Op::Convert(Conversion::ZeroExtend), [value]) => format!("(u{}){value}", expr.ty.bits()),
                    (Op::Convert(_), [value]) => format!("({}){value}", expr.ty),
                    (Op::Select, [condition, yes, no]) => format!("{condition} ? {yes} : {no}"),
                    (Op::Offset | Op::Binary(Binary::Add), [left, right]) if right.starts_with('-') => {
                        format!("{left} - {}", &right[1..])
                    }
                    _ => args.join(&format!(" {} ", operator(*op))),
                }
            }
        }
    }

    fn operand(self, expr: &Expr) -> String {
        match &expr.term {
            Term::Apply(_, args) if args.len() > 1 => format!("({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }
}

fn needs_caller(location: &Location) -> bool {
    fn reads_entry(expr: &Expr) -> bool {
        match &expr.term {
            Term::Load(address) => reads_entry(address),
            Term::Apply(_, args) => args.iter().any(reads_entry),
            term => matches!(term, Term::Entry(_)),
        }
    }
    match location {
        Location::Register(_) => false,
        Location::Memory(expr) | Location::Computed(expr) => reads_entry(expr),
        Location::Parts(parts) => parts.iter().flat_map(|part| &part.1).any(needs_caller),
    }
}

fn constant(ty: Type, bits: u128) -> String {
    match ty {
        Type::I1 => bits.to_string(),
        Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Type::F64 => format!("{:?}", f64::from_bits(bits as u64)),
        _ if ty.is_int() => ty.signed(bits).to_string(),
        _ => format!("{bits:#x}"),
    }
}

fn operator(op: Op) -> &'static str {
    use {Binary::*, Condition::*};
    match op {
        Op::Binary(Sub) => "-",
        Op::Binary(Mul) => "*",
        Op::Binary(SDiv | UDiv) => "/",
        Op::Binary(SRem | URem) => "%",
        Op::Binary(And) => "&",
        Op::Binary(Or) => "|",
        Op::Binary(Xor) => "^",
        Op::Binary(Shl) => "<<",
        Op::Binary(LShr | AShr) => ">>",
        Op::Compare(Eq) => "==",
        Op::Compare(Ne) => "!=",
        Op::Compare(SLt | ULt) => "<",
        Op::Compare(SLe | ULe) => "<=",
        Op::Compare(SGt | UGt) => ">",
        Op::Compare(SGe | UGe) => ">=",
        _ => "+",
    }
}
