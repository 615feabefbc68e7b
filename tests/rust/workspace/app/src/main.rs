unsafe extern "C" {
    safe fn triple(n: i32) -> i32;
}

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        println!("dropped");
    }
}

fn main() {
    let amounts = [10, 20, 30];
    let caught = std::panic::catch_unwind(|| {
        let _guard = Guard;
        amounts[std::hint::black_box(3)]
    });
    println!("caught {} total {}", caught.is_err(), ledger::total(&amounts));
    println!("{} {} {} {}", triple(macros::count_words!(a b c)), ledger::seal(1), cfg!(debug_assertions), cfg!(chosen));
    std::process::exit(std::env::args().count() as i32 - 1);
}
