//! What only C++ has: objects with destructors, virtual calls, and exceptions.

use super::LineKind;
use super::builder::{Builder, emit};
use super::expression::{condition, pointer, unsigned};
use super::statement::{assignment, call, observe, statements};
use super::types::Type;
use super::variable::Kind;

/// Both files define these, so the linker chooses between two compilers' copies of each inline function.
pub const PRELUDE: &str = r#"struct Fault {
  unsigned code;
};
struct Padding {
  long long bytes = 5;
};
struct Detailed : Padding, Fault {
  explicit Detailed(unsigned given) : Fault{given} {}
  ~Detailed() {
    sum = sum * 5 + code;
  }
};
struct Tracer {
  unsigned id;
  explicit Tracer(unsigned given) : id(given) {}
  ~Tracer() {
    sum = sum * 33 + id;
  }
};
struct Picky {
  Tracer first, second;
  Picky(unsigned one, unsigned other) : first(one), second(other) {
    if (one % 4 == 1)
      throw Fault{other};
  }
  __attribute__((noinline)) ~Picky() {
    sum ^= first.id;
  }
};
template <class T> struct Restorer {
  T *place, old;
  explicit Restorer(T *given) : place(given), old(*given) {}
  ~Restorer() {
    *place = old;
  }
};
template <class Action> struct Deferred {
  Action action;
  ~Deferred() {
    action();
  }
};
template <class Action> Deferred<Action> defer(Action action) {
  return {action};
}
struct Shape {
  virtual unsigned measure(unsigned scale) const {
    return scale + 1;
  }
  virtual ~Shape() {}
};
struct Square : Padding, Shape {
  Tracer side;
  explicit Square(unsigned given) : side(given) {}
  unsigned measure(unsigned scale) const override {
    if (scale % 5 == 2)
      throw side.id;
    return scale * side.id;
  }
};"#;

/// An object that is destroyed at the end of the scope, or of the statement.
pub fn object(b: &mut Builder) {
    let name = b.fresh_name("object");
    match b.random.u32(..7) {
        0..2 => emit!(b, "Tracer {name}({});", unsigned(b, 1)),
        2 => emit!(b, "Picky {name}({}, {});", unsigned(b, 0), unsigned(b, 1)),
        3 => emit!(b, "Restorer<unsigned> {name}({});", pointer(b)),
        4 => emit!(b, "delete new Picky({}, {});", unsigned(b, 0), unsigned(b, 0)),
        5 => {
            // Whether the temporary needs destroying is known only at run time.
            let value = format!("{} ? Tracer({}).id + 1 : 2", condition(b), unsigned(b, 0));
            b.declare(Kind::Scalar(Type::U32), &value);
        }
        _ => {
            emit!(b, "auto {name} = defer([&] {{");
            b.scope(|b| (0..b.random.u32(1..3)).for_each(|_| assignment(b)));
            b.line(LineKind::Other, "});");
        }
    }
    b.body.cost += 3 * b.body.repeats;
}

pub fn virtual_call(b: &mut Builder) {
    let [plain, square, shape] = ["plain", "square", "shape"].map(|prefix| b.fresh_name(prefix));
    emit!(b, "Shape {plain};");
    emit!(b, "Square {square}({});", unsigned(b, 0));
    emit!(b, "const Shape &{shape} = {} ? {square} : {plain};", condition(b));
    let value = format!("{shape}.measure({})", unsigned(b, 1));
    b.declare(Kind::Scalar(Type::U32), &value);
}

pub fn throw(b: &mut Builder) {
    emit!(b, "if ({})", condition(b));
    let form = b.pick(&["_", "_", "Fault{_}", "Detailed(_)"]);
    b.scope(|b| emit!(b, "throw {};", form.replace('_', &unsigned(b, 0))));
}

pub fn try_block(b: &mut Builder) {
    b.line(LineKind::Other, "try {");
    b.scope(|b| {
        statements(b, 2);
        if b.file == 0 && !b.one_in(3) {
            call(b)
        } else {
            throw(b)
        }
        statements(b, 1);
    });
    let mut handlers = vec![("unsigned _", "_"), ("const Detailed &_", "_.code"), ("Fault _", "_.code"), ("...", "")];
    let sure = b.pick(&handlers);
    handlers.retain(|&handler| handler == sure || b.one_in(2));
    for (declaration, code) in handlers {
        let name = b.fresh_name("caught");
        b.line(LineKind::Other, &format!("}} catch ({}) {{", declaration.replace('_', &name)));
        b.scope(|b| {
            if !code.is_empty() {
                observe(b, &code.replace('_', &name));
            }
            statements(b, 2);
            if b.one_in(4) {
                emit!(b, "if ({})", condition(b));
                b.scope(|b| emit!(b, "throw;"));
            }
        });
    }
    b.line(LineKind::Other, "}");
}

/// Lets no exception out of what `write` writes.
pub fn contain(b: &mut Builder, write: impl FnOnce(&mut Builder)) {
    b.line(LineKind::Other, "try {");
    b.scope(write);
    b.line(LineKind::Other, "} catch (...) {");
    b.block(|b| observe(b, "1"));
}
