//! Finds the cheapest routes across a grid of hills, with the standard library's collections and iterators.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

struct Grid {
    side: usize,
    heights: Vec<u8>,
}

impl Grid {
    fn new(side: usize) -> Grid {
        let height = |cell: usize| (cell.wrapping_mul(2_654_435_761) >> 11) as u8 % 40;
        Grid { side, heights: (0..side * side).map(height).collect() }
    }

    fn neighbours(&self, cell: usize) -> impl Iterator<Item = usize> {
        let (row, column) = (cell / self.side, cell % self.side);
        let up = row.checked_sub(1).map(|_| cell - self.side);
        let left = column.checked_sub(1).map(|_| cell - 1);
        let down = (row + 1 < self.side).then_some(cell + self.side);
        let right = (column + 1 < self.side).then_some(cell + 1);
        [up, left, down, right].into_iter().flatten()
    }

    fn costs_from(&self, start: usize) -> Vec<u32> {
        let mut costs = vec![u32::MAX; self.heights.len()];
        let mut queue = BinaryHeap::from([Reverse((0, start))]);
        while let Some(Reverse((cost, cell))) = queue.pop() {
            if cost >= costs[cell] {
                continue;
            }
            costs[cell] = cost;
            for next in self.neighbours(cell) {
                let climb = self.heights[next].saturating_sub(self.heights[cell]);
                queue.push(Reverse((cost + 1 + u32::from(climb), next)));
            }
        }
        costs
    }
}

fn main() {
    let scale: usize = std::env::args().nth(1).and_then(|word| word.parse().ok()).expect("a number");
    let grid = Grid::new(8 + scale);
    let mut bands = BTreeMap::<u32, usize>::new();
    for start in 0..scale {
        for cost in grid.costs_from(start) {
            *bands.entry(cost / 100).or_default() += 1;
        }
    }
    println!("{bands:?}");
}
