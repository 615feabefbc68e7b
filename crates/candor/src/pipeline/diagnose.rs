//! The errors and warnings that only a function's final code can decide.

use crate::Warning;
use ir::{Attributes, CallDiagnostic, Error, Type, Unit};
use mir::{Editor, Function, Inst, Operand, Place, Traits};

pub fn diagnose(unit: &Unit, target: &dyn codegen::Target, function: &mut Function) -> Result<Vec<Warning>, Error> {
    let mut warnings = Vec::from_iter(large_frame(unit, function));
    let function = Editor::new(function);
    let forbids_floats = function.signature.attributes.contains(Attributes::GENERAL_REGISTERS_ONLY);
    for inst in function.code().all_insts().map(|id| &function[id]) {
        let located = |message: String| function.locate(unit, inst, Error::new(message));
        match forbidden_call(unit, inst) {
            Some((name, CallDiagnostic { message, is_error: true })) => {
                return Err(located(format!("call to `{name}`, declared with the attribute `error`: {message}")));
            }
            Some((name, CallDiagnostic { message, .. })) => {
                let cause = located(format!("call to `{name}`, declared with the attribute `warning`: {message}"));
                let warning = Warning { group: "attribute-warning", cause };
                // Passes copy calls.
                warnings.extend((!warnings.contains(&warning)).then_some(warning));
            }
            None if forbids_floats && uses_float_register(target, inst) => {
                let message = "floating-point and vector values are not supported with only the general registers";
                return Err(located(message.to_owned()));
            }
            None => {}
        }
    }
    Ok(warnings)
}

fn forbidden_call<'a>(unit: &'a Unit, inst: &Inst) -> Option<(&'a str, &'a CallDiagnostic)> {
    inst.operands.iter().filter(|_| inst.traits.contains(Traits::CALL)).find_map(|operand| {
        let Operand::Symbol(symbol, _) = *operand else { return None };
        let data = &unit.symbols[symbol];
        Some((data.name.as_str(), data.diagnostic.as_ref()?))
    })
}

/// What inline assembly touches is its author's business.
fn uses_float_register(target: &dyn codegen::Target, inst: &Inst) -> bool {
    let (machine, general) = (target.machine(), target.default_bank(Type::I32));
    let is_float = |place| matches!(place, Place::Register(register) if machine.register(register).bank != general);
    inst.op != mir::Op::Entry
        && codegen::assembly::statement(inst).is_none()
        && inst.regs().any(|reg| is_float(reg.place))
}

fn large_frame(unit: &Unit, function: &Function) -> Option<Warning> {
    let (data, size) = (&unit.symbols[function.symbol], function.frame.size);
    let limit = data.frame_limit.filter(|&limit| size > limit)?;
    let source = function.scope.and_then(|scope| {
        let declaration = &unit.source.scopes[scope].declaration;
        Some((String::from_utf8_lossy(&unit.source.files[declaration.file?].name).into_owned(), declaration.line))
    });
    let message = format!("the stack frame of `{}` takes {size} bytes, over the limit of {limit}", data.name);
    Some(Warning { group: "frame-larger-than", cause: Error { source, ..Error::new(message) } })
}
