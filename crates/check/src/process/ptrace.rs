//! Controls a native x86-64 process.

use std::cell::OnceCell;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, bail};
use gimli::Register;
use nix::libc::{self, user_fpregs_struct, user_regs_struct};
use nix::sys::personality::{self, Persona};
use nix::sys::ptrace::{self, Options, regset};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::{Ending, Event, Launch, PROGRAM_NAME, Process};

pub struct Traced {
    pid: Pid,
    general: user_regs_struct,
    floating: OnceCell<Option<user_fpregs_struct>>,
    /// A signal that arrived during a step, and waits for the next `resume`.
    pending: Option<Signal>,
    /// A thread that the program has started, and which must be reaped before it.
    thread: Option<Pid>,
    ended: bool,
}

impl Traced {
    pub fn start(launch: &Launch) -> Result<Self> {
        let mut command = Command::new(launch.executable);
        launch.prepare(command.arg0(PROGRAM_NAME))?;
        let randomise = launch.randomise;
        let trace = move || {
            // Containers may forbid this, and then addresses merely vary more.
            let _ = personality::get().map(|persona| {
                personality::set(if randomise { persona } else { persona | Persona::ADDR_NO_RANDOMIZE })
            });
            Ok(ptrace::traceme()?)
        };
        // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
        let child = unsafe { command.pre_exec(trace) }.spawn().context("cannot run the program under ptrace")?;
        let pid = Pid::from_raw(child.id() as i32);
        waitpid(pid, None)?;
        let events = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACECLONE | Options::PTRACE_O_TRACEEXEC;
        ptrace::setoptions(pid, events | Options::PTRACE_O_EXITKILL)?;
        let general = ptrace::getregs(pid)?;
        Ok(Traced { pid, general, floating: OnceCell::new(), pending: None, thread: None, ended: false })
    }

    /// The next event, or nothing if the process stopped for a reason of its own.
    fn wait(&mut self) -> Result<Option<Event>> {
        let ending = match waitpid(self.pid, None)? {
            WaitStatus::Exited(_, status) => Ending::Exited(status),
            WaitStatus::Signaled(_, signal, _) => Ending::Signalled(signal as i32),
            WaitStatus::Stopped(_, Signal::SIGTRAP) => {
                self.general = ptrace::getregs(self.pid)?;
                self.floating.take();
                return Ok(Some(Event::Trapped(self.general.rip)));
            }
            WaitStatus::Stopped(_, signal) => {
                self.pending = Some(signal);
                return Ok(None);
            }
            WaitStatus::PtraceEvent(_, _, libc::PTRACE_EVENT_FORK) => {
                let child = Pid::from_raw(ptrace::getevent(self.pid)? as i32);
                waitpid(child, Some(WaitPidFlag::__WALL))?;
                return Ok(Some(Event::Forked(child)));
            }
            WaitStatus::PtraceEvent(_, _, libc::PTRACE_EVENT_CLONE) => {
                self.thread = Some(Pid::from_raw(ptrace::getevent(self.pid)? as i32));
                bail!("the program starts a thread, so its hits have no order to compare")
            }
            _ => return Ok(None),
        };
        self.ended = true;
        Ok(Some(Event::Ended(ending)))
    }
}

impl Process for Traced {
    fn pid(&self) -> Pid {
        self.pid
    }

    fn entry(&self, _linked: u64) -> Result<u64> {
        let vector = std::fs::read(format!("/proc/{}/auxv", self.pid))?;
        let words: Vec<u64> = vector.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        words.chunks(2).find(|pair| pair[0] == libc::AT_ENTRY).map(|pair| pair[1]).context("no entry point")
    }

    fn resume(&mut self) -> Result<Event> {
        loop {
            ptrace::cont(self.pid, self.pending.take())?;
            if let Some(event) = self.wait()? {
                return Ok(event);
            }
        }
    }

    fn step(&mut self) -> Result<Event> {
        loop {
            // An instruction that faults never completes, so its signal cannot wait.
            let is_fault = |signal: &mut Signal| {
                matches!(signal, Signal::SIGSEGV | Signal::SIGBUS | Signal::SIGFPE | Signal::SIGILL)
            };
            ptrace::step(self.pid, self.pending.take_if(is_fault))?;
            if let Some(event) = self.wait()? {
                return Ok(event);
            }
        }
    }

    fn jump(&mut self, address: u64) -> Result<()> {
        self.general.rip = address;
        Ok(ptrace::setregs(self.pid, self.general)?)
    }

    fn register(&self, Register(number): Register) -> Option<u128> {
        let r = &self.general;
        let general = [
            r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14,
            r.r15,
        ];
        let floating = || self.floating.get_or_init(|| ptrace::getregset::<regset::NT_PRFPREG>(self.pid).ok()).as_ref();
        let wide = |words: &[u32], index: usize| {
            words[4 * index..][..4].iter().rev().fold(0, |value, &word| value << 32 | u128::from(word))
        };
        match usize::from(number) {
            number @ 0..=15 => Some(general[number].into()),
            number @ 17..33 => Some(wide(&floating()?.xmm_space, number - 17)),
            number @ 33..41 => Some(wide(&floating()?.st_space, number - 33)),
            49 => Some(r.eflags.into()),
            _ => None,
        }
    }

    fn thread_pointer(&self) -> Option<u64> {
        Some(self.general.fs_base)
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        if !self.ended && kill(self.pid, Signal::SIGKILL).is_ok() {
            for pid in self.thread.into_iter().chain([self.pid]) {
                while let Ok(WaitStatus::Stopped(..) | WaitStatus::PtraceEvent(..)) =
                    waitpid(pid, Some(WaitPidFlag::__WALL))
                {}
            }
        }
    }
}
