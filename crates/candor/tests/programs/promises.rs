//! What an attribute or a flag promises shows in the object, or in what the program does.

use crate::case::{CANDOR_CC, fail};
use crate::project::{Project, contains, project_trials};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;

const AARCH64: &str = "--target=aarch64-linux-gnu";

pub fn trials() -> Vec<Trial> {
    project_trials! { "promises":
        an_unknown_clobber_is_refused_by_name
        a_clobber_with_no_text_is_saved
        the_linker_keeps_what_is_retained
        section_pragmas_place_each_kind_of_variable
        an_interposed_function_is_called
        the_library_returns_warnings_with_their_lines
        the_stack_protector_guards_what_clang_s_does
        inlining_brings_no_guard_to_an_unprotected_function
        a_fortified_overflow_of_the_heap_is_caught
        no_call_appears_or_vanishes_against_the_source_s_will
        calls_avoid_the_plt
        each_mode_of_branch_protection_has_its_instructions
        unchecked_branches_have_no_marks
        restricted_code_keeps_to_its_registers_and_alignment
    }
}

/// The listing of an object that the compiler makes of the source, with its relocations.
fn listing_by(project: &Project, compiler: &str, flags: &str, source: &str) -> Result<String> {
    project.write("test.c", source)?;
    project.run(compiler, &format!("-O2 {flags} -c test.c"))?;
    let text = project.run("llvm-objdump-22", "-dr --no-show-raw-insn --mattr=+all test.o")?;
    Ok(text.replace('\t', " "))
}

fn listing(project: &Project, flags: &str, source: &str) -> Result<String> {
    listing_by(project, CANDOR_CC, flags, source)
}

/// The names of the functions in a listing that have some text.
fn functions_with(listing: &str, text: &str) -> String {
    let functions = listing.split("\n\n").filter_map(|function| function.split_once('<')?.1.split_once(">:\n"));
    functions.filter(|(_, code)| code.contains(text)).map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

fn only_in(listing: &str, text: &str, functions: &str) -> Result<()> {
    ensure!(functions_with(listing, text) == functions, "`{text}` should be in just [{functions}]:\n{listing}");
    Ok(())
}

fn an_unknown_clobber_is_refused_by_name(project: &Project) -> Result<()> {
    for triple in ["x86_64-linux-gnu", "aarch64-linux-gnu", "hexagon-unknown-linux-musl"] {
        let statement = r#"call void asm sideeffect "", "~{memory},~{unheard_of}"()"#;
        project.write(
            "test.ll",
            &format!("target triple = \"{triple}\"\ndefine void @f() {{\n{statement}\nret void\n}}"),
        )?;
        contains(&fail(&mut project.command(CANDOR_CC, "-c test.ll"))?, "`unheard_of` as a clobber")?;
    }
    Ok(())
}

fn a_clobber_with_no_text_is_saved(project: &Project) -> Result<()> {
    for (flags, register) in [("", "rbx"), (AARCH64, "x21"), ("--target=hexagon-unknown-linux-musl", "r19")] {
        project.write("test.c", &format!("void f(void) {{ __asm__ volatile(\"\" ::: \"{register}\"); }}"))?;
        contains(&project.cc(&format!("-O2 {flags} -S -o - test.c"))?, register)?;
    }
    Ok(())
}

fn the_linker_keeps_what_is_retained(project: &Project) -> Result<()> {
    let source = "#define KEEP __attribute__((used, retain))\nKEEP static int kept_data = 1, kept_zero;\n\
                  KEEP static void kept_code(void) {}\n__attribute__((used)) static int dropped = 2;\n";
    // Assembly text sends the unit through the system's assembler.
    for extra in ["", "__asm__(\".text\");"] {
        project.write("test.c", &format!("{source}{extra}"))?;
        project.cc("-O2 -Wl,--gc-sections main.c twice.c test.c")?;
        let names = project.run("nm", "a.out")?;
        ensure!(names.matches("kept_").count() == 3 && !names.contains("dropped"), "{names}");
    }
    Ok(())
}

fn section_pragmas_place_each_kind_of_variable(project: &Project) -> Result<()> {
    let source = "#pragma comment(lib, \"m\")\n#pragma clang section bss=\"b\" data=\"d\" rodata=\"r\" relro=\"l\"\n\
                  int zero, one = 1; const int two = 2; int *const pointer = &one;\n";
    project.write("test.c", source)?;
    let placed = |compiler| -> Result<Vec<String>> {
        project.run(compiler, "-c test.c")?;
        let table = project.run("nm", "--format=sysv -g test.o")?;
        let rows = table.lines().map(|row| row.split('|').map(str::trim).collect::<Vec<_>>());
        contains(&project.run("llvm-readobj-22", "--dependent-libraries test.o")?, " m\n")?;
        Ok(rows.filter(|row| row.len() == 7).map(|row| [row[0], row[2], row[6]].join(" ")).collect())
    };
    let (ours, theirs) = (placed(CANDOR_CC)?, placed("clang-22")?);
    ensure!(ours == theirs && ours.len() == 4, "{ours:?} against {theirs:?}");
    Ok(())
}

fn an_interposed_function_is_called(project: &Project) -> Result<()> {
    project.write("library.c", "int half(void) { return 0; }\nint twice(int n) { return n + half(); }\n")?;
    project.write("half.c", "int half(void) { return 21; }\n")?;
    project.cc("-O2 -fPIC -fsemantic-interposition -shared library.c -o library.so")?;
    project.cc("main.c half.c ./library.so")?;
    project.answers()
}

fn the_library_returns_warnings_with_their_lines(project: &Project) -> Result<()> {
    let source = "__attribute__((warning(\"slow\"))) void slow(char *);\n__attribute__((error(\"no\"))) void never(void);\n\
                  static inline void check(int n) { if (n) never(); }\n\
                  void large(void) {\n  char buffer[5000];\n  check(0), slow(buffer);\n}\nvoid small(void) {}\n";
    project.write("test.c", source)?;
    let ir = project
        .run("clang-22", "-O2 -g -Xclang -disable-llvm-passes -Wframe-larger-than=4096 -S -emit-llvm -o - test.c")?;
    let mut options = candor::Options::default();
    (options.level, options.debug_info) = (candor::Level::Speed, true);
    let warnings = candor::compile_with_warnings(ir.as_bytes(), &options)?.warnings;
    let found: Vec<_> = warnings.iter().map(|warning| (warning.group(), warning.source_line())).collect();
    let expected = [("frame-larger-than", Some(("test.c", 4))), ("attribute-warning", Some(("test.c", 6)))];
    ensure!(found == expected, "{warnings:?}");
    Ok(())
}

fn the_stack_protector_guards_what_clang_s_does(project: &Project) -> Result<()> {
    let source = "void use(void *);\n\
                  void short_text(void) { char a[5]; use(a); }\n\
                  void long_text(void) { char a[8]; use(a); }\n\
                  void member(void) { struct { int n; char a[20]; } s; use(&s); }\n\
                  void numbers(void) { int a[20]; use(a); }\n\
                  void variable(int n) { char a[n]; use(a); }\n\
                  void scalar(void) { int n; use(&n); }\n\
                  int indexed(int i) { volatile struct { int a, b; } s = {1, 2}; return (&s.a)[i]; }\n\
                  int direct(void) { volatile struct { int a, b; } s; s.b = 1; return s.b; }\n\
                  __attribute__((no_stack_protector)) void exempt(void) { char a[80]; use(a); }\n";
    for level in ["", " --param=ssp-buffer-size=4", " --param=ssp-buffer-size=16", "-strong", "-all"] {
        let flags = format!("-fstack-protector{level}");
        let theirs = functions_with(&listing_by(project, "clang-22", &flags, source)?, "__stack_chk_fail");
        contains(&theirs, "member")?;
        only_in(&listing(project, &flags, source)?, "__stack_chk_fail", &theirs)?;
    }
    Ok(())
}

fn inlining_brings_no_guard_to_an_unprotected_function(project: &Project) -> Result<()> {
    let source = "void use(void *);\nstatic int next(int n) { return n + 1; }\n\
                  static void buffered(void) { char a[20]; use(a); }\n\
                  __attribute__((no_stack_protector)) int early(int n) { char a[20]; use(a); buffered(); return next(n); }\n";
    only_in(&listing(project, "-fstack-protector-strong", source)?, "__stack_chk_fail", "buffered")
}

fn a_fortified_overflow_of_the_heap_is_caught(project: &Project) -> Result<()> {
    let source = "#include <stdlib.h>\n#include <string.h>\nchar *volatile kept;\n\
                  int main(int count, char **words) {\n  char *text = malloc(SIZE);\n  kept = strcpy(text, words[1]);\n}\n";
    project.write("test.c", source)?;
    for level in ["-Og", "-O2"] {
        for flags in ["-D_FORTIFY_SOURCE=2 -DSIZE=4", "-D_FORTIFY_SOURCE=3 -DSIZE=2*count"] {
            project.cc(&format!("{level} {flags} test.c"))?;
            project.run("./a.out", "abc")?;
            let output = project.command("./a.out", "abcd").output()?;
            contains(&String::from_utf8_lossy(&output.stderr), "buffer overflow detected")?;
        }
    }
    Ok(())
}

fn no_call_appears_or_vanishes_against_the_source_s_will(project: &Project) -> Result<()> {
    let source = "unsigned long strlen(const char *); int abs(int);\n\
                  void copy(void *a, void *b) { __builtin_memcpy_inline(a, b, 999), __builtin_memset_inline(b, 1, 999); }\n\
                  __attribute__((no_builtin(\"strlen\"))) static int inner(int n) { return strlen(\"abc\") + abs(n); }\n\
                  int named(int n) { return inner(n); }\n\
                  __attribute__((no_builtin)) int all(int n) { return abs(n); }\n\
                  void stop(void) { __builtin_trap(); }\n\
                  __attribute__((not_tail_called)) void last(void);\nvoid tail(void) { last(); }\n";
    let code = listing(project, "-ftrap-function=report", source)?;
    for (text, functions) in
        [(" mem", ""), (" strlen", "named"), (" abs", "all"), (" report", "stop"), ("jmp", "all stop")]
    {
        only_in(&code, text, functions)?;
    }
    Ok(())
}

fn calls_avoid_the_plt(project: &Project) -> Result<()> {
    let source = "#include <stdio.h>\n#include <string.h>\n__thread int total = 40; char text[900], other[900];\n\
                  int twice(int n) { char a[9]; memcpy(text, other, n); snprintf(a, 9, \"%d\", n); return total + strlen(a); }\n\
                  int tail(void) { return puts(text); }\n";
    let flags = "-fPIC -fno-plt -fstack-protector-all";
    only_in(&listing(project, &format!("{AARCH64} {flags}"), source)?, "26 ", "")?;
    only_in(&listing(project, flags, source)?, "PLT32", "")?;
    // The linker rewrites the call that finds a thread-local variable.
    project.cc("main.c test.o")?;
    project.answers()
}

fn each_mode_of_branch_protection_has_its_instructions(project: &Project) -> Result<()> {
    let source = "int g(int);\nint leaf(int n) { return n; }\nint caller(int n) { return n ? g(n) + 1 : g(2) * 3; }\n\
                  __attribute__((target(\"branch-protection=none\"))) int off(int n) { return g(n) + 1; }\n\
                  __attribute__((target(\"branch-protection=pac-ret+b-key\"))) int own(int n) { return g(n) + 1; }\n";
    for (mode, rows, note) in [
        ("standard", [("paciasp", "caller"), ("bti c", "leaf caller"), ("pacm", "")], "BTI, PAC, GCS"),
        ("pac-ret+leaf", [("paciasp", "leaf caller"), ("autiasp", "leaf caller"), ("autibsp", "own")], "PAC"),
        ("pac-ret+b-key+pc", [("pacibsp", "caller own"), ("pacm", "caller"), ("bti", "")], "PAC"),
    ] {
        let code = listing(project, &format!("{AARCH64} -mbranch-protection={mode}"), source)?;
        rows.iter().try_for_each(|(text, functions)| only_in(&code, text, functions))?;
        let tables = project.run("llvm-readelf-22", "--notes --syms test.o")?;
        contains(&tables, &format!("feature: {note}\n"))?;
        contains(&tables, " $x\n")?;
        let frames = project.run("llvm-dwarfdump-22", "--eh-frame test.o")?;
        contains(&frames, "\"zRB\"")?;
        ensure!(frames.contains("negate_ra_state_with_pc") == mode.ends_with("+pc"), "{frames}");
    }
    Ok(())
}

fn unchecked_branches_have_no_marks(project: &Project) -> Result<()> {
    let source = "__attribute__((nocf_check)) void unmarked(void) {}\n\
                  void unchecked(void (__attribute__((nocf_check)) *f)(void)) { f(), f(); }\n\
                  void checked(void (*f)(void)) { f(); }\n";
    listing(project, "-fcf-protection", source)?;
    // LLVM's disassembler leaves the prefix out.
    let code = project.run("objdump", "-d test.o")?;
    ensure!(code.matches("notrack").count() == 2, "{code}");
    only_in(&code, "notrack", "unchecked").and(only_in(&code, "endbr64", "unchecked checked"))
}

fn restricted_code_keeps_to_its_registers_and_alignment(project: &Project) -> Result<()> {
    let source = "struct big { long words[6]; }; void take(struct big);\n\
                  void copy(struct big *a, struct big *b) { *a = *b; *b = (struct big){0}; take(*a); }\n";
    let variadic =
        "int first(int n, ...) { __builtin_va_list l; __builtin_va_start(l, n); return __builtin_va_arg(l, int); }";
    for (target, register) in [("", "xmm"), (AARCH64, " q")] {
        only_in(&listing(project, target, source)?, register, "copy")?;
        only_in(&listing(project, &format!("{target} -mno-implicit-float"), source)?, register, "")?;
        only_in(
            &listing(project, &format!("{target} -mgeneral-regs-only"), &format!("{source}{variadic}"))?,
            register,
            "",
        )?;
    }
    let source = "struct __attribute__((packed)) p { char c; int n; };\nint get(struct p *p) { return p->n; }\n\
                  int bytes(unsigned char *b) { return b[0] | b[1] << 8; }\n";
    let code = listing(project, &format!("{AARCH64} -mstrict-align"), source)?;
    ensure!(code.matches("ldrb").count() == 6 && code.matches(" ld").count() == 6, "{code}");
    Ok(())
}
