//! `tests/refuse`: the compiler must exit with 1, say each `// error:` text, and leave no file.

use crate::case::{Case, fail};
use anyhow::{Result, ensure};

pub fn test(case: &Case) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let message = fail(case.candor().arg("-c").arg(&case.path).current_dir(&folder))?;
    ensure!(case.directives("error").next().is_some(), "the test has no `// error:` line");
    for expected in case.directives("error") {
        ensure!(message.contains(expected), "the message lacks `{expected}`:\n{message}");
    }
    ensure!(folder.path().read_dir()?.next().is_none(), "a file is left behind");
    Ok(())
}
