//! Synthetic debug information, for testing that no pass depends on it: a line for every instruction and a variable
//! for every value. It adds no code, and [`strip`] removes it again.

use crate::form::Form;
use crate::source::dwarf::{DW_ATE_float, DW_ATE_unsigned, DW_LANG_C11};
use crate::source::{
    Declaration, Entry, EntryData, File, FileData, Scope, ScopeData, Source, Subprogram, Unit as SourceUnit,
    VariableData,
};
use crate::{Ghosts, Inst, Op, Type, Unit};
use body::{Instruction, PieceData, Position, Record, Records, Site, Stop};
use rustc_hash::FxHashMap;

/// Removes all debug information. Anchors and `keep`s are code, and stay.
pub fn strip<F: Form>(unit: &mut Unit, functions: &mut [F]) {
    unit.source = Source::default();
    for function in functions {
        let parts = function.parts_mut();
        (parts.body.records, *parts.ghosts, *parts.scope) = (Records::default(), Ghosts::default(), None);
        let code = &mut parts.body.code;
        code.all_insts().collect::<Vec<_>>().into_iter().for_each(|inst| F::set_loc(&mut code[inst], None));
    }
}

/// Replaces whatever debug information there is.
pub fn debugify<F: Form>(unit: &mut Unit, functions: &mut [F]) {
    strip(unit, functions);
    let Unit { source, source_name, symbols, .. } = unit;
    let file = source.files.push(FileData { name: source_name.clone().into(), directory: ".".into(), md5: None });
    let producer = "debugify".to_owned();
    source.unit = Some(SourceUnit {
        file,
        producer,
        language: DW_LANG_C11.0,
        dwarf_version: 5,
        has_variables: true,
        retained_types: Vec::new(),
        imports: Vec::new(),
    });
    let mut describer = Describer { source, file, line: 0, types: FxHashMap::default() };
    for function in functions {
        describer.describe(&symbols[function.parts().symbol].name, function);
    }
}

struct Describer<'a> {
    source: &'a mut Source,
    file: File,
    line: u32,
    types: FxHashMap<Type, Entry>,
}

impl Describer<'_> {
    fn describe<F: Form>(&mut self, name: &str, function: &mut F) {
        let scope = self.add_function(name);
        *function.parts_mut().scope = Some(scope);
        let insts: Vec<_> = function.parts().body.code.all_insts().collect();
        // A value is bound before the next instruction that can have records, and so before that one's stop.
        let mut unbound = Vec::new();
        for (inst, index) in insts.into_iter().zip(0..) {
            self.line += 1;
            let results = function.results(inst);
            for &(value, ty) in &results {
                if function.meaning(value).is_none() {
                    function.parts_mut().ghosts.define(value, Inst::new(Op::Unknown, ty, &[]));
                }
            }
            let is_result =
                |&(value, _): &(_, _)| function.meaning(value).is_some_and(|i| matches!(i.op, Op::Result(_)));
            let continues_call = results.iter().any(is_result);
            let body = function.parts_mut().body;
            let position =
                Position { file: self.file, line: self.line, column: 1, scope, function: scope, inlined_at: None };
            let loc = body.records.positions.push(position);
            F::set_loc(&mut body.code[inst], Some(loc));
            if !body.code[inst].is_phi() && !continues_call {
                unbound.drain(..).for_each(|record| body.records.push(Site::Before(inst), record));
                body.records.push(Site::Before(inst), Record::Stop(Stop { loc, index, leads: true }));
            }
            for (value, ty) in results.into_iter().filter(|_| !F::is_terminator(&body.code[inst])) {
                let piece = self.add_variable(value.to_string(), ty, scope);
                unbound.push(Record::Bind(body.records.pieces.push(piece), Some(value)));
            }
        }
    }

    fn declaration(&self, name: String, scope: Option<Scope>) -> Declaration {
        Declaration { name, file: Some(self.file), line: self.line, scope, parent: None }
    }

    fn add_function(&mut self, name: &str) -> Scope {
        self.line += 1;
        let function = Some(Subprogram { body_line: self.line, is_external: true, ..Subprogram::default() });
        let declaration = self.declaration(name.to_owned(), None);
        self.source.scopes.push(ScopeData {
            declaration,
            function,
            variables: Vec::new(),
            labels: Vec::new(),
            is_visible: true,
        })
    }

    fn add_variable(&mut self, name: String, ty: Type, scope: Scope) -> PieceData {
        let described = *self.types.entry(ty).or_insert_with(|| {
            let encoding = if ty.is_float() { DW_ATE_float } else { DW_ATE_unsigned };
            self.source.entries.push(EntryData::base_type(ty.to_string(), ty.bytes().into(), encoding))
        });
        let declaration = self.declaration(name, Some(scope));
        let data = VariableData { declaration, ty: Some(described), parameter: None, is_artificial: false };
        let variable = self.source.variables.push(data);
        self.source.scopes[scope].variables.push(variable);
        PieceData { variable, inlined_at: None, offset: 0, size: ty.bytes(), home: None, indirect: false }
    }
}
