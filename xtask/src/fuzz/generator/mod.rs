//! A seeded generator of small C and C++ programs, for what csmith never writes.
//!
//! - A program has no undefined behaviour, whatever values its variables have. So a debugger may edit them.
//! - Each statement has a line of its own, and each [`Line`] lists what is initialised there.
//! - A program includes no header, and runs a few thousand statements at most.
//! - Each function uses only some kinds of statement, which makes rare combinations common (swarm testing).
//!
//! To add a construct, write a function that emits it, and give it a row in `statement::KINDS`.

mod assembly;
mod builder;
mod classes;
mod control;
mod crash;
mod expression;
mod function;
mod guard;
mod linkage;
mod retyping;
mod statement;
mod sweep;
mod types;
mod variable;

pub use variable::Place;

use crate::cross::Cross;
use builder::Builder;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Only the output is compared.
    Results,
    /// As `Results`, in C++.
    Classes,
    /// As `Results`, with many loops over arrays.
    Loops,
    /// Every build must also pass the same lines, so there are no inline definitions: C lets a call take either body.
    Stepping,
    /// As `Stepping`, and the program crashes at the planted site that the global `fuse` selects.
    Crashes,
}

pub struct Program {
    /// `program.c`, which is under test, and `other.c`, which holds what its compiler must not see.
    pub files: [File; 2],
    /// Those of `program.c` that are sure to be the ones called.
    pub functions: Vec<String>,
    pub globals: Vec<Place>,
    /// Whether every correct build passes the same lines.
    pub has_one_path: bool,
}

pub struct File {
    pub name: &'static str,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub text: String,
    pub kind: LineKind,
    /// The parameters and locals that have a value whenever the program is on this line.
    pub locals: Vec<Place>,
    /// It is in an `always_inline` function, whose variables may be folded.
    pub is_always_inlined: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineKind {
    /// A function's first line, where builds differ harmlessly in whether they stop.
    Opening,
    Statement,
    /// A brace, a label, or a declaration at file scope.
    Other,
}

pub fn generate(seed: u64, purpose: Purpose, target: Option<Cross>) -> Program {
    let mut builder = Builder::new(seed, purpose, target);
    function::declare_globals(&mut builder);
    for _ in 0..builder.random.u32(3..7) {
        if builder.one_in(6) {
            linkage::weak_function(&mut builder);
        } else {
            function::ordinary(&mut builder);
        }
    }
    function::main(&mut builder);
    builder.finish()
}

impl Program {
    /// Even clang's unoptimised build has no code for such a call.
    pub fn calls_always_inlined(&self, line: &Line) -> bool {
        let heads = self.files[0].lines.iter().filter(|head| head.text.contains("always_inline"));
        let mut names = heads.filter_map(|head| head.text.rsplit_once('(')?.0.rsplit(' ').next());
        names.any(|name| line.text.contains(&format!(" {name}(")))
    }

    pub fn line(&self, file: &str, number: usize) -> Option<&Line> {
        self.files.iter().find(|each| each.name == file)?.lines.get(number.checked_sub(1)?)
    }
}

impl File {
    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [&line.text, "\n"]).collect()
    }
}
