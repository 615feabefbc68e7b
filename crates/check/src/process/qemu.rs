//! Controls a statically linked program under qemu-user, through gdb's remote protocol.
//!
//! The stub's own breakpoints are of no use: qemu searches a list of them before every instruction of their pages.
//! It maps the guest at the guest's own addresses and retranslates after every stop, so the breakpoints are written
//! into its memory as they are into a native process.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use gimli::Register;
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use super::{Ending, Event, Launch, PROGRAM_NAME, Process};
use crate::target::{StubRegisters, Target};

const SIGTRAP: u8 = 5;
const SIGSEGV: u8 = 11;

pub struct Emulated {
    qemu: Qemu,
    stub: RefCell<BufReader<UnixStream>>,
    numbers: &'static StubRegisters,
    target: &'static Target,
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
        launch.prepare(command.args(["-0", PROGRAM_NAME, "-g"]).arg(&socket).arg(launch.executable))?;
        let mut qemu = Qemu(command.spawn().with_context(|| format!("cannot run `{name}`"))?);
        let stream = loop {
            if let Ok(stream) = UnixStream::connect(&socket) {
                break stream;
            }
            ensure!(qemu.0.try_wait()?.is_none(), "`{name}` could not start the program");
            std::thread::sleep(Duration::from_millis(2));
        };
        let stub = RefCell::new(BufReader::new(stream));
        let process = Emulated { qemu, stub, numbers, target, registers: RefCell::default() };
        // The stub serves single registers only to a debugger that has asked for their description.
        process.request("qXfer:features:read:target.xml:0,1")?;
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

    fn run(&mut self, action: char) -> Result<Event> {
        let mut packet = action.to_string();
        loop {
            let reply = self.request(&packet)?;
            let code = reply.get(1..3).and_then(|code| u8::from_str_radix(code, 16).ok());
            match (reply.chars().next(), code) {
                (Some('W'), Some(status)) => return Ok(Event::Ended(Ending::Exited(status.into()))),
                (Some('X'), Some(signal)) => return Ok(Event::Ended(Ending::Signalled(signal.into()))),
                (Some('S' | 'T'), Some(SIGTRAP)) => return self.read_registers().map(Event::Trapped),
                (Some('S' | 'T'), Some(SIGSEGV)) if let Some(address) = self.faulting_breakpoint()? => {
                    return Ok(Event::Trapped(address));
                }
                (Some('S' | 'T'), Some(signal)) => {
                    packet = format!("vCont;{}{signal:02x}", action.to_ascii_uppercase())
                }
                _ => bail!("unexpected reply from qemu: {reply}"),
            }
        }
    }

    /// The program counter, if a breakpoint is there.
    fn faulting_breakpoint(&mut self) -> Result<Option<u64>> {
        let (address, breakpoint) = (self.read_registers()?, self.target.breakpoint);
        let code = self.request(&format!("m{address:x},{:x}", breakpoint.len()))?;
        Ok((code == breakpoint.iter().map(|byte| format!("{byte:02x}")).collect::<String>()).then_some(address))
    }

    /// Gives the program counter.
    fn read_registers(&mut self) -> Result<u64> {
        let all = self.request("g")?;
        let words = (0..=self.numbers.program_counter).map(|number| {
            let digits = 2 * self.target.pointer_size;
            Some((number, little_endian(all.get(usize::from(number) * digits..)?.get(..digits)?)?))
        });
        *self.registers.get_mut() = words.collect::<Option<_>>().context("qemu sent too few registers")?;
        Ok(self.registers.get_mut()[&self.numbers.program_counter] as u64)
    }
}

impl Process for Emulated {
    fn pid(&self) -> Pid {
        Pid::from_raw(self.qemu.0.id() as i32)
    }

    fn entry(&self, linked: u64) -> Result<u64> {
        Ok(linked)
    }

    fn resume(&mut self) -> Result<Event> {
        self.run('c')
    }

    fn step(&mut self) -> Result<Event> {
        self.run('s')
    }

    fn jump(&mut self, address: u64) -> Result<()> {
        let counter = self.registers.get_mut().get(&self.numbers.program_counter);
        ensure!(counter == Some(&address.into()), "qemu stopped past a breakpoint");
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

    fn thread_pointer(&self) -> Option<u64> {
        None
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
