//! Builds one function straight from its text.
//!
//! A block is read only once a block that leads to it has been. So unreachable blocks are never read, and every
//! definition is met before its uses, but for those of phis, which are completed afterwards. Debug records are read
//! last of all, when the code can no longer change.

mod asm;
mod bindings;
mod calls;
mod cleanups;
mod control;
mod expansions;
mod expression;
mod instructions;
mod intrinsics;
mod library;
mod lifetimes;
mod memory;
mod names;
mod operands;
mod positions;
mod slot_uses;
mod stops;
mod varargs;
mod wide;

use crate::Context;
use crate::attributes::{FunctionAttributes, attachments};
use crate::cursor::{Cursor, Result};
use crate::metadata::{attachment, reference};
use crate::symbols::Definition;
use bindings::PendingRecord;
use control::{Blocks, PendingPhi};
use cranelift_entity::{EntityRef, SecondaryMap};
use ir::{Block, Code, Function, Inst, Loc, Op, Slot, Type, Value};
pub use library::library_function;
use names::{Local, Names};
use rustc_hash::FxHashMap;
use slot_uses::SlotUse;
use smallvec::SmallVec;

/// About how much text gives one instruction, counting those that passes will add.
const BYTES_PER_INSTRUCTION: usize = 36;

/// The values that stand for one of LLVM's: one for each field of an aggregate, and none for `void`.
type Parts = SmallVec<[Value; 2]>;

/// Where new instructions go.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// At the end of the current block.
    Append,
    /// Before its terminator, for the input of a phi.
    BeforeTerminator,
    /// Nowhere: only a record needs them.
    Ghost,
}

/// A place between instructions. What follows it is known only once the block is complete.
#[derive(Clone, Copy)]
struct Gap {
    block: Block,
    after: Option<Value>,
}

impl Gap {
    /// The next instruction that is not a phi.
    fn next(self, code: &Code) -> Value {
        let next = self.after.and_then(|after| code.next(after)).filter(|&next| code[next].op != Op::Phi);
        next.unwrap_or_else(|| code.first_after_phis(self.block))
    }
}

/// A use of a value in another block than its own, which that block must dominate.
struct FarUse {
    definition: Block,
    user: Block,
    offset: usize,
}

struct Builder<'a> {
    module: &'a Context<'a>,
    cursor: Cursor<'a>,
    function: Function,
    attributes: &'a FunctionAttributes<'a>,
    block: Block,
    mode: Mode,
    /// How deep in constant expressions the cursor is.
    depth: u32,
    names: Names<'a>,
    /// What [`Local::Values`] refers to.
    parts: Vec<Value>,
    blocks: Blocks<'a>,
    phis: Vec<PendingPhi>,
    far_uses: Vec<FarUse>,
    records: Vec<PendingRecord>,
    /// Instructions that became nothing, though an unoptimised build by clang has code for them.
    vanished: Vec<(Gap, Option<Loc>)>,
    markers: Vec<lifetimes::Marker>,
    /// By the number of the `!DILocation`.
    locs: FxHashMap<u32, Option<Loc>>,
    /// Found when a record first asks.
    slot_uses: Option<SecondaryMap<Slot, SlotUse>>,
}

pub fn read<'a>(module: &'a Context<'a>, definition: &'a Definition<'a>) -> Result<Function> {
    let header = &definition.header;
    let mut function = Function::new(definition.symbol, header.signature.clone());
    function.signature.attributes |= module.attributes - header.attributes.decided;
    function.scope = module.description.place(header.subprogram).map(|place| place.function);
    let text_length = definition.end.saturating_sub(header.end.offset());
    function.body.code.reserve(text_length / BYTES_PER_INSTRUCTION);
    let mut builder = Builder {
        module,
        cursor: header.end,
        function,
        attributes: &header.attributes,
        block: Block::new(0),
        mode: Mode::Append,
        depth: 0,
        names: Names::new(text_length),
        parts: Vec::new(),
        blocks: Blocks::default(),
        phis: Vec::new(),
        far_uses: Vec::new(),
        records: Vec::new(),
        vanished: Vec::new(),
        markers: Vec::new(),
        locs: FxHashMap::default(),
        slot_uses: None,
    };
    builder.cursor.expect(b'{')?;
    let unnamed = builder.params(&header.params)?;
    builder.find_blocks(definition, unnamed)?;
    while builder.enter_next_block() {
        while !builder.is_terminated() {
            builder.statement()?;
        }
    }
    builder.finish_blocks(definition);
    builder.complete_phis()?;

    let dominators = builder.function.body.code.dominators();
    if let Some(far) = builder.far_uses.iter().find(|far| !dominators.dominates(far.definition, far.user)) {
        return builder.cursor.moved_to(far.offset).fail("the value's definition does not dominate this use");
    }
    if builder.function.scope.is_some() {
        builder.read_records(&dominators);
    }
    lifetimes::apply(&mut builder.function, &builder.markers, builder.vanished.iter_mut().map(|row| &mut row.0));
    if builder.function.scope.is_some() {
        stops::add(&mut builder.function, &builder.vanished, module);
    }
    Ok(builder.function)
}

impl<'a> Builder<'a> {
    /// Names the parameters, and gives the number that LLVM gives to the next thing with no name.
    fn params(&mut self, params: &[(Option<&'a [u8]>, usize)]) -> Result<u64> {
        let (mut first, mut unnamed) = (0, 0u64);
        for &(name, count) in params {
            let parts: Parts = (first..first + count).map(|index| self.function.param(index)).collect();
            first += count;
            let local = self.local(&parts);
            match name {
                Some(name) => self.names.define(name, local, &self.cursor)?,
                None => self.names.define_number(unnamed, local),
            }
            unnamed += u64::from(name.is_none_or(|name| name.iter().all(u8::is_ascii_digit)));
        }
        Ok(unnamed)
    }

    fn local(&mut self, parts: &[Value]) -> Local {
        let start = self.parts.len() as u32;
        self.parts.extend_from_slice(parts);
        Local::Values { start, count: parts.len() as u32 }
    }

    fn is_terminated(&self) -> bool {
        let code = &self.function.body.code;
        code.last(self.block).is_some_and(|last| code[last].op.is_terminator())
    }

    /// Reads one instruction or debug record.
    fn statement(&mut self) -> Result<()> {
        self.cursor.skip_line_ends();
        let name = match self.cursor.peek() {
            b'#' => {
                self.defer_record();
                return Ok(());
            }
            b'%' => {
                let name = self.cursor.name(b'%')?;
                self.cursor.expect(b'=')?;
                Some(name)
            }
            _ => None,
        };
        let (first, vanished) = (self.function.body.code.inst_limit(), self.vanished.len());
        let parts = self.instruction()?;
        if let Some(name) = name {
            let local = self.local(&parts);
            self.names.define(name, local, &self.cursor)?;
        }
        let loc = self.attachments(first)?;
        self.vanished[vanished..].iter_mut().for_each(|row| row.1 = loc);
        if self.cursor.peek() == b'}' { Ok(()) } else { self.cursor.expect_line_end() }
    }

    /// Applies an instruction's metadata to all that was made for it, from the value numbered `first` on.
    fn attachments(&mut self, first: usize) -> Result<Option<Loc>> {
        let (mut loc, mut tag) = (None, None);
        while self.cursor.eat(b',') {
            match attachment(&mut self.cursor)? {
                (b"dbg", node) if self.function.scope.is_some() => {
                    loc = self.loc(reference(node));
                    if loc.is_none() && self.module.metadata.resolve(node).is_none() {
                        return node.fail("the location is not defined");
                    }
                }
                (b"tbaa", node) => tag = reference(node).and_then(|node| self.module.tags.get(&node).copied()),
                (b"prof", node) => self.weigh_edges(node),
                (b"dbg", _) => {}
                _ if self.module.options.verify_only => {}
                (name, _) => attachments::check(name, &self.cursor)?,
            }
        }
        let code = &mut self.function.body.code;
        for value in (first..code.inst_limit()).map(Value::new) {
            let inst = &mut code[value];
            if let Op::Load(access) | Op::Store(access) = &mut inst.op {
                access.tag = tag;
            }
            if !inst.op.is_leaf() {
                inst.loc = loc;
            }
        }
        Ok(loc)
    }

    fn here(&self) -> Gap {
        Gap { block: self.block, after: self.function.body.code.last(self.block) }
    }

    fn add(&mut self, inst: Inst) -> Value {
        let body = &mut self.function.body;
        match self.mode {
            Mode::Append => body.code.append(self.block, inst),
            Mode::BeforeTerminator => body.insert_before(body.code.terminator(self.block), inst),
            Mode::Ghost => self.function.ghosts.add(inst),
        }
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.add(Inst::new(op, ty, args))
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        if self.mode == Mode::Ghost { self.emit(op, ty, &[]) } else { self.function.leaf(op, ty) }
    }

    fn inst(&self, value: Value) -> &Inst {
        self.function.definition(value)
    }

    fn ty(&self, value: Value) -> Type {
        self.inst(value).ty
    }

    fn pointer(&self) -> Type {
        self.module.types.pointer
    }

    fn require(&self, holds: bool, message: &str) -> Result<()> {
        if holds { Ok(()) } else { self.cursor.fail(message) }
    }
}

impl ir::Build for Builder<'_> {
    fn add(&mut self, inst: Inst) -> Value {
        Builder::add(self, inst)
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        Builder::leaf(self, op, ty)
    }

    fn inst(&self, value: Value) -> &Inst {
        Builder::inst(self, value)
    }
}

/// The type with this lane, and as many lanes as `shape`.
fn shaped(lane: Type, shape: Type) -> Type {
    match (lane, shape) {
        (Type::Scalar(lane), Type::Vector(_, count)) => Type::Vector(lane, count),
        _ => lane,
    }
}

fn one(value: Value) -> Parts {
    Parts::from_buf_and_len([value; 2], 1)
}
