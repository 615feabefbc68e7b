//! Real projects, built unchanged by their own build systems with `-g`, and judged by their own tests.

mod table;

use crate::shell::{Binaries, output, repository, work_folder};
use crate::{crates, debian, packages};
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use std::fs::File;
use std::path::Path;
use std::process::Command;
use table::PROJECTS;

#[derive(clap::Args)]
pub struct Args {
    /// Build only these
    #[arg(value_parser = PossibleValuesParser::new(PROJECTS.iter().map(|project| project.name)))]
    only: Vec<String>,
    /// The level of optimisation
    #[arg(short = 'O', default_value = "g", value_parser = ["0", "g", "2", "s"])]
    level: String,
}

enum Origin {
    /// A crate's name and version, and the folder or the archive in it.
    Crate(&'static str, &'static str, &'static str),
    /// A crate's name and version, when it is a program, which nothing can depend on.
    Program(&'static str, &'static str),
    /// The folder that holds an archive.
    Archive(&'static str),
    /// A source package of Debian's.
    Debian(&'static str),
    /// A folder that a package installs.
    Folder(&'static str),
}

struct Project {
    name: &'static str,
    origin: Origin,
    packages: &'static [&'static str],
    /// It gets the hardening flags of Debian's packages too.
    is_hardened: bool,
    /// Shell commands to run in a copy of its source. `$PROGRAMS` has tests for a project that brings none.
    steps: &'static [&'static str],
}

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    let mut failed = Vec::new();
    for project in PROJECTS.iter().filter(|it| args.only.is_empty() || args.only.iter().any(|name| name == it.name)) {
        match project.build_and_test(binaries, &args.level) {
            Ok(()) => println!("{}: passes", project.name),
            Err(error) => {
                println!("{}: {error:#}", project.name);
                failed.push(project.name);
            }
        }
    }
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}

impl Project {
    fn build_and_test(&self, binaries: &Binaries, level: &str) -> Result<()> {
        packages::install(self.packages)?;
        let folder = work_folder("projects")?.join(self.name);
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        std::fs::create_dir(&folder)?;
        self.origin.unpack(&folder)?;

        let flags = |name| match self.is_hardened {
            true => output(Command::new("dpkg-buildflags").args(["--get", name]).current_dir(&folder)),
            false => Ok(String::new()),
        };
        let installed = binaries.candor.parent().context("the command is in a folder")?;
        let environment = [
            ("PATH", format!("{}:{}", installed.display(), std::env::var("PATH")?)),
            ("CARGO_PROFILE_DEV_OPT_LEVEL", level.replace('g', "0")),
            // CMake does not read CPPFLAGS.
            ("CFLAGS", format!("{} {} -O{level} -g", flags("CPPFLAGS")?.trim(), flags("CFLAGS")?.trim())),
            ("CXXFLAGS", format!("{} {} -O{level} -g", flags("CPPFLAGS")?.trim(), flags("CXXFLAGS")?.trim())),
            ("LDFLAGS", flags("LDFLAGS")?.trim().to_owned()),
            ("PROGRAMS", repository().join("xtask/programs").display().to_string()),
            ("MAKEFLAGS", format!("-j{}", std::thread::available_parallelism()?)),
        ];
        let log_path = folder.with_extension("log");
        let log = File::create(&log_path)?;
        for step in self.steps {
            eprintln!("{}: {step}", self.name);
            let mut command = Command::new("sh");
            command.args(["-c", step]).current_dir(&folder).envs(environment.clone()).env("CC", &binaries.candor_cc);
            command.env("CXX", binaries.candor_cxx());
            let status = command.stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;
            ensure!(status.success(), "`{step}` failed; see {}", log_path.display());
        }
        Ok(())
    }
}

impl Origin {
    fn unpack(&self, folder: &Path) -> Result<()> {
        let copy = |source: &Path| output(Command::new("cp").arg("-a").arg(source.join(".")).arg(folder));
        let extract = |archive| {
            output(Command::new("tar").args(["--strip-components=1", "-xf"]).arg(archive).current_dir(folder))
        };
        match *self {
            Origin::Crate(name, version, inside) => match crates::fetch(name, version)?.join(inside) {
                source if source.is_dir() => copy(&source)?,
                archive => extract(archive)?,
            },
            Origin::Program(name, version) => copy(&crates::fetch_program(name, version)?)?,
            Origin::Folder(place) => copy(Path::new(place))?,
            Origin::Debian(package) => extract(debian::upstream_archive(package)?)?,
            Origin::Archive(place) => {
                let files = Path::new(place).read_dir()?.filter_map(|entry| Some(entry.ok()?.path()));
                extract(files.filter(|path| path.to_string_lossy().contains(".tar")).max().context("no archive")?)?
            }
        };
        Ok(())
    }
}
