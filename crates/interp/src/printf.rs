//! `printf`'s templates, with the arguments taken from the program's memory.

use crate::machine::{Ending, Run};
use crate::memory::Memory;
use fish_printf::ToArg;
use ir::eval::evaluate;
use ir::{Arch, Conversion, Flags, Op, Type};

const UNSUPPORTED: Ending = Ending::Unsupported("this kind of `printf` conversion");
const WIDEST: u32 = 1 << 16;

struct Formatter<'a, 'unit> {
    memory: &'a mut Memory<'unit>,
    template: &'a [u8],
    next_argument: u64,
}

pub fn format(memory: &mut Memory, template: &[u8], arguments: u64) -> Run<Vec<u8>> {
    let (mut formatter, mut text) = (Formatter { memory, template, next_argument: arguments }, Vec::new());
    loop {
        text.extend(formatter.take(|byte| byte != b'%'));
        if formatter.template.split_off_first().is_none() {
            return Ok(text);
        }
        text.extend(formatter.conversion()?);
    }
}

impl<'a> Formatter<'a, '_> {
    fn take(&mut self, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.template) =
            self.template.split_at(self.template.iter().take_while(|&&byte| accepts(byte)).count());
        taken
    }

    fn argument(&mut self, ty: Type) -> Run<u128> {
        let size = u64::from(ty.bytes()).next_multiple_of(8);
        let address = self.next_argument.checked_next_multiple_of(size).unwrap_or(0);
        self.next_argument = address.wrapping_add(size);
        self.memory.load(address, ty)?[0].value().ok_or(Ending::Undefined("prints an undefined value"))
    }

    /// A width or a precision.
    fn amount(&mut self) -> Run<i32> {
        let amount = if self.take(|byte| byte == b'*').is_empty() {
            let digits = self.take(|byte| byte.is_ascii_digit());
            digits.iter().fold(0i32, |high, digit| high.saturating_mul(10).saturating_add((digit - b'0').into()))
        } else {
            self.argument(Type::I32)? as i32
        };
        if amount.unsigned_abs() <= WIDEST { Ok(amount) } else { Err(UNSUPPORTED) }
    }

    /// Reads what follows a `%`.
    fn conversion(&mut self) -> Run<Vec<u8>> {
        let mut flags: String =
            self.take(|byte| b"-+ #0".contains(&byte)).iter().map(|&byte| char::from(byte)).collect();
        let width = self.amount()?;
        flags.extend((width < 0).then_some('-'));
        let has_precision = !self.take(|byte| byte == b'.').is_empty();
        let precision = if has_precision { u64::try_from(self.amount()?).ok() } else { None };
        let length = self.take(|byte| b"hlLqjzt".contains(&byte));
        let letter = char::from(*self.template.split_off_first().ok_or(UNSUPPORTED)?);
        let integer = match length {
            b"hh" => Type::I8,
            b"h" => Type::I16,
            b"" => Type::I32,
            _ => Type::I64,
        };
        let library = |letter: char, argument| {
            let width = if width == 0 { String::new() } else { width.unsigned_abs().to_string() };
            let precision = precision.map_or(String::new(), |precision| format!(".{precision}"));
            let (mut text, template) = (String::new(), format!("%{flags}{width}{precision}{letter}"));
            fish_printf::printf_c_locale(&mut text, template.as_str(), &mut [argument]).map_err(|_| UNSUPPORTED)?;
            Ok(text.into_bytes())
        };
        let bytes = match letter {
            'd' | 'i' => return library(letter, (integer.signed(self.argument(integer)?) as i64).to_arg()),
            'u' | 'x' | 'X' | 'o' => return library(letter, (self.argument(integer)? as u64).to_arg()),
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => {
                return library(letter, self.float(length == b"L")?.to_arg());
            }
            '%' => vec![b'%'],
            'c' => vec![self.argument(Type::I8)? as u8],
            's' => {
                self.argument(Type::I64).and_then(|at| self.memory.string(at as u64, precision.unwrap_or(u64::MAX)))?
            }
            // The upper half of an address differs from one build to the next.
            'p' => format!("{:#x}", self.argument(Type::I32)?).into_bytes(),
            _ => return Err(UNSUPPORTED),
        };
        let padding = vec![b' '; (width.unsigned_abs() as usize).saturating_sub(bytes.len())];
        Ok(if flags.contains('-') { [bytes, padding] } else { [padding, bytes] }.concat())
    }

    /// A `long double` is printed with the precision of a `double`.
    fn float(&mut self, is_long: bool) -> Run<f64> {
        let long = if self.memory.unit.arch == Arch::X64 { Type::F80 } else { Type::F128 };
        let ty = if is_long { long } else { Type::F64 };
        let bits =
            evaluate(Op::Convert(Conversion::FloatResize), Type::F64, Flags::empty(), &[(ty, self.argument(ty)?)]);
        Ok(f64::from_bits(bits.ok_or(UNSUPPORTED)? as u64))
    }
}
