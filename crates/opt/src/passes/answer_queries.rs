//! Gives `__builtin_constant_p` and `__builtin_object_size` their final answers, once inlining can show no more.

use crate::Context;
use crate::inspect::Inspect;
use ir::{Editor, Op, SymbolKind, Value};

pub fn answer_queries(editor: &mut Editor, context: &Context) {
    let is_query = |&inst: &Value| matches!(editor[inst].op, Op::IsConstant | Op::ObjectSize { .. });
    for query in editor.all_insts().filter(is_query).collect::<Vec<_>>() {
        let subject = editor[query].args[0];
        let answer = match editor[query].op {
            Op::ObjectSize { minimum } => {
                bytes_left(editor, context, subject).map_or(if minimum { 0 } else { u128::MAX }, u128::from)
            }
            _ => editor.unsigned(subject).is_some().into(),
        };
        let answer = editor.constant(editor.ty(query), answer);
        editor.replace_with_equal(query, answer);
    }
}

fn bytes_left(editor: &Editor, context: &Context, address: Value) -> Option<u64> {
    let (base, offset) = match editor[address].op {
        Op::Offset => (editor[address].args[0], editor.signed(editor[address].args[1])?),
        _ => (address, 0),
    };
    let (size, start) = match editor[base].op {
        Op::Slot(slot) => (editor.slots()[slot].size, 0),
        Op::Address(symbol, start) => match context.unit.symbols[symbol].kind {
            SymbolKind::Data { size, contents: Some(_), .. } if context.unit.symbols[symbol].is_final() => {
                (size, start)
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(size.saturating_sub(u64::try_from(offset + i128::from(start)).unwrap_or(u64::MAX)))
}
