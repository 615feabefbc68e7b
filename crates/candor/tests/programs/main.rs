//! Whole programs through `candor-cc`: each C file under the top-level `tests/` is a test at every level and on every
//! target. `docs/testing.md` describes their comments.

mod case;
mod commands;
mod cxx;
mod debugger;
mod edits;
mod expectation;
mod explain;
mod formats;
mod instrumentation;
mod layers;
mod listing;
mod loops;
mod manual;
mod order;
mod packed;
mod project;
mod promises;
mod refuse;
mod run;
mod rust;
mod signatures;
mod stepping;
mod target;
mod tools;

use case::{Case, Level};
use debugger::Debugger;
use libtest_mimic::{Arguments, Trial};
use target::Target;

fn main() -> std::process::ExitCode {
    let mut trials = commands::trials();
    trials.extend(tools::trials());
    trials.extend(instrumentation::trials());
    trials.extend(cxx::trials());
    trials.extend(rust::trials());
    trials.extend(promises::trials());
    trials.extend(stepping::trials());
    trials.extend(edits::trials());
    trials.extend(explain::trials());
    trials.extend(manual::trials());
    trials.extend(formats::trials());
    trials.push(trial("order".to_owned(), order::test));
    trials.push(trial("layers".to_owned(), layers::test));
    trials.extend(packed::EXTENSIONS.map(|it| trial(format!("packed::{}", it.2), move || packed::test_extension(it))));
    trials.extend(loops::trials());
    for target in Target::ALL {
        trials.push(trial(format!("signatures::{}", target.name()), move || signatures::test(target)));
        let listed = Case::all("run", target, Level::O2).filter(|case| case.text.contains("digest.h"));
        trials.extend(listed.map(|case| trial(format!("listing::{}", case.name()), move || listing::test(&case))));
        let explained = Case::all("explain", target, Level::O2);
        trials.extend(explained.map(|case| trial(case.name(), move || explain::test(&case))));
        let checked = Case::all("debug", target, Level::O2).filter(|_| target == Target::Hexagon);
        trials.extend(checked.map(|case| trial(format!("{}::check", case.name()), move || debugger::check(&case))));
        for level in Level::ALL {
            if target != Target::Hexagon && level != Level::Os {
                trials
                    .push(trial(format!("packed::{}::{level:?}", target.name()), move || packed::test(target, level)));
            }
            let cases = |folder| Case::all(folder, target, level);
            trials.extend(cases("run").map(|case| trial(case.name(), move || run::test(&case))));
            trials.extend(cases("refuse").map(|case| trial(case.name(), move || refuse::test(&case))));
            for &debugger in Debugger::all_for(target, level) {
                let name = |case: &Case| format!("{}::{}", case.name(), debugger.name());
                trials.extend(cases("debug").map(|case| trial(name(&case), move || debugger.test(&case))));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: String, test: impl FnOnce() -> anyhow::Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| format!("{error:#}").into()))
}
