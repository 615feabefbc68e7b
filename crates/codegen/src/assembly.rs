//! The text of inline assembly. Candor assigns the operands, and the system's assembler encodes the instructions.
//!
//! Branches and debug information need each statement's size beforehand, so a function's statements are first assembled
//! without the code between them. In the object each is padded to its size.

use crate::Context;
use ir::{Asm, Detail, Error, Op, Ordering, Type};
use mir::{Editor, Inst, Operand};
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

/// Whether an instruction on values of these types has text, or gets some when it is legalised.
pub fn needs_assembler(op: Op, detail: Option<&Detail>, mut types: impl Iterator<Item = Type>) -> bool {
    match (op, detail) {
        (_, Some(Detail::Asm(asm))) => has_text(asm),
        (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) | Op::CompareExchange(access), _) => {
            access.ordering != Ordering::NotAtomic && types.any(|ty| ty.bits() == 128)
        }
        _ => false,
    }
}

/// What follows a `$` in a template.
pub enum Escape<'a> {
    Operand {
        number: usize,
        modifier: &'a str,
    },
    /// A number that differs between the copies of a statement.
    Unique,
    Dollar,
}

impl std::fmt::Display for Escape<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Escape::Operand { number, modifier } => write!(f, "${{{number}:{modifier}}}"),
            Escape::Unique => f.write_str("${:uid}"),
            Escape::Dollar => f.write_str("$$"),
        }
    }
}

/// Replaces each escape. Of the alternatives `$(att$|intel$)`, the one for the statement's syntax is kept.
pub fn expand(asm: &Asm, mut replace: impl FnMut(Escape) -> Result<String, Error>) -> Result<String, Error> {
    let template = asm.template.as_str();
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
            Some(b'(') if asm.is_intel() => {
                let (first, _) = after.split_once("$)").ok_or_else(malformed)?;
                ("(", "", &after[first.find("$|").map_or(first.len(), |bar| bar + 2)..])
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

/// x86 text as GNU `as` needs it. Unlike LLVM's assembler, that wants `%` before registers in Intel's syntax unless told
/// otherwise, and keeps a change of syntax for the code that follows.
pub fn in_syntax(text: String, is_intel: bool) -> String {
    const INTEL: &str = ".intel_syntax";
    let text = if is_intel { format!("{INTEL}\n\t{text}") } else { text };
    let Some((before, after)) = text.split_once(INTEL) else { return text };
    let switch = |rest: &str| match rest.trim_start_matches([' ', '\t']).trim_start_matches("no").starts_with("prefix")
    {
        true => format!("{INTEL}{rest}"),
        false => format!("{INTEL} noprefix{rest}"),
    };
    format!("{before}{}\n\t.att_syntax\n", after.split(INTEL).map(switch).collect::<String>())
}

/// In allocated code, gives each statement its final text as its template, and its size as a last operand. `measure`
/// gives the sizes of them all, or the index of one that is wrong.
pub fn finish(
    function: &mut Editor,
    context: &Context,
    measure: impl FnOnce(&[String]) -> Result<Vec<u32>, (usize, Error)>,
) -> Result<(), Error> {
    let code = function.code();
    let statements: Vec<_> = code.all_insts().filter_map(|id| Some((id, statement(&code[id])?.clone()))).collect();
    if statements.is_empty() {
        return Ok(());
    }
    let locate = |index: usize, error| function.locate(context.unit, &code[statements[index].0], error);
    let text = |(index, &(id, ref asm)): (usize, &(mir::InstId, Asm))| {
        let spell = |escape: Escape| match escape {
            Escape::Dollar => Ok("$".to_owned()),
            Escape::Unique => Ok((u64::from(function.symbol.as_u32()) << 32 | u64::from(id.as_u32())).to_string()),
            Escape::Operand { number, modifier } => {
                let text = context.target.spell(context.unit, code[id].operands[number], asm, number, modifier);
                text.ok_or_else(|| {
                    Error::new(format!("the modifier `{modifier}` does not suit its operand of inline assembly"))
                })
            }
        };
        expand(asm, spell).map(|text| in_syntax(text, asm.is_intel())).map_err(|error| locate(index, error))
    };
    let texts = statements.iter().enumerate().map(text).collect::<Result<Vec<_>, _>>()?;
    let sizes = measure(&texts).map_err(|(index, error)| locate(index, error))?;
    for (((id, asm), template), size) in statements.into_iter().zip(texts).zip(sizes) {
        let inst = &mut function[id];
        inst.detail = Some(Arc::new(Detail::Asm(Asm { template, ..asm })));
        inst.operands.push(Operand::Imm(size.into()));
    }
    Ok(())
}
