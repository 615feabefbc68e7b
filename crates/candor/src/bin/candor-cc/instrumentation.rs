//! Sanitizers, coverage and profiling: what the flags come to, and whether Candor does it.
//!
//! The flags name groups, imply each other and cancel each other. clang's driver sorts that out, and `-###` shows the
//! result as the flags of its compiler proper.

use crate::arguments::{Argument, Flag, Goal, Input, Invocation};
use crate::flags::{self, Patterns};
use crate::front_end;
use anyhow::{Context, Result, bail, ensure};
use candor::Level;
use candor::instrumentation::{EdgeCoverage, FakeStack, Gcov, Granularity, Settings};
use driver::Clang;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// The front end does all of these but the first three, or they need only a library.
const SANITIZERS: Patterns = Patterns(
    "address thread local-bounds leak fuzzer fuzzer-no-link scudo alignment array-bounds bool builtin enum float-* function
     implicit-* integer-divide-by-zero nonnull-attribute null nullability-* object-size pointer-overflow return
     returns-nonnull-attribute shift-* signed-integer-overflow unreachable unsigned-* vla-bound vptr",
);

/// The first clang whose run-time library reads the records of source-based coverage that Candor writes.
const PROFILE_FORMAT: u32 = 19;

/// The first clang in which `local-bounds` can do anything but trap.
const LOCAL_BOUNDS_HANDLER: u32 = 20;

const NOTES_FILE: &str = "-coverage-notes-file";
const DATA_FILE: &str = "-coverage-data-file";

/// One of the commands that clang would run.
#[derive(Default)]
struct Job(Vec<OsString>);

/// Completes the invocation, or refuses it.
pub fn configure(clang: &Clang, invocation: &mut Invocation) -> Result<()> {
    if !invocation.has(flags::INSTRUMENTING.0) || invocation.goal == Goal::NoCode {
        return Ok(());
    }
    let source = ["-x", if invocation.has_cxx() { "c++" } else { "c" }, "/dev/null"].map(OsStr::new);
    let jobs = jobs(clang, invocation, &source)?;
    // Without any, clang has found a fault, and will say so.
    let Some(compiler) = jobs.first() else { return Ok(()) };
    let version = clang.major_version;
    let settings = settings(compiler, version)?;
    ensure!(
        !compiler.has("-fprofile-instrument=clang") || version >= PROFILE_FORMAT,
        "`-fprofile-instr-generate` is not supported with clang {version}: it needs {PROFILE_FORMAT} or later"
    );
    if invocation.goal == Goal::Program {
        jobs.iter().try_for_each(|job| find_libraries(job, version))?;
    }

    let flag = |text: &str| Argument::Flag(Flag::from(OsString::from(text)));
    // clang is asked for the IR of `-O2`, but the reports are to be those of `-O0`.
    if invocation.options.level == Level::Debug && compiler.value("-fsanitize").is_some() {
        invocation.arguments.insert(0, flag("-fno-omit-frame-pointer"));
        if !invocation.has("-fsanitize=*object-size*") {
            invocation.arguments.push(flag("-fno-sanitize=object-size"));
        }
    }
    invocation.checks_scopes = compiler.has("-fsanitize-address-use-after-scope");
    invocation.options.instrumentation = settings;
    Ok(())
}

/// Names gcov's data file for this source in the settings, and gives the place for its notes.
pub fn name_gcov_files(
    clang: &Clang,
    invocation: &Invocation,
    input: &Input,
    settings: &mut Settings,
) -> Result<Option<PathBuf>> {
    let Some(gcov) = &mut settings.gcov else { return Ok(None) };
    let compiler = jobs(clang, invocation, &input.words())?.into_iter().next().unwrap_or_default();
    gcov.data_path = compiler.value(DATA_FILE).map(PathBuf::from);
    Ok(compiler.value(NOTES_FILE).map(PathBuf::from))
}

/// Keeps the front end from naming gcov's files in the IR, after its own output.
pub fn flags_without_gcov() -> impl Iterator<Item = String> {
    [NOTES_FILE, DATA_FILE].into_iter().flat_map(|flag| ["-Xclang".to_owned(), format!("{flag}=")])
}

fn jobs(clang: &Clang, invocation: &Invocation, source: &[&OsStr]) -> Result<Vec<Job>> {
    let mut command = clang.command();
    command.args(front_end::language_flags(clang, invocation.options.level)).args(invocation.passed_on());
    command.args(["-###", "-Qunused-arguments"]).args((invocation.goal != Goal::Program).then_some("-c"));
    command.args(invocation.output.iter().flat_map(|output| ["-o".as_ref(), output.as_path()])).args(source);
    let output = command.output().with_context(|| format!("cannot run {}", clang.path.display()))?;
    let lines = output.stderr.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b" \""));
    let job = |line| Some(Job(shlex::bytes::split(line)?.into_iter().map(OsString::from_vec).collect()));
    Ok(lines.filter_map(job).collect())
}

fn settings(compiler: &Job, version: u32) -> Result<Settings> {
    let list = |flag| compiler.value(flag).unwrap_or_default().to_string_lossy();
    let (sanitizers, recovering) = (list("-fsanitize"), list("-fsanitize-recover"));
    let includes = |list: &str, name| list.split(',').any(|each| each == name);
    if let Some(name) = sanitizers.split_terminator(',').find(|name| !SANITIZERS.matches(name)) {
        bail!("`-fsanitize={name}` is not supported: Candor has `address`, `leak`, `thread`, `undefined` and `fuzzer`");
    }
    let local_bounds = includes(&sanitizers, "local-bounds");
    let reports = version >= LOCAL_BOUNDS_HANDLER && !includes(&list("-fsanitize-trap"), "local-bounds");
    ensure!(!(local_bounds && reports), "`-fno-sanitize-trap=local-bounds` is not supported: that check only traps");
    Ok(Settings {
        address: includes(&sanitizers, "address"),
        address_recovers: includes(&recovering, "address"),
        fake_stack: match &*list("-fsanitize-address-use-after-return") {
            "never" => FakeStack::Never,
            "always" => FakeStack::Always,
            _ => FakeStack::Runtime,
        },
        thread: includes(&sanitizers, "thread"),
        local_bounds,
        gcov: compiler.value(NOTES_FILE).or(compiler.value(DATA_FILE)).map(|_| Gcov::default()),
        profile_path: compiler.value("-fprofile-instrument-path").map(PathBuf::from),
        atomic_counters: compiler.has("-fprofile-update=atomic"),
        edges: edge_coverage(compiler)?,
    })
}

fn edge_coverage(compiler: &Job) -> Result<Option<EdgeCoverage>> {
    let mut coverage = None;
    for word in compiler.0.iter().filter_map(|word| word.to_str()?.strip_prefix("-fsanitize-coverage-")) {
        let coverage: &mut EdgeCoverage = coverage.get_or_insert_default();
        match word {
            "type=1" => coverage.granularity = Granularity::Function,
            "type=2" => coverage.granularity = Granularity::Block,
            "type=3" => coverage.granularity = Granularity::Edge,
            "no-prune" => coverage.no_prune = true,
            "trace-pc" => coverage.trace_pc = true,
            "trace-pc-guard" => coverage.trace_pc_guard = true,
            "inline-8bit-counters" => coverage.inline_8bit_counters = true,
            "inline-bool-flag" => coverage.inline_bool_flag = true,
            "pc-table" => coverage.pc_table = true,
            "indirect-calls" => coverage.indirect_calls = true,
            "trace-cmp" => coverage.trace_cmp = true,
            "trace-div" => coverage.trace_div = true,
            "stack-depth" => coverage.stack_depth = true,
            _ => bail!("`-fsanitize-coverage={word}` is not supported"),
        }
    }
    // Asked only where to count, clang counts with guards.
    if let Some(it) = &mut coverage {
        it.trace_pc_guard |= !(it.trace_pc || it.inline_8bit_counters || it.inline_bool_flag || it.stack_depth);
    }
    Ok(coverage)
}

/// The linker would name only the file.
fn find_libraries(linker: &Job, version: u32) -> Result<()> {
    let is_library = |path: &&Path| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libclang_rt."));
    let files = linker.0.iter().filter(|word| !word.as_bytes().starts_with(b"-"));
    let Some(missing) = files.map(Path::new).filter(is_library).find(|path| !path.exists()) else { return Ok(()) };
    let architecture = if missing.to_string_lossy().contains("aarch64") { ":arm64" } else { "" };
    bail!(
        "clang's run-time library {} is missing: install it (on Debian, `sudo apt install libclang-rt-{version}-dev{architecture}`)",
        missing.display()
    )
}

impl Job {
    fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    /// What follows the flag's last use, be it after `=` or as the next word.
    fn value(&self, flag: &str) -> Option<&OsStr> {
        self.0.iter().enumerate().rev().find_map(|(at, word)| match word.as_bytes().strip_prefix(flag.as_bytes())? {
            [] => self.0.get(at + 1).map(OsString::as_os_str),
            rest => rest.strip_prefix(b"=").map(OsStr::from_bytes),
        })
    }
}
