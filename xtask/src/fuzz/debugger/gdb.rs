//! A gdb that takes commands through a pipe.

use crate::fuzz::generator::Place;
use crate::fuzz::workbench::Workbench;
use anyhow::{Result, ensure};
use std::io::{BufRead, BufReader, PipeReader, Write};
use std::process::{Child, Stdio};

/// It ends each reply. No reply holds it, since gdb writes such a character as an escape.
const PROMPT: u8 = 0x1e;
/// In seconds, for all the commands.
const PATIENCE: &str = "100";
/// The first two keep gdb out of the C library, and the next two make frames easy to read.
const SETTINGS: [&str; 6] = [
    "auto-solib-add off",
    "debug-file-directory",
    "print frame-arguments none",
    "print address off",
    "confirm off",
    "width 0",
];

pub struct Gdb {
    child: Child,
    replies: BufReader<PipeReader>,
    executable: String,
    /// The commands of the current run that changed something.
    history: Vec<String>,
    /// What the current run printed in the end, or the signal that it got.
    pub ending: Option<String>,
}

#[derive(Clone, PartialEq)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: usize,
}

impl Gdb {
    pub fn start(bench: &Workbench, executable: &str) -> Result<Gdb> {
        let (reader, writer) = std::io::pipe()?;
        let mut command = bench.command("timeout");
        command.args([PATIENCE, "gdb", "-nx", "-q", "-iex", &format!("set prompt {}", char::from(PROMPT))]);
        SETTINGS.iter().for_each(|setting| _ = command.arg("-iex").arg(format!("set {setting}")));
        command.arg(executable).stdin(Stdio::piped()).stderr(writer.try_clone()?).stdout(writer);
        let (child, replies) = (command.spawn()?, BufReader::new(reader));
        drop(command);
        let mut gdb = Gdb { child, replies, executable: executable.to_owned(), history: Vec::new(), ending: None };
        gdb.reply()?;
        Ok(gdb)
    }

    fn reply(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.replies.read_until(PROMPT, &mut bytes)?;
        let (is_whole, reply) = (bytes.pop() == Some(PROMPT), String::from_utf8_lossy(&bytes));
        ensure!(is_whole, "gdb crashed or hung on {}\n{reply}", self.executable);
        Ok(reply.trim().to_owned())
    }

    /// For a command that changes nothing.
    pub fn ask(&mut self, command: &str) -> Result<String> {
        self.child.stdin.as_ref().expect("it is a pipe").write_all(format!("{command}\n").as_bytes())?;
        self.reply()
    }

    pub fn act(&mut self, command: &str) -> Result<String> {
        self.history.push(command.to_owned());
        let reply = self.ask(command)?;
        // The program shares gdb's output, and may write into the middle of one of its lines.
        let start = reply.find("globals:").or_else(|| reply.find("received signal"));
        let ending = start.and_then(|start| reply[start..].lines().next());
        self.ending = self.ending.take().or(ending.map(str::to_owned));
        Ok(reply)
    }

    pub fn has_code(&mut self, place: &str) -> Result<bool> {
        Ok(!self.ask(&format!("info line {place}"))?.contains("contains no code"))
    }

    /// Ends the program and removes the breakpoints.
    pub fn reset(&mut self) -> Result<()> {
        (self.history, self.ending) = (Vec::new(), None);
        self.ask("kill").and_then(|_| self.ask("delete")).map(drop)
    }

    /// A shell command that repeats the current run.
    pub fn replay(&self) -> String {
        let commands: String = self.history.iter().map(|command| format!(" -ex '{command}'")).collect();
        format!("gdb -q {}{commands}", self.executable)
    }

    /// From the innermost frame to `main`. It is empty unless the program is stopped in its own source.
    pub fn backtrace(&mut self) -> Result<Vec<Frame>> {
        let frame = |text: &str| {
            let (call, place) = text.rsplit_once(" at ")?;
            let (function, (file, line)) = (call.split_whitespace().nth(1)?, place.split_once(':')?);
            Some(Frame { function: function.to_owned(), file: file.to_owned(), line: line.parse().ok()? })
        };
        Ok(self.ask("backtrace")?.lines().map_while(frame).collect())
    }

    /// What each place shows in a frame, or the error.
    pub fn values(&mut self, frame: usize, places: &[Place]) -> Result<Vec<String>> {
        self.ask(&format!("select-frame {frame}"))?;
        let values = places.iter().map(|place| self.ask(&format!("output {}", place.text))).collect();
        self.ask("select-frame 0")?;
        values
    }
}

impl Drop for Gdb {
    /// Waiting closes gdb's input, at which it kills the program and exits.
    fn drop(&mut self) {
        _ = self.child.wait();
    }
}

/// The frames on one line.
pub fn describe(frames: &[Frame]) -> String {
    let frames: Vec<_> = frames.iter().map(|frame| format!("{}:{}", frame.function, frame.line)).collect();
    if frames.is_empty() { "the end".to_owned() } else { frames.join(" < ") }
}
