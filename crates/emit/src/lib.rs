//! Writes ELF, DWARF and unwind tables for Candor.
