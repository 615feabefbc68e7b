//! Prints a function of either form: its tables, blocks, edges, records and ghosts.

use super::unit::print_table;
use super::{Fields, Printer};
use crate::form::{Form, IdOf, Parts};
use crate::{Detail, Edge, Flags, Inst, Type, Value};
use body::{Cfg, Likelihood, Record, Site};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// What differs between the forms.
pub trait FormWriter {
    type Form: Form;
    const KEYWORD: &str;

    fn function(&self) -> &Self::Form;
    /// An instruction, without its edges or its position.
    fn inst(&self, out: &mut Printer, inst: IdOf<Self::Form>);
    /// A value that is read. A constant of type `context` need not state its type.
    fn value(&self, out: &mut Printer, value: Value, context: Type);
    /// Whether the value's definition is written among the ghosts.
    fn is_ghost(&self, value: Value) -> bool;
    /// Ghosts to print even if no record leads to them.
    fn ghost_roots(&self) -> Vec<Value> {
        Vec::new()
    }
    /// The lines that only this form has.
    fn declarations(&self, _out: &mut Printer) {}
}

pub fn print_function<W: FormWriter>(out: &mut Printer, writer: &W) {
    let Parts { symbol, signature, body, slots, scope, is_anchored, .. } = writer.function().parts();
    let (code, records) = (&body.code, &body.records);
    out.raw('\n').raw(W::KEYWORD).space().symbol(symbol).put(signature);
    out.field("scope", &scope, &None).field("is_anchored", &is_anchored, &false).raw(" {\n");
    print_table(out, "  ", slots);
    writer.declarations(out);
    let names = edge_names(code);
    for block in code.blocks() {
        out.put(&block).field("label", &code.label(block), &None);
        if !code.incoming(block).is_empty() {
            out.raw(" from ").list(code.incoming(block), |out, &edge| {
                out.put(&code.source(edge));
                names.get(&edge).into_iter().for_each(|position| _ = out.raw('/').raw(position));
            });
        }
        out.raw(":\n");
        for inst in code.insts(block) {
            records.at(Site::Before(inst)).for_each(|record| print_record(out.raw("    "), writer, record));
            writer.inst(out.raw("  "), inst);
            if let Some(loc) = W::Form::loc(&code[inst]) {
                out.raw(" at ").put(&loc);
            }
            if code.next(inst).is_none() && !code.outgoing(block).is_empty() {
                out.raw(" to ").list(code.outgoing(block), |out, &edge| {
                    out.put(&code.target(edge)).field("likelihood", &code.likelihood(edge), &Likelihood::Even);
                });
            }
            out.raw('\n');
        }
        for (position, &edge) in code.outgoing(block).iter().enumerate() {
            for record in records.at(Site::On(edge)) {
                print_record(out.raw("    on ").raw(position).raw(": "), writer, record);
            }
        }
    }
    print_ghosts(out, writer);
    records.hidden.iter().for_each(|stop| _ = out.raw("  hidden ").put(stop).raw('\n'));
    for (loc, pieces) in &records.displaced {
        out.raw("  displaced ").put(loc).space().put(pieces).raw('\n');
    }
    print_table(out, "  ", &records.pieces);
    print_table(out, "  ", &records.positions);
    out.raw("}\n");
}

/// An edge is named by its source. If an earlier edge joins the same two blocks, it needs its position too.
fn edge_names(cfg: &Cfg) -> FxHashMap<Edge, usize> {
    let mut joined = FxHashSet::default();
    let edges = cfg.blocks().flat_map(|block| cfg.outgoing(block).iter().copied().zip(0..));
    edges.filter(|&(edge, _)| !joined.insert((cfg.source(edge), cfg.target(edge)))).collect()
}

fn print_record(out: &mut Printer, writer: &impl FormWriter, record: Record) {
    let (records, source) = (&writer.function().parts().body.records, &out.unit.source);
    let value = |out: &mut Printer, value: Option<Value>| match value {
        Some(value) => writer.value(out.raw(", "), value, Type::Void),
        None => _ = out.raw(", none"),
    };
    match record {
        Record::Stop(stop) => stop.print_fields(out.raw("stop")),
        Record::Bind(piece, bound) => value(out.raw("bind ").put(&piece), bound),
        Record::Assign(name, given) => value(out.raw("assign ").put(&name), given),
        Record::Rejoin(name, phi) => value(out.raw("rejoin ").put(&name), Some(phi)),
        Record::Fault(loc) => _ = out.raw("fault ").put(&loc),
        Record::Stale(piece) => _ = out.raw("stale ").put(&piece),
        Record::Label(label, inlined_at) => _ = out.raw("label ").put(&label).field("inlined_at", &inlined_at, &None),
    }
    let comment = match record {
        Record::Stop(stop) => records.positions.get(stop.loc).map(|position| format!("line {}", position.line)),
        Record::Bind(piece, _) | Record::Stale(piece) => (records.pieces.get(piece))
            .and_then(|piece| source.variables.get(piece.variable))
            .map(|variable| variable.declaration.name.escape_debug().to_string()),
        _ => None,
    };
    comment.into_iter().for_each(|comment| _ = out.raw("  ; ").raw(comment));
    out.raw('\n');
}

/// The ghosts that records lead to.
fn print_ghosts(out: &mut Printer, writer: &impl FormWriter) {
    let function = writer.function();
    let Parts { body, ghosts, .. } = function.parts();
    let mut pending: Vec<Value> = body.placed_records().filter_map(Record::value).collect();
    pending.extend(body.placed_records().filter_map(|record| match record {
        Record::Assign(name, _) | Record::Rejoin(name, _) => Some(name),
        _ => None,
    }));
    pending.extend(writer.ghost_roots());
    let mut twins: Vec<(Value, Value)> = ghosts.twins.iter().map(|(&copy, &ghost)| (copy, ghost)).collect();
    twins.sort_unstable();
    pending.extend(twins.iter().flat_map(|&(copy, ghost)| [copy, ghost]));
    let mut reached = BTreeSet::new();
    while let Some(value) = pending.pop() {
        if reached.insert(value) {
            pending
                .extend(function.meaning(value).filter(|_| writer.is_ghost(value)).iter().flat_map(|inst| &inst.args));
        }
    }
    for value in reached {
        if let Some(inst) = function.meaning(value).filter(|_| writer.is_ghost(value)) {
            print_operation(out.raw("  ghost ").put(&value).raw(':').put(&inst.ty).raw(" = "), writer, inst);
            out.raw('\n');
        }
        if ghosts.early.contains(&value) {
            out.raw("  early ").put(&value).raw('\n');
        }
    }
    for (copy, ghost) in twins {
        out.raw("  twin ").list([copy, ghost], |out, value| writer.value(out, value, Type::Void)).raw('\n');
    }
}

/// An IR operation with its arguments.
pub(super) fn print_operation(out: &mut Printer, writer: &impl FormWriter, inst: &Inst) {
    out.put(&inst.op).flags(inst.flags);
    out.list(&inst.args, |out, &arg| writer.value(out.space(), arg, inst.ty)).detail(inst.detail.as_deref());
}

impl Printer<'_> {
    pub fn flags(&mut self, flags: Flags) -> &mut Self {
        if flags.is_empty() { self } else { self.space().put(&flags) }
    }

    pub fn detail(&mut self, detail: Option<&Detail>) -> &mut Self {
        match detail {
            Some(detail) => self.raw(" with ").put(detail),
            None => self,
        }
    }
}
