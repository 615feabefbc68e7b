//! Attributes of parameters and results, and calling conventions.

use super::refusal;
use crate::decode::cursor::{Cursor, Result, show};
use crate::decode::types::{Ty, Types, too_wide};
use crate::limits;
use ir::{Arch, Attributes, Group, Param, Passing, Signature};

/// A vector of this many bits is passed whole only in a register of Hexagon's vector extension.
const HVX_BITS: u32 = 512;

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
                word if starts_type_or_value(word) => {
                    *cursor = start;
                    break;
                }
                word => return start.fail(refusal("attribute", word, None)),
            }
        }
        if cursor.peek() == b'"' {
            let name = cursor.quoted()?;
            return cursor.fail(refusal("attribute", name, None));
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
            params.push(Param { passing, no_alias, ..Param::plain(ty) });
            return if fits { Ok(()) } else { at.fail("the attribute does not suit the parameter's type") };
        }
        // The front end passes such an integer in memory, but to an intrinsic.
        if let &Ty::Wide(bits) = ty
            && memchr::memmem::find(at.whole_line(), b" @llvm.").is_none()
        {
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

/// Whether the word ends a list of attributes.
fn starts_type_or_value(word: &[u8]) -> bool {
    match word {
        [b'i', b'0'..=b'9', ..] | b"ptr" | b"void" | b"float" | b"double" => true,
        b"null" | b"true" | b"false" | b"undef" | b"poison" | b"zeroinitializer" | b"getelementptr" => true,
        _ => super::is_listed(RARER_STARTS, word),
    }
}

const RARER_STARTS: &str = "half bfloat fp128 x86_* ppc_fp128 target metadata label token addrspace none c u0x* s0x* \
    f0x* splat blockaddress dso_local_equivalent no_cfi ptrauth bitcast addrspacecast inttoptr ptrto* trunc zext sext \
    fp* uitofp sitofp add sub mul udiv sdiv urem srem shl lshr ashr and or xor fneg fadd fsub fmul fdiv frem icmp fcmp \
    select extract* insert* shufflevector";

/// Passes a calling convention. Those that LLVM gives to a module's own functions may as well be C's.
pub fn calling_convention(cursor: &mut Cursor, arch: Arch) -> Result<Attributes> {
    match cursor.peek_word() {
        word @ b"win64cc" if arch == Arch::X64 => {
            cursor.advance(word.len());
            // It keeps more registers than a callee of the usual kind would.
            return Ok(Attributes::MICROSOFT | Attributes::NO_TAIL_CALLS);
        }
        word @ (b"preserve_mostcc" | b"preserve_allcc" | b"preserve_nonecc") if arch != Arch::Hexagon => {
            cursor.advance(word.len());
            return Ok(match word {
                b"preserve_mostcc" => Attributes::PRESERVE_MOST,
                b"preserve_allcc" => Attributes::PRESERVE_MOST | Attributes::PRESERVE_VECTORS,
                _ => Attributes::PRESERVE_NONE,
            });
        }
        word @ (b"ccc" | b"fastcc" | b"coldcc" | b"x86_64_sysvcc") => cursor.advance(word.len()),
        word if word.ends_with(b"cc") || word.ends_with(b"_pcs") || matches!(word, [b'c', b'c', b'0'..=b'9', ..]) => {
            return cursor.fail(format!("the calling convention `{}` is not supported: use the default", show(word)));
        }
        _ => {}
    }
    Ok(Attributes::empty())
}

pub fn check_convention(signature: &Signature, arch: Arch, at: &Cursor) -> Result<()> {
    if arch == Arch::Hexagon && signature.params.iter().chain(&signature.results).any(|it| it.ty.bits() >= HVX_BITS) {
        return at.fail("a vector in an HVX register is not supported: pass its address");
    }
    if signature.attributes.contains(Attributes::PRESERVE_NONE) && signature.fixed.is_some() {
        return at.fail("a variadic function is not supported with `preserve_none`");
    }
    // Microsoft's convention passes wider values by their addresses, which the front end leaves undone for a few.
    let is_wide = |param: &Param| param.ty.bits() > 64 || matches!(param.passing, Passing::ByValue { .. });
    if signature.attributes.contains(Attributes::MICROSOFT) && signature.params.iter().any(is_wide) {
        return at.fail("an argument of more than 64 bits is not supported with `ms_abi`");
    }
    Ok(())
}
