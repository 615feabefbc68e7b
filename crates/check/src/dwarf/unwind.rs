//! The unwind tables, decoded into rows that can be searched at every stop.

use std::ops::Range;

use anyhow::Result;
use gimli::{BaseAddresses, CfaRule, CieOrFde, LittleEndian, Register, RegisterRule, UnwindExpression, UnwindSection};
use object::{Object, ObjectSection};

use super::{Expression, Reader};

pub struct Unwind<'a> {
    rows: Vec<Row<'a>>,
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
    pub(super) fn read(elf: &impl Object<'a>, address_size: u8) -> Result<Self> {
        let mut unwind = Unwind { rows: Vec::new() };
        if let Some(section) = elf.section_by_name(".eh_frame") {
            let bases = BaseAddresses::default().set_eh_frame(section.address());
            let mut table = gimli::EhFrame::new(section.data()?, LittleEndian);
            table.set_address_size(address_size);
            unwind.decode(table, section.data()?, &bases)?;
        }
        if let Some(section) = elf.section_by_name(".debug_frame") {
            let mut table = gimli::DebugFrame::new(section.data()?, LittleEndian);
            table.set_address_size(address_size);
            unwind.decode(table, section.data()?, &BaseAddresses::default())?;
        }
        unwind.rows.sort_by_key(|row| row.range.start);
        Ok(unwind)
    }

    fn decode<T: UnwindSection<Reader<'a>>>(
        &mut self,
        table: T,
        section: &'a [u8],
        bases: &BaseAddresses,
    ) -> Result<()> {
        let mut context = gimli::UnwindContext::new();
        let mut entries = table.entries(bases);
        while let Some(entry) = entries.next()? {
            let CieOrFde::Fde(partial) = entry else { continue };
            let function = partial.parse(T::cie_from_offset)?;
            let mut rows = function.rows(&table, bases, &mut context)?;
            while let Some(row) = rows.next_row()? {
                self.rows.extend((row.start_address() < row.end_address()).then(|| Row {
                    range: row.start_address()..row.end_address(),
                    cfa: row.cfa().clone(),
                    return_address: function.cie().return_address_register(),
                    rules: row.registers().cloned().collect(),
                    section,
                }));
            }
        }
        Ok(())
    }

    pub fn row_at(&self, address: u64) -> Option<&Row<'a>> {
        let after = self.rows.partition_point(|row| row.range.start <= address);
        Some(&self.rows[after.checked_sub(1)?]).filter(|row| row.range.contains(&address))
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
