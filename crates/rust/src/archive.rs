//! Archives in GNU's format, which `.rlib` and `.a` files have.

use object::{Object, ObjectSymbol};
use std::io::Write;

const MAGIC: &[u8] = b"!<arch>\n";
const HEADER_BYTES: usize = 60;

/// A name and its contents.
pub type Member<'a> = (&'a str, &'a [u8]);

/// The members, without the tables of symbols and of long names.
pub fn read(bytes: &[u8]) -> Option<Vec<Member<'_>>> {
    let (mut rest, mut members, mut long_names) = (bytes.strip_prefix(MAGIC)?, Vec::new(), "");
    while let Some((header, after)) = rest.split_at_checked(HEADER_BYTES) {
        let field = |range| str::from_utf8(&header[range]).ok().map(str::trim_end);
        let (name, size) = (field(0..16)?, field(48..58)?.parse::<usize>().ok()?);
        let contents = after.get(..size)?;
        match name.strip_prefix('/') {
            Some("" | "SYM64/") => {}
            Some("/") => long_names = str::from_utf8(contents).ok()?,
            Some(offset) => members.push((long_names.get(offset.parse().ok()?..)?.split_once("/\n")?.0, contents)),
            None => members.push((name.strip_suffix('/')?, contents)),
        }
        rest = after.get(size.next_multiple_of(2)..).unwrap_or_default();
    }
    rest.is_empty().then_some(members)
}

/// With an index of the symbols that the ELF members define. `None` if an offset does not fit in it.
pub fn write(members: &[Member]) -> Option<Vec<u8>> {
    let (mut long_names, mut symbol_names, mut offsets, mut body) = (String::new(), Vec::new(), Vec::new(), Vec::new());
    for &(name, contents) in members {
        let file = object::File::parse(contents).ok();
        for symbol in file.iter().flat_map(|file| file.symbols()).filter(|it| it.is_global() && !it.is_undefined()) {
            symbol_names.extend([symbol.name_bytes().ok()?, b"\0"].concat());
            offsets.push(body.len());
        }
        append(&mut body, &format!("/{}", long_names.len()), contents);
        long_names.extend([name, "/\n"]);
    }
    let lengths = [4 + 4 * offsets.len() + symbol_names.len(), long_names.len()];
    let start = MAGIC.len() + lengths.iter().map(|length| HEADER_BYTES + length.next_multiple_of(2)).sum::<usize>();
    let mut index = Vec::new();
    for number in std::iter::once(offsets.len()).chain(offsets.iter().map(|offset| start + offset)) {
        index.extend(u32::try_from(number).ok()?.to_be_bytes());
    }
    let mut archive = MAGIC.to_vec();
    append(&mut archive, "/", &[index, symbol_names].concat());
    append(&mut archive, "//", long_names.as_bytes());
    archive.extend(body);
    Some(archive)
}

fn append(archive: &mut Vec<u8>, name: &str, contents: &[u8]) {
    _ = writeln!(archive, "{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`", 0, 0, 0, 644, contents.len());
    archive.extend(contents);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn what_is_written_is_read(files in prop::collection::vec(("[a-zé .]{1,30}", any::<Vec<u8>>()), 0..6), cut: usize) {
            let members: Vec<Member> = files.iter().map(|(name, contents)| (&**name, &**contents)).collect();
            let archive = write(&members).unwrap();
            prop_assert_eq!(read(&archive), Some(members.clone()));
            let truncated = read(&archive[..cut % archive.len()]);
            prop_assert!(truncated.is_none_or(|some| members.starts_with(&some)));
        }
    }
}
