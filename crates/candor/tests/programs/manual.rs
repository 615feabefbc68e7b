//! The commands in the README and the docs run as written, page by page, in a copy of `examples`.
//!
//! They are the `sh` blocks. A `console` block also shows what its command prints. Commands that install or wait for a
//! person, and those of `cargo`, are in plain blocks; of those, only the names of chores are checked.

use crate::case::{CANDOR, limited, repository, succeed};
use crate::project::{Project, contains};
use crate::trial;
use anyhow::{Context, Result, bail};
use libtest_mimic::Trial;
use std::path::Path;

pub fn trials() -> Vec<Trial> {
    let docs = repository().join("docs").read_dir().expect("the docs exist").flatten().map(|entry| entry.path());
    let pages = docs.chain([repository().join("README.md")]).filter(|path| path.extension() == Some("md".as_ref()));
    pages.map(|page| trial(format!("manual::{}", page.file_stem().unwrap().display()), move || test(&page))).collect()
}

fn test(page: &Path) -> Result<()> {
    let (text, project) = (std::fs::read_to_string(page)?, Project::new()?);
    succeed(project.command("cp", "-r").arg(repository().join("examples")).arg("."))?;
    let installed = Path::new(CANDOR).parent().context("the command is in a folder")?;
    let path = format!("{}:{}", installed.display(), std::env::var("PATH")?);
    let shell = |script: &str| {
        // An emulator that is left waiting would hold the output open.
        let script = format!("trap 'kill -9 $(jobs -p) 2>/dev/null || true' EXIT\n{script}");
        succeed(
            limited()
                .args(["bash", "-ec", &script])
                .current_dir(&project.0)
                .env("PATH", &path)
                .env("CCACHE_DIR", project.path("cache")),
        )
    };
    for (language, block) in text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match (language, block.strip_prefix("$ ").and_then(|block| block.split_once('\n'))) {
            ("sh", _) => _ = shell(block)?,
            ("console", Some((command, shown))) => {
                let printed = shell(&format!("{command} || test $? = 1"))?;
                shown.split("…\n").try_for_each(|part| contains(&printed, part))?;
            }
            ("console", None) => bail!("a `console` block does not start with `$ `:\n{block}"),
            _ => {}
        }
    }
    let chores = std::fs::read_to_string(repository().join("xtask/src/main.rs"))?.to_lowercase();
    for rest in text.split("cargo xtask ").skip(1) {
        let name: String = rest.chars().take_while(|&c| c.is_ascii_lowercase() || c == '-').collect();
        contains(&chores, &format!("task::{}", name.replace('-', "")))?;
    }
    let links = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
    links
        .map(|link| page.with_file_name(link))
        .try_for_each(|file| file.metadata().map(drop).with_context(|| format!("a link leads to {}", file.display())))
}
