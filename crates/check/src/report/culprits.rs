//! What `--blame` has found, grouped by pass.

use serde::Serialize;

use super::{plural, short_path};

#[derive(Serialize)]
pub struct Culprit {
    /// `None` for the cases that no pass explains.
    pub pass: Option<String>,
    pub cases: Vec<Case>,
}

/// A value that is wrong or lost at a line, or a stop that is.
#[derive(Serialize)]
pub struct Case {
    pub file: String,
    pub line: u32,
    pub variable: Option<String>,
    pub problem: String,
    /// The pass's number among those that can be skipped, from 1.
    pub step: Option<usize>,
    /// It is less than `step` if the compiler fails at every step between them.
    pub first_step: Option<usize>,
    /// The function or loop that the pass ran on, if the compiler says.
    pub subject: Option<String>,
    /// The verdict one step before the first.
    pub before: Option<State>,
    /// If it was not right then, the number and name of the pass before which it was.
    pub lost_by: Option<(usize, String)>,
    /// Why the search did not finish. With neither this nor a step, only passes that cannot be skipped remain.
    pub failure: Option<String>,
    /// They build the program with the passes up to this one (for gcc, with all), and show the problem in gdb.
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Right,
    Wrong,
    Unavailable,
    Missed,
}

impl Culprit {
    pub(super) fn heading(&self) -> String {
        let pass = match &self.pass {
            Some(name) => format!("Pass `{name}`"),
            None if self.cases.iter().any(|case| case.failure.is_some()) => "No pass found".to_owned(),
            None => "No pass that can be skipped".to_owned(),
        };
        format!("{pass}: {}", plural(self.cases.len(), "finding"))
    }
}

impl Case {
    pub(super) fn heading(&self) -> String {
        format!("{}:{}: {}", short_path(&self.file), self.line, self.problem)
    }

    pub(super) fn verdict(&self) -> String {
        let (Some(step), Some(before)) = (self.step, self.before) else {
            return match &self.failure {
                Some(failure) => format!("The search did not finish: {}", failure.lines().next().unwrap_or_default()),
                None => "It is so with only the passes that cannot be skipped.".to_owned(),
            };
        };
        let subject = self.subject.as_ref().map(|subject| format!(", on {subject}")).unwrap_or_default();
        let before = ["right", "wrong", "unavailable", "missed"][before as usize];
        let lost = self.lost_by.as_ref().map(|(step, pass)| format!(", and right before step {step}, `{pass}`"));
        let steps = match self.first_step.filter(|&first| first < step) {
            Some(first) => format!("steps {first} to {step}, which the compiler cannot run apart"),
            None => format!("step {step}"),
        };
        format!("It comes with {steps}{subject}. It is {before} one step earlier{}.", lost.unwrap_or_default())
    }
}
