//! What Rust asks of a back end beyond what C does. It prints the same with Candor as with LLVM.

use std::arch::{asm, global_asm, x86_64::*};
use std::cell::Cell;
use std::hint::black_box;
use std::task::{Context, Poll, Waker};

global_asm!(".globl forty_two", "forty_two:", "mov edi, 21", "jmp {}", sym double);

unsafe extern "C" {
    safe fn forty_two() -> u32;
}

extern "C" fn double(n: u32) -> u32 {
    2 * n
}

thread_local!(static DEPTH: Cell<u32> = const { Cell::new(1) });
static mut TABLE: &mut [u8] = &mut [1, 2, 3];

#[track_caller]
fn caller() -> u32 {
    std::panic::Location::caller().line()
}

async fn later(n: u32) -> u32 {
    let mut is_first = true;
    std::future::poll_fn(|_| if std::mem::take(&mut is_first) { Poll::Pending } else { Poll::Ready(()) }).await;
    n + 1
}

struct Noisy(u8);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("drop {} {}", self.0, std::thread::panicking());
    }
}

#[inline(never)]
fn traced() -> String {
    black_box(std::backtrace::Backtrace::force_capture().to_string())
}

// The ABI of Rust passes and returns these in registers, and the standard library was built by LLVM.
#[inline(never)]
fn pairs(wide: u128, small: (u8, f32)) -> (u128, u128) {
    (wide / u128::from(small.0), wide.rotate_left(small.1 as u32))
}

fn main() {
    std::panic::set_hook(Box::new(|panic| println!("panic at {}", panic.location().unwrap().line())));
    let caught = std::panic::catch_unwind(|| {
        let _both = (Noisy(1), Noisy(2));
        black_box(1) / black_box(0)
    });
    println!("{} {} {}", caught.is_err(), caller(), traced().contains("language::traced"));

    let other = std::thread::spawn(|| DEPTH.replace(5) + DEPTH.get()).join().unwrap();
    println!("{other} {}", DEPTH.get());

    let (mut future, mut context) = (std::pin::pin!(later(6)), Context::from_waker(Waker::noop()));
    println!("{:?} {:?}", future.as_mut().poll(&mut context), future.as_mut().poll(&mut context));

    let big = black_box(-(3i128 << 90));
    println!("{:?} {:?} {} {}", pairs(big as u128, (7, 9.5)), big.checked_mul(big), big % 1_000_003, big as f64);
    println!(
        "{} {} {} {}",
        black_box(1e20f64) as i32,
        black_box(f32::NAN) as u8,
        black_box(2.5f64).powi(3),
        black_box(1e30) as u128
    );

    struct Record(u8, [u16; 9], String);
    let mut record = Record(3, [4; 9], String::from("whole"));
    unsafe {
        let copy = std::ptr::read_volatile(&record);
        std::ptr::write_volatile(&mut record, copy);
    }
    println!("{} {:?} {}", record.0, record.1, record.2);

    let mut sum = black_box(30u64);
    unsafe {
        asm!("lea {0}, [{0} + {1} * 2]", inout(reg) sum, in(reg) black_box(6u64));
        let bytes = _mm_cmpeq_epi8(_mm_loadu_si128(b"a.b.c.d.e.f.g.h.".as_ptr().cast()), _mm_set1_epi8(b'.' as i8));
        TABLE[1] += 40;
        println!("{sum} {:x} {} {}", _mm_movemask_epi8(bytes), forty_two(), TABLE[1]);
    }
}
