//! Settles which functions are library code: those that get the promises of `-O2` in a `-Og` build.

use super::Function;
use crate::Level;
use ir::{Attributes, Op, Symbol};
use std::collections::HashMap;

/// Takes the input's mark away from each function that must be treated as the user's all the same.
pub(super) fn settle(functions: &mut [Function], level: Level) {
    let mut functions: Vec<&mut ir::Function> = functions
        .iter_mut()
        .filter_map(|it| if let Function::Ir(function) = it { Some(function) } else { None })
        .collect();
    let has = |function: &ir::Function, attribute| function.signature.attributes.contains(attribute);
    let mut callers = HashMap::<Symbol, Vec<usize>>::new();
    for (position, function) in functions.iter_mut().enumerate() {
        if level != Level::Debug || has(function, Attributes::NO_OPTIMISE) {
            function.signature.attributes -= Attributes::LIBRARY;
        } else if has(function, Attributes::LIBRARY) && function.scope.is_some() {
            let code = &function.body.code;
            for call in code.all_insts().filter(|&inst| code[inst].op == Op::Call) {
                if let Op::Address(callee, 0) = code[code[call].args[0]].op {
                    callers.entry(callee).or_default().push(position);
                }
            }
        }
    }
    // The user's code is inlined only into the user's code, and some of it must be inlined.
    let mut pending: Vec<usize> = (0..functions.len()).collect();
    while let Some(position) = pending.pop() {
        let function = &functions[position];
        if has(function, Attributes::ALWAYS_INLINE) && !has(function, Attributes::LIBRARY) {
            for caller in callers.remove(&function.symbol).unwrap_or_default() {
                functions[caller].signature.attributes -= Attributes::LIBRARY;
                pending.push(caller);
            }
        }
    }
}
