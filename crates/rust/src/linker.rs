//! Stands in for the linker: puts objects in the place of the bitcode among its arguments, and runs the real one.

use crate::Backend;
use crate::invocation::Invocation;
use crate::objects::{self, Job};
use crate::workshop::Workshop;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

/// In a workshop: the folder of the link to this program, the job for it, and why it failed.
const FOLDER: &str = "candor-linker";
const JOB: &str = "job.json";
const FAILURE: &str = "failure";

fn real_linker(job: &Job) -> &Path {
    job.invocation.get("-Clinker").unwrap_or("cc").as_ref()
}

/// Makes a link to this program. It has the real linker's name, from which rustc tells what arguments to give.
pub(crate) fn install(job: &Job) -> Result<PathBuf> {
    let folder = std::path::absolute(job.workshop.file(FOLDER))?;
    _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir(&folder)?;
    std::fs::write(folder.join(JOB), serde_json::to_vec(&(job.invocation.words(), job.is_user))?)?;
    let link = folder.join(real_linker(job).file_name().context("the linker has no name")?);
    std::os::unix::fs::symlink(std::env::current_exe()?, &link)?;
    Ok(link)
}

/// Whether this program was run through such a link.
pub fn is_called(program: &Path) -> bool {
    program.parent().is_some_and(|folder| folder.ends_with(FOLDER))
}

/// Fails as the stand-in did, if it did.
pub(crate) fn outcome(job: &Job) -> Result<()> {
    std::fs::read_to_string(job.workshop.file(FOLDER).join(FAILURE)).map_or(Ok(()), |cause| bail!(cause))
}

pub fn run(program: &Path, words: Vec<OsString>, backend: &Backend) -> Result<ExitCode> {
    let folder = program.parent().unwrap_or(program);
    let (arguments, is_user): (Vec<String>, bool) = serde_json::from_slice(&driver::files::read(&folder.join(JOB))?)?;
    let invocation = Invocation::parse(&arguments.into_iter().map(OsString::from).collect::<Vec<_>>())?;
    let job = Job::new(invocation, Workshop::at(folder.parent().unwrap_or(folder)), is_user)?;
    match command(&job, words, backend) {
        Ok(mut linker) => Err(linker.exec()).with_context(|| format!("cannot run {}", real_linker(&job).display())),
        // rustc would bury the cause under the linker's arguments, so the wrapper reports it.
        Err(error) => {
            driver::files::write(&folder.join(FAILURE), format!("{error:#}").as_bytes()).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn command(job: &Job, words: Vec<OsString>, backend: &Backend) -> Result<Command> {
    let mut linker = Command::new(real_linker(job));
    // rustc puts a long command in a file, a word to a line, with a backslash before each space and backslash.
    let Some(file) = words.last().and_then(|word| word.to_str()?.strip_prefix('@')).map(PathBuf::from) else {
        linker.args(replace_bitcode(job, words, backend)?);
        return Ok(linker);
    };
    let text = String::from_utf8(driver::files::read(&file)?)?;
    let unescape =
        |line: &str| line.split("\\\\").map(|part| part.replace("\\ ", " ")).collect::<Vec<_>>().join("\\").into();
    let escape = |word: &OsString| word.to_string_lossy().replace('\\', "\\\\").replace(' ', "\\ ") + "\n";
    let replaced = replace_bitcode(job, text.lines().map(unescape).collect(), backend)?;
    driver::files::write(&file, replaced.iter().map(escape).collect::<String>().as_bytes())?;
    linker.args(words);
    Ok(linker)
}

fn replace_bitcode(job: &Job, words: Vec<OsString>, backend: &Backend) -> Result<Vec<OsString>> {
    let (mut kept, mut bitcode, mut position) = (Vec::new(), Vec::new(), None);
    for word in words {
        let text = word.to_str().unwrap_or_default();
        let name = text.rsplit('/').next().unwrap_or_default();
        let bytes = if name.ends_with(".rcgu.o") { driver::files::read(word.as_ref())? } else { Vec::new() };
        if objects::is_unit(name, &bytes) {
            position.get_or_insert(kept.len());
            bitcode.push((name.to_owned(), bytes));
        } else if !text.trim_start_matches("-Wl,").starts_with("-plugin-opt=") {
            kept.push(word);
        }
    }
    let position = position.context("rustc gave the linker no bitcode")?;
    let bitcode: Vec<_> = bitcode.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
    kept.splice(position..position, objects::make(job, &bitcode, false, backend)?.into_iter().map(OsString::from));
    Ok(kept)
}
