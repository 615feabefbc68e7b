//! The options that rustc's flags stand for.

use crate::{Level, Options};
use anyhow::{Result, bail};
use rust::{DebugInfo, Settings};

pub fn options_for_rust(settings: &Settings) -> Result<Options> {
    let mut options = Options {
        level: match settings.level {
            rust::Level::Debug => Level::Debug,
            rust::Level::Speed => Level::Speed,
            rust::Level::Size => Level::Size,
        },
        debug_info: settings.debug_info != DebugInfo::None,
        line_tables_only: settings.debug_info == DebugInfo::Lines,
        // rustc has the linker drop what nothing uses.
        function_sections: true,
        data_sections: true,
        ..Options::default()
    };
    for argument in &settings.arguments {
        match argument.strip_prefix("-fpass-limit=").map(str::parse) {
            Some(Ok(limit)) => options.pass_limit = Some(limit),
            _ if argument == "-fverify-each" => options.verify_each = true,
            _ => bail!("`-C llvm-args={argument}` is not supported: LLVM does not make the code"),
        }
    }
    Ok(options)
}
