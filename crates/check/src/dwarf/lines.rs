//! Where gdb puts a line's breakpoints, and which line it blames for an address.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::{Program, Reader};

/// A line of a source file, named by its canonical path.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub address: u64,
    pub line: u32,
    pub is_statement: bool,
    pub has_column: bool,
    ends_prologue: bool,
    file: usize,
}

#[derive(Default)]
pub struct Lines {
    /// The rows that gdb keeps, in address order.
    rows: Vec<Row>,
    by_place: BTreeMap<Place, Vec<Row>>,
    /// For each unit, whether gcc made it. gdb trusts gcc's location lists inside prologues.
    by_gcc: Vec<bool>,
}

impl Lines {
    pub(super) fn read(dwarf: &gimli::Dwarf<Reader>, units: &[gimli::Unit<Reader>]) -> Result<Self> {
        let mut lines = Lines::default();
        let mut files = Vec::new();
        for unit in units {
            let unit = unit.unit_ref(dwarf);
            let producer = unit.entry(unit.root_offset())?.attr_value(gimli::DW_AT_producer);
            let producer = producer.map(|producer| unit.attr_string(producer)).transpose()?;
            lines.by_gcc.push(producer.is_some_and(|producer| producer.starts_with(b"GNU ")));
            lines.read_unit(unit, &mut files)?;
        }
        lines.rows.sort_by_key(|row| row.address);
        for &row in &lines.rows {
            lines.by_place.entry(Place { file: files[row.file].clone(), line: row.line }).or_default().push(row);
        }
        Ok(lines)
    }

    fn read_unit(&mut self, unit: gimli::UnitRef<Reader>, files: &mut Vec<Arc<str>>) -> Result<()> {
        let Some(program) = unit.line_program.clone() else { return Ok(()) };
        let mut numbers = FxHashMap::default();
        let first_file = files.len();
        let mut sequence: Vec<Row> = Vec::new();
        let mut discriminated = false;
        let mut rows = program.rows();
        while let Some((header, row)) = rows.next_row()? {
            let address = row.address();
            if row.end_sequence() {
                self.rows.extend(sequence.drain(..).filter(|row| row.address != address));
                continue;
            }
            let (Some(line), Some(entry)) = (row.line(), row.file(header)) else { continue };
            let file = match numbers.get(&row.file_index()) {
                Some(&file) => file,
                None => {
                    let path = canonical_path(unit, header, entry)?;
                    let known = files[first_file..].iter().position(|known| *known == path);
                    let file = known.map_or(files.len(), |known| first_file + known);
                    files.extend(known.is_none().then_some(path));
                    *numbers.entry(row.file_index()).or_insert(file)
                }
            };
            let line = line.get() as u32;
            let repeats = sequence.last().is_some_and(|last| (last.file, last.line) == (file, line));
            discriminated = row.discriminator() != 0 || (repeats && discriminated);
            if repeats && discriminated {
                continue;
            }
            // A change of file wipes out the rows at its address, unless that would lose the only statement.
            if sequence.last().is_some_and(|last| last.file != file) {
                let here = sequence.partition_point(|row| row.address < address);
                if !row.is_stmt() && sequence[here..].iter().any(|row| row.is_statement) {
                    continue;
                }
                sequence.truncate(here);
            }
            let has_column = row.column() != gimli::ColumnType::LeftEdge;
            sequence.push(Row {
                address,
                line,
                file,
                has_column,
                is_statement: row.is_stmt(),
                ends_prologue: row.prologue_end(),
            });
        }
        Ok(())
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.by_place.keys()
    }

    pub fn rows_of(&self, place: &Place) -> &[Row] {
        self.by_place.get(place).map_or(&[], Vec::as_slice)
    }

    /// The line of an address. Among rows at one address, gdb prefers the last statement.
    pub fn line_at(&self, address: u64) -> u32 {
        let before = &self.rows[..self.rows.partition_point(|row| row.address <= address)];
        let Some(last) = before.last() else { return 0 };
        let mut here = before.iter().rev().take_while(|row| row.address == last.address);
        here.find(|row| row.is_statement).unwrap_or(last).line
    }
}

impl Program<'_> {
    /// The addresses of `break FILE:LINE`: the lowest statement in each block, if it stays on that line.
    pub fn breakpoints(&self, place: &Place) -> Vec<u64> {
        let mut scopes = rustc_hash::FxHashSet::default();
        let mut addresses = Vec::new();
        for row in self.lines.rows_of(place).iter().filter(|row| row.is_statement) {
            let Some(scope) = self.scope_at(row.address).filter(|&scope| scopes.insert(scope)) else { continue };
            match self.prologue_end(scope) {
                Some(end) if row.address < end => {
                    addresses.extend((self.lines.line_at(end) == row.line).then_some(end))
                }
                _ => addresses.push(row.address),
            }
        }
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }

    /// Where the function around a scope ends its prologue, unless gdb is willing to stop inside it.
    pub fn prologue_end(&self, scope: usize) -> Option<u64> {
        let entry = self.function_of(scope)?.entry;
        let function = self.enclosing(scope).last()?;
        let end = function.ranges.first()?.end;
        let rows = &self.lines.rows[self.lines.rows.partition_point(|row| row.address < entry)..];
        let mut rows = rows.iter().take_while(|row| row.address < end);
        let marked = rows.clone().find(|row| row.ends_prologue);
        let trusted = self.lines.by_gcc[function.unit] && self.index.units_with_lists.contains(&function.unit);
        marked.or_else(|| rows.find(|row| !trusted && row.address > entry)).map(|row| row.address)
    }
}

fn canonical_path<'a>(
    unit: gimli::UnitRef<Reader<'a>>,
    header: &gimli::LineProgramHeader<Reader<'a>>,
    entry: &gimli::FileEntry<Reader<'a>>,
) -> Result<Arc<str>> {
    let directory = entry.directory(header).map(|directory| unit.attr_string(directory)).transpose()?;
    let parts = [unit.comp_dir, directory, Some(unit.attr_string(entry.path_name())?)];
    let path: PathBuf = parts.iter().flatten().map(|part| part.to_string_lossy().into_owned()).collect();
    // A `#line` directive can name a file that does not exist.
    Ok(Path::canonicalize(&path).unwrap_or(path).to_string_lossy().into())
}
