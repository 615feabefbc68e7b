//! Attributes of functions and parameters.
//!
//! One that only informs an optimiser may be ignored. One that promises something that Candor does not do is refused.

use crate::cursor::{Cursor, Result, show};
use crate::limits;
use crate::types::{Ty, Types, too_wide};
use ir::{Arch, Attributes, Features, Group, Param, Passing, Signature};
use rustc_hash::FxHashMap;

/// The attributes of a function or a call.
#[derive(Clone, Copy, Default)]
pub struct FunctionAttributes {
    pub flags: Attributes,
    pub features: Features,
    /// The first one that cannot be kept, and the compiler option or source construct that brings it.
    unsupported: Option<(&'static str, &'static str)>,
}

const UNSUPPORTED: &[(&str, &str)] = &[
    ("sanitize_address", "-fsanitize=address"),
    ("sanitize_hwaddress", "-fsanitize=hwaddress"),
    ("sanitize_memory", "-fsanitize=memory"),
    ("sanitize_memtag", "-fsanitize=memtag"),
    ("sanitize_numerical_stability", "-fsanitize=numerical"),
    ("sanitize_realtime", "-fsanitize=realtime"),
    ("sanitize_thread", "-fsanitize=thread"),
    ("sanitize_type", "-fsanitize=type"),
    ("safestack", "-fsanitize=safe-stack"),
    ("shadowcallstack", "-fsanitize=shadow-call-stack"),
    ("speculative_load_hardening", "-mspeculative-load-hardening"),
    ("fn_ret_thunk_extern", "-mfunction-return"),
    ("naked", "__attribute__((naked))"),
    ("instrument-function-entry", "-finstrument-functions"),
    ("instrument-function-entry-inlined", "-pg"),
    ("fentry-call", "-mfentry"),
    ("patchable-function-entry", "-fpatchable-function-entry"),
    ("xray-instruction-threshold", "-fxray-instrument"),
    ("split-stack", "-fsplit-stack"),
    ("zero-call-used-regs", "-fzero-call-used-regs"),
    ("no_caller_saved_registers", "__attribute__((no_caller_saved_registers))"),
    ("use-soft-float", "-msoft-float"),
];

impl FunctionAttributes {
    /// Fails if a function with these attributes cannot be compiled.
    pub fn check(self, at: &Cursor) -> Result<()> {
        self.unsupported.map_or(Ok(()), |(name, cause)| {
            at.fail(format!("the attribute `{name}` is not supported: compile without `{cause}`"))
        })
    }

    /// Reads one attribute: a word with its arguments, or a string with its value.
    fn read_one(&mut self, cursor: &mut Cursor) -> Result<()> {
        let key = cursor.bare_name()?;
        let value = match cursor.peek() {
            b'(' => {
                let start = *cursor;
                cursor.skip_group(b'(', b')')?;
                &start.rest()[..cursor.offset() - start.offset()]
            }
            _ if cursor.eat(b'=') => cursor.bare_name()?,
            _ => b"",
        };
        let is_off = matches!(value, b"false" | b"none" | b"0" | b"skip");
        if !is_off {
            self.flags |= flag(key, value);
            self.unsupported = self.unsupported.or(UNSUPPORTED.iter().copied().find(|row| row.0.as_bytes() == key));
        }
        if key == b"target-features" {
            self.features = Features::listed(&String::from_utf8_lossy(value));
        }
        if key == b"target-features" && memchr::memmem::find(value, b"+retpoline").is_some() {
            self.unsupported = Some(("retpoline", "-mretpoline"));
        }
        Ok(())
    }
}

fn flag(key: &[u8], value: &[u8]) -> Attributes {
    match key {
        b"alwaysinline" => Attributes::ALWAYS_INLINE,
        b"noinline" => Attributes::NO_INLINE,
        b"inlinehint" => Attributes::INLINE_HINT,
        b"optnone" => Attributes::NO_OPTIMISE,
        b"optsize" | b"minsize" => Attributes::OPTIMISE_SIZE,
        b"cold" => Attributes::COLD,
        b"noreturn" => Attributes::NO_RETURN,
        b"returns_twice" => Attributes::RETURNS_TWICE,
        b"willreturn" => Attributes::WILL_RETURN,
        b"readnone" => Attributes::NO_READS | Attributes::NO_WRITES,
        b"readonly" => Attributes::NO_WRITES,
        b"writeonly" => Attributes::NO_READS,
        b"memory" => {
            let unless = |effect: &str, flag| match memchr::memmem::find(value, effect.as_bytes()) {
                Some(_) => Attributes::empty(),
                None => flag,
            };
            unless("read", Attributes::NO_READS) | unless("write", Attributes::NO_WRITES)
        }
        b"nobuiltin" => Attributes::NO_BUILTIN,
        b"disable-tail-calls" => Attributes::NO_TAIL_CALLS,
        b"frame-pointer" if value == b"all" => Attributes::FRAME_POINTER,
        b"frame-pointer" => Attributes::FRAME_POINTER_IF_CALLS,
        b"noredzone" => Attributes::NO_RED_ZONE,
        b"ssp" => Attributes::PROTECT_BUFFERS,
        b"sspstrong" => Attributes::PROTECT_STRONG,
        b"sspreq" => Attributes::PROTECT_ALWAYS,
        b"probe-stack" => Attributes::PROBE_STACK,
        b"branch-target-enforcement" => Attributes::MARK_BRANCH_TARGETS,
        b"sign-return-address" => Attributes::SIGN_RETURN_ADDRESS,
        b"no-jump-tables" => Attributes::NO_JUMP_TABLES,
        _ => Attributes::empty(),
    }
}

/// The sets that `#0` and the like stand for.
pub struct AttributeGroups(FxHashMap<u64, FunctionAttributes>);

impl AttributeGroups {
    pub fn read(definitions: &[(u64, Cursor)]) -> Result<Self> {
        let group = |&(number, mut cursor): &(u64, Cursor)| {
            let mut attributes = FunctionAttributes::default();
            cursor.expect(b'{')?;
            while !cursor.eat(b'}') {
                attributes.read_one(&mut cursor)?;
            }
            Ok((number, attributes))
        };
        definitions.iter().map(group).collect::<Result<_>>().map(AttributeGroups)
    }

    /// Reads the attributes that follow a list of parameters or arguments.
    pub fn parse(&self, cursor: &mut Cursor) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        loop {
            if cursor.eat(b'#') {
                let number = cursor.number()?;
                let Some(group) = self.0.get(&number) else {
                    return cursor.fail(format!("the attribute group `#{number}` is not defined"));
                };
                attributes.flags |= group.flags;
                attributes.features |= group.features;
                attributes.unsupported = attributes.unsupported.or(group.unsupported);
                continue;
            }
            match cursor.peek_word() {
                b"" if cursor.peek() != b'"' => return Ok(attributes),
                b"section" | b"partition" | b"align" | b"gc" | b"prefix" | b"prologue" | b"personality" | b"to" => {
                    return Ok(attributes);
                }
                _ => attributes.read_one(cursor)?,
            }
        }
    }
}

/// The attributes of a parameter, an argument or a result.
#[derive(Default)]
pub struct ParamAttributes {
    passing: Option<Passing>,
    no_alias: bool,
    pub align: Option<u32>,
    stack_align: Option<u32>,
    /// What an indirect operand of inline assembly points to.
    pub element: Option<Ty>,
}

impl ParamAttributes {
    pub fn parse(cursor: &mut Cursor, types: &Types) -> Result<Self> {
        let mut attributes = ParamAttributes::default();
        while cursor.peek().is_ascii_lowercase() {
            let start = *cursor;
            match cursor.word() {
                b"noundef"
                | b"nonnull"
                | b"nocapture"
                | b"readonly"
                | b"readnone"
                | b"writeonly"
                | b"returned"
                | b"immarg"
                | b"nofree"
                | b"writable"
                | b"dead_on_unwind"
                | b"dead_on_return"
                | b"allocalign"
                | b"allocptr"
                | b"noext"
                | b"dereferenceable"
                | b"dereferenceable_or_null"
                | b"captures"
                | b"range"
                | b"nofpclass"
                | b"initializes" => {
                    if cursor.peek() == b'(' {
                        cursor.skip_group(b'(', b')')?;
                    }
                }
                b"signext" => attributes.passing = Some(Passing::SignExtended),
                b"zeroext" => attributes.passing = Some(Passing::ZeroExtended),
                b"noalias" => attributes.no_alias = true,
                b"align" => attributes.align = Some(cursor.alignment()?),
                b"alignstack" => {
                    cursor.expect(b'(')?;
                    attributes.stack_align = Some(cursor.alignment()?);
                    cursor.expect(b')')?;
                }
                word @ (b"sret" | b"byval" | b"elementtype") => {
                    cursor.expect(b'(')?;
                    let ty = types.parse(cursor)?;
                    cursor.expect(b')')?;
                    match (word, types.layout(&ty)) {
                        (b"sret", _) => attributes.passing = Some(Passing::StructReturn),
                        (b"elementtype", _) => attributes.element = Some(ty),
                        (_, layout) if layout.size > limits::SLOT_BYTES => {
                            return cursor
                                .fail(format!("the argument exceeds the limit of {} bytes", limits::SLOT_BYTES));
                        }
                        (_, layout) => {
                            attributes.passing =
                                Some(Passing::ByValue { size: layout.size as u32, align: layout.align });
                        }
                    }
                }
                word @ (b"inreg" | b"nest" | b"inalloca" | b"preallocated" | b"byref" | b"swiftself"
                | b"swifterror" | b"swiftasync") => {
                    return start.fail(format!("passing an argument as `{}` is not supported", show(word)));
                }
                _ => {
                    *cursor = start;
                    break;
                }
            }
        }
        if let (Some(Passing::ByValue { align, .. }), Some(given)) = (&mut attributes.passing, attributes.align) {
            *align = given;
        }
        Ok(attributes)
    }

    /// Appends the parameters that one of this type becomes.
    pub fn flatten(&self, ty: &Ty, types: &Types, at: &Cursor, params: &mut Vec<Param>) -> Result<()> {
        let (passing, no_alias) = (self.passing.unwrap_or(Passing::Plain), self.no_alias);
        if let &Ty::Value(ty) = ty {
            let fits = match passing {
                Passing::Plain => true,
                Passing::SignExtended | Passing::ZeroExtended => ty.is_int(),
                Passing::ByValue { .. } | Passing::StructReturn => ty == types.pointer,
            };
            params.push(Param { ty, passing, group: None, no_alias });
            return if fits { Ok(()) } else { at.fail("the attribute does not suit the parameter's type") };
        }
        if let &Ty::Wide(bits) = ty {
            return too_wide(at, bits);
        }
        let (fields, first) = (types.flatten(ty, at)?, params.len());
        params.extend(fields.iter().map(|field| Param::plain(field.1)));
        if let Some(param) = params.get_mut(first) {
            let align = self.stack_align.unwrap_or(types.layout(ty).align).min(1 << 15) as u16;
            param.group = Some(Group { count: fields.len() as u16, align });
        }
        Ok(())
    }

    /// The results that one of this type becomes.
    pub fn results(&self, ty: &Ty, types: &Types, at: &Cursor) -> Result<Vec<Param>> {
        let mut results = Vec::new();
        self.flatten(ty, types, at, &mut results)?;
        results.iter_mut().for_each(|result| result.group = None);
        Ok(results)
    }
}

/// Passes a calling convention. Those that LLVM gives to a module's own functions may as well be C's.
pub fn calling_convention(cursor: &mut Cursor, arch: Arch) -> Result<Attributes> {
    match cursor.peek_word() {
        word @ b"win64cc" if arch == Arch::X64 => {
            cursor.advance(word.len());
            // It keeps more registers than a callee of the usual kind would.
            return Ok(Attributes::MICROSOFT | Attributes::NO_TAIL_CALLS);
        }
        word @ (b"ccc" | b"fastcc" | b"coldcc" | b"x86_64_sysvcc") => cursor.advance(word.len()),
        word if word.ends_with(b"cc") || word.ends_with(b"_pcs") => {
            return cursor.fail(format!("the calling convention `{}` is not supported: use the default", show(word)));
        }
        _ => {}
    }
    Ok(Attributes::empty())
}

/// Microsoft's convention passes wider values by their addresses, which the front end leaves undone for a few.
pub fn check_convention(signature: &Signature, at: &Cursor) -> Result<()> {
    let is_wide = |param: &Param| param.ty.bits() > 64 || matches!(param.passing, Passing::ByValue { .. });
    if signature.attributes.contains(Attributes::MICROSOFT) && signature.params.iter().any(is_wide) {
        return at.fail("an argument of more than 64 bits is not supported with `ms_abi`");
    }
    Ok(())
}
