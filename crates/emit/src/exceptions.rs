//! Writes `.gcc_except_table`: for each function that has an invoke, the language-specific data area (LSDA) in which
//! its personality routine looks up where an exception lands.
//!
//! An area is a header, a table of call sites, the chains of actions that those name, the types counted backwards from
//! a base, and after that base the lists of the filters.

use crate::arch::Formula;
use crate::chunk::{Chunk, Target};
use crate::image::{Class, Image, Place, SectionId};
use gimli::{DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_uleb128, DwEhPe};
use ir::{Clause, Handlers, Symbol};
use mir::Encoded;
use rustc_hash::FxHashMap;

/// How read-only tables name a symbol that may be in another module: by the distance to a pointer to it.
pub const INDIRECT: DwEhPe = DwEhPe(DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

/// What a function's entry in the unwind table refers to.
#[derive(Clone, Copy)]
pub struct Area {
    pub table: Place,
    /// The pointer to the personality routine.
    pub personality: Place,
}

#[derive(Default)]
pub struct Tables {
    pointers: FxHashMap<Symbol, Place>,
}

impl Tables {
    /// Adds the area of a function that has call sites to a section.
    pub fn add(&mut self, image: &mut Image, section: SectionId, encoded: &Encoded) -> Area {
        let (mut actions, mut sites) = (Actions::new(&encoded.caught_types), Chunk::default());
        let mut personality = None;
        for site in &encoded.call_sites {
            let (pad, action) = site.landing.as_ref().map_or((0, 0), |(pad, handlers)| {
                personality = Some(handlers.personality);
                (*pad, actions.first(handlers))
            });
            [site.calls.start, site.calls.end - site.calls.start, pad, action]
                .into_iter()
                .for_each(|it| sites.unsigned(it));
        }
        let mut body = Chunk::default();
        body.byte(DW_EH_PE_uleb128.0);
        body.unsigned(sites.len());
        body.append(&sites);
        body.append(&actions.records);

        // Landing pads are counted from the function's start.
        let mut area = Chunk::default();
        area.byte(DW_EH_PE_omit.0);
        if actions.records.len() == 0 {
            area.byte(DW_EH_PE_omit.0);
        } else {
            // The entry for `catch (...)` is null.
            body.integer(0, 4);
            let kind = image.facts.relocation(Formula::Relative, 4).expect("every architecture has it");
            for &ty in encoded.caught_types.iter().rev() {
                let pointer = self.pointer(image, ty, ".data.rel.ro.except");
                body.relocated(kind, 4, Target::Section(pointer.section), pointer.offset as i64);
            }
            area.byte(INDIRECT.0);
            area.unsigned(body.len());
        }
        area.append(&body);
        area.append(&actions.filters);
        let table = image.place(section, 4, &[], 0);
        image.append(section, 4, &area);
        // GNU ld takes two pointers in one section for the same routine, and merges their entries.
        let personality: Symbol = personality.expect("a call site has a landing pad");
        let own_section = format!(".data.rel.ro.personality{}", personality.as_u32());
        Area { table, personality: self.pointer(image, personality, &own_section) }
    }

    /// The symbols that the tables name.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.pointers.keys().copied()
    }

    fn pointer(&mut self, image: &mut Image, symbol: Symbol, section: &str) -> Place {
        *self.pointers.entry(symbol).or_insert_with(|| {
            let (section, size) = (image.section(section, Class::DATA), image.facts.address_size.into());
            let (place, mut pointer) = (image.place(section, size, &[], 0), Chunk::default());
            pointer.pointer(image.facts, Target::Symbol(symbol), 0);
            image.append(section, size, &pointer);
            place
        })
    }
}

/// Each record is a selector and the distance to the next record to try. Chains share their ends.
struct Actions<'a> {
    types: &'a [Symbol],
    records: Chunk,
    /// A record's offset plus one, by its selector and the same number of the next. 0 ends a chain.
    known: FxHashMap<(i64, u32), u32>,
    filters: Chunk,
    selectors: FxHashMap<&'a [Symbol], i64>,
}

impl<'a> Actions<'a> {
    fn new(types: &'a [Symbol]) -> Self {
        let (records, filters) = Default::default();
        Actions { types, records, filters, known: FxHashMap::default(), selectors: FxHashMap::default() }
    }

    /// What a call site names its chain by. One that only cleans up needs none.
    fn first(&mut self, handlers: &'a Handlers) -> u32 {
        let cleans_up = handlers.cleans_up && !handlers.clauses.is_empty();
        let last = if cleans_up { self.record(0, 0) } else { 0 };
        handlers.clauses.iter().rev().fold(last, |next, clause| {
            let selector = self.selector(clause);
            self.record(selector, next)
        })
    }

    fn record(&mut self, selector: i64, next: u32) -> u32 {
        *self.known.entry((selector, next)).or_insert_with(|| {
            let start = self.records.len() as u32;
            self.records.signed(selector);
            self.records.signed(if next == 0 { 0 } else { i64::from(next - 1) - self.records.len() as i64 });
            start + 1
        })
    }

    fn selector(&mut self, clause: &'a Clause) -> i64 {
        let id = |ty| self.types.binary_search(ty).expect("the function lists each type") as u32 + 1;
        match clause {
            Clause::Catch(ty) => id(ty).into(),
            Clause::CatchAll => self.types.len() as i64 + 1,
            Clause::Filter(allowed) => *self.selectors.entry(allowed).or_insert_with(|| {
                let start = self.filters.len() as i64;
                allowed.iter().map(id).chain([0]).for_each(|id| self.filters.unsigned(id));
                -1 - start
            }),
        }
    }
}
