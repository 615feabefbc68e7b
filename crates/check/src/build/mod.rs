//! Builds the program: twice as the reference, and once with each compiler under test.

mod expose;
mod library;
pub mod plan;
mod product;
mod rust;

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::Args;
use crate::language::Language;
use crate::parallel::try_map;
use crate::patience::supervise;
use crate::project::without_outputs;
use crate::target::Target;
use expose::{Layout, expose, forced_tail_callers};
use library::Library;
use plan::{Link, Plan, Word, absolute, joined};
use product::Linked;
pub use product::{Build, Built};

const LAYOUTS: [Layout; 2] = [Layout::Plain, Layout::Shuffled];

/// A compiler and its flags.
pub struct Compiler {
    pub program: PathBuf,
    pub flags: Vec<String>,
}

pub struct Builder<'a> {
    pub args: &'a Args,
    pub target: &'static Target,
    pub tested: Vec<Compiler>,
    pub plan: Plan,
    /// The reference has no frames of these functions to compare with rebuilt ones.
    pub forced_tail_callers: Vec<String>,
    pub library: Library,
    reference: Compiler,
    directory: PathBuf,
    /// What the command line adds to each source's flags.
    flags: Vec<OsString>,
    /// Each source's canonical path.
    paths: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
enum Maker {
    Reference(Layout),
    Tested(usize),
}

impl Compiler {
    pub fn parse(command: &str) -> Result<Self> {
        let words = shlex::split(command).with_context(|| format!("--cc `{command}` has an unclosed quote"))?;
        let (program, flags) = words.split_first().context("--cc names no compiler")?;
        let program = if program.contains('/') { absolute(program.as_ref()) } else { program.into() };
        Ok(Compiler { program, flags: flags.to_vec() })
    }

    /// The command without the compiler's directory.
    pub fn title(&self) -> String {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        [&[name], &self.flags[..]].concat().join(" ")
    }
}

impl<'a> Builder<'a> {
    pub fn new(args: &'a Args, plan: Plan, clang: &Path, tested: Vec<Compiler>, directory: &Path) -> Result<Self> {
        let split =
            |more: &String| shlex::split(more).with_context(|| format!("--cflags `{more}` has an unclosed quote"));
        let more = args.cflags.iter().map(split).collect::<Result<Vec<_>>>()?.concat();
        let mut flags = if plan.is_rust() { rust::flags(more.iter()) } else { vec!["-g".into(), "-w".into()] };
        flags.extend(
            args.include.iter().map(|it| joined("-I", if args.is_project() { absolute(it) } else { it.clone() })),
        );
        flags.extend(args.define.iter().map(|definition| joined("-D", definition)));
        flags.extend(without_outputs(&Vec::from_iter(more.into_iter().map(OsString::from))));
        let reference = Compiler { program: clang.into(), flags: vec!["-O0".into()] };
        let paths = plan.sources.iter().map(plan::Source::path).collect::<Result<_>>()?;
        let (target, directory) = (Target::named(args.target.as_deref())?, directory.canonicalize()?);
        let (forced_tail_callers, library) = (Vec::new(), Library::new(plan.is_rust()));
        Ok(Builder { args, target, tested, plan, forced_tail_callers, library, reference, directory, flags, paths })
    }

    /// The number of the source that has a canonical path.
    pub fn source_at(&self, path: &Path) -> Option<usize> {
        self.paths.iter().position(|known| known == path)
    }

    /// Compiles every build, and links those under test.
    pub fn build(&mut self) -> Result<Vec<Build>> {
        let sources: Vec<usize> = (0..self.plan.sources.len()).collect();
        self.forced_tail_callers = try_map(&sources, |&source| self.translate(source))?.concat();
        let has_library = |&source: &usize| self.plan.sources[source].language() == Language::Cxx;
        let preprocess = |&source: &usize| Ok((source, self.front_end(source, &["-E"])?));
        for (source, text) in try_map(&Vec::from_iter(sources.iter().copied().filter(has_library)), preprocess)? {
            self.library.add_system_headers(&text, &self.plan.sources[source].directory);
        }
        let tested: Vec<Maker> = (0..self.tested.len()).map(Maker::Tested).collect();
        let makers = tested.iter().copied().chain(LAYOUTS.map(Maker::Reference));
        let jobs: Vec<_> = makers.flat_map(|maker| sources.iter().map(move |&source| (maker, source))).collect();
        try_map(&jobs, |&(maker, source)| self.compile(maker, source))?;
        try_map(&tested, |&maker| self.link(maker, "program", &[], |source| self.object(maker, source)))
    }

    /// Links each layout of the reference, with its code and data at addresses that depend on the round.
    pub fn link_references(&self, round: usize) -> Result<Vec<Build>> {
        let source = self.directory.join("runtime.c");
        fs::write(&source, include_str!("runtime.c"))?;
        try_map(&LAYOUTS, |&layout| {
            let maker = Maker::Reference(layout);
            let (runtime, shift) = (self.path(maker, "runtime.o"), 1 + 0x133 * (2 * round + layout as usize).pow(2));
            let mut compiler = self.command(maker);
            self.execute(compiler.args(["-fPIC", &format!("-DSHIFT={shift}"), "-c", "-o"]).args([&runtime, &source]))?;
            // This changes the upper bits of addresses too.
            let is_fixed = layout == Layout::Shuffled && !self.target.is_emulated() && !self.args.is_project();
            let name = format!("program{round}");
            if self.plan.is_rust() {
                let path = self.path(maker, name);
                self.execute(self.link_crate([&runtime, &self.object(maker, 0)], is_fixed)?.arg("-o").arg(&path))?;
                return Build::of_program(rust::reference().title(), true, path);
            }
            let mut first = vec![runtime.into()];
            first.extend(self.target.has_musl().then(|| "-Wl,--wrap=malloc,--wrap=realloc,--wrap=free".into()));
            first.extend(is_fixed.then(|| "-no-pie".into()));
            self.link(maker, &name, &first, |source| self.object(maker, source))
        })
    }

    /// Compiles one source again with more flags, and gives what the compiler says.
    pub fn recompile(&self, compiler: usize, source: usize, flags: &[String]) -> Result<String> {
        let maker = Maker::Tested(compiler);
        let mut command = self.compile_command(compiler, source);
        let output = self.execute(command.args(flags).arg("-o").arg(self.path(maker, "variant.o")))?;
        Ok(String::from_utf8_lossy(&output.stderr).into_owned())
    }

    /// Links a tested build, with the object of the last [`Builder::recompile`].
    pub fn relink(&self, compiler: usize, changed: usize) -> Result<Build> {
        let maker = Maker::Tested(compiler);
        let object =
            |source| if source == changed { self.path(maker, "variant.o") } else { self.object(maker, source) };
        self.link(maker, "variant", &[], object)
    }

    /// It lacks only `-o`.
    pub fn compile_command(&self, compiler: usize, source: usize) -> Command {
        let mut command = self.source_command(Maker::Tested(compiler), source, &[]);
        command.args((!self.plan.is_rust()).then_some("-c"));
        command
    }

    /// One command that builds a program whose files are all on the command line. It lacks only `-o`.
    pub fn whole_command(&self, compiler: usize) -> Command {
        let mut command = self.command(Maker::Tested(compiler));
        command.args(&self.flags).args(self.plan.links[0].words.iter().map(|word| match word {
            Word::Text(text) => text.as_os_str(),
            Word::Object(source) => self.plan.sources[*source].name.as_os_str(),
        }));
        command
    }

    fn compiler(&self, maker: Maker) -> &Compiler {
        match maker {
            Maker::Reference(_) => &self.reference,
            Maker::Tested(number) => &self.tested[number],
        }
    }

    fn command(&self, maker: Maker) -> Command {
        let Compiler { program, flags } = self.compiler(maker);
        let mut command = Command::new(program);
        // A cross compiler that is named after its target takes no `--target`.
        let is_cross = program.file_name().is_some_and(|name| name.to_string_lossy().starts_with(self.target.triple));
        command.args((self.target.is_emulated() && !is_cross).then(|| format!("--target={}", self.target.triple)));
        command.args(&self.args.target_flags).args(flags);
        command
    }

    fn source_command(&self, maker: Maker, source: usize, defaults: &[&str]) -> Command {
        let (source, mut command) = (&self.plan.sources[source], self.command(maker));
        let shared = self.flags.iter().filter(|flag| source.language().takes(&flag.to_string_lossy()));
        command.current_dir(&source.directory).args(defaults).args(&source.flags).args(shared).arg(&source.name);
        command
    }

    fn path(&self, maker: Maker, name: impl std::fmt::Display) -> PathBuf {
        self.directory.join(match maker {
            Maker::Reference(layout) => format!("reference{}-{name}", layout as usize),
            Maker::Tested(number) => format!("tested{number}-{name}"),
        })
    }

    fn object(&self, maker: Maker, source: usize) -> PathBuf {
        self.path(maker, format_args!("{source}.o"))
    }

    /// What the reference's clang prints of a source.
    fn front_end(&self, source: usize, flags: &[&str]) -> Result<String> {
        let mut clang = self.source_command(Maker::Reference(Layout::Plain), source, &["-fPIE"]);
        Ok(String::from_utf8_lossy(&self.execute(clang.args(flags).args(["-o", "-"]))?.stdout).into_owned())
    }

    /// Writes the IR of each layout. Gives the source's forced tail callers.
    fn translate(&self, source: usize) -> Result<Vec<String>> {
        let language = self.plan.sources[source].language();
        let ir = match language {
            Language::Rust => self.translate_crate()?,
            Language::C | Language::Cxx => self.front_end(source, &["-S", "-emit-llvm"])?,
        };
        for layout in LAYOUTS {
            let path = self.object(Maker::Reference(layout), source).with_extension("ll");
            fs::write(path, expose(&ir, language, layout))?;
        }
        Ok(forced_tail_callers(&ir))
    }

    fn compile(&self, maker: Maker, source: usize) -> Result<()> {
        let object = self.object(maker, source);
        let mut command = match maker {
            Maker::Tested(compiler) => self.compile_command(compiler, source),
            Maker::Reference(_) => {
                let mut command = self.command(maker);
                command.args(["-g", "-fPIC", "-c"]).arg(object.with_extension("ll"));
                command
            }
        };
        self.execute(command.arg("-o").arg(object)).map(drop)
    }

    fn link(&self, maker: Maker, name: &str, first: &[OsString], object: impl Fn(usize) -> PathBuf) -> Result<Build> {
        let title = self.compiler(maker).title();
        if self.plan.is_rust() {
            return Build::of_program(title, false, object(0));
        }
        let link = |(number, Link { directory, linker, words, home }): (usize, &Link)| {
            let path = self.path(maker, format_args!("{name}-{number}"));
            let mut command = linker.as_ref().map_or_else(|| self.command(maker), Command::new);
            command.args(self.flags.iter().filter(|flag| flag.to_string_lossy().starts_with("-stdlib=")));
            command.current_dir(directory).args(first).args(words.iter().map(|word| match word {
                Word::Text(text) => text.clone(),
                Word::Object(source) => object(*source).into(),
            }));
            self.execute(command.arg("-o").arg(&path))?;
            let image = fs::read(&path).with_context(|| format!("`{title}` made no program"))?;
            Ok(Linked { path, home: home.clone(), image })
        };
        let files = self.plan.links.iter().enumerate().map(link).collect::<Result<_>>()?;
        Ok(Build { title, is_reference: matches!(maker, Maker::Reference(_)), files })
    }

    /// Runs a compiler, which must succeed.
    pub fn execute(&self, command: &mut Command) -> Result<Output> {
        let name = format!("`{}`", command.get_program().display());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let child = command.spawn().with_context(|| format!("cannot run {name}"))?;
        let group = Pid::from_raw(child.id() as i32);
        let kill = || _ = killpg(group, Signal::SIGKILL);
        let output = supervise(&name, self.args.timeout, kill, || Ok(child.wait_with_output()?))?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{name} failed ({}):\n{}", output.status, errors.trim_end());
        Ok(output)
    }
}
