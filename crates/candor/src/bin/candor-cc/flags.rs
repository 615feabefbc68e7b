//! Tables of the flags that are not simply clang's business. A trailing `*` matches any ending.

/// These take the next argument as their value.
#[rustfmt::skip]
pub const WITH_VALUE: &[&str] = &[
    "-A", "-B", "-D", "-F", "-G", "-I", "-L", "-MF", "-MJ", "-MQ", "-MT", "-T", "-U", "-e", "-l", "-u", "-z",
    "-Xassembler", "-Xclang", "-Xlinker", "-Xpreprocessor", "--config", "--define-macro", "--include", "--param",
    "--serialize-diagnostics", "--sysroot", "-idirafter", "-imacros", "-include", "-include-pch", "-iprefix", "-iquote",
    "-isysroot", "-isystem", "-isystem-after", "-ivfsoverlay", "-iwithprefix", "-iwithprefixbefore", "-iwithsysroot",
    "-mllvm", "-resource-dir", "-rpath", "-target",
];

/// No code is generated under these, so clang can do it all.
#[rustfmt::skip]
pub const WITHOUT_CODE: &[&str] = &[
    "-E", "-M", "-MM", "-###", "-fsyntax-only", "--analyze", "--version", "-dumpmachine", "-dumpversion",
    "-print-*", "--print-*",
];

/// Each promises something that Candor does not do.
pub const REFUSED: &[(&[&str], &str)] = &[
    (&["-fsanitize=*", "-fsanitize-coverage=*"], "Candor has no sanitizers"),
    (
        &["--coverage", "-coverage", "-ftest-coverage", "-fprofile-arcs", "-fcoverage-mapping"],
        "Candor does not measure coverage",
    ),
    (
        &["-p", "-pg", "-fprofile-generate*", "-fprofile-instr-generate*", "-fcs-profile-generate*"],
        "Candor does not instrument code for profiling; `perf` works",
    ),
    (
        &["-finstrument-function*", "-fxray-instrument", "-fpatchable-function-entry=*", "-mfentry"],
        "Candor does not instrument functions",
    ),
    (
        &["-mretpoline*", "-mspeculative-load-hardening", "-mharden-sls=*", "-mlvi-*", "-mfunction-return=thunk*"],
        "Candor does not harden code against speculation",
    ),
    (&["-fzero-call-used-regs=used*", "-fzero-call-used-regs=all*"], "Candor does not clear registers"),
    (&["-fsplit-stack", "-fstack-usage", "-fstack-size-section"], "Candor neither splits nor measures stacks"),
    (
        &["-mno-sse", "-mno-sse2", "-mno-80387", "-mno-x87", "-msoft-float", "-mgeneral-regs-only", "-ffixed-*"],
        "Candor cannot leave registers unused",
    ),
    (&["-mcmodel=medium", "-mcmodel=large", "-mcmodel=kernel"], "Candor has only the small code model"),
    (&["-m16", "-m32", "-mx32"], "Candor compiles x86 only for 64 bits"),
    (&["-mstackrealign", "-mstack-alignment=*"], "Candor keeps the stack aligned as the ABI says"),
    (&["-mstack-protector-guard*"], "Candor reads the stack guard only from its usual place"),
    (&["-femulated-tls"], "Candor has only native thread-local storage"),
];

/// Each only tunes, so the build works without it.
pub const IGNORED: &[(&[&str], &str)] = &[
    (&["-flto", "-flto=*", "-ffat-lto-objects", "-fwhole-program-vtables"], "Candor optimises one file at a time"),
    (&["-gsplit-dwarf*", "-gz", "-gz=zlib", "-gz=zstd", "-gdwarf64"], "Candor writes plain DWARF into the object"),
    (&["-fprofile-use*", "-fprofile-instr-use*", "-fprofile-sample-use*"], "Candor does not read profiles"),
    (&["-save-temps*", "--save-temps*"], "Candor makes no temporary files"),
    (&["-masm=intel"], "Candor reads and writes AT&T syntax"),
    (EXTENSIONS, "Candor uses only the base instruction set"),
];

/// Left out, so that no feature macro invites an intrinsic that Candor lacks.
#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "-msse3", "-mssse3", "-msse4*", "-mavx*", "-mfma*", "-mf16c", "-mbmi*", "-mlzcnt", "-mpopcnt", "-maes", "-mvaes",
    "-mpclmul", "-mvpclmulqdq", "-msha", "-mcrc", "-mcrc32", "-mgfni", "-madx", "-mmovbe", "-mrdrnd", "-mrdseed", "-mxop",
];

/// Code for the base instruction set runs on whatever processor these name.
pub const PROCESSORS: &[&str] = &["-march=*", "-mtune=*"];

pub fn matches(patterns: &[&str], flag: &str) -> bool {
    patterns.iter().any(|pattern| pattern.strip_suffix('*').map_or(flag == *pattern, |start| flag.starts_with(start)))
}

pub fn reason(table: &[(&[&str], &'static str)], flag: &str) -> Option<&'static str> {
    table.iter().find(|(patterns, _)| matches(patterns, flag)).map(|entry| entry.1)
}
