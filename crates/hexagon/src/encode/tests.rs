//! Every form of every instruction must encode as `llvm-mc` encodes its text.

use super::word::{Arg, Condition, Word};
use super::{Packet, bytes};
use crate::opcode::{ALL, Kind, Mnemonic, Unit, Width};
use crate::print;
use object::{Object, ObjectSection};
use std::process::Command;

/// The register that an earlier word of the packet writes, and the predicate of every condition.
const FRESH: i64 = 9;
const PREDICATE: i64 = 2;

/// What to try for an operand. The first is what it is while the others vary.
fn samples(word: &Word, index: usize) -> Vec<Arg> {
    let (row, bits) = (word.row(), word.form().operands[index].count_ones());
    // Each single bit, and those with the sign, at every scale that an access has. The rest need an extender.
    let numbers = || [0].into_iter().chain((0..bits + 4).flat_map(|bit| [1 << bit, -1 << bit]));
    let numbers: Vec<i64> = match row.kinds()[index] {
        Kind::New => return vec![Arg::New(FRESH)],
        Kind::Moved if row.unit == Unit::Store => return vec![Arg::Number(20), Arg::Number(10), Arg::New(FRESH)],
        Kind::Word => vec![1 + index as i64, 10, 21],
        Kind::Pair | Kind::Moved => vec![12 + 2 * index as i64, 10, 20],
        Kind::Predicate => vec![1, 0, 3],
        Kind::Width if word.mnemonic == Mnemonic::StoreImm => vec![4, 0, 2],
        Kind::Width if row.unit == Unit::Store => vec![4, 0, 2, 6],
        Kind::Width => vec![4, 0, 1, 2, 3, 6],
        // Text with a smaller number means `CombineImm`.
        Kind::LongUnsigned if word.mnemonic == Mnemonic::CombineLow => vec![0x1234_5679, 128, -129],
        Kind::Label => numbers().map(|number| 4 * number).collect(),
        Kind::Absolute | Kind::Offset => numbers().chain([0x1234_5678]).filter(|number| number % 4 == 0).collect(),
        kind => numbers().chain(kind.is_extendable().then_some(0x1234_5679)).collect(),
    };
    numbers.into_iter().map(Arg::Number).collect()
}

fn forms(mnemonic: Mnemonic) -> Vec<Word> {
    let Some(row) = mnemonic.row() else { return Vec::new() };
    let conditions = [(true, false), (false, false), (true, true), (false, true)]
        .map(|(holds, is_new)| Some(Condition { predicate: PREDICATE, holds, is_new }));
    let mut words = Vec::new();
    for condition in [None].into_iter().chain(conditions.into_iter().filter(|_| row.predicated.is_some())) {
        let mut usual = Word { condition, ..Word::new(mnemonic, &[]) };
        usual.args = (0..row.kinds().len()).map(|index| samples(&usual, index)[0]).collect();
        for index in 0..usual.args.len() {
            for sample in samples(&usual, index) {
                words.push_mut(usual.clone()).args[index] = sample;
            }
        }
        words.push(usual);
    }
    // Only a branch has a hint, and it always has a condition.
    words.retain(|word| word.is_encodable() && (word.condition.is_some() || mnemonic != Mnemonic::JumpIf));
    assert!(!words.is_empty(), "{mnemonic:?} has no form");
    words
}

/// The word, after those that make what it reads as new.
fn packet(word: Word) -> Packet {
    let value = word.new_value().map(|register| Word::new(Mnemonic::Constant, &[register, 1].map(Arg::Number)));
    let is_new = word.condition.is_some_and(|condition| condition.is_new);
    let test = is_new.then(|| Word::new(Mnemonic::Equal, &[PREDICATE, 7, 8].map(Arg::Number)));
    Packet::of(test.into_iter().chain(value).chain([word]).collect(), false).expect("the words have slots")
}

#[test]
fn rows_of_the_table() {
    let words = ALL.iter().copied().flat_map(forms);
    let packets: Vec<Packet> =
        words.filter(|word| word.width() != Width::Pair as i64 || word.new_value().is_none()).map(packet).collect();
    let text = |packet| print::packet(packet, &packet.words.iter().map(|it| print::word(it, "")).collect::<Vec<_>>());
    let lines: Vec<String> = packets.iter().map(text).collect();

    let folder = tempfile::tempdir().unwrap();
    let (source, object) = (folder.path().join("forms.s"), folder.path().join("forms.o"));
    std::fs::write(&source, lines.join("\n") + "\n").unwrap();
    let mut command = Command::new("llvm-mc-22");
    command.args(["-triple=hexagon", "-mcpu=hexagonv67"]).args(driver::hexagon::LITERAL_ASSEMBLY);
    let output = command.args(["-filetype=obj", "-o"]).args([&object, &source]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let object = std::fs::read(object).unwrap();
    let object = object::File::parse(&*object).unwrap();
    let mut theirs = object.section_by_name(".text").unwrap().data().unwrap();
    let differs = |(packet, _): &(&Packet, String)| {
        let ours = bytes(packet, |_| 0);
        Some(&ours[..]) != theirs.split_off(..ours.len())
    };
    let wrong: Vec<String> = packets.iter().zip(lines).filter(differs).map(|(_, line)| line).take(20).collect();
    assert!(wrong.is_empty() && theirs.is_empty(), "{wrong:#?}");
}
