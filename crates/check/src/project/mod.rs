//! Learns from a project's own build how to compile the files to judge, and how to link each of their builds with the
//! objects that the project has made of its other files.

mod invocation;
mod observe;
mod relink;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;

use crate::Args;
use crate::build::plan::{Link, Plan, Source, Word, canonical, is_linkable, joined, libraries};
use crate::language::Language;
use crate::process::Ending;
pub use invocation::{Invocation, without_outputs};
use observe::observe;
use relink::{Member, link_command};

/// The starts of flags that would remove debug information from a link, or write a file of the project.
const SPOILING: &[&str] = &["-o", "-gz", "-Wl,--strip", "-Wl,--compress-debug", "-Wl,--dependency-file", "-Wl,-Map"];

/// A compilation of a file to judge.
struct Unit<'i> {
    compilation: &'i Invocation,
    /// The file, as the compilation names it.
    name: &'i Path,
}

pub fn plan(args: &Args, clang: &Path, progress: &ProgressBar) -> Result<Plan> {
    ensure!(!args.arguments.is_empty(), "name the command that runs the project, after `--`");
    let files = args.files.iter().map(|file| canonical(file)).collect::<Result<Vec<_>>>()?;
    let judged = Vec::from_iter(files.iter().filter(|file| Language::of(file).is_some()));
    ensure!(!judged.is_empty(), "there is no C or C++ file to check");
    let has_rust = judged.iter().any(|file| Language::of(file) == Some(Language::Rust));
    ensure!(!has_rust, "a project of Rust cannot be checked, only a crate that needs no other");
    progress.set_message("building the project");
    let invocations = match (&args.build, &args.compile_commands) {
        (Some(command), _) => rebuild(command, &judged, args.timeout)?,
        (None, database) => Invocation::read_database(database.as_ref().context("there is no project")?)?,
    };
    let mut units = Vec::new();
    for file in &judged {
        let before = units.len();
        units.extend(invocations.iter().filter_map(|it| Some(Unit { compilation: it, name: it.name_of(file)? })));
        ensure!(units.len() > before, "the project's build does not compile {}", file.display());
    }

    progress.set_message("running the command as it is");
    let run = observe("the program", &args.arguments, args.stdin.as_deref(), args.timeout)?;
    let guessed = match args.build {
        Some(_) => Vec::new(),
        None => {
            let named = files.iter().filter(|file| is_linkable(file)).map(OsString::from);
            let (members, libraries) = (Member::all(&invocations), Vec::from_iter(named.chain(libraries(args))));
            // The libraries that were loaded are those to link with, wherever they were found.
            let folders =
                BTreeSet::from_iter(run.files.iter().filter(|it| is_linkable(it)).filter_map(|it| it.parent()));
            let libraries = [libraries, folders.into_iter().map(|folder| joined("-L", folder)).collect()].concat();
            run.files.iter().filter_map(|file| link_command(file, &members, clang, &libraries)).collect()
        }
    };
    let mut plan = Plan { sources: Vec::new(), links: Vec::new() };
    let mut used = Vec::new();
    for command in invocations.iter().filter(|it| !it.has(&["-c", "-r"])).chain(&guessed) {
        let Some(home) = command.resolve(command.values("-o").last().unwrap_or("a.out".as_ref())) else { continue };
        // A library may have been unloaded before it could be seen.
        let is_run = run.files.contains(&home) || command.has(&["-shared"]);
        // One compiler's driver may start another.
        if is_run && plan.links.iter().all(|link| link.home.as_ref() != Some(&home)) {
            plan.links.extend(link(command, home, &units, &mut used));
        }
    }
    let source = |&unit: &usize| {
        let Unit { compilation, name } = units[unit];
        Source { directory: compilation.directory.clone(), name: name.to_owned(), flags: compilation.source_flags() }
    };
    plan.sources = used.iter().map(source).collect();
    for file in judged {
        let hint = match args.build {
            _ if run.ending != Ending::Exited(0) => format!("; it ends with {}:\n{}", run.ending, run.tail),
            Some(_) => String::new(),
            None => "; if the project is stripped or optimised at link time, use --build".to_owned(),
        };
        let is_linked = plan.sources.iter().any(|source| source.path().is_ok_and(|path| path == *file));
        ensure!(is_linked, "the command runs nothing that is linked from {}{hint}", file.display());
    }
    Ok(plan)
}

/// Makes the build compile the files again, and so link again whatever they are part of.
fn rebuild(command: &str, files: &[&PathBuf], timeout: u64) -> Result<Vec<Invocation>> {
    for file in files {
        let touch = || std::fs::File::open(file)?.set_modified(std::time::SystemTime::now());
        touch().with_context(|| format!("cannot touch {}", file.display()))?;
    }
    let build = observe("the build", &["sh", "-c", command].map(OsString::from), None, timeout)?;
    ensure!(build.ending == Ending::Exited(0), "`{command}` ends with {}:\n{}", build.ending, build.tail);
    Ok(build.compilations)
}

/// A link with our objects for the project's. `None` if it has none of them. `used` lists the units that get a source.
fn link(command: &Invocation, home: PathBuf, units: &[Unit], used: &mut Vec<usize>) -> Option<Link> {
    let mut object = |unit: usize| {
        let known = used.iter().position(|&known| known == unit);
        used.extend(known.is_none().then_some(unit));
        Word::Object(known.unwrap_or(used.len() - 1))
    };
    // A command may compile and link at once.
    let is_named = |unit: &Unit, input: &Path| match std::ptr::eq(unit.compilation, command) {
        true => input == unit.name,
        false => unit.compilation.has(&["-c"]) && command.resolve(input) == Some(unit.object()),
    };
    let (mut words, mut replaced) = (Vec::new(), Vec::new());
    for item in command.items() {
        let flag = item[0].to_string_lossy();
        if let Some(unit) = units.iter().position(|unit| is_named(unit, item[0].as_ref())) {
            words.push(object(unit));
            replaced.push(units[unit].compilation.resolve(units[unit].name));
        } else if !SPOILING.iter().any(|start| flag.starts_with(start)) && !["-s", "-Wl,-s", "-Wl,-S"].contains(&&*flag)
        {
            words.extend(item.iter().cloned().map(Word::Text));
        }
    }
    // An object that comes before an archive keeps the archive's member out.
    let members: Vec<PathBuf> = archives(command).flat_map(|archive| members(&archive).unwrap_or_default()).collect();
    let is_shared = command.has(&["-shared"]);
    let mut archived = Vec::from_iter((0..units.len()).filter(|&unit| {
        let name = units[unit].object().file_name().unwrap_or_default().to_owned();
        members.iter().any(|member| member.ends_with(&name))
    }));
    archived.sort_by_key(|&unit| units[unit].compilation.has(&["-fPIC", "-fpic"]) != is_shared);
    for unit in archived {
        let file = units[unit].compilation.resolve(units[unit].name);
        if !replaced.contains(&file) {
            // Under `--whole-archive` the member comes in all the same, and the first definition wins.
            words.splice(..0, [object(unit), Word::Text("-Wl,--allow-multiple-definition".into())]);
            replaced.push(file);
        }
    }
    let (directory, linker) = (command.directory.clone(), Some(command.program.clone()));
    (!replaced.is_empty()).then_some(Link { directory, linker, words, home: Some(home) })
}

impl Unit<'_> {
    fn object(&self) -> PathBuf {
        self.compilation.object_of(self.name)
    }
}

fn archives(command: &Invocation) -> impl Iterator<Item = PathBuf> {
    let found = command.values("-l").filter_map(|name| {
        let name = name.to_string_lossy();
        let names =
            name.strip_prefix(':').map_or(vec![format!("lib{name}.so"), format!("lib{name}.a")], |it| vec![it.into()]);
        command.values("-L").find_map(|folder| names.iter().find_map(|it| command.resolve(Path::new(folder).join(it))))
    });
    let named = command.inputs().map(|input| command.directory.join(input));
    named.chain(found).filter(|file| file.extension().is_some_and(|ending| ending == "a"))
}

fn members(archive: &Path) -> Option<Vec<PathBuf>> {
    let listing = std::process::Command::new("ar").arg("t").arg(archive).output().ok()?.stdout;
    Some(String::from_utf8_lossy(&listing).lines().map(PathBuf::from).collect())
}
