//! The answer, line by line. It is also the JSON.

use crate::Journal;
use crate::causes::{Cause, Causes};
use crate::instances::{Instance, Status, Survey};
use crate::journal::{History, Identity, Pass};
use crate::narrow::path_of;
use crate::places::Speller;
use body::Symbol;
use body::source::{File, Scope, Source};
use debug::{Account, Subject, Timeline};
use emit::Compiled;
use ir::{Error, Unit};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// How many names an error suggests.
const SUGGESTIONS: usize = 12;

#[derive(Serialize)]
pub struct Report {
    pub(crate) level: String,
    pub(crate) target: String,
    pub(crate) functions: Vec<Function>,
    #[serde(skip)]
    pub(crate) texts: BTreeMap<File, Text>,
    #[serde(skip)]
    pub(crate) is_of_one_variable: bool,
    /// By symbol, each function's name in the source.
    #[serde(skip)]
    pub(crate) names: FxHashMap<String, String>,
}

pub(crate) struct Text {
    pub name: String,
    /// Empty if the file cannot be read.
    pub lines: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Function {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub lines: Vec<Line>,
    #[serde(skip)]
    pub declared_in: Option<File>,
    #[serde(skip)]
    pub instances: Vec<Instance>,
    #[serde(skip)]
    pub parameters: Vec<String>,
}

/// A line at which an unoptimised build stops.
#[derive(Serialize)]
pub(crate) struct Line {
    pub file: String,
    pub line: u32,
    pub text: String,
    /// The addresses that a breakpoint on it gets.
    pub stops: Vec<Stop>,
    /// Why it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(skip)]
    pub key: (File, u32),
}

#[derive(Serialize)]
pub(crate) struct Stop {
    pub symbol: String,
    pub offset: u32,
    pub inlined_at: Vec<u32>,
    pub variables: Vec<Shown>,
}

#[derive(PartialEq, Serialize)]
pub(crate) struct Shown {
    pub name: String,
    pub declared: u32,
    #[serde(flatten)]
    pub status: Status,
}

/// A function's final code, and what lies behind its description.
pub struct Finished {
    pub(crate) function: mir::Function,
    pub(crate) account: Account,
}

impl Journal<'_> {
    /// `None` if the question is not about this function.
    pub fn finish(&self, subject: Subject, encoded: &mir::Encoded, timeline: &Timeline) -> Option<Finished> {
        let (source, records) = (&subject.unit.source, &subject.function.body.records);
        let mut functions = records.positions.values().map(|position| position.function).chain(subject.function.scope);
        let is_wanted = |piece| self.question.wants_variable(source, records.pieces[piece].variable);
        functions.any(|function| self.question.wants_function(source, function)).then(|| Finished {
            function: subject.function.clone(),
            account: debug::account(subject, encoded, timeline, &is_wanted),
        })
    }
}

impl Report {
    /// Each compiled function needs its listing. `level` is only shown.
    pub fn new(
        (unit, machine): (&Unit, &mir::Machine),
        level: &str,
        journal: Journal,
        compiled: &[Compiled],
        finished: Vec<Finished>,
    ) -> Result<Report, Error> {
        let (source, question) = (&unit.source, journal.question);
        let histories = journal.into_histories();
        let finished: FxHashMap<Symbol, Finished> = finished.into_iter().map(|it| (it.function.symbol, it)).collect();
        let mut instances = BTreeMap::<Scope, Vec<Instance>>::new();
        emit::probe(unit, compiled, |probe| {
            for Compiled { symbol, encoded, description } in compiled {
                let known = (finished.get(symbol), histories.get(symbol), description);
                let (Some(finished), Some(history), Some(description)) = known else { continue };
                let causes = Causes { speller: Speller { unit, machine }, finished, encoded, history };
                let found = Survey { question, causes, description, probe }.instances();
                found.into_iter().for_each(|instance| instances.entry(instance.function).or_default().push(instance));
            }
        })?;

        let (target, is_of_one_variable) = (format!("{:?}", unit.arch).to_lowercase(), question.variable.is_some());
        let target = target.replace("x64", "x86-64");
        let name = |(&symbol, it): (&Symbol, &Finished)| {
            Some((unit.symbols[symbol].name.clone(), source.qualified_name(it.function.scope?)))
        };
        let (names, (functions, texts)) = (finished.iter().filter_map(name).collect(), Default::default());
        let mut report = Report { level: level.into(), target, functions, texts, is_of_one_variable, names };
        let mut lines = BTreeMap::<Scope, BTreeMap<(File, u32), Vec<u32>>>::new();
        for &((function, index), position) in histories.values().flat_map(|history| &history.lines) {
            lines.entry(function).or_default().entry((position.file, position.line)).or_default().push(index);
        }
        let absences = Absences::new(&histories, &finished);
        for (function, lines) in lines.into_iter().filter(|entry| question.wants_function(source, entry.0)) {
            let mut instances = instances.remove(&function).unwrap_or_default();
            instances.sort_by_key(|instance| !instance.calls.is_empty());
            report.add(source, function, lines, instances, &absences);
        }
        report.functions.sort_by_key(|function| (function.declared_in, function.line));
        check_names(source, question).map(|()| report)
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }

    /// The files that could not be read, and so are not quoted.
    pub fn missing_files(&self) -> impl Iterator<Item = &str> {
        self.texts.values().filter(|text| text.lines.is_empty()).map(|text| text.name.as_str())
    }

    pub(crate) fn demangled<'a>(&'a self, symbol: &'a str) -> &'a str {
        self.names.get(symbol).map_or(symbol, String::as_str)
    }

    fn add(
        &mut self,
        source: &Source,
        function: Scope,
        lines: BTreeMap<(File, u32), Vec<u32>>,
        instances: Vec<Instance>,
        absences: &Absences,
    ) {
        let mut stops = FxHashMap::<(File, u32), Vec<Stop>>::default();
        for Instance { symbol, calls, code, lanes, .. } in &instances {
            for (position, instruction) in code.iter().enumerate().filter(|(_, it)| it.stop.is_some()) {
                let shown = |lane: &crate::instances::Lane| {
                    Some(Shown { name: lane.name.clone(), declared: lane.declared, status: lane.at(position)?.clone() })
                };
                let variables = lanes.iter().filter_map(shown).collect();
                let stop =
                    Stop { symbol: symbol.clone(), offset: instruction.offset, inlined_at: calls.clone(), variables };
                instruction
                    .line
                    .into_iter()
                    .zip([stop])
                    .for_each(|(line, stop)| stops.entry(line).or_default().push(stop));
            }
        }
        let declaration = &source.scopes[function].declaration;
        let file = declaration.file.map(|file| self.text(source, file).name.clone()).unwrap_or_default();
        let line = |(key, indices): ((File, u32), Vec<u32>)| {
            let (text, stops) = (self.text(source, key.0), stops.remove(&key).unwrap_or_default());
            let cause =
                indices.iter().min().filter(|_| stops.is_empty()).map(|&index| absences.cause((function, index)));
            Line { file: text.name.clone(), line: key.1, text: text.line(key.1).into(), stops, cause, key }
        };
        let lines = lines.into_iter().map(line).collect();
        let (name, declared_in) = (source.qualified_name(function), declaration.file);
        let variables = source.scopes[function].variables.iter().map(|&variable| &source.variables[variable]);
        let parameters = variables.filter(|it| it.parameter.is_some()).map(|it| it.declaration.name.clone()).collect();
        self.functions.push(Function { name, file, line: declaration.line, lines, declared_in, instances, parameters });
    }

    fn text(&mut self, source: &Source, file: File) -> &Text {
        self.texts.entry(file).or_insert_with(|| {
            let path = path_of(source, file);
            // A pipe or a device may never end.
            let bytes = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let lines = text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect();
            Text { name: String::from_utf8_lossy(&source.files[file].name).into_owned(), lines }
        })
    }
}

impl Text {
    pub fn line(&self, number: u32) -> &str {
        number.checked_sub(1).and_then(|index| self.lines.get(index as usize)).map_or("", String::as_str)
    }
}

/// What became of the stops that have no address, over all the copies of their function.
#[derive(Default)]
struct Absences {
    hidden: FxHashMap<Identity, Pass>,
    removed: FxHashMap<Identity, Pass>,
    in_final_code: FxHashSet<Identity>,
}

impl Absences {
    fn new(histories: &FxHashMap<Symbol, History>, finished: &FxHashMap<Symbol, Finished>) -> Absences {
        let mut this = Absences::default();
        for history in histories.values() {
            for (all, own) in [(&mut this.hidden, &history.hidden), (&mut this.removed, &history.removed)] {
                // A caller learns of a callee's hidden stops when it inlines it.
                let rank = |pass: &Pass| (pass.1 == "inline", *pass);
                for (&stop, &pass) in own {
                    all.entry(stop)
                        .and_modify(|known| *known = std::cmp::min_by_key(*known, pass, rank))
                        .or_insert(pass);
                }
            }
        }
        for body in finished.values().map(|finished| &finished.function.body) {
            let identity =
                |record| if let body::Record::Stop(stop) = record { Some(body.records.identity(stop)) } else { None };
            this.in_final_code.extend(body.placed_records().filter_map(identity));
        }
        this
    }

    fn cause(&self, stop: Identity) -> Cause {
        match (self.hidden.get(&stop), self.removed.get(&stop)) {
            (Some(pass), _) => Cause::new("merged", pass.1, "no address is reached exactly when the line is"),
            _ if self.in_final_code.contains(&stop) => {
                Cause::new("crowded", "place_stops", "no instruction is left over to be its address")
            }
            (_, Some(pass)) => Cause::new("unreachable", pass.1, "it can never run"),
            _ => Cause::new("unreachable", "prune", "the object does not need the function"),
        }
    }
}

fn check_names(source: &Source, question: crate::Question) -> Result<(), Error> {
    if source.unit.as_ref().is_none_or(|unit| !unit.has_variables) {
        return Err(Error::new("there is no debug information about variables: make the IR with `-g`"));
    }
    let functions = || source.scopes.keys().filter(|&scope| source.scopes[scope].function.is_some());
    if !functions().any(|function| question.wants_function(source, function)) {
        let names: Vec<String> = functions().map(|function| source.qualified_name(function)).collect();
        let note = "; clang leaves out a static or inline function that nothing uses";
        check_name("function", question.function, names.iter().map(String::as_str).collect(), note)?;
    }
    let locals = source.variables.values().map(|it| &it.declaration);
    let is_inside = |declaration: &&body::source::Declaration| {
        let function = declaration.scope.and_then(|scope| source.enclosing(scope).last());
        function.is_some_and(|function| question.wants_function(source, function))
    };
    let variables = locals.chain(source.globals.iter().map(|it| &it.declaration)).filter(is_inside);
    check_name("local variable", question.variable, variables.map(|it| it.name.as_str()).collect(), "")
}

fn check_name(what: &str, wanted: Option<&str>, names: BTreeSet<&str>, note: &str) -> Result<(), Error> {
    let Some(wanted) = wanted.filter(|wanted| !names.contains(wanted)) else { return Ok(()) };
    let mut names: Vec<&str> = names.into_iter().filter(|name| !name.is_empty()).collect();
    names.sort_by_key(|name| strsim::levenshtein(wanted, name));
    let known = match names.len() {
        0 => "there are none".to_owned(),
        1..=SUGGESTIONS => format!("there are {}", names.join(", ")),
        _ => format!("the nearest names are {}", names[..SUGGESTIONS / 2].join(", ")),
    };
    Err(Error::new(format!("there is no {what} `{wanted}` ({known}){note}")))
}
