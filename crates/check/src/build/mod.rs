//! Builds the program: twice as the reference, and once with each compiler under test.

mod expose;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Args;
use crate::parallel::try_map;
use crate::target::Target;
use expose::{Layout, expose};

const LAYOUTS: [Layout; 2] = [Layout::Plain, Layout::Shuffled];

/// A compiler and its flags.
pub struct Compiler {
    pub program: PathBuf,
    pub flags: Vec<String>,
}

/// A linked program.
pub struct Executable {
    /// The compiler that made it.
    pub title: String,
    pub path: PathBuf,
    pub image: Vec<u8>,
}

pub struct Builder<'a> {
    pub args: &'a Args,
    pub target: &'static Target,
    pub reference: Compiler,
    pub tested: Vec<Compiler>,
    pub directory: &'a Path,
}

#[derive(Clone, Copy)]
enum Build {
    Reference(Layout),
    Tested(usize),
}

impl Compiler {
    pub fn parse(command: &str) -> Result<Self> {
        let words = shlex::split(command).with_context(|| format!("--cc `{command}` has an unclosed quote"))?;
        let (program, flags) = words.split_first().context("--cc names no compiler")?;
        Ok(Compiler { program: program.into(), flags: flags.to_vec() })
    }

    /// The command without the compiler's directory.
    fn title(&self) -> String {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        [&[name], &self.flags[..]].concat().join(" ")
    }
}

impl Builder<'_> {
    /// Compiles every build, and links those under test.
    pub fn build(&self) -> Result<Vec<Executable>> {
        let flags = self.source_flags()?;
        let files: Vec<usize> = (0..self.args.files.len()).collect();
        try_map(&files, |&file| self.translate(file, &flags))?;
        let tested: Vec<Build> = (0..self.tested.len()).map(Build::Tested).collect();
        let builds = tested.iter().copied().chain(LAYOUTS.map(Build::Reference));
        let jobs: Vec<_> = builds.flat_map(|build| files.iter().map(move |&file| (build, file))).collect();
        try_map(&jobs, |&(build, file)| self.compile(build, file, &flags))?;
        try_map(&tested, |&build| self.link(build, self.command(build), self.path(build, "program")))
    }

    /// Links each layout of the reference, with its code and data at addresses that depend on the round.
    pub fn link_references(&self, round: usize) -> Result<Vec<Executable>> {
        let runtime = self.directory.join("runtime.c");
        fs::write(&runtime, include_str!("runtime.c"))?;
        try_map(&LAYOUTS, |&layout| {
            let build = Build::Reference(layout);
            let shift = 1 + 0x133 * (2 * round + layout as usize).pow(2);
            let mut command = self.command(build);
            command.args(["-fPIE", &format!("-DSHIFT={shift}")]).arg(&runtime);
            command.args(self.target.has_musl().then_some("-Wl,--wrap=malloc,--wrap=realloc,--wrap=free"));
            // This changes the upper bits of addresses too.
            command.args((layout == Layout::Shuffled && !self.target.is_emulated()).then_some("-no-pie"));
            self.link(build, command, self.path(build, format_args!("program{round}")))
        })
    }

    /// The flags that every compiler needs to read the source.
    fn source_flags(&self) -> Result<Vec<OsString>> {
        let mut flags: Vec<OsString> = vec!["-g".into(), "-w".into()];
        flags.extend(self.args.include.iter().map(|directory| joined("-I", directory)));
        flags.extend(self.args.define.iter().map(|definition| joined("-D", definition)));
        for more in &self.args.cflags {
            let words = shlex::split(more).with_context(|| format!("--cflags `{more}` has an unclosed quote"))?;
            flags.extend(words.into_iter().map(OsString::from));
        }
        Ok(flags)
    }

    fn compiler(&self, build: Build) -> &Compiler {
        match build {
            Build::Reference(_) => &self.reference,
            Build::Tested(number) => &self.tested[number],
        }
    }

    fn command(&self, build: Build) -> Command {
        let Compiler { program, flags } = self.compiler(build);
        let mut command = Command::new(program);
        // A cross compiler that is named after its target takes no `--target`.
        let is_cross = program.file_name().is_some_and(|name| name.to_string_lossy().starts_with(self.target.triple));
        command.args((self.target.is_emulated() && !is_cross).then(|| format!("--target={}", self.target.triple)));
        command.args(&self.args.target_flags).args(flags);
        command
    }

    fn path(&self, build: Build, name: impl std::fmt::Display) -> PathBuf {
        self.directory.join(match build {
            Build::Reference(layout) => format!("reference{}-{name}", layout as usize),
            Build::Tested(number) => format!("tested{number}-{name}"),
        })
    }

    /// Runs clang's front end, and writes the IR of each layout.
    fn translate(&self, file: usize, flags: &[OsString]) -> Result<()> {
        let source = &self.args.files[file];
        fs::metadata(source).with_context(|| format!("cannot read {}", source.display()))?;
        ensure!(source.extension().is_some_and(|ending| ending == "c"), "{} is not a `.c` file", source.display());
        let mut clang = self.command(Build::Reference(Layout::Plain));
        clang.args(flags).args(["-fPIE", "-S", "-emit-llvm", "-o", "-"]).arg(source);
        let ir = String::from_utf8(execute(&mut clang)?)?;
        for layout in LAYOUTS {
            fs::write(self.path(Build::Reference(layout), format_args!("{file}.ll")), expose(&ir, layout))?;
        }
        Ok(())
    }

    fn compile(&self, build: Build, file: usize, flags: &[OsString]) -> Result<()> {
        let mut command = self.command(build);
        match build {
            Build::Reference(_) => command.args(["-g", "-fPIE"]).arg(self.path(build, format_args!("{file}.ll"))),
            Build::Tested(_) => command.args(flags).arg(&self.args.files[file]),
        };
        execute(command.args(["-c", "-o"]).arg(self.path(build, format_args!("{file}.o")))).map(drop)
    }

    fn link(&self, build: Build, mut command: Command, path: PathBuf) -> Result<Executable> {
        command.args((0..self.args.files.len()).map(|file| self.path(build, format_args!("{file}.o"))));
        command.args(self.target.is_emulated().then_some("-static"));
        command.args(self.args.library_path.iter().map(|directory| joined("-L", directory)));
        command.args(self.args.library.iter().map(|library| joined("-l", library)));
        execute(command.args(["-lm", "-o"]).arg(&path))?;
        let title = self.compiler(build).title();
        let image = fs::read(&path).with_context(|| format!("`{title}` made no program"))?;
        Ok(Executable { title, path, image })
    }
}

fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    [flag.as_ref(), value.as_ref()].into_iter().collect()
}

/// Runs a compiler, and returns its standard output.
fn execute(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run `{name}`"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{name}` failed ({}):\n{}", output.status, errors.trim_end());
    Ok(output.stdout)
}
