//! Calls: of functions, of intrinsics and of inline assembly.

use super::{Builder, Parts, one};
use crate::attributes::{ParamAttributes, attachments, calling_convention, check_convention};
use crate::constants::flags;
use crate::cursor::{Result, decode};
use crate::types::Ty;
use ir::{Args, Attributes, Detail, Flags, Inst, Op, Param, Signature, Type, Value};
use smallvec::SmallVec;

/// A call's arguments.
#[derive(Default)]
pub struct Arguments {
    /// Flattened.
    pub values: Args,
    /// As they are written.
    pub attributes: SmallVec<[ParamAttributes; 4]>,
    /// What a trap calls in place of its instruction.
    pub trap_function: Option<String>,
}

impl Builder<'_> {
    pub(super) fn call(&mut self, tail: Flags) -> Result<Parts> {
        self.call_with(tail, Attributes::empty())
    }

    pub(super) fn call_with(&mut self, tail: Flags, attributes: Attributes) -> Result<Parts> {
        let types = self.module.types;
        flags(&mut self.cursor)?;
        let convention = calling_convention(&mut self.cursor, types.arch)?;
        let result_attributes = ParamAttributes::parse(&mut self.cursor, types)?;
        let (result, fixed) = match types.parse(&mut self.cursor)? {
            Ty::Function(result, fixed) => (*result, fixed),
            result => (result, None),
        };
        if self.cursor.rest().starts_with(b"@llvm.dbg.") {
            self.defer_record();
            return Ok(Parts::new());
        }
        let results = result_attributes.results(&result, types, &self.cursor)?;
        let mut signature = Signature { results, ..Signature::default() };
        if self.cursor.rest().starts_with(b"@llvm.") {
            let name = self.cursor.name(b'@')?;
            let arguments = self.arguments(fixed, &mut signature)?;
            // Whatever the bundles of an assumption say is only a fact for an optimiser.
            self.bundles(name == b"llvm.assume")?;
            return self.intrinsic(name, &arguments, signature);
        }
        if self.cursor.eat_word("asm") {
            return self.inline_assembly(signature);
        }
        let callee = self.value(types.pointer)?;
        let arguments = self.arguments(fixed, &mut signature)?;
        self.bundles(false)?;
        signature.attributes |= convention | attributes;
        check_convention(&signature, types.arch, &self.cursor)?;
        if let Op::Address(symbol, 0) = self.inst(callee).op {
            let symbols = self.module.symbols;
            signature.attributes |= symbols.attributes[symbol];
            // The call itself is marked, since inlining may take it to another function.
            if self.attributes.flags.contains(Attributes::CALLS_NO_BUILTINS)
                || self.attributes.disabled_builtins().any(|name| symbols.named(name) == Some(symbol))
            {
                signature.attributes |= Attributes::NO_BUILTIN;
            }
        }
        Ok(self.emit_call(callee, &arguments.values, signature, tail))
    }

    /// Reads the arguments and the attributes after them, and completes the signature.
    pub(super) fn arguments(&mut self, fixed: Option<u32>, signature: &mut Signature) -> Result<Arguments> {
        let (types, mut arguments, mut is_first) = (self.module.types, Arguments::default(), true);
        let mut firsts = SmallVec::<[usize; 8]>::new();
        self.cursor.expect(b'(')?;
        loop {
            if fixed == Some(arguments.attributes.len() as u32) {
                signature.fixed = Some(signature.params.len() as u32);
            }
            if !self.cursor.next_item(b')', &mut is_first)? {
                break;
            }
            firsts.push(signature.params.len());
            let ty = types.parse(&mut self.cursor)?;
            let mut attributes = ParamAttributes::default();
            if matches!(ty, Ty::Void) {
                self.cursor.skip_item()?;
            } else {
                attributes = ParamAttributes::parse(&mut self.cursor, types)?;
                arguments.values.extend(self.operand(&ty)?);
                attributes.flatten(&ty, types, &self.cursor, &mut signature.params)?;
            }
            arguments.attributes.push(attributes);
        }
        self.require(fixed.is_some() == signature.fixed.is_some(), "the call has too few arguments")?;
        let attributes = self.module.groups.parse(&mut self.cursor)?;
        if !self.module.options.verify_only {
            attributes.check(&self.cursor)?;
        }
        signature.attributes = attributes.flags;
        attributes.mark_allocation_size(signature, &firsts);
        arguments.trap_function = attributes.setting("trap-func-name").map(decode);
        Ok(arguments)
    }

    /// Passes a call's operand bundles, if it has any.
    pub(super) fn bundles(&mut self, are_harmless: bool) -> Result<()> {
        match self.cursor.peek() {
            b'[' if are_harmless || self.module.options.verify_only => self.cursor.skip_group(b'[', b']'),
            b'[' => attachments::refuse_bundles(self.cursor),
            _ => Ok(()),
        }
    }

    pub(super) fn emit_call(&mut self, callee: Value, values: &[Value], signature: Signature, flags: Flags) -> Parts {
        let mut call = Inst::new(Op::Call, Type::Void, &[callee]).with_flags(flags);
        call.args.extend_from_slice(values);
        let results: SmallVec<[Param; 2]> = SmallVec::from_slice(&signature.results);
        self.with_results(call.with_detail(Detail::Call(signature)), &results)
    }

    /// Adds a call or inline assembly, and what takes its results.
    pub(super) fn with_results(&mut self, inst: Inst, results: &[Param]) -> Parts {
        if let [only] = results {
            return one(self.add(Inst { ty: only.ty, ..inst }));
        }
        let inst = self.add(inst);
        (0..).zip(results).map(|(index, result)| self.emit(Op::Result(index), result.ty, &[inst])).collect()
    }
}
