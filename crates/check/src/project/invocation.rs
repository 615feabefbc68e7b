//! One run of a compiler in a project's own build, and what its arguments mean.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

/// These take the next argument as their value.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-o", "-x", "-D", "-U", "-I", "-L", "-l", "-T", "-u", "-z", "-e", "-MF", "-MT", "-MQ", "-MJ", "-include", "-imacros",
    "-include-pch", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot", "--param", "-target", "-mllvm",
    "-Xlinker", "-Xassembler", "-Xpreprocessor",
];

/// The starts of the flags that decide what a source means and how its object links, which every compiler knows. The
/// others choose optimisations, warnings and outputs.
#[rustfmt::skip]
const MEANINGFUL: &[&str] = &[
    "-D", "-U", "-I", "-Wp,-D", "-Wp,-U", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot",
    "--sysroot", "-nostdinc", "-std=", "--std=", "-stdlib=", "-ansi", "-pthread", "-march=", "-msse", "-mssse", "-mavx", "-mbmi",
    "-mfma", "-maes", "-msha", "-mpclmul", "-mpopcnt", "-mlzcnt", "-mcx16", "-mf16c", "-mms-bitfields",
];
/// The same, after `-f` or `-fno-`.
#[rustfmt::skip]
const MEANINGFUL_FEATURES: &[&str] = &[
    "PIC", "pic", "PIE", "pie", "common", "visibility=", "tls-model=", "wrapv", "strict-aliasing", "strict-overflow",
    "delete-null-pointer-checks", "signed-char", "unsigned-char", "short-enums", "short-wchar", "pack-struct", "builtin",
    "freestanding", "gnu89-inline", "ms-extensions", "fp-contract=", "math-errno", "exceptions", "openmp",
    "rtti", "char8_t", "permissive", "sized-deallocation", "aligned-new", "threadsafe-statics", "operator-names",
    "access-control", "elide-constructors", "template-depth", "constexpr-depth", "visibility-inlines-hidden",
];

/// The starts of the flags that name an output, or ask for a file beside it.
const OUTPUTS: &[&str] = &["-o", "-M", "-Wp,-M", "--write-", "-save-temps", "--save-temps", "-ftime-trace"];

pub struct Invocation {
    pub directory: PathBuf,
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

/// An entry of `compile_commands.json`.
#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Invocation {
    /// Reads a `compile_commands.json`, given itself or its directory.
    pub fn read_database(path: &Path) -> Result<Vec<Invocation>> {
        let path = if path.is_dir() { &path.join("compile_commands.json") } else { path };
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let entries: Vec<Entry> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .with_context(|| format!("{} is not a compilation database", path.display()))?;
        let invocation = |(number, entry): (usize, Entry)| {
            let words = entry.arguments.or_else(|| shlex::split(&entry.command?)).unwrap_or_default();
            let directory = std::path::absolute(path.with_file_name("").join(entry.directory))?;
            Invocation::new(directory, words.into_iter().map(OsString::from))
                .with_context(|| format!("{}: entry {} has no command", path.display(), number + 1))
        };
        entries.into_iter().enumerate().map(invocation).collect()
    }

    pub(super) fn new(directory: PathBuf, words: impl Iterator<Item = OsString>) -> Option<Invocation> {
        let is_wrapper =
            |word: &OsString| ["ccache", "sccache", "distcc"].iter().any(|it| Path::new(word).ends_with(it));
        let mut words = words.skip_while(is_wrapper);
        let program = words.next()?.into();
        // A build tool deletes its response files, so they are read at once.
        let expand = |word: OsString| {
            let text = word.to_str().and_then(|it| std::fs::read_to_string(directory.join(it.strip_prefix('@')?)).ok());
            text.and_then(|text| shlex::split(&text)).map_or(vec![word], |it| it.into_iter().map(Into::into).collect())
        };
        // What `-Xclang` carries in a build is a header to include.
        let arguments = words.flat_map(expand).filter(|word| word != "-Xclang").collect();
        Some(Invocation { directory, program, arguments })
    }

    /// Each input, and each flag with its value.
    pub(super) fn items(&self) -> impl Iterator<Item = &[OsString]> {
        items(&self.arguments)
    }

    pub(super) fn has(&self, flags: &[&str]) -> bool {
        self.items().any(|item| flags.iter().any(|flag| item[0] == *flag))
    }

    pub(super) fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.items().filter(|item| !item[0].as_encoded_bytes().starts_with(b"-")).map(|item| item[0].as_ref())
    }

    /// The values of a flag such as `-L`, joined to it or not.
    pub fn values(&self, flag: &str) -> impl Iterator<Item = &OsStr> {
        self.items().filter_map(move |item| match item {
            [name, value] => (name == flag).then_some(value.as_os_str()),
            _ => item[0].to_str()?.strip_prefix(flag).map(OsStr::new),
        })
    }

    /// The canonical path of a file that it names, if that exists.
    pub(super) fn resolve(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        self.directory.join(name).canonicalize().ok()
    }

    /// How it names a file among its inputs, given the canonical path.
    pub fn name_of(&self, file: &Path) -> Option<&Path> {
        self.inputs()
            .find(|input| input.extension() == file.extension() && self.resolve(input).as_deref() == Some(file))
    }

    /// The flags that any compiler needs to read its sources as it does.
    pub fn source_flags(&self) -> Vec<OsString> {
        let is_meaningful = |item: &&[OsString]| {
            let flag = item[0].to_string_lossy();
            let feature = flag.strip_prefix("-fno-").or_else(|| flag.strip_prefix("-f")).unwrap_or_default();
            let starts = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
            starts(feature, MEANINGFUL_FEATURES) || (starts(&flag, MEANINGFUL) && flag != "-include-pch")
        };
        self.items().filter(is_meaningful).flatten().cloned().collect()
    }

    /// Where it puts the object of a source. A library's build may have moved that since.
    pub(super) fn object_of(&self, source: &Path) -> PathBuf {
        let default = Path::new(source.file_name().unwrap_or_default()).with_extension("o");
        let name = self.values("-o").last().map_or(default, PathBuf::from);
        self.resolve(&name).unwrap_or_else(|| self.directory.join(name))
    }
}

/// Some flags, less those that would leave files behind.
pub fn without_outputs(flags: &[OsString]) -> Vec<OsString> {
    let is_output = |item: &[OsString]| OUTPUTS.iter().any(|start| item[0].to_string_lossy().starts_with(start));
    items(flags).filter(|item| !is_output(item)).flatten().cloned().collect()
}

fn items(mut rest: &[OsString]) -> impl Iterator<Item = &[OsString]> {
    std::iter::from_fn(move || {
        let has_value = WITH_VALUE.contains(&&*rest.first()?.to_string_lossy());
        rest.split_off(..rest.len().min(1 + usize::from(has_value)))
    })
}
