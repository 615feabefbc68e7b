//! Finds the line of the source program that a fault in the IR comes from.

use crate::decode::cursor::Cursor;
use crate::decode::metadata::Metadata;
use memchr::memmem;

/// Headers wrap intrinsics in functions that have no lines, so a fault is blamed on a user at most this far out.
const WRAPPER_DEPTH: usize = 4;

pub fn source_line(text: &[u8], metadata: &Metadata, offset: usize) -> Option<(String, u32)> {
    let places = std::iter::successors(Some(offset), |&offset| first_use(text, item(text, offset).start));
    places.take(WRAPPER_DEPTH).find_map(|offset| {
        // What has no line of its own, such as a variable's `alloca`, takes the next, or else its function's.
        let item = item(text, offset);
        let start = line_start(text, offset);
        let marks = |from, to| memmem::find_iter(&text[from..to], b"!dbg ").map(move |found| from + found + 4);
        let mut marks = marks(start, item.end.max(start)).chain(marks(item.start, start));
        marks.find_map(|mark| metadata.source_line(Cursor::new(text, mark)))
    })
}

fn line_start(text: &[u8], offset: usize) -> usize {
    memchr::memrchr(b'\n', &text[..offset]).map_or(0, |end| end + 1)
}

/// The function whose text holds `offset`, or else its line.
fn item(text: &[u8], offset: usize) -> std::ops::Range<usize> {
    let line_end = offset + memchr::memchr(b'\n', &text[offset..]).unwrap_or(text.len() - offset);
    let function = memmem::rfind(&text[..line_end], b"\ndefine ")
        .and_then(|header| Some(header + 1..header + memmem::find(&text[header..], b"\n}")?));
    function.filter(|function| function.contains(&offset)).unwrap_or(line_start(text, offset)..line_end)
}

/// Where the symbol or the type that the line at `start` defines is first named elsewhere.
fn first_use(text: &[u8], start: usize) -> Option<usize> {
    let line = Cursor::new(text, start).rest_of_line();
    let sigil = if line.starts_with(b"%") { 0 } else { memchr::memchr(b'@', line)? };
    let length = line[sigil..].iter().position(|byte| b"( ".contains(byte))?;
    let is_whole = |found: usize| text.get(found + length).is_some_and(|byte| b"(,) \r\n".contains(byte));
    memmem::find_iter(text, &line[sigil..sigil + length])
        .find(|&found| is_whole(found) && line_start(text, found) != start)
}
