//! Functions, globals and `main`.

use super::builder::{Body, Builder, emit};
use super::expression::{constant, initialiser};
use super::statement::{self, declaration, observe, statement, use_call};
use super::types::Type;
use super::variable::{Kind, MEMBERS, Variable};
use super::{LineKind, Purpose, classes, crash, retyping};

/// The most calls that a recursion makes, as `expression::initialiser` starts its counter.
const RECURSIONS: u32 = 4;

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub parameters: Vec<Kind>,
    pub result: Option<Kind>,
    /// How many statements a call may run.
    pub cost: u32,
    /// The body in `program.c` is not the one that runs.
    pub is_replaced: bool,
    pub is_always_inlined: bool,
}

impl Signature {
    pub fn random(b: &mut Builder) -> Signature {
        let count = if b.one_in(8) { 8 } else { b.random.u32(..4) };
        let others = [Kind::Pointer, Kind::Pointer, Kind::Nullable, Kind::RecordPointer, Kind::Record];
        let parameters =
            (0..count).map(|_| if b.one_in(4) { b.pick(&others) } else { Kind::Scalar(b.pick(Type::MIX)) }).collect();
        let result = match b.random.u32(..10) {
            0..2 => None,
            2 => Some(Kind::Record),
            3..7 => Some(Kind::Scalar(Type::U32)),
            _ => Some(Kind::Scalar(b.pick(Type::MIX))),
        };
        Signature { name: b.fresh_name("f"), parameters, result, cost: 0, is_replaced: false, is_always_inlined: false }
    }
}

pub fn declare_globals(b: &mut Builder) {
    if b.is_cxx() {
        (0..2).for_each(|file| {
            b.require(file, "#pragma clang diagnostic ignored \"-Wc++11-narrowing\"\n#define _Bool bool")
        });
    }
    let members = MEMBERS.map(|(declaration, ..)| declaration).join("; ");
    (0..2).for_each(|file| b.require(file, &format!("struct record {{ {members}; }};")));
    let linkage = if b.is_cxx() { "extern \"C\" " } else { "" };
    b.require(
        0,
        &format!("{linkage}int printf(const char *, ...);\n{linkage}void *calloc(__SIZE_TYPE__, __SIZE_TYPE__);"),
    );
    // `zero` is a 0 that the compiler cannot see through.
    let fixed = ["unsigned long long sum", "unsigned zero", "void *cell, *same_cell"];
    fixed.into_iter().for_each(|declaration| share(b, declaration, ""));
    b.globals.push(Variable { name: "sum".to_owned(), kind: Kind::Constant(Type::U64), is_outermost: true });
    let (scalar, array) = (Kind::Scalar(b.pick(Type::MIX)), Kind::Array(Type::U32, 5));
    for kind in [Kind::Record, Kind::RecordPointer, array, scalar, Kind::Scalar(Type::U32)] {
        let name = b.fresh_name("g");
        let value = match kind {
            Kind::Scalar(ty) => format!(" = {}", constant(b, ty)),
            Kind::RecordPointer => String::new(),
            _ => format!(" = {{{}, {}}}", constant(b, Type::U32), constant(b, Type::I16)),
        };
        share(b, &kind.declaration(&name), &value);
        b.globals.push(Variable { name, kind, is_outermost: true });
    }
    if b.is_cxx() {
        (0..2).for_each(|file| b.require(file, classes::PRELUDE));
    }
    if b.purpose == Purpose::Crashes {
        b.require(0, "unsigned lures, *lure(void), fetch(unsigned *);");
        b.require(1, crash::LURE);
    }
}

fn share(b: &mut Builder, declaration: &str, value: &str) {
    b.require(0, &format!("{declaration}{value};"));
    b.require(1, &format!("extern {declaration};"));
}

pub fn ordinary(b: &mut Builder) {
    let specifiers = b.pick(&[
        "",
        "static ",
        "static ",
        "static inline ",
        "__attribute__((noinline)) ",
        "__attribute__((noinline)) static ",
        "__attribute__((always_inline)) static inline ",
    ]);
    let mut signature = Signature::random(b);
    signature.is_always_inlined = specifiers.contains("always_inline");
    if !signature.is_always_inlined && b.one_in(6) {
        signature.parameters.insert(0, Kind::Counter);
    }
    define(b, specifiers, signature);
}

/// Writes a function with a random body. If its first parameter is a counter, it calls itself.
pub fn define(b: &mut Builder, specifiers: &str, mut signature: Signature) {
    let is_recursive = signature.parameters.first() == Some(&Kind::Counter);
    signature.cost = open(b, specifiers, &signature, |b| {
        b.repeated(if is_recursive { RECURSIONS } else { 1 }, |b| {
            // clang's breakpoint on a function can lie in a loop that starts it.
            declaration(b);
            // Short functions are the ones that get inlined.
            (0..b.pick(&[1, 2, 3, 5, 7])).for_each(|_| statement(b));
            if is_recursive {
                recurse(b, &signature);
            }
            conclude(b, signature.result);
        });
    });
    b.callees.push(signature);
}

/// Writes a function around a body, and gives its cost.
pub fn open(b: &mut Builder, specifiers: &str, signature: &Signature, write: impl FnOnce(&mut Builder)) -> u32 {
    b.body = Body::new(statement::weights(b), signature.result);
    b.body.is_always_inlined = signature.is_always_inlined;
    let named: Vec<_> = signature.parameters.iter().map(|&kind| (b.fresh_name(kind.prefix()), kind)).collect();
    let parameters: Vec<_> = named.iter().map(|(name, kind)| kind.declaration(name)).collect();
    let list = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    let declarator = format!("{}({list})", signature.name);
    let header = signature.result.map_or(format!("void {declarator}"), |kind| kind.declaration(&declarator));
    b.line(LineKind::Other, "");
    b.line(LineKind::Opening, &format!("{specifiers}{header} {{"));
    named.iter().for_each(|(name, kind)| b.bring_into_scope(name, *kind));
    b.block(write);
    b.body.cost
}

pub fn call(b: &mut Builder, callee: &Signature) -> String {
    b.body.cost += b.body.repeats * callee.cost;
    let arguments: Vec<_> = callee.parameters.iter().map(|&kind| initialiser(b, kind)).collect();
    format!("{}({})", callee.name, arguments.join(", "))
}

fn recurse(b: &mut Builder, own: &Signature) {
    let counter = b.body.locals[0].name.clone();
    let others = own.parameters[1..].iter().map(|&kind| format!(", {}", initialiser(b, kind)));
    let call = format!("{}({counter} - 1{})", own.name, others.collect::<String>());
    emit!(b, "if ({counter} > 0)");
    b.scope(|b| if own.result.is_some() && b.one_in(2) { emit!(b, "return {call};") } else { emit!(b, "{call};") });
}

/// Uses some of the locals, so that they are live to the end, and returns.
fn conclude(b: &mut Builder, result: Option<Kind>) {
    let mut places: Vec<_> = b.body.locals.iter().map(|local| local.places().swap_remove(0)).collect();
    places.retain(|_| !b.one_in(3));
    if !places.is_empty() {
        let terms: Vec<_> = places.iter().map(|place| format!("(unsigned){}", place.text)).collect();
        observe(b, &format!("({})", terms.join(" + ")));
    }
    let is_fit = |callee: &&Signature| b.file == 0 && callee.result == result && b.can_afford(callee.cost);
    let tail_callee = b.callees.iter().rfind(is_fit).cloned().filter(|_| b.one_in(2));
    match (result, tail_callee) {
        (Some(_), Some(callee)) => emit!(b, "return {};", call(b, &callee)),
        (None, Some(callee)) => emit!(b, "{};", call(b, &callee)),
        (Some(kind), None) => emit!(b, "return {};", initialiser(b, kind)),
        (None, None) => {}
    }
}

fn contained(b: &mut Builder, write: impl FnOnce(&mut Builder)) {
    if b.is_cxx() { classes::contain(b, write) } else { write(b) }
}

/// Calls every function, and prints the globals. A program with planted crashes prints their number last.
pub fn main(b: &mut Builder) {
    let (name, result) = ("main".to_owned(), Some(Kind::Scalar(Type::I32)));
    let signature =
        Signature { name, parameters: Vec::new(), result, cost: 0, is_replaced: false, is_always_inlined: false };
    open(b, "", &signature, |b| {
        let on_heap = b.globals.iter().find(|global| global.kind == Kind::RecordPointer).expect("it is declared");
        let on_heap = on_heap.name.clone();
        emit!(b, "{on_heap} = (struct record *)calloc(1, sizeof *{on_heap});");
        emit!(b, "cell = calloc(1, {});", retyping::CELL_SIZE);
        emit!(b, "same_cell = (char *)cell + zero;");
        (0..2).for_each(|_| declaration(b));
        for callee in b.callees.clone().iter().rev() {
            (0..b.random.u32(1..3)).for_each(|_| contained(b, |b| use_call(b, callee)));
        }
        contained(b, |b| conclude(b, None));
        let places: Vec<_> = b.globals.iter().flat_map(Variable::places).collect();
        let values: String = places.iter().map(|place| format!(", (unsigned long long){}", place.text)).collect();
        emit!(b, "printf(\"globals:{}\\n\"{values});", " %llx".repeat(places.len()));
        if b.purpose == Purpose::Crashes {
            emit!(b, "printf(\"%u\\n\", lures);");
        }
        emit!(b, "return 0;");
    });
}
