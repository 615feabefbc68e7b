//! How clang is asked for IR that no LLVM pass has touched.

use crate::arguments::{Input, Invocation};
use candor::Level;
use driver::Clang;
use std::ffi::OsStr;
use std::process::Command;

/// The first clang that does the intrinsics of MMX with SSE2.
const MMX_IN_SSE2: u32 = 20;

/// The flags that decide what the preprocessor sees, which must not depend on whether code is made.
pub fn language_flags(clang: &Clang, level: Level) -> impl Iterator<Item = &'static str> + use<> {
    let level = match level {
        Level::None => "-O0",
        Level::Size => "-Os",
        _ => "-O2",
    };
    // Candor lacks the builtins that these two invite, so programs should take their other paths.
    let without_mmx = (clang.major_version < MMX_IN_SSE2).then_some("-U__MMX__");
    [level, "-D__CANDOR__", "-U__ARM_FEATURE_LDREX"].into_iter().chain(without_mmx)
}

/// A command that prints the IR of one source.
pub fn command(clang: &Clang, invocation: &Invocation, input: &Input) -> Command {
    let options = &invocation.options;
    let mut command = clang.command();
    // Otherwise `std::string` is only declared, and a debugger can show none without the library's debug package.
    command.args(invocation.has_cxx().then_some("-fstandalone-debug"));
    // In C the anchors leave type tags next to nothing to prove, and they take time to make and to read.
    command.args((options.level == Level::Debug && !invocation.has_cxx()).then_some("-fno-strict-aliasing"));
    command.args(language_flags(clang, options.level)).args(invocation.passed_on());
    // The code has a place for every line and variable, whether or not they are written.
    let has_every_line = options.level.shows_everything() || options.instrumentation.needs_debug_info();
    command.args(has_every_line.then_some("-g"));
    match has_every_line && !invocation.checks_scopes {
        true => command.args(clang.flags_for_ir()),
        false => command.args(clang.flags_for_ir_with_lifetimes()),
    };
    command.args(options.instrumentation.gcov.iter().flat_map(|_| crate::instrumentation::flags_without_gcov()));
    if options.level == Level::Debug && invocation.has_cxx() {
        // Without MemorySanitizer, this only stops clang from replacing an empty destructor by that of a base.
        command.args(["-Xclang", "-fsanitize-memory-use-after-dtor"]);
    }
    name_dependencies(&mut command, invocation, input);
    // clang would name a C++ module's interface after its own output too.
    if invocation.has("-fmodule-output") && !invocation.has("-fmodule-output=*") {
        let object = invocation.output.clone().unwrap_or_else(|| input.renamed("o"));
        command.arg([OsStr::new("-fmodule-output="), object.with_extension("pcm").as_ref()].join(OsStr::new("")));
    }
    command.args(["-Qunused-arguments", "-o", "-"]).args(input.words());
    command
}

/// A command that prints one source after preprocessing, with its line markers, and does nothing else.
pub fn preprocessor(clang: &Clang, invocation: &Invocation, input: &Input) -> Command {
    let other_outputs =
        "-M* -Wp,-M* -P -dD -dI -dM -H -v -fmodule-output* -ftime-* --serialize-diagnostics* -fuse-line-directives";
    let mut command = clang.command();
    command.args(language_flags(clang, invocation.options.level)).args(invocation.passed_on_except(other_outputs));
    command.args(["-E", "-w", "-Qunused-arguments"]).args(input.words());
    command
}

/// clang names the dependency file and its target after its own output, which is a pipe.
pub fn name_dependencies(command: &mut Command, invocation: &Invocation, input: &Input) {
    if !invocation.has("-MD -MMD -Wp,-MD,* -Wp,-MMD,*") {
        return;
    }
    let target = invocation.output.clone().unwrap_or_else(|| input.renamed("o"));
    if !invocation.has("-MF* -Wp,-MD,* -Wp,-MMD,*") {
        command.arg("-MF").arg(target.with_extension("d"));
    }
    if !invocation.has("-MT* -MQ*") {
        command.arg("-MQ").arg(target);
    }
}
