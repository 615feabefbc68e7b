//! The report as one self-contained page: the source, the machine code, and a lane for each variable.
//!
//! All text from the program is escaped by `maud`. The script reads it back from the page, and never as markup.

use crate::instances::{Instance, Lane};
use crate::places::Kind;
use crate::report::{Function, Report};
use body::source::File;
use cranelift_entity::EntityRef;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use std::collections::BTreeMap;

impl Report {
    pub fn html(&self) -> String {
        let title = if let [only] = &self.functions[..] { &only.name } else { "candor explain" };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        select #choice aria-label="Function" {
                            @for (function, instance) in self.views() { option { (heading(self, function, instance)) } }
                        }
                        span { "at " (self.level) " for " (self.target) }
                        ul.legend {
                            @for kind in Kind::ALL { li class=(kind.name()) { (kind.name()) } }
                            li.unassigned { "unassigned" }
                        }
                    }
                    @for (index, (function, instance)) in self.views().enumerate() {
                        main hidden[index > 0] { (self.source(function)) (code(instance)) }
                    }
                    footer #detail { "Point at a line, an instruction or a lane. Click to hold it, and again to let go." }
                    script { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        page.into_string()
    }

    /// A function that left no code has one view all the same.
    fn views(&self) -> impl Iterator<Item = (&Function, Option<&Instance>)> {
        self.functions.iter().flat_map(|function| {
            (0..function.instances.len().max(1)).map(move |index| (function, function.instances.get(index)))
        })
    }

    fn source(&self, function: &Function) -> Markup {
        let lines: BTreeMap<_, _> = function.lines.iter().map(|line| (line.key, line)).collect();
        let mut extents = BTreeMap::<File, (u32, u32)>::new();
        for (file, line) in lines.keys().copied().chain(function.declared_in.map(|file| (file, function.line))) {
            extents.entry(file).and_modify(|it| *it = (it.0.min(line), it.1.max(line))).or_insert((line, line));
        }
        html! {
            section.source {
                @for (&file, &(first, last)) in &extents {
                    @let text = &self.texts[&file];
                    h2 { (text.name) }
                    // A `#line` directive can name lines that the file lacks.
                    @let end = (last + 1).min(text.lines.len() as u32 + 1).max(first);
                    @let beyond = lines.range((file, end)..=(file, u32::MAX)).map(|entry| entry.0.1);
                    @for number in (first..end).chain(beyond) {
                        @let line = lines.get(&(file, number));
                        @let cause = line.and_then(|line| line.cause.as_ref());
                        p.stop[line.is_some() && cause.is_none()].lost[cause.is_some()] data-line=(key((file, number)))
                            title=[cause.map(|cause| format!("no stop: {} [{}]", cause.text, cause.pass))] {
                            i { (number) } (text.line(number))
                        }
                    }
                }
            }
        }
    }
}

fn heading(report: &Report, function: &Function, instance: Option<&Instance>) -> String {
    match instance.and_then(|instance| Some((report.demangled(&instance.symbol), instance.calls.first()?))) {
        Some((symbol, line)) => format!("{}, inlined into {symbol} at line {line}", function.name),
        None => function.name.clone(),
    }
}

fn key((file, line): (File, u32)) -> String {
    format!("{}:{line}", file.index())
}

fn code(instance: Option<&Instance>) -> Markup {
    let Some(Instance { code, lanes, .. }) = instance else {
        return html! { section.code { div.instructions { h2 { "No code is left of this function." } } } };
    };
    html! {
        section.code {
            div.instructions {
                h2 { "offset, line and instruction" }
                @for it in code {
                    p.stop[it.stop.is_some()].block[it.label.is_some()] data-line=[it.line.map(key)] data-offset=(it.offset) {
                        i { "+" (it.offset) } i { @if let Some((_, line)) = it.line { (line) } }
                        @if let Some(label) = &it.label { b { (label) " " } }
                        (it.text)
                    }
                }
            }
            @for each in lanes { (lane(each, code.len())) }
        }
    }
}

fn lane(lane: &Lane, rows: usize) -> Markup {
    html! {
        div.lane style={ "--rows:" (rows) } {
            h2 title={ (lane.name) ", declared at line " (lane.declared) } { (lane.name) }
            @for (range, status) in &lane.stretches {
                @let cause = status.cause.as_ref();
                @let is_unassigned = cause.is_some_and(|cause| cause.reason == "unassigned");
                p class=(if is_unassigned { "unassigned" } else { status.kind.name() })
                    style={ "--from:" (range.start) ";--to:" (range.end) } data-kind=(status.kind.name())
                    data-detail=(status.detail()) data-culprit=[cause.and_then(|cause| cause.instruction)] {
                    span { (status.location.as_deref().or(cause.map(|cause| cause.pass).filter(|_| !is_unassigned)).unwrap_or_default()) }
                }
            }
        }
    }
}
