//! Controls a statically linked program under qemu-user, through gdb's remote protocol.
//!
//! The stub's own breakpoints are of no use: qemu searches a list of them before every instruction of their pages.
//! It maps the guest at the guest's own addresses and retranslates after every stop, so the breakpoints are written
//! into its memory as they are into a native process.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gimli::Register;
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use super::{Ending, Event, Launch, Threads, Tracer, is_fault};
use crate::target::{StubRegisters, Target};

/// The protocol has its own numbers for signals. These are the ones that differ from Linux's, with those.
const SIGNALS: [(u8, i32); 13] = [
    (10, 7),
    (12, 31),
    (16, 23),
    (17, 19),
    (18, 20),
    (19, 18),
    (20, 17),
    (23, 29),
    (30, 10),
    (31, 12),
    (32, 30),
    (77, 32),
    (78, 64),
];
/// The protocol's numbers for the real-time signals from 33 to 63.
const REAL_TIME: std::ops::RangeInclusive<u8> = 45..=75;

pub struct Emulated {
    qemu: Qemu,
    stub: RefCell<BufReader<UnixStream>>,
    numbers: &'static StubRegisters,
    target: &'static Target,
    threads: Threads,
    /// The signal that the program gets when it goes on, by the protocol's number.
    signal: Option<u8>,
    /// What has happened and is not yet reported.
    backlog: Option<Event>,
    /// The registers that have been read at this stop, by the stub's numbers.
    registers: RefCell<FxHashMap<u16, u128>>,
}

struct Qemu(Child);

impl Emulated {
    pub fn start(launch: &Launch, target: &'static Target, numbers: &'static StubRegisters) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let socket = directory.path().join("stub");
        let name = launch.emulator.map_or_else(|| format!("qemu-{}", target.architecture).into(), Path::to_owned);
        let mut command = Command::new(&name);
        let name = name.display();
        launch.prepare(command.arg("-0").arg(launch.name).arg("-g").arg(&socket).arg(launch.program))?;
        let mut qemu = Qemu(command.spawn().with_context(|| format!("cannot run `{name}`"))?);
        let stream = loop {
            if let Ok(stream) = UnixStream::connect(&socket) {
                break stream;
            }
            ensure!(qemu.0.try_wait()?.is_none(), "`{name}` could not start the program");
            std::thread::sleep(Duration::from_millis(2));
        };
        let stub = RefCell::new(BufReader::new(stream));
        let (threads, signal, registers) = Default::default();
        let mut process =
            Emulated { qemu, stub, numbers, target, threads, signal, registers, backlog: Some(Event::Executed) };
        process.threads.list().push(process.pid());
        // The stub serves single registers only to a debugger that has asked for their description.
        process.request("qXfer:features:read:target.xml:0,1")?;
        process.read_registers()?;
        Ok(process)
    }

    fn request(&self, packet: &str) -> Result<String> {
        let mut stub = self.stub.borrow_mut();
        let checksum = packet.bytes().fold(0u8, u8::wrapping_add);
        stub.get_mut().write_all(format!("${packet}#{checksum:02x}").as_bytes())?;
        let mut reply = Vec::new();
        stub.skip_until(b'$')?;
        stub.read_until(b'#', &mut reply)?;
        stub.read_exact(&mut [0; 2]).context("qemu has hung up")?;
        reply.pop();
        // After its last reply, qemu does not wait to be acknowledged.
        let _ = stub.get_mut().write_all(b"+");
        Ok(String::from_utf8(reply)?)
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.qemu.0.id() as i32)
    }

    fn run(&mut self, action: char) -> Result<Event> {
        loop {
            let with_signal = |signal| format!("vCont;{}{signal:02x}", action.to_ascii_uppercase());
            let packet = self.signal.take().map_or(action.to_string(), with_signal);
            let reply = self.request(&packet)?;
            let code = reply.get(1..3).and_then(|code| u8::from_str_radix(code, 16).ok());
            match (reply.chars().next(), code) {
                (Some('W'), Some(status)) => return Ok(Event::Ended(Ending::Exited(status.into()))),
                (Some('X'), Some(signal)) => return Ok(Event::Ended(Ending::Signalled(linux_signal(signal)))),
                (Some('S' | 'T'), Some(signal)) => {
                    self.signal = Some(signal);
                    if is_fault(linux_signal(signal)) {
                        return self.read_registers().map(|()| Event::Signalled(linux_signal(signal)));
                    }
                }
                _ => bail!("unexpected reply from qemu: {reply}"),
            }
        }
    }

    fn read_registers(&mut self) -> Result<()> {
        let all = self.request("g")?;
        let words = (0..=self.numbers.program_counter).map(|number| {
            let digits = 2 * self.target.pointer_size;
            Some((number, little_endian(all.get(usize::from(number) * digits..)?.get(..digits)?)?))
        });
        *self.registers.get_mut() = words.collect::<Option<_>>().context("qemu sent too few registers")?;
        Ok(())
    }
}

impl Tracer for Emulated {
    fn next(&mut self) -> Result<Option<(Pid, Event)>> {
        let event = self.backlog.take().map_or_else(|| self.run('c'), Ok)?;
        Ok(Some((self.pid(), event)))
    }

    /// Only programs with one thread are followed.
    fn hold(&mut self, _: &[Pid]) {}

    fn step(&mut self) -> Result<Option<i32>> {
        match self.run('s')? {
            Event::Signalled(nix::libc::SIGTRAP) => self.signal = None,
            Event::Signalled(fault) => return Ok(Some(fault)),
            ending => self.backlog = Some(ending),
        }
        Ok(None)
    }

    fn rewind(&mut self, address: u64) -> Result<()> {
        ensure!(self.program_counter() == address, "qemu stopped past a breakpoint");
        self.signal = None;
        Ok(())
    }

    fn register(&self, Register(dwarf): Register) -> Option<u128> {
        let (bank, first) = self.numbers.banks.iter().find(|(bank, _)| bank.contains(&dwarf))?;
        let number = first + dwarf - bank.start;
        if let Some(&value) = self.registers.borrow().get(&number) {
            return Some(value);
        }
        let value = little_endian(&self.request(&format!("p{number:x}")).ok()?)?;
        self.registers.borrow_mut().insert(number, value);
        Some(value)
    }

    fn program_counter(&self) -> u64 {
        self.registers.borrow()[&self.numbers.program_counter] as u64
    }

    fn thread_pointer(&self) -> Option<u64> {
        None
    }

    fn threads(&self) -> Threads {
        self.threads.clone()
    }

    fn files(&self) -> BTreeSet<PathBuf> {
        BTreeSet::new()
    }
}

fn linux_signal(signal: u8) -> i32 {
    match SIGNALS.iter().find(|row| row.0 == signal) {
        Some(row) => row.1,
        None if REAL_TIME.contains(&signal) => 33 + i32::from(signal - REAL_TIME.start()),
        None => signal.into(),
    }
}

/// The low 128 bits of a register, from its bytes in hexadecimal.
fn little_endian(digits: &str) -> Option<u128> {
    let digits = &digits[..digits.len().min(32)];
    Some(u128::from_str_radix(digits, 16).ok()?.swap_bytes() >> (128 - 4 * digits.len()))
}

impl Drop for Qemu {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
