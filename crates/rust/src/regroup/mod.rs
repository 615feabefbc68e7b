//! Regroups rustc's codegen units into the modules that Candor compiles.
//!
//! rustc puts each instance of a generic function with its definition's module, so a loop over an iterator is spread
//! over a dozen units, and nothing can be inlined. Here a *part* is made for each unit that has the crate's own code.
//!
//! - An instance of another crate's function moves into the first part that uses it, where it is compiled once.
//! - A small function of another part or of a dependency is imported for inlining, as in ThinLTO.
//!
//! A part's text depends only on what it contains, which makes it the key of the cache.

mod merge;
#[cfg(test)]
mod tests;
mod unit;

use crate::Level;
use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use unit::{Item, Linkage, Unit};
use xxhash_rust::xxh3::Xxh3;

/// How many unoptimised instructions a function may have to be imported, without and with `#[inline]`.
const SMALL: usize = 40;
const SMALL_IF_HINTED: usize = 120;

/// An item, by the positions of its unit and of itself.
type Id = (usize, usize);

/// What decides how a crate is regrouped.
pub struct Crate<'a> {
    pub name: &'a str,
    pub level: Level,
    /// The crates whose functions are not library code.
    pub user_crates: &'a [String],
}

/// A crate's units, followed by what its dependencies offer for inlining.
pub struct Program<'a> {
    krate: Crate<'a>,
    units: Vec<Unit<'a>>,
    own_units: usize,
    /// Of several copies of a function, the first stands for all.
    definitions: FxHashMap<&'a str, Id>,
    /// The part that emits each definition, by the position of that part's unit.
    owners: FxHashMap<Id, usize>,
    /// What assembly, an alias or one of LLVM's lists names. It stays as it is.
    exposed: FxHashSet<Id>,
    /// What a part other than its owner names.
    shared: FxHashSet<Id>,
    is_small: RefCell<FxHashMap<Id, bool>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The part emits it for the whole crate.
    Owned,
    /// The part has a copy of its own.
    Copied,
    /// The part has its body only to inline it.
    Imported,
    Declared,
}

/// What goes into one module.
pub struct Part {
    unit: usize,
    members: Vec<(Id, Role)>,
    /// It is for other crates to import from, and is never compiled.
    is_offer: bool,
}

impl<'a> Program<'a> {
    pub fn new(krate: Crate<'a>, units: &'a [String], offers: &'a [String]) -> Result<Self> {
        let own_units = units.len();
        let mut units = units.iter().chain(offers).map(|text| Unit::parse(text)).collect::<Result<Vec<_>>>()?;
        units[..own_units].sort_by_key(|unit| unit.name);
        let mut definitions = FxHashMap::default();
        for (position, unit) in units.iter().enumerate() {
            for (index, item) in unit.items.iter().enumerate() {
                let is_visible = item.linkage == Linkage::Exported || position < own_units;
                if item.is_defined && item.linkage != Linkage::Private && is_visible {
                    definitions.entry(item.name).or_insert((position, index));
                }
            }
        }
        let (owners, exposed, shared, is_small) = Default::default();
        Ok(Program { krate, units, own_units, definitions, owners, exposed, shared, is_small })
    }

    /// The modules that together hold the crate.
    pub fn divide(&mut self) -> Vec<Part> {
        self.assign_owners();
        let mut owned = vec![Vec::new(); self.own_units];
        self.own_definitions().for_each(|id| self.owners.get(&id).into_iter().for_each(|&part| owned[part].push(id)));
        let is_needed = |(unit, owned): &(usize, Vec<Id>)| !owned.is_empty() || !self.units[*unit].extras.is_empty();
        let gather = |(unit, owned)| {
            let role = |id| match self.owners.get(&id) {
                Some(&owner) if owner == unit => Role::Owned,
                _ if self.is_constant(id) => Role::Copied,
                _ if !self.is_importable(id) => Role::Declared,
                None if self.item(id).linkage == Linkage::Internal => Role::Copied,
                _ => Role::Imported,
            };
            Part { unit, members: self.gather(owned, role), is_offer: false }
        };
        let parts: Vec<Part> = owned.into_iter().enumerate().filter(is_needed).map(gather).collect();
        let members = parts.iter().flat_map(|part| &part.members);
        self.shared.extend(members.filter(|it| matches!(it.1, Role::Imported | Role::Declared)).map(|it| it.0));
        parts
    }

    /// The small functions that other crates may inline. They cannot name what this crate hides, so they bring copies.
    pub fn offer(&self) -> Part {
        let is_portable = |id: Id| self.is_importable(id) && (id.0 >= self.own_units || self.may_leave_crate(id));
        let role = |id: Id| match self.item(id) {
            item if !item.is_defined || (id.0 >= self.own_units && item.linkage == Linkage::Exported) => {
                (item.linkage != Linkage::Hidden).then_some(Role::Declared)
            }
            item if item.linkage == Linkage::Exported => Some(Role::Declared),
            item => {
                (self.is_constant(id) || (item.linkage != Linkage::Special && is_portable(id))).then_some(Role::Copied)
            }
        };
        let is_candidate = |&id: &Id| self.item(id).linkage == Linkage::Exported && is_portable(id);
        let candidates: Vec<Id> = self.own_definitions().filter(is_candidate).collect();

        // Whatever leads through copies to something that cannot be named or copied is withdrawn.
        let (mut users, mut withdrawn) = (FxHashMap::<Id, Vec<Id>>::default(), FxHashSet::default());
        let (mut pending, mut failed) = (candidates.clone(), Vec::new());
        while let Some(user) = pending.pop() {
            for id in self.references(user) {
                match role(id) {
                    None => failed.push(user),
                    Some(Role::Copied) => {
                        let users = users.entry(id).or_default();
                        pending.extend(users.is_empty().then_some(id));
                        users.push(user);
                    }
                    Some(_) => {}
                }
            }
        }
        while let Some(id) = failed.pop() {
            if withdrawn.insert(id) {
                failed.extend(users.get(&id).into_iter().flatten());
            }
        }
        let offered: Vec<Id> = candidates.into_iter().filter(|id| !withdrawn.contains(id)).collect();
        let is_offered: FxHashSet<Id> = offered.iter().copied().collect();
        let role =
            |id| if is_offered.contains(&id) { Role::Imported } else { role(id).expect("its users are withdrawn") };
        Part { unit: 0, members: self.gather(offered, role), is_offer: true }
    }

    /// Parts with the same key have the same text. It is much quicker to find than the text.
    pub fn key(&self, part: &Part) -> u128 {
        let mut hasher = Xxh3::new();
        hasher.update(&self.units[part.unit].hash.to_le_bytes());
        for &(id, role) in &part.members {
            hasher.update(&self.units[id.0].hash.to_le_bytes());
            hasher.update(&id.1.to_le_bytes());
            let facts = [self.exposed.contains(&id), self.shared.contains(&id), self.is_library(id)];
            hasher.update(&facts.map(u8::from));
            hasher.update(&[role as u8]);
        }
        hasher.digest128()
    }

    /// The line that names the target.
    pub fn target(&self) -> &'a str {
        self.units.iter().flat_map(|unit| &unit.target).find(|line| line.starts_with("target triple")).unwrap_or(&"")
    }

    fn item(&self, (unit, index): Id) -> &Item<'a> {
        &self.units[unit].items[index]
    }

    /// The item that stands for this one in the whole program.
    fn resolve(&self, id: Id) -> Id {
        let item = self.item(id);
        let is_local = item.linkage == Linkage::Private
            || (item.is_defined && item.linkage == Linkage::Internal && id.0 >= self.own_units);
        if is_local { id } else { self.definitions.get(item.name).copied().unwrap_or(id) }
    }

    fn references(&self, (unit, index): Id) -> impl Iterator<Item = Id> {
        self.units[unit].references(index).iter().map(move |&index| self.resolve((unit, index)))
    }

    /// All but the constants, which every part that uses them has a copy of.
    fn own_definitions(&self) -> impl Iterator<Item = Id> {
        let all =
            (0..self.own_units).flat_map(|unit| (0..self.units[unit].items.len()).map(move |index| (unit, index)));
        all.filter(|&id| self.item(id).is_defined && self.resolve(id) == id && !self.is_constant(id))
    }

    fn is_constant(&self, id: Id) -> bool {
        let item = self.item(id);
        item.linkage == Linkage::Private && item.header.starts_with("unnamed_addr constant ") && !item.says("section")
    }

    /// A function that nothing ties to a section, a group or the linker's choice.
    fn is_plain_function(&self, id: Id) -> bool {
        let item = self.item(id);
        item.is_function
            && item.is_defined
            && item.linkage != Linkage::Special
            && !item.says("section")
            && !item.says("comdat")
    }

    fn is_library(&self, id: Id) -> bool {
        let item = self.item(id);
        match self.units[id.0].crate_of(item) {
            // An offer describes only the user's functions.
            krate if id.0 >= self.own_units => krate.is_none(),
            Some(krate) => !self.krate.user_crates.iter().any(|user| user == krate),
            None => false,
        }
    }

    /// At `-Og` the user's functions stay in their crate, since another may be built at another level.
    fn may_leave_crate(&self, id: Id) -> bool {
        self.krate.level != Level::Debug || self.is_library(id)
    }

    fn is_importable(&self, id: Id) -> bool {
        *self.is_small.borrow_mut().entry(id).or_insert_with(|| {
            let (item, unit) = (self.item(id), &self.units[id.0]);
            let has = |word| unit.has_attribute(item, word);
            let costs = |line: &&str| {
                line.starts_with("  ")
                    && !line.contains(".dbg.spill")
                    && !line.starts_with("  br label")
                    && !line.contains(" = alloca ")
            };
            let is_small =
                || item.code().filter(costs).nth(if has("inlinehint") { SMALL_IF_HINTED } else { SMALL }).is_none();
            // What a dependency offers is small, and a copy that it brings cannot be declared.
            self.is_plain_function(id)
                && ((id.0 >= self.own_units && item.linkage == Linkage::Internal)
                    || ((id.0 < self.own_units || self.may_leave_crate(id))
                        && !has("noinline")
                        && !has("cold")
                        && (id.0 >= self.own_units || has("alwaysinline") || is_small())))
        })
    }

    /// Whether it belongs with its users, as a vtable or an instance of another crate's function does.
    fn is_movable(&self, id: Id) -> bool {
        let (item, unit) = (self.item(id), &self.units[id.0]);
        let is_foreign =
            || unit.crate_of(item).map_or_else(|| unit.has_attribute(item, "inlinehint"), |it| it != self.krate.name);
        let is_vtable =
            item.linkage == Linkage::Private && item.header.starts_with("constant ") && !item.says("section");
        let is_instance = || self.is_plain_function(id) && is_mangled(item.name) && is_foreign();
        !self.exposed.contains(&id) && (is_vtable || is_instance())
    }

    fn assign_owners(&mut self) {
        // Assembly names symbols in its text, and `llvm.used` and aliases need them defined in their own module.
        let mut named = Vec::new();
        for (position, unit) in self.units[..self.own_units].iter().enumerate() {
            let words =
                unit.extras.iter().flat_map(|line| line.split("\\22")).flat_map(|part| part.split(is_separator));
            let find =
                |word: &str| self.definitions.get(word).or_else(|| self.definitions.get(&*format!("\"{word}\"")));
            named.extend(words.filter_map(find).copied());
            let is_list = |item: &Item| item.name.starts_with("llvm.") || item.says("alias") || item.says("ifunc");
            let lists = unit.items.iter().enumerate().filter(|(_, item)| !item.is_function && is_list(item));
            named.extend(lists.flat_map(|(index, _)| self.references((position, index))));
        }
        self.exposed.extend(named);

        let (movable, fixed): (Vec<Id>, Vec<Id>) = self.own_definitions().partition(|&id| self.is_movable(id));
        let mut owners: FxHashMap<Id, usize> = fixed.iter().map(|&id| (id, id.0)).collect();
        let mut seen = FxHashSet::default();
        let exported = movable.into_iter().filter(|&id| self.item(id).linkage == Linkage::Exported);
        for root in fixed.into_iter().chain(exported) {
            let (part, mut pending) = (*owners.entry(root).or_insert(root.0), vec![root]);
            while let Some(user) = pending.pop() {
                for id in self.references(user).filter(|&id| id.0 < self.own_units && self.item(id).is_defined) {
                    if !owners.contains_key(&id) && seen.insert(id) {
                        owners.extend((!self.is_constant(id)).then_some((id, part)));
                        pending.push(id);
                    }
                }
            }
        }
        self.owners = owners;
    }

    /// The roots and all that they lead to, in an order that follows from their text alone.
    fn gather(&self, mut roots: Vec<Id>, role: impl Fn(Id) -> Role) -> Vec<(Id, Role)> {
        // Variables keep their order, which that of constructors depends on.
        roots.sort_by_key(|&id| self.item(id).is_function.then(|| self.item(id).name));
        let mut seen: FxHashSet<Id> = roots.iter().copied().collect();
        let mut members: Vec<(Id, Role)> = roots.into_iter().map(|id| (id, role(id))).collect();
        let mut next = 0;
        while let Some(&(user, its_role)) = members.get(next) {
            if its_role != Role::Declared {
                members.extend(self.references(user).filter(|&id| seen.insert(id)).map(|id| (id, role(id))));
            }
            next += 1;
        }
        members
    }
}

fn is_separator(letter: char) -> bool {
    !letter.is_ascii_alphanumeric() && !"_.$".contains(letter)
}

/// Whether only Rust code can know the name. The allocator's shim calls those in `__rustc`.
fn is_mangled(name: &str) -> bool {
    let name = name.trim_start_matches('"');
    (name.starts_with("_ZN") || name.starts_with("_R")) && !name.contains("7___rustc")
}
