//! What a row of the table of instructions says, read while Candor is compiled.

/// Where in a packet an instruction can run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unit {
    Any,
    /// This and the next three have slots 2 and 3.
    Wide,
    Multiply,
    Float,
    Jump,
    /// Slot 2.
    Indirect,
    /// Slot 3.
    Control,
    /// Slots 0 and 1.
    Load,
    /// Slot 0, or slot 1 beside another store.
    Store,
    /// Slot 0, as a store.
    Allocate,
    /// Slot 0, with no store beside it. A store of a value from its own packet is the same.
    NewJump,
    /// A packet of its own.
    Solo,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    /// `R`
    Word,
    /// `D`
    Pair,
    /// `P`
    Predicate,
    /// `T`: the word or the pair that an access moves.
    Moved,
    /// `N`: a word that an earlier instruction of the packet writes.
    New,
    /// `Z`: a [`Width`](super::Width).
    Width,
    /// `S`
    Signed,
    /// `U`
    Unsigned,
    /// `V`: unsigned, in units of the access.
    ShortOffset,
    /// `W`: unsigned, in units of 8 bytes.
    FrameSize,
    /// `H`: whether a jump is likely.
    Hint,
    /// `F`: whether a test is negated.
    Negation,

    // An extender before the instruction gives each of these 32 bits, in bytes.
    /// `E`
    LongSigned,
    /// `X`
    LongUnsigned,
    /// `O`: in units of the access. It is signed, except under a predicate.
    Offset,
    /// `A`: it always has an extender.
    Absolute,
    /// `L`: in words from the start of the packet.
    Label,
}

const MOST_OPERANDS: usize = 5;

/// The fixed bits, and the masks of the fields.
#[derive(Clone, Copy)]
pub struct Form {
    pub bits: u32,
    pub operands: [u32; MOST_OPERANDS],
    pub predicate: u32,
    pub if_false: u32,
    pub is_new: u32,
}

pub struct Row {
    pub unit: Unit,
    pub text: &'static str,
    kinds: ([Kind; MOST_OPERANDS], usize),
    /// That of the first operand, if the instruction assigns to it.
    pub result: Option<Kind>,
    pub plain: Form,
    pub predicated: Option<Form>,
}

impl Kind {
    pub const fn of(letter: u8) -> Option<Kind> {
        Some(match letter {
            b'R' => Kind::Word,
            b'D' => Kind::Pair,
            b'P' => Kind::Predicate,
            b'T' => Kind::Moved,
            b'N' => Kind::New,
            b'Z' => Kind::Width,
            b'S' => Kind::Signed,
            b'U' => Kind::Unsigned,
            b'V' => Kind::ShortOffset,
            b'W' => Kind::FrameSize,
            b'H' => Kind::Hint,
            b'F' => Kind::Negation,
            b'E' => Kind::LongSigned,
            b'X' => Kind::LongUnsigned,
            b'O' => Kind::Offset,
            b'A' => Kind::Absolute,
            b'L' => Kind::Label,
            _ => return None,
        })
    }

    pub fn is_extendable(self) -> bool {
        matches!(self, Kind::LongSigned | Kind::LongUnsigned | Kind::Offset | Kind::Absolute | Kind::Label)
    }
}

impl Form {
    const fn new(pattern: &str) -> Form {
        assert!(pattern.len() == 32);
        let mut form = Form { bits: 0, operands: [0; MOST_OPERANDS], predicate: 0, if_false: 0, is_new: 0 };
        let mut index = 0;
        while index < 32 {
            let bit = 1 << (31 - index);
            match pattern.as_bytes()[index] {
                b'0' | b'.' => {}
                b'1' => form.bits |= bit,
                b'p' => form.predicate |= bit,
                b'f' => form.if_false |= bit,
                b'n' => form.is_new |= bit,
                letter => form.operands[(letter - b'a') as usize] |= bit,
            }
            index += 1;
        }
        form
    }
}

impl Row {
    pub const fn new(unit: Unit, text: &'static str, patterns: &[&str]) -> Row {
        let (mut kinds, mut count, mut index) = ([Kind::Word; MOST_OPERANDS], 0, 0);
        while index < text.len() {
            if let Some(kind) = Kind::of(text.as_bytes()[index]) {
                kinds[count] = kind;
                count += 1;
            }
            index += 1;
        }
        let predicated = if let [_, pattern] = patterns { Some(Form::new(pattern)) } else { None };
        Row {
            unit,
            text,
            kinds: (kinds, count),
            result: Kind::of(text.as_bytes()[0]),
            plain: Form::new(patterns[0]),
            predicated,
        }
    }

    pub fn kinds(&self) -> &[Kind] {
        &self.kinds.0[..self.kinds.1]
    }

    pub fn position(&self, kind: Kind) -> Option<usize> {
        self.kinds().iter().position(|&other| other == kind)
    }
}
