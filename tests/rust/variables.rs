//! Each `// expect:` lists gdb's expressions, and what it prints for them, before that line first runs.

use std::hint::black_box;
use std::task::{Context, Waker};

enum Shape {
    Dot,
    Line(bool),
    Box { width: u16, filled: bool },
}

trait Area {
    fn area(&self) -> u32;
}

struct Square(u32);

impl Area for Square {
    fn area(&self) -> u32 {
        self.0 * self.0
    }
}

fn kinds(label: &str, cells: &[u8], maybe: Option<u32>, niche: Option<&u8>, shape: Shape, owned: Vec<u8>) -> usize {
    let wide = u128::from(cells[0]) << 64;
    let object: &dyn Area = &Square(3);
    black_box(&shape);
    // expect: label => "total"; cells.length => 2; maybe => Some(4); niche => None; owned => Vec(size=1) = {9}
    // expect: shape => Box{width: 7, filled: true}; wide => 92233720368547758080; *object => Square (3)
    black_box(label.len() + object.area() as usize)
}

fn closures(step: u32) -> u32 {
    let mut count = 10;
    let mut advance = |times: u32| {
        // expect: count => 10; step => 2; times => 3
        count += step * times;
    };
    advance(3);
    let moved = move || {
        // expect: count => 16
        black_box(count)
    };
    moved()
}

async fn task(first: u32) -> u32 {
    let kept = first + 1;
    std::future::ready(()).await;
    // expect: first => 6; kept => 7
    black_box(kept + first)
}

fn main() {
    black_box([Shape::Dot, Shape::Line(true)]);
    kinds("total", &[5, 6], Some(4), None, Shape::Box { width: 7, filled: true }, vec![9]);
    closures(2);
    _ = std::pin::pin!(task(6)).poll(&mut Context::from_waker(Waker::noop()));
}
