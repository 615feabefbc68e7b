//! Finds where an exception that leaves each call must land.

use mir::{Block, CallSite, Editor, Encoded, Traits};

/// A personality routine ends the program at a call that its table lacks, so those with no landing pad are listed too.
pub(super) fn find(function: &Editor, encoded: &Encoded, offset_of: impl Fn(Block) -> u32) -> Vec<CallSite> {
    let (code, mut sites) = (function.code(), Vec::<CallSite>::new());
    if code.blocks().all(|block| mir::exceptions::invoke_in(code, block).is_none()) {
        return sites;
    }
    for block in code.blocks() {
        let (invoke, check) = (mir::exceptions::invoke_in(code, block), code.terminator(block));
        let handlers = code[check].detail.as_deref().and_then(ir::Detail::handlers);
        for call in code.insts(block).filter(|&inst| code[inst].traits.contains(Traits::CALL)) {
            let (calls, handlers) = (encoded.extents[call].clone(), handlers.filter(|_| invoke == Some(call)));
            assert!(handlers.is_none() || calls.end == encoded.extents[check].start, "code follows an invoke");
            let landing = handlers.map(|handlers| (offset_of(code.target(code.outgoing(block)[1])), handlers));
            match sites.last_mut() {
                Some(last) if last.landing.as_ref().map(|(pad, known)| (*pad, known)) == landing => {
                    last.calls.end = calls.end
                }
                _ => sites.push(CallSite { calls, landing: landing.map(|(pad, handlers)| (pad, handlers.clone())) }),
            }
        }
    }
    sites
}
