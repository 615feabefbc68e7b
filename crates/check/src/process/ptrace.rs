//! Follows a native x86-64 command, with all its threads and children. Only the thread that has an event is stopped.

use std::cell::OnceCell;
use std::collections::{BTreeSet, VecDeque};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use gimli::Register;
use nix::errno::Errno;
use nix::libc::{self, user_fpregs_struct, user_regs_struct};
use nix::sys::personality::{self, Persona};
use nix::sys::ptrace::{self, Options, regset};
use nix::unistd::Pid;

use super::{Ending, Event, Launch, Space, Threads, Tracer, is_fault};

const EXECUTED: i32 = libc::W_STOPCODE(libc::SIGTRAP) | libc::PTRACE_EVENT_EXEC << 16;

#[derive(Default)]
pub struct Traced {
    threads: Threads,
    /// Threads that have begun to end, and will not stop again.
    exiting: Vec<Pid>,
    /// What `waitpid` said of other threads while one in particular was waited for.
    backlog: VecDeque<(Pid, i32)>,
    current: Option<Current>,
    files: BTreeSet<PathBuf>,
}

struct Current {
    thread: Pid,
    general: user_regs_struct,
    floating: OnceCell<Option<user_fpregs_struct>>,
    /// What it gets when it goes on, or 0.
    signal: i32,
}

impl Traced {
    pub fn start(launch: &Launch) -> Result<Self> {
        let mut command = Command::new(launch.program);
        launch.prepare(command.arg0(launch.name))?;
        let randomise = launch.randomise;
        let trace = move || {
            // Containers may forbid this, and then addresses merely vary more.
            let _ = personality::get().map(|persona| {
                personality::set(if randomise { persona } else { persona | Persona::ADDR_NO_RANDOMIZE })
            });
            Ok(ptrace::traceme()?)
        };
        // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
        let child = unsafe { command.pre_exec(trace) }.spawn();
        let child = child.with_context(|| format!("cannot run `{}` under ptrace", launch.program.display()))?;
        let root = Pid::from_raw(child.id() as i32);
        let mut traced = Traced::default();
        traced.threads.list().push(root);
        traced.take_status(root);
        let children = Options::PTRACE_O_TRACEFORK | Options::PTRACE_O_TRACEVFORK | Options::PTRACE_O_TRACECLONE;
        let ends = Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACEEXIT | Options::PTRACE_O_EXITKILL;
        ptrace::setoptions(root, children | ends)?;
        traced.backlog.push_back((root, EXECUTED));
        Ok(traced)
    }

    /// `None` if nothing is left. Other threads of the checker have children of their own.
    fn wait(&mut self) -> Option<(Pid, i32)> {
        let mut status = 0;
        // SAFETY: the pointer is valid. nix's `waitpid` cannot report real-time signals.
        let thread = match unsafe { libc::waitpid(-1, &raw mut status, libc::__WALL | libc::__WNOTHREAD) } {
            -1 if Errno::last() == Errno::EINTR => return self.wait(),
            -1 => return None,
            thread => Pid::from_raw(thread),
        };
        if !libc::WIFSTOPPED(status) {
            self.forget(thread);
        } else if status >> 16 == libc::PTRACE_EVENT_EXIT {
            // It cannot wait in the backlog: a process's end is not reported before those of all its threads.
            self.exiting.push(thread);
            self.files.extend(Space::mapped_files(thread).into_iter().map(|(_, path)| path));
            restart(libc::PTRACE_CONT, thread, 0);
        }
        Some((thread, status))
    }

    fn forget(&mut self, thread: Pid) {
        self.threads.list().retain(|&other| other != thread);
        self.exiting.retain(|&other| other != thread);
    }

    /// Waits until the backlog has a status of a thread, and gives its position.
    fn await_status(&mut self, thread: Pid) -> Option<usize> {
        loop {
            if let Some(position) = self.backlog.iter().position(|entry| entry.0 == thread) {
                return Some(position);
            }
            let entry = self.wait()?;
            self.backlog.push_back(entry);
        }
    }

    fn take_status(&mut self, thread: Pid) -> Option<i32> {
        let position = self.await_status(thread)?;
        self.backlog.remove(position).map(|entry| entry.1)
    }

    /// The event that a status means. With none, the thread has been let go on.
    fn interpret(&mut self, thread: Pid, status: i32) -> Option<Event> {
        if libc::WIFEXITED(status) {
            return Some(Event::Ended(Ending::Exited(libc::WEXITSTATUS(status))));
        } else if libc::WIFSIGNALED(status) {
            return Some(Event::Ended(Ending::Signalled(libc::WTERMSIG(status))));
        }
        let other = || ptrace::getevent(thread).ok().map(|other| Pid::from_raw(other as i32));
        let (event, signal) = match (status >> 16, libc::WSTOPSIG(status)) {
            (libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE, _) => {
                let child = other()?;
                self.threads.list().push(child);
                (Some(Event::Spawned(child)), 0)
            }
            (libc::PTRACE_EVENT_EXEC, _) => {
                // A thread that runs a new program takes the number of its process.
                other().filter(|&former| former != thread).into_iter().for_each(|former| self.forget(former));
                self.exiting.retain(|&other| other != thread);
                (Some(Event::Executed), 0)
            }
            (libc::PTRACE_EVENT_EXIT, _) => return None,
            // This is how a new thread begins, and how `hold` makes one wait.
            (_, libc::SIGSTOP) => (None, 0),
            (_, signal) => (is_fault(signal).then_some(Event::Signalled(signal)), signal),
        };
        if event.is_none() {
            restart(libc::PTRACE_CONT, thread, signal);
            return None;
        }
        let general = ptrace::getregs(thread).ok()?;
        self.current = Some(Current { thread, general, floating: OnceCell::new(), signal });
        event
    }

    fn stopped(&self) -> &Current {
        self.current.as_ref().expect("a thread is stopped")
    }
}

/// Fails only if the thread has been killed meanwhile, which `waitpid` reports.
fn restart(request: libc::c_uint, thread: Pid, signal: i32) {
    // SAFETY: neither request that this is used for takes a pointer.
    unsafe { libc::ptrace(request, thread.as_raw(), 0usize, signal as usize) };
}

impl Tracer for Traced {
    fn next(&mut self) -> Result<Option<(Pid, Event)>> {
        if let Some(Current { thread, signal, .. }) = self.current.take() {
            restart(libc::PTRACE_CONT, thread, signal);
        }
        loop {
            // A new thread can stop before its parent has told of it, and must wait for that.
            let is_ready = |&(thread, status): &_| !libc::WIFSTOPPED(status) || self.threads.list().contains(&thread);
            match self.backlog.iter().position(is_ready).and_then(|position| self.backlog.remove(position)) {
                Some((thread, status)) => {
                    if let Some(event) = self.interpret(thread, status) {
                        return Ok(Some((thread, event)));
                    }
                }
                None => match self.wait() {
                    Some(entry) => self.backlog.push_back(entry),
                    None => return Ok(None),
                },
            }
        }
    }

    fn hold(&mut self, threads: &[Pid]) {
        for &other in threads {
            if !self.exiting.contains(&other) && !self.backlog.iter().any(|entry| entry.0 == other) {
                // SAFETY: the call takes no pointer.
                if unsafe { libc::syscall(libc::SYS_tkill, other.as_raw(), libc::SIGSTOP) } == 0 {
                    self.await_status(other);
                }
            }
        }
    }

    fn step(&mut self) -> Result<Option<i32>> {
        let mut current = self.current.take().expect("a thread is stopped");
        loop {
            restart(libc::PTRACE_SINGLESTEP, current.thread, 0);
            let Some(status) = self.take_status(current.thread) else { return Ok(None) };
            if !libc::WIFSTOPPED(status) || status >> 16 != 0 {
                self.backlog.push_front((current.thread, status));
                return Ok(None);
            }
            let fault = match libc::WSTOPSIG(status) {
                libc::SIGSTOP => continue,
                libc::SIGTRAP => None,
                signal => {
                    current.signal = signal;
                    // A signal from elsewhere waits for the step, but an instruction that faults never completes.
                    if !is_fault(signal) {
                        continue;
                    }
                    Some(signal)
                }
            };
            self.current = Some(current);
            return Ok(fault);
        }
    }

    fn rewind(&mut self, address: u64) -> Result<()> {
        let current = self.current.as_mut().expect("a thread is stopped");
        (current.general.rip, current.signal) = (address, 0);
        match ptrace::setregs(current.thread, current.general) {
            Err(Errno::ESRCH) => Ok(()),
            result => Ok(result?),
        }
    }

    fn register(&self, Register(number): Register) -> Option<u128> {
        let Current { thread, general: r, floating, .. } = self.stopped();
        let general = [
            r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14,
            r.r15,
        ];
        let floating = || floating.get_or_init(|| ptrace::getregset::<regset::NT_PRFPREG>(*thread).ok()).as_ref();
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

    fn program_counter(&self) -> u64 {
        self.stopped().general.rip
    }

    fn thread_pointer(&self) -> Option<u64> {
        Some(self.stopped().general.fs_base)
    }

    fn threads(&self) -> Threads {
        self.threads.clone()
    }

    fn files(&self) -> BTreeSet<PathBuf> {
        self.files.clone()
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        self.threads.kill();
        // Even a thread that is killed stops on its way out, and one may have started another meanwhile.
        self.current.take().into_iter().for_each(|current| restart(libc::PTRACE_CONT, current.thread, 0));
        while let Some((thread, status)) = self.backlog.pop_front().or_else(|| self.wait()) {
            if libc::WIFSTOPPED(status) {
                let _ = nix::sys::signal::kill(thread, nix::sys::signal::SIGKILL);
                restart(libc::PTRACE_CONT, thread, 0);
            }
        }
    }
}
