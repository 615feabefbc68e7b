//! Loops over arrays that may overlap, of the kinds that become vector loops or calls, and some that only look so.

use super::LineKind;
use super::builder::{Builder, emit};
use super::expression::{condition, constant, unsigned};
use super::statement::observe;
use super::types::Type::{self, *};
use super::variable::Kind;

/// A sweep starts within the first elements of a pool, and runs over at most `LONGEST`.
const STARTS: u32 = 40;
const LONGEST: u32 = 90;
const ELEMENTS: u32 = STARTS + LONGEST + 4;
const TYPES: [Type; 10] = [I8, U8, U8, I16, U16, I32, U32, U64, F32, F64];

struct Sweep {
    /// The element that an iteration writes, and those that it may read.
    to: String,
    from: Vec<String>,
    types: [Type; 2],
    index: String,
    /// What the loop does not change.
    fixed: String,
    total: String,
}

pub fn sweep(b: &mut Builder) {
    let written = b.pick(&TYPES);
    let types = [written, if b.one_in(3) { b.pick(&TYPES) } else { written }];
    let [to, from] = types.map(|ty| point_into_pool(b, ty));
    let fixed = unsigned(b, 0);
    let fixed = b.declare(Kind::Constant(U32), &fixed);
    let count =
        if b.one_in(4) { b.random.u32(17..LONGEST).to_string() } else { format!("{} % {LONGEST}", unsigned(b, 1)) };
    let count = b.declare(Kind::Constant(I32), &count);
    b.require(b.file, "static unsigned gathered;");
    let total = if b.one_in(3) { "gathered".to_owned() } else { b.declare(Kind::Scalar(U32), "77") };

    let (index, ty) = (b.fresh_name("i"), b.pick(&[I32, I32, U32, I64, U64, U8]));
    let at = match b.random.u32(..8) {
        0 => {
            emit!(b, "for ({ty} {index} = {count}; {index} > 0; {index}--, {to}++, {from}++) {{");
            "0"
        }
        2 => {
            emit!(b, "{to} += {count}, {from} += {count};");
            emit!(b, "for ({ty} {index} = {count}; {index} != 0; {index}--, {to}--, {from}--) {{");
            "0"
        }
        3 | 4 => {
            emit!(b, "for ({ty} {index} = {count}; {index} {}; {index}--) {{", b.pick(&["> 0", ">= 2", "!= 0"]));
            &if b.one_in(2) { index.clone() } else { format!("{index} - 1") }
        }
        form => {
            let (start, test) = if form == 1 { (0, "!=") } else { (b.random.u32(..3), b.pick(&["<", "<", "<="])) };
            emit!(b, "for ({ty} {index} = {start}; {index} {test} ({ty}){count}; {index}++) {{");
            &index
        }
    };
    let reads = [format!("{from}[{at}]"), format!("{from}[{at}]"), format!("{from}[{at} + 1]"), format!("{from}[1]")];
    let sweep = Sweep { to: format!("{to}[{at}]"), from: reads.into(), types, index: index.clone(), fixed, total };
    b.block(|b| sweep.body(b));
    observe(b, &sweep.total);
    emit!(b, "refill_{}();", written as u8);
    b.body.cost += 30 * b.body.repeats;
}

/// Declares a pointer to some element of the pool of this type. Each sweep ends by reading and refilling its pool.
fn point_into_pool(b: &mut Builder, ty: Type) -> String {
    let (number, name) = (ty as u8, b.fresh_name("p"));
    let spread = if ty.is_float() { "& 1023" } else { "* 40503" };
    let definition = format!(
        "static {ty} pool_{number}[{ELEMENTS}] = {{3, 1, 4, 1, 5, 9, 2, 6}};
__attribute__((noinline)) static void refill_{number}(void) {{
  for (int i = 0; i < {ELEMENTS}; i++)
    sum = sum * 7 + (unsigned long long)(long long)pool_{number}[i], pool_{number}[i] = (sum >> 20) {spread};
}}"
    );
    b.require(b.file, &definition);
    emit!(b, "{ty} *{name} = pool_{number} + {} % {STARTS};", unsigned(b, 0));
    name
}

impl Sweep {
    fn body(&self, b: &mut Builder) {
        let Sweep { to, total, fixed, .. } = self;
        match b.random.u32(..12) {
            0 => emit!(b, "{to} = {};", b.pick(&["0", "-1", "7"])),
            1 => emit!(b, "{to} = {fixed} & 127;"),
            2 | 3 if self.types[0] == self.types[1] => emit!(b, "{to} = {};", self.from[0]),
            4 => emit!(b, "{total} {}= {};", b.pick(&["+", "-", "^", "|", "&"]), self.lane(b, 2)),
            5 => {
                let lane = self.lane(b, 1);
                emit!(b, "if ({lane} {} {total})", b.pick(&["<", ">="]));
                b.scope(|b| emit!(b, "{total} = {lane};"));
            }
            6 => emit!(b, "{total} = {total} * 5 + {fixed};"),
            7 => {
                emit!(b, "if ({}) {{", if b.one_in(2) { format!("{fixed} & 1") } else { condition(b) });
                b.scope(|b| self.store(b));
                b.line(LineKind::Other, "} else {");
                b.block(|b| self.body(b));
            }
            8 => {
                emit!(b, "{total} += {};", self.lane(b, 1));
                self.store(b);
            }
            _ => self.store(b),
        }
    }

    /// Floating-point elements stay small, so that they convert to any integer that reads them.
    fn store(&self, b: &mut Builder) {
        match self.types {
            [F32 | F64, F32 | F64] => emit!(b, "{} = {} * 0.5f + {};", self.to, b.pick(&self.from), constant(b, F32)),
            [F32 | F64, _] => emit!(b, "{} = (int)({} & 1023);", self.to, self.lane(b, 1)),
            _ => emit!(b, "{} = {};", self.to, self.lane(b, 2)),
        }
    }

    /// An `unsigned` that an iteration computes.
    fn lane(&self, b: &mut Builder, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match b.random.u32(..7) {
                0 => self.fixed.clone(),
                2 => format!("(unsigned){}", self.index),
                1 => format!("(unsigned)(int){}", self.to),
                _ => format!("(unsigned)(int){}", b.pick(&self.from)),
            };
        };
        let (first, second, number) = (self.lane(b, depth), self.lane(b, 0), b.random.u32(1..20));
        match b.random.u32(..8) {
            4 => format!("({first} {} ({} & 15))", b.pick(&["<<", ">>"]), self.fixed),
            0 => format!("({first} {} {number})", b.pick(&["<<", ">>", "*", "+"])),
            1 => format!("(unsigned)((int){first} >> {number})"),
            2 => format!("({first} {} {second} ? {second} : {number})", b.pick(&["<", "==", ">"])),
            3 => format!("(unsigned)((int){first} > {number})"),
            _ => format!("({first} {} {second})", b.pick(&["+", "-", "*", "&", "|", "^"])),
        }
    }
}
