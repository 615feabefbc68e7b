//! Follows the frame through the control flow, so that unwinding is exact wherever the layout puts a block.

use super::Assembler;
use cranelift_entity::SecondaryMap;
use ir::Attributes;
use mir::{Block, Editor, Encoded, Traits, Unwind};
use smallvec::SmallVec;

/// How far the frame has been set up. Registers are DWARF's numbers.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct FrameState {
    /// The canonical frame address is this register plus `offset`.
    pub base: u16,
    pub offset: i64,
    /// From the stack pointer to the canonical frame address, as long as that is a constant.
    pub depth: i64,
    /// The caller's registers that are in the frame, at these offsets from the canonical frame address.
    pub saved: SmallVec<[(u16, i64); 8]>,
    /// The return address carries a signature.
    pub is_signed: bool,
}

impl FrameState {
    pub(super) fn change_to(&mut self, next: &FrameState, mut step: impl FnMut(Unwind)) {
        if self == next {
            return;
        }
        // First, since a signed frame is built on a signed return address.
        if self.is_signed != next.is_signed {
            step(Unwind::ToggleSigned);
        }
        if (self.base, self.offset) != (next.base, next.offset) {
            step(Unwind::Frame(next.base, next.offset));
        }
        for &(register, _) in self.saved.iter().filter(|entry| !next.saved.contains(entry)) {
            step(Unwind::Restored(register));
        }
        for &(register, offset) in next.saved.iter().filter(|entry| !self.saved.contains(entry)) {
            step(Unwind::Saved(register, offset));
        }
        self.clone_from(next);
    }
}

/// The state on entry to each block that can be reached.
pub(super) fn states(assembler: &impl Assembler, function: &Editor) -> SecondaryMap<Block, Option<FrameState>> {
    let code = function.code();
    let mut states = SecondaryMap::with_capacity(code.block_limit());
    states[code.entry()] = Some(assembler.initial_frame());
    let mut pending = vec![(code.entry(), assembler.initial_frame())];
    while let Some((block, mut state)) = pending.pop() {
        for inst in code.insts(block).map(|id| &code[id]).filter(|inst| inst.traits.contains(Traits::FRAME)) {
            assembler.step_frame(inst, &mut state);
        }
        for next in code.successors(block) {
            if states[next].is_none() {
                states[next] = Some(state.clone());
                pending.push((next, state.clone()));
            }
        }
    }
    states
}

/// Inline assembly may add to its function's unwind table with `.cfi` directives. Only the assembler knows their
/// addresses, so the listing then gets directives for the function's own steps too.
pub(super) fn merge_with_assembly(encoded: &mut Encoded, symbol: mir::Symbol) {
    let adds_steps = |text: &str| text.split_once(".cfi_").is_some_and(|(_, name)| !name.starts_with("startproc"));
    encoded.is_unwound_by_listing = encoded.listing.iter().any(|line| adds_steps(&line.1));
    if !encoded.is_unwound_by_listing {
        return;
    }
    let has = |mode| encoded.signing.contains(mode);
    let directive = |step| match step {
        Unwind::Frame(register, offset) => format!(".cfi_def_cfa {register}, {offset}"),
        Unwind::Saved(register, offset) => format!(".cfi_offset {register}, {offset}"),
        Unwind::Restored(register) => format!(".cfi_restore {register}"),
        Unwind::ToggleSigned if has(Attributes::SIGN_WITH_PC) => ".cfi_negate_ra_state_with_pc".to_owned(),
        Unwind::ToggleSigned => ".cfi_negate_ra_state".to_owned(),
    };
    let mut lines = vec![(0, ".cfi_startproc".to_owned())];
    lines.extend(has(Attributes::SIGN_WITH_KEY_B).then(|| (0, ".cfi_b_key_frame".to_owned())));
    if !encoded.call_sites.is_empty() {
        // Both are relative to their place in 32 bits, and the first is indirect.
        let number = symbol.as_u32();
        lines.push((0, format!(".cfi_personality 0x9b, .Lpersonality{number}\n\t.cfi_lsda 0x1b, .Lexcept{number}")));
    }
    lines.extend(encoded.unwind.iter().map(|&(offset, step)| (offset, directive(step))));
    lines.append(&mut encoded.listing);
    lines.push((encoded.code.len() as u32, ".cfi_endproc".to_owned()));
    lines.sort_by_key(|line| line.0);
    encoded.listing = lines;
}
