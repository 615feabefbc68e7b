// Enums, methods, generics and a closure that the standard library calls.

use std::hint::black_box;

#[derive(Clone, Copy)]
enum Shape {
    Dot,
    Line(i32),
    Box { width: i32, height: i32 },
}

impl Shape {
    fn size(&self) -> i32 {
        match *self {
            Shape::Dot => 0,
            Shape::Line(length) => length,
            Shape::Box { width, height } => width * height, // field
        }
    }
}

fn twice<T: Copy + std::ops::Add<Output = T>>(value: T) -> T {
    value + value
}

fn main() {
    let off = cfg!(off) as i32;
    let shape = if black_box(off) == 0 { Shape::Line(3) } else { Shape::Dot };
    let area = Some(Shape::Box { width: 2, height: black_box(5 + off) });
    black_box((&shape, &area)); // enums
    let mut shapes = vec![area.unwrap(), Shape::Dot, shape];
    let mut calls = 0;
    shapes.sort_by_key(|shape| {
        calls += 1;
        shape.size() // closure
    });
    let name = String::from("shapes");
    let later;
    black_box(twice(2.5));
    later = twice(calls);
    println!("{name} {later}");
}
