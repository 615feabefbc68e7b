//! Metadata that is attached to an instruction, a function or a variable, and the operand bundles of calls.

use super::{Causes, cause, is_listed, refusal};
use crate::decode::cursor::{Cursor, Result};

/// Facts and hints for an optimiser, and descriptions for other tools.
const HARMLESS: &str = "dbg tbaa* prof llvm.loop DIAssignID srcloc annotation range nonnull noundef align \
    dereferenceable* invariant.* alias.scope noalias* nontemporal unpredictable fpmath callees callback callee_type \
    type vcall_visibility llvm.access.group llvm.mem.parallel_loop_access irr_loop heapallocsite alloc_token memprof \
    callsite make.implicit mmra captures nofree nofpclass section_prefix PGOFuncName PGOName guid inline_history \
    atomic.ignore.denormal.mode";

const UNSUPPORTED: Causes =
    &[("kcfi*", "-fsanitize=kcfi"), ("pcsections", "-fexperimental-sanitize-metadata"), ("ptrauth", "-fptrauth-calls")];

/// Fails unless the attachment can be left out.
pub fn check(name: &[u8], at: &Cursor) -> Result<()> {
    if is_listed(HARMLESS, name) { Ok(()) } else { at.fail(refusal("metadata", name, cause(UNSUPPORTED, name))) }
}

/// Refuses the bundles that open at the cursor. Each changes what its call does.
pub fn refuse_bundles<T>(mut cursor: Cursor) -> Result<T> {
    cursor.expect(b'[')?;
    let name = cursor.quoted()?;
    cursor.fail(refusal("operand bundle", name, cause(UNSUPPORTED, name)))
}
