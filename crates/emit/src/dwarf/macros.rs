//! The table of macros. DWARF 4 and 5 give these events the same codes, and differ only in the header.

use super::Context;
use crate::chunk::Chunk;
use crate::image::Place;
use body::source::Macro;
use gimli::constants::*;

const HAS_LINE_TABLE: u8 = 2;

pub fn table(context: &Context, line_table: Place) -> Chunk {
    let mut table = Chunk::default();
    if context.version > 4 {
        table.integer(context.version.into(), 2);
        table.byte(HAS_LINE_TABLE);
        table.section_offset(context.facts, line_table);
    }
    for event in &context.source.macros {
        match event {
            Macro::Define { line, text } | Macro::Undefine { line, name: text } => {
                table.byte(if matches!(event, Macro::Define { .. }) { DW_MACRO_define.0 } else { DW_MACRO_undef.0 });
                table.unsigned(*line);
                table.string(text);
            }
            &Macro::EnterFile { line, file } => {
                table.byte(DW_MACRO_start_file.0);
                table.unsigned(line);
                table.unsigned(context.files.number(file));
            }
            Macro::LeaveFile => table.byte(DW_MACRO_end_file.0),
        }
    }
    table.byte(0);
    table
}
