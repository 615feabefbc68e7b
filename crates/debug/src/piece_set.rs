//! A set of pieces that is small if it has few of many, and quick if it has most of them.

use body::Piece;
use smallvec::SmallVec;

/// The words of a bit set that are not zero, each with its position, in order.
#[derive(Clone, Default, PartialEq)]
pub struct PieceSet(SmallVec<[(u32, u64); 2]>);

impl PieceSet {
    pub fn contains(&self, piece: Piece) -> bool {
        let (position, bit) = split(piece);
        self.find(position).is_ok_and(|index| self.0[index].1 & bit != 0)
    }

    pub fn set(&mut self, piece: Piece, is_member: bool) {
        let (position, bit) = split(piece);
        match (self.find(position), is_member) {
            (Ok(index), true) => self.0[index].1 |= bit,
            (Err(index), true) => self.0.insert(index, (position, bit)),
            (Ok(index), false) if self.0[index].1 == bit => _ = self.0.remove(index),
            (Ok(index), false) => self.0[index].1 &= !bit,
            (Err(_), false) => {}
        }
    }

    pub fn add_all(&mut self, other: &PieceSet) {
        let mut index = 0;
        for &(position, word) in &other.0 {
            index += self.0[index..].iter().take_while(|own| own.0 < position).count();
            match self.0.get_mut(index) {
                Some(own) if own.0 == position => own.1 |= word,
                _ => self.0.insert(index, (position, word)),
            }
        }
    }

    fn find(&self, position: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&position, |word| word.0)
    }
}

fn split(piece: Piece) -> (u32, u64) {
    (piece.as_u32() / 64, 1 << (piece.as_u32() % 64))
}
