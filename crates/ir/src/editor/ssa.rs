//! Builds SSA form for one quantity that several blocks define.
//!
//! Every join between the uses and the definitions is given a phi on paper, and those that merge nothing are struck
//! out (Aycock and Horspool). The work is proportional to the blocks in which the quantity is live.

use super::Editor;
use crate::{Block, Op, Type, Value};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, PartialEq, Default)]
enum Source {
    #[default]
    Unseen,
    Value(Value),
    /// Whatever holds when this block is entered. If that is the block itself, a phi.
    Start(Block),
}

/// Tables that are cleared for each quantity in time with what it touched.
#[derive(Default)]
pub(super) struct Ssa {
    at_end: SecondaryMap<Block, Option<Value>>,
    at_start: SecondaryMap<Block, Source>,
    touched: Vec<Block>,
}

impl Ssa {
    /// Given the last definition in each defining block, finds the value at the start of each wanted block. Returns
    /// those, and the phis that it made.
    fn build(
        &mut self,
        editor: &mut Editor,
        ty: Type,
        definitions: &[(Block, Value)],
        wanted: &[Block],
    ) -> (Vec<Value>, Vec<Value>) {
        definitions.iter().for_each(|&(block, value)| self.at_end[block] = Some(value));
        let undef = editor.leaf(Op::Undef, ty);
        let mut joins = self.live_blocks(editor, wanted);
        let mut count = usize::MAX;
        while std::mem::replace(&mut count, joins.len()) != joins.len() {
            joins.retain(|&block| !self.strike_out(editor, block, undef));
        }
        let phis: Vec<Value> = joins.iter().map(|&block| editor.insert_phi(block, ty, &[])).collect();
        joins.iter().zip(&phis).for_each(|(&block, &phi)| self.at_start[block] = Source::Value(phi));
        for (&block, &phi) in joins.iter().zip(&phis) {
            for index in 0..editor.incoming(block).len() {
                let input = self.value(self.leaving(editor.source(editor.incoming(block)[index])));
                editor.add_input(phi, input);
            }
        }
        let values = wanted.iter().map(|&block| self.value(Source::Start(block))).collect();
        definitions.iter().for_each(|&(block, _)| self.at_end[block] = None);
        self.touched.drain(..).for_each(|block| self.at_start[block] = Source::Unseen);
        (values, phis)
    }

    /// The blocks at whose start the quantity is live, predecessors first as far as cycles allow.
    fn live_blocks(&mut self, editor: &Editor, wanted: &[Block]) -> Vec<Block> {
        let mut stack: Vec<(Block, bool)> = wanted.iter().map(|&block| (block, false)).collect();
        while let Some((block, is_finished)) = stack.pop() {
            if is_finished {
                self.touched.push(block);
            } else if self.at_start[block] == Source::Unseen {
                self.at_start[block] = Source::Start(block);
                stack.push((block, true));
                stack.extend(
                    editor.predecessors(block).filter(|&from| self.at_end[from].is_none()).map(|from| (from, false)),
                );
            }
        }
        self.touched.clone()
    }

    fn strike_out(&mut self, editor: &Editor, block: Block, undef: Value) -> bool {
        let mut only = None;
        for from in editor.predecessors(block) {
            let source = self.resolve(self.leaving(from));
            if source != Source::Start(block) && *only.get_or_insert(source) != source {
                return false;
            }
        }
        self.at_start[block] = only.unwrap_or(Source::Value(undef));
        true
    }

    fn leaving(&self, block: Block) -> Source {
        self.at_end[block].map_or(Source::Start(block), Source::Value)
    }

    fn resolve(&mut self, mut source: Source) -> Source {
        let mut root = source;
        while let Source::Start(block) = root
            && self.at_start[block] != root
        {
            root = self.at_start[block];
        }
        while let Source::Start(block) = source
            && source != root
        {
            source = std::mem::replace(&mut self.at_start[block], root);
        }
        root
    }

    fn value(&mut self, source: Source) -> Value {
        match self.resolve(source) {
            Source::Value(value) => value,
            _ => unreachable!("every remaining join has a phi"),
        }
    }
}

impl Editor<'_> {
    /// Given what some blocks end with, makes the phis that carry it to the start of the `wanted` blocks, and returns
    /// the value there. A path that passes no definition gives `Undef`.
    pub fn merge_definitions(&mut self, ty: Type, definitions: &[(Block, Value)], wanted: &[Block]) -> Vec<Value> {
        self.build_ssa(ty, definitions, wanted).0
    }

    /// As [`Editor::merge_definitions`], and returns the new phis too.
    pub(super) fn build_ssa(
        &mut self,
        ty: Type,
        definitions: &[(Block, Value)],
        wanted: &[Block],
    ) -> (Vec<Value>, Vec<Value>) {
        let mut ssa = std::mem::take(&mut self.ssa);
        let built = ssa.build(self, ty, definitions, wanted);
        self.ssa = ssa;
        built
    }
}
