//! Module flags and named metadata.

use super::{AttributeGroups, Causes, cause, is_listed, refusal};
use crate::decode::cursor::{Cursor, Result, unescape};
use crate::decode::metadata::{Metadata, integer, string};
use ir::{Attributes, Contents, Linkage, Relocatable, SymbolData, SymbolKind, Unit};

/// Apart from hints, these repeat a function's attributes, or record what the front end has done.
const HARMLESS: &[&str] = &[
    "Dwarf Version",
    "DWARF64",
    "Debug Info Version",
    "debug-info-assignment-tracking",
    "wchar_size",
    "min_enum_size",
    "uwtable",
    "frame-pointer",
    "probe-stack",
    "stack-probe-size",
    "direct-access-external-data",
    "Large Data Threshold",
    "MaxTLSAlign",
    "SkipRaxSetup",
    "indirect_branch_cs_prefix",
    "openmp",
    "ThinLTO",
    "UnifiedLTO",
    "EnableSplitLTOUnit",
    "LTOPostLink",
    "Virtual Function Elim",
    "StrictVTablePointers",
    "StrictVTablePointersRequirement",
    "Unique Source File Identifier",
    "ProfileSummary",
    "CG Profile",
    "SDK Version",
    // These three mean something only on Windows.
    "cfguard",
    "ehcontguard",
    "ms-kernel",
];

const UNSUPPORTED: Causes = &[
    ("override-stack-alignment", "-mstack-alignment"),
    ("stack-protector-guard*", "-mstack-protector-guard"),
    ("function_return_thunk_extern", "-mfunction-return"),
    ("kcfi* cfi-* Cross-DSO* CFI*", "-fsanitize"),
    ("MemProf*", "-fmemory-profile"),
    ("EnableValueProfiling", "-fprofile-generate"),
    ("ptrauth-* aarch64-elf-pauthabi-*", "-mabi=pauthtest"),
    ("Code*", "-mcmodel` or `-gcodeview"),
    ("llvm.gcov", "--coverage"),
];

const HARMLESS_LISTS: &str = "llvm.module.flags llvm.dbg.* llvm.ident llvm.errno.tbaa llvm.debugify llvm.asan.globals \
    llvm.named.register.*";

/// LLVM's numbers for the code models whose programs the small one can hold: the tiny one, and itself.
const SMALL_CODE_MODELS: [u128; 2] = [0, 1];

#[derive(Default)]
pub struct ModuleFlags {
    /// What they ask of each function that does not speak for itself.
    pub attributes: Attributes,
    is_position_independent: bool,
    is_executable: bool,
    /// Another module may replace whatever this one exports.
    pub allows_interposition: bool,
    avoids_plt: bool,
    marks_branch_targets: bool,
    protects_returns: bool,
    suits_guarded_stack: bool,
    /// Sections of strings for other tools: each one's name and contents.
    notes: Vec<(&'static str, Vec<u8>)>,
}

impl ModuleFlags {
    pub fn read(metadata: &Metadata, groups: &AttributeGroups, verify_only: bool) -> Result<Self> {
        let mut flags = ModuleFlags::default();
        let refuse = |at: Cursor, kind, name| match verify_only {
            true => Ok(()),
            false => at.fail(refusal(kind, name, cause(UNSUPPORTED, name))),
        };
        for &(name, list) in metadata.named_lists() {
            let strings = metadata.list(Some(list)).flat_map(|item| metadata.list(Some(item))).filter_map(string);
            let contents = || strings.flat_map(|text| [&unescape(text)[..], b"\0"].concat()).collect();
            match name {
                b"llvm.dependent-libraries" => flags.notes.push((".deplibs", contents())),
                b"llvm.commandline" => flags.notes.push((".GCC.command.line", contents())),
                _ if is_listed(HARMLESS_LISTS, name) || metadata.list(Some(list)).next().is_none() => {}
                _ => refuse(list, "metadata", name)?,
            }
        }
        for flag in metadata.list(metadata.named(b"llvm.module.flags")) {
            let mut items = metadata.list(Some(flag)).skip(1);
            if let (Some(at), Some(value)) = (items.next(), items.next())
                && let Some(name) = string(at)
                && !flags.take(name, integer(value), groups)
            {
                refuse(at, "module flag", name)?;
            }
        }
        Ok(flags)
    }

    /// Tells whether the flag is done or harmless.
    fn take(&mut self, name: &[u8], value: Option<u128>, groups: &AttributeGroups) -> bool {
        let is_on = value.is_some_and(|value| value != 0);
        // From clang 19 on, AArch64's flags describe the object, and each function says what it wants.
        let is_default = value == Some(1) && !groups.decide_branch_protection;
        let mut ask = |attribute, is_asked| self.attributes |= if is_asked { attribute } else { Attributes::empty() };
        match name {
            b"PIC Level" => self.is_position_independent = is_on,
            b"PIE Level" => self.is_executable = is_on,
            b"Code Model" => return value.is_some_and(|model| SMALL_CODE_MODELS.contains(&model)),
            b"SemanticInterposition" => self.allows_interposition = is_on,
            b"EnableValueProfiling" => return !is_on,
            b"RtLibUseGOT" => self.avoids_plt = is_on,
            b"cf-protection-branch" | b"branch-target-enforcement" => {
                ask(Attributes::MARK_BRANCH_TARGETS, is_default);
                self.marks_branch_targets |= is_on;
            }
            b"cf-protection-return" => self.protects_returns |= is_on,
            b"sign-return-address" => {
                ask(Attributes::SIGN_RETURN_ADDRESS, is_default);
                self.protects_returns |= is_on;
            }
            b"sign-return-address-all" => ask(Attributes::SIGN_IN_LEAVES, is_default),
            b"sign-return-address-with-bkey" => ask(Attributes::SIGN_WITH_KEY_B, is_default),
            b"branch-protection-pauth-lr" => ask(Attributes::SIGN_WITH_PC, is_default),
            b"guarded-control-stack" => self.suits_guarded_stack = is_on,
            _ if HARMLESS.iter().any(|known| known.as_bytes() == name) => {}
            _ => return value == Some(0) && name.starts_with(b"ptrauth-"),
        }
        true
    }

    pub fn relocatable(&self) -> Relocatable {
        match (self.is_position_independent, self.is_executable) {
            (_, true) => Relocatable::Executable,
            (true, false) => Relocatable::Library,
            (false, false) => Relocatable::Static,
        }
    }

    pub fn apply(self, unit: &mut Unit) {
        unit.avoids_plt = self.avoids_plt;
        unit.marks_branch_targets = self.marks_branch_targets;
        unit.protects_returns = self.protects_returns;
        unit.suits_guarded_stack = self.suits_guarded_stack;
        for (section, bytes) in self.notes {
            let (size, contents) = (bytes.len() as u64, Some(Contents { bytes, references: Vec::new() }));
            unit.symbols.push(SymbolData {
                kind: SymbolKind::Data { size, is_constant: true, contents },
                linkage: Linkage::Private,
                section: Some(section.to_owned()),
                is_local: true,
                is_used: true,
                ..SymbolData::external_function(&format!("note{section}"))
            });
        }
    }
}
