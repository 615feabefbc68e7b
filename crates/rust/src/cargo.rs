//! `cargo candor`: runs cargo with this program as rustc's wrapper, in a folder of its own.

use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use toml::de::{DeTable, DeValue};

/// Holds [`crate::identity`]. Each crate is recorded as depending on it, so cargo rebuilds after Candor changes.
pub(crate) const IDENTITY: &str = "CANDOR_IDENTITY";
/// The wrapper that the user had set, such as `sccache`.
pub(crate) const USER_WRAPPER: &str = "CANDOR_RUSTC_WRAPPER";
/// cargo tells a wrapper nothing of what a crate is for. So build scripts, macros and their dependencies are given this
/// unlikely number of codegen units, which the wrapper takes out again.
pub(crate) const HOST_MARK: &str = "4099";

const COMMANDS: [&str; 9] = ["build", "b", "run", "r", "test", "t", "bench", "rustc", "clean"];
/// Those of cargo's options that may precede the command and have a value.
const WITH_VALUE: [&str; 3] = ["--config", "--color", "-Z"];

const HELP: &str = "\
Builds Rust with Candor: optimised code, and a debugger that never lies.

Usage: cargo candor build|run|test|bench|rustc|clean [CARGO'S ARGUMENTS]
       cargo-candor rustc [RUSTC'S ARGUMENTS]

The profile's opt-level picks Candor's: 0 and 1 give -Og, 2 and 3 give -O2, and s and z give -Os.
The results are in target/candor.
";

pub fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let is_value = |index: usize| index > 0 && WITH_VALUE.iter().any(|option| arguments[index - 1] == *option);
    let position =
        (0..arguments.len()).find(|&index| !arguments[index].as_encoded_bytes().starts_with(b"-") && !is_value(index));
    let Some(position) = position.filter(|&position| arguments[position] != "help") else {
        let wants_version = arguments.iter().any(|word| word == "--version" || word == "-V");
        let text = if wants_version { concat!("cargo-candor ", env!("CARGO_PKG_VERSION"), "\n") } else { HELP };
        driver::files::write("-".as_ref(), text.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    };
    let command = arguments.remove(position);
    ensure!(
        COMMANDS.iter().any(|known| command == *known),
        "there is no command `{}`: the commands are build, run, test, bench, rustc and clean",
        command.display()
    );
    let passed_on = arguments.split_off(arguments.iter().position(|word| word == "--").unwrap_or(arguments.len()));
    let mut cargo = cargo();
    cargo.arg(&command);
    if !arguments.iter().any(|word| word == "--help" || word == "-h") {
        let Some([target, build]) = folders(&mut arguments)? else { return Ok(ExitCode::from(101)) };
        let configure = |key: &str, value: &Path| -> Result<[String; 2]> {
            let value = value.to_str().with_context(|| format!("the path {} is not UTF-8", value.display()))?;
            Ok(["--config".to_owned(), format!("{key}={}", serde_json::to_string(value)?)])
        };
        cargo.arg("--target-dir").arg(&target);
        cargo
            .env(IDENTITY, crate::identity()?)
            .env(USER_WRAPPER, user_wrapper(&arguments)?)
            .env_remove("RUSTC_WRAPPER");
        // Unlike variables, settings do not reach a cargo that the program or its tests run.
        let mut settings = Vec::from(configure("build.rustc-wrapper", &std::env::current_exe()?)?);
        if build != target {
            settings.extend(configure("build.build-dir", &build)?);
        }
        for profile in ["dev", "release"] {
            settings.extend(["--config".into(), format!("profile.{profile}.build-override.codegen-units={HOST_MARK}")]);
        }
        // They must follow the user's settings, and precede the arguments that `cargo run` gives to the program.
        let end = values(&arguments, "--config").last().map_or(0, |(words, _)| words.end);
        arguments.splice(end..end, settings.into_iter().map(OsString::from));
    }
    Err(cargo.args(arguments).args(passed_on).exec()).context("cannot run cargo")
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Each value of an option, with the positions of its words.
fn values<'a>(arguments: &'a [OsString], option: &'a str) -> impl Iterator<Item = (std::ops::Range<usize>, &'a OsStr)> {
    arguments.iter().enumerate().filter_map(move |(index, word)| match word.to_str()?.strip_prefix(option)? {
        "" => Some((index..index + 2, &**arguments.get(index + 1)?)),
        rest => Some((index..index + 1, rest.strip_prefix('=')?.as_ref())),
    })
}

/// Where the results and the intermediate files go: beside those of plain cargo. Takes out any `--target-dir`. `None` if
/// cargo has refused the workspace, and said why.
fn folders(arguments: &mut Vec<OsString>) -> Result<Option<[PathBuf; 2]>> {
    let mut cargo = cargo();
    cargo.args(["metadata", "--no-deps", "--format-version=1", "--quiet"]);
    for option in ["--manifest-path", "--config", "--color"] {
        cargo.args(values(arguments, option).flat_map(|(_, value)| [option.as_ref(), value]));
    }
    let given = values(arguments, "--target-dir").next().map(|(words, folder)| (words, folder.to_owned()));
    if let Some((words, folder)) = given {
        cargo.env("CARGO_TARGET_DIR", folder);
        arguments.drain(words);
    }
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    if !output.status.success() {
        return Ok(None);
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let folder = |key: &str| metadata[key].as_str().map(|folder| Path::new(folder).join("candor"));
    let target = folder("target_directory").context("cargo names no target folder")?;
    Ok(Some([target.clone(), folder("build_directory").unwrap_or(target)]))
}

/// The wrapper that plain cargo would use, or nothing. Stable cargo has no command that prints its configuration.
fn user_wrapper(arguments: &[OsString]) -> Result<OsString> {
    if let Some(wrapper) = std::env::var_os("RUSTC_WRAPPER") {
        return Ok(wrapper);
    }
    let here = std::env::current_dir()?;
    let in_file = |file: &Path| wrapper_in(&std::fs::read_to_string(file).ok()?, file.parent()?.parent()?);
    let given = values(arguments, "--config")
        .filter_map(|(_, value)| in_file(&here.join(value)).or_else(|| wrapper_in(value.to_str()?, &here)));
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let folders = here.ancestors().map(|folder| folder.join(".cargo")).chain(home);
    let mut files = folders.flat_map(|folder| ["config", "config.toml"].map(|name| folder.join(name)));
    let found = given
        .last()
        .or_else(|| std::env::var_os("CARGO_BUILD_RUSTC_WRAPPER"))
        .or_else(|| files.find_map(|file| in_file(&file)));
    Ok(found.unwrap_or_default())
}

/// `build.rustc-wrapper` in some configuration, whose relative paths start at `root`.
fn wrapper_in(text: &str, root: &Path) -> Option<OsString> {
    let table = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let wrapper = table.get("build")?.get_ref().get("rustc-wrapper")?.get_ref().as_str()?;
    Some(if wrapper.contains('/') { root.join(wrapper).into() } else { wrapper.into() })
}
