//! Branches, loops and jumps. Each loop ends by a counter of its own.

use super::LineKind;
use super::builder::{Builder, emit};
use super::expression::{condition, initialiser, unsigned};
use super::statement::{assignment, statements};
use super::variable::Kind;

pub fn branch(b: &mut Builder) {
    emit!(b, "if ({}) {{", condition(b));
    if b.one_in(2) {
        b.scope(|b| statements(b, 3));
        b.line(LineKind::Other, "} else {");
    }
    b.block(|b| statements(b, 3));
}

pub fn counted_loop(b: &mut Builder) {
    any_loop(b, |b| statements(b, 4));
}

/// A `for`, `while` or `do` around a body, which is written once.
pub fn any_loop(b: &mut Builder, write_body: impl FnOnce(&mut Builder)) {
    // The long ones are not unrolled.
    let most = if b.can_afford(80) && b.one_in(3) { 18 } else { b.random.u32(2..6) };
    // The compiler knows the number of iterations, or knows only that the loop does not change it, or knows nothing.
    let bound = match b.random.u32(..5) {
        0..2 => most.to_string(),
        2..4 => format!("(int)({most} - zero)"),
        _ => format!("(int)({} % {})", unsigned(b, 0), most + 1),
    };
    let body = |b: &mut Builder| {
        let was_in_loop = std::mem::replace(&mut b.body.is_in_loop, true);
        b.repeated(most, write_body);
        b.body.is_in_loop = was_in_loop;
    };
    match b.random.u32(..4) {
        0 => {
            let counter = b.declare(Kind::Counter, "0");
            emit!(b, "while ({counter} < {bound}) {{");
            b.block(|b| {
                emit!(b, "{counter}++;");
                body(b);
            });
        }
        1 => {
            let counter = b.declare(Kind::Counter, "0");
            b.line(LineKind::Other, "do {");
            b.scope(body);
            emit!(b, "}} while (++{counter} < {bound});");
        }
        form => {
            let index = b.fresh_name("i");
            if form == 2 && b.one_in(2) {
                emit!(b, "for (int {index} = {bound} - 1; {index} >= 0; {index}--) {{");
            } else {
                emit!(b, "for (int {index} = 0; {index} < {bound}; {index}++) {{");
            }
            b.block(|b| {
                b.bring_into_scope(&index, Kind::Index(most));
                body(b);
            });
        }
    }
}

pub fn switch(b: &mut Builder) {
    let (count, stride) = (b.random.u32(2..6), b.pick(&[1, 1, 3]));
    emit!(b, "switch ({} % {} * {stride}) {{", unsigned(b, 1), count + 1);
    let default = b.one_in(2).then(|| "default: {".to_owned());
    for label in (0..count).map(|case| format!("case {}: {{", case * stride)).chain(default) {
        b.line(LineKind::Other, &label);
        b.block(|b| {
            if b.one_in(2) {
                assignment(b)
            } else {
                statements(b, 2)
            }
            if !b.one_in(4) {
                emit!(b, "break;");
            }
        });
    }
    b.line(LineKind::Other, "}");
}

/// Labelled blocks that jump to each other, and are entered at more than one.
pub fn irreducible_loop(b: &mut Builder) {
    let (jumps, counter) = (b.random.u32(2..6), b.declare(Kind::Counter, "0"));
    let labels: Vec<String> = (0..b.random.u32(2..4)).map(|_| b.fresh_name("state")).collect();
    emit!(b, "if ({})", condition(b));
    b.scope(|b| emit!(b, "goto {};", b.pick(&labels[1..])));
    b.repeated(jumps, |b| {
        for label in &labels {
            b.line(LineKind::Other, &format!("{label}: {{"));
            b.block(|b| statements(b, 2));
            let is_last = Some(label) == labels.last();
            if is_last || b.one_in(2) {
                let guard = if is_last { String::new() } else { format!("({}) && ", condition(b)) };
                emit!(b, "if ({guard}{counter}++ < {jumps})");
                b.scope(|b| emit!(b, "goto {};", if is_last { labels[0].clone() } else { b.pick(&labels) }));
            }
        }
    });
}

pub fn early_exit(b: &mut Builder) {
    emit!(b, "if ({})", condition(b));
    let leaves_loop = b.body.is_in_loop && !b.one_in(4);
    b.scope(|b| match b.body.result {
        _ if leaves_loop => emit!(b, "{};", b.pick(&["break", "continue"])),
        Some(kind) => emit!(b, "return {};", initialiser(b, kind)),
        None => emit!(b, "return;"),
    });
}
