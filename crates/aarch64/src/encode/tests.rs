//! Every form of every instruction must encode as `llvm-mc` encodes its text.

use super::atomics::Atomic;
use super::memory::{Direction, Mode, Ordered, Stepping};
use super::words::{Link, Words};
use super::{Test, jump};
use crate::opcode::{Cond, Extension, Field, ROWS, Shift, Size};
use crate::registers::{SP, v, x};
use crate::{immediate, native};
use codegen::encode::Draft;
use mir::Referent;
use object::{Object, ObjectSection};
use std::process::Command;

const WORDS: [Size; 2] = [Size::W, Size::X];

/// The text of a link is `0`, which leaves its field as empty as a relocation does.
fn agrees_with_llvm(write: impl FnOnce(&mut Words)) {
    let mut draft = Draft::new(true);
    write(&mut Words { draft: &mut draft, names: Some(&|_| "0".to_owned()) });
    let (ours, lines) = draft.contents();
    let folder = tempfile::tempdir().unwrap();
    let (source, object) = (folder.path().join("forms.s"), folder.path().join("forms.o"));
    std::fs::write(&source, lines.join("\n")).unwrap();
    let mut command = Command::new("llvm-mc-22");
    let output = command.args(["-triple=aarch64", "-filetype=obj", "-o"]).args([&object, &source]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let object = std::fs::read(object).unwrap();
    let object = object::File::parse(&*object).unwrap();
    let theirs = object.section_by_name(".text").unwrap().data().unwrap();
    assert!(!ours.is_empty());
    assert_eq!(ours.len(), theirs.len());
    for ((ours, theirs), line) in ours.chunks(4).zip(theirs.chunks(4)).zip(lines) {
        assert_eq!(ours, theirs, "{line}");
    }
}

fn link() -> Link {
    Link { kind: 0, modifier: "", target: Referent::Pool, addend: 0 }
}

/// Every mask there is: a run of ones, rotated within its period and repeated.
fn bitmasks(size: Size) -> Vec<i64> {
    let periods = (1..=size.bits().ilog2()).map(|log| 1u32 << log);
    let runs = periods.flat_map(|period| (1..period).map(move |ones| (period, ones)));
    let repeated = |period, ones| (0..64).step_by(period as usize).map(|at| ((1u64 << ones) - 1) << at).sum::<u64>();
    runs.flat_map(|(period, ones)| (0..period).map(move |turn| repeated(period, ones).rotate_left(turn) as i64))
        .collect()
}

fn floats(size: Size) -> Vec<i64> {
    let magnitudes = (-3..=4).flat_map(|power| (16..32).map(move |units| f64::from(units) / 16.0 * 2f64.powi(power)));
    let bits = |value: f64| if size == Size::X { value.to_bits() as i64 } else { (value as f32).to_bits().into() };
    magnitudes.flat_map(|value| [bits(value), bits(-value)]).collect()
}

/// What to try in a field. The first is what it holds while the others vary.
fn samples(field: Field, size: Size, position: i64) -> Option<Vec<i64>> {
    let last = i64::from(size.bits()) - 1;
    let extensions =
        [false, true].map(|is_signed| [Size::B, Size::H, Size::W].map(|from| Extension { from, is_signed }));
    Some(match field {
        Field::Word(_) | Field::Linked => return None,
        Field::Number(0) => (0..16).collect(),
        Field::Number(_) => vec![1, 0, 31],
        Field::Condition => (0..14).collect(),
        Field::Shifted => vec![0, Shift::Left.by(last), Shift::Right.by(1), Shift::Arithmetic.by(last)],
        Field::Extended => extensions.concat().iter().flat_map(|it| [it.then_shift(0), it.then_shift(4)]).collect(),
        Field::Arithmetic => vec![1, 0, 0xfff, 0x1000, 0xff_f000],
        Field::Bitmask => bitmasks(size),
        Field::FloatBits => floats(size),
        Field::Quarter => vec![0x1234, (last / 16) << 16 | 0xffff],
        Field::Reg(_) | Field::RegOrSp(_) => vec![1 + position, 0, 30, 31],
        _ => vec![1 + position, 0, 30],
    })
}

#[test]
fn rows_of_the_table() {
    agrees_with_llvm(|words| {
        for (row, size) in ROWS.iter().flat_map(|row| WORDS.map(|size| (row, size))) {
            if row.mnemonic.is_special() || (size == Size::W && row.fields.contains(&Field::Word("uxtx"))) {
                continue;
            }
            let fields: Vec<_> =
                row.fields.iter().zip(0..).filter_map(|(&field, at)| samples(field, size, at)).collect();
            let usual: Vec<i64> = fields.iter().map(|samples| samples[0]).collect();
            words.put_linked(row.mnemonic, size, &usual, Some(link()));
            for (index, &sample) in fields.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |one| (at, one)))
            {
                let mut args = usual.clone();
                args[index] = sample;
                words.put_linked(row.mnemonic, size, &args, Some(link()));
            }
        }
    });
}

#[test]
fn vector_instructions() {
    agrees_with_llvm(|words| {
        for (number, row) in native::ROWS.iter().enumerate() {
            for arrangement in (0..8).map(native::Arrangement::numbered) {
                for immediate in (0..=255).filter(|&immediate| row.takes(arrangement, immediate)) {
                    words.vector(number, arrangement, immediate, &[21, 10, 29, 7][..row.registers().count()]);
                }
            }
        }
    });
}

fn modes(size: Size) -> Vec<Mode> {
    let offsets = [0, 1, -1, -256, 255, 257, -257, size.bytes(), 4095 * size.bytes(), 4096 * size.bytes(), 1 << 30];
    let words = [false, true].map(|is_signed| Extension { from: Size::W, is_signed });
    let scalings =
        words.into_iter().chain([Extension::NONE]).flat_map(|it| [it.then_shift(0), it.then_shift(size as i64)]);
    let indexed = scalings.map(|how| Mode::Indexed { base: 31, index: 7, how });
    offsets.map(|offset| Mode::Offset(5, offset)).into_iter().chain(indexed).chain([Mode::Linked(9, link())]).collect()
}

#[test]
fn loads_and_stores() {
    agrees_with_llvm(|words| {
        for (size, mode) in Size::ALL.into_iter().flat_map(|size| modes(size).into_iter().map(move |mode| (size, mode)))
        {
            let mut forms = vec![(Direction::Load, v(3)), (Direction::Store, v(31))];
            forms.extend([(Direction::Load, x(30)), (Direction::Store, SP)].into_iter().filter(|_| size <= Size::X));
            forms.extend((size <= Size::W).then_some((Direction::LoadSignedX, x(1))));
            forms.extend((size <= Size::H).then_some((Direction::LoadSignedW, x(2))));
            forms.into_iter().for_each(|(direction, register)| words.access(direction, size, register, mode.clone()));
        }
        modes(Size::X).into_iter().for_each(|mode| words.prefetch(mode));
        for size in &Size::ALL[..4] {
            for access in
                [Ordered::LoadAcquire, Ordered::StoreRelease, Ordered::LoadExclusive, Ordered::StoreExclusive(17)]
            {
                words.ordered(access, *size, 3, 4);
            }
            for update in [Atomic::Add, Atomic::Clear, Atomic::Xor, Atomic::Set, Atomic::Swap, Atomic::CompareSwap] {
                words.atomic(update, *size, [5, 17], 9);
            }
        }
    });
}

#[test]
fn pairs() {
    agrees_with_llvm(|words| {
        let general = WORDS.map(|size| (size, [x(1), x(30)]));
        for (size, pair) in [Size::W, Size::X, Size::Q].map(|size| (size, [v(31), v(2)])).into_iter().chain(general) {
            for stepping in [Stepping::Before, Stepping::Never, Stepping::After] {
                for offset in [0, -64, 63, 64].map(|steps| steps * size.bytes()) {
                    words.pair(Direction::Load, size, pair, (31, offset), stepping);
                    words.pair(Direction::Store, size, pair, (4, offset), stepping);
                }
            }
        }
    });
}

#[test]
fn jumps() {
    agrees_with_llvm(|words| {
        let on_registers = [Cond::EQUAL, Cond::NOT_EQUAL].into_iter().flat_map(|cond| {
            let bits = [0, 31, 32, 63].map(|bit| Test::Bit { register: 9, bit, cond });
            WORDS.map(|size| Test::Zero { register: 30, size, cond }).into_iter().chain(bits)
        });
        for test in (0..14).map(|cond| Test::Flags(Cond(cond))).chain(on_registers).map(Some).chain([None]) {
            let reach = 2 << test.map_or(26, Test::reach);
            [-reach, -4, 8, reach - 4]
                .into_iter()
                .for_each(|distance| words.draft.append(jump(test, distance, None, true)));
        }
    });
}

#[test]
fn only_true_masks_and_floats_are_immediates() {
    for size in WORDS {
        let bits = |value: i64| (value as u64) << (64 - size.bits()) >> (64 - size.bits());
        let masks: std::collections::BTreeSet<u64> = bitmasks(size).into_iter().map(bits).collect();
        let floats = floats(size);
        for flipped in (0..size.bits()).map(|bit| 1 << bit) {
            for near in masks.iter().map(|mask| mask ^ flipped) {
                assert_eq!(immediate::bitmask(near, size).is_some(), masks.contains(&near), "{near:#x}");
            }
            for near in floats.iter().map(|float| float ^ flipped as i64) {
                assert_eq!(immediate::float(near as u64, size).is_some(), floats.contains(&near), "{near:#x}");
            }
        }
    }
}
