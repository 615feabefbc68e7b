//! Carries out an invocation: each source to an object or to assembly, then the link.

use crate::arguments::{Argument, Goal, Input, Invocation, Language};
use crate::front_end;
use crate::instrumentation::name_gcov_files;
use crate::library::{self, Headers, IncludeReport, SourceFile};
use crate::warnings::{Severity, severity};
use anyhow::{Context, Result, anyhow, bail, ensure};
use candor::{Compilation, Level, Options, Output, Warning};
use driver::files::{self, Scratch};
use driver::{Clang, Jobs, say};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

pub struct Build<'a> {
    pub invocation: &'a Invocation,
    pub clang: &'a Clang,
    pub jobs: &'a Jobs,
}

impl Build<'_> {
    pub fn run(&self) -> Result<ExitCode> {
        let invocation = self.invocation;
        if invocation.goal == Goal::NoCode || invocation.inputs().all(|input| input.language == Language::Header) {
            return self.leave_to_clang();
        }
        for input in invocation.inputs() {
            let name = input.path.display();
            ensure!(
                input.language != Language::Other,
                "{name}: Candor compiles only C, C++, textual LLVM IR and assembly"
            );
            ensure!(input.language == Language::C || !invocation.wants_ir, "{name}: `-emit-llvm` takes only C and C++");
            ensure!(input.language != Language::Header, "{name}: precompile headers in a command of their own");
            invocation.output.iter().try_for_each(|output| files::keep_apart(&input.path, output))?;
        }
        if invocation.goal == Goal::Program { self.link() } else { self.compile_each() }
    }

    fn leave_to_clang(&self) -> Result<ExitCode> {
        let invocation = self.invocation;
        let mut command = self.clang.command();
        let has_inputs = invocation.inputs().next().is_some();
        if has_inputs {
            command.args(front_end::language_flags(self.clang, invocation.options.level));
        }
        command.args(invocation.passed_on()).args(invocation.inputs().flat_map(Input::words));
        command.args(invocation.output.iter().flat_map(|output| ["-o".as_ref(), output.as_path()]));
        if !invocation.has("--version") {
            return self.hand_over(command);
        }
        // Build systems take the first version that they see for that of the language's front end.
        let Some(mut text) = self.output_of(command)? else { return Ok(ExitCode::FAILURE) };
        text.extend(format!("Back end: Candor {}\n", env!("CARGO_PKG_VERSION")).bytes());
        files::write("-".as_ref(), &text).map(|()| ExitCode::SUCCESS)
    }

    fn compile_each(&self) -> Result<ExitCode> {
        let invocation = self.invocation;
        let (unused, sources): (Vec<_>, Vec<_>) = invocation.inputs().partition(|it| it.language == Language::Linkable);
        for input in unused {
            ensure!(input.path != Path::new("-"), "standard input needs `-x c` or `-E`");
            input.path.metadata().with_context(|| format!("cannot read {}", input.path.display()))?;
            say!("candor-cc: warning: {} is unused, since nothing is linked", input.path.display());
        }
        ensure!(sources.len() <= 1 || invocation.output.is_none(), "`-o` cannot name the outputs of several sources");
        let mut status = ExitCode::SUCCESS;
        for input in sources {
            let extension = match invocation.goal {
                Goal::Assembly if invocation.wants_ir => "ll",
                Goal::Assembly => "s",
                _ => "o",
            };
            let output = invocation.output.clone().unwrap_or_else(|| input.renamed(extension));
            files::keep_apart(&input.path, &output)?;
            match self.translate(input) {
                Some(bytes) => files::write(&output, &bytes).inspect_err(|_| files::remove_stale(&output))?,
                None => {
                    files::remove_stale(&output);
                    status = ExitCode::FAILURE;
                }
            }
        }
        Ok(status)
    }

    fn link(&self) -> Result<ExitCode> {
        let mut command = self.clang.command();
        let (mut objects, mut has_failed) = (Vec::new(), false);
        for argument in &self.invocation.arguments {
            match argument {
                Argument::Flag(flag) => _ = command.args(flag.words()),
                Argument::Input(input) if input.language == Language::Linkable => _ = command.arg(&input.path),
                Argument::Input(input) => match self.translate(input) {
                    Some(object) => _ = command.arg(objects.push_mut((Scratch::new(&object)?, &*input.path)).0.path()),
                    None => has_failed = true,
                },
            }
        }
        if has_failed {
            return Ok(ExitCode::FAILURE);
        }
        command.args(self.invocation.output.iter().flat_map(|output| ["-o".as_ref(), output.as_path()]));
        command.arg("-Qunused-arguments");
        if objects.is_empty() { self.hand_over(command) } else { self.run_linker(command, &objects) }
    }

    /// Passes on the linker's messages, with the name of each source in place of its object's.
    fn run_linker(&self, mut command: Command, objects: &[(Scratch, &Path)]) -> Result<ExitCode> {
        self.announce(&command);
        let mut child = command.stderr(Stdio::piped()).spawn().with_context(|| self.failure())?;
        for line in BufReader::new(child.stderr.take().expect("it is piped")).split(b'\n') {
            driver::say_bytes(&[Scratch::rename_in(&line?, objects), vec![b'\n']].concat());
        }
        let status = child.wait()?;
        ensure!(status.code().is_some(), "{} ended with {status}", self.clang.path.display());
        Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// An object or assembly; or `None`, once the cause has been reported.
    fn translate(&self, input: &Input) -> Option<Vec<u8>> {
        driver::memory::blame("candor-cc: error", &input.path);
        let result = match input.language {
            Language::Assembly => self.assemble(input),
            Language::LlvmIr => files::read(&input.path).and_then(|ir| {
                let located = |error: candor::Error| {
                    files::located(&input.path, error.line(), error.source_line(), &error.to_string())
                };
                Ok(self.warn(input, self.compile(&ir, self.options(input)).map_err(located)?))
            }),
            _ => self.compile_c(input),
        };
        let finish = |object| self.invocation.finish_object(input, object, input.language != Language::Assembly);
        let result = match result {
            Ok(Some(object)) if self.invocation.goal != Goal::Assembly => finish(object).map(Some),
            other => other,
        };
        result.unwrap_or_else(|error| {
            say!("candor-cc: error: {error:#}");
            None
        })
    }

    fn compile_c(&self, input: &Input) -> Result<Option<Vec<u8>>> {
        let front_end = || front_end::command(self.clang, self.invocation, input);
        let marks_library = self.invocation.options.level == Level::Debug && !self.invocation.debugs_library;
        let ir = if marks_library { self.ir_with_library_marked(input)? } else { self.output_of(front_end())? };
        let Some(ir) = ir else { return Ok(None) };
        if self.invocation.wants_ir {
            return Ok(Some(ir));
        }
        let mut options = self.options(input);
        self.save_temporaries(input, &ir)?;
        let notes_path = name_gcov_files(self.clang, self.invocation, input, &mut options.instrumentation)?;
        let mut result = self.compile(&ir, options.clone());
        if let (Some(path), Ok(Compilation { gcov_notes: Some(notes), .. })) = (notes_path, &result) {
            files::write(&path, notes)?;
        }
        let lacks_line = match &result {
            Ok(compilation) => compilation.warnings.iter().any(|warning| warning.source_line().is_none()),
            Err(error) => error.source_line().is_none(),
        };
        // Only debug information can tell the line. Standard input cannot be read again.
        if lacks_line && !options.debug_info && input.path.is_file() {
            // Its messages have been seen. `-w` would take the limit on frames out of the IR.
            let again = front_end().arg("-g").output().ok().filter(|output| output.status.success());
            options.debug_info = true;
            match (&mut result, again.map(|output| self.compile(&output.stdout, options))) {
                (Ok(first), Some(Ok(second))) => first.warnings = second.warnings,
                (Err(first), Some(Err(second))) => *first = second,
                _ => {}
            }
        }
        match result {
            Ok(compilation) => Ok(self.warn(input, compilation)),
            Err(error) => bail!("{}: {error}", place(input, error.source_line())),
        }
    }

    fn ir_with_library_marked(&self, input: &Input) -> Result<Option<Vec<u8>>> {
        // The source may be read twice, which a pipe does not allow.
        let is_pipe = input.path == Path::new("-") || input.path.metadata().is_ok_and(|it| it.file_type().is_fifo());
        let piped = is_pipe.then(|| Scratch::new(&files::read(&input.path)?)).transpose()?;
        let source = piped.as_ref().map_or_else(|| input.path.clone(), Scratch::path);
        let input = &if is_pipe { input.on_standard_input() } else { input.clone() };
        let run = |command| {
            let stdin = if is_pipe { File::open(&source)?.into() } else { Stdio::inherit() };
            self.output_given(command, stdin)
        };
        let report = if input.is_preprocessed() { None } else { IncludeReport::new(self.clang, self.invocation)? };
        let mut front_end = front_end::command(self.clang, self.invocation, input);
        front_end.args(report.iter().flat_map(IncludeReport::flags));
        let Some(ir) = run(front_end)? else { return Ok(None) };
        let system_headers = |wanted: &[&SourceFile]| {
            let prefix_maps = self.invocation.prefix_maps();
            if let Some(headers) = report.and_then(|report| report.system_headers(wanted, &prefix_maps)) {
                return Ok(headers);
            }
            let text = match input.is_preprocessed() {
                true => files::read(&source)?,
                false => run(front_end::preprocessor(self.clang, self.invocation, input))?
                    .with_context(|| format!("cannot preprocess {}", input.path.display()))?,
            };
            Ok(Headers::marked_as_system(&text, &prefix_maps))
        };
        library::mark(ir, system_headers).map(Some)
    }

    fn options(&self, input: &Input) -> Options {
        let mut options = self.invocation.options.clone();
        options.split_dwarf_file = self.invocation.split_dwarf_file(input).map(|it| it.1.display().to_string());
        options.output = if self.invocation.goal == Goal::Assembly { Output::Assembly } else { Output::Object };
        options
    }

    /// The object is not made from these files, so keeping them cannot change it. It is the compilation that reports faults.
    fn save_temporaries(&self, input: &Input, ir: &[u8]) -> Result<()> {
        let invocation = self.invocation;
        if let Some(path) = invocation.temporary(input, if input.is_cxx { "ii" } else { "i" }) {
            let mut command = front_end::command(self.clang, invocation, input);
            command.args(["-E", "-w"]);
            self.output_of(command)?.iter().try_for_each(|text| files::write(&path, text))?;
        }
        invocation.temporary(input, "ll").iter().try_for_each(|path| files::write(path, ir))?;
        if let Some(path) = invocation.temporary(input, "s").filter(|_| invocation.goal != Goal::Assembly) {
            let mut options = self.options(input);
            options.output = Output::Assembly;
            self.compile(ir, options).iter().try_for_each(|text| files::write(&path, &text.bytes))?;
        }
        Ok(())
    }

    /// Prints the warnings, and gives the output unless one of them counts as an error.
    fn warn(&self, input: &Input, compilation: Compilation) -> Option<Vec<u8>> {
        let is_error = |warning: &Warning| severity(self.invocation, warning.group()) == Severity::Error;
        for warning in &compilation.warnings {
            let kind = if is_error(warning) { "error" } else { "warning" };
            say!("candor-cc: {kind}: {}: {warning} [-W{}]", place(input, warning.source_line()), warning.group());
        }
        (!compilation.warnings.iter().any(is_error)).then_some(compilation.bytes)
    }

    fn compile(&self, ir: &[u8], mut options: Options) -> Result<Compilation, candor::Error> {
        let share = self.jobs.take(ir.len());
        options.threads = Some(share.threads);
        let mut compilation = candor::compile_with_warnings(ir, &options)?;
        compilation.warnings.retain(|warning| severity(self.invocation, warning.group()) != Severity::Ignored);
        Ok(compilation)
    }

    /// clang preprocesses if need be, and runs the system's assembler.
    fn assemble(&self, input: &Input) -> Result<Option<Vec<u8>>> {
        let mut command = self.clang.command();
        command
            .args(front_end::language_flags(self.clang, self.invocation.options.level))
            .args(self.invocation.passed_on());
        command.arg("-Qunused-arguments");
        front_end::name_dependencies(&mut command, self.invocation, input);
        if self.invocation.goal == Goal::Assembly {
            command.arg("-E").args(input.words());
            return self.output_of(command);
        }
        let object = Scratch::new(&[])?;
        // binutils has no assembler for Hexagon.
        match self.invocation.is_for_hexagon {
            true => command.args(driver::hexagon::LITERAL_ASSEMBLY.iter().flat_map(|&flag| ["-mllvm", flag])),
            false => command.arg("-fno-integrated-as"),
        };
        command.args(self.invocation.options.intel_syntax.then_some("-Wa,-msyntax=intel,-mmnemonic=intel,-mnaked-reg"));
        command.args(["-c", "-o"]).arg(object.path()).args(input.words());
        self.output_of(command)?.map(|_| files::read(&object.path())).transpose()
    }

    /// `None` if clang fails, and so has said why.
    fn output_of(&self, command: Command) -> Result<Option<Vec<u8>>> {
        self.output_given(command, Stdio::inherit())
    }

    fn output_given(&self, mut command: Command, stdin: Stdio) -> Result<Option<Vec<u8>>> {
        self.announce(&command);
        // Through a pipe, each page that clang writes would wake this process.
        let file = (!Scratch::is_limited()).then(|| Scratch::new(&[])).transpose()?;
        command.stdout(file.as_ref().map_or(Ok(Stdio::piped()), |file| file.writer().map(Stdio::from))?);
        let output = command.stdin(stdin).stderr(Stdio::inherit()).output().with_context(|| self.failure())?;
        let status = output.status;
        ensure!(status.code().is_some(), "{} ended with {status}", self.clang.path.display());
        status.success().then(|| file.map_or(Ok(output.stdout), |file| files::read(&file.path()))).transpose()
    }

    /// Replaces this process with clang.
    fn hand_over(&self, mut command: Command) -> Result<ExitCode> {
        self.announce(&command);
        Err(anyhow!(command.exec()).context(self.failure()))
    }

    fn announce(&self, command: &Command) {
        if self.invocation.has("-v") {
            say!("Candor {} runs {command:?}", env!("CARGO_PKG_VERSION"));
        }
    }

    fn failure(&self) -> String {
        format!("cannot run {}", self.clang.path.display())
    }
}

fn place(input: &Input, line: Option<(&str, u32)>) -> String {
    line.map_or(input.path.display().to_string(), |(file, line)| format!("{file}:{line}"))
}
