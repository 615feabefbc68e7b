//! SanitizerCoverage, by which libFuzzer and other fuzzers steer: a counter or a call on each edge, and a call for each
//! comparison. It runs after inlining, so that an inlined call has counters of its own.

use crate::cursor::{Cursor, WORD, callee};
use crate::symbols::{Symbols, Table};
use crate::{EdgeCoverage, Granularity};
use body::Likelihood;
use ir::{Attributes, Binary, Block, Build, Condition, Conversion, Editor, Flags, Function, Inst, Op};
use ir::{Symbol, SymbolData, SymbolKind, ThreadModel, Type, Update, Value};

/// After AddressSanitizer's constructor.
const PRIORITY: u32 = 2;

/// An array with an element for each point. Each kind is in a section of its own, in the same order.
#[derive(Clone, Copy, PartialEq)]
enum Array {
    Guards,
    Counters,
    Flags,
}

impl Array {
    /// The section, the name of the kind among the library's routines, and the size of an element.
    fn facts(self) -> (&'static str, &'static str, u32) {
        match self {
            Array::Guards => ("__sancov_guards", "trace_pc_guard", 4),
            Array::Counters => ("__sancov_cntrs", "8bit_counters", 1),
            Array::Flags => ("__sancov_bools", "bool_flag", 1),
        }
    }
}

const PC_SECTION: &str = "__sancov_pcs";

pub fn instrument(symbols: &mut Symbols, functions: &mut [Function], coverage: &EdgeCoverage) {
    let wanted = [coverage.trace_pc_guard, coverage.inline_8bit_counters, coverage.inline_bool_flag];
    let arrays = [Array::Guards, Array::Counters, Array::Flags].into_iter().zip(wanted);
    let arrays: Vec<Array> = arrays.filter_map(|(array, is_wanted)| is_wanted.then_some(array)).collect();
    let mut has_points = false;
    for function in functions {
        // A program may define the routines that are called here.
        let is_exempt =
            function.signature.attributes.intersects(Attributes::NO_SANITIZERS | Attributes::NO_EDGE_COVERAGE)
                || symbols.unit.symbols[function.symbol].name.starts_with("__sanitizer_");
        if is_exempt {
            continue;
        }
        let editor = &mut Editor::new(function);
        let is_leaf = !editor.all_insts().any(|inst| editor[inst].op == Op::Call);
        let blocks = points(editor, coverage);
        for inst in editor.blocks().flat_map(|block| up_to_invoke(editor, block)).collect::<Vec<_>>() {
            trace_operands(&mut Cursor::before(editor, inst), symbols, inst, coverage);
        }
        if coverage.pc_table {
            list_addresses(editor, symbols, &blocks);
        }
        mark_points(editor, symbols, &blocks, &arrays, coverage);
        if coverage.stack_depth && !is_leaf {
            Cursor::at_entry(editor, |cursor| note_depth(cursor, symbols));
        }
        has_points = true;
    }
    for &array in arrays.iter().filter(|_| has_points) {
        register(symbols, array, coverage.pc_table && arrays.last() == Some(&array));
    }
}

/// The blocks to mark, the entry first. The entry and the targets of branches imply all the rest.
fn points(editor: &mut Editor, coverage: &EdgeCoverage) -> Vec<Block> {
    if coverage.granularity == Granularity::Edge {
        let choices =
            editor.blocks().filter(|&block| matches!(editor[editor.terminator(block)].op, Op::Branch | Op::Switch));
        let edges = choices.flat_map(|block| editor.outgoing(block).iter().copied());
        for edge in edges.filter(|&edge| editor.incoming(editor.target(edge)).len() > 1).collect::<Vec<_>>() {
            editor.split_edge(edge);
        }
    }
    let is_choice = |edge| match editor.outgoing(editor.source(edge)) {
        &[returns, _] if ir::invoke_in(editor, editor.source(edge)).is_some() => edge != returns,
        edges => edges.len() > 1,
    };
    let is_point = |&block: &Block| match coverage.granularity {
        _ if block == editor.entry() => true,
        _ if editor[editor.first_after_phis(block)].op == Op::Unreachable => false,
        Granularity::Function => false,
        _ => coverage.no_prune || editor.incoming(block).iter().any(|&edge| is_choice(edge)),
    };
    editor.blocks().filter(is_point).collect()
}

/// No call may follow an invoke in its block.
fn up_to_invoke(code: &ir::Code, block: Block) -> impl Iterator<Item = Value> {
    let end = ir::invoke_in(code, block).and_then(|invoke| code.next(invoke));
    code.insts(block).take_while(move |&inst| Some(inst) != end)
}

/// The linker drops a function's arrays with the function.
fn publish(symbols: &mut Symbols, array: Symbol, section: &str, function: Symbol) {
    symbols.publish(array, section);
    symbols.unit.symbols[array].comdat = symbols.unit.symbols[function].comdat.clone();
}

/// The address of each point, and whether it is a function's entry.
fn list_addresses(editor: &mut Editor, symbols: &mut Symbols, blocks: &[Block]) {
    let function = editor.symbol();
    let mut table = Table::default().address(function).word(1);
    for &block in &blocks[1..] {
        let label = editor.label(block).unwrap_or_else(|| symbols.private("sancov.label", SymbolKind::Label(function)));
        editor.label_block(block, label);
        table = table.address(label).word(0);
    }
    let table = symbols.table("sancov.pcs", table);
    publish(symbols, table, PC_SECTION, function);
}

fn mark_points(
    editor: &mut Editor,
    symbols: &mut Symbols,
    blocks: &[Block],
    arrays: &[Array],
    coverage: &EdgeCoverage,
) {
    for &array in arrays {
        let (section, _, size) = array.facts();
        let elements = symbols.zeros("sancov.points", u64::from(size) * blocks.len() as u64, size);
        publish(symbols, elements, section, editor.symbol());
        for (index, &block) in (0..).zip(blocks) {
            let cursor = &mut Cursor::in_block(editor, block);
            let (element, one) = (cursor.address(elements, u64::from(size) * index), cursor.constant(Type::I8, 1));
            match array {
                Array::Guards => cursor.call(symbols.routine("__sanitizer_cov_trace_pc_guard"), &[element]),
                Array::Counters => cursor.update(Update::Add, element, one, false),
                Array::Flags => cursor.store(element, one),
            }
        }
    }
    for &block in blocks.iter().filter(|_| coverage.trace_pc) {
        Cursor::in_block(editor, block).call(symbols.routine("__sanitizer_cov_trace_pc"), &[]);
    }
}

/// Shows the fuzzer the values that decide what the code does.
fn trace_operands(cursor: &mut Cursor, symbols: &mut Symbols, inst: Value, coverage: &EdgeCoverage) {
    let Inst { op, args, flags, .. } = cursor.inst(inst).clone();
    let Some(ty) = args.first().map(|&arg| cursor.ty(arg)).filter(|ty| ty.is_int()) else { return };
    let is_constant = |index: usize| args.get(index).is_some_and(|&arg| cursor.inst(arg).as_constant().is_some());
    let (size, constants) = (ty.bytes(), [is_constant(0), is_constant(1)]);
    let (name, args) = match op {
        _ if flags.contains(Flags::NO_SANITIZE) || !matches!(ty.bits(), 8 | 16 | 32 | 64) => return,
        Op::Call if coverage.indirect_calls && callee(cursor.editor, inst).is_none() => {
            ("pc_indir".to_owned(), vec![args[0]])
        }
        Op::Compare(_) if coverage.trace_cmp => match constants {
            [true, true] => return,
            [true, _] => (format!("const_cmp{size}"), vec![args[0], args[1]]),
            [_, true] => (format!("const_cmp{size}"), vec![args[1], args[0]]),
            _ => (format!("cmp{size}"), vec![args[0], args[1]]),
        },
        Op::Switch if coverage.trace_cmp && !constants[0] => {
            let mut cases: Vec<u64> = cursor.inst(inst).cases().iter().map(|case| case.0 as u64).collect();
            cases.sort_unstable();
            let table = Table::default().word(cases.len() as u64).word(ty.bits().into());
            let table = symbols.table("sancov.cases", cases.into_iter().fold(table, Table::word));
            ("switch".to_owned(), vec![cursor.convert(Conversion::ZeroExtend, args[0], WORD), cursor.address(table, 0)])
        }
        Op::Binary(Binary::SDiv | Binary::UDiv) if coverage.trace_div && size >= 4 && !constants[1] => {
            (format!("div{size}"), vec![args[1]])
        }
        _ => return,
    };
    cursor.call(symbols.routine(&format!("__sanitizer_cov_trace_{name}")), &args);
}

/// An input that recurses deeper is a new one.
fn note_depth(cursor: &mut Cursor, symbols: &mut Symbols) {
    let lowest = symbols.declare(SymbolData {
        kind: SymbolKind::Data { size: 8, is_constant: false, contents: None },
        thread_local: Some(ThreadModel::InitialExec),
        ..SymbolData::external_function("__sancov_lowest_stack")
    });
    let (lowest, frame) =
        (cursor.emit(Op::ThreadLocal(lowest), WORD, &[]), cursor.emit(Op::FrameAddress(0), WORD, &[]));
    let record = cursor.load(WORD, lowest);
    let is_deeper = cursor.compare(Condition::ULt, frame, record);
    cursor.when(is_deeper, Likelihood::Rare).store(lowest, frame);
}

/// One constructor serves the whole program or library, whichever compiler made each of its objects.
fn register(symbols: &mut Symbols, array: Array, with_addresses: bool) {
    let (section, kind, _) = array.facts();
    let name = format!("sancov.module_ctor_{kind}");
    let start = symbols.define(&name, |cursor, symbols| {
        for (section, kind) in [(section, kind)].into_iter().chain(with_addresses.then_some((PC_SECTION, "pcs"))) {
            let bounds = symbols.bounds(section).map(|bound| cursor.address(bound, 0));
            cursor.call(symbols.routine(&format!("__sanitizer_cov_{kind}_init")), &bounds);
        }
    });
    symbols.unit.symbols[start].comdat = Some(name);
    symbols.unit.constructors.push((PRIORITY, start));
}
