//! Signals that would end the process at a bad moment.

use nix::libc::c_int;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, raise, sigaction};

const INTERRUPTS: [Signal; 4] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM];

/// Holds interrupts back from this thread while `work` runs, and from the threads that it starts for good. Compiling
/// threads must be started so, or one of them would take an interrupt in the middle of [`crate::files::write`].
pub fn without_interrupts<T>(work: impl FnOnce() -> T) -> T {
    let before = SigSet::from_iter(INTERRUPTS).thread_swap_mask(SigmaskHow::SIG_BLOCK).expect("the request is valid");
    let result = work();
    before.thread_set_mask().expect("the mask was in use");
    result
}

/// Makes a write past `ulimit -f` an error, where it would end the process.
pub(crate) fn survive_size_limit() {
    // Children would inherit "ignore", but they do not inherit a handler.
    extern "C" fn do_nothing(_: c_int) {}
    handle(Signal::SIGXFSZ, do_nothing, SaFlags::empty());
}

/// From now on, an interrupt gives make its tokens back before it ends the process.
pub(crate) fn return_tokens_on_interrupt() {
    extern "C" fn finish(number: c_int) {
        crate::jobs::return_tokens();
        // The default action is back, and is taken when this handler returns.
        _ = Signal::try_from(number).and_then(raise);
    }
    without_interrupts(|| INTERRUPTS.into_iter().for_each(|signal| handle(signal, finish, SaFlags::SA_RESETHAND)));
}

/// A signal that is ignored, as under `nohup`, stays so.
fn handle(signal: Signal, handler: extern "C" fn(c_int), flags: SaFlags) {
    // SAFETY: this module's handlers do not allocate or wait for a lock.
    let set = |action: &SigAction| unsafe { sigaction(signal, action) }.expect("the signal can be handled");
    let before = set(&SigAction::new(SigHandler::Handler(handler), flags, SigSet::from_iter(INTERRUPTS)));
    if matches!(before.handler(), SigHandler::SigIgn) {
        set(&before);
    }
}
