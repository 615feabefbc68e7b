//! The allocator's shim: the few functions that rustc adds to a program to join it to its allocator.
//!
//! rustc writes no text for that unit. Each of its functions only calls another or returns, so it is made again from
//! the names in the bitcode's string table.

use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;
use std::fmt::Write;

/// The crate in the mangled names, as in `_RNvCsHASH_7___rustc12___rust_alloc`.
const CRATE: &str = "7___rustc";
const PARAMETERS: &str = "i64 %0, i64 %1, i64 %2, i64 %3";

/// The shim as a module, if a file of bitcode has no text among `units`. `target` is the line with the triple.
pub fn shim(bitcode: &[(&str, &[u8])], units: &[String], target: &str) -> Result<Option<String>> {
    if bitcode.len() == units.len() {
        return Ok(None);
    }
    ensure!(bitcode.len() == units.len() + 1, "rustc wrote text for {} of {} units", units.len(), bitcode.len());
    // rustc lists it last.
    let symbols = symbols(bitcode[units.len()].1);
    let mut text = format!("source_filename = \"allocator\"\n{target}\n");
    for (name, symbol) in &symbols {
        let Some(operation) = name.strip_prefix("__rust_") else { continue };
        _ = match symbols.get(&*format!("__rdl_{operation}")) {
            Some(default) => writeln!(
                text,
                "declare i64 @{default}(i64, i64, i64, i64)\n\
                 define i64 @{symbol}({PARAMETERS}) {{\n  %5 = tail call i64 @{default}({PARAMETERS})\n  ret i64 %5\n}}"
            ),
            None if operation.starts_with("no_alloc_shim_is_unstable") => {
                writeln!(text, "define void @{symbol}() {{\n  ret void\n}}")
            }
            None => bail!("this rustc's allocator has `{name}`, which Candor does not know"),
        };
    }
    ensure!(!symbols.is_empty(), "rustc wrote no text for the unit {}", bitcode[units.len()].0);
    Ok(Some(text + "!llvm.module.flags = !{!0}\n!0 = !{i32 8, !\"PIC Level\", i32 2}\n"))
}

/// Each symbol of the crate `__rustc`, by its name in the source.
fn symbols(bitcode: &[u8]) -> BTreeMap<&str, &str> {
    let symbol = |at: usize| {
        let (start, digits) = (memchr::memmem::rfind(&bitcode[..at], b"_RNvC")?, at + CRATE.len());
        let name = digits + bitcode[digits..].iter().position(|&byte| byte == b'_')? + 1;
        let text = |range| str::from_utf8(bitcode.get(range)?).ok();
        let end = name + text(digits..name - 1)?.parse::<usize>().ok()?;
        Some((text(name..end)?, text(start..end)?))
    };
    memchr::memmem::find_iter(bitcode, CRATE).filter_map(symbol).collect()
}
