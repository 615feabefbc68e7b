//! Generated chains of operations on vectors of every type that a register holds, judged as `tests/run` is.

use crate::case::{Case, Level};
use crate::target::Target;
use anyhow::Result;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const FUNCTIONS: usize = 40;

/// `a` and `b` are vectors of the integer type `T`, `n` is a scalar, and `K` a constant below a lane's width.
#[rustfmt::skip]
const INTEGERS: &[&str] = &[
    "a + b", "a - b", "a * b", "a & b", "a | ~b", "a ^ b", "~a & b", "-a", "a + b * a", "a - a * b", "a / (b & 7 | 1)",
    "a << K", "a >> K", "a << (LANE)(n & 7)", "a >> (LANE)(n & 7)", "a << (b & 7)", "a >> (b & 7)", "a + (LANE)n",
    "a == (b & a)", "a != (b | a)", "a < b", "a <= b", "a > b", "a >= b", "(a < b) & ~(a > 3)",
    "(a & (LANE)0xffffffff) * (b & (LANE)0xffffffff)", "n & 1 ? a : b", "(T){a[n % COUNT], K}", "(T){0, n}",
    "(a[K % COUNT] = n, a)", "(a[n % COUNT] = b[K % COUNT], a)", "a + __builtin_reduce_add(b)",
    "a ^ __builtin_reduce_max(b)", "__builtin_elementwise_min(a, b)", "__builtin_elementwise_add_sat(a, b)",
    "__builtin_elementwise_popcount(a)", "AS(AS(a, short) + AS(b, short), LANE)", "AS(AS(a, long) - AS(b, long) >> K, LANE)",
    "AS(AS(a, char), LANE)", "AS(AS(a >> 2, double) * 0.25, LANE)",
];
/// `x` and `y` are `a` and `b` as floating-point numbers, and `z` has NaNs.
#[rustfmt::skip]
const REALS: &[&str] = &[
    "x + y", "x - y", "x * y - x", "x / (y * y + 1)", "-x", "__builtin_elementwise_abs(x)", "AS(x, int) + 0", "x < z", "x != z",
    "x >= z", "x == z", "(x[K % COUNT] = y[n % COUNT], x)", "AS(AS(x, float) + 1, double)",
];

const PRELUDE: &str = r#"#include <stdio.h>
#include <string.h>
#ifdef UNRUN
#define RUN
#else
#define RUN __attribute__((constructor))
#endif
#define VECTOR(lane, count) lane __attribute__((vector_size(sizeof(lane) * (count))))
#define AS(vector, lane) __builtin_convertvector(vector, VECTOR(lane, COUNT))
typedef VECTOR(unsigned char, WIDTH) Bytes;
static unsigned long sum = 1;
__attribute__((noinline)) static void mix(Bytes bytes) { for (int i = 0; i < WIDTH; i++) sum = (sum ^ bytes[i]) * 1099511628211 + (sum >> 40); }
static Bytes next(void) { mix((Bytes){1}); VECTOR(unsigned long, WIDTH / 8) words; for (int i = 0; i < WIDTH / 8; i++) words[i] = i ? words[i - 1] * sum >> 3 : sum; return (Bytes)words; }
#define TAKE(to, from) memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from)
"#;

/// Mostly the regular kinds that have instructions of their own.
fn shuffle(count: usize) -> impl Strategy<Value = String> {
    let regular = (0..9, 0..2 * count, select(vec![1, 2, 4, 8]));
    let regular = regular.prop_map(move |(kind, start, run)| {
        let lane = |at: usize| match kind {
            0 => start + at,
            1 => start,
            2 => at ^ start,
            3 => at / run % 2 * count + start % 2 * count / 2 + at / run / 2 * run + at % run,
            4 => 2 * at + start % 2,
            5 => at + (start >> (at % 4) & 1) * count,
            6 => at % 2 * count + (at & !1) + start % 2,
            7 => at / run * run + (start + at) % run + (start >> (at % run) & 1) * count,
            _ => start / run * run + at % run,
        };
        (0..count).map(|at| lane(at) % (2 * count)).collect()
    });
    let lanes = prop_oneof![3 => regular, 1 => prop::collection::vec(0..2 * count, count)];
    (lanes, select(vec!["a, b", "a, a", "a, (T){0}", "(T){0}, b"])).prop_map(|(lanes, sources): (Vec<usize>, _)| {
        format!(
            "__builtin_shufflevector({sources}{})",
            lanes.iter().map(|lane| format!(", {lane}")).collect::<String>()
        )
    })
}

/// A statement that computes one of the variables from two others.
fn statement(width: usize) -> impl Strategy<Value = String> {
    let lanes = vec![("char", 1, ""), ("short", 2, ""), ("int", 4, "float"), ("long", 8, "double")];
    (select(lanes), select(vec![8, 16, width / 2, width, width, width])).prop_flat_map(
        |((lane, width, real), bytes): ((_, usize, &str), usize)| {
            let count = bytes / width;
            let reals = select(if real.is_empty() { INTEGERS } else { REALS }).prop_map(move |text| match real {
                "" => text.to_owned(),
                _ => format!(
                    "({{ VECTOR({real}, COUNT) x = AS(a & 0xfff, {real}) - 99, y = AS(b & 0xfff, {real}), \
                 z = (y - 9) * AS(b & 1, {real}) / AS(b & 1, {real}); {text}; }})"
                ),
            });
            let expression =
                prop_oneof![3 => select(INTEGERS).prop_map(str::to_owned), 1 => reals, 2 => shuffle(count)];
            (expression, select(vec!["signed", "unsigned"]), [0..4, 0..4, 0..4], 0..8 * width).prop_map(
                move |(expression, sign, [to, a, b], constant)| {
                    format!(
                        "{{ typedef {sign} {lane} LANE; enum {{ COUNT = {count} }}; const LANE K = {constant}; \
                     typedef VECTOR(LANE, COUNT) T; T a, b; TAKE(a, v{a}); TAKE(b, v{b}); \
                     __auto_type result = {expression}; TAKE(v{to}, result); }}\n"
                    )
                },
            )
        },
    )
}

fn source(width: usize) -> String {
    let (mut text, mut runner) = (PRELUDE.to_owned(), TestRunner::deterministic());
    let statements = prop::collection::vec(statement(width), 6);
    for id in 0..FUNCTIONS * 16 / width {
        let body = statements.new_tree(&mut runner).expect("nothing is rejected").current().concat();
        text += &format!(
            "RUN void chain{id}(void) {{\n\
             Bytes v0 = next(), v1 = next(), v2 = next(), v3 = next();\n\
             for (unsigned n = sum % 256, end = n + 3; n != end; n++) {{\n{body}\
             mix(v0), mix(v1), mix(v2), mix(v3), v0 ^= next(); }}\nprintf(\"{id} %lx\\n\", sum), sum = {id}; }}\n"
        );
    }
    text + "int main(void) {}\n"
}

pub fn test(target: Target, level: Level) -> Result<()> {
    run(target, level, "", 16)
}

/// Extensions of x86-64, each with the bytes of its widest register and the processor's flag that tells of it.
pub const EXTENSIONS: [(&str, usize, &str); 5] = [
    ("-msse4.2", 16, "sse4_2"),
    ("-mavx", 32, "avx"),
    ("-march=x86-64-v3", 32, "avx2"),
    ("-mavx512f", 64, "avx512f"),
    ("-march=icelake-client", 64, "avx512_vbmi2"),
];

/// On a processor that lacks the extension, the code is compiled and verified but not run.
pub fn test_extension((flag, width, needed): (&str, usize, &str)) -> Result<()> {
    let is_present = std::fs::read_to_string("/proc/cpuinfo")?.split_whitespace().any(|word| word == needed);
    run(Target::X64, Level::O2, &format!("{flag} -ffp-contract=off{}", if is_present { "" } else { " -DUNRUN" }), width)
}

fn run(target: Target, level: Level, flags: &str, width: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("packed.c");
    std::fs::write(&path, source(width))?;
    let text = format!("// flags: -w -fwrapv -DWIDTH={width} {flags}");
    crate::run::test(&Case { path, text, target, level })
}
