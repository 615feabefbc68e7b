//! Reads inputs, and writes outputs so that neither a failure nor an interrupt leaves anything behind.

use crate::signals::without_interrupts;
use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// No reader takes more, so a larger file is refused unread.
const MOST_BYTES: u64 = 1 << 31;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;
const OPEN_FILES: &str = "/proc/self/fd/";

/// `-` is standard input.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let fits = !path.metadata().is_ok_and(|data| data.len() > MOST_BYTES);
    ensure!(fits, "{}: the input is larger than the limit of {MOST_BYTES} bytes", path.display());
    let mut bytes = Vec::new();
    let result = match path.to_str() {
        Some("-") => io::stdin().read_to_end(&mut bytes),
        _ => File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    result.map(|_| bytes).with_context(|| format!("cannot read {}", path.display()))
}

/// Writes a file whole or not at all. `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let result = match path.to_str() {
        Some("-") => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        _ => match file_behind(path) {
            Some(file) => without_interrupts(|| replace(&file, bytes)),
            None => std::fs::write(path, bytes),
        },
    };
    result.with_context(|| format!("cannot write {}", path.display()))
}

/// The regular file, present or not, that `path` leads to. `None` for what cannot be replaced: a pipe, a device, or an
/// open file that is named through `/proc`, as `/dev/stdout` is.
fn file_behind(path: &Path) -> Option<PathBuf> {
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MOST_LINKS {
        let Ok(target) = path.read_link() else {
            return path.metadata().ok().is_none_or(|data| data.is_file()).then_some(path);
        };
        path = path.parent()?.canonicalize().ok().filter(|folder| !folder.starts_with("/proc"))?.join(target);
    }
    None
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

/// Refuses an output that would replace an input.
pub fn keep_apart(input: &Path, output: &Path) -> Result<()> {
    let identity =
        |path: &Path| path.metadata().ok().filter(|data| data.is_file()).map(|data| (data.dev(), data.ino()));
    let is_same = identity(input).is_some_and(|input| Some(input) == identity(output));
    ensure!(!is_same, "{} is both an input and the output", input.display());
    Ok(())
}

/// Removes what an earlier build left, so that a failed one does not look done.
pub fn remove_stale(path: &Path) {
    if path != Path::new("-") && path.symlink_metadata().is_ok_and(|data| data.is_file()) {
        // The failure that led here is the one to report.
        _ = std::fs::remove_file(path);
    }
}

/// A file in memory that child processes can open by name. It is gone when they all are, however they end.
pub struct Scratch(File);

impl Scratch {
    pub fn new(bytes: &[u8]) -> Result<Scratch> {
        // A link holds one open for each source.
        let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
        setrlimit(Resource::RLIMIT_NOFILE, most, most)?;
        let mut file = File::from(memfd_create("candor", MFdFlags::empty()).context("cannot make a scratch file")?);
        file.write_all(bytes).context("cannot write a scratch file")?;
        Ok(Scratch(file))
    }

    /// `ulimit -f` holds for these files too.
    pub fn is_limited() -> bool {
        getrlimit(Resource::RLIMIT_FSIZE).is_ok_and(|(limit, _)| limit != RLIM_INFINITY)
    }

    pub fn path(&self) -> PathBuf {
        format!("{OPEN_FILES}{}", self.0.as_raw_fd()).into()
    }

    pub fn writer(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    /// Puts other names in a message for the paths of scratch files, which mean nothing to a user.
    pub fn rename_in(mut message: &[u8], names: &[(Scratch, &Path)]) -> Vec<u8> {
        let mut renamed = Vec::new();
        while let Some(start) = message.windows(OPEN_FILES.len()).position(|part| part == OPEN_FILES.as_bytes()) {
            let digits = message[start + OPEN_FILES.len()..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let (path, rest) = message[start..].split_at(OPEN_FILES.len() + digits);
            let name = names.iter().find(|(file, _)| file.path().as_os_str().as_bytes() == path);
            renamed.extend(&message[..start]);
            renamed.extend(name.map_or(path, |(_, name)| name.as_os_str().as_bytes()));
            message = rest;
        }
        [&renamed, message].concat()
    }
}

/// An error at a line of IR, which may come from a line of source.
pub fn located(path: &Path, line: Option<u32>, source: Option<(&str, u32)>, cause: &str) -> anyhow::Error {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let source = source.map(|(file, line)| format!(" (from {file}:{line})")).unwrap_or_default();
    anyhow!("{}{line}: {cause}{source}", path.display())
}
