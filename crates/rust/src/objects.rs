//! From the IR that rustc has written for a crate to the objects that hold its code.

use crate::cache::Cache;
use crate::invocation::Invocation;
use crate::regroup::{Crate, Program};
use crate::workshop::{Summary, Workshop};
use crate::{Backend, Level, Settings, allocator};
use anyhow::{Context, Result};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// One crate to compile.
pub struct Job {
    pub invocation: Invocation,
    pub settings: Settings,
    pub workshop: Workshop,
    /// It is the user's code, and not library code.
    pub is_user: bool,
}

impl Job {
    pub fn new(invocation: Invocation, workshop: Workshop, is_user: bool) -> Result<Self> {
        let mut settings = invocation.settings()?;
        // No function of the user's can be in a dependency.
        if !is_user && settings.level == Level::Debug {
            settings.level = Level::Speed;
        }
        Ok(Job { invocation, settings, workshop, is_user })
    }

    /// The files of IR that rustc has written for the crate: `STEM.UNIT.rcgu.ll`, or `STEM.ll` if there is one unit.
    fn ir_files(&self) -> Result<Vec<PathBuf>> {
        let (folder, start) = (self.invocation.out_dir(), self.invocation.stem() + ".");
        let is_ours =
            |name: &String| name.strip_prefix(&start).is_some_and(|it| it == "ll" || it.ends_with(".rcgu.ll"));
        let names = folder.read_dir()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Ok(names.filter(is_ours).map(|name| folder.join(name)).collect())
    }

    pub fn remove_ir(&self) -> Result<()> {
        self.ir_files().map(|files| files.iter().for_each(|file| driver::files::remove_stale(file)))
    }

    fn units(&self) -> Result<Vec<String>> {
        let read =
            |file: &PathBuf| std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()));
        self.ir_files()?.iter().map(read).collect()
    }

    /// What its dependencies say of themselves and theirs, and what they offer for inlining.
    fn dependencies(&self) -> Result<(Summary, Vec<String>)> {
        let (mut all, mut offers) = (Summary::default(), Vec::new());
        all.user_crates.extend(self.is_user.then(|| self.invocation.crate_name()));
        let files = self.invocation.all("--extern").filter_map(|library| Some(Path::new(library.split_once('=')?.1)));
        for workshop in files.filter_map(Workshop::of_library) {
            let Some(summary) = workshop.summary()? else { continue };
            all.user_crates.extend(summary.user_crates);
            for name in summary.workshops {
                if !all.workshops.contains(&name) {
                    offers.push(workshop.sibling(&name).offer()?);
                    all.workshops.push(name);
                }
            }
        }
        all.user_crates.sort_unstable();
        all.user_crates.dedup();
        Ok((all, offers))
    }
}

/// Whether a file is one of rustc's codegen units, as bitcode.
pub fn is_unit(name: &str, bytes: &[u8]) -> bool {
    name.ends_with(".rcgu.o") && bytes.starts_with(b"BC\xC0\xDE")
}

/// The objects that replace these files of bitcode. A library also offers its small functions to its dependents.
pub fn make(job: &Job, bitcode: &[(&str, &[u8])], is_library: bool, backend: &Backend) -> Result<Vec<PathBuf>> {
    let (units, (mut summary, offers), name) = (job.units()?, job.dependencies()?, job.invocation.crate_name());
    let krate = Crate { name: &name, level: job.settings.level, user_crates: &summary.user_crates.clone() };
    let mut program = Program::new(krate, &units, &offers)?;
    let parts = program.divide();
    if is_library {
        summary.workshops.push(job.workshop.name());
        job.workshop.publish(&program.text(&program.offer()), &summary)?;
    }

    let cache = Cache::open(job.workshop.file("objects"), &job.settings)?;
    let (mut objects, mut modules) = (Vec::new(), Vec::new());
    let mut add = |key, text: &dyn Fn() -> String| {
        objects.push(cache.find(key).unwrap_or_else(|| {
            let text = text();
            let (path, is_there) = cache.place(key, &text);
            modules.extend((!is_there).then(|| (path.clone(), text)));
            path
        }))
    };
    parts.iter().for_each(|part| add(program.key(part), &|| program.text(part)));
    if let Some(shim) = allocator::shim(bitcode, &units, program.target())? {
        add(xxhash_rust::xxh3::xxh3_128(shim.as_bytes()), &|| shim.clone());
    }
    drop(program);
    drop((units, offers));
    compile(modules, job, backend)?;
    cache.keep_only(&objects);
    Ok(objects)
}

/// For a crate that has one unit.
pub fn only_module(job: &Job) -> Result<String> {
    let (units, (summary, offers), name) = (job.units()?, job.dependencies()?, job.invocation.crate_name());
    let krate = Crate { name: &name, level: job.settings.level, user_crates: &summary.user_crates };
    let mut program = Program::new(krate, &units, &offers)?;
    let parts = program.divide();
    Ok(program.text(parts.first().context("the crate has no code")?))
}

/// Compiles each module to its file, with as many threads as cargo can spare.
fn compile(mut modules: Vec<(PathBuf, String)>, job: &Job, backend: &Backend) -> Result<()> {
    let share = backend.jobs.take(modules.iter().map(|module| module.1.len()).sum());
    let workers = share.threads.get().min(modules.len());
    let threads = NonZeroUsize::new(share.threads.get() / workers.max(1)).unwrap_or(NonZeroUsize::MIN);
    modules.sort_by_key(|module| module.1.len());
    let queue = Mutex::new(modules);
    let next = || queue.lock().expect("no holder of the lock panics").pop();
    let work = || {
        std::iter::from_fn(next).try_for_each(|(path, text)| {
            match (backend.compile)(text.as_bytes(), &job.settings, threads) {
                Ok(object) => driver::files::write(&path, &object),
                Err(error) => {
                    // For whoever looks into the fault.
                    driver::files::write(&job.workshop.file("failed.ll"), text.as_bytes()).and(Err(error))
                }
            }
        })
    };
    std::thread::scope(|scope| {
        let helpers: Vec<_> = driver::signals::without_interrupts(|| (1..workers).map(|_| scope.spawn(work)).collect());
        helpers.into_iter().fold(work(), |first, helper| first.and(helper.join().expect("compiling does not panic")))
    })
}
