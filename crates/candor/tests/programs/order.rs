//! Holds the order of the back end's passes to the reasons that their table gives.

use anyhow::{Context, Result, ensure};
use candor::pipeline::{ORDER, Step, pipeline};

pub fn test() -> Result<()> {
    let steps = pipeline();
    let position = |name| steps.iter().position(|step| step.name() == name).with_context(|| format!("no `{name}`"));
    for &(first, second, reason) in ORDER {
        ensure!(position(first)? < position(second)?, "`{first}` must come before `{second}`: {reason}");
    }
    for name in steps.iter().filter(|step| matches!(step, Step::Machine(_))).map(|step| step.name()) {
        ensure!(ORDER.iter().any(|row| row.1 == name), "no row says what `{name}` must follow");
    }
    Ok(())
}
