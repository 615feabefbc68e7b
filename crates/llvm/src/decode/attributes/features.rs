//! The target features that do more than allow instructions. Candor is free to leave any other unused.

use super::{Causes, cause, is_listed};
use ir::Attributes;

const NO_FLOAT_REGISTERS: &str = "-sse -fp-armv8 +general-regs-only";
/// Each takes away a part of the baseline, and adds nothing once there are no floating-point registers.
const PARTIAL: Causes = &[("-sse2", "-mno-sse2"), ("-x87", "-mno-80387"), ("-neon", "+nosimd")];

const UNSUPPORTED: Causes = &[
    ("+retpoline*", "-mretpoline"),
    ("+lvi-*", "-mlvi-hardening"),
    ("+seses", "-mseses"),
    ("+harden-sls-*", "-mharden-sls"),
    ("+soft-float", "-msoft-float"),
    ("+reserve-lr-for-ra", "-mlr-for-calls-only"),
    ("+reserve-* +reserved-*", "-ffixed-REGISTER"),
    ("+call-saved-*", "-fcall-saved-REGISTER"),
    ("+tpidr*", "-mtp"),
    ("+tagged-globals", "-fsanitize=hwaddress"),
    ("+fix-cortex-a53-835769", "-mfix-cortex-a53-835769"),
    ("+long-calls", "-mlong-calls"),
];

/// What a list such as `+neon,-fmv` asks of a function, or the first feature that cannot be kept, with its cause.
pub fn read(list: &[u8]) -> Result<Attributes, (&[u8], &'static str)> {
    let features = || list.split(|&byte| byte == b',');
    let mut attributes = Attributes::empty();
    if features().any(|feature| is_listed(NO_FLOAT_REGISTERS, feature)) {
        attributes |= Attributes::GENERAL_REGISTERS_ONLY | Attributes::NO_IMPLICIT_FLOAT;
    }
    let partial = if attributes.is_empty() { PARTIAL } else { &[] };
    attributes.set(Attributes::STRICT_ALIGN, features().any(|feature| feature == b"+strict-align"));
    let refused =
        features().find_map(|feature| Some((feature, cause(UNSUPPORTED, feature).or(cause(partial, feature))?)));
    refused.map_or(Ok(attributes), Err)
}
