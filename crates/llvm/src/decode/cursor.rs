//! The tokens of LLVM's text, read straight from its bytes.
//!
//! A cursor always rests on a token or on the end of a line, so looking ahead is one comparison, and going back is
//! keeping a copy.

use crate::limits;
use std::borrow::Cow;

/// Why the text is refused, and at which byte.
pub struct Fault {
    pub offset: usize,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Box<Fault>>;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Self {
        let mut cursor = Cursor { text, at };
        cursor.advance(0);
        cursor
    }

    /// A cursor elsewhere in the same text.
    pub fn moved_to(self, at: usize) -> Self {
        Cursor::new(self.text, at)
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn rest_of_line(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]
    }

    pub fn whole_line(&self) -> &'a [u8] {
        let start = memchr::memrchr(b'\n', &self.text[..self.at]).map_or(0, |end| end + 1);
        &self.text[start..self.at + self.rest_of_line().len()]
    }

    pub fn at_end(&self) -> bool {
        self.at == self.text.len()
    }

    /// The next byte. The end of the text reads as the end of a line.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(b'\n')
    }

    /// Passes this many bytes, then blanks and a comment.
    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b';' => return self.skip_line(),
                _ => return,
            }
        }
    }

    /// Goes to the end of the line.
    pub fn skip_line(&mut self) {
        self.at += self.rest_of_line().len();
    }

    /// Goes to the next token, on whichever line it is.
    #[inline]
    pub fn skip_line_ends(&mut self) {
        while self.text.get(self.at) == Some(&b'\n') {
            self.advance(1);
        }
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.text.get(self.at) == Some(&byte);
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.expected(&format!("`{}`", char::from(byte))) }
    }

    pub fn expect_line_end(&self) -> Result<()> {
        if self.peek() == b'\n' { Ok(()) } else { self.expected("the end of the line") }
    }

    /// The keyword or number that comes next; empty if there is none.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        let rest = self.rest();
        let mut length = 0;
        while length < rest.len() && IN_WORD[usize::from(rest[length])] {
            length += 1;
        }
        &rest[..length]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let rest = self.rest();
        let found =
            rest.starts_with(word.as_bytes()) && !rest.get(word.len()).is_some_and(|&b| IN_WORD[usize::from(b)]);
        if found {
            self.advance(word.len());
        }
        found
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    /// Passes a comma that the word follows, and the word.
    pub fn eat_option(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.eat_word(word);
        if found {
            *self = ahead;
        }
        found
    }

    /// Passes a comma that an operand follows, rather than a metadata attachment or an alignment.
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.peek() != b'!' && !ahead.rest().starts_with(b"align ");
        if found {
            *self = ahead;
        }
        found
    }

    /// Steps through a list whose opening bracket is passed: true if another item comes before `close`.
    pub fn next_item(&mut self, close: u8, is_first: &mut bool) -> Result<bool> {
        self.skip_line_ends();
        if self.eat(close) {
            return Ok(false);
        }
        if !std::mem::take(is_first) {
            self.expect(b',')?;
            self.skip_line_ends();
        }
        Ok(true)
    }

    /// The text between quotes, with its escapes as they are.
    pub fn quoted(&mut self) -> Result<&'a [u8]> {
        let Some(rest) = self.rest().strip_prefix(b"\"") else { return self.expected("a string") };
        match memchr::memchr2(b'"', b'\n', rest) {
            Some(length) if rest[length] == b'"' => {
                self.advance(length + 2);
                Ok(&rest[..length])
            }
            _ => self.fail("the string has no closing quote"),
        }
    }

    pub fn string(&mut self) -> Result<String> {
        self.quoted().map(decode)
    }

    /// A name after its sigil, such as `%` or `@`.
    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<&'a [u8]> {
        if !self.eat(sigil) {
            return self.expected(&format!("a name that starts with `{}`", char::from(sigil)));
        }
        self.bare_name()
    }

    #[inline]
    pub fn bare_name(&mut self) -> Result<&'a [u8]> {
        match self.word() {
            [] if self.peek() == b'"' => self.quoted(),
            [] => self.expected("a name"),
            word => Ok(word),
        }
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let word = self.peek_word();
        let Some(number) = decimal(word) else { return self.expected("a number") };
        self.advance(word.len());
        Ok(number)
    }

    /// An integer of either sign, in two's complement.
    pub fn integer(&mut self) -> Result<u128> {
        let word = self.peek_word();
        let digits = word.strip_prefix(b"-").unwrap_or(word);
        let magnitude = decimal(digits).map(u128::from).or_else(|| str::from_utf8(digits).ok()?.parse().ok());
        let Some(magnitude) = magnitude else { return self.expected("an integer of at most 128 bits") };
        self.advance(word.len());
        Ok(if digits.len() < word.len() { magnitude.wrapping_neg() } else { magnitude })
    }

    pub fn alignment(&mut self) -> Result<u32> {
        match self.number()? {
            bytes if bytes.is_power_of_two() && bytes <= limits::ALIGNMENT => Ok(bytes as u32),
            _ => self.fail(format!("an alignment must be a power of two, up to {}", limits::ALIGNMENT)),
        }
    }

    /// Goes to the next comma or closing bracket that is not nested, or to the end of the line.
    pub fn skip_item(&mut self) -> Result<()> {
        self.skip_until(|byte| byte == b',')
    }

    /// Passes a bracket, what it holds, and the bracket that closes it.
    pub fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        self.expect(open)?;
        self.skip_until(|_| false)?;
        self.expect(close)
    }

    fn skip_until(&mut self, stops: impl Fn(u8) -> bool) -> Result<()> {
        let mut depth = 0u32;
        loop {
            match self.peek() {
                b'\n' => return Ok(()),
                b'"' => drop(self.quoted()?),
                b')' | b']' | b'}' | b'>' if depth == 0 => return Ok(()),
                byte if depth == 0 && stops(byte) => return Ok(()),
                byte => {
                    depth += u32::from(matches!(byte, b'(' | b'[' | b'{' | b'<'));
                    depth -= u32::from(matches!(byte, b')' | b']' | b'}' | b'>'));
                    self.at += 1;
                }
            }
        }
    }

    /// The depth of what is nested in something at this depth.
    pub fn deeper(&self, depth: u32) -> Result<u32> {
        if depth < limits::NESTING { Ok(depth + 1) } else { self.too_deep() }
    }

    pub fn too_deep<T>(&self) -> Result<T> {
        self.fail(format!("types or constants nest deeper than the limit of {}", limits::NESTING))
    }

    #[cold]
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Box::new(Fault { offset: self.at, message: message.into() }))
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let found = match (self.peek_word(), self.peek()) {
            _ if self.at_end() => "the end of the file".to_owned(),
            (_, b'\n') => "the end of the line".to_owned(),
            ([], byte) => format!("`{}`", show(&[byte])),
            (word, _) => format!("`{}`", show(word)),
        };
        self.fail(format!("expected {what}, found {found}"))
    }
}

#[inline]
pub fn decimal(digits: &[u8]) -> Option<u64> {
    let mut number = 0u64;
    for &digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        number = number.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
    }
    (!digits.is_empty()).then_some(number)
}

/// Replaces `\\` and `\XX` by the bytes that they stand for.
pub fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return Cow::Borrowed(raw);
    }
    let hex = |digit: &u8| char::from(*digit).to_digit(16);
    let (mut bytes, mut rest) = (Vec::with_capacity(raw.len()), raw);
    while let Some((&first, after)) = rest.split_first() {
        let (byte, length) = match (first, after) {
            (b'\\', [b'\\', ..]) => (b'\\', 1),
            (b'\\', [high, low, ..]) => hex(high).zip(hex(low)).map_or((first, 0), |(h, l)| ((h * 16 + l) as u8, 2)),
            _ => (first, 0),
        };
        bytes.push(byte);
        rest = &after[length..];
    }
    Cow::Owned(bytes)
}

pub fn decode(raw: &[u8]) -> String {
    String::from_utf8_lossy(&unescape(raw)).into_owned()
}

/// A piece of the input, fit for a message.
pub fn show(text: &[u8]) -> String {
    text[..text.len().min(100)].escape_ascii().to_string()
}
