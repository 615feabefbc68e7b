//! The registers that a debugger may assign to.
//!
//! While a register variable is live, its register has a tag of its own: the value that stands for the variable in
//! machine code. At a stop or a call a person may change that register. From then on it holds the variable and nothing
//! else, and the variable is nowhere else, whatever copies of it were made.

use crate::scopes::{Node, Scopes};
use crate::state::{Binding, Cell, State, Tag};
use body::{Piece, Slot, Value};
use cranelift_entity::SecondaryMap;
use ir::Editable;
use mir::Function;
use smallvec::SmallVec;

#[derive(Default)]
pub struct Variables {
    pieces: SecondaryMap<Value, Option<Piece>>,
    registers: SecondaryMap<Piece, Option<Value>>,
    first: Option<Value>,
}

impl Variables {
    /// `residents` gives the tracked pieces by their slots.
    pub fn new(function: &Function, residents: &SecondaryMap<Slot, SmallVec<[Piece; 2]>>) -> Variables {
        let mut this = Variables::default();
        for (variable, slot) in function.frame.homes.iter().filter_map(|(variable, &slot)| Some((variable, slot?))) {
            if let (&[piece], Editable::InRegister) = (&residents[slot][..], function.slots[slot].editable) {
                (this.pieces[variable], this.registers[piece]) = (Some(piece), Some(variable));
                this.first.get_or_insert(variable);
            }
        }
        this
    }

    pub fn piece(&self, variable: Value) -> Option<Piece> {
        self.pieces[variable]
    }

    pub fn register(&self, piece: Piece) -> Option<Value> {
        self.registers[piece]
    }

    /// The variable is dead, so its register becomes one like any other.
    pub fn retire(&self, state: &mut State, piece: Piece) {
        self.registers[piece].inspect(|&variable| state.remove_tag(Tag::value(variable)));
    }

    /// Forgets all that an assignment to a live variable would make false. At a stop, give its scope: a variable in
    /// sight there shows its register even before the source has assigned it, since the code may read that.
    pub fn allow_edits(&self, state: &mut State, stop: Option<(&Scopes, Node)>) {
        let Some(first) = self.first else { return };
        let facts = state.registers_from(Tag::value(first)).iter();
        let facts = facts.map_while(|&(tag, cell)| Some((tag.as_value()?, cell)));
        let live: SmallVec<[(Value, Piece, Cell); 16]> =
            facts.filter_map(|(variable, cell)| Some((variable, self.pieces[variable]?, cell))).collect();
        for (variable, piece, cell) in live {
            let (tag, opaque) = (Tag::piece(piece), Binding { is_stale: true, ..Binding::default() });
            for other in state.tags_in(cell).into_iter().filter(|&it| it != tag && it != Tag::value(variable)) {
                state.remove(other, cell);
            }
            let is_shown = match (state.binding(tag), stop) {
                (Some(binding), _) if binding == opaque && state.cells(tag).eq([cell]) => continue,
                (Some(_), _) => true,
                (None, Some((scopes, scope))) if scopes.contains(scopes.of_piece[piece], scope) => {
                    state.admit(scopes.of_piece[piece]);
                    true
                }
                (None, _) => false,
            };
            if is_shown {
                state.give(tag, &[cell], opaque);
            }
        }
    }
}
