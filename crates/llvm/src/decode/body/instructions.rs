//! The choice of an instruction by its opcode, and those that touch memory or pass control.

use super::calls;
use super::operands::Decoder;
use crate::decode::constants::flags;
use crate::decode::cursor::{Cursor, Result};
use crate::decode::types::{Ty, is_bfloat};
use crate::syntax::{Opcode, WRONG_TYPES};
use ir::{Access, Ordering, Type, Update};

/// `None` for a call that is a debug record. The cursor is then at its callee.
pub fn decode<'a>(decoder: &mut Decoder<'a>) -> Result<Option<Opcode<'a>>> {
    let start = decoder.cursor;
    Ok(Some(match decoder.cursor.word() {
        b"load" => load(decoder)?,
        b"store" => store(decoder)?,
        b"alloca" => alloca(decoder)?,
        b"fence" => Opcode::Fence(ordering(&mut decoder.cursor)?),
        b"cmpxchg" => compare_exchange(decoder)?,
        b"atomicrmw" => atomic_update(decoder)?,
        b"va_arg" => {
            decoder.address()?;
            decoder.cursor.expect(b',')?;
            Opcode::VaArg(decoder.module.types.parse_value(&mut decoder.cursor)?)
        }
        word @ (b"call" | b"tail" | b"musttail" | b"notail" | b"invoke" | b"callbr") => {
            return Ok(calls::decode(decoder, word)?.map(Opcode::Call));
        }
        b"phi" => phi(decoder)?,
        b"br" => branch(decoder)?,
        b"switch" => switch(decoder)?,
        b"indirectbr" => {
            decoder.address()?;
            decoder.cursor.expect(b',')?;
            decoder.destinations()?;
            Opcode::IndirectBranch
        }
        b"ret" => match decoder.ty()? {
            Ty::Void => Opcode::Return,
            ty => decoder.operand(ty).map(|()| Opcode::Return)?,
        },
        b"unreachable" => Opcode::Unreachable,
        b"landingpad" => landing_pad(decoder)?,
        b"resume" => decoder.typed().map(|_| Opcode::Resume)?,
        b"" => return start.expected("an instruction"),
        opcode => Opcode::Compute(decoder.computation(opcode, false)?),
    }))
}

fn alloca<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    let ty = decoder.ty()?;
    if decoder.cursor.eat_operand_comma() {
        let count = decoder.value()?;
        decoder.require(count.is_int(), WRONG_TYPES)?;
    }
    let align = alignment(decoder, &ty)?;
    Ok(Opcode::Alloca(ty, align))
}

fn load<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    let (is_atomic, is_volatile) = (decoder.cursor.eat_word("atomic"), decoder.cursor.eat_word("volatile"));
    let ty = decoder.ty()?;
    decoder.cursor.expect(b',')?;
    decoder.address()?;
    let access = access(decoder, &ty, is_atomic, is_volatile)?;
    Ok(Opcode::Load(ty, access))
}

fn store<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    let (is_atomic, is_volatile) = (decoder.cursor.eat_word("atomic"), decoder.cursor.eat_word("volatile"));
    let ty = decoder.typed()?.clone();
    decoder.cursor.expect(b',')?;
    decoder.address()?;
    access(decoder, &ty, is_atomic, is_volatile).map(Opcode::Store)
}

/// Reads the orderings and the alignment that end an instruction.
fn access(decoder: &mut Decoder, ty: &Ty, is_atomic: bool, is_volatile: bool) -> Result<Access> {
    let cursor = &mut decoder.cursor;
    let mut order = if is_atomic { ordering(cursor)? } else { Ordering::NotAtomic };
    // A compare-and-exchange has another for when it fails. One that covers both will do.
    if is_atomic && cursor.peek().is_ascii_lowercase() {
        order = match (order, ordering(cursor)?) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (Ordering::Relaxed, failure) | (_, failure @ Ordering::Sequential) => failure,
            (success, _) => success,
        };
    }
    Ok(Access { is_volatile, ordering: order, ..Access::aligned(alignment(decoder, ty)?) })
}

fn alignment(decoder: &mut Decoder, ty: &Ty) -> Result<u32> {
    if decoder.cursor.eat_option("align") {
        decoder.cursor.alignment()
    } else {
        Ok(decoder.module.types.layout(ty).align)
    }
}

fn ordering(cursor: &mut Cursor) -> Result<Ordering> {
    if cursor.eat_word("syncscope") {
        cursor.skip_group(b'(', b')')?;
    }
    let start = *cursor;
    Ok(match cursor.word() {
        b"unordered" | b"monotonic" => Ordering::Relaxed,
        b"acquire" => Ordering::Acquire,
        b"release" => Ordering::Release,
        b"acq_rel" => Ordering::AcquireRelease,
        b"seq_cst" => Ordering::Sequential,
        _ => return start.expected("a memory ordering"),
    })
}

fn compare_exchange<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    decoder.cursor.eat_word("weak");
    let is_volatile = decoder.cursor.eat_word("volatile");
    decoder.address()?;
    let (expected, new) = (decoder.next_value()?, decoder.next_value()?);
    decoder.require(expected.is_int() && expected == new, WRONG_TYPES)?;
    access(decoder, &Ty::Value(new), true, is_volatile).map(Opcode::CompareExchange)
}

fn atomic_update<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    let is_volatile = decoder.cursor.eat_word("volatile");
    let start = decoder.cursor;
    let update = match decoder.cursor.word() {
        b"xchg" => Update::Exchange,
        b"add" => Update::Add,
        b"sub" => Update::Sub,
        b"and" => Update::And,
        b"nand" => Update::Nand,
        b"or" => Update::Or,
        b"xor" => Update::Xor,
        b"max" => Update::SMax,
        b"min" => Update::SMin,
        b"umax" => Update::UMax,
        b"umin" => Update::UMin,
        b"fadd" => Update::FAdd,
        b"fsub" => Update::FSub,
        b"fmax" => Update::FMax,
        b"fmin" => Update::FMin,
        _ => return start.expected("an atomic operation that Candor supports"),
    };
    decoder.address()?;
    decoder.cursor.expect(b',')?;
    let is_supported = update == Update::Exchange || !is_bfloat(decoder.cursor);
    decoder.require(is_supported, "atomic arithmetic on `__bf16` is not supported")?;
    let ty = decoder.value()?;
    let fits = update == Update::Exchange || ty.is_float() == (start.peek() == b'f');
    decoder.require(fits && !ty.is_vector(), WRONG_TYPES)?;
    Ok(Opcode::Atomic(update, access(decoder, &Ty::Value(ty), true, is_volatile)?))
}

fn phi<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    flags(&mut decoder.cursor)?;
    let ty = decoder.ty()?;
    loop {
        decoder.cursor.expect(b'[')?;
        decoder.operand(ty.clone())?;
        decoder.cursor.expect(b',')?;
        decoder.block()?;
        decoder.cursor.expect(b']')?;
        if !decoder.cursor.eat_operand_comma() {
            return Ok(Opcode::Phi(ty));
        }
    }
}

fn branch<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    if decoder.cursor.eat_word("i1") {
        decoder.operand(Ty::Value(Type::I1))?;
        decoder.cursor.expect(b',')?;
        decoder.destination()?;
        decoder.cursor.expect(b',')?;
    }
    decoder.destination().map(|()| Opcode::Branch)
}

fn switch<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    let ty = decoder.typed()?.clone();
    decoder.require(matches!(ty, Ty::Wide(_) | Ty::Value(Type::Scalar(ir::Scalar::Int(_)))), WRONG_TYPES)?;
    decoder.cursor.expect(b',')?;
    decoder.destination()?;
    decoder.cursor.expect(b'[')?;
    loop {
        decoder.cursor.skip_line_ends();
        if decoder.cursor.eat(b']') {
            return Ok(Opcode::Switch);
        }
        decoder.ty()?;
        decoder.operand(ty.clone())?;
        decoder.cursor.expect(b',')?;
        decoder.destination()?;
    }
}

fn landing_pad<'a>(decoder: &mut Decoder) -> Result<Opcode<'a>> {
    let (ty, mut cleans_up) = (decoder.ty()?, false);
    loop {
        let mut clause = decoder.cursor;
        clause.skip_line_ends();
        let word = clause.word();
        if !matches!(word, b"cleanup" | b"catch" | b"filter") || clause.peek() == b':' {
            return Ok(Opcode::LandingPad { ty, cleans_up });
        }
        decoder.cursor = clause;
        cleans_up |= word == b"cleanup";
        if word != b"cleanup" {
            decoder.typed()?;
        }
    }
}
