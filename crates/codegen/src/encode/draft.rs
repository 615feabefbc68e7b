//! A function's code before its jumps and padding have sizes, and the read-only data that goes with it.

use super::relax::Layout;
use ir::Detail;
use mir::{Block, Editor, Encoded, Referent, Relocation};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A place in the draft: how many bytes and how many gaps come before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub bytes: u32,
    pub gaps: u32,
}

pub(super) enum Gap<Test> {
    Jump(Option<Test>, Block),
    /// To a multiple of this many bytes.
    Align(u32),
}

/// A few bytes of code, with their text if a listing is wanted.
pub struct Piece {
    pub bytes: SmallVec<[u8; 16]>,
    pub text: Option<String>,
}

#[derive(Default)]
pub struct Draft {
    bytes: Vec<u8>,
    /// How many bytes come before each gap.
    gaps: Vec<u32>,
    relocations: Vec<(Mark, Relocation)>,
    listing: Option<Vec<(Mark, String)>>,
    pool: Vec<u8>,
    pool_align: u32,
    constants: FxHashMap<Vec<u8>, u32>,
    tables: Vec<(u32, Vec<Block>)>,
}

impl Draft {
    pub fn new(listing: bool) -> Draft {
        Draft { listing: listing.then(Vec::new), pool_align: 1, ..Draft::default() }
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { bytes: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    pub(super) fn gap(&mut self) -> Mark {
        let mark = self.mark();
        self.gaps.push(mark.bytes);
        mark
    }

    pub(super) fn label(&mut self, name: impl FnOnce() -> String) {
        let mark = self.mark();
        if let Some(listing) = &mut self.listing {
            listing.push((mark, name() + ":"));
        }
    }

    /// How many bytes have been appended.
    pub fn position(&self) -> u32 {
        self.bytes.len() as u32
    }

    /// The bytes and the lines of text that have been appended.
    pub fn contents(&self) -> (&[u8], Vec<&str>) {
        (&self.bytes, self.listing.iter().flatten().map(|line| line.1.as_str()).collect())
    }

    pub fn append(&mut self, piece: Piece) {
        let mark = self.mark();
        if let Some((listing, text)) = self.listing.as_mut().zip(piece.text) {
            listing.push((mark, text));
        }
        self.bytes.extend_from_slice(&piece.bytes);
    }

    /// Leaves room for inline assembly. The assembler encodes its text, and pads it to the size that was measured.
    pub fn inline_assembly(&mut self, function: &Editor, inst: &mir::Inst, nop: &[u8]) {
        let (Some(asm), Some(&mir::Operand::Imm(size))) = (crate::assembly::statement(inst), inst.operands.last())
        else {
            return;
        };
        for operand in &inst.operands {
            if let mir::Operand::Symbol(symbol, _) = *operand {
                // It has no effect, but keeps the symbol in the object.
                self.relocate(Relocation { offset: 0, kind: 0, target: Referent::Symbol(symbol), addend: 0 });
            }
        }
        let start = format!(".Lasm{}_{}", function.symbol.as_u32(), self.position());
        let (unit, bits) = (nop.len(), nop.iter().rev().fold(0, |high, &byte| high << 8 | u32::from(byte)));
        let bytes = nop.repeat(size as usize / unit);
        let end = format!("{start}+{}", bytes.len());
        let text =
            format!("{start} = .\n\t{}\n\t.fill ({end}-.)/{unit}, {unit}, {bits:#x}\n\t.org {end}", asm.template);
        self.append(Piece { bytes: bytes.into(), text: Some(text) });
    }

    /// Adds a relocation whose offset is from the start of the next piece.
    pub fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push((self.mark(), relocation));
    }

    /// The offset in the pool of these bytes, aligned to their size.
    pub fn constant(&mut self, bytes: &[u8]) -> u32 {
        if let Some(&offset) = self.constants.get(bytes) {
            return offset;
        }
        let offset = self.reserve(bytes.len() as u32, bytes.len() as u32);
        self.pool[offset as usize..].copy_from_slice(bytes);
        self.constants.insert(bytes.to_vec(), offset);
        offset
    }

    /// The offset in the pool of the table for the jump that ends `block`. Each entry is 32 bits, and tells how far
    /// its case is from the table's start.
    pub fn jump_table(&mut self, function: &Editor, block: Block) -> u32 {
        let code = function.code();
        let Some(Detail::Cases(cases)) = code[code.terminator(block)].detail.as_deref() else {
            unreachable!("the block ends in a jump through a table")
        };
        let mut targets = vec![block; cases.len()];
        for &(index, edge) in cases {
            targets[index as usize] = code.target(code.outgoing(block)[edge as usize]);
        }
        let offset = self.reserve(4 * cases.len() as u32, 4);
        self.tables.push((offset, targets));
        offset
    }

    fn reserve(&mut self, size: u32, align: u32) -> u32 {
        let offset = (self.pool.len() as u32).next_multiple_of(align);
        self.pool.resize((offset + size) as usize, 0);
        self.pool_align = self.pool_align.max(align);
        offset
    }

    pub(super) fn finish(&mut self, layout: &Layout, mut fill: impl FnMut(usize) -> Piece) -> Encoded {
        let mut encoded = Encoded { pool: std::mem::take(&mut self.pool), ..Encoded::default() };
        encoded.pool_align = self.pool_align;
        encoded.code.reserve(layout.offset(self.mark()) as usize);
        let lines = self.listing.take().into_iter().flatten();
        encoded.listing = lines.map(|(mark, text)| (layout.offset(mark), text)).collect();
        let mut copied = 0;
        for (index, &position) in self.gaps.iter().enumerate() {
            encoded.code.extend_from_slice(&self.bytes[copied..position as usize]);
            copied = position as usize;
            if layout.size(index) > 0 {
                let piece = fill(index);
                encoded.listing.extend(piece.text.map(|text| (encoded.code.len() as u32, text)));
                encoded.code.extend_from_slice(&piece.bytes);
            }
        }
        encoded.code.extend_from_slice(&self.bytes[copied..]);
        encoded.listing.sort_by_key(|line| line.0);
        let placed = |(mark, relocation): (Mark, Relocation)| Relocation {
            offset: layout.offset(mark) + relocation.offset,
            ..relocation
        };
        encoded.relocations = self.relocations.drain(..).map(placed).collect();
        encoded
    }

    pub(super) fn fill_tables(&self, encoded: &mut Encoded, kind: u32, offset_of: impl Fn(Block) -> u32) {
        for (start, targets) in &self.tables {
            for (&block, within) in targets.iter().zip((0..).step_by(4)) {
                let addend = i64::from(offset_of(block) + within);
                encoded.pool_relocations.push(Relocation {
                    offset: start + within,
                    kind,
                    target: Referent::Code,
                    addend,
                });
            }
        }
    }
}
