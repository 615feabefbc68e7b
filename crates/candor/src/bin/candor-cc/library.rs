//! Marks the functions that come from system headers, which a `-Og` build treats as `-O2` does.
//!
//! The IR does not say which headers those are, so the preprocessor's line markers are asked. The mark is an attribute
//! in the IR's text, and so reaches every tool that is given that.

use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

const MARK: &[u8] = b" \"candor-library\"";

/// The files that the preprocessor enters as system headers.
pub struct SystemHeaders(HashSet<PathBuf>);

impl SystemHeaders {
    /// From lines such as `# 1 "/usr/include/stdio.h" 1 3 4`. Each `OLD=NEW` of `prefix_maps` renames files in the IR.
    pub fn new(preprocessed: &[u8], prefix_maps: &[(&str, &str)]) -> SystemHeaders {
        let mut headers = HashSet::new();
        for marker in lines(preprocessed).filter_map(|line| line.strip_prefix(b"# 1 \"")) {
            let end = marker.iter().rposition(|&byte| byte == b'"').unwrap_or(0);
            if marker[end..].starts_with(b"\" 1 3") {
                let path = unescape(&marker[..end], 3, 8);
                let renamed =
                    |&(old, new): &(&str, &str)| Some(tidy(&Path::new(new).join(path.strip_prefix(old).ok()?)));
                headers.extend(prefix_maps.iter().filter_map(renamed).chain([tidy(&path)]));
            }
        }
        SystemHeaders(headers)
    }

    /// clang gives an absolute path as two parts, and a relative one with the working directory beside it.
    fn contains(&self, file: &SourceFile) -> bool {
        self.0.contains(&file.name) || self.0.contains(&file.path())
    }
}

struct SourceFile {
    directory: PathBuf,
    name: PathBuf,
}

impl SourceFile {
    fn path(&self) -> PathBuf {
        tidy(&self.directory.join(&self.name))
    }
}

/// `system_headers` is called only if some function comes from a header.
pub fn mark(ir: Vec<u8>, system_headers: impl FnOnce() -> Result<SystemHeaders>) -> Result<Vec<u8>> {
    let (mut files, mut file_of, mut main) = (HashMap::new(), HashMap::new(), None);
    for line in lines(&ir) {
        let Some((node, rest)) = line.strip_prefix(b"!").and_then(number) else { continue };
        if rest.starts_with(b" = !DIFile(") {
            let [directory, name] = [b"directory: \"".as_slice(), b"filename: \""].map(|key| tidy(&string(rest, key)));
            files.insert(node, SourceFile { directory, name });
        } else if rest.starts_with(b" = distinct !DISubprogram(") {
            file_of.extend(reference(rest, b" file: !").map(|file| (node, file)));
        } else if rest.starts_with(b" = distinct !DICompileUnit(") {
            main = reference(rest, b" file: !");
        }
    }
    let file = |definition: &[u8]| files.get(file_of.get(&reference(definition, b" !dbg !")?)?);
    let main = main.and_then(|main| files.get(&main)).map(SourceFile::path);
    let is_elsewhere = |line| file(line).is_some_and(|file| Some(file.path()) != main);
    if !lines(&ir).any(|line| may_be_library(line) && is_elsewhere(line)) {
        return Ok(ir);
    }
    let (headers, mut marked) = (system_headers()?, Vec::with_capacity(ir.len() + ir.len() / 16));
    for line in lines(&ir) {
        // A function with no lines is not the user's to debug.
        let is_library = may_be_library(line) && file(line).is_none_or(|file| headers.contains(file));
        match is_library.then(|| find(line, b" #")).flatten() {
            Some(at) => marked.extend([&line[..at], MARK, &line[at..]].concat()),
            None => marked.extend(line),
        }
    }
    Ok(marked)
}

/// The C library's headers offer bodies for functions such as `putchar`. Those stay calls, for `break` to find.
fn may_be_library(line: &[u8]) -> bool {
    line.starts_with(b"define ")
        && (!line.starts_with(b"define available_externally ") || find(line, b" @_Z").is_some())
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// Where `key` first starts outside quotes. LLVM writes a quote within a string as `\22`.
fn find(line: &[u8], key: &[u8]) -> Option<usize> {
    let mut is_quoted = false;
    (0..line.len()).find(|&at| {
        is_quoted ^= line[at] == b'"';
        !is_quoted && line[at] == key[0] && line[at..].starts_with(key)
    })
}

fn number(text: &[u8]) -> Option<(u32, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

fn reference(line: &[u8], key: &[u8]) -> Option<u32> {
    number(&line[find(line, key)? + key.len()..]).map(|(node, _)| node)
}

fn string(line: &[u8], key: &[u8]) -> PathBuf {
    let text = find(line, key).map_or(&[][..], |at| &line[at + key.len()..]);
    unescape(text.split(|&byte| byte == b'"').next().unwrap_or_default(), 2, 16)
}

/// A backslash is followed by a byte's number, in so many digits, or by the character itself.
fn unescape(mut text: &[u8], digits: usize, radix: u32) -> PathBuf {
    let mut bytes = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let code = || u8::from_str_radix(str::from_utf8(rest.get(..digits)?).ok()?, radix).ok();
        let (byte, length) = match (first, rest) {
            (b'\\', _) if let Some(code) = code() => (code, 1 + digits),
            (b'\\', [b't', ..]) => (b'\t', 2),
            (b'\\', [b'n', ..]) => (b'\n', 2),
            (b'\\', &[escaped, ..]) => (escaped, 2),
            _ => (*first, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
    OsString::from_vec(bytes).into()
}

/// Paths that differ only in a leading `./` compare as unequal.
fn tidy(path: &Path) -> PathBuf {
    path.strip_prefix(".").unwrap_or(path).to_owned()
}
