//! Each flag is done, refused by name, or warned of.

use crate::case::{CANDOR_CC, fail};
use crate::project::{Project, contains, project_trials};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;

const AARCH64: &str = "--target=aarch64-linux-gnu";

pub fn trials() -> Vec<Trial> {
    project_trials! { "flags":
        promises_are_refused
        flags_that_no_table_lists_are_refused_if_they_matter
        flags_that_come_to_nothing_pass
        tuning_is_warned_of
        the_flags_of_distributions_pass_in_silence
        a_misspelt_flag_gets_clangs_advice
        the_back_ends_warnings_obey_the_flags
        long_spellings_work
        every_spelling_of_g_gives_lines
        feature_macros_invite_no_missing_intrinsic
        split_and_compressed_dwarf_shows_what_plain_dwarf_does
        temporaries_are_kept_on_request
        intel_syntax_reaches_files_of_assembly
        thread_local_storage_may_be_large
    }
}

/// What a compilation that succeeds prints.
fn messages(project: &Project, arguments: &str) -> Result<String> {
    let output = project.command(CANDOR_CC, arguments).output()?;
    let text = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{arguments}: {text}");
    Ok(text)
}

fn is_refused(project: &Project, before: &str, flag: &str) -> Result<()> {
    let message = fail(&mut project.command(CANDOR_CC, &format!("{before} {flag} -c twice.c")))?;
    ensure!(!project.path("twice.o").exists());
    contains(&message, &format!("`{flag}` is not supported"))
}

fn promises_are_refused(project: &Project) -> Result<()> {
    for flag in ["-fsanitize=memory", "-fprofile-generate", "-mcmodel=large", "-mllvm -x86-asm-syntax"] {
        is_refused(project, "", flag)?;
    }
    for flag in ["-march=armv8-a+nofp", "-mcpu=cortex-a53+nosimd", "-mtp=el1", "-mcmodel=tiny"] {
        is_refused(project, AARCH64, flag)?;
    }
    is_refused(project, "--target=hexagon-unknown-linux-musl", "-mcpu=hexagonv60")
}

fn flags_that_no_table_lists_are_refused_if_they_matter(project: &Project) -> Result<()> {
    project.write("hidden.cfg", "-fno-use-init-array")?;
    for flag in [
        "-fno-zero-initialized-in-bss",
        "-fbasic-block-sections=all",
        "-Xclang -fno-use-init-array",
        "-Wp,-DFINE,-fforce-dwarf-frame",
        "-Wa,-mrelax-relocations=no",
        "--config=./hidden.cfg",
    ] {
        // The flags before it are not listed either, and are not to blame.
        is_refused(project, "-fsigned-bitfields -fstack-size-section -fno-stack-size-section", flag)?;
    }
    is_refused(project, AARCH64, "-mfix-cortex-a53-835769")?;
    contains(&project.cc("-fno-zero-initialized-in-bss -E twice.c")?, "int twice")
}

fn flags_that_come_to_nothing_pass(project: &Project) -> Result<()> {
    let cancelled = "-fsanitize=memory -fno-sanitize=memory -m32 -m64 -fsplit-stack -fno-split-stack";
    let said = messages(project, &format!("{cancelled} -fuse-init-array -frtlib-add-rpath -mno-avx2 main.c twice.c"))?;
    ensure!(said.is_empty(), "{said}");
    project.answers()
}

fn tuning_is_warned_of(project: &Project) -> Result<()> {
    let flags = "-flto -gpubnames -funroll-loops -Rpass=inline";
    let warnings = messages(project, &format!("{flags} -g -Werror main.c twice.c"))?;
    flags.split(' ').try_for_each(|flag| contains(&warnings, &format!("`{flag}` is ignored")))?;
    ensure!(messages(project, &format!("{flags} -w -c twice.c"))?.is_empty());
    project.answers()
}

fn the_flags_of_distributions_pass_in_silence(project: &Project) -> Result<()> {
    let flags = "-O2 -g -pipe -m64 -march=x86-64-v2 -mtune=znver3 -fPIE -pie -Wl,-z,relro -Wp,-D_FORTIFY_SOURCE=2 \
                 -Wa,--noexecstack -fexceptions -fasynchronous-unwind-tables -fstack-protector-strong -fcf-protection \
                 --param ssp-buffer-size=4 -fstack-clash-protection -fno-omit-frame-pointer -fno-strict-aliasing \
                 -mno-omit-leaf-frame-pointer -fvisibility=hidden -fdiagnostics-color=never -Xclang -fno-pch-timestamp";
    let said = messages(project, &format!("{flags} main.c twice.c"))?;
    ensure!(said.is_empty(), "{said}");
    project.answers()
}

fn a_misspelt_flag_gets_clangs_advice(project: &Project) -> Result<()> {
    contains(&fail(&mut project.command(CANDOR_CC, "-fwrapw -c twice.c"))?, "did you mean '-fwrapv'")
}

fn the_back_ends_warnings_obey_the_flags(project: &Project) -> Result<()> {
    let source = "__attribute__((warning(\"think again\"))) void use(char *);\n\
                  void f(void) {\n  char room[5000];\n  use(room);\n}\n";
    project.write("warns.c", source)?;
    let rows = [
        ("", Some("warning"), None),
        ("-Wframe-larger-than=4000 -Werror -Wno-error=attribute-warning", Some("warning"), Some("error")),
        ("-Werror=attribute-warning -Wframe-larger-than=4000", Some("error"), Some("warning")),
        ("-Wno-attribute-warning -Wframe-larger-than=6000 -Werror", None, None),
        ("-Wframe-larger-than=4000 -w -Werror", None, None),
    ];
    for (flags, call, frame) in rows {
        let output = project.command(CANDOR_CC, &format!("-O2 {flags} -c warns.c")).output()?;
        let said = String::from_utf8(output.stderr)?;
        let kind = |place| said.lines().find(|line| line.contains(place)).and_then(|line| line.split(": ").nth(1));
        ensure!([kind("warns.c:4: "), kind("warns.c:2: ")] == [call, frame], "{flags}: {said}");
        let fails = [call, frame].contains(&Some("error"));
        ensure!(output.status.success() != fails && project.path("warns.o").exists() != fails, "{flags}");
    }
    Ok(())
}

fn long_spellings_work(project: &Project) -> Result<()> {
    project.cc("-Os -MMD -DNAME=1 -c twice.c -o short.o")?;
    project.write("-twice", &project.read("twice.c")?.replace("2 *", "NAME * 2 *"))?;
    for arguments in [
        "--optimize=s --write-user-dependencies --compile twice.c --output=long.o",
        "--output long.o -Os -MMD --define-macro NAME=1 --compile --language c -- -twice",
    ] {
        project.cc(arguments)?;
        ensure!(crate::run::code(&project.path("long.o"))? == crate::run::code(&project.path("short.o"))?);
        contains(&project.read("long.d")?, "long.o: ")?;
        project.run("rm", "long.o long.d")?;
    }
    contains(&project.cc("--assemble twice.c -o -")?, "twice:")?;
    contains(&project.cc("--preprocess twice.c")?, "return result;")?;
    contains(&fail(&mut project.command(CANDOR_CC, "--output= main.c twice.c"))?, "needs a value")
}

fn every_spelling_of_g_gives_lines(project: &Project) -> Result<()> {
    for flag in
        "--debug --debug=3 -gused -gsce -gdbx -gmodules -gdwarf32 -gdwarf64 -gdwarf-6 -gline-directives-only".split(' ')
    {
        project.cc(&format!("-O2 {flag} -c twice.c"))?;
        contains(&project.run("addr2line", "-e twice.o 0")?, "twice.c:")?;
    }
    Ok(())
}

fn feature_macros_invite_no_missing_intrinsic(project: &Project) -> Result<()> {
    let macros = project.cc("-dM -E twice.c")?;
    ensure!(macros.contains("__MMX__") && macros.contains("__SSE2__") && macros.contains("__CANDOR__"));
    let macros = project.cc("-march=sapphirerapids -mno-gfni -dM -E twice.c")?;
    ensure!(macros.contains("__AVX512VBMI2__") && !macros.contains("__GFNI__") && !macros.contains("__AMX"));
    let macros = project.cc(&format!("{AARCH64} -mcpu=neoverse-v2 -dM -E twice.c"))?;
    ensure!(macros.contains("__ARM_FEATURE_DOTPROD") && !macros.contains("__ARM_FEATURE_SVE"));
    is_refused(project, "", "-mamx-tile")?;
    is_refused(project, AARCH64, "-march=armv8.2-a+sve")?;
    Ok(())
}

/// It has strings, types, macros, lists of locations and ranges, and every kind of address.
const DESCRIBED: &str = "#define STEP 3
static struct { const char *name; int count; } total = {\"total\", 1};
__thread int own = 7;
__attribute__((noinline)) void stop(int seen) { __asm__ volatile(\"\" : : \"r\"(seen)); }
static inline void add(int amount) { int *count = &total.count; *count += amount; stop(*count); own++; }
int main(int count, char **words) { for (int i = 0; i < count * 9; i += STEP) add(i); }
";

fn split_and_compressed_dwarf_shows_what_plain_dwarf_does(project: &Project) -> Result<()> {
    project.write("it.c", DESCRIBED)?;
    project.write("it.gdb", "tbreak stop\nrun\nbt -full\nprint total\nprint own\nprint STEP\n")?;
    project.write("it.lldb", "b stop\nrun\nup\nframe variable\ntarget variable total.count\n")?;
    let shown = |build: &str| {
        project.cc(&format!("-O2 -g -fdebug-macro {build}"))?;
        if build.contains("-c") {
            project.cc("it.o")?;
        }
        let text =
            project.run("gdb", "-nx -batch -x it.gdb a.out")? + &project.run("lldb-22", "-x -b -s it.lldb a.out")?;
        let values = text.lines().filter(|line| line.contains(" = ") && !line.contains("thread #"));
        anyhow::Ok(values.collect::<Vec<_>>().join("\n"))
    };
    let plain = shown("it.c")?;
    ["amount = 0", "count = 1", "$2 = 7", "$3 = 3"].iter().try_for_each(|value| contains(&plain, value))?;
    for (build, file, sign) in [
        ("-gsplit-dwarf it.c", "a-it.dwo", ".debug_info.dwo"),
        ("-gsplit-dwarf -gz -c it.c", "it.dwo", ".debug_info.dwo"),
        ("-gsplit-dwarf=single -c it.c", "it.o", ".debug_info.dwo"),
        ("-gz -c it.c", "it.o", "ZLIB"),
        ("-gz it.c", "a.out", "ZLIB"),
    ] {
        let text = shown(build)?;
        ensure!(text == plain, "with {build}:\n{text}\nand without:\n{plain}");
        contains(&project.run("readelf", &format!("-tW {file}"))?, sign)?;
        ensure!(!project.run("readelf", "-SW a.out")?.contains(".dwo"));
        project.run("llvm-dwarfdump-22", "--verify a.out")?;
    }
    Ok(())
}

fn temporaries_are_kept_on_request(project: &Project) -> Result<()> {
    project.run("mkdir", "out")?;
    project.cc("-save-temps=obj -O2 -c twice.c -o out/other.o")?;
    project.cc("-save-temps main.c out/twice.s")?;
    project.answers()?;
    project.cc("main.o out/twice.i")?;
    project.answers()?;
    project.cc("main.s out/twice.ll")?;
    project.answers()
}

fn intel_syntax_reaches_files_of_assembly(project: &Project) -> Result<()> {
    project.write("twice.s", ".globl twice\ntwice: lea eax, [rdi+rdi]\nret\n.section .note.GNU-stack\n")?;
    project.cc("-masm=intel main.c twice.s")?;
    project.answers()
}

fn thread_local_storage_may_be_large(project: &Project) -> Result<()> {
    let source =
        "__thread volatile char a[17 << 20], b[17 << 20];\nint main(void) { a[1] = b[1] = 1; return a[1] - b[1]; }";
    project.write("large.c", source)?;
    project.cc(&format!("{AARCH64} -O2 -mtls-size=32 -fuse-ld=lld large.c"))?;
    // Not static: the C library's own variables would lie past the 16 MiB that its code reaches.
    project.run("qemu-aarch64", "-L /usr/aarch64-linux-gnu a.out").map(drop)
}
