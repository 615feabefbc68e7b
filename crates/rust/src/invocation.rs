//! What rustc is asked to do, and what it is told instead.

use crate::{DebugInfo, Level, Settings};
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// rustc's options that have a value.
const WITH_VALUE: &str = "-C -Z -L -l -o -A -W -D -F --codegen --cfg --check-cfg --crate-type --crate-name --edition \
    --emit --print --out-dir --explain --target --allow --warn --force-warn --deny --forbid --cap-lints --extern \
    --sysroot --error-format --json --color --diagnostic-width --remap-path-prefix --remap-path-scope";
/// These are for LLVM's optimiser or code generator, or are given anew.
const REPLACED: &str = "opt-level debuginfo codegen-units lto linker-plugin-lto embed-bitcode split-debuginfo \
    llvm-args profile-use no-prepopulate-passes";
/// LLVM's passes would do what these ask.
const UNSUPPORTED: [&str; 2] = ["profile-generate", "passes"];
/// With this many, rustc makes a unit for each module, and an edit leaves the others as they were.
const INCREMENTAL_UNITS: u32 = 4096;

/// An option and its value, or a word alone. A codegen option is named as in `-Copt-level`.
type Argument = (String, Option<String>);

pub struct Invocation {
    arguments: Vec<Argument>,
}

impl Invocation {
    pub fn parse(words: &[OsString]) -> Result<Self> {
        let mut expanded = Vec::new();
        for word in words {
            let word = word.to_str().with_context(|| format!("the argument {word:?} is not UTF-8"))?;
            match word.strip_prefix('@') {
                Some(file) => {
                    let text = String::from_utf8(driver::files::read(file.as_ref())?)?;
                    expanded.extend(text.lines().map(str::to_owned));
                }
                None => expanded.push(word.to_owned()),
            }
        }
        let (mut words, mut arguments) = (expanded.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            let split = if word.starts_with("--") { word.split_once('=') } else { word.split_at_checked(2) };
            let (option, attached) =
                split.filter(|it| !it.1.is_empty()).map_or((&*word, None), |it| (it.0, Some(it.1)));
            let value = is_among(WITH_VALUE, option).then(|| attached.map(str::to_owned).or_else(|| words.next()));
            arguments.push(match (option, value.flatten()) {
                ("-C" | "--codegen", Some(setting)) => {
                    let (key, value) = setting.split_once('=').map_or((&*setting, None), |it| (it.0, Some(it.1)));
                    (format!("-C{}", key.replace('_', "-")), value.map(str::to_owned))
                }
                (_, Some(value)) => (option.to_owned(), Some(value)),
                _ if word == "-O" => ("-Copt-level".to_owned(), Some("3".to_owned())),
                _ if word == "-g" => ("-Cdebuginfo".to_owned(), Some("2".to_owned())),
                _ => (word, None),
            });
        }
        Ok(Invocation { arguments })
    }

    pub fn all(&self, option: &str) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter(move |it| it.0 == option).map(|it| it.1.as_deref().unwrap_or_default())
    }

    /// The last one given counts.
    pub fn get(&self, option: &str) -> Option<&str> {
        self.all(option).last()
    }

    pub fn set(&mut self, option: &str, value: impl Into<String>) {
        self.arguments.push((option.to_owned(), Some(value.into())));
    }

    pub fn remove(&mut self, option: &str, is_unwanted: impl Fn(&str) -> bool) {
        self.arguments.retain(|it| it.0 != option || !is_unwanted(it.1.as_deref().unwrap_or_default()));
    }

    pub fn words(&self) -> Vec<String> {
        let words = self.arguments.iter().flat_map(|(option, value)| match value {
            Some(value) if option.starts_with("-C") => vec![format!("{option}={value}")],
            _ => std::iter::once(option).chain(value).cloned().collect(),
        });
        words.collect()
    }

    pub fn source(&self) -> Option<&Path> {
        self.arguments
            .iter()
            .find(|it| it.1.is_none() && (it.0 == "-" || !it.0.starts_with('-')))
            .map(|it| it.0.as_ref())
    }

    pub fn crate_name(&self) -> String {
        let from_source = || match self.source()?.file_stem()?.to_str()? {
            "-" => Some("rust_out".to_owned()),
            stem => Some(stem.replace('-', "_")),
        };
        self.get("--crate-name").map(str::to_owned).or_else(from_source).unwrap_or_default()
    }

    /// What the names of its files start with.
    pub fn stem(&self) -> String {
        self.crate_name() + self.get("-Cextra-filename").unwrap_or_default()
    }

    pub fn out_dir(&self) -> PathBuf {
        self.get("--out-dir").unwrap_or(".").into()
    }

    pub fn has_type(&self, kind: &str) -> bool {
        self.all("--crate-type").flat_map(|list| list.split(',')).any(|it| it == kind)
    }

    pub fn emits(&self, kind: &str) -> bool {
        let mut kinds = self.all("--emit").flat_map(|list| list.split(',')).peekable();
        (kinds.peek().is_none() && kind == "link") || kinds.any(|it| it.split('=').next() == Some(kind))
    }

    /// Whether machine code comes of it.
    pub fn makes_code(&self) -> bool {
        self.source().is_some()
            && self.get("--print").is_none()
            && ["link", "obj", "asm"].iter().any(|it| self.emits(it))
    }

    pub fn settings(&self) -> Result<Settings> {
        if let Some(option) = UNSUPPORTED.iter().find(|option| self.get(&format!("-C{option}")).is_some()) {
            bail!("`-C {option}` is not supported: it needs LLVM's optimiser");
        }
        if let Some(kind) = ["obj", "asm"].iter().find(|kind| self.emits(kind)) {
            bail!("`--emit={kind}` is not supported: disassemble the program or the library");
        }
        if self.all("--emit").any(|list| list.contains("link=") || list.contains("llvm-ir=")) {
            bail!("a path in `--emit` is not supported for the code: use `-o` or `--out-dir`");
        }
        let level = match self.get("-Copt-level").unwrap_or("0") {
            "0" | "1" => Level::Debug,
            "2" | "3" => Level::Speed,
            "s" | "z" => Level::Size,
            other => bail!("there is no `opt-level={other}`"),
        };
        let debug_info = match self.get("-Cdebuginfo").unwrap_or("0") {
            "0" | "none" => DebugInfo::None,
            "1" | "limited" | "line-tables-only" | "line-directives-only" => DebugInfo::Lines,
            "2" | "full" => DebugInfo::Full,
            other => bail!("there is no `debuginfo={other}`"),
        };
        let arguments = self.all("-Cllvm-args").flat_map(str::split_whitespace).map(str::to_owned).collect();
        Ok(Settings { level, debug_info, arguments })
    }

    /// The same, but for unoptimised IR as bitcode and as text.
    pub fn for_ir(&self, settings: &Settings) -> Invocation {
        let is_kept = |it: &&Argument| !it.0.strip_prefix("-C").is_some_and(|key| is_among(REPLACED, key));
        let mut new = Invocation { arguments: self.arguments.iter().filter(is_kept).cloned().collect() };
        // Their default follows the level, and that of overflow checks follows them.
        if self.get("-Cdebug-assertions").is_none() && self.get("-Copt-level").is_some_and(|level| level != "0") {
            new.set("-Cdebug-assertions", "off");
        }
        // At `-Og` the code has a place for each line and variable, whether or not they are written.
        let debug_info = if settings.level == Level::Debug { Some("2") } else { self.get("-Cdebuginfo") };
        new.set("-Cdebuginfo", debug_info.unwrap_or("0"));
        new.set("-Ccodegen-units", self.get("-Cincremental").map_or(1, |_| INCREMENTAL_UNITS).to_string());
        new.set("-Clinker-plugin-lto", "yes");
        new.arguments.push(("-Cno-prepopulate-passes".to_owned(), None));
        new.set("--emit", if self.get("--emit").is_some() { "llvm-ir" } else { "link,llvm-ir" });
        new
    }
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}
