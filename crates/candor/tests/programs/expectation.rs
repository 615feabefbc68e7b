//! Reads comments such as `//= i is 0, 1, 2; always caller n is 5`, which hold before their line runs.

use crate::case::Case;
use anyhow::{Context, Result, ensure};

/// What must hold at the first hits of a line.
pub struct Watch {
    pub line: usize,
    pub expectations: Vec<Expectation>,
}

pub struct Expectation {
    pub expression: String,
    /// One for each hit, in order.
    pub values: Vec<String>,
    /// How many calls out from the stop.
    pub frame: usize,
    /// It must be shown at `-O2` too.
    pub is_always_shown: bool,
}

impl Watch {
    pub fn all(case: &Case, debugger: &str) -> Result<Vec<Watch>> {
        let marked = (1..).zip(case.text.lines()).filter_map(|(line, text)| Some((line, text.split_once("//=")?.1)));
        let watch = |(line, text): (usize, &str)| {
            let own = text.split(';').filter_map(|it| match it.trim().split_once(": ") {
                Some((name, rest)) => (name == debugger).then_some(rest),
                None => Some(it),
            });
            let expectations = own.map(Expectation::parse).collect::<Result<_>>();
            Ok(Watch { line, expectations: expectations.with_context(|| format!("line {line}"))? })
        };
        let watches = marked.map(watch).collect::<Result<Vec<_>>>()?;
        let mut expectations = watches.iter().flat_map(|watch| &watch.expectations);
        ensure!(
            expectations.any(|expectation| expectation.is_always_shown || !case.level.may_hide()),
            "the test would pass with every stop lost: it needs a `//=` comment, and above -Og a `//= always`"
        );
        Ok(watches)
    }

    pub fn hits(&self) -> usize {
        self.expectations.iter().map(|expectation| expectation.values.len()).max().unwrap_or(0)
    }

    /// Each expectation that speaks of this hit, with its value.
    pub fn at(&self, hit: usize) -> impl Iterator<Item = (&Expectation, &str)> {
        self.expectations.iter().filter_map(move |expectation| Some((expectation, &expectation.values.get(hit)?[..])))
    }
}

impl Expectation {
    fn parse(text: &str) -> Result<Expectation> {
        let (subject, values) = text.trim().split_once(" is ").context("expected `EXPRESSION is VALUE, ...`")?;
        let is_always_shown = subject.starts_with("always ");
        let subject = subject.trim_start_matches("always ");
        let expression = subject.trim_start_matches("caller ");
        Ok(Expectation {
            expression: expression.to_owned(),
            values: values.split(", ").map(str::to_owned).collect(),
            frame: (subject.len() - expression.len()) / "caller ".len(),
            is_always_shown,
        })
    }
}
