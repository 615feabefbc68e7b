//! The program so far, and what is in scope at its end.

use super::function::Signature;
use super::variable::{Kind, Variable};
use super::{File, Line, LineKind, Program, Purpose};
use crate::cross::Cross;

/// Roughly how many statements one call of a function may run.
const BUDGET: u32 = 300;
const DEEPEST: usize = 4;

/// Appends a statement, as `format!` would write it. The arguments may use the builder.
macro_rules! emit {
    ($builder:ident, $($format:tt)*) => {{
        let text = format!($($format)*);
        $builder.statement(text)
    }};
}
pub(super) use emit;

pub struct Builder {
    pub random: fastrand::Rng,
    pub purpose: Purpose,
    pub target: Option<Cross>,
    pub globals: Vec<Variable>,
    /// The functions that are complete.
    pub callees: Vec<Signature>,
    pub body: Body,
    /// The index of the file that is being written.
    pub file: usize,
    /// For each file, lines that will stand before its functions.
    pub preludes: [Vec<String>; 2],
    pub has_one_path: bool,
    lines: [Vec<Line>; 2],
    names: u32,
}

/// The state of the function that is being written.
#[derive(Default)]
pub struct Body {
    pub locals: Vec<Variable>,
    /// For each row of `statement::KINDS`.
    pub weights: Vec<u32>,
    pub result: Option<Kind>,
    pub is_always_inlined: bool,
    pub is_in_loop: bool,
    /// How often the next statement may run in one call.
    pub repeats: u32,
    /// How many statements one call may run.
    pub cost: u32,
    depth: usize,
}

impl Body {
    pub fn new(weights: Vec<u32>, result: Option<Kind>) -> Body {
        Body { weights, result, repeats: 1, ..Body::default() }
    }
}

impl Builder {
    pub fn new(seed: u64, purpose: Purpose, target: Option<Cross>) -> Builder {
        Builder {
            random: fastrand::Rng::with_seed(seed),
            purpose,
            target,
            globals: Vec::new(),
            callees: Vec::new(),
            body: Body::default(),
            file: 0,
            preludes: Default::default(),
            has_one_path: true,
            lines: Default::default(),
            names: 0,
        }
    }

    pub fn finish(mut self) -> Program {
        let names = if self.is_cxx() { ["program.cpp", "other.cpp"] } else { ["program.c", "other.c"] };
        let files = [(0, names[0]), (1, names[1])].map(|(index, name)| {
            let line = |text: &str| Line {
                text: text.to_owned(),
                kind: if text.ends_with('{') && !text.starts_with(' ') { LineKind::Opening } else { LineKind::Other },
                locals: Vec::new(),
                is_always_inlined: false,
            };
            let prelude = self.preludes[index].iter().flat_map(|text| text.lines()).map(line);
            File { name, lines: prelude.chain(self.lines[index].drain(..)).collect() }
        });
        Program {
            files,
            functions: self
                .callees
                .into_iter()
                .filter(|callee| !callee.is_replaced)
                .map(|callee| callee.name)
                .collect(),
            globals: self.globals.iter().flat_map(Variable::places).collect(),
            has_one_path: self.has_one_path,
        }
    }

    pub fn is_cxx(&self) -> bool {
        self.purpose == Purpose::Classes
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// A visible variable. Locals are likelier than globals, and recent ones than old ones.
    pub fn pick_variable(&mut self, is_wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let [locals, globals] = [&self.body.locals, &self.globals]
            .map(|variables| variables.iter().filter(|variable| is_wanted(variable)).collect::<Vec<_>>());
        let pool =
            if !locals.is_empty() && (globals.is_empty() || self.random.u32(..5) > 0) { locals } else { globals };
        let last = pool.len().checked_sub(1)?;
        Some(pool[self.random.usize(..=last).max(self.random.usize(..=last))].clone())
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Declares a local, and gives its name.
    pub fn declare(&mut self, kind: Kind, value: &str) -> String {
        let name = self.fresh_name(kind.prefix());
        self.statement(format!("{} = {value};", kind.declaration(&name)));
        self.bring_into_scope(&name, kind);
        name
    }

    pub fn bring_into_scope(&mut self, name: &str, kind: Kind) {
        self.body.locals.push(Variable { name: name.to_owned(), kind, is_outermost: self.body.depth <= 1 });
    }

    /// Adds text to the start of a file, unless it is there.
    pub fn require(&mut self, file: usize, text: &str) {
        if !self.preludes[file].iter().any(|known| known == text) {
            self.preludes[file].push(text.to_owned());
        }
    }

    pub fn statement(&mut self, text: String) {
        self.body.cost += self.body.repeats;
        self.line(LineKind::Statement, &text);
    }

    pub fn line(&mut self, kind: LineKind, text: &str) {
        self.lines[self.file].push(Line {
            text: "  ".repeat(self.body.depth) + text,
            kind,
            locals: self.body.locals.iter().flat_map(Variable::places).collect(),
            is_always_inlined: self.body.is_always_inlined,
        });
    }

    /// Writes what lies between two braces. The caller writes those.
    pub fn scope<T>(&mut self, write: impl FnOnce(&mut Builder) -> T) -> T {
        let outer = self.body.locals.len();
        self.body.depth += 1;
        let result = write(self);
        self.body.depth -= 1;
        self.body.locals.truncate(outer);
        result
    }

    /// A scope, and its closing brace.
    pub fn block(&mut self, write: impl FnOnce(&mut Builder)) {
        self.scope(write);
        self.line(LineKind::Other, "}");
    }

    /// Writes code that may run `count` times.
    pub fn repeated(&mut self, count: u32, write: impl FnOnce(&mut Builder)) {
        self.body.repeats *= count;
        write(self);
        self.body.repeats /= count;
    }

    /// Whether the function may go on with code that runs this many statements.
    pub fn can_afford(&self, cost: u32) -> bool {
        self.body.cost + self.body.repeats * cost <= BUDGET
    }

    pub fn can_nest(&self) -> bool {
        self.body.depth < DEEPEST && self.can_afford(12)
    }
}
