//! Exception handling, as in the Itanium C++ ABI.
//!
//! An *invoke* is a call with [`Flags::INVOKE`]. It comes back either way, by a return or by an exception, and the
//! [`Op::CheckUnwind`] that ends its block tells which. Whatever lies between the two runs both ways:
//!
//! ```text
//! v1:i32 = call invoke @f             ; undefined after an exception
//! v2:i64 = exception_pointer          ; undefined after a return
//! v3:i32 = exception_selector
//! check_unwind with handlers(…) to b1, b2
//! ```
//!
//! So a landing pad is an ordinary block with phis, and a pass needs to know nothing of exceptions. Only at the border
//! to machine IR does [`Editor::separate_outcomes`](crate::Editor::separate_outcomes) clear the way for the unwinder.

use crate::{Attributes, Block, Code, Detail, Flags, Inst, Op, Symbol, Value};

/// The exceptions for which the unwinder stops at an invoke. Any other passes it by.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Handlers {
    /// The routine that reads these. It is the same throughout a function.
    pub personality: Symbol,
    /// The first that matches gives the selector.
    pub clauses: Vec<Clause>,
    /// It also stops, with a selector of 0, for an exception that a caller will catch.
    pub cleans_up: bool,
}

/// Types are named by the symbols that describe them, such as those of `std::type_info`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Clause {
    /// The selector is the type's [`Op::TypeId`].
    Catch(Symbol),
    CatchAll,
    /// Matches what is none of these types. The selector is negative.
    Filter(Vec<Symbol>),
}

impl Handlers {
    pub fn types(&self) -> impl Iterator<Item = Symbol> + '_ {
        self.clauses
            .iter()
            .flat_map(|clause| match clause {
                Clause::Catch(ty) => std::slice::from_ref(ty),
                Clause::CatchAll => &[],
                Clause::Filter(types) => types,
            })
            .copied()
    }

    /// No exception passes by, nor stops only to clean up.
    pub fn catches_all(&self) -> bool {
        self.clauses.iter().any(|clause| matches!(clause, Clause::CatchAll) || *clause == Clause::Filter(Vec::new()))
    }

    /// Those of an invoke that is inlined at another.
    pub fn within(&self, outer: &Handlers) -> Handlers {
        let mut joined = self.clone();
        if !self.catches_all() {
            joined.clauses.extend(outer.clauses.iter().filter(|clause| !self.clauses.contains(clause)).cloned());
            joined.cleans_up |= outer.cleans_up;
        }
        joined
    }
}

impl Detail {
    pub fn handlers(&self) -> Option<&Handlers> {
        if let Detail::Handlers(handlers) = self { Some(handlers) } else { None }
    }
}

impl Inst {
    pub fn handlers(&self) -> Option<&Handlers> {
        self.detail.as_deref()?.handlers()
    }

    pub fn is_invoke(&self) -> bool {
        self.op == Op::Call && self.flags.contains(Flags::INVOKE)
    }

    /// It is a call, and nothing declares that no exception leaves it.
    pub fn may_unwind(&self) -> bool {
        self.signature().is_some_and(|signature| !signature.attributes.contains(Attributes::NO_UNWIND))
    }
}

/// The invoke that a block's `CheckUnwind` asks about. If a pass has replaced it, the block never unwinds.
pub fn invoke_in(code: &Code, block: Block) -> Option<Value> {
    (code[code.terminator(block)].op == Op::CheckUnwind).then_some(())?;
    code.insts_backwards(block).find(|&inst| code[inst].is_invoke())
}
