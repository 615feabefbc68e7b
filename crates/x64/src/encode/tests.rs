//! Every form of every row must encode as `llvm-mc` encodes its text.

use super::native::{fill, modify, pseudo_prefix};
use super::operands::{Arg, instruction};
use crate::native::{Encoding, Form, Kind, ROWS, Row};
use crate::opcode::Width::Quad;
use crate::print;
use crate::registers::{RBX, RDX, k, xmm};
use ir::{Masking, Native, Rounding};
use mir::Register;
use object::{Object, ObjectSection};
use std::process::Command;

/// Operands in the order in which selection gives them. `llvm-mc` exchanges a high register in the last place with a
/// low one to shorten the prefix, so only the first is high.
fn sample(row: &Row, form: &Form, is_folded: bool) -> Vec<Arg> {
    let (results, memory) = (row.shape.results.len(), Arg::at(RBX, 0x40));
    let gathers = row.shape.sources.contains(&Kind::Indices);
    let named = (0u8..).zip(&form.operands).filter(|&(at, _)| !(form.is_tied && usize::from(at) == results));
    let register = |(at, &(kind, bits)): (u8, &(Kind, Option<u32>))| match kind {
        Kind::Address if gathers => Some(RDX),
        _ if bits.is_none() => None,
        Kind::Mask => Some(k(at + 2)),
        Kind::General => Some(Register(if at == 0 { 9 } else { at })),
        _ => Some(xmm(if at == 0 && results > 0 { 9 } else { at + 1 })),
    };
    let mut args: Vec<Arg> = named.filter_map(register).map(|register| Arg::reg(register, Quad)).collect();
    if is_folded {
        args.pop();
    }
    if is_folded || (row.shape.sources.contains(&Kind::Address) && !gathers) {
        args.insert(if results == 0 { 0 } else { args.len() }, memory);
    }
    args
}

/// The bytes and the text of each way to use a form.
fn uses(row: &Row, form: &Form) -> Vec<(Vec<u8>, String)> {
    let rounds = form.code.op_code().can_use_rounding_control() || form.code.op_code().can_suppress_all_exceptions();
    let mut ways = vec![(Rounding::Current, false)];
    ways.extend(form.memory_bytes.map(|_| (Rounding::Current, true)));
    ways.extend(Rounding::ALL[1..].iter().filter(|_| rounds && row.name.plain().is_pure()).map(|&it| (it, false)));
    let mut uses = Vec::new();
    for masking in Masking::ALL.into_iter().filter(|&masking| form.can_mask(masking)) {
        // A store cannot write zeros for the lanes that it leaves out.
        for &(rounding, is_folded) in ways.iter().filter(|_| masking != Masking::Zero || !row.shape.results.is_empty())
        {
            let native = Native { masking, rounding, ..row.name.with(4) };
            let mut built = instruction(form.code, &fill(form, native, &sample(row, form, is_folded)));
            modify(&mut built, native, (masking != Masking::None).then(|| Arg::reg(k(1), Quad)));
            let mut encoder = iced_x86::Encoder::new(64);
            encoder.encode(&built, 0).unwrap_or_else(|error| panic!("{:?} as {:?}: {error}", row.name, form.code));
            let prefix = if form.encoding == Encoding::Evex { "{evex} " } else { pseudo_prefix(form) };
            uses.push((encoder.take_buffer(), format!("{prefix}{}", print::instruction(&built, None))));
        }
    }
    uses
}

/// Those that can be chosen: of several that differ only in the direction of their fields, the first.
fn reachable(row: &Row) -> impl Iterator<Item = &Form> {
    let key = |form: &Form| (form.encoding, form.length, form.width, form.code.mnemonic());
    let forms = row.forms();
    forms.iter().enumerate().filter(move |&(at, form)| forms[..at].iter().all(|it| key(it) != key(form))).map(|it| it.1)
}

#[test]
fn every_row_has_a_form() {
    let lacking: Vec<_> = ROWS.iter().filter(|row| row.forms().is_empty()).map(|row| row.name).collect();
    assert_eq!(lacking, []);
}

#[test]
fn no_two_rows_stand_for_one_intrinsic() {
    let mut seen = std::collections::BTreeSet::new();
    assert_eq!(ROWS.iter().flat_map(|row| row.intrinsics).find(|&name| !seen.insert(name)), None);
}

#[test]
fn rows_agree_with_llvm() {
    let uses: Vec<_> = ROWS.iter().flat_map(|row| reachable(row).flat_map(|form| uses(row, form))).collect();
    let folder = tempfile::tempdir().unwrap();
    let (source, object) = (folder.path().join("forms.s"), folder.path().join("forms.o"));
    // Each has 16 bytes to itself, so that one difference does not hide the others.
    std::fs::write(&source, uses.iter().map(|(_, text)| format!("{text}\n.balign 16, 0\n")).collect::<String>())
        .unwrap();
    let mut command = Command::new("llvm-mc-22");
    let output = command.args(["-triple=x86_64", "-filetype=obj", "-o"]).args([&object, &source]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let object = std::fs::read(object).unwrap();
    let object = object::File::parse(&*object).unwrap();
    let theirs = object.section_by_name(".text").unwrap().data().unwrap();
    assert_eq!(theirs.len(), 16 * uses.len());
    let differs = |((ours, _), theirs): &(&(Vec<u8>, String), &[u8])| !theirs.starts_with(ours);
    let wrong: Vec<_> = uses.iter().zip(theirs.chunks(16)).filter(differs).map(|pair| format!("{pair:x?}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
