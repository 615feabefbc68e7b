//! From finished machine IR to the bytes of an object.

use super::runner::{context, guarded, largest_first};
use super::{Function, Program, Timings, target};
use crate::{Options, Output};
use debug::{HiddenStops, Subject, Timeline};
use emit::Compiled;
use ir::{Error, Unit};

pub fn write(Program { mut unit, functions }: Program, options: &Options, timings: &Timings) -> Result<Vec<u8>, Error> {
    let compiled = describe(&unit, functions, options, timings)?;
    if let Some(described) = &mut unit.source.unit {
        described.has_variables &= !options.line_tables_only;
    }
    let Options { debug_info, function_sections, data_sections, .. } = *options;
    let write = if options.output == Output::Assembly { emit::assembly } else { emit::object };
    timings.of("write", || write(&unit, &compiled, emit::Options { debug_info, function_sections, data_sections }))
}

/// Encodes each function and, with debug information, describes it.
pub fn describe(
    unit: &Unit,
    functions: Vec<Function>,
    options: &Options,
    timings: &Timings,
) -> Result<Vec<Compiled>, Error> {
    let machine = target(unit.arch)?.machine();
    let functions = functions.into_iter().map(|function| match function {
        Function::Machine(function) => Ok(function),
        Function::Ir(_) => Err(Error::new("only machine IR can be encoded")),
    });
    let functions: Vec<_> = functions.collect::<Result<_, _>>()?;
    let has_assembly = functions.iter().any(codegen::assembly::is_used_in);
    let wants_listing = options.output == Output::Assembly || !unit.asm.is_empty() || has_assembly;
    let size = |function: &mir::Function| function.body.code.inst_limit();
    let encoded = largest_first(functions, size, |mut function| {
        guarded(unit, function.symbol, "encode", || {
            let context = context(unit, options, &function)?;
            if has_assembly {
                codegen::assembly::finish(&mut function, &context, |text| emit::assembled_size(unit, text))?;
            }
            let encoded = timings.of("encode", || codegen::encode(&function, &context, wants_listing));
            let place = || Timeline::new(Subject { unit, machine, function: &function }, &encoded);
            let timeline = options.debug_info.then(|| timings.of("place_stops", place)).flatten();
            Ok((function, encoded, timeline))
        })
    });
    let encoded: Vec<_> = encoded.into_iter().collect::<Result<_, _>>()?;
    // A stop shows in all its copies or in none, whichever functions they were inlined into.
    let hidden: HiddenStops =
        encoded.iter().flat_map(|each| &each.2).flat_map(|timeline| timeline.hidden.iter().copied()).collect();
    let compiled = largest_first(
        encoded,
        |each| size(&each.0),
        |(function, encoded, timeline)| {
            guarded(unit, function.symbol, "locate", || {
                let subject = Subject { unit, machine, function: &function };
                let description = timeline
                    .map(|timeline| timings.of("locate", || debug::describe(subject, &encoded, timeline, &hidden)));
                Ok(Compiled { symbol: function.symbol, encoded, description })
            })
        },
    );
    compiled.into_iter().collect()
}
