//! Reads textual LLVM IR, as clang 14 to 22 print it, into Candor's IR.
//!
//! Each function goes through three steps, in parallel with the others:
//!
//!     text ─ decode ─▶ syntax::Body ─ lower ─▶ lower::Lowered ─ stops ─▶ ir::Function
//!
//! They refer to the module's types and symbols, and to the description of the source, which are read first. The code
//! that results is the same with and without debug information.

mod coroutines;
mod decode;
pub mod limits;
mod lower;
mod source;
mod stops;
mod syntax;

use decode::blame;
use decode::cursor::{Fault, Result};
use decode::outline::Outline;
use ir::{Arch, InstructionSet};
use rayon::prelude::*;
use source::Description;

/// How to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Leave out stops, bindings and the description of the source.
    pub skip_debug_info: bool,
    /// Accept what cannot be compiled, such as an unknown attribute. The result has the input's shape, and is good
    /// only for verifying.
    pub verify_only: bool,
    /// Who lowers an architecture's own intrinsics. Without it they are refused.
    pub instruction_set: Option<fn(Arch) -> &'static dyn InstructionSet>,
}

/// Reads a module, using the current rayon pool.
pub fn read(text: &[u8], options: Options) -> std::result::Result<ir::Module, ir::Error> {
    if text.starts_with(b"BC\xC0\xDE") || text.starts_with(b"\xDE\xC0\x17\x0B") {
        return Err(ir::Error::new("this is LLVM bitcode: make text with `clang -S -emit-llvm` or `llvm-dis`"));
    }
    if text.len() > limits::TEXT_BYTES {
        return Err(ir::Error::new(format!("the input is larger than the limit of {} bytes", limits::TEXT_BYTES)));
    }
    // Such a file would be one long comment.
    if memchr::memchr(b'\n', text).is_none() && text.contains(&b'\r') {
        let error = ir::Error::new("the lines end in CR alone: save the file with LF or CRLF");
        return Err(ir::Error { line: Some(1), ..error });
    }
    let text = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text);
    let locate = |fault: Box<Fault>, source| {
        let line = memchr::memchr_iter(b'\n', &text[..fault.offset]).count() as u32 + 1;
        ir::Error { line: Some(line), source, message: fault.message }
    };
    let outline = Outline::scan(text).map_err(|fault| locate(fault, None))?;
    module(&outline, options).map_err(|fault| {
        let source = blame::source_line(text, &outline.metadata, fault.offset);
        locate(fault, source)
    })
}

fn module(outline: &Outline, options: Options) -> Result<ir::Module> {
    let (module, mut unit) = decode::module(outline, options)?;
    let description = if options.skip_debug_info {
        Description::none(module.metadata)
    } else {
        source::read(module.metadata, &module.symbols)
    };
    let functions = in_parallel(&module.symbols.definitions, |definition| {
        let is_described = description.place(definition.header.subprogram).is_some();
        let body = decode::body::decode(&module, definition, is_described)?;
        let mut lowered = lower::lower(&module, &description, definition, body)?;
        let coroutine = lowered.coroutine.take().zip(definition.parts);
        let function = if is_described { stops::place(lowered, &module, &description) } else { lowered.function };
        let Some((coroutine, parts)) = coroutine else { return Ok(vec![function]) };
        coroutines::split(function, &coroutine, parts, &description.source)
            .or_else(|problem| definition.header.end.fail(problem))
    })?;
    let noop = module.symbols.noop_coroutine.map(|noop| coroutines::noop(noop.function, module.types.pointer));
    let functions = functions.into_iter().flatten().chain(noop).collect();
    if let Some(kind) = outline.unusual_comdat.filter(|_| !options.verify_only) {
        return kind.expected("`any`, the only kind of COMDAT group that Candor supports");
    }
    module.flags.apply(&mut unit);
    unit.source = description.source;
    Ok(ir::Module { unit, functions })
}

/// Reads all the items. Of several faults the first is reported, whichever thread met it.
fn in_parallel<I: Sync, T: Send>(items: &[I], read: impl Fn(&I) -> Result<T> + Sync + Send) -> Result<Vec<T>> {
    items.par_iter().with_max_len(16).map(read).collect::<Vec<_>>().into_iter().collect()
}
