//! Generated loops over arrays of mixed widths that may overlap: the vectorised program prints what clang's build does.

use crate::case::{Case, Level, succeed};
use crate::project::Project;
use crate::target::Target;
use crate::trial;
use anyhow::{Result, ensure};
use fastrand::Rng;
use libtest_mimic::Trial;
use std::process::Command;

const KERNELS: usize = 60;
const TYPES: [&str; 7] = ["uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t", "int32_t", "uint64_t"];
const COUNTERS: [&str; 5] = ["int", "int", "unsigned", "long", "uint8_t"];
const TERMS: [&str; 9] = ["a[i]", "a[i]", "b[i]", "b[i + 1]", "out[i]", "b[2]", "k", "(Total)i", "77"];
const HEADS: [&str; 7] = [
    "i = n % 4; i < n; i++",
    "i = 0; i <= n; i++",
    "i = 0; i != n; i++",
    "i = 0, left = n; left > 0; left--, i++",
    "i = 0, even = 0; even < n; even += 2, i++",
    "i = n; i > 0; i--",
    "i = n; i-- != 0;",
];
/// `#` stands for an expression, and `@` for an operator.
const BODIES: [&str; 9] = [
    "out[i] = #;",
    "out[i] = #;",
    "total @= #;",
    "if (a[i] > b[i]) total @= k;",
    "total @= a[i]; out[i] = #;",
    "*out @= #;",
    "last = #; total += last;",
    "total += a[i]; last ^= total;",
    "last = #; if (last > total) total = last;",
];

const MAIN: &str = r#"
int main(void) {
  static uint64_t pattern[256], memory[256];
  for (uint64_t i = 0, state = 1; i < 256; i++)
    pattern[i] = (state = state * 6364136223846793005 + 1) & (i % 3 ? -1 : 0x0301030103010301);
  for (unsigned kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++) {
    uint64_t digest = 0;
    for (int n = 0; n < 80; n += 1 + n / 3)
      for (int gap = -2; gap < 6; gap++) {
        memcpy(memory, pattern, sizeof memory);
        digest += kernels[kernel](memory + (gap == 5 ? 150 : 20 + gap), memory + 20, memory + 22 + n % 2 * 90, n, 37 * n - 900);
        for (int i = 0; i < 256; i++)
          digest = digest * 33 + memory[i];
      }
    printf("%u %llx\n", kernel, (unsigned long long)digest);
  }
}
"#;

pub fn trials() -> Vec<Trial> {
    let targets = [(Target::X64, 1), (Target::Aarch64, 2)];
    let mut trials: Vec<Trial> =
        targets.map(|(target, seed)| trial(format!("loops::{}", target.name()), move || test(target, seed))).into();
    trials.push(trial("loops::kept_scalar".to_owned(), kept_scalar));
    trials
}

fn kept_scalar() -> Result<()> {
    let project = Project::new()?;
    for term in ["*terms++", "*terms--", "terms[n]"] {
        let body = format!("int total = 0; while (n--) total += {term}; return total;");
        project.write("sum.c", &format!("int sum(int *terms, unsigned n) {{ {body} }}"))?;
        for (flags, has_vectors) in [("-O2", true), ("-O2 -fno-tree-vectorize", false), ("-Os", false), ("-Og", false)]
        {
            let code = project.cc(&format!("{flags} -S -o - sum.c"))?;
            ensure!(code.contains("paddd") == has_vectors, "with `{term}` and `{flags}`:\n{code}");
        }
    }
    Ok(())
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn expression(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return pick(rng, &TERMS).to_owned();
    }
    let [first, second] = [depth - 1, 0].map(|depth| expression(rng, depth));
    let test = format!("{} {} {}", pick(rng, &TERMS), pick(rng, &["<", ">=", "==", "!="]), pick(rng, &TERMS));
    match rng.u8(..8) {
        0 if rng.bool() => format!("({first} >> (k & 15))"),
        0 => format!("({first} >> {})", rng.u8(1..17)),
        1 => format!("({}){first}", pick(rng, &TYPES)),
        2 => format!("({first} + ({test}))"),
        3 => format!("({test} ? k : 5)"),
        _ => format!("({first} {} {second})", pick(rng, &["+", "-", "*", "&", "|", "^"])),
    }
}

fn kernel(rng: &mut Rng, id: usize) -> String {
    let narrowest = rng.usize(..TYPES.len() - 2);
    let [out, a, total] = [(); 3].map(|()| pick(rng, &TYPES[narrowest..narrowest + 3]));
    let b = pick(rng, &TYPES[..narrowest + 3]);
    let (counter, head, depth) = (pick(rng, &COUNTERS), pick(rng, &HEADS), rng.u32(1..4));
    let body =
        pick(rng, &BODIES).replace('#', &expression(rng, depth)).replace('@', pick(rng, &["+", "-", "&", "|", "^"]));
    format!(
        "long kernel{id}(void *to, void *first, void *second, int count, int given) {{\n\
         typedef {total} Total; {out} *out = to; {a} *a = first; {b} *b = second;\n\
         {counter} n = count; Total k = given, total = 5, last = 1;\n\
         for ({counter} {head}) {{\n{body}\n}}\nreturn total * 3 + last;\n}}\n"
    )
}

fn test(target: Target, seed: u64) -> Result<()> {
    let mut rng = Rng::with_seed(seed);
    let kernels: String = (0..KERNELS).map(|id| kernel(&mut rng, id)).collect();
    let names: String = (0..KERNELS).map(|id| format!("kernel{id}, ")).collect();
    let text = format!(
        "#include <stdint.h>\n#include <stdio.h>\n#include <string.h>\n{kernels}\
         long (*kernels[])(void *, void *, void *, int, int) = {{{names}}};\n{MAIN}"
    );
    let folder = tempfile::tempdir()?;
    let case = Case { path: folder.path().join("loops.c"), text: String::new(), target, level: Level::O2 };
    std::fs::write(&case.path, &text)?;
    let output = |mut compiler: Command| {
        compiler.args(["-w", "-fwrapv", "-fno-strict-aliasing"]).arg(&case.path);
        case.execute(&case.link(&mut compiler, folder.path())?)
    };
    let mut candor = case.candor();
    candor.args(["-g", "-fverify-each"]);
    let (expected, found) = (output(case.clang()?)?, output(candor)?);
    let wrong = expected.lines().zip(found.lines()).position(|(expected, found)| expected != found);
    ensure!(found == expected, "kernel {wrong:?} is wrong in\n{kernels}");

    let code = succeed(Command::new("llvm-objdump-22").arg("-d").arg(folder.path().join("program")))?;
    let has_vectors =
        |function: &&str| function.contains("<kernel") && ["mm", "\tq", "\tv"].iter().any(|it| function.contains(it));
    let vectorised = code.split("\n\n").filter(has_vectors).count();
    ensure!(5 * vectorised >= KERNELS, "only {vectorised} loops are vectorised");
    Ok(())
}
