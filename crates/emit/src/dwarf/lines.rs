//! The line table: the unit's files, and a sequence of rows for each function.

use super::{Context, set_length, start_table};
use crate::chunk::Chunk;
use crate::image::Place;
use body::source::{File, FileData, Source};
use cranelift_entity::SecondaryMap;
use debug::Row;
use gimli::constants::*;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
/// How many operands each standard opcode has.
const OPERANDS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const FIRST_SPECIAL: u64 = OPERANDS.len() as u64 + 1;

/// The distinct files and directories, the unit's own first.
pub struct Files<'a> {
    directories: IndexSet<&'a [u8], FxBuildHasher>,
    /// By directory and name.
    files: IndexMap<(usize, &'a [u8]), &'a FileData, FxBuildHasher>,
    numbers: SecondaryMap<File, u32>,
}

impl<'a> Files<'a> {
    pub fn new(source: &'a Source, main: File, version: u16) -> Files<'a> {
        let mut all =
            Files { directories: IndexSet::default(), files: IndexMap::default(), numbers: SecondaryMap::new() };
        for file in std::iter::once(main).chain(source.files.keys()) {
            let data = &source.files[file];
            let is_in_first = data.directory.is_empty() && file != main;
            let directory = if is_in_first { 0 } else { all.directories.insert_full(&data.directory).0 };
            // In DWARF 4 an empty name would end the table.
            let entry = all.files.entry((directory, if data.name.is_empty() { b"<unknown>" } else { &data.name }));
            all.numbers[file] = entry.index() as u32 + u32::from(version == 4);
            entry.or_insert(data);
        }
        all
    }

    pub fn number(&self, file: File) -> u32 {
        self.numbers[file]
    }

    fn write_version_4(&self, table: &mut Chunk) {
        self.directories.iter().skip(1).for_each(|directory| table.string(directory));
        table.byte(0);
        for &(directory, name) in self.files.keys() {
            table.string(name);
            table.unsigned(directory as u64);
            table.extend(&[0, 0]);
        }
        table.byte(0);
    }

    fn write_version_5(&self, table: &mut Chunk) {
        let columns =
            [(DW_LNCT_path, DW_FORM_string), (DW_LNCT_directory_index, DW_FORM_udata), (DW_LNCT_MD5, DW_FORM_data16)];
        let heading = |table: &mut Chunk, width: usize, rows: usize| {
            table.byte(width as u8);
            for (content, form) in &columns[..width] {
                table.unsigned(content.0);
                table.unsigned(form.0);
            }
            table.unsigned(rows as u64);
        };
        heading(table, 1, self.directories.len());
        self.directories.iter().for_each(|directory| table.string(directory));
        let has_sums = self.files.values().all(|file| file.md5.is_some());
        heading(table, 2 + usize::from(has_sums), self.files.len());
        for (&(directory, name), file) in &self.files {
            table.string(name);
            table.unsigned(directory as u64);
            if let Some(sum) = file.md5.filter(|_| has_sums) {
                table.extend(&sum);
            }
        }
    }
}

pub fn table(context: &Context, sequences: &Chunk) -> Chunk {
    let mut table = Chunk::default();
    start_table(&mut table, context.version);
    if context.version > 4 {
        table.extend(&[context.facts.address_size, 0]);
    }
    let header_length = table.len();
    table.integer(0, 4);
    // Addresses count bytes, an address has one operation, and rows start as statements.
    table.extend(&[1, 1, 1, LINE_BASE as u8, LINE_RANGE as u8, FIRST_SPECIAL as u8]);
    table.extend(&OPERANDS);
    match context.version {
        4 => context.files.write_version_4(&mut table),
        _ => context.files.write_version_5(&mut table),
    }
    table.patch(header_length, table.len() - header_length - 4, 4);
    table.append(sequences);
    set_length(&mut table);
    table
}

pub fn sequence(context: &Context, rows: &[Row], start: Place, size: u32) -> Chunk {
    let mut program = Chunk::default();
    let rows = &rows[..rows.partition_point(|row| row.offset < size)];
    if rows.is_empty() {
        return program;
    }
    program.extend(&[0, 1 + context.facts.address_size, DW_LNE_set_address.0]);
    program.address(context.facts, start);
    let (mut offset, mut file, mut line, mut column, mut is_stop) = (0, 1, 1, 0, true);
    for row in rows {
        let row_file = context.files.number(row.file);
        for (opcode, current, wanted) in [(DW_LNS_set_file, file, row_file), (DW_LNS_set_column, column, row.column)] {
            if current != wanted {
                program.byte(opcode.0);
                program.unsigned(wanted);
            }
        }
        if row.is_stop != is_stop {
            program.byte(DW_LNS_negate_stmt.0);
        }
        if row.ends_prologue {
            program.byte(DW_LNS_set_prologue_end.0);
        }
        advance(&mut program, (row.offset - offset).into(), i64::from(row.line) - i64::from(line));
        (offset, file, line, column, is_stop) = (row.offset, row_file, row.line, row.column, row.is_stop);
    }
    program.byte(DW_LNS_advance_pc.0);
    program.unsigned(size - offset);
    program.extend(&[0, 1, DW_LNE_end_sequence.0]);
    program
}

/// Moves on and adds a row, in one byte if both steps are small.
fn advance(program: &mut Chunk, mut bytes: u64, mut lines: i64) {
    if !(LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines) {
        program.byte(DW_LNS_advance_line.0);
        program.signed(std::mem::take(&mut lines));
    }
    let special = |bytes| u8::try_from(FIRST_SPECIAL + (lines - LINE_BASE) as u64 + LINE_RANGE * bytes);
    if special(bytes).is_err() {
        program.byte(DW_LNS_advance_pc.0);
        program.unsigned(std::mem::take(&mut bytes));
    }
    program.byte(special(bytes).expect("a step of no bytes fits"));
}
