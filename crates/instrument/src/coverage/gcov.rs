//! `--coverage`: counts how often each edge of the unoptimised code is taken, and describes the code for gcov.
//!
//! Each edge has a counter. Counting only those off a spanning tree would be faster, but gives wrong
//! counts to a function that `exit` or `longjmp` leaves.

use super::notes::{self, Graph, Node};
use crate::cursor::{Cursor, callee, exit_of};
use crate::symbols::Symbols;
use crate::{Gcov, Settings};
use cranelift_entity::SecondaryMap;
use ir::{Access, Attributes, Block, Build, Edge, Editor, Function, Linkage, Op, Symbol, SymbolKind};
use ir::{Type, Unit, Update};
use std::os::unix::ffi::OsStrExt;

/// What a counter counts.
#[derive(Clone, Copy)]
enum Event {
    Entry,
    Edge(Edge),
    Return(Block),
}

/// Gives the notes.
pub fn instrument(symbols: &mut Symbols, functions: &mut [Function], gcov: &Gcov, settings: &Settings) -> Vec<u8> {
    let counters = gcov.data_path.is_some().then(|| symbols.zeros("gcov.counters", 0, 8));
    let (mut graphs, mut counts, mut total) = (Vec::new(), Vec::new(), 0);
    for function in functions {
        let Some((graph, events)) = describe(symbols.unit, function) else { continue };
        if let Some(counters) = counters {
            let editor = &mut Editor::new(function);
            for (index, &event) in (total..).zip(&events) {
                count(editor, event, counters, index, settings.atomic_counters);
            }
            follow_processes(editor, symbols);
        }
        graphs.push(graph);
        counts.push(events.len() as u32);
        total += events.len() as u64;
    }
    let (notes, stamp) = notes::write(&graphs);
    if let (Some(counters), Some(path), 1..) = (counters, &gcov.data_path, total) {
        if let SymbolKind::Data { size, .. } = &mut symbols.unit.symbols[counters].kind {
            *size = 8 * total;
        }
        register(symbols, path.as_os_str().as_bytes(), stamp, counters, &counts);
    }
    notes
}

/// The graph, and the events of its arcs in order.
fn describe(unit: &Unit, function: &Function) -> Option<(Graph, Vec<Event>)> {
    let (source, data, code) = (&unit.source, &unit.symbols[function.symbol], &function.body.code);
    let scope = &source.scopes[function.scope?];
    let is_foreign = data.linkage == Linkage::AvailableExternally;
    if is_foreign || function.signature.attributes.contains(Attributes::NO_PROFILE) {
        return None;
    }
    let (file, line) = (scope.declaration.file?, scope.declaration.line);
    let is_artificial = scope.function.as_ref()?.is_artificial;
    let mut numbers = SecondaryMap::new();
    code.blocks().zip(notes::FIRST_BLOCK..).for_each(|(block, number)| numbers[block] = number);

    let mut blocks: Vec<Node> = (0..notes::FIRST_BLOCK).map(|_| Node::default()).collect();
    blocks[notes::ENTRY as usize].arcs.push(notes::FIRST_BLOCK);
    let (mut events, mut has_lines) = (vec![Event::Entry], false);
    for block in code.blocks() {
        let mut node = Node::default();
        for &edge in code.outgoing(block) {
            node.arcs.push(numbers[code.target(edge)]);
            events.push(Event::Edge(edge));
        }
        if code[code.terminator(block)].op == Op::Return {
            node.arcs.push(notes::EXIT);
            events.push(Event::Return(block));
        }
        let heading = (block == code.entry() && !is_artificial).then_some((file, line));
        let mut lines: Vec<_> = code.insts(block).filter_map(|inst| function.own_line(inst)).collect();
        has_lines |= !lines.is_empty();
        lines.splice(..0, heading);
        lines.dedup();
        for run in lines.chunk_by(|first, second| first.0 == second.0) {
            node.lines.push((source.files[run[0].0].name.clone(), run.iter().map(|line| line.1).collect()));
        }
        blocks.push(node);
    }
    let (name, file) = (data.name.clone(), source.files[file].name.clone());
    has_lines.then_some((Graph { name, file, line, is_artificial, blocks }, events))
}

fn count(editor: &mut Editor, event: Event, counters: Symbol, index: u64, is_atomic: bool) {
    let add = |cursor: &mut Cursor| {
        let (counter, one) = (cursor.address(counters, 8 * index), cursor.word(1));
        cursor.update(Update::Add, counter, one, is_atomic);
    };
    match event {
        Event::Entry => Cursor::at_entry(editor, add),
        Event::Return(block) => {
            let exit = exit_of(editor, block);
            add(&mut Cursor::before(editor, exit));
        }
        Event::Edge(edge) => match (editor.terminator(editor.source(edge)), editor.target(edge)) {
            (jump, _) if editor[jump].op == Op::Jump => add(&mut Cursor::before(editor, jump)),
            (_, target) if editor.incoming(target).len() == 1 => add(&mut Cursor::in_block(editor, target)),
            _ => {
                let middle = editor.split_edge(edge);
                add(&mut Cursor::in_block(editor, middle));
            }
        },
    }
}

/// A child must not count again what its parent did, and `exec` runs no handler that would write the counts.
fn follow_processes(editor: &mut Editor, symbols: &mut Symbols) {
    for call in editor.all_insts().collect::<Vec<_>>() {
        let Some(callee) = callee(editor, call) else { continue };
        match (&*symbols.unit.symbols[callee].name, editor.next(call)) {
            ("fork", _) => {
                let fork = Cursor::before(editor, call).address(symbols.routine("__gcov_fork"), 0);
                editor.replace_use(call, 0, fork);
            }
            ("execl" | "execle" | "execlp" | "execv" | "execvp" | "execve" | "execvpe", Some(next)) => {
                Cursor::before(editor, call).call(symbols.routine("llvm_writeout_files"), &[]);
                Cursor::before(editor, next).call(symbols.routine("llvm_reset_counters"), &[]);
            }
            _ => {}
        }
    }
}

/// Gives the run-time library a function that writes the counters, and one that clears them.
fn register(symbols: &mut Symbols, path: &[u8], stamp: u32, counters: Symbol, counts: &[u32]) {
    let mut size = 0;
    let write = symbols.define("__llvm_gcov_writeout", |cursor, symbols| {
        let (path, version, stamp) =
            (cursor.address(symbols.string(path), 0), cursor.int(notes::VERSION), cursor.int(stamp));
        cursor.call(symbols.routine("llvm_gcda_start_file"), &[path, version, stamp]);
        for (number, &count) in (0..).zip(counts) {
            let (number, args) = (cursor.int(number), [cursor.int(count), cursor.address(counters, size)]);
            cursor.call(symbols.routine("llvm_gcda_emit_function"), &[number, stamp, stamp]);
            cursor.call(symbols.routine("llvm_gcda_emit_arcs"), &args);
            size += 8 * u64::from(count);
        }
        cursor.call(symbols.routine("llvm_gcda_summary_info"), &[]);
        cursor.call(symbols.routine("llvm_gcda_end_file"), &[]);
    });
    let reset = symbols.define("__llvm_gcov_reset", |cursor, _| {
        let args = [cursor.address(counters, 0), cursor.constant(Type::I8, 0), cursor.word(size)];
        cursor.emit(Op::MemSet(Access::aligned(8)), Type::Void, &args);
    });
    let start = symbols.define("__llvm_gcov_init", |cursor, symbols| {
        let args = [write, reset].map(|function| cursor.address(function, 0));
        cursor.call(symbols.routine("llvm_gcov_init"), &args);
    });
    symbols.unit.constructors.push((0, start));
}
