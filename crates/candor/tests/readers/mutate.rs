//! Damages text by bytes, by tokens and by lines.

use fastrand::Rng;

/// Numbers at the edges of their types, and types that are unusual.
const ODD: &str = "0 1 -1 2 3 7 63 64 65 127 128 129 255 256 4095 65535 65536 1073741823 2147483647 2147483648 \
    -2147483649 4294967295 4294967296 9223372036854775807 -9223372036854775808 18446744073709551615 \
    340282366920938463463374607431768211455 0x7FF8000000000000 1.0e400 i0 i1 i7 i8 i64 i128 i129 f80 i8x3 i64x2 \
    void ptr half double x86_fp80 fp128 {} [] <{}> () null none undef poison zeroinitializer \"\" \"\\00\" \"\\";

pub fn pick<'a, T>(random: &mut Rng, items: &'a [T]) -> &'a T {
    &items[random.usize(..items.len())]
}

/// Makes one to three edits, which may borrow from the donor.
pub fn damage(text: &[u8], donor: &[u8], random: &mut Rng) -> Vec<u8> {
    let edits = *pick(random, &[1, 1, 1, 2, 3]);
    (0..edits).fold(text.to_vec(), |text, _| match random.u8(..10) {
        _ if text.is_empty() => text,
        0 => edit_bytes(text, random),
        1..=2 => edit_parts(lines(&text), &lines(donor), random),
        3..=4 => edit_parts(tokens(&text), &tokens(donor), random),
        _ => replace_word(tokens(&text), donor, random),
    })
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._".contains(byte)
}

/// Words, and each other byte alone.
fn tokens(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|a, b| is_in_word(a) && is_in_word(b)).collect()
}

fn edit_bytes(mut text: Vec<u8>, random: &mut Rng) -> Vec<u8> {
    let at = random.usize(..text.len());
    match random.u8(..4) {
        0 => text.truncate(at),
        1 => text[at] = random.u8(..),
        2 => _ = text.splice(at..at, pick(random, &["é", "\u{2028}", "\u{feff}", "\r", "\0", "\n", "\""]).bytes()),
        _ => _ = text.remove(at),
    }
    text
}

fn edit_parts<'a>(mut parts: Vec<&'a [u8]>, donor: &[&'a [u8]], random: &mut Rng) -> Vec<u8> {
    let run = |random: &mut Rng, length: usize| {
        let start = random.usize(..length);
        start..length.min(start + pick(random, &[1, 1, 1, 2, 4, 9]))
    };
    let (here, there) = (run(random, parts.len()), run(random, parts.len()));
    let (old, new) = match random.u8(..16) {
        0..4 => (here, Vec::new()),
        4..7 => (here.start..here.start, parts[there].to_vec()),
        7..9 => (here, parts[there].to_vec()),
        9..12 => (here.start..here.start, donor[run(random, donor.len())].to_vec()),
        // Deep nesting and long lists.
        12 => (here.clone(), parts[here].repeat(*pick(random, &[2, 3, 20, 300, 3000]))),
        _ => {
            let near = (here.start + random.usize(1..8)).min(parts.len() - 1);
            parts.swap(here.start, near);
            (0..0, Vec::new())
        }
    };
    parts.splice(old, new);
    parts.concat()
}

/// A word that follows the same token is the likeliest to get past the syntax.
fn replace_word<'a>(mut parts: Vec<&'a [u8]>, donor: &'a [u8], random: &mut Rng) -> Vec<u8> {
    let Some(at) = (random.usize(1..=parts.len())..parts.len()).find(|&at| is_in_word(&parts[at][0])) else {
        return parts.concat();
    };
    let sort = |word: &[u8]| (word[0].is_ascii_digit(), word[word.len() - 1].is_ascii_digit());
    let is_alike =
        |pair: &&[&[u8]]| pair[0] == parts[at - 1] && is_in_word(&pair[1][0]) && sort(pair[1]) == sort(parts[at]);
    let source = match random.u8(..8) {
        0..2 => Vec::new(),
        2..4 => tokens(donor),
        4..6 => parts[at.saturating_sub(200)..parts.len().min(at + 200)].to_vec(),
        _ => parts.clone(),
    };
    let alike: Vec<&[u8]> = source.windows(2).filter(is_alike).map(|pair| pair[1]).collect();
    let odd = pick(random, &ODD.split(' ').collect::<Vec<_>>()).as_bytes();
    let prefix = &parts[at][..parts[at].iter().take_while(|byte| !byte.is_ascii_digit()).count()];
    let renumbered = [prefix, odd].concat();
    let word = if alike.is_empty() { *pick(random, &[odd, &renumbered]) } else { *pick(random, &alike) };
    parts[at] = b"";
    [&parts[..at].concat(), word, &parts[at..].concat()].concat()
}
