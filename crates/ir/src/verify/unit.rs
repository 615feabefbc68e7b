//! Checks a module's symbols and source description, so that every walk over them ends.

use super::{Finding, Report};
use crate::{SymbolData, SymbolKind, Unit};
use cranelift_entity::{EntityRef, SecondaryMap};

pub fn unit(unit: &Unit) -> Report {
    let Unit { symbols, source, .. } = unit;
    let named = |data: &SymbolData, problem| format!("@{}: {problem}", data.name);
    let mut errors: Vec<String> =
        symbols.values().filter_map(|data| Some(named(data, symbol_problem(data)?))).collect();
    let aliased = |symbol| if let SymbolKind::Alias(target, _) = symbols[symbol].kind { Some(target) } else { None };
    errors
        .extend(find_cycle(symbols.keys(), aliased).map(|symbol| named(&symbols[symbol], "it is an alias of itself")));
    let parent = |scope| source.scopes[scope].declaration.scope;
    errors.extend(find_cycle(source.scopes.keys(), parent).map(|scope| format!("{scope} lies inside itself")));
    let errors = errors.into_iter().map(|message| Finding { place: None, source: None, message }).collect();
    Report { errors, warnings: Vec::new() }
}

fn symbol_problem(data: &SymbolData) -> Option<&'static str> {
    if !data.align.is_power_of_two() {
        return Some("its alignment is not a power of two");
    }
    let SymbolKind::Data { size, contents: Some(contents), .. } = &data.kind else { return None };
    let mut end = 0;
    for reference in &contents.references {
        if reference.offset < end || !matches!(reference.size, 1 | 2 | 4 | 8) {
            return Some("its references overlap, are out of order, or have an impossible size");
        }
        end = reference.offset.saturating_add(reference.size.into());
    }
    (end.max(contents.bytes.len() as u64) > *size).then_some("its contents are larger than its size")
}

/// An entity that following `next` leads back to.
pub(super) fn find_cycle<K: EntityRef>(keys: impl Iterator<Item = K>, next: impl Fn(K) -> Option<K>) -> Option<K> {
    let mut reached_from: SecondaryMap<K, Option<K>> = SecondaryMap::new();
    for start in keys {
        for key in std::iter::successors(Some(start), |&key| next(key)) {
            match reached_from[key].replace(start) {
                Some(earlier) if earlier == start => return Some(key),
                Some(_) => break,
                None => {}
            }
        }
    }
    None
}
