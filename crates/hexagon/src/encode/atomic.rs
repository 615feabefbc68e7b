//! The loop of a compare-exchange. It is one instruction until here, since a spill inside it could make it fail for ever.

use super::packet::Packet;
use super::word::{Arg, Condition, Word};
use crate::opcode::Mnemonic::{self, *};
use crate::registers::{SCRATCH, is_pair, number, register_of};
use mir::Inst;

/// More than it ever has.
pub const MOST_WORDS: usize = 8;

pub fn compare_exchange(inst: &Inst) -> Vec<Packet> {
    let field =
        |index: usize| inst.operands.get(index).and_then(|&it| register_of(it)).map_or(0, |it| number(it).into());
    let ([found, predicate, address, expected, new, mask], scratch) =
        (std::array::from_fn(field), number(SCRATCH).into());
    let word = |mnemonic: Mnemonic, args: &[i64]| Word {
        args: args.iter().copied().map(Arg::Number).collect(),
        ..Word::new(mnemonic, &[])
    };
    let unless = |is_new, words: i64| Word {
        condition: Some(Condition { predicate, holds: false, is_new }),
        ..word(JumpIf, &[0, 4 * words])
    };
    let packets = match register_of(inst.operands[0]).is_some_and(is_pair) {
        true => vec![
            vec![word(LoadLockedPair, &[found, address])],
            vec![word(EqualPair, &[predicate, found, expected]), unless(true, 4)],
            vec![word(StoreLockedPair, &[address, predicate, new])],
            vec![unless(false, -4)],
        ],
        false => vec![
            vec![word(LoadLocked, &[found, address])],
            vec![word(And, &[scratch, found, mask])],
            vec![word(Equal, &[predicate, scratch, expected]), word(Xor, &[scratch, found, new]), unless(true, 5)],
            vec![word(StoreLocked, &[address, predicate, scratch])],
            vec![unless(false, -6)],
        ],
    };
    packets.into_iter().map(|words| Packet::of(words.into(), false).expect("the packet is legal")).collect()
}
