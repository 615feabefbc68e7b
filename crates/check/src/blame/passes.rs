//! How each compiler is made to list the passes that it can skip, and to run only the first few.

use std::process::Command;

use anyhow::{Result, bail};

use crate::build::Builder;

/// gcc's passes that only optimise, without their numbers. It lets any pass be disabled, and then crashes.
const GCC_OPTIONAL: &str = "
    tree-einline tree-ccp tree-forwprop tree-ethread tree-esra tree-fre tree-evrp tree-mergephi tree-dse tree-cddce
    tree-phiopt tree-tailr tree-iftoswitch tree-switchconv tree-fnsplit tree-ch tree-lim tree-dom tree-dce ipa-icf ipa-cp
    ipa-sra ipa-inline tree-cunrolli tree-backprop tree-phiprop tree-threadfull tree-vrp tree-cdce tree-cselim
    tree-copyprop tree-ifcombine tree-sra tree-thread tree-isolate-paths tree-reassoc tree-sincos tree-bswap tree-pre
    tree-sink tree-sccp tree-ivcanon tree-ldist tree-unswitch tree-lsplit tree-ifcvt tree-vect tree-pcom tree-cunroll
    tree-slp tree-ivopts tree-slsr tree-strlen tree-widening_mul tree-store-merging tree-tailc tree-uncprop tree-nrv
    rtl-cse rtl-fwprop rtl-cprop rtl-ce rtl-loop2_invariant rtl-loop2_unroll rtl-stv rtl-dse rtl-ud_dce rtl-combine
    rtl-bbpart rtl-postreload rtl-ree rtl-cmpelim rtl-csa rtl-compgotos rtl-peephole rtl-cprop_hardreg rtl-rtl_dce
    rtl-bbro rtl-sched";

pub struct Passes {
    family: Family,
    /// In the order in which they run on one source.
    pub list: Vec<Pass>,
}

pub struct Pass {
    pub name: String,
    /// What it runs on, if the compiler counts each function and loop apart.
    pub subject: Option<String>,
}

#[derive(Clone, Copy)]
enum Family {
    Candor,
    CandorForRust,
    Clang,
    Gcc,
    Rustc,
}

impl Passes {
    pub fn of(builder: &Builder, compiler: usize, source: usize) -> Result<Passes> {
        let tested = &builder.tested[compiler];
        let version = builder.execute(Command::new(&tested.program).args(&tested.flags).arg("--version"))?.stdout;
        let (family, flags): (_, &[&str]) = match String::from_utf8_lossy(&version) {
            _ if tested.program.ends_with("cargo-candor") => (Family::CandorForRust, &["-Cllvm-args=-fpass-limit=0"]),
            text if text.contains("Back end: Candor") => (Family::Candor, &["-fpass-limit=0"]),
            text if text.starts_with("rustc ") => {
                (Family::Rustc, &["-Ccodegen-units=1", "-Cllvm-args=-opt-bisect-limit=-1"])
            }
            text if text.contains("clang") => (Family::Clang, &["-mllvm", "-opt-bisect-limit=-1"]),
            text if text.contains("Free Software Foundation") => (Family::Gcc, &["-fdump-passes"]),
            _ => bail!("only the passes of clang, gcc, rustc and Candor can be skipped"),
        };
        let said = builder.recompile(compiler, source, &Vec::from_iter(flags.iter().map(ToString::to_string)))?;
        Ok(Passes { family, list: said.lines().filter_map(|line| family.pass(line)).collect() })
    }

    /// That of a pass or of a run of them, counted from 1.
    pub fn name(&self, first: usize, last: usize) -> String {
        let name = |step: usize| &self.list[step - 1].name;
        if first == last { name(first).clone() } else { format!("{} to {}", name(first), name(last)) }
    }

    /// Whether [`Passes::limit`] is fit for a person to read. gcc needs a flag for each pass.
    pub fn has_short_limits(&self) -> bool {
        !matches!(self.family, Family::Gcc)
    }

    /// The flags under which only the first `count` run.
    pub fn limit(&self, count: usize) -> Vec<String> {
        match self.family {
            Family::Candor => vec![format!("-fpass-limit={count}")],
            Family::CandorForRust => vec![format!("-Cllvm-args=-fpass-limit={count}")],
            // It would leave a report of each crash behind.
            Family::Clang => {
                vec!["-fno-crash-diagnostics".to_owned(), "-mllvm".to_owned(), format!("-opt-bisect-limit={count}")]
            }
            // The units of a crate are optimised in parallel, and would count their passes in any order.
            Family::Rustc => vec!["-Ccodegen-units=1".to_owned(), format!("-Cllvm-args=-opt-bisect-limit={count}")],
            Family::Gcc => self.list[count..].iter().map(|pass| format!("-fdisable-{}", pass.name)).collect(),
        }
    }
}

impl Family {
    fn pass(self, line: &str) -> Option<Pass> {
        let (name, subject) = match self {
            Family::Candor | Family::CandorForRust => (line.strip_prefix("skipping pass ")?.split_once(": ")?.1, None),
            Family::Clang | Family::Rustc => {
                let (name, subject) =
                    line.strip_prefix("BISECT: running pass (")?.split_once(") ")?.1.split_once(" on ")?;
                (name, Some(subject.to_owned()))
            }
            Family::Gcc => {
                let name = line.strip_suffix(":  ON")?.trim();
                let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
                (GCC_OPTIONAL.split_whitespace().any(|optional| optional == stem).then_some(name)?, None)
            }
        };
        Some(Pass { name: name.to_owned(), subject })
    }
}
