//! Programs that are large in one way each, as generators write them.

pub struct Shape {
    pub name: &'static str,
    /// Ten times the usual size.
    pub size: usize,
    pub text: fn(usize) -> String,
    /// That of a source file, which tells its language.
    pub ending: &'static str,
}

macro_rules! shapes {
    ($($ending:literal: $($name:ident $size:literal)*;)*) => {
        [$($(Shape { name: stringify!($name), size: $size, text: $name, ending: $ending },)*)*]
    };
}

pub const SHAPES: [Shape; 24] = shapes! {
    "c":
    functions 50_000  call_chain 50_000  wrappers 10_000  wrapper_trees 300
    arithmetic 100_000  memory 100_000  calls 100_000  branches 100_000  loops 100_000
    live_variables 5_000  dead_variables 5_000  tested_variables 5_000  fields 10_000
    dense_switch 10_000  sparse_switch 10_000  interpreter 10_000  variables_in_cases 5_000
    early_exits 10_000  state_machine 10_000
    bytes 50_000_000  records 1_000_000;
    "cpp":
    templates 10_000  clean_ups 5_000  handlers 5_000;
};

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// A number below `limit` that follows no pattern.
fn scatter(index: usize, limit: usize) -> usize {
    (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) % limit
}

fn function(body: &str) -> String {
    format!(
        "unsigned use(unsigned);\nstatic unsigned mix(unsigned x, unsigned y) {{\n  return x * 31 + y;\n}}\n\
         unsigned big(unsigned a, unsigned b, unsigned *p) {{\nunsigned c = 1, d = 2;\n{body}return a + b + c + d;\n}}\n"
    )
}

/// Statements over four variables, which take turns as `x`, `y` and `z`.
fn statements(count: usize, statement: impl Fn(usize, [&str; 3]) -> String) -> String {
    let names = ["a", "b", "c", "d"];
    function(&each(count, |i| statement(i, [0, 1, 2 + scatter(i, 2)].map(|step| names[(i + step) % 4]))))
}

fn functions(count: usize) -> String {
    each(count, |i| {
        let call = if i == 0 { "x".into() } else { format!("f{}(x)", scatter(i, i)) };
        format!("int g{i};\nint f{i}(int x) {{\n  int y = x * {i} + g{i};\n  return y > 9 ? y : {call} + 1;\n}}")
    })
}

fn call_chain(count: usize) -> String {
    let link = |i| format!("static int f{}(int x) {{\n  int y = use(x + {i});\n  return f{i}(y) + 1;\n}}", i + 1);
    let links = each(count, link);
    format!("int use(int);\nint f0(int);\n{links}int first(int x) {{\n  return f{count}(x);\n}}\n")
}

/// Each level inlines to no more code than the one below.
fn wrappers(count: usize) -> String {
    let links = each(count, |i| format!("static int f{}(int x) {{\n  return f{i}(x);\n}}", i + 1));
    format!(
        "volatile int v;\nstatic int f0(int x) {{\n  return x + v;\n}}\n{links}int first(int x) {{\n  return f{count}(x);\n}}\n"
    )
}

/// Each level has twice the calls of the one below, and they all inline to nothing.
fn wrapper_trees(count: usize) -> String {
    let links = each(count, |i| format!("static int f{}(int x) {{\n  return f{i}(f{i}(x));\n}}", i + 1));
    format!("static int f0(int x) {{\n  return x;\n}}\n{links}int first(int x) {{\n  return f{count}(x);\n}}\n")
}

fn arithmetic(count: usize) -> String {
    statements(count, |i, [x, y, z]| format!("{x} = ({x} {} {y}) + ({z} >> {});", ["^", "*", "-"][i % 3], 1 + i % 7))
}

fn memory(count: usize) -> String {
    statements(count, |i, [x, y, _]| match i % 3 {
        0 => format!("p[{i}] = {x} + {y};"),
        _ => format!("{x} += p[{}] ^ {y};", scatter(i, i + 1)),
    })
}

fn calls(count: usize) -> String {
    statements(count, |i, [x, y, z]| match i % 2 {
        0 => format!("{x} += use({y} + {i});"),
        _ => format!("{x} = mix({y}, {z});"),
    })
}

fn branches(count: usize) -> String {
    statements(count / 2, |i, [x, y, z]| match i % 4 {
        0 => format!("if ({x} > {i})\n  {y} += use({z});"),
        1 => format!("if ({x} == {i})\n  return {y};"),
        _ => format!("if ({x} & {})\n  {y} ^= {z} + {i};", 1 << (i % 9)),
    })
}

fn loops(count: usize) -> String {
    statements(count / 4, |i, [x, y, z]| {
        format!("for (unsigned i = 0; i < {x}; i++) {{\n  unsigned t = p[i] * {y};\n  p[i] = t + {i};\n  {z} += t;\n}}")
    })
}

fn live_variables(count: usize) -> String {
    function(&(each(count, |i| format!("unsigned v{i} = use({i});")) + &each(count, |i| format!("a = use(a ^ v{i});"))))
}

fn dead_variables(count: usize) -> String {
    let next = |i| format!("unsigned v{} = v{i} * 3 + {};", i + 1, if i % 8 == 0 { "use(b)" } else { "b" });
    function(&format!("unsigned v0 = a;\n{}a = v{count};\n", each(count, next)))
}

fn tested_variables(count: usize) -> String {
    function(&each(count, |i| format!("unsigned v{i} = p[{i}];\nif (v{i} > a)\n  a += use(v{i});")))
}

fn fields(count: usize) -> String {
    let (members, writes) =
        (each(count, |i| format!("unsigned m{i};")), each(count, |i| format!("s.m{i} = use({i});")));
    function(&format!("struct {{\n{members}}} s;\n{writes}{}", each(count, |i| format!("a = use(a ^ s.m{i});"))))
}

fn variables_in_cases(count: usize) -> String {
    let variables = each(count, |i| format!("unsigned v{i} = {i};"));
    let cases = each(count, |i| format!("case {i}:\n  v{i} ^= v{};\n  break;", (i + 1) % count));
    function(&format!("{variables}while (b--)\nswitch (*p++) {{\n{cases}}}\na = v0;\n"))
}

fn dense_switch(count: usize) -> String {
    let cases = each(count, |i| format!("case {i}:\n  c = use(b + {});\n  break;", scatter(i, 999)));
    function(&format!("switch (a) {{\n{cases}}}\n"))
}

fn sparse_switch(count: usize) -> String {
    let cases = each(count, |i| format!("case {}:\n  return {};", 97 * i + scatter(i, 97), scatter(i, 999)));
    function(&format!("switch (a) {{\n{cases}}}\n"))
}

fn interpreter(count: usize) -> String {
    let case = |i| match i % 4 {
        0 => format!("case {i}: {{\n  unsigned t = *p++;\n  c += t ^ {i};\n  break;\n}}"),
        1 => format!("case {i}:\n  d = use(c + {i});\n  break;"),
        2 => format!("case {i}:\n  if (c > {i})\n    continue;"),
        _ => format!("case {i}:\n  a = mix(b, {i});\n  break;"),
    };
    function(&format!("while (b--) {{\nswitch (*p++) {{\n{}}}\nd++;\n}}\n", each(count, case)))
}

fn early_exits(count: usize) -> String {
    let step = |i| format!("{{\n  unsigned t = use({i});\n  c = t;\n  if (t > a)\n    goto out;\n  d += t;\n}}");
    function(&format!("{}out:\nuse(c);\n", each(count, step)))
}

fn state_machine(count: usize) -> String {
    let state =
        |i| format!("s{i}:\nc += *p++;\nif (c & 1)\n  goto s{};\nif (c == {i})\n  goto out;", scatter(i, count));
    function(&format!("{}out:;\n", each(count, state)))
}

fn bytes(count: usize) -> String {
    let letter = |index| char::from(b'a' + scatter(index, 26) as u8);
    let line = |i| format!("\"{}\\n\"", (100 * i..100 * i + 99).map(letter).collect::<String>());
    format!("const char data[] =\n{};\n", each(count / 100, line))
}

/// 50 bytes each.
fn records(count: usize) -> String {
    let row = |i| format!("{{data + {}, {i}, {i}.5, \"row {i}\"}},", scatter(i, count));
    let fields = "const struct row *next; int key; double weight; char name[30];";
    format!("const struct __attribute__((packed)) row {{ {fields} }} data[] = {{\n{}}};\n", each(count, row))
}

/// Each instance has a class, inline methods and a COMDAT group of its own.
fn templates(count: usize) -> String {
    let class = "template <int N> struct Box {\n  unsigned held;\n  explicit Box(unsigned x) : held(x + N) {}\n  \
                 unsigned get() const { return held * N; }\n};\n\
                 template <int N> unsigned pass(unsigned x) {\n  return Box<N>(x).get();\n}\n";
    class.to_owned() + &each(count, |i| format!("unsigned f{i}(unsigned x) {{\n  return pass<{i}>(x);\n}}"))
}

const GUARD: &str = "void release(unsigned);\nstruct Guard {\n  unsigned held;\n  ~Guard() { release(held); }\n};\n";

/// Each call may throw, and must then destroy all the objects before it.
fn clean_ups(count: usize) -> String {
    GUARD.to_owned() + &function(&each(count, |i| format!("Guard g{i}{{use({i})}};")))
}

fn handlers(count: usize) -> String {
    let attempt =
        |i| format!("try {{\n  Guard guard{{a}};\n  c += use({i});\n}} catch (int code) {{\n  d += code;\n}}");
    GUARD.to_owned() + &function(&each(count, attempt))
}
