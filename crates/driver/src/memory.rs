//! Makes running out of memory an error like any other, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout};
use std::path::Path;
use std::sync::Mutex;

/// Written beforehand, since there will be no memory to write it in. Whoever reports it keeps the lock.
static MESSAGE: Mutex<Option<String>> = Mutex::new(None);

/// Sets the words that "out of memory" is reported with.
pub fn blame(prefix: &str, input: &Path) {
    let message = format!("{prefix}: {}: out of memory\n", input.display());
    *MESSAGE.lock().expect("no holder of the lock panics") = Some(message);
}

/// An allocator that ends the process with status 1 if the one that it wraps fails. No output is left half written,
/// because [`crate::files::write`] needs no memory while its temporary file exists.
pub struct OrExit<A>(pub A);

// SAFETY: each method passes its caller's promises on to `A`, and returns what `A` does.
unsafe impl<A: GlobalAlloc> GlobalAlloc for OrExit<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_exit(unsafe { self.0.realloc(old, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        unsafe { self.0.dealloc(old, layout) }
    }
}

#[inline]
fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { exit() } else { memory }
}

#[cold]
fn exit() -> ! {
    let message = MESSAGE.lock();
    let text = message.as_ref().ok().and_then(|message| message.as_deref()).unwrap_or("error: out of memory\n");
    _ = nix::unistd::write(std::io::stderr(), text.as_bytes());
    crate::jobs::return_tokens();
    // SAFETY: `_exit` has no preconditions. Unlike `exit`, it runs nothing that could allocate.
    unsafe { nix::libc::_exit(1) }
}
