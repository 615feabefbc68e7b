//! A small x86-64 program that tests put together byte by byte.

use body::source::*;
use candor_emit::{Compiled, Options};
use debug::{Description, Location, Region, RegionKind, Row, Whereabouts};
use ir::{Arch, Contents, Relocatable, Symbol, SymbolData, SymbolKind};
use std::ops::Range;
use std::process::Command;
use tempfile::TempDir;

pub const RET: u8 = 0xc3;
pub const NOP: u8 = 0x90;
pub const DEBUG: Options = Options {
    debug_info: true,
    split_file: None,
    function_sections: false,
    data_sections: false,
    keeps_variables: false,
};

pub struct Program {
    pub unit: ir::Unit,
    pub functions: Vec<Compiled>,
    file: File,
    pub folder: TempDir,
}

impl Program {
    pub fn new(dwarf_version: u16) -> Program {
        let mut source = Source::default();
        let file = source.files.push(FileData { name: b"made.c".to_vec(), directory: b"/".to_vec(), md5: None });
        let (producer, language) = ("a test".to_owned(), gimli::DW_LANG_C11.0);
        source.unit = Some(Unit {
            file,
            producer,
            language,
            dwarf_version,
            has_variables: true,
            retained_types: Vec::new(),
            imports: Vec::new(),
        });
        let unit = ir::Unit {
            source_name: "made.c".to_owned(),
            arch: Arch::X64,
            routines: Vec::new(),
            relocatable: Relocatable::Executable,
            symbols: Default::default(),
            constructors: Vec::new(),
            destructors: Vec::new(),
            asm: String::new(),
            marks_branch_targets: false,
            protects_returns: false,
            suits_guarded_stack: false,
            avoids_plt: false,
            aliasing: Default::default(),
            source,
        };
        Program { unit, functions: Vec::new(), file, folder: TempDir::new().unwrap() }
    }

    pub fn symbol(&mut self, name: &str, kind: SymbolKind) -> Symbol {
        self.unit.symbols.push(SymbolData { kind, is_local: true, ..SymbolData::external_function(name) })
    }

    pub fn data(&mut self, name: &str, size: u64, contents: Contents) -> Symbol {
        self.symbol(name, SymbolKind::Data { size, is_constant: false, contents: Some(contents) })
    }

    fn declaration(&self, name: &str) -> Declaration {
        Declaration { name: name.to_owned(), file: Some(self.file), line: 1, ..Declaration::default() }
    }

    /// Adds a function with a stop at each (offset, line).
    pub fn function(&mut self, name: &str, code: Vec<u8>, stops: &[(u32, u32)]) -> Symbol {
        let symbol = self.symbol(name, SymbolKind::Function);
        let function = Subprogram { body_line: 1, is_external: true, ..Subprogram::default() };
        let declaration = self.declaration(name);
        let scope =
            ScopeData { declaration, function: Some(function), variables: vec![], labels: vec![], is_visible: true };
        let scope = self.unit.source.scopes.push(scope);
        let row = |&(offset, line): &(u32, u32)| Row {
            offset,
            file: self.file,
            line,
            column: 0,
            is_stop: true,
            ends_prologue: offset == 0,
        };
        let regions = vec![region(RegionKind::Function(scope), None, 0..code.len() as u32)];
        let description = Some(Description { rows: stops.iter().map(row).collect(), regions, calls: Vec::new() });
        self.functions.push(Compiled { symbol, encoded: mir::Encoded { code, ..Default::default() }, description });
        symbol
    }

    pub fn last(&mut self) -> &mut Compiled {
        self.functions.last_mut().unwrap()
    }

    pub fn description(&mut self) -> &mut Description {
        self.last().description.as_mut().unwrap()
    }

    /// Gives the last function an unsigned variable.
    pub fn variable(&mut self, name: &str, bytes: u32, location: Location) {
        let ty = EntryData::base_type(format!("u{bytes}"), bytes.into(), gimli::DW_ATE_unsigned);
        let ty = Some(self.unit.source.entries.push(ty));
        let data = VariableData { declaration: self.declaration(name), ty, parameter: None, is_artificial: false };
        let variable = self.unit.source.variables.push(data);
        let region = &mut self.description().regions[0];
        region.variables.push((variable, Whereabouts::Ranges(vec![(region.ranges[0].clone(), location)])));
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), contents).unwrap();
    }

    /// Makes `a.out`, with DWARF that verifies.
    pub fn link(&self) {
        self.write("made.o", candor_emit::object(&self.unit, &self.functions, DEBUG).unwrap());
        self.run("gcc", &["made.o"]);
        self.run("llvm-dwarfdump-22", &["--verify", "a.out"]);
    }

    pub fn run(&self, tool: &str, arguments: &[&str]) -> String {
        let output = Command::new(tool).args(arguments).current_dir(&self.folder).output().expect(tool);
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{tool} failed:\n{text}");
        text
    }

    pub fn gdb(&self, commands: &[&str]) -> String {
        self.write("commands", commands.join("\n"));
        self.run("gdb", &["-nx", "-batch", "-x", "commands", "a.out"])
    }

    pub fn lldb(&self, commands: &[&str]) -> String {
        self.write("commands", commands.join("\n"));
        self.run("lldb-22", &["-x", "-b", "-O", "settings set target.disable-aslr false", "-s", "commands", "a.out"])
    }
}

pub fn region(kind: RegionKind, parent: Option<usize>, range: Range<u32>) -> Region {
    Region { kind, parent, ranges: vec![range], variables: Vec::new(), labels: Vec::new() }
}
