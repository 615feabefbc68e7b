//! Generated signatures of scalars, structures and variadic arguments: Candor's code calls a peer's, and is called by it.

use crate::case::{Case, Level, succeed};
use crate::target::Target;
use anyhow::Result;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const FUNCTIONS: usize = 60;
/// Those that a variadic call passes unchanged come first.
const SCALARS: [&str; 12] = [
    "int",
    "long",
    "double",
    "double",
    "long double",
    "_Complex double",
    "_Complex float",
    "float",
    "float",
    "signed char",
    "unsigned short",
    "_Bool",
];
const UNPROMOTED: usize = 7;

#[derive(Clone, Debug)]
enum Shape {
    Scalar(usize),
    /// Each field has a length, and is an array if that is over 1.
    Struct(Vec<(Shape, usize)>),
}

fn shape() -> impl Strategy<Value = Shape> {
    (0..SCALARS.len()).prop_map(Shape::Scalar).prop_recursive(2, 6, 2, |inner| {
        let length = prop_oneof![4 => Just(1), 1 => 2..4usize];
        prop::collection::vec((inner, length), 1..4).prop_map(Shape::Struct)
    })
}

impl Shape {
    fn spelling(&self) -> String {
        let field = |(index, (shape, length)): (usize, &(Shape, usize))| match length {
            1 => format!("{} f{index};", shape.spelling()),
            _ => format!("{} f{index}[{length}];", shape.spelling()),
        };
        match self {
            Shape::Scalar(index) => SCALARS[*index].to_owned(),
            Shape::Struct(fields) => {
                format!("struct {{ {} }}", fields.iter().enumerate().map(field).collect::<String>())
            }
        }
    }

    /// An `action(place, number);` for each scalar in the object at `path`.
    fn each_scalar(&self, action: &str, path: &str, number: &mut u32) -> String {
        let Shape::Struct(fields) = self else {
            *number += 1;
            return format!("{action}({path}, {number}); ");
        };
        let mut text = String::new();
        for (index, (shape, length)) in fields.iter().enumerate() {
            for element in 0..*length {
                let subscript = if *length == 1 { String::new() } else { format!("[{element}]") };
                text += &shape.each_scalar(action, &format!("{path}.f{index}{subscript}"), number);
            }
        }
        text
    }
}

/// A function and its caller. The first shape is the result's, and those from `fixed` on are variadic.
fn function(id: usize, shapes: &[Shape], fixed: usize) -> String {
    let all = 0..shapes.len();
    let join = |range: std::ops::Range<usize>, text: &dyn Fn(usize) -> String| range.map(text).collect::<Vec<_>>();
    let each = |range, action| {
        join(range, &|at| shapes[at].each_scalar(action, &format!("a{at}"), &mut (id as u32 + 7 * at as u32))).concat()
    };
    let types = join(all.clone(), &|at| format!("typedef {} t{id}_{at};\n", shapes[at].spelling())).concat();
    let params = join(1..fixed, &|at| format!("t{id}_{at} a{at}")).join(", ");
    let (mut dots, mut fetch) = ("", String::new());
    if fixed < shapes.len() {
        let taken = join(fixed..shapes.len(), &|at| format!("t{id}_{at} a{at} = va_arg(list, t{id}_{at}); ")).concat();
        (dots, fetch) = (", ...", format!("va_list list; va_start(list, a{}); {taken}va_end(list);", fixed - 1));
    }
    let locals = join(all.clone(), &|at| format!("t{id}_{at} a{at}; ")).concat();
    let arguments = join(1..shapes.len(), &|at| format!("a{at}")).join(", ");
    format!(
        "{types}t{id}_0 callee{id}({params}{dots})\n#ifdef CALLEE\n{{ {fetch} {} t{id}_0 a0; {} return a0; }}\n#else\n;\n\
         __attribute__((constructor)) void caller{id}(void) {{ {locals} {} a0 = callee{id}({arguments}); {} calls++; }}\n#endif\n",
        each(1..shapes.len(), "CHECK"),
        each(0..1, "SET"),
        each(1..shapes.len(), "SET"),
        each(0..1, "CHECK"),
    )
}

fn source(has_variadics: bool) -> String {
    let mut text = format!(
        "#include <assert.h>\n#include <stdarg.h>\n\
         #define NUMBER(place, n) (__typeof__(place))((n) % 5 * ((n) % 25 + (n) * 1.0i))\n\
         #define SET(place, n) place = NUMBER(place, n)\n#define CHECK(place, n) assert(place == NUMBER(place, n))\n\
         #ifndef CALLEE\nstatic int calls;\nint main(void) {{ return calls != {FUNCTIONS}; }}\n#endif\n"
    );
    let mut runner = TestRunner::deterministic();
    let signature = (prop::collection::vec(shape(), 2..18), 2..30usize);
    for id in 0..FUNCTIONS {
        let (mut shapes, fixed) = signature.new_tree(&mut runner).expect("nothing is rejected").current();
        let fixed = if has_variadics { fixed.min(shapes.len()) } else { shapes.len() };
        if fixed < shapes.len() {
            for shape in &mut shapes[fixed - 1..] {
                if let Shape::Scalar(index) = shape {
                    *index %= UNPROMOTED;
                }
            }
        }
        text += &function(id, &shapes, fixed);
    }
    text
}

pub fn test(target: Target) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (folder, path) = (folder.path(), folder.path().join("signatures.c"));
    for (ours, theirs) in [("-DCALLEE", "-DCALLER"), ("-DCALLER", "-DCALLEE")] {
        // For Hexagon, clang's variadic functions misread even what clang passes.
        std::fs::write(&path, source(target != Target::Hexagon || ours == "-DCALLEE"))?;
        let peer = folder.join("peer.o");
        succeed(target.peer()?.args(["-w", "-c", theirs, "-o"]).args([&peer, &path]))?;
        for level in [Level::O0, Level::O2] {
            let case = Case { path: path.clone(), text: String::new(), target, level };
            case.execute(&case.link(case.candor().args(["-w", "-fverify-each", ours]).args([&path, &peer]), folder)?)?;
        }
    }
    Ok(())
}
