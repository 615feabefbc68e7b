//! Stands in for rustc: has it write IR, and makes the code from that.

use crate::cargo::{HOST_MARK, IDENTITY, USER_WRAPPER};
use crate::invocation::Invocation;
use crate::objects::{self, Job};
use crate::workshop::Workshop;
use crate::{Backend, Settings, archive, linker};
use anyhow::{Context, Result, bail, ensure};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

/// Linux takes only so many bytes of arguments. More than this go in a file.
const LONGEST_COMMAND: usize = 100_000;

/// `command` is rustc and its arguments. A workspace's own wrapper may precede it.
pub fn run(command: &[OsString], backend: &Backend) -> Result<ExitCode> {
    let is_rustc = |word: &OsString| Path::new(word).file_name() == Some("rustc".as_ref());
    let (program, words) = command.split_at(if command.get(1).is_some_and(is_rustc) { 2 } else { 1 });
    let mut invocation = Invocation::parse(words)?;
    // A build script that probes the compiler is under cargo too, but names no unit of its plan.
    let is_planned = invocation.get("-Cmetadata").is_some() && invocation.emits("dep-info");
    let is_for_host = invocation.all("-Ccodegen-units").any(|count| count == HOST_MARK)
        || invocation.has_type("proc-macro")
        || (is_planned && invocation.crate_name().starts_with("build_script_"));
    if is_for_host || !invocation.makes_code() {
        invocation.remove("-Ccodegen-units", |count| count == HOST_MARK);
        let mut rustc = rustc(program);
        if words.iter().any(|word| word.as_encoded_bytes().starts_with(b"@")) {
            rustc.args(words);
        } else {
            rustc.args(invocation.words());
        }
        return Err(rustc.exec()).context("cannot run rustc");
    }
    let (name, wants_json) = (invocation.crate_name(), invocation.get("--error-format") == Some("json"));
    let built = if is_planned { for_cargo(program, invocation, backend) } else { alone(program, invocation, backend) };
    let status = match built.with_context(|| format!("Candor cannot compile the crate `{name}`")) {
        Err(error) if wants_json => return Ok(report_as_rustc(&format!("{error:#}"))),
        built => built?,
    };
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}

/// Writes an error as one of rustc's diagnostics, which cargo and editors understand.
fn report_as_rustc(message: &str) -> ExitCode {
    let diagnostic = serde_json::json!({
        "$message_type": "diagnostic", "level": "error", "message": message, "rendered": format!("error: {message}\n\n"),
        "code": null, "spans": [], "children": [],
    });
    driver::say!("{diagnostic}");
    ExitCode::FAILURE
}

/// The IR that Candor would compile for a crate, as one module, given rustc's arguments.
pub fn front_end(words: &[OsString]) -> Result<(String, Settings)> {
    let (mut invocation, folder) = (Invocation::parse(words)?, tempfile::tempdir()?);
    invocation.set("--emit", "llvm-ir");
    invocation.remove("-Cincremental", |_| true);
    invocation.set("--out-dir", text_of(folder.path())?);
    let job = Job::new(invocation, Workshop::at(folder.path()), true)?;
    let status = Command::new("rustc").args(job.invocation.for_ir(&job.settings).words()).status();
    ensure!(status.context("cannot run rustc")?.success(), "rustc refused the program");
    Ok((objects::only_module(&job)?, job.settings))
}

fn rustc(program: &[OsString]) -> Command {
    let wrapper = std::env::var_os(USER_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let mut words = wrapper.iter().chain(program);
    let mut command = Command::new(words.next().expect("there is a program"));
    command.args(words);
    command
}

fn text_of(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))
}

fn for_cargo(program: &[OsString], invocation: Invocation, backend: &Backend) -> Result<ExitStatus> {
    let (folder, stem) = (invocation.out_dir(), invocation.stem());
    // cargo names the sources of the workspace from its root, and all others from the file system's.
    let is_user = invocation.source().is_some_and(Path::is_relative);
    let job = Job::new(invocation, Workshop::of(&folder, &stem), is_user)?;
    let status = build(program, &job, backend)?;
    if let (true, Ok(identity)) = (status.success(), std::env::var(IDENTITY)) {
        let dependencies = std::fs::File::options().append(true).open(folder.join(format!("{stem}.d")));
        writeln!(dependencies?, "\n# env-dep:{IDENTITY}={identity}")?;
    }
    Ok(status)
}

/// Builds in a folder of its own, since rustc writes the IR beside its results, and then moves those.
fn alone(program: &[OsString], mut invocation: Invocation, backend: &Backend) -> Result<ExitStatus> {
    let (folder, output) = (tempfile::tempdir()?, invocation.get("-o").map(PathBuf::from));
    let (results, destination) = (folder.path().join("results"), invocation.out_dir());
    std::fs::create_dir(&results)?;
    invocation.remove("-o", |_| true);
    invocation.remove("--out-dir", |_| true);
    invocation.set("--out-dir", text_of(&results)?);
    let job = Job::new(invocation, Workshop::at(folder.path()), true)?;
    let status = build(program, &job, backend)?;
    let files = results.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    for file in files.iter().filter(|_| status.success()) {
        let name = file.file_name().unwrap_or_default();
        let to = match &output {
            Some(output) if files.len() == 1 => output.clone(),
            Some(output) => output.with_extension(file.extension().unwrap_or_default()),
            None => std::fs::create_dir_all(&destination).map(|()| destination.join(name))?,
        };
        driver::files::write(&to, &driver::files::read(file)?)?;
        if to.is_file() {
            std::fs::set_permissions(&to, file.metadata()?.permissions())?;
        }
    }
    Ok(status)
}

fn build(program: &[OsString], job: &Job, backend: &Backend) -> Result<ExitStatus> {
    let _lock = job.workshop.begin()?;
    job.remove_ir()?;
    let mut invocation = job.invocation.for_ir(&job.settings);
    invocation.set("-Clinker", text_of(&linker::install(job)?)?);
    let mut words = invocation.words();
    if words.iter().map(String::len).sum::<usize>() > LONGEST_COMMAND {
        let file = job.workshop.file("arguments");
        driver::files::write(&file, words.join("\n").as_bytes())?;
        words = vec![format!("@{}", text_of(&file)?)];
    }
    let status = rustc(program).args(words).status().context("cannot run rustc")?;

    let (folder, stem) = (job.invocation.out_dir(), job.invocation.stem());
    let archives = ["rlib", "a"].map(|extension| folder.join(format!("lib{stem}.{extension}")));
    let converted = linker::outcome(job).and_then(|()| {
        archives.iter().filter(|it| status.success() && it.exists()).try_for_each(|it| convert(it, job, backend))
    });
    if converted.is_err() {
        // A linker would hand the bitcode in it to LLVM.
        archives.iter().for_each(|archive| driver::files::remove_stale(archive));
    }
    if !job.invocation.emits("llvm-ir") {
        job.remove_ir()?;
    }
    converted.map(|()| status)
}

/// Puts objects in the place of an archive's bitcode.
fn convert(path: &Path, job: &Job, backend: &Backend) -> Result<()> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let Some(members) = archive::read(&bytes) else { bail!("{} is not an archive in GNU's format", path.display()) };
    let (bitcode, mut members): (Vec<_>, Vec<_>) = members.into_iter().partition(|it| objects::is_unit(it.0, it.1));
    // A `staticlib` that an earlier command left is done already.
    if bitcode.is_empty() {
        return Ok(());
    }
    let is_library = path.extension() == Some(OsStr::new("rlib"));
    let files = objects::make(job, &bitcode, is_library, backend)?;
    let object = |(index, file): (usize, &PathBuf)| {
        Ok((format!("{}.{index}.rcgu.o", job.invocation.stem()), driver::files::read(file)?))
    };
    let objects = files.iter().enumerate().map(object).collect::<Result<Vec<_>>>()?;
    members.extend(objects.iter().map(|(name, bytes)| (&**name, &**bytes)));
    driver::files::write(path, &archive::write(&members).context("the archive is larger than 4 GiB")?)
}
