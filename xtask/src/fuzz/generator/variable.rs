//! Variables, and the scalars that they hold or lead to.

use super::types::Type;

/// The declaration of each member of `struct record`, with its name and a type that holds its values.
pub const MEMBERS: [(&str, &str, Type); 5] = [
    ("unsigned count", "count", Type::U32),
    ("short small", "small", Type::I16),
    ("unsigned bits : 11", "bits", Type::U16),
    ("long long large", "large", Type::I64),
    ("float ratio", "ratio", Type::F32),
];

/// Edits assign less than this. A floating variable always stays below it, so that it converts to an integer.
const EDIT_LIMIT: u32 = 2000;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub kind: Kind,
    /// It lasts until its function returns.
    pub is_outermost: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Scalar(Type),
    Constant(Type),
    /// An `int` that ends a loop or a recursion, and that nothing else assigns.
    Counter,
    /// A counter that is below this bound wherever it is visible.
    Index(u32),
    Array(Type, u32),
    Record,
    RecordPointer,
    /// To an `unsigned`.
    Pointer,
    /// To an `unsigned`, or null.
    Nullable,
}

/// A scalar that C and a debugger both name by `text`.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub(super) ty: Type,
    /// A debugger may assign any value below this.
    pub edit_limit: u32,
    /// It is a whole variable that lasts until its function returns, so a watchpoint on it ends with its scope.
    pub can_be_watched: bool,
}

impl Variable {
    pub fn places(&self) -> Vec<Place> {
        let name = &self.name;
        let data = |text, ty| Place {
            text,
            ty,
            edit_limit: if ty == Type::Bool { 2 } else { EDIT_LIMIT },
            can_be_watched: false,
        };
        let whole = |ty| Place { can_be_watched: self.is_outermost, ..data(name.clone(), ty) };
        let members = |operator| MEMBERS.map(|(_, member, ty)| data(format!("{name}{operator}{member}"), ty)).into();
        match self.kind {
            Kind::Scalar(ty) => vec![whole(ty)],
            Kind::Constant(ty) => vec![Place { edit_limit: 0, ..data(name.clone(), ty) }],
            Kind::Counter => vec![Place { edit_limit: 2, ..whole(Type::I32) }],
            Kind::Index(bound) => vec![Place { edit_limit: bound, ..whole(Type::I32) }],
            Kind::Array(ty, length) => [0, 1, length - 1].map(|index| data(format!("{name}[{index}]"), ty)).into(),
            Kind::Record => members("."),
            Kind::RecordPointer => members("->"),
            Kind::Pointer => vec![data(format!("*{name}"), Type::U32)],
            Kind::Nullable => vec![Place { edit_limit: 0, ..data(format!("({name} != 0)"), Type::Bool) }],
        }
    }

    pub fn is_assignable(&self) -> bool {
        !matches!(self.kind, Kind::Constant(_) | Kind::Counter | Kind::Index(_) | Kind::Nullable)
    }
}

impl Kind {
    pub fn declaration(self, name: &str) -> String {
        match self {
            Kind::Scalar(ty) => format!("{ty} {name}"),
            Kind::Constant(ty) => format!("const {ty} {name}"),
            Kind::Counter | Kind::Index(_) => format!("int {name}"),
            Kind::Array(ty, length) => format!("{ty} {name}[{length}]"),
            Kind::Record => format!("struct record {name}"),
            Kind::RecordPointer => format!("struct record *{name}"),
            Kind::Pointer | Kind::Nullable => format!("unsigned *{name}"),
        }
    }

    pub fn prefix(self) -> &'static str {
        match self {
            Kind::Scalar(_) => "v",
            Kind::Constant(_) => "k",
            Kind::Counter => "n",
            Kind::Index(_) => "i",
            Kind::Array(..) => "a",
            Kind::Record => "r",
            Kind::RecordPointer | Kind::Pointer => "p",
            Kind::Nullable => "maybe",
        }
    }
}
