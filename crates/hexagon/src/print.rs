//! Assembly text.

use crate::encode::Packet;
use crate::encode::word::{Arg, Condition, Word};
use crate::opcode::{Kind, Width};

const WIDTHS: [&str; 7] = ["b", "ub", "h", "uh", "w", "", "d"];

pub fn packet(packet: &Packet, words: &[String]) -> String {
    format!("{{ {} }}{}", words.join("; "), if packet.ends_loop { ":endloop0" } else { "" })
}

/// `name` is the text of the operand that is a label or a symbol.
pub fn word(word: &Word, name: &str) -> String {
    let mut text = word.condition.map_or_else(String::new, |Condition { predicate, holds, is_new }| {
        format!("if ({}p{predicate}{}) ", if holds { "" } else { "!" }, if is_new { ".new" } else { "" })
    });
    let mut index = 0;
    for letter in word.row().text.bytes() {
        match Kind::of(letter) {
            Some(kind) => {
                text += &operand(word, index, kind, name);
                index += 1;
            }
            None => text.push(letter.into()),
        }
    }
    text
}

fn operand(word: &Word, index: usize, kind: Kind, name: &str) -> String {
    let mark = match kind {
        _ if word.extended() == Some(index) => "##",
        Kind::Label => "",
        _ => "#",
    };
    let value = match word.args[index] {
        Arg::Number(value) => value,
        Arg::New(register) => return format!("r{register}.new"),
        Arg::Edge(..) | Arg::Link(..) => return format!("{mark}{name}"),
    };
    match kind {
        Kind::Moved if word.width() != Width::Pair as i64 => format!("r{value}"),
        Kind::Word | Kind::New => format!("r{value}"),
        Kind::Pair | Kind::Moved => format!("r{}:{value}", value + 1),
        Kind::Predicate => format!("p{value}"),
        Kind::Width => WIDTHS[value as usize].to_owned(),
        Kind::Hint => [":nt", ":t"][value as usize].to_owned(),
        Kind::Negation => ["", "!"][value as usize].to_owned(),
        Kind::Label => format!("{mark}.{value:+}"),
        Kind::LongUnsigned | Kind::Absolute => format!("{mark}{}", value as u32),
        Kind::Offset if word.condition.is_some() => format!("{mark}{}", value as u32),
        _ => format!("{mark}{}", value as i32),
    }
}
