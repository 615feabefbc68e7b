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

pub struct Executables {
    /// One for each layout.
    pub references: Vec<PathBuf>,
    pub tested: Vec<PathBuf>,
}

pub struct Builder<'a> {
    pub args: &'a Args,
    pub target: &'static Target,
    pub clang: &'a Path,
    pub tested: &'a [Compiler],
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
    pub fn title(&self) -> String {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        [&[name], &self.flags[..]].concat().join(" ")
    }
}

impl Builder<'_> {
    pub fn build(&self) -> Result<Executables> {
        let flags = self.source_flags()?;
        let files: Vec<usize> = (0..self.args.files.len()).collect();
        try_map(&files, |&file| self.translate(file, &flags))?;
        let tested = (0..self.tested.len()).map(Build::Tested);
        let builds: Vec<Build> = tested.chain(LAYOUTS.map(Build::Reference)).collect();
        let jobs: Vec<_> = builds.iter().flat_map(|&build| files.iter().map(move |&file| (build, file))).collect();
        try_map(&jobs, |&(build, file)| self.compile(build, file, &flags))?;
        let runtime = self.runtime()?;
        let mut tested = try_map(&builds, |&build| self.link(build, &runtime))?;
        Ok(Executables { references: tested.split_off(self.tested.len()), tested })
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

    fn command(&self, build: Build) -> Command {
        let (program, flags) = match build {
            Build::Reference(_) => (self.clang, &[][..]),
            Build::Tested(number) => (&*self.tested[number].program, &self.tested[number].flags[..]),
        };
        let mut command = Command::new(program);
        // A cross compiler that is named after its target takes no `--target`.
        let is_cross = program.file_name().is_some_and(|name| name.to_string_lossy().starts_with(self.target.triple));
        command.args((self.target.is_emulated() && !is_cross).then(|| format!("--target={}", self.target.triple)));
        command.args(flags);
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
        clang.args(flags).args(["-O0", "-fPIE", "-S", "-emit-llvm", "-o", "-"]).arg(source);
        let ir = String::from_utf8(execute(&mut clang)?)?;
        for layout in LAYOUTS {
            fs::write(self.path(Build::Reference(layout), format_args!("{file}.ll")), expose(&ir, layout))?;
        }
        Ok(())
    }

    fn compile(&self, build: Build, file: usize, flags: &[OsString]) -> Result<()> {
        let mut command = self.command(build);
        match build {
            Build::Reference(_) => {
                command.args(["-O0", "-g", "-fPIE"]).arg(self.path(build, format_args!("{file}.ll")))
            }
            Build::Tested(_) => command.args(flags).arg(&self.args.files[file]),
        };
        execute(command.args(["-c", "-o"]).arg(self.path(build, format_args!("{file}.o")))).map(drop)
    }

    fn runtime(&self) -> Result<PathBuf> {
        let (source, object) = (self.directory.join("runtime.c"), self.directory.join("runtime.o"));
        fs::write(&source, include_str!("runtime.c"))?;
        let mut clang = self.command(Build::Reference(Layout::Plain));
        execute(clang.args(["-fPIE", "-c", "-o"]).args([&object, &source]))?;
        Ok(object)
    }

    fn link(&self, build: Build, runtime: &Path) -> Result<PathBuf> {
        let executable = self.path(build, "program");
        let mut command = self.command(build);
        command.args((0..self.args.files.len()).map(|file| self.path(build, format_args!("{file}.o"))));
        command.args(matches!(build, Build::Reference(_)).then_some(runtime));
        match build {
            _ if self.target.is_emulated() => command.arg("-static"),
            // This changes the upper bits of addresses too.
            Build::Reference(Layout::Shuffled) => command.arg("-no-pie"),
            _ => &mut command,
        };
        command.args(self.args.library_path.iter().map(|directory| joined("-L", directory)));
        command.args(self.args.library.iter().map(|library| joined("-l", library)));
        execute(command.args(["-lm", "-o"]).arg(&executable))?;
        Ok(executable)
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
