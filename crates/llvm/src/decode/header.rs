//! What a function or a global says of itself before its body or its initialiser.

use crate::Options;
use crate::decode::attributes::{
    AttributeGroups, FunctionAttributes, ParamAttributes, attachments, calling_convention, check_convention,
};
use crate::decode::cursor::{Cursor, Result, decode, show};
use crate::decode::metadata::{attachment, reference};
use crate::decode::types::Types;
use ir::{Linkage, Signature, SymbolData, ThreadModel, Visibility};

pub struct Header<'a> {
    pub name: &'a [u8],
    pub data: SymbolData,
    pub signature: Signature,
    pub attributes: FunctionAttributes<'a>,
    /// The name of each of LLVM's parameters, if it has one, and how many of ours it became.
    pub params: Vec<(Option<&'a [u8]>, usize)>,
    /// The metadata node that describes it.
    pub subprogram: Option<u32>,
    /// The name of the routine that reads its exception tables.
    pub personality: Option<&'a [u8]>,
    /// The list of 32-bit words that `-fsanitize=function` puts before it.
    pub type_hash: Option<Cursor<'a>>,
    /// At the opening brace, if there is one.
    pub end: Cursor<'a>,
}

/// Reads the words that say how a symbol is linked. It is marked as a function until the caller knows better. The flag
/// tells whether the linkage is one that only declarations spell out.
pub fn linking(cursor: &mut Cursor) -> Result<(SymbolData, bool)> {
    let (mut data, mut is_declared) = (SymbolData::external_function(""), false);
    loop {
        let start = *cursor;
        match cursor.word() {
            b"private" => data.linkage = Linkage::Private,
            b"internal" => data.linkage = Linkage::Internal,
            b"external" => is_declared = true,
            b"extern_weak" => (data.linkage, is_declared) = (Linkage::Weak, true),
            b"weak" | b"linkonce" => data.linkage = Linkage::Weak,
            b"weak_odr" => data.linkage = Linkage::WeakOdr,
            b"linkonce_odr" => data.linkage = Linkage::LinkOnceOdr,
            b"common" => data.linkage = Linkage::Common,
            b"available_externally" => data.linkage = Linkage::AvailableExternally,
            b"dso_local" => data.is_local = true,
            b"hidden" => data.visibility = Visibility::Hidden,
            b"protected" => data.visibility = Visibility::Protected,
            b"unnamed_addr" => data.is_mergeable = true,
            b"thread_local" => data.thread_local = Some(thread_model(cursor)?),
            b"appending" | b"default" | b"dso_preemptable" | b"local_unnamed_addr" | b"externally_initialized" => {}
            b"addrspace" => return start.fail("address spaces are not supported"),
            _ => {
                *cursor = start;
                let may_be_null = is_declared && data.linkage == Linkage::Weak;
                data.is_local |= data.is_internal() || (data.visibility != Visibility::Default && !may_be_null);
                return Ok((data, is_declared));
            }
        }
    }
}

fn thread_model(cursor: &mut Cursor) -> Result<ThreadModel> {
    if !cursor.eat(b'(') {
        return Ok(ThreadModel::GeneralDynamic);
    }
    let model = match cursor.peek_word() {
        b"localdynamic" => ThreadModel::LocalDynamic,
        b"initialexec" => ThreadModel::InitialExec,
        b"localexec" => ThreadModel::LocalExec,
        _ => return cursor.expected("a model of thread-local storage"),
    };
    cursor.word();
    cursor.expect(b')')?;
    Ok(model)
}

/// Reads what follows `comdat`. With no name given, the group has that of the symbol.
pub fn comdat(cursor: &mut Cursor, data: &SymbolData) -> Result<String> {
    if !cursor.eat(b'(') {
        return Ok(data.name.clone());
    }
    let name = symbol_name(cursor.name(b'$')?);
    cursor.expect(b')').map(|()| name)
}

/// The name in the object file. A first byte of 1 only tells LLVM not to decorate it.
pub fn symbol_name(name: &[u8]) -> String {
    decode(name.strip_prefix(b"\\01").unwrap_or(name))
}

impl<'a> Header<'a> {
    /// Reads what follows `define` or `declare`.
    pub fn parse(
        mut cursor: Cursor<'a>,
        types: &Types,
        groups: &AttributeGroups<'a>,
        options: Options,
    ) -> Result<Self> {
        while cursor.peek() == b'!' {
            // A declaration's attachments describe a body that is elsewhere.
            attachment(&mut cursor)?;
        }
        let (mut data, _) = linking(&mut cursor)?;
        let convention = calling_convention(&mut cursor, types.arch)?;
        let result = ParamAttributes::parse(&mut cursor, types)?;
        let results = result.results(&types.parse(&mut cursor)?, types, &cursor)?;
        let name = cursor.name(b'@')?;
        data.name = symbol_name(name);

        let mut signature = Signature { results, ..Signature::default() };
        let (mut params, mut is_first) = (Vec::new(), true);
        cursor.expect(b'(')?;
        while cursor.next_item(b')', &mut is_first)? {
            let before = signature.params.len();
            if cursor.eat_word("...") {
                signature.fixed = Some(before as u32);
                cursor.expect(b')')?;
                break;
            }
            let ty = types.parse(&mut cursor)?;
            ParamAttributes::parse(&mut cursor, types)?.flatten(&ty, types, &cursor, &mut signature.params)?;
            let name = if cursor.peek() == b'%' { Some(cursor.name(b'%')?) } else { None };
            params.push((name, signature.params.len() - before));
        }
        let attributes = groups.parse(&mut cursor)?;
        signature.attributes = attributes.flags | convention;
        signature.features = attributes.features;
        check_convention(&signature, types.arch, &cursor)?;
        attributes.describe(&mut data);

        let mut header = Header {
            name,
            data,
            signature,
            attributes,
            params,
            subprogram: None,
            personality: None,
            type_hash: None,
            end: cursor,
        };
        header.trailer(types, options)?;
        Ok(header)
    }

    fn trailer(&mut self, types: &Types, options: Options) -> Result<()> {
        let cursor = &mut self.end;
        loop {
            let start = *cursor;
            match cursor.word() {
                b"section" => self.data.section = Some(cursor.string()?),
                b"align" => self.data.align = cursor.alignment()?,
                b"comdat" => self.data.comdat = Some(comdat(cursor, &self.data)?),
                b"personality" => {
                    types.parse(cursor)?;
                    let mut named = *cursor;
                    if cursor.eat_word("bitcast") {
                        named = *cursor;
                        named.expect(b'(')?;
                        types.parse(&mut named)?;
                        cursor.skip_group(b'(', b')')?;
                    } else {
                        cursor.name(b'@')?;
                    }
                    self.personality = Some(named.name(b'@')?);
                }
                b"" if cursor.peek() == b'!' => match attachment(cursor)? {
                    (b"dbg", node) => self.subprogram = reference(node),
                    (b"func_sanitize", node) => self.type_hash = Some(node),
                    _ if options.verify_only => {}
                    (name, _) => attachments::check(name, &start)?,
                },
                word @ (b"partition" | b"gc" | b"prefix" | b"prologue") => {
                    return start.fail(format!("a function with `{}` is not supported", show(word)));
                }
                b"" => return Ok(()),
                _ => return start.expected("the function's body"),
            }
        }
    }
}
