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
    files: Vec<Arc<str>>,
    /// For each unit, whether gcc made it. gdb trusts gcc's location lists inside prologues.
    by_gcc: Vec<bool>,
}

impl Lines {
    pub(super) fn read(dwarf: &gimli::Dwarf<Reader>, units: &[gimli::Unit<Reader>]) -> Result<Self> {
        let mut lines = Lines::default();
        let mut files = Vec::new();
        for unit in units {
            let unit = unit.unit_ref(dwarf);
            lines.by_gcc.push(super::producer(unit)?.starts_with(b"GNU "));
            lines.read_unit(unit, &mut files)?;
        }
        lines.rows.sort_by_key(|row| row.address);
        for &row in &lines.rows {
            lines.by_place.entry(Place { file: files[row.file].clone(), line: row.line }).or_default().push(row);
        }
        Ok(Lines { files, ..lines })
    }

    fn read_unit(&mut self, unit: gimli::UnitRef<Reader>, files: &mut Vec<Arc<str>>) -> Result<()> {
        let Some(program) = unit.line_program.clone() else { return Ok(()) };
        let mut numbers = FxHashMap::default();
        let first_file = files.len();
        let mut sequence: Vec<Row> = Vec::new();
        let (mut start, mut discriminated) = (None, false);
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()? {
            let address = row.address();
            if row.end_sequence() {
                // The linker moves discarded code to address 0.
                let is_kept = start.take() != Some(0);
                self.rows.extend(sequence.drain(..).filter(|row| is_kept && row.address != address));
                continue;
            }
            start.get_or_insert(address);
            let Some(line) = row.line() else { continue };
            let file = match numbers.get(&row.file_index()) {
                Some(&file) => file,
                None => {
                    let Some(path) = file_path(unit, row.file_index()) else { continue };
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

    pub fn files(&self) -> &[Arc<str>] {
        &self.files
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.by_place.keys()
    }

    pub fn rows_of(&self, place: &Place) -> &[Row] {
        self.by_place.get(place).map_or(&[], Vec::as_slice)
    }

    pub fn line_at(&self, address: u64) -> u32 {
        self.row_at(address).map_or(0, |row| row.line)
    }

    pub fn place_at(&self, address: u64) -> Option<Place> {
        self.row_at(address).map(|row| Place { file: self.files[row.file].clone(), line: row.line })
    }

    /// Among rows at one address, gdb prefers the last statement.
    fn row_at(&self, address: u64) -> Option<&Row> {
        let before = &self.rows[..self.rows.partition_point(|row| row.address <= address)];
        let last = before.last()?;
        let mut here = before.iter().rev().take_while(|row| row.address == last.address);
        here.find(|row| row.is_statement).or(Some(last))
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

    /// The addresses of `break FUNCTION`: the start of the function and of each inlined call, past any prologue.
    pub fn entries(&self, function: &str) -> Vec<u64> {
        let entry = |&scope: &usize| {
            let start = self.index.scopes[scope].ranges[0].start;
            // The cold part of a function may lie below it.
            let is_early = |&end: &u64| self.function_of(scope).is_some_and(|it| (it.entry..end).contains(&start));
            self.prologue_end(scope).filter(is_early).unwrap_or(start)
        };
        let mut addresses: Vec<u64> = self.instances(function).iter().map(entry).collect();
        addresses.sort_unstable();
        addresses.dedup();
        addresses
    }

    /// From the end of an unoptimised prologue, where the parameters are surely stored: in a variadic function, clang
    /// ends the prologue before that, on a row with no column.
    pub fn past_parameters(&self, address: u64) -> u64 {
        let function = |address| Some(self.function_of(self.scope_at(address)?)?.entry);
        let rows = &self.lines.rows[self.lines.rows.partition_point(|row| row.address < address)..];
        let mut own = rows.iter().take_while(|row| function(row.address) == function(address));
        own.find(|row| row.has_column).map_or(address, |row| row.address)
    }

    /// The addresses of a line's statements past the prologue; with `all`, those of its other rows too.
    pub fn stops(&self, place: &Place, all: bool) -> Vec<u64> {
        let rows = self.lines.rows_of(place).iter().filter(|row| row.is_statement || all).map(|row| row.address);
        let body = |address| self.prologue_end(self.scope_at(address)?);
        rows.filter(|&address| body(address).is_some_and(|body| body <= address)).collect()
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

/// The file that has a number in a unit's table of lines.
pub(super) fn file_path(unit: gimli::UnitRef<Reader>, number: u64) -> Option<Arc<str>> {
    let header = unit.line_program.as_ref()?.header();
    let entry = header.file(number)?;
    let directory = entry.directory(header).and_then(|directory| unit.attr_string(directory).ok());
    Some(canonical_path([unit.comp_dir, directory, Some(unit.attr_string(entry.path_name()).ok()?)]))
}

pub(super) fn canonical_path<const N: usize>(parts: [Option<Reader>; N]) -> Arc<str> {
    let path: PathBuf = parts.iter().flatten().map(|part| part.to_string_lossy().into_owned()).collect();
    // A `#line` directive can name a file that does not exist.
    Path::canonicalize(&path).unwrap_or(path).to_string_lossy().into()
}
