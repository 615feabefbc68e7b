//! How a type states its syntax, and the syntax of numbers, strings and containers.

use super::{Parsed, Parser, Printer};

pub trait Text: Sized {
    fn print(&self, out: &mut Printer);
    fn parse(input: &mut Parser) -> Parsed<Self>;

    /// Whether a value can start with this token. Only a type that shares a position with others says.
    fn starts(_token: &str) -> bool {
        false
    }

    /// It is the placeholder for a field that must be given.
    fn is_missing(&self) -> bool {
        false
    }

    /// As [`Text::print`], where brackets already surround it.
    fn print_bare(&self, out: &mut Printer) {
        self.print(out);
    }

    fn parse_bare(input: &mut Parser) -> Parsed<Self> {
        input.get()
    }

    /// As [`Text::print`], after the name of a field.
    fn print_field(&self, out: &mut Printer) {
        out.raw('=').put(self);
    }

    fn parse_field(input: &mut Parser) -> Parsed<Self> {
        input.expect("=")?.get()
    }

    fn print_all(items: &[Self], out: &mut Printer) {
        out.raw('[').list(items, |out, item| item.print(out)).raw(']');
    }

    fn parse_all(input: &mut Parser) -> Parsed<Vec<Self>> {
        input.bracketed("[", "]")
    }
}

/// A struct that is written as `key=value` pairs in any order.
pub trait Fields {
    fn blank() -> Self;
    fn print_fields(&self, out: &mut Printer);
    /// Reads one field, if one is next.
    fn read_field(&mut self, input: &mut Parser) -> Parsed<bool>;
    /// A field that has no default, and was not given.
    fn missing(&self) -> Option<&'static str>;
}

/// Whether `word` is how [`Printer::keyword`] writes `name`.
pub fn is_spelling(word: &str, name: &str) -> bool {
    let letter = |byte: u8| (byte != b'_').then(|| byte.to_ascii_lowercase());
    word.bytes().filter_map(letter).eq(name.bytes().filter_map(letter))
}

/// Gives a struct its [`Fields`] and its [`Text`]. The fields of a `flat` member are written as the struct's own,
/// before them, or after them if it follows `then`. A member that is `apart` is written by other means.
#[macro_export]
macro_rules! text_fields {
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    ($ty:ident { $($key:ident $(= $default:expr)?),* } $(flat $flat:ident)? $(then $last:ident)? $(apart $($apart:ident)+)?) => {
        const _: () = {
            use $crate::text::{Fields, Parsed, Parser, Printer, Text};

            impl Fields for $ty {
                fn blank() -> Self {
                    $ty {
                        $($key: $crate::text_fields!(@default $($default)?),)*
                        $($flat: Fields::blank(),)?
                        $($last: Fields::blank(),)?
                        $($($apart: Default::default(),)+)?
                    }
                }

                fn print_fields(&self, out: &mut Printer) {
                    let blank = Self::blank();
                    $(self.$flat.print_fields(out);)?
                    $(out.field(stringify!($key), &self.$key, &blank.$key);)*
                    $(self.$last.print_fields(out);)?
                }

                fn read_field(&mut self, input: &mut Parser) -> Parsed<bool> {
                    Ok($(self.$flat.read_field(input)? ||)? $(self.$last.read_field(input)? ||)?
                        $(input.field(stringify!($key), &mut self.$key)?)||*)
                }

                fn missing(&self) -> Option<&'static str> {
                    None$(.or(self.$key.is_missing().then_some(stringify!($key))))*
                }
            }

            impl Text for $ty {
                fn print(&self, out: &mut Printer) {
                    self.print_fields(out.raw('{'));
                    out.raw('}');
                }

                fn parse(input: &mut Parser) -> Parsed<Self> {
                    let item = input.expect("{")?.fields(Self::blank())?;
                    input.expect("}").map(|_| item)
                }

                fn print_bare(&self, out: &mut Printer) {
                    self.print_fields(out);
                }

                fn parse_bare(input: &mut Parser) -> Parsed<Self> {
                    input.fields(Self::blank())
                }
            }
        };
    };
}

/// Gives an enum its [`Text`]: a variant's name, then what it holds in parentheses, which a reader may leave out. A
/// `flat` variant is written as what it holds alone.
macro_rules! variants {
    (
        $ty:ident $what:literal
        { $($name:ident $(($first:ident $(, $item:ident)*))? $({ $($key:ident),+ })?),* }
        $(flat $($flat:ident($inner:ty))+)?
    ) => {
        impl Text for $ty {
            fn print(&self, out: &mut Printer) {
                match self {
                    $($ty::$name $(($first $(, $item)*))? $({ $($key),+ })? => {
                        out.keyword(stringify!($name));
                        $($first.print_bare(out.raw('(')); $($item.print_bare(out.raw(", "));)* out.raw(')');)?
                        $(out.raw('(')$(.field(stringify!($key), $key, &Default::default()))+.raw(')');)?
                    })*
                    $($($ty::$flat(inner) => inner.print(out),)+)?
                }
            }

            fn parse(input: &mut Parser) -> Parsed<Self> {
                let word = input.peek();
                $(if is_spelling(word, stringify!($name)) {
                    input.take();
                    let is_bracketed = input.eat("(");
                    $(let $first = Text::parse_bare(input)?; $(let $item = Text::parse_bare(input.expect(",")?)?;)*)?
                    $($(let mut $key = Default::default();)+ while $(input.field(stringify!($key), &mut $key)?)||+ {})?
                    if is_bracketed {
                        input.expect(")")?;
                    }
                    return Ok($ty::$name $(($first $(, $item)*))? $({ $($key),+ })?);
                })*
                $($(if <$inner>::starts(word) {
                    return input.get().map($ty::$flat);
                })+)?
                input.expected($what)
            }

            fn starts(word: &str) -> bool {
                $(is_spelling(word, stringify!($name)))||* $($(|| <$inner>::starts(word))+)?
            }
        }
    };
}
pub(super) use variants;

/// Gives sets of flags their [`Text`]: their names joined by `|`.
#[macro_export]
macro_rules! text_flags {
    ($($ty:ident),*) => {$(
        impl $crate::text::Text for $ty {
            fn print(&self, out: &mut $crate::text::Printer) {
                let names: Vec<_> = self.iter_names().map(|flag| flag.0).collect();
                out.keyword(&if names.is_empty() { "none".to_owned() } else { names.join("|") });
            }

            fn parse(input: &mut $crate::text::Parser) -> $crate::text::Parsed<Self> {
                let mut flags = Self::empty();
                while (flags.is_empty() && !input.eat("none")) || input.eat("|") {
                    flags |= input.token("a flag", |word| Self::from_name(&word.to_ascii_uppercase()))?;
                }
                Ok(flags)
            }

            fn starts(word: &str) -> bool {
                Self::from_name(&word.to_ascii_uppercase()).is_some()
            }
        }
    )*};
}

macro_rules! numbers {
    ($($ty:ty $({ $($extra:item)* })?),*) => {$(
        impl Text for $ty {
            fn print(&self, out: &mut Printer) {
                out.raw(self);
            }

            fn parse(input: &mut Parser) -> Parsed<Self> {
                input.token(concat!("a number that fits ", stringify!($ty)), |word| match word.strip_prefix("0x") {
                    Some(digits) => Self::from_str_radix(digits, 16).ok(),
                    None => word.parse().ok(),
                })
            }

            $($($extra)*)?
        }
    )*};
}

numbers!(u16, u32, u64, u128, i32, i64, i128, u8 {
    fn print_all(bytes: &[u8], out: &mut Printer) {
        out.string(bytes);
    }

    fn parse_all(input: &mut Parser) -> Parsed<Vec<u8>> {
        input.string()
    }
});

/// A field that is true is just its name.
impl Text for bool {
    fn print(&self, out: &mut Printer) {
        out.raw(self);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        input.token("`true` or `false`", |word| word.parse().ok())
    }

    fn print_field(&self, out: &mut Printer) {
        out.raw(if *self { "" } else { "=false" });
    }

    fn parse_field(input: &mut Parser) -> Parsed<Self> {
        Ok(input.after("=")?.unwrap_or(true))
    }
}

impl Text for String {
    fn print(&self, out: &mut Printer) {
        out.string(self.as_bytes());
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        String::from_utf8(input.string()?).or_else(|_| input.fail("the string is not UTF-8"))
    }
}

impl<const N: usize> Text for [u8; N] {
    fn print(&self, out: &mut Printer) {
        out.string(self);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        input.string()?.try_into().or_else(|_| input.fail(format_args!("the string must have {N} bytes")))
    }
}

impl<T: Text> Text for Vec<T> {
    fn print(&self, out: &mut Printer) {
        T::print_all(self, out);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        T::parse_all(input)
    }
}

impl<T: Text> Text for Option<T> {
    fn print(&self, out: &mut Printer) {
        match self {
            Some(item) => out.put(item),
            None => out.raw("none"),
        };
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        (!input.eat("none")).then(|| input.get()).transpose()
    }
}

impl<A: Text, B: Text> Text for (A, B) {
    fn print(&self, out: &mut Printer) {
        out.put(&self.0).raw(':').put(&self.1);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        Ok((input.get()?, input.expect(":")?.get()?))
    }
}
