//! Attributes of functions, calls and variables.

use super::{Causes, cause, features, is_listed, refusal};
use crate::decode::cursor::{Cursor, Result, decimal, decode};
use ir::{Attributes, CallDiagnostic, Features, Signature, SymbolData};
use rustc_hash::FxHashMap;

const HARMLESS: &str = "\
    uwtable coro_* mustprogress nofree nosync nocallback norecurse nocreateundeforpoison speculatable argmemonly \
    inaccessiblememonly inaccessiblemem_or_argmemonly allockind alloc-family alloc-variant-zeroed builtin hot thunk \
    convergent nodivergencesource noduplicate nomerge nooutline nonlazybind null_pointer_is_valid optdebug \
    optforfuzzing jumptable vscale_range modular-format vector-function-abi-variant llvm.assume memprof \
    function-inline-* inline-remark no-inline-line-tables \
    target-cpu tune-cpu fmv-features min-legal-vector-width prefer-vector-width reciprocal-estimates \
    no-infs-fp-math no-nans-fp-math no-signed-zeros-fp-math no-trapping-math unsafe-fp-math approx-func-fp-math \
    less-precise-fpmad denormal-fp-math* denormal_fpenv correctly-rounded-divide-sqrt-fp-math \
    skipprofile profile-sample-accurate use-sample-profile sample-profile-suffix-elision-policy \
    nosanitize_* sanitize_thread_no_checking_at_run_time cfi-canonical-jump-table \
    xray-skip-* xray-ignore-loops xray-log-args no-stack-arg-probe no-realign-stack nossp guard_nocf \
    guarded-control-stack uniform-work-group-size kernel omp_* _ZGV* aarch64_pstate_sm_compatible \
    aarch64_za_state_agnostic";

/// These change only a function's body, so a declaration or a call may have them.
const UNSUPPORTED: Causes = &[
    ("sanitize_memory", "-fsanitize=memory"),
    ("sanitize_*", "-fsanitize"),
    ("safestack", "-fsanitize=safe-stack"),
    ("shadowcallstack", "-fsanitize=shadow-call-stack"),
    ("speculative_load_hardening", "-mspeculative-load-hardening"),
    ("fn_ret_thunk_extern", "-mfunction-return"),
    ("mnop-mcount mrecord-mcount", "-pg"),
    ("instrument-function-*", "-finstrument-functions"),
    ("fentry-call", "-mfentry"),
    ("patchable-function-*", "-fpatchable-function-entry"),
    ("patchable-function", "-fms-hotpatch"),
    ("xray-instruction-threshold function-instrument", "-fxray-instrument"),
    ("split-stack", "-fsplit-stack"),
    ("zero-call-used-regs", "-fzero-call-used-regs"),
    ("use-soft-float", "-msoft-float"),
    ("alignstack", "-mstack-alignment"),
    ("stack-probe-size", "-mstack-probe-size"),
    ("indirect-tls-seg-refs", "-mno-tls-direct-seg-refs"),
    ("aarch64-jump-table-hardening", "-faarch64-jump-table-hardening"),
    ("ptrauth-*", "-mabi=pauthtest"),
];

/// Their values are looked up where they matter.
const SETTINGS: &str = "stack-protector-buffer-size warn-stack-size dontcall-error dontcall-warn trap-func-name \
    presplitcoroutine no-builtin-* allocsize implicit-section-name bss-section data-section rodata-section relro-section";

/// The longest distance between two probes of the stack that Candor leaves.
const PROBE_INTERVAL: u64 = 4096;

#[derive(Clone, Default)]
pub struct FunctionAttributes<'a> {
    pub flags: Attributes,
    pub features: Features,
    /// The flags that it turns on or off for itself, whatever the module's default.
    pub decided: Attributes,
    settings: Vec<(&'a [u8], &'a [u8])>,
    /// The first that no code names.
    unknown: Option<&'a [u8]>,
    /// The first that a definition cannot have: its kind, its name, and what brings it.
    unsupported: Option<(&'static str, &'a [u8], &'static str)>,
}

impl<'a> FunctionAttributes<'a> {
    /// Fails if a declaration, a call or a variable with these attributes cannot be compiled.
    pub fn check(&self, at: &Cursor) -> Result<()> {
        self.unknown.map_or(Ok(()), |name| at.fail(refusal("attribute", name, None)))
    }

    pub fn check_definition(&self, at: &Cursor) -> Result<()> {
        self.unsupported.map_or_else(|| self.check(at), |(kind, name, cause)| at.fail(refusal(kind, name, Some(cause))))
    }

    pub fn setting(&self, key: &str) -> Option<&'a [u8]> {
        self.settings.iter().find(|setting| setting.0 == key.as_bytes()).map(|setting| setting.1)
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        decimal(self.setting(key)?)
    }

    /// The library functions whose meaning it may not assume, one by one.
    pub fn disabled_builtins(&self) -> impl Iterator<Item = &'a [u8]> {
        self.settings.iter().filter_map(|setting| setting.0.strip_prefix(b"no-builtin-"))
    }

    /// Marks the parameters whose product is the size of the result. It numbers them as `firsts` does, which gives
    /// the first of the signature's parameters that each became.
    pub fn mark_allocation_size(&self, signature: &mut Signature, firsts: &[usize]) {
        let Some(list) = self.setting("allocsize") else { return };
        let factor = |number| {
            let index = *firsts.get(decimal(number)? as usize)?;
            signature.params.get(index)?.ty.is_int().then_some(index)
        };
        let numbers = list.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
        match numbers.map(factor).collect::<Option<Vec<usize>>>().as_deref() {
            Some([first, second]) if first == second => {}
            factors => factors.into_iter().flatten().for_each(|&index| signature.params[index].sizes_result = true),
        }
    }

    /// Gives a function's symbol what belongs there.
    pub fn describe(&self, data: &mut SymbolData) {
        let diagnostic = |key, is_error| Some(CallDiagnostic { message: decode(self.setting(key)?), is_error });
        data.diagnostic = diagnostic("dontcall-error", true).or_else(|| diagnostic("dontcall-warn", false));
        data.frame_limit = self.number("warn-stack-size");
        data.section = self.setting("implicit-section-name").map(decode);
    }

    /// Reads one attribute: a word with its arguments, or a string with its value.
    fn read_one(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let key = cursor.bare_name()?;
        let value = match cursor.peek() {
            b'(' => {
                let start = *cursor;
                cursor.skip_group(b'(', b')')?;
                &start.rest()[..cursor.offset() - start.offset()]
            }
            _ if cursor.eat(b'=') => cursor.bare_name()?,
            _ => b"",
        };
        let is_off = matches!(value, b"false" | b"none" | b"0" | b"skip" | b"xray-never");
        self.decided |= match key {
            b"branch-target-enforcement" => Attributes::MARK_BRANCH_TARGETS,
            b"sign-return-address" => Attributes::SIGNING,
            _ => Attributes::empty(),
        };
        if let Some(flags) = flags(key, value) {
            self.flags |= if is_off { Attributes::empty() } else { flags };
        } else if key == b"target-features" {
            self.features = Features::listed(&String::from_utf8_lossy(value));
            match features::read(value) {
                Ok(flags) => self.flags |= flags,
                Err((name, cause)) => _ = self.unsupported.get_or_insert(("target feature", name, cause)),
            }
        } else if is_listed(SETTINGS, key) {
            self.settings.push((key, value));
        } else if !is_listed(HARMLESS, key) {
            let is_met = key == b"stack-probe-size" && decimal(value) >= Some(PROBE_INTERVAL);
            match cause(UNSUPPORTED, key) {
                Some(_) if is_off || is_met => {}
                Some(cause) => _ = self.unsupported.get_or_insert(("attribute", key, cause)),
                None => _ = self.unknown.get_or_insert(key),
            }
        }
        Ok(())
    }

    fn add(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.features |= other.features;
        self.decided |= other.decided;
        self.settings.extend(&other.settings);
        self.unknown = self.unknown.or(other.unknown);
        self.unsupported = self.unsupported.or(other.unsupported);
    }
}

fn flags(key: &[u8], value: &[u8]) -> Option<Attributes> {
    Some(match key {
        b"alwaysinline" => Attributes::ALWAYS_INLINE,
        b"noinline" => Attributes::NO_INLINE,
        b"inlinehint" => Attributes::INLINE_HINT,
        b"optnone" => Attributes::NO_OPTIMISE,
        b"optsize" | b"minsize" => Attributes::OPTIMISE_SIZE,
        b"cold" => Attributes::COLD,
        b"noreturn" => Attributes::NO_RETURN,
        b"nounwind" => Attributes::NO_UNWIND,
        b"returns_twice" => Attributes::RETURNS_TWICE,
        b"willreturn" => Attributes::WILL_RETURN,
        b"readnone" => Attributes::NO_READS | Attributes::NO_WRITES,
        b"readonly" => Attributes::NO_WRITES,
        b"writeonly" => Attributes::NO_READS,
        b"memory" => {
            let unless = |effect: &str, flag| match memchr::memmem::find(value, effect.as_bytes()) {
                Some(_) => Attributes::empty(),
                None => flag,
            };
            unless("read", Attributes::NO_READS) | unless("write", Attributes::NO_WRITES)
        }
        // Under `strictfp` a library function's result depends on the rounding mode.
        b"nobuiltin" | b"strictfp" => Attributes::NO_BUILTIN,
        b"no-builtins" | b"no-builtin-memset" | b"no-builtin-memcpy" | b"no-builtin-memmove" => {
            Attributes::CALLS_NO_BUILTINS
        }
        b"disable-tail-calls" => Attributes::NO_TAIL_CALLS,
        b"frame-pointer" if matches!(value, b"all" | b"reserved") => Attributes::FRAME_POINTER,
        b"frame-pointer" => Attributes::FRAME_POINTER_IF_CALLS,
        b"naked" => Attributes::NAKED | Attributes::NO_INLINE,
        b"no_caller_saved_registers" => {
            Attributes::PRESERVE_MOST | Attributes::PRESERVE_VECTORS | Attributes::PRESERVE_SCRATCH
        }
        b"stackrealign" => Attributes::REALIGN_STACK,
        b"candor-library" => Attributes::LIBRARY,
        b"noredzone" => Attributes::NO_RED_ZONE,
        b"noimplicitfloat" => Attributes::NO_IMPLICIT_FLOAT,
        b"ssp" => Attributes::PROTECT_BUFFERS,
        b"sspstrong" => Attributes::PROTECT_STRONG,
        b"sspreq" => Attributes::PROTECT_ALWAYS,
        b"probe-stack" => Attributes::PROBE_STACK,
        b"nocf_check" => Attributes::NO_BRANCH_CHECK,
        b"branch-target-enforcement" => Attributes::MARK_BRANCH_TARGETS,
        b"sign-return-address" if value == b"all" => Attributes::SIGN_RETURN_ADDRESS | Attributes::SIGN_IN_LEAVES,
        b"sign-return-address" => Attributes::SIGN_RETURN_ADDRESS,
        b"sign-return-address-key" if value == b"b_key" => Attributes::SIGN_WITH_KEY_B,
        b"sign-return-address-key" => Attributes::empty(),
        b"branch-protection-pauth-lr" => Attributes::SIGN_WITH_PC,
        b"no-jump-tables" => Attributes::NO_JUMP_TABLES,
        b"sanitize_address" => Attributes::SANITIZE_ADDRESS,
        b"sanitize_thread" => Attributes::SANITIZE_THREAD,
        b"disable_sanitizer_instrumentation" => Attributes::NO_SANITIZERS,
        b"nosanitize_bounds" => Attributes::NO_BOUNDS,
        b"nosanitize_coverage" => Attributes::NO_EDGE_COVERAGE,
        b"noprofile" => Attributes::NO_PROFILE,
        b"instrument-function-entry" | b"instrument-function-exit" if value.starts_with(b"__cyg_profile_func_") => {
            Attributes::HOOKS
        }
        b"instrument-function-entry-inlined" | b"instrument-function-exit-inlined" => match value {
            b"__cyg_profile_func_enter" | b"__cyg_profile_func_exit" => Attributes::LATE_HOOKS,
            b"__cyg_profile_func_enter_bare" => Attributes::BARE_HOOK,
            b"mcount" | b"\\01_mcount" => Attributes::MCOUNT,
            _ => return None,
        },
        _ => return None,
    })
}

/// The sets that `#0` and the like stand for.
pub struct AttributeGroups<'a> {
    groups: FxHashMap<u64, FunctionAttributes<'a>>,
    /// They are of the kind in which a function that asks for no branch protection gets none. The older kind names
    /// both parts wherever it names one, and gives each a value.
    pub decide_branch_protection: bool,
}

impl<'a> AttributeGroups<'a> {
    pub fn read(definitions: &[(u64, Cursor<'a>)]) -> Result<Self> {
        let mut all = AttributeGroups { groups: FxHashMap::default(), decide_branch_protection: false };
        for &(number, mut cursor) in definitions {
            let is_old = memchr::memmem::find(cursor.rest_of_line(), b"\"branch-target-enforcement\"=").is_some();
            let mut attributes = FunctionAttributes::default();
            cursor.expect(b'{')?;
            while !cursor.eat(b'}') {
                attributes.read_one(&mut cursor)?;
            }
            all.decide_branch_protection |= !is_old && !attributes.decided.is_empty();
            all.groups.insert(number, attributes);
        }
        Ok(all)
    }

    /// The functions that stand in for traps, in no particular order.
    pub fn trap_functions(&self) -> impl Iterator<Item = &'a [u8]> {
        self.groups.values().filter_map(|group| group.setting("trap-func-name"))
    }

    /// Reads the attributes that follow a list of parameters or arguments, or a variable.
    pub fn parse(&self, cursor: &mut Cursor<'a>) -> Result<FunctionAttributes<'a>> {
        let mut attributes = FunctionAttributes::default();
        loop {
            if cursor.eat(b'#') {
                let number = cursor.number()?;
                let Some(group) = self.groups.get(&number) else {
                    return cursor.fail(format!("the attribute group `#{number}` is not defined"));
                };
                attributes.add(group);
                continue;
            }
            match cursor.peek_word() {
                b"" if cursor.peek() != b'"' => return Ok(attributes),
                b"unnamed_addr" | b"local_unnamed_addr" => _ = cursor.word(),
                b"section" | b"partition" | b"comdat" | b"align" | b"gc" | b"prefix" | b"prologue" | b"personality"
                | b"to" => return Ok(attributes),
                _ => attributes.read_one(cursor)?,
            }
        }
    }
}
