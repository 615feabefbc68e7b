//! Marks the functions that come from system headers, which a `-Og` build treats as `-O2` does.
//!
//! The mark is an attribute in the IR's text, and so reaches every tool that is given that.

mod headers;

pub use headers::{Headers, IncludeReport};

use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

const MARK: &[u8] = b" \"candor-library\"";

pub struct SourceFile {
    directory: PathBuf,
    name: PathBuf,
}

impl SourceFile {
    fn path(&self) -> PathBuf {
        tidy(&self.directory.join(&self.name))
    }
}

/// `system_headers` gets the headers that functions come from, and is called only if there are any.
pub fn mark(ir: Vec<u8>, system_headers: impl FnOnce(&[&SourceFile]) -> Result<Headers>) -> Result<Vec<u8>> {
    let (mut files, mut file_of, mut main) = (HashMap::new(), HashMap::new(), None);
    let (mut definitions, mut end) = (Vec::new(), 0);
    for line in lines(&ir) {
        end += line.len();
        if may_be_library(line) {
            definitions.push((end - line.len(), line));
        }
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
    let file_node = |definition: &[u8]| file_of.get(&reference(definition, b" !dbg !")?).copied();
    let main = main.and_then(|main| files.get(&main)).map(SourceFile::path);
    let used: HashSet<u32> = definitions.iter().filter_map(|definition| file_node(definition.1)).collect();
    files.retain(|node, file| used.contains(node) && Some(file.path()) != main);
    if files.is_empty() {
        return Ok(ir);
    }
    let headers = system_headers(&Vec::from_iter(files.values()))?;
    files.retain(|_, file| headers.contains(file));

    let (mut marked, mut copied) = (Vec::with_capacity(ir.len() + definitions.len() * MARK.len()), 0);
    for (start, line) in definitions {
        // A function with no lines is not the user's to debug.
        let is_library = file_node(line).is_none_or(|node| files.contains_key(&node));
        if let Some(at) = find(line, b" #").filter(|_| is_library) {
            marked.extend_from_slice(&ir[copied..start + at]);
            marked.extend_from_slice(MARK);
            copied = start + at;
        }
    }
    marked.extend_from_slice(&ir[copied..]);
    Ok(marked)
}

/// The C library's headers offer bodies for functions such as `putchar`. Those stay calls, for `break` to find.
fn may_be_library(line: &[u8]) -> bool {
    line.starts_with(b"define ")
        && (!line.starts_with(b"define available_externally ") || find(line, b" @_Z").is_some())
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).map(move |end| &text[std::mem::replace(&mut start, end + 1)..=end])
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
