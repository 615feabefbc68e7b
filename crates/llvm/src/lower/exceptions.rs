//! `invoke`, `landingpad` and `resume`.
//!
//! In Candor's IR the clauses belong to each invoke, and so does the exception. A landing pad is just the phis that
//! merge those.

use super::builder::{Builder, Parts};
use super::operands::parts;
use crate::decode::cursor::Result;
use crate::decode::symbols::Definition;
use crate::decode::types::Ty;
use crate::syntax::{Atom, BlockData, Computation, Opcode, Operand, Statement};
use cranelift_entity::{EntityRef, SecondaryMap};
use ir::{Arch, Block, Build, Clause, Detail, Handlers, Inst, Op, Symbol, Type, Value};
use std::sync::Arc;

#[derive(Default)]
pub struct LandingPads {
    handlers: SecondaryMap<Block, Option<Arc<Detail>>>,
    /// What the invoke that ends each block gives its landing pad.
    thrown: SecondaryMap<Block, Option<[Value; 2]>>,
    /// The phis of each landing pad, with where it is in the text.
    phis: Vec<(Block, usize, [Value; 2])>,
}

impl LandingPads {
    /// Reads the clauses first, since an invoke may be lowered before its landing pad.
    pub fn new<'a>(
        build: &mut Builder<'a>,
        definition: &Definition<'a>,
        blocks: &[BlockData],
        statements: &[Statement],
        operands: &[Operand],
    ) -> Result<Self> {
        let mut pads = LandingPads::default();
        for (index, block) in blocks.iter().enumerate() {
            let mut own = statements[block.statements.clone()].iter();
            let Some(first) = own.find(|it| !matches!(it.opcode, Opcode::Phi(_) | Opcode::Record(_))) else { continue };
            let Opcode::LandingPad { cleans_up, .. } = first.opcode else { continue };
            build.go_to(first.offset as usize);
            let personality = personality(build, definition)?;
            let clauses = operands[first.operands.start as usize..first.operands.end as usize].iter().map(clause);
            let Some(clauses) = clauses.collect() else { return build.at.fail("a clause must name its types") };
            let handlers = Handlers { personality, clauses, cleans_up };
            pads.handlers[Block::new(index)] = Some(Arc::new(Detail::Handlers(handlers)));
        }
        Ok(pads)
    }

    /// Ends the block of an invoke that unwinds to `pad`.
    pub fn check_unwind(&mut self, build: &mut Builder, pad: Block) -> Result<()> {
        let detail = self.handlers[pad].clone();
        build.require(detail.is_some(), "an `invoke` must unwind to a `landingpad`")?;
        let pointer = build.emit(Op::ExceptionPointer, build.pointer(), &[]);
        self.thrown[build.block] = Some([pointer, build.emit(Op::ExceptionSelector, Type::I32, &[])]);
        build.add(Inst { detail, ..Inst::new(Op::CheckUnwind, Type::Void, &[]) });
        Ok(())
    }

    pub fn landing_pad(&mut self, build: &mut Builder, ty: &Ty) -> Result<Parts> {
        let code = &build.function.body.code;
        let is_first = code.last(build.block).is_none_or(|last| code[last].op == Op::Phi) && build.block.index() != 0;
        build.require(is_first, "a `landingpad` must be at the start of a block that is unwound to")?;
        let parts = build.filled(ty, |build, ty| build.emit(Op::Phi, ty, &[]))?;
        self.phis.push((build.block, build.at.offset(), exception(build, &parts)?));
        Ok(parts)
    }

    /// Gives the phis their inputs.
    pub fn finish(self, build: &mut Builder) -> Result<()> {
        for (pad, offset, phis) in self.phis {
            build.go_to(offset);
            for edge in build.function.body.code.incoming(pad).to_vec() {
                let code = &mut build.function.body.code;
                let source = code.source(edge);
                let Some(thrown) = self.thrown[source].filter(|_| code.outgoing(source)[1] == edge) else {
                    return build.at.fail("only unwinding may lead to a `landingpad`");
                };
                phis.into_iter().zip(thrown).for_each(|(phi, input)| code[phi].args.push(input));
            }
        }
        Ok(())
    }
}

pub fn resume(build: &mut Builder, operand: &Operand) -> Result<Parts> {
    require_unwinder(build)?;
    let parts = parts(build, operand)?;
    Ok(build.effect(Op::Resume, &exception(build, &parts)?))
}

fn exception(build: &Builder, parts: &[Value]) -> Result<[Value; 2]> {
    match *parts {
        [pointer, selector] if build.ty(pointer) == build.pointer() && build.ty(selector) == Type::I32 => {
            Ok([pointer, selector])
        }
        _ => build.at.fail("an exception must have the type `{ ptr, i32 }`"),
    }
}

fn require_unwinder(build: &Builder) -> Result<()> {
    let has_unwinder = build.module.types.arch != Arch::Hexagon || build.module.options.verify_only;
    build.require(has_unwinder, "exceptions are not supported on Hexagon: compile with `-fno-exceptions`")
}

/// A module has only one, so that any of its functions may be inlined into any other.
fn personality<'a>(build: &Builder<'a>, definition: &Definition<'a>) -> Result<Symbol> {
    require_unwinder(build)?;
    let (symbols, options) = (&build.module.symbols, build.module.options);
    let Some(name) = definition.header.personality else {
        return build.at.fail("a function with a `landingpad` needs a personality");
    };
    let is_only = symbols.personality == Some(name) || options.verify_only;
    build.require(is_only, "two personality routines in one module are not supported")?;
    symbols.named(name).map_or_else(|| build.at.fail("the personality routine is not declared"), Ok)
}

fn clause(operand: &Operand) -> Option<Clause> {
    match (&operand.ty, &operand.atom) {
        (Ty::Value(_), Atom::Zero | Atom::Literal(_)) => Some(Clause::CatchAll),
        (Ty::Value(_), _) => symbol(operand).map(Clause::Catch),
        (_, Atom::Elements(types)) => types.iter().map(symbol).collect::<Option<_>>().map(Clause::Filter),
        (_, Atom::Zero | Atom::Undefined) => Some(Clause::Filter(Vec::new())),
        _ => None,
    }
}

fn symbol(operand: &Operand) -> Option<Symbol> {
    match &operand.atom {
        &Atom::Address(symbol) => Some(symbol),
        Atom::Expression(cast) if matches!(cast.0, Computation::Cast(..)) => symbol(cast.1.first()?),
        _ => None,
    }
}
