//! The unwind tables. A function's rows are decoded when a stack first passes through it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use anyhow::Result;
use gimli::{BaseAddresses, CfaRule, CieOrFde, LittleEndian, Register, RegisterRule, UnwindExpression, UnwindSection};
use object::{Object, ObjectSection};

use super::{Expression, Reader, extent};

pub struct Unwind<'a> {
    /// In address order.
    functions: Vec<Function<'a>>,
    /// The first address of the file.
    pub start: u64,
    bases: BaseAddresses,
}

struct Function<'a> {
    entry: gimli::FrameDescriptionEntry<Reader<'a>>,
    section: &'a [u8],
    rows: OnceLock<Vec<Row<'a>>>,
}

/// How to find the caller's registers from a range of addresses.
pub struct Row<'a> {
    range: Range<u64>,
    pub cfa: CfaRule<usize>,
    pub return_address: Register,
    rules: Vec<(Register, RegisterRule<usize>)>,
    section: &'a [u8],
}

impl<'a> Unwind<'a> {
    pub(super) fn read(elf: &object::File<'a>) -> Result<Self> {
        let address_size = if elf.is_64() { 8 } else { 4 };
        let mut unwind = Unwind { functions: Vec::new(), start: extent(elf).start, bases: BaseAddresses::default() };
        if let Some(section) = elf.section_by_name(".eh_frame") {
            unwind.bases = BaseAddresses::default().set_eh_frame(section.address());
            let mut table = gimli::EhFrame::new(section.data()?, LittleEndian);
            table.set_address_size(address_size);
            unwind.list(table, section.data()?)?;
        }
        if let Some(section) = elf.section_by_name(".debug_frame") {
            let mut table = gimli::DebugFrame::new(section.data()?, LittleEndian);
            table.set_address_size(address_size);
            unwind.list(table, section.data()?)?;
        }
        unwind.functions.sort_by_key(|function| function.entry.initial_address());
        Ok(unwind)
    }

    fn list<T: UnwindSection<Reader<'a>>>(&mut self, table: T, section: &'a [u8]) -> Result<()> {
        let mut entries = table.entries(&self.bases);
        while let Some(entry) = entries.next()? {
            let CieOrFde::Fde(partial) = entry else { continue };
            let entry = partial.parse(T::cie_from_offset)?;
            // A backtrace ends at a signal handler: what the signal interrupted differs from run to run.
            if entry.len() > 0 && !entry.is_signal_trampoline() {
                self.functions.push(Function { entry, section, rows: OnceLock::new() });
            }
        }
        Ok(())
    }

    /// The tables of a file that the check has not built, such as the C library. Every run shares them.
    pub fn of_file(path: &Path) -> Option<&'static Unwind<'static>> {
        static KNOWN: Mutex<Vec<(PathBuf, Option<&Unwind>)>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock().expect("no holder of the lock panics");
        if let Some((_, tables)) = known.iter().find(|(known, _)| known == path) {
            return *tables;
        }
        let read = || Unwind::read(&object::File::parse(&*std::fs::read(path).ok()?.leak()).ok()?).ok();
        known.push_mut((path.to_owned(), read().map(|tables| &*Box::leak(Box::new(tables))))).1
    }

    pub fn row_at(&self, address: u64) -> Option<&Row<'a>> {
        let after = self.functions.partition_point(|function| function.entry.initial_address() <= address);
        let function = &self.functions[after.checked_sub(1)?];
        let rows = function.rows.get_or_init(|| function.decode(&self.bases).unwrap_or_default());
        let after = rows.partition_point(|row| row.range.start <= address);
        Some(&rows[after.checked_sub(1)?]).filter(|row| row.range.contains(&address))
    }
}

impl<'a> Function<'a> {
    fn decode(&self, bases: &BaseAddresses) -> Result<Vec<Row<'a>>> {
        // Instructions mean the same in both sections.
        let (table, mut context) = (gimli::EhFrame::new(self.section, LittleEndian), gimli::UnwindContext::new());
        let (mut rows, mut decoded) = (self.entry.rows(&table, bases, &mut context)?, Vec::new());
        while let Some(row) = rows.next_row()? {
            decoded.extend((row.start_address() < row.end_address()).then(|| Row {
                range: row.start_address()..row.end_address(),
                cfa: row.cfa().clone(),
                return_address: self.entry.cie().return_address_register(),
                rules: row.registers().cloned().collect(),
                section: self.section,
            }));
        }
        Ok(decoded)
    }
}

impl<'a> Row<'a> {
    /// gdb assumes that a register with no rule is unchanged, even if calls may clobber it.
    pub fn rule(&self, register: Register) -> &RegisterRule<usize> {
        self.rules.iter().find(|(saved, _)| *saved == register).map_or(&RegisterRule::SameValue, |(_, rule)| rule)
    }

    pub fn expression(&self, at: &UnwindExpression<usize>) -> Expression<'a> {
        gimli::Expression(Reader::new(&self.section[at.offset..][..at.length], LittleEndian))
    }
}
