//! From finished machine IR to the bytes of an object.

use super::runner::{context, guarded, largest_first};
use super::{Function, Program, Timings, target};
use crate::{Options, Output};
use debug::{HiddenStops, Placement, Subject};
use emit::Compiled;
use ir::{Error, Unit};
use rayon::prelude::*;

struct Finished {
    function: mir::Function,
    encoded: mir::Encoded,
    placement: Option<Placement>,
}

pub fn write(Program { mut unit, functions }: Program, options: &Options, timings: &Timings) -> Result<Vec<u8>, Error> {
    let compiled = describe(&unit, functions, options, timings, &|_, _, _| {})?;
    if let Some(described) = &mut unit.source.unit {
        described.has_variables &= !options.line_tables_only;
    }
    let Options { debug_info, function_sections, data_sections, .. } = *options;
    let write = if options.output == Output::Assembly { emit::assembly } else { emit::object };
    timings.of("write", || write(&unit, &compiled, emit::Options { debug_info, function_sections, data_sections }))
}

/// Encodes each function and, with debug information, describes it and shows it to `witness`.
pub fn describe(
    unit: &Unit,
    functions: Vec<Function>,
    options: &Options,
    timings: &Timings,
    witness: &(dyn Fn(Subject, &mir::Encoded, &debug::Timeline) + Sync),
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
            let place =
                || Placement::new(Subject { unit, machine, function: &function }, &encoded, &HiddenStops::default());
            let placement = options.debug_info.then(|| timings.of("place_stops", place)).flatten();
            Ok(Finished { function, encoded, placement })
        })
    });
    let mut finished: Vec<Finished> = encoded.into_iter().collect::<Result<_, _>>()?;
    let hidden = timings.of("place_stops", || hide_stops(unit, machine, &mut finished));
    let locate = |Finished { function, encoded, placement }| {
        guarded(unit, function.symbol, "locate", || {
            let subject = Subject { unit, machine, function: &function };
            let describe = |Placement { mut timeline, .. }| {
                let description = debug::describe(subject, &encoded, &mut timeline, &hidden);
                witness(subject, &encoded, &timeline);
                description
            };
            let description = timings.of("locate", || placement.map(describe));
            Ok(Compiled { symbol: function.symbol, encoded, description })
        })
    };
    largest_first(finished, |each| size(&each.function), locate).into_iter().collect()
}

/// A stop shows in all its copies or in none. Those that cannot show leave their addresses to others.
fn hide_stops(unit: &Unit, machine: &mir::Machine, finished: &mut [Finished]) -> HiddenStops {
    let all = |finished: &[Finished], part: fn(&Placement) -> &HiddenStops| -> HiddenStops {
        finished.iter().flat_map(|each| &each.placement).flat_map(part).copied().collect()
    };
    let hopeless = all(finished, |placement| &placement.hopeless);
    finished.par_iter_mut().for_each(|Finished { function, encoded, placement }| {
        if placement.as_ref().is_some_and(|placement| placement.wastes_addresses_on(function, &hopeless)) {
            *placement = Placement::new(Subject { unit, machine, function }, encoded, &hopeless);
        }
    });
    all(finished, |placement| &placement.unplaced)
}
