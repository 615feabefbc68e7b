//! Calls of functions, of intrinsics and of inline assembly.

use super::operands::Decoder;
use crate::decode::attributes::{
    FunctionAttributes, ParamAttributes, attachments, calling_convention, check_convention,
};
use crate::decode::constants::flags;
use crate::decode::cursor::{self, Cursor, Result};
use crate::decode::intrinsics::accesses_memory;
use crate::decode::metadata::string;
use crate::decode::types::{Ty, address_space};
use crate::syntax::{Call, Callee, Exits, Intrinsic};
use ir::{Asm, AsmOperand, Attributes, Flags, Param, Signature, Type};
use smallvec::SmallVec;

enum Argument<'a> {
    /// With its address space, if it has one. Its operand is the decoder's latest.
    Value(ParamAttributes, Option<u32>),
    Metadata(Cursor<'a>),
}

/// Reads what follows the word that starts a call. `None` for a debug record, whose callee is then next.
pub fn decode<'a>(decoder: &mut Decoder<'a>, word: &[u8]) -> Result<Option<Box<Call<'a>>>> {
    let types = &decoder.module.types;
    let (tail, mut attributes) = match word {
        b"tail" => (Flags::TAIL, Attributes::empty()),
        b"musttail" => (Flags::TAIL | Flags::MUST_TAIL, Attributes::empty()),
        b"notail" => (Flags::empty(), Attributes::NOT_TAIL_CALLED),
        _ => (Flags::empty(), Attributes::empty()),
    };
    if word.ends_with(b"tail") {
        decoder.cursor.expect_word("call")?;
    }
    let start = decoder.cursor.rest();
    flags(&mut decoder.cursor)?;
    let mut flag_words = start[..start.len() - decoder.cursor.rest().len()].split(u8::is_ascii_whitespace);
    attributes |= calling_convention(&mut decoder.cursor, types.arch)?;
    let result_attributes = ParamAttributes::parse(&mut decoder.cursor, types)?;
    let (result, fixed) = match decoder.ty()? {
        Ty::Function(result, fixed) => (*result, fixed),
        result => (result, None),
    };
    if decoder.cursor.rest().starts_with(b"@llvm.dbg.") {
        return Ok(None);
    }
    let results = result_attributes.results(&result, types, &decoder.cursor)?;
    let mut signature = Signature { results, ..Signature::default() };
    let callee = if decoder.cursor.rest().starts_with(b"@llvm.") {
        let reassociates = flag_words.any(|word| word == b"reassoc" || word == b"fast");
        Callee::Intrinsic(Intrinsic { reassociates, ..intrinsic(decoder, fixed, &mut signature)? })
    } else if decoder.cursor.eat_word("asm") {
        Callee::Asm(inline_assembly(decoder, &mut signature)?)
    } else {
        decoder.operand(Ty::Value(types.pointer))?;
        arguments(decoder, fixed, &mut signature, |_, _| {})?;
        bundles(decoder, false)?;
        signature.attributes |= attributes;
        check_convention(&signature, types.arch, &decoder.cursor)?;
        Callee::Value
    };
    let exits = if matches!(word, b"invoke" | b"callbr") { exits(decoder)? } else { Exits::Next };
    Ok(Some(Box::new(Call { callee, signature, flags: tail, exits })))
}

fn exits(decoder: &mut Decoder) -> Result<Exits> {
    decoder.cursor.skip_line_ends();
    decoder.cursor.expect_word("to")?;
    decoder.destination()?;
    if decoder.cursor.eat_word("unwind") {
        decoder.destination().map(|()| Exits::Unwinding)
    } else {
        decoder.destinations().map(|count| Exits::Labels(1 + count))
    }
}

/// Reads the arguments and the attributes after them, and completes the signature. `note` gets what is said of each argument.
fn arguments<'a>(
    decoder: &mut Decoder<'a>,
    fixed: Option<u32>,
    signature: &mut Signature,
    mut note: impl FnMut(&mut Decoder<'a>, Argument<'a>),
) -> Result<FunctionAttributes<'a>> {
    let (module, mut is_first) = (decoder.module, true);
    // For each argument as it is written, the first parameter that it becomes.
    let mut firsts = SmallVec::<[usize; 8]>::new();
    decoder.cursor.expect(b'(')?;
    loop {
        if fixed == Some(firsts.len() as u32) {
            signature.fixed = Some(signature.params.len() as u32);
        }
        if !decoder.cursor.next_item(b')', &mut is_first)? {
            break;
        }
        // A thunk passes on its own variadic arguments.
        if decoder.cursor.eat_word("...") {
            decoder.require(module.types.arch != ir::Arch::Hexagon, "passing on `...` is not supported on Hexagon")?;
            continue;
        }
        firsts.push(signature.params.len());
        let space = address_space(decoder.cursor);
        let ty = decoder.ty()?;
        if matches!(ty, Ty::Void) {
            note(decoder, Argument::Metadata(decoder.cursor));
            decoder.cursor.skip_item()?;
            continue;
        }
        let attributes = ParamAttributes::parse(&mut decoder.cursor, &module.types)?;
        attributes.flatten(&ty, &module.types, &decoder.cursor, &mut signature.params)?;
        decoder.operand(ty)?;
        note(decoder, Argument::Value(attributes, space));
    }
    decoder.require(fixed.is_some() == signature.fixed.is_some(), "the call has too few arguments")?;
    let attributes = module.groups.parse(&mut decoder.cursor)?;
    if !module.options.verify_only {
        attributes.check(&decoder.cursor)?;
    }
    signature.attributes = attributes.flags;
    attributes.mark_allocation_size(signature, &firsts);
    Ok(attributes)
}

/// Passes a call's operand bundles, if it has any.
fn bundles(decoder: &mut Decoder, are_harmless: bool) -> Result<()> {
    match decoder.cursor.peek() {
        b'[' if are_harmless || decoder.module.options.verify_only => decoder.cursor.skip_group(b'[', b']'),
        b'[' => attachments::refuse_bundles(decoder.cursor),
        _ => Ok(()),
    }
}

fn intrinsic<'a>(decoder: &mut Decoder<'a>, fixed: Option<u32>, signature: &mut Signature) -> Result<Intrinsic<'a>> {
    let name = decoder.cursor.name(b'@')?;
    let mut alignments = [1; 2];
    let mut unread = alignments.iter_mut();
    let (mut notes, metadata) = (Vec::new(), &decoder.module.metadata);
    let note = |decoder: &mut Decoder, argument| match argument {
        Argument::Value(given, space) => {
            unread.next().into_iter().for_each(|align| *align = given.align.unwrap_or(1));
            decoder.resolve_address(space.filter(|_| accesses_memory(name)));
        }
        Argument::Metadata(node) => notes.extend(string(node).or_else(|| string(metadata.list(Some(node)).next()?))),
    };
    let attributes = arguments(decoder, fixed, signature, note)?;
    // Whatever the bundles of an assumption say is only a fact for an optimiser.
    bundles(decoder, name == b"llvm.assume")?;
    let trap_function =
        attributes.setting("trap-func-name").and_then(|it| decoder.module.symbols.library(&cursor::decode(it)));
    Ok(Intrinsic { name, alignments, notes, trap_function, reassociates: false })
}

/// Reads what follows `asm`. The constraints say which arguments and results its operands are.
fn inline_assembly(decoder: &mut Decoder, signature: &mut Signature) -> Result<Asm> {
    const MISMATCH: &str = "the constraints do not match the assembly's operands";
    let is_volatile = decoder.cursor.eat_word("sideeffect");
    decoder.cursor.eat_word("alignstack");
    let is_intel = decoder.cursor.eat_word("inteldialect");
    let may_throw = decoder.cursor.eat_word("unwind") && !decoder.module.options.verify_only;
    decoder.require(!may_throw, "inline assembly with the clobber `unwind` is not supported")?;
    let template = decoder.cursor.string()?;
    decoder.cursor.expect(b',')?;
    let constraints = decoder.cursor.string()?;
    let mut pointees = Vec::new();
    arguments(decoder, None, signature, |decoder, argument| {
        if let Argument::Value(attributes, space) = argument {
            decoder.resolve_address(space.filter(|_| attributes.element.is_some()));
            pointees.push(attributes.element);
        }
    })?;
    bundles(decoder, false)?;
    let is_flat = signature.params.len() == pointees.len();
    decoder.require(is_flat, "an aggregate in a register is not supported as an operand of assembly")?;

    let mut asm = Asm { template, operands: Vec::new(), clobbers: Vec::new(), is_volatile };
    let (mut results, mut inputs) = (signature.results.iter(), signature.params.iter().zip(pointees));
    for constraint in constraints.split(',').filter(|constraint| !matches!(*constraint, "" | "!i")) {
        if let Some(clobber) = constraint.strip_prefix('~') {
            asm.clobbers.push(match clobber.trim_matches(['{', '}']) {
                "dirflag" | "fpsr" | "flags" => "cc".to_owned(),
                name => name.to_owned(),
            });
            continue;
        }
        let letters = constraint.trim_start_matches(['=', '&', '*', '%']);
        let has = |mark| constraint[..constraint.len() - letters.len()].contains(mark);
        let (is_output, is_early, is_indirect) = (has('='), has('&'), has('*'));
        let ty = match (is_output, is_indirect) {
            (true, false) => results.next().map(|result| result.ty),
            (_, false) => inputs.next().map(|input| input.0.ty),
            (_, true) => inputs
                .next()
                .filter(|input| input.0.ty == decoder.module.types.pointer)
                .map(|input| if let Some(Ty::Value(ty)) = input.1 { ty } else { Type::Void }),
        };
        let Some(ty) = ty else { return decoder.cursor.fail(MISMATCH) };
        asm.operands.push(AsmOperand { constraint: letters.to_owned(), is_output, is_early, is_indirect, ty });
    }
    decoder.require(results.next().is_none() && inputs.next().is_none(), MISMATCH)?;
    asm.clobbers.dedup();
    asm.clobbers.extend(is_intel.then(|| Asm::INTEL_SYNTAX.to_owned()));
    let labels = constraints.split(',').filter(|&constraint| constraint == "!i").count();
    if labels > 0 {
        asm.operands.push(AsmOperand::way_out(labels));
        signature.results.push(Param::plain(Type::I32));
    }
    Ok(asm)
}
