//! Branch relaxation: sizes jumps and padding. Jumps start out short and only grow, so the search ends.

use super::Assembler;
use super::draft::{Gap, Mark};
use cranelift_entity::SecondaryMap;
use mir::Block;

/// Each round may push just one more jump out of range. After this many, all are made long.
const ROUNDS: u32 = 24;

pub(super) struct Layout {
    /// For each gap, the total size of those before it; and last, of all.
    before: Vec<u32>,
}

impl Layout {
    pub fn new<A: Assembler>(assembler: &A, gaps: &[(Mark, Gap<A::Test>)], starts: &SecondaryMap<Block, Mark>) -> Self {
        let mut layout = Layout { before: vec![0; gaps.len() + 1] };
        let shortest = |gap: &Gap<_>| if let Gap::Jump(test, _) = *gap { assembler.jump_size(test, 0) } else { 0 };
        let mut sizes: Vec<u32> = gaps.iter().map(|(_, gap)| shortest(gap)).collect();
        for round in 0.. {
            for (index, (mark, gap)) in gaps.iter().enumerate() {
                if let Gap::Align(align) = *gap {
                    sizes[index] = layout.offset(*mark).wrapping_neg() % align;
                }
                layout.before[index + 1] = layout.before[index] + sizes[index];
            }
            let mut grew = false;
            for ((mark, gap), size) in gaps.iter().zip(&mut sizes) {
                let Gap::Jump(test, to) = *gap else { continue };
                let distance = i64::from(layout.offset(starts[to])) - i64::from(layout.offset(*mark));
                let needed = assembler.jump_size(test, if round < ROUNDS { distance } else { i32::MAX.into() });
                grew |= needed > *size;
                *size = needed.max(*size);
            }
            if !grew {
                break;
            }
        }
        layout
    }

    pub fn offset(&self, mark: Mark) -> u32 {
        mark.bytes + self.before[mark.gaps as usize]
    }

    pub fn size(&self, gap: usize) -> u32 {
        self.before[gap + 1] - self.before[gap]
    }
}
