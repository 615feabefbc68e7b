//! Keeps breakpoints in every process of a command, and names its threads alike in every run.

use anyhow::Result;
use gimli::Register;
use nix::unistd::Pid;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Address, Ending, Event, Launch, Module, Space, Tracer};
use crate::target::Target;

/// A thread or a process, by descent. `[0, 2]` is the third that the first program with code of ours has started.
/// Programs without such code are not counted, so a script may run them as often as it likes.
pub type Task = Vec<u32>;

pub enum Stop {
    Breakpoint(Address),
    /// The current thread has a fault, which it may survive.
    Fault,
    /// The last fault has ended its process.
    Crashed,
    Ended(Ending),
}

pub struct Debuggee<'p> {
    pub tracer: Box<dyn Tracer>,
    pub modules: &'p [Module<'p>],
    /// A breakpoint that is taken out of this leaves each process when it next fires there.
    pub armed: FxHashSet<Address>,
    /// Whether every thread waits while one steps over a breakpoint, so that none slips past.
    pub holds_all: bool,
    target: &'static Target,
    spaces: FxHashMap<Pid, Space>,
    threads: FxHashMap<Pid, Thread>,
    current: Pid,
    /// The command's own process, and how it has ended.
    root: Option<(Pid, Option<Ending>)>,
    /// How many tasks have no parent.
    programs: u32,
    /// The run-time address of the breakpoint that the current thread is at.
    stopped_at: Option<u64>,
    /// The process and the signal.
    last_fault: Option<(Pid, i32)>,
}

struct Thread {
    process: Pid,
    task: Option<Task>,
    children: u32,
    /// Where its stack began. Above a process's are only the arguments and the environment.
    stack_top: u64,
}

impl<'p> Debuggee<'p> {
    pub fn start(launch: &Launch, modules: &'p [Module<'p>], armed: FxHashSet<Address>) -> Result<Self> {
        let target = modules[0].program.target;
        let (spaces, threads, root, programs, stopped_at, last_fault) = Default::default();
        let (tracer, current) = (launch.start(target)?, Pid::this());
        Ok(Debuggee {
            tracer,
            modules,
            armed,
            holds_all: false,
            target,
            spaces,
            threads,
            current,
            root,
            programs,
            stopped_at,
            last_fault,
        })
    }

    pub fn space(&self) -> &Space {
        &self.spaces[&self.threads[&self.current].process]
    }

    pub fn stack_top(&self) -> u64 {
        self.threads[&self.current].stack_top
    }

    pub fn register(&self, number: u16) -> Option<u128> {
        self.tracer.register(Register(number))
    }

    /// The current thread's name.
    pub fn task(&mut self) -> &Task {
        let thread = self.threads.get_mut(&self.current).expect("the current thread is known");
        thread.task.get_or_insert_with(|| {
            self.programs += 1;
            vec![self.programs - 1]
        })
    }

    /// Runs to the next stop. `watchers` are the tasks that must not slip past the present breakpoint while the current
    /// thread steps over it.
    pub fn advance(&mut self, watchers: &[&Task]) -> Result<Stop> {
        if let Some(address) = self.stopped_at.take()
            && let Some(signal) = self.leave(address, watchers)?
        {
            return Ok(self.fault(signal));
        }
        loop {
            // A child that outlives the command may still have lines to reach.
            if let Some((_, Some(ending))) = self.root.filter(|_| !self.spaces.values().any(Space::has_modules)) {
                return Ok(Stop::Ended(ending));
            }
            let Some((thread, event)) = self.tracer.next()? else { anyhow::bail!("the program has vanished") };
            self.current = thread;
            let stop = match event {
                Event::Executed => self.executed().map(|()| None)?,
                Event::Spawned(child) => self.spawned(child).map(|()| None)?,
                Event::Signalled(signal) => self.signalled(signal)?,
                Event::Ended(ending) => self.ended(ending),
            };
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    fn leave(&mut self, address: u64, watchers: &[&Task]) -> Result<Option<i32>> {
        let space = self.space();
        let is_armed = space.address(self.modules, address).is_some_and(|address| self.armed.contains(&address));
        if !is_armed && space.loader_hook != Some(address) {
            space.uncover(address);
            return Ok(None);
        }
        let process = self.threads[&self.current].process;
        let watches =
            |thread: &Thread| self.holds_all || thread.task.as_ref().is_some_and(|task| watchers.contains(&task));
        let others =
            self.threads.iter().filter(|&(&id, it)| id != self.current && it.process == process && watches(it));
        self.tracer.hold(&others.map(|(&id, _)| id).collect::<Vec<_>>());
        self.space().uncover(address);
        let fault = self.tracer.step()?;
        self.space().cover(address);
        Ok(fault)
    }

    fn executed(&mut self) -> Result<()> {
        let process = self.current;
        self.root.get_or_insert((process, None));
        let stack_top = self.register(self.target.stack_pointer).unwrap_or(0) as u64;
        self.threads.retain(|_, thread| thread.process != process);
        self.threads.insert(process, Thread { process, task: None, children: 0, stack_top });
        let mut space = Space::new(process, self.target, self.modules.len())?;
        if self.modules.iter().any(|module| module.program.is_library) {
            space.hook_loader(self.tracer.program_counter())?;
        }
        self.spaces.insert(process, space);
        self.find_modules()
    }

    fn find_modules(&mut self) -> Result<()> {
        let space = self.spaces.get_mut(&self.threads[&self.current].process).expect("each process has a space");
        space.find_modules(self.modules, &self.armed)?;
        if space.has_modules() {
            self.task();
        }
        Ok(())
    }

    fn spawned(&mut self, child: Pid) -> Result<()> {
        let parent = self.threads.get_mut(&self.current).expect("the current thread is known");
        let task = parent.task.as_ref().map(|task| [&task[..], &[parent.children]].concat());
        parent.children += 1;
        // A thread has a stack of its own, which only its frames tell.
        let (mut process, mut stack_top, inherited) = (parent.process, 0, parent.stack_top);
        if !std::fs::exists(format!("/proc/{process}/task/{child}"))? {
            // A child that is killed at once has no memory, and its end is all that is heard of it.
            self.spaces.extend(self.space().forked(child).ok().map(|space| (child, space)));
            (process, stack_top) = (child, inherited);
        }
        self.threads.insert(child, Thread { process, task, children: 0, stack_top });
        Ok(())
    }

    fn signalled(&mut self, signal: i32) -> Result<Option<Stop>> {
        let address = self.tracer.program_counter().wrapping_sub(self.target.breakpoint_overshoot);
        if signal != self.target.breakpoint_signal || !self.space().is_breakpoint(address, signal) {
            return Ok(self.space().has_modules().then(|| self.fault(signal)));
        }
        self.tracer.rewind(address)?;
        if self.space().loader_hook == Some(address) {
            self.find_modules()?;
        }
        match self.space().address(self.modules, address).filter(|address| self.armed.contains(address)) {
            Some(armed) => {
                self.stopped_at = Some(address);
                Ok(Some(Stop::Breakpoint(armed)))
            }
            None => self.leave(address, &[]).map(|_| None),
        }
    }

    fn fault(&mut self, signal: i32) -> Stop {
        self.last_fault = Some((self.threads[&self.current].process, signal));
        Stop::Fault
    }

    fn ended(&mut self, ending: Ending) -> Option<Stop> {
        // The first thread of a process is the last to be reported.
        self.threads.remove(&self.current);
        self.spaces.remove(&self.current);
        if let Some((_, end)) = self.root.as_mut().filter(|(root, _)| *root == self.current) {
            *end = Some(ending);
        }
        let is_fatal = |&mut (process, signal): &mut _| process == self.current && ending == Ending::Signalled(signal);
        self.last_fault.take_if(is_fatal).map(|_| Stop::Crashed)
    }
}
