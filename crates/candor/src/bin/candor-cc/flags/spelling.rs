//! The ways in which clang lets one flag be written.

use super::Patterns;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// These take the next argument as their value.
const WITH_VALUE: Patterns = Patterns(
    "-A -B -D -F -G -I -L -MF -MJ -MQ -MT -T -U -b -e -l -u -z -Xanalyzer -Xarch_* -Xassembler -Xclang -Xclangas
     -Xlinker -Xpreprocessor -arch -ccc-gcc-name -ccc-install-dir -cxx-isystem -dependency-dot -dependency-file
     -dumpdir -fdebug-compilation-dir -filelist -fmodules-user-build-path -framework -ftrapv-handler
     -gen-cdb-fragment-path -iapinotes-modules -idirafter -iframework -iframeworkwithsysroot -imacros -imultilib
     -include -include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix
     -iwithprefixbefore -iwithsysroot -meabi -mllvm -mmlir -module-dependency-dir -mthread-model -resource-dir -rpath
     -serialize-diagnostics -specs -stdlib++-isystem -target -undefined -vfsoverlay -working-directory
     --analyzer-output --assert --config --dyld-prefix --for-linker --imacros --include --include-directory-after --include-prefix
     --include-with-prefix --include-with-prefix-after --include-with-prefix-before --no-system-header-prefix --param
     --print-file-name --print-prog-name --rtlib --serialize-diagnostics --specs --std --stdlib --sysroot
     --system-header-prefix --vfsoverlay",
);

/// Other names of flags, and forms of debug information that one of Candor's serves as well.
const ALIASES: &[(&str, &str)] = &[
    ("--compile", "-c"),
    ("--assemble", "-S"),
    ("--preprocess", "-E"),
    ("--optimize", "-O"),
    ("--debug", "-g"),
    ("-gsce", "-g"),
    ("-gdbx", "-g"),
    ("-gdwarf-6", "-gdwarf-5"),
    ("-gline-directives-only", "-g1"),
    ("--dependencies", "-M"),
    ("--user-dependencies", "-MM"),
    ("--write-dependencies", "-MD"),
    ("--write-user-dependencies", "-MMD"),
    ("--print-missing-file-dependencies", "-MG"),
    ("--verbose", "-v"),
    ("--no-warnings", "-w"),
    ("--shared", "-shared"),
    ("--static", "-static"),
    ("--no-standard-libraries", "-nostdlib"),
    ("--profile", "-p"),
    ("-help", "--help"),
    ("--help-hidden", "--help"),
];

/// Other names of flags that have a value, which follows `=` or is the next word.
const ALIASES_WITH_VALUE: &[(&str, &str)] = &[
    ("--output", "-o"),
    ("--language", "-x"),
    ("--optimize", "-O"),
    ("--define-macro", "-D"),
    ("--undefine-macro", "-U"),
    ("--include-directory", "-I"),
    ("--library-directory", "-L"),
    ("--prefix", "-B"),
    ("--force-link", "-u"),
];

pub fn takes_value(flag: &str) -> bool {
    WITH_VALUE.matches(flag)
}

/// The spelling that the tables use.
pub fn short_form(word: OsString) -> OsString {
    let bytes = word.as_bytes();
    let joined = |short: &str, value: &[u8]| OsString::from_vec([short.as_bytes(), value].concat());
    if let Some((_, short)) = ALIASES.iter().find(|(long, _)| word == *long) {
        return short.into();
    }
    // clang ignores the level here.
    if bytes.starts_with(b"--debug=") {
        return "-g".into();
    }
    if let Some(name) = bytes.strip_prefix(b"--warn-=").or_else(|| bytes.strip_prefix(b"--warn-")) {
        return joined("-W", name);
    }
    let with_value = ALIASES_WITH_VALUE.iter().find_map(|(long, short)| match bytes.strip_prefix(long.as_bytes())? {
        [] => Some(short.into()),
        [b'=', value @ ..] if !value.is_empty() => Some(joined(short, value)),
        _ => None,
    });
    with_value.unwrap_or(word)
}
