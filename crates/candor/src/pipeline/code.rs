//! A module in any of the forms that `candor opt` and `candor verify` read.

use super::{Function, Program, instruction_set, read_llvm, target};
use ir::debugify::{debugify, strip};
use ir::text::Lines;
use ir::verify::{Finding, Report};
use ir::{Error, Module, Unit};
use mir::Machine;
use rayon::prelude::*;
use std::path::Path;

pub enum Code {
    Ir(Module),
    Machine(Unit, Vec<mir::Function>, &'static Machine),
}

pub fn is_llvm(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ll")
}

/// A verifier's finding, on the line of the text that it is about.
pub fn locate(Finding { place, source, message }: Finding, lines: &Lines) -> Error {
    Error { line: place.and_then(|place| lines.get(&place).copied()), source, message }
}

pub fn in_file(path: &Path, Error { line, source, message }: &Error) -> anyhow::Error {
    driver::files::located(path, *line, source.as_ref().map(|(file, line)| (file.as_str(), *line)), message)
}

impl Code {
    /// The file's extension tells its form.
    pub fn parse(path: &Path, text: &[u8], options: llvm::Options) -> Result<(Code, Lines), Error> {
        if is_llvm(path) {
            let mut module = read_llvm(text, options)?;
            if !options.verify_only {
                instrument::before_optimiser(&mut module, &Default::default())?;
            }
            return Ok((Code::Ir(module), Lines::default()));
        }
        let text = String::from_utf8_lossy(text);
        let instructions = |arch| instruction_set(arch).instructions();
        if path.extension().is_none_or(|extension| extension != "mir") {
            return ir::text::parse_with(&text, instructions).map(|(module, lines)| (Code::Ir(module), lines));
        }
        let (unit, functions, lines) =
            mir::text::parse(&text, |arch| Some(target(arch).ok()?.machine()), instructions)?;
        let machine = target(unit.arch)?.machine();
        Ok((Code::Machine(unit, functions, machine), lines))
    }

    pub fn from_program(Program { unit, functions }: Program) -> Result<Code, Error> {
        let (mut high, mut low) = (Vec::new(), Vec::new());
        for function in functions {
            match function {
                Function::Ir(function) => high.push(function),
                Function::Machine(function) => low.push(function),
            }
        }
        if low.is_empty() {
            return Ok(Code::Ir(Module { unit, functions: high }));
        }
        let machine = target(unit.arch)?.machine();
        Ok(Code::Machine(unit, low, machine))
    }

    pub fn into_program(self) -> Program {
        match self {
            Code::Ir(module) => module.into(),
            Code::Machine(unit, functions, _) => {
                Program { unit, functions: functions.into_iter().map(Function::Machine).collect() }
            }
        }
    }

    pub fn print(&self) -> String {
        match self {
            Code::Ir(module) => ir::text::print(module),
            Code::Machine(unit, functions, machine) => mir::text::print(unit, functions, machine),
        }
    }

    /// Functions are checked only against a sound unit.
    pub fn verify(&self) -> Report {
        let (Code::Ir(Module { unit, .. }) | Code::Machine(unit, ..)) = self;
        let report = ir::verify::unit(unit);
        let reports: Vec<Report> = match self {
            _ if !report.errors.is_empty() => vec![report],
            Code::Ir(module) => module.functions.par_iter().map(|each| ir::verify::function(unit, each)).collect(),
            Code::Machine(_, functions, machine) => {
                functions.par_iter().map(|each| mir::verify(unit, each, machine)).collect()
            }
        };
        reports.into_iter().collect()
    }

    pub fn debugify(&mut self) {
        match self {
            Code::Ir(Module { unit, functions }) => debugify(unit, functions),
            Code::Machine(unit, functions, _) => debugify(unit, functions),
        }
    }

    pub fn strip(&mut self) {
        match self {
            Code::Ir(Module { unit, functions }) => strip(unit, functions),
            Code::Machine(unit, functions, _) => strip(unit, functions),
        }
    }
}
