//! Finds the symbols that an object needs.

use crate::Compiled;
use cranelift_entity::SecondaryMap;
use ir::{Linkage, Symbol, SymbolData, SymbolKind, Unit};

/// The symbols that other objects can name, and all that they, the functions and `referenced` lead to.
pub fn needed(unit: &Unit, functions: &[&Compiled], referenced: Vec<Symbol>) -> SecondaryMap<Symbol, bool> {
    let mut pending = referenced;
    pending.extend(functions.iter().map(|function| function.symbol));
    pending.extend(unit.constructors.iter().chain(&unit.destructors).map(|&(_, function)| function));
    pending.extend(unit.symbols.iter().filter(|(_, data)| is_root(data)).map(|(symbol, _)| symbol));

    let mut comdats = unit.comdats();
    let mut needed = SecondaryMap::new();
    while let Some(symbol) = pending.pop() {
        if std::mem::replace(&mut needed[symbol], true) {
            continue;
        }
        let Some(data) = unit.symbols.get(symbol).filter(|data| data.linkage != Linkage::AvailableExternally) else {
            continue;
        };
        pending.extend(comdats.take_members(data));
        match &data.kind {
            SymbolKind::Data { contents: Some(contents), .. } => {
                for reference in &contents.references {
                    pending.push(reference.target);
                    pending.extend(reference.minus);
                }
            }
            &SymbolKind::Alias(other, _) | &SymbolKind::Indirect(other) | &SymbolKind::Label(other) => {
                pending.push(other)
            }
            SymbolKind::Function | SymbolKind::Data { .. } => {}
        }
    }
    needed
}

fn is_root(data: &SymbolData) -> bool {
    let is_defined = match &data.kind {
        SymbolKind::Data { contents, .. } => contents.is_some() || data.linkage == Linkage::Common,
        SymbolKind::Alias(..) | SymbolKind::Indirect(_) => true,
        SymbolKind::Function | SymbolKind::Label(_) => false,
    };
    is_defined && data.linkage != Linkage::AvailableExternally && (data.is_used || !data.is_discardable())
}
