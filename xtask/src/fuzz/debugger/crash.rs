//! Makes both builds crash at the same planted site, and compares what gdb shows there.

use super::{Pair, state};
use anyhow::{Context, Result, bail};

const CRASHES: usize = 4;

pub fn play(pair: &mut Pair) -> Result<()> {
    let printed = pair.reference.act("run")?;
    let visits: u32 = printed.lines().find_map(|line| line.parse().ok()).context("the program prints no count")?;
    let mut fuses: Vec<u32> = (1..=visits).collect();
    pair.random.shuffle(&mut fuses);
    for fuse in fuses.into_iter().take(CRASHES) {
        pair.reset()?;
        for command in ["tbreak lure", "run", &format!("set var fuse = {fuse}")] {
            pair.both(command)?;
        }
        match pair.both("continue")?.map(|reply| reply.contains("received signal")) {
            [true, true] => {
                state::compare(pair)?;
                pair.tally.add("crashes", 1);
            }
            [false, true] => bail!("only Candor's build crashes"),
            // The site lies in a loop that does not run, or what it loads is not used.
            [_, false] => {}
        }
    }
    Ok(())
}
