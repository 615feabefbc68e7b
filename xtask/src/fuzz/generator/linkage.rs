//! Definitions in `program.c` that `other.c` replaces, so that nothing may be inferred from them.

use super::builder::{Builder, emit};
use super::expression::{initialiser, unsigned};
use super::function::{Signature, define};
use super::statement::observe;
use super::{LineKind, function};

/// The weak body has no effect. The one that is called has any.
pub fn weak_function(b: &mut Builder) {
    let mut signature = Signature::random(b);
    signature.is_replaced = true;
    function::open(b, "__attribute__((weak)) ", &signature, |b| match signature.result {
        Some(kind) => emit!(b, "return {};", initialiser(b, kind)),
        None => b.line(LineKind::Other, "// Nothing."),
    });
    b.file = 1;
    define(b, "", signature);
    b.file = 0;
}

pub fn weak_variable(b: &mut Builder) {
    let name = b.fresh_name("weak");
    b.require(0, &format!("__attribute__((weak)) unsigned {name} = 1;"));
    b.require(1, &format!("unsigned {name} = 2;"));
    observe(b, &name);
}

/// C lets a call take the inline definition or the external one. Only the second counts its calls, and it adds as much
/// to its result, so the difference of the two is the same either way.
pub fn inline_definition(b: &mut Builder) {
    let (name, factor) = (b.fresh_name("either"), b.random.u32(2..9));
    let attribute = b.pick(&["", "__attribute__((noinline)) "]);
    let specifiers = b.pick(&["inline", "__attribute__((gnu_inline)) extern inline"]);
    b.require(0, "unsigned calls;");
    b.require(1, "extern unsigned calls;");
    b.require(0, &format!("{attribute}{specifiers} unsigned {name}(unsigned x) {{\n  return x * {factor};\n}}"));
    b.require(1, &format!("unsigned {name}(unsigned x) {{\n  calls++;\n  return x * {factor} + 1;\n}}"));
    b.has_one_path = false;
    let result = b.fresh_name("result");
    emit!(b, "calls = 0;");
    emit!(b, "unsigned {result} = {name}({});", unsigned(b, 1));
    observe(b, &format!("({result} - calls)"));
}
