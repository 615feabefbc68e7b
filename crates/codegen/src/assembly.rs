//! The text of inline assembly. Candor assigns the operands, and the system's assembler encodes the instructions.
//!
//! Branches and debug information need each statement's size beforehand, so it is assembled once on its own. In the
//! object it is padded to that size.

use crate::Context;
use ir::{Asm, Detail, Error};
use mir::{Editor, Inst, Operand};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The statement that a selected instruction stands for. Its operands are the instruction's first ones.
pub fn statement(inst: &Inst) -> Option<&Asm> {
    match inst.detail.as_deref()? {
        Detail::Asm(asm) => Some(asm),
        _ => None,
    }
}

/// Whether the statement needs an assembler.
pub fn has_text(asm: &Asm) -> bool {
    let mut lines = asm.template.lines().map(|line| line.trim_matches([' ', '\t', ';']));
    asm.labels() > 0 || lines.any(|line| !line.is_empty() && !line.starts_with("# "))
}

/// What follows a `$` in a template.
pub(crate) enum Escape<'a> {
    Operand {
        number: usize,
        modifier: &'a str,
    },
    /// A number that differs between the copies of a statement.
    Unique,
    Dollar,
}

/// Replaces each escape. Of the alternatives for several dialects, the first is kept.
pub(crate) fn expand(
    template: &str,
    mut replace: impl FnMut(Escape) -> Result<String, Error>,
) -> Result<String, Error> {
    let malformed = || Error::new(format!("the template of inline assembly is malformed: `{template}`"));
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        let (name, modifier);
        (name, modifier, rest) = match after.as_bytes().first() {
            Some(b'{') => {
                let (inside, rest) = after[1..].split_once('}').ok_or_else(malformed)?;
                let (name, modifier) = inside.split_once(':').unwrap_or((inside, ""));
                (name, modifier, rest)
            }
            Some(b'|') => ("(", "", after.split_once("$)").ok_or_else(malformed)?.1),
            Some(b'$' | b'(' | b')') => (&after[..1], "", &after[1..]),
            _ => {
                let (digits, rest) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
                (digits, "", rest)
            }
        };
        text += &match (name, modifier) {
            ("(" | ")", _) => continue,
            ("$", _) => replace(Escape::Dollar)?,
            ("", "uid") => replace(Escape::Unique)?,
            _ => replace(Escape::Operand { number: name.parse().map_err(|_| malformed())?, modifier })?,
        };
    }
    Ok(text + rest)
}

/// In allocated code, gives each statement its final text as its template, and its size as a last operand.
pub fn finish(
    function: &mut Editor,
    context: &Context,
    size_of: impl Fn(&str) -> Result<u32, Error>,
) -> Result<(), Error> {
    let mut sizes = FxHashMap::default();
    for id in function.code().all_insts().collect::<Vec<_>>() {
        let inst = &function[id];
        let Some(asm) = statement(inst) else { continue };
        let spell = |escape: Escape| match escape {
            Escape::Dollar => Ok("$".to_owned()),
            Escape::Unique => Ok((u64::from(function.symbol.as_u32()) << 32 | u64::from(id.as_u32())).to_string()),
            Escape::Operand { number, modifier } => {
                let text = context.target.spell(context.unit, inst.operands[number], &asm.operands[number], modifier);
                text.ok_or_else(|| {
                    Error::new(format!("the modifier `{modifier}` does not suit its operand of inline assembly"))
                })
            }
        };
        let measured = expand(&asm.template, spell)
            .and_then(|text| Ok((sizes.entry(text.clone()).or_insert_with(|| size_of(&text)).clone()?, text)));
        let (size, template) = measured.map_err(|error| function.locate(context.unit, inst, error))?;
        let detail = Some(Arc::new(Detail::Asm(Asm { template, ..asm.clone() })));
        let inst = &mut function[id];
        inst.detail = detail;
        inst.operands.push(Operand::Imm(size.into()));
    }
    Ok(())
}
