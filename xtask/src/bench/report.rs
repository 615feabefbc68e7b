//! The measurements as Markdown tables, and as a chart of run time against values shown.

use super::languages::Compiler;
use super::{Figures, Verdicts};
use crate::shell::{CLANG, output};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

const START: &str = "<!-- cargo xtask bench writes from here -->\n";
const END: &str = "<!-- to here -->\n";

type Metric = (&'static str, fn(&Figures) -> &[f64]);

const RUN_TIME: Metric = ("Run time", |figures| &figures.run_time);
const COMPILE_TIME: Metric = ("Compile time", |figures| &figures.compile_time);
const METRICS: [Metric; 4] = [
    COMPILE_TIME,
    ("Peak memory", |figures| &figures.peak_memory),
    RUN_TIME,
    ("Code size", |figures| &figures.code_size),
];

pub struct Report<'a> {
    pub compilers: &'a [Compiler],
    /// For each program, the figures of each compiler.
    pub results: &'a [(&'a str, Vec<Figures>)],
}

/// A ratio to the first compiler, in each round.
struct Ratio(Vec<f64>);

impl Ratio {
    fn new(rounds: impl Iterator<Item = f64>) -> Ratio {
        let mut rounds: Vec<f64> = rounds.collect();
        rounds.sort_by(f64::total_cmp);
        Ratio(rounds)
    }

    fn median(&self) -> f64 {
        self.0[self.0.len() / 2].midpoint(self.0[(self.0.len() - 1) / 2])
    }

    /// With half the range, unless that rounds to nothing.
    fn text(&self) -> String {
        match (self.0[self.0.len() - 1] - self.0[0]) / 2.0 {
            ..0.005 => format!("{:.2}", self.median()),
            spread => format!("{:.2} ±{spread:.2}", self.median()),
        }
    }
}

impl Report<'_> {
    /// The geometric mean over these programs.
    fn ratio(programs: &[(&str, Vec<Figures>)], compiler: usize, (_, metric): Metric) -> Ratio {
        Ratio::new((0..metric(&programs[0].1[0]).len()).map(|round| {
            let ratios = programs.iter().map(|(_, all)| metric(&all[compiler])[round] / metric(&all[0])[round]);
            (ratios.map(f64::ln).sum::<f64>() / programs.len() as f64).exp()
        }))
    }

    fn mean(&self, compiler: usize, metric: Metric) -> Ratio {
        Self::ratio(self.results, compiler, metric)
    }

    /// The share of right values in per cent, and the number of wrong ones.
    fn shown(&self, compiler: usize) -> Option<(f64, u64)> {
        let all = self.results.iter().filter_map(|(_, figures)| figures[compiler].verdicts);
        let sum = all.reduce(|a, b| Verdicts {
            right: a.right + b.right,
            wrong: a.wrong + b.wrong,
            total: a.total + b.total,
        })?;
        Some((100.0 * sum.right as f64 / sum.total as f64, sum.wrong))
    }

    fn table(&self, heading: &[&str], cells: impl Fn(usize) -> Vec<String>) -> String {
        let mut text = format!("| {} |\n| --- |{}\n", heading.join(" | "), " ---: |".repeat(heading.len() - 1));
        for (index, Compiler { name, level, .. }) in self.compilers.iter().enumerate() {
            text += &format!("| {name} `{level}` | {} |\n", cells(index).join(" | "));
        }
        text
    }

    pub fn tables(&self) -> String {
        let heading = [&[""][..], &METRICS.map(|metric| metric.0), &["Values right", "Values wrong"]].concat();
        let mut text = self.table(&heading, |compiler| {
            // Rounded down, so that only all is 100%.
            let cells =
                |(right, wrong): (f64, u64)| [format!("{:.1}%", (right * 10.0).floor() / 10.0), wrong.to_string()];
            let verdicts = self.shown(compiler).map(cells).unwrap_or_default();
            METRICS.iter().map(|&metric| self.mean(compiler, metric).text()).chain(verdicts).collect()
        });
        for metric in [RUN_TIME, COMPILE_TIME] {
            let heading: Vec<&str> = [metric.0].into_iter().chain(self.results.iter().map(|result| result.0)).collect();
            text += "\n";
            text += &self.table(&heading, |index| {
                self.results.chunks(1).map(|one| Self::ratio(one, index, metric).text()).collect()
            });
        }
        text
    }

    pub fn chart(&self) -> String {
        let times: Vec<f64> =
            (0..self.compilers.len()).map(|compiler| self.mean(compiler, RUN_TIME).median()).collect();
        // Each tick is twice the one before, from a half on.
        let ticks = (times.iter().copied().fold(1.0, f64::max).log2() + 1.1).ceil() as i32;
        let x = |time: f64| 70.0 + 610.0 * (time.log2() + 1.0) / f64::from(ticks);
        let y = |share: f64| 330.0 - 3.0 * share;
        let label = |x: f64, y: f64, anchor: &str, colour: &str, text: &str| {
            let halo = "stroke='white' stroke-width='4' paint-order='stroke'";
            format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}' fill='{colour}' {halo}>{text}</text>\n")
        };
        let mut svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 720 385' width='720' \
                       font-family='sans-serif' font-size='13'>\n<rect width='720' height='385' fill='white'/>\n"
            .to_owned();
        for share in [0.0, 25.0, 50.0, 75.0, 100.0] {
            svg += &format!("<path d='M70 {:.0}h610' stroke='#e2e2e2'/>\n", y(share));
            svg += &label(62.0, y(share) + 4.0, "end", "#555", &format!("{share}%"));
        }
        for time in (0..=ticks).map(|tick| 2f64.powi(tick - 1)) {
            svg += &label(x(time), 350.0, "middle", "#555", &format!("{time}×"));
        }
        let Compiler { name, level, .. } = &self.compilers[0];
        svg += &label(375.0, 374.0, "middle", "#222", &format!("Run time against {name} {level} (left is faster)"));
        svg += "<text transform='translate(16 180) rotate(-90)' text-anchor='middle'>Values shown rightly</text>\n";
        let mut points: Vec<_> = (0..times.len()).filter_map(|index| Some((index, self.shown(index)?))).collect();
        points.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        let mut labels: Vec<(f64, f64)> = Vec::new();
        for (index, (share, wrong)) in points {
            let Compiler { name, level, .. } = &self.compilers[index];
            let (x, y, colour) = (x(times[index]), y(share), if *name == "Candor" { "#0b6bcb" } else { "#666" });
            svg += &format!("<circle cx='{x:.0}' cy='{y:.0}' r='5' fill='{colour}'/>\n");
            // Each label goes below those that it would cover.
            let near = labels.iter().filter(|other| (other.0 - x).abs() < 170.0);
            let height = near.fold(y + 4.0, |height, other| height.max(other.1 + 15.0));
            let (side, anchor) = if x > 520.0 { (x - 10.0, "end") } else { (x + 10.0, "start") };
            svg += &label(side, height, anchor, colour, &format!("{name} {level}: {wrong} wrong"));
            labels.push((x, height));
        }
        svg + "</svg>\n"
    }
}

pub fn setting() -> Result<String> {
    let processors = std::fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    let clang = output(Command::new(CLANG).arg("-dumpversion"))?;
    let gcc = output(Command::new("gcc").arg("-dumpfullversion"))?;
    let rustc = output(Command::new("rustc").arg("--version"))?;
    let rustc = rustc.split(" (").next().unwrap_or_default();
    let (cores, model) = (std::thread::available_parallelism()?, model.unwrap_or(std::env::consts::ARCH));
    Ok(format!("Measured on {cores} cores of {model}, with clang {}, gcc {} and {rustc}.\n", clang.trim(), gcc.trim()))
}

pub fn replace_tables(page: &Path, tables: &str) -> Result<()> {
    let text = std::fs::read_to_string(page)?;
    let parts = text.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.with_context(|| format!("{} has no place for the tables", page.display()))?;
    Ok(std::fs::write(page, [before, START, tables, END, after].concat())?)
}
