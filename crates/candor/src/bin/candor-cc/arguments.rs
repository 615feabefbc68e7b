//! Sorts the arguments of `cc` into inputs, what Candor acts on, and what is passed to clang.

use crate::flags::{self, Kind, Patterns};
use crate::side_files::SideFiles;
use anyhow::{Context, Result, bail, ensure};
use candor::{Level, Options};
use driver::hexagon::Toolchain;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// More than this, and the files must name each other in a circle.
const MOST_RESPONSE_FILES: usize = 2000;

/// Makes clang's driver act as `clang++`.
pub const AS_CXX: &str = "--driver-mode=g++";

/// The names that `-x` has for C++ and for its headers, and the endings of their files.
const CXX_LANGUAGES: Patterns = Patterns("c++ c++-cpp-output c++-module c++-module-cpp-output pcm");
const CXX_ENDINGS: Patterns = Patterns("C CC cc cp cpp CPP cxx CXX c++ C++ ii cppm ccm cxxm c++m iim pcm");
const HEADER_LANGUAGES: Patterns = Patterns("c-header c++-*header c++-header-*");
const HEADER_ENDINGS: Patterns = Patterns("h H hh hpp hxx");

/// Where to stop. Of several, the earliest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Goal {
    NoCode,
    Assembly,
    Object,
    #[default]
    Program,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// C or C++, which clang's front end turns into IR.
    C,
    LlvmIr,
    Assembly,
    Header,
    /// Something that the linker reads.
    Linkable,
    Other,
}

#[derive(Clone)]
pub struct Input {
    pub path: PathBuf,
    pub language: Language,
    pub is_cxx: bool,
    /// What `-x` calls it.
    pub stated_language: Option<String>,
}

pub enum Argument {
    Input(Input),
    Flag(Flag),
}

/// A flag for clang.
pub struct Flag {
    name: OsString,
    /// If that is a word of its own.
    value: Option<OsString>,
}

#[derive(Default)]
pub struct Invocation {
    /// In order, which matters to the linker.
    pub arguments: Vec<Argument>,
    pub goal: Goal,
    pub output: Option<PathBuf>,
    pub options: Options,
    pub warnings: Vec<String>,
    pub wants_help: bool,
    /// Stop at the IR that Candor would compile.
    pub wants_ir: bool,
    /// The functions of system headers count as the user's.
    pub debugs_library: bool,
    pub is_for_hexagon: bool,
    pub side_files: SideFiles,
    /// AddressSanitizer looks for uses after a variable's scope, and so needs lifetime markers.
    pub checks_scopes: bool,
}

impl Invocation {
    pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Invocation> {
        let mut invocation = Invocation::default();
        let mut words = expand_response_files(words.collect())?.into_iter();
        let mut stated_language = None;
        while let Some(word) = words.next().map(flags::short_form) {
            let text = word.to_string_lossy().into_owned();
            let mut next = || words.next().with_context(|| format!("`{text}` needs a value"));
            let mut value = |start: usize| match &word.as_bytes()[start..] {
                [] => next(),
                joined => Ok(OsStr::from_bytes(joined).to_owned()),
            };
            let input = |path: OsString| Argument::Input(Input::new(path.into(), stated_language.clone()));
            if text == "--" {
                invocation.arguments.extend(words.by_ref().map(input));
            } else if text == "-" || !text.starts_with('-') {
                invocation.arguments.push(input(word));
            } else if text == "--output=" {
                bail!("`{text}` needs a value");
            } else if text.starts_with("-o") && !text.starts_with("-object-file-name") {
                invocation.output = Some(value(2)?.into());
            } else if text.starts_with("-x") {
                stated_language = Some(value(2)?.to_string_lossy().into_owned()).filter(|name| name != "none");
            } else if flags::takes_value(&text) {
                invocation.pass_on(Flag { name: word, value: Some(next()?) });
            } else if !invocation.act_on(&text)? {
                invocation.pass_on(word.into());
            }
        }
        invocation.add_hexagon_defaults()?;
        invocation.warn_of_combinations();
        ensure!(
            !invocation.wants_ir || invocation.goal <= Goal::Assembly,
            "`-emit-llvm` needs `-S`: Candor writes no bitcode"
        );
        Ok(invocation)
    }

    fn warn_of_combinations(&mut self) {
        let version = self.flags().filter_map(|flag| flag.name.to_str()?.strip_prefix("-gdwarf-")).next_back();
        if version == Some("4") && self.side_files.split_dwarf.take().is_some() {
            self.warnings.push("`-gsplit-dwarf` is ignored: Candor splits only DWARF 5".to_owned());
        }
        if self.options.intel_syntax && self.goal == Goal::Assembly && !self.wants_ir {
            self.warnings
                .push("`-masm=intel` is ignored for Candor's own instructions, which are in AT&T's syntax".to_owned());
        }
    }

    /// The triple that the last `--target` names.
    pub fn target(&self) -> Option<&str> {
        self.flags().rev().find_map(|flag| match &flag.value {
            Some(triple) if flag.name == "-target" => triple.to_str(),
            _ => flag.name.to_str()?.strip_prefix("--target="),
        })
    }

    /// For Hexagon, puts before the user's flags those that find the C library and suit the emulator.
    fn add_hexagon_defaults(&mut self) -> Result<()> {
        let Some(toolchain) = Toolchain::for_triple(self.target().unwrap_or_default())? else { return Ok(()) };
        if !toolchain.is_set_up() && !self.has("--sysroot* -nostdlib -ffreestanding") {
            self.warnings.push(toolchain.advice());
        }
        if self.has(AS_CXX) && !self.has("--sysroot*") {
            // `cargo xtask hexagon` sets up no C++ library.
            self.pass_on(OsString::from("-nostdlib++").into());
        }
        let is_dynamic = self.has("-shared -pie -static-pie");
        let defaults = toolchain.flags().into_iter().filter(|flag| !is_dynamic || flag != "-static");
        self.arguments.splice(..0, defaults.map(|flag| Argument::Flag(Flag::from(flag))));
        self.is_for_hexagon = true;
        Ok(())
    }

    /// Returns whether the flag is Candor's own business.
    fn act_on(&mut self, flag: &str) -> Result<bool> {
        let options = &mut self.options;
        match flag {
            "-c" => self.goal = self.goal.min(Goal::Object),
            "-S" => self.goal = self.goal.min(Goal::Assembly),
            "--help" => self.wants_help = true,
            "-emit-llvm" => self.wants_ir = true,
            "-fdebug-library" | "-fno-debug-library" => self.debugs_library = !flag.starts_with("-fno-"),
            "-fverify-each" => options.verify_each = true,
            "-ffunction-sections" | "-fno-function-sections" => options.function_sections = !flag.starts_with("-fno-"),
            "-fdata-sections" | "-fno-data-sections" => options.data_sections = !flag.starts_with("-fno-"),
            "-fvectorize" | "-ftree-vectorize" => options.keeps_loops_scalar = false,
            "-fno-vectorize" | "-fno-tree-vectorize" => options.keeps_loops_scalar = true,
            "-fschedule-insns2" | "-fno-schedule-insns2" => options.schedule = !flag.starts_with("-fno-"),
            "-gdwarf-2" | "-gdwarf-3" => self.replace(flag, "-gdwarf-4", "DWARF 4 is the oldest that Candor writes"),
            "-gmodules" | "-gdwarf64" => self.replace(flag, "-g", "Candor writes one form of DWARF"),
            _ if let Some(count) = flag.strip_prefix("-fpass-limit=") => {
                options.pass_limit = Some(count.parse().ok().with_context(|| format!("`{flag}` needs a number"))?);
            }
            _ if flag.starts_with("-O") => options.level = level(flag)?,
            _ => return Ok(self.side_files.act_on(flag)),
        }
        Ok(true)
    }

    fn replace(&mut self, flag: &str, nearest: &str, reason: &str) {
        self.warnings.push(format!("`{flag}` is taken as `{nearest}`: {reason}"));
        self.pass_on(OsString::from(nearest).into());
    }

    /// Keeps a flag for clang, unless it is better off without.
    fn pass_on(&mut self, flag: Flag) {
        match flag.kind() {
            Kind::Satisfied => {}
            Kind::Ignored(reason) => self.warnings.push(format!("`{flag}` is ignored: {reason}")),
            Kind::Trusted | Kind::Refused(_) | Kind::Unlisted => {
                self.observe(&flag.name.to_string_lossy());
                self.arguments.push(Argument::Flag(flag));
            }
        }
    }

    fn observe(&mut self, flag: &str) {
        let (debug_info, lines_only) = match flag {
            "-g0" | "-ggdb0" => (false, false),
            "-g1" | "-ggdb1" | "-gmlt" | "-gline-tables-only" => (true, true),
            "-g" | "-g2" | "-g3" | "-ggdb" | "-ggdb2" | "-ggdb3" | "-glldb" | "-gfull" | "-gused" => (true, false),
            "-gdwarf" | "-gdwarf32" | "-gdwarf-4" | "-gdwarf-5" => (true, false),
            "-masm=intel" | "-masm=att" => return self.options.intel_syntax = flag == "-masm=intel",
            _ if flag.starts_with("-mtls-size=") => return self.options.large_tls = flag == "-mtls-size=32",
            "-gz" | "-gz=zlib" => return self.side_files.compression = Some("zlib"),
            "-gz=zstd" => return self.side_files.compression = Some("zstd"),
            "-gz=none" => return self.side_files.compression = None,
            _ if flags::WITHOUT_CODE.matches(flag) => return self.goal = Goal::NoCode,
            _ => return,
        };
        (self.options.debug_info, self.options.line_tables_only) = (debug_info, lines_only);
    }

    /// Whether Candor's back end runs.
    pub fn generates_code(&self) -> bool {
        self.goal != Goal::NoCode && self.inputs().any(|input| matches!(input.language, Language::C | Language::LlvmIr))
    }

    pub fn has_cxx(&self) -> bool {
        self.has(AS_CXX) || self.inputs().any(|input| input.is_cxx)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Input(input) => Some(input),
            Argument::Flag(_) => None,
        })
    }

    pub fn flags(&self) -> impl DoubleEndedIterator<Item = &Flag> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Flag(flag) => Some(flag),
            Argument::Input(_) => None,
        })
    }

    pub fn has(&self, patterns: &'static str) -> bool {
        self.flags().any(|flag| Patterns(patterns).matches(&flag.name.to_string_lossy()))
    }

    /// The flags for clang's front end, with their values.
    pub fn passed_on(&self) -> impl Iterator<Item = &OsStr> {
        self.passed_on_except("")
    }

    pub fn passed_on_except(&self, patterns: &'static str) -> impl Iterator<Item = &OsStr> {
        let flags = self.flags().filter(move |flag| !Patterns(patterns).matches(&flag.name.to_string_lossy()));
        let hidden = if self.has("-march=* -mcpu=*") { flags::MACROS_OF_MISSING_EXTENSIONS } else { "" };
        hidden.split_whitespace().map(OsStr::new).chain(flags.flat_map(Flag::words))
    }

    /// Each `OLD=NEW` by which paths are renamed in debug information.
    pub fn prefix_maps(&self) -> Vec<(&str, &str)> {
        let flags = self.flags().filter_map(|flag| flag.name.to_str()?.split_once('='));
        let maps = flags.filter(|(name, _)| ["-fdebug-prefix-map", "-ffile-prefix-map"].contains(name));
        maps.filter_map(|(_, map)| map.split_once('=')).collect()
    }
}

impl Flag {
    pub fn words(&self) -> impl Iterator<Item = &OsStr> {
        [&self.name].into_iter().chain(&self.value).map(OsString::as_os_str)
    }

    pub fn kind(&self) -> Kind {
        flags::kind(&self.words().map(OsStr::to_string_lossy).collect::<Vec<_>>().join("="))
    }
}

impl From<OsString> for Flag {
    fn from(name: OsString) -> Flag {
        Flag { name, value: None }
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.words().map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" "))
    }
}

impl Input {
    fn new(path: PathBuf, stated_language: Option<String>) -> Input {
        let ending = path.extension().and_then(OsStr::to_str).unwrap_or_default();
        let is_among = |languages: Patterns, endings: Patterns| match &stated_language {
            Some(name) => languages.matches(name),
            None => endings.matches(ending),
        };
        let is_cxx = is_among(CXX_LANGUAGES, CXX_ENDINGS);
        let language = match stated_language.as_deref() {
            _ if is_cxx => Language::C,
            _ if is_among(HEADER_LANGUAGES, HEADER_ENDINGS) => Language::Header,
            Some("c" | "cpp-output") => Language::C,
            Some("ir") => Language::LlvmIr,
            Some("assembler" | "assembler-with-cpp") => Language::Assembly,
            Some(_) => Language::Other,
            None => match ending {
                "c" | "i" => Language::C,
                "ll" => Language::LlvmIr,
                "s" | "S" | "sx" | "asm" => Language::Assembly,
                "m" | "mm" | "cu" | "cl" | "bc" => Language::Other,
                _ => Language::Linkable,
            },
        };
        // clang would take it for a flag.
        let is_like_flag = path.as_os_str().as_bytes().starts_with(b"-") && path != Path::new("-");
        let path = if is_like_flag { Path::new(".").join(path) } else { path };
        Input { path, language, is_cxx, stated_language }
    }

    pub fn is_preprocessed(&self) -> bool {
        match &self.stated_language {
            Some(name) => Patterns("*cpp-output pcm").matches(name),
            None => {
                self.path.extension().and_then(OsStr::to_str).is_some_and(|it| Patterns("i ii iim pcm").matches(it))
            }
        }
    }

    /// The same source, for clang to read from its standard input.
    pub fn on_standard_input(&self) -> Input {
        let implied = match (self.is_cxx, self.is_preprocessed()) {
            (false, false) => "c",
            (false, true) => "cpp-output",
            (true, false) => "c++",
            (true, true) => "c++-cpp-output",
        };
        Input { path: "-".into(), stated_language: self.stated_language.clone().or(Some(implied.into())), ..*self }
    }

    /// How to name it to clang.
    pub fn words(&self) -> [&OsStr; 3] {
        ["-x".as_ref(), self.stated_language.as_deref().unwrap_or("none").as_ref(), self.path.as_ref()]
    }

    /// Its file name with another ending, in the working directory.
    pub fn renamed(&self, extension: &str) -> PathBuf {
        Path::new(self.path.file_name().unwrap_or_default()).with_extension(extension)
    }
}

fn level(flag: &str) -> Result<Level> {
    Ok(match &flag[2..] {
        "g" => Level::Debug,
        "s" | "z" => Level::Size,
        "" | "fast" => Level::Speed,
        number => match number.parse::<u32>() {
            Ok(0) => Level::None,
            Ok(_) => Level::Speed,
            Err(_) => bail!("`{flag}` is not a level: the levels are -O0, -Og, -O2 and -Os"),
        },
    })
}

/// Replaces each `@FILE` with the words in that file.
fn expand_response_files(mut pending: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut words, mut files) = (Vec::new(), 0);
    pending.reverse();
    while let Some(word) = pending.pop() {
        let Some(path) = word.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name))) else {
            words.push(word);
            continue;
        };
        files += 1;
        ensure!(files <= MOST_RESPONSE_FILES, "the response file {} includes itself", path.display());
        let mut text = driver::files::read(path)?;
        text.retain(|&byte| byte != b'\r');
        let inner = shlex::bytes::split(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text));
        let inner = inner.with_context(|| format!("the response file {} has an unclosed quote", path.display()))?;
        pending.extend(inner.into_iter().rev().map(OsString::from_vec));
    }
    Ok(words)
}
