//! Expressions without side effects. Arithmetic wraps as unsigned, or has operands too narrow to overflow.

use super::builder::Builder;
use super::types::Type::{self, *};
use super::variable::{Kind, MEMBERS, Variable};

/// The text is an operand of any operator: a primary or unary expression, or in parentheses.
pub struct Expression {
    pub text: String,
    pub ty: Type,
}

impl Expression {
    fn cast(self, ty: Type) -> String {
        if self.ty == ty { self.text } else { format!("({ty}){}", self.text) }
    }

    fn wrapping(self) -> Expression {
        let ty = self.ty.wrapping();
        Expression { text: self.cast(ty), ty }
    }
}

/// A value for a new variable or a parameter.
pub fn initialiser(b: &mut Builder, kind: Kind) -> String {
    match kind {
        Kind::Scalar(ty) | Kind::Constant(ty) => value(b, ty),
        Kind::Counter => b.random.u32(..4).to_string(),
        Kind::Index(_) => "0".to_owned(),
        Kind::Array(ty, _) => format!("{{{}, {}}}", value(b, ty), constant(b, ty)),
        Kind::Record if b.one_in(2) => record(b),
        Kind::Record => {
            let members = MEMBERS.map(|(_, _, ty)| if b.one_in(2) { constant(b, ty) } else { value(b, ty) });
            format!("(struct record){{{}}}", members.join(", "))
        }
        Kind::RecordPointer => address_of(&record(b)),
        Kind::Pointer => pointer(b),
        Kind::Nullable => format!("{} ? {} : 0", condition(b), pointer(b)),
    }
}

/// What may be assigned to a variable of this type.
pub fn value(b: &mut Builder, ty: Type) -> String {
    match b.random.u32(..8) {
        0 => constant(b, ty),
        _ if ty == Bool => condition(b),
        _ if ty.is_float() => format!("({} & 1023) * 0.25f", unsigned(b, 1)),
        1 => without_parentheses(integer(b, 0).text),
        2..6 => without_parentheses(operation(b, 0).text),
        _ => without_parentheses(operation(b, 1).text),
    }
}

pub fn constant(b: &mut Builder, ty: Type) -> String {
    match ty {
        Bool => b.random.u32(..2).to_string(),
        F32 | F64 => format!("{}.5f", b.random.u32(..100)),
        I32 | U32 | I64 | U64 if b.one_in(5) => format!("{:#x}", b.pick(&[0xff, 0xffff, 0x7fff_ffff, 0x1234_5678])),
        _ => b.random.u32(..100).to_string(),
    }
}

/// It may stand before `?`.
pub fn condition(b: &mut Builder) -> String {
    match b.random.u32(..8) {
        0 => format!("{} && {}", comparison(b), comparison(b)),
        1 => format!("{} || {}", comparison(b), comparison(b)),
        _ => comparison(b),
    }
}

fn comparison(b: &mut Builder) -> String {
    let operator = b.pick(&["<", ">", "<=", ">=", "!=", "=="]);
    match b.random.u32(..4) {
        0 => format!("{} {operator} {}", integer(b, 0).text, integer(b, 0).text),
        1 => format!("{} {operator} {}", integer(b, 0).text, b.random.u32(..60)),
        2 => format!("({} & {}) != 0", integer(b, 0).text, 1 << b.random.u32(..3)),
        _ => format!("{} % 3 {operator} 1", unsigned(b, 1)),
    }
}

/// An `unsigned`, with operators nested at most this deep.
pub fn unsigned(b: &mut Builder, depth: u32) -> String {
    integer(b, depth).cast(U32)
}

fn integer(b: &mut Builder, depth: u32) -> Expression {
    if depth > 0 && !b.one_in(3) {
        return operation(b, depth - 1);
    }
    let variable = b.pick_variable(|_| true).expect("there are globals");
    let read = part(b, &variable);
    if read.ty.is_float() { read.wrapping() } else { read }
}

fn operation(b: &mut Builder, depth: u32) -> Expression {
    let (first, number) = (integer(b, depth), b.random.u32(2..20));
    let (text, ty) = match b.random.u32(..16) {
        0 => (format!("{} {} {}", first.cast(I16), b.pick(&["+", "-", "*"]), integer(b, depth).cast(I8)), I32),
        1 => (format!("{} {} {number}", first.cast(I32), b.pick(&["/", "%", ">>"])), I32),
        2 => (format!("{} ? {} : {number}", comparison(b), first.cast(U32)), U32),
        3 => (comparison(b), I32),
        4 => (format!("{} {} ({} & 31)", first.cast(U32), b.pick(&["<<", ">>"]), unsigned(b, 0)), U32),
        5..10 => {
            let Expression { text, ty } = first.wrapping();
            (format!("{text} {} {number}", b.pick(&["+", "+", "-", "*", "*", "^", "/", "%", "<<", ">>"])), ty)
        }
        _ => {
            let (first, second) = (first.wrapping(), integer(b, depth).wrapping());
            let operator = b.pick(&["+", "+", "-", "*", "^", "^", "&", "|"]);
            (format!("{} {operator} {}", first.text, second.text), if first.ty == U64 { U64 } else { second.ty })
        }
    };
    Expression { text: format!("({text})"), ty }
}

/// Something to assign to.
pub fn target(b: &mut Builder) -> Expression {
    let variable = b.pick_variable(Variable::is_assignable).expect("there are globals");
    part(b, &variable)
}

/// One of a variable's scalars.
fn part(b: &mut Builder, variable: &Variable) -> Expression {
    if let Kind::Array(ty, length) = variable.kind {
        let is_index = |it: &Variable| matches!(it.kind, Kind::Index(bound) if bound <= length);
        let index = match (b.pick_variable(is_index), b.pick_variable(|it| it.kind == Kind::Scalar(U32))) {
            (Some(index), _) if !b.one_in(4) => index.name,
            (_, Some(any)) if b.one_in(2) => format!("{} % {length}", any.name),
            _ => b.random.u32(..2).to_string(),
        };
        return Expression { text: format!("{}[{index}]", variable.name), ty };
    }
    let place = b.pick(&variable.places());
    Expression { text: place.text, ty: place.ty }
}

/// The address of an `unsigned` that is in scope, so it outlives any pointer that is declared next.
pub fn pointer(b: &mut Builder) -> String {
    let holds_one = |it: &Variable| it.is_assignable() && it.places()[0].ty == U32;
    address_of(&b.pick_variable(holds_one).expect("a global is unsigned").places()[0].text)
}

/// A whole `struct record` that may be assigned to.
pub fn record(b: &mut Builder) -> String {
    let variable = b.pick_variable(|it| matches!(it.kind, Kind::Record | Kind::RecordPointer));
    let Variable { name, kind, .. } = variable.expect("a global is a record");
    if kind == Kind::Record { name } else { format!("*{name}") }
}

fn address_of(object: &str) -> String {
    object.strip_prefix('*').map_or_else(|| format!("&{object}"), str::to_owned)
}

fn without_parentheses(text: String) -> String {
    let mut depth = 0;
    let first_closed = text.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    });
    if text.starts_with('(') && first_closed == Some(text.len() - 1) {
        text[1..text.len() - 1].to_owned()
    } else {
        text
    }
}
