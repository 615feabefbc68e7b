//! The flags that Candor knows. A flag may be trusted only if all that it does to the object shows in the IR: compare
//! the commands of `clang -###` and the IR of `clang -S -emit-llvm`, with and without it.

use super::Patterns;

/// The front end acts on these, and `-Xclang` may carry them too.
pub const FOR_FRONT_END: Patterns = Patterns(
    "-I* -D* -U* -W* -w -std=* --std=* -M* -A* -C -CC -F* -H -P -dD -dI -dM -ansi --ansi -undef -pthread
     -pedantic* --pedantic* -trigraphs --trigraphs -traditional-cpp -nostdinc* -nostdlibinc -nobuiltininc
     -include* --include* -imacros* --imacros* -isystem* -iquote* -idirafter* -iprefix* -iwithprefix* -isysroot*
     -iwithsysroot* -iframework* -ivfsoverlay* -vfsoverlay* --vfsoverlay* -cxx-isystem* --embed-dir=*
     --system-header-prefix* --no-system-header-prefix* -resource-dir* -relocatable-pch -ignore-pch
     --all-warnings --extra-warnings --warning-suppression-mappings=* -serialize-diagnostics* --serialize-diagnostics*
     --signed-char --unsigned-char --no-standard-includes --trace-includes --comments* --no-line-commands --param*
     -g -g0 -g1 -g2 -g3 -ggdb* -glldb -gfull -gused -gmlt -gline-tables-only -gdwarf -gdwarf32 -gdwarf-4 -gdwarf-5
     -gcolumn-info -gno-column-info -gomit-unreferenced-methods -gtemplate-alias -stdlib++-isystem*
     -m64 -mlittle-endian -mabi=aapcs -mabi=sysv -mcmodel=small -masm=* -mfpmath=sse -mmmx -msse -msse2
     -mx87 -m80387 -mhard-float -mfxsr -mcx16 -mred-zone -mno-red-zone -mlong-double-* -malign-double -mms-bitfields
     -mno-ms-bitfields -momit-leaf-frame-pointer -mno-omit-leaf-frame-pointer -mimplicit-float -mno-implicit-float
     -mgeneral-regs-only -mno-sse -mstackrealign -mno-stackrealign -mtls-size=12 -mtls-size=24 -mtls-size=32
     -mstrict-align -mno-strict-align -munaligned-access -mno-unaligned-access -mbranch-protection=*
     -msign-return-address=* -moutline-atomics -mno-outline-atomics -mtp=el0 -mtp=tpidr_el0 -mharden-sls=none
     -mfunction-return=keep -fzero-call-used-regs=skip -fpatchable-function-entry=0 -fno-lto
     -G0 -G=0 -mcpu=hexagonv67 -mcpu=hexagonv68 -mcpu=hexagonv69 -mcpu=hexagonv71 -mcpu=hexagonv73 -mcpu=hexagonv75
     -mcpu=hexagonv79 -mcpu=hexagonv81 -mv67 -mv68 -mv69 -mv71 -mv73 -mv75 -mv79 -mv81",
);

/// More of the same, each as `-fNAME` or `-fno-NAME`.
pub const FRONT_END_FEATURES: Patterns = Patterns(concat!(
    // The language and the preprocessor.
    "asm asm-blocks blocks borland-extensions builtin* declspec defer-ts digraphs trigraphs dollars-in-identifiers
     double-square-bracket-attributes enable-matrix fixed-point force-enable-int128 freestanding hosted gnu-keywords
     gnu-inline-asm gnu89-inline gnuc-version=* heinous-gnu-extensions knr-functions lax-vector-conversions* named-loops
     ms-extensions ms-anonymous-structs ms-compatibility* ms-volatile msc-version=* pascal-strings raw-string-literals
     writable-strings apple-pragma-pack allow-editor-placeholders experimental-late-parse-attributes
     experimental-new-constant-interpreter input-charset=* exec-charset=* bracket-depth=* constexpr-* max-tokens=*
     define-target-os-macros directives-only rewrite-* use-line-directives minimize-whitespace keep-system-includes
     parse-all-comments comment-block-commands=* retain-comments-from-system-headers modules* module-* implicit-module*
     prebuilt-* pch-* validate-ast-input-files-content plugin=* plugin-arg-* temp-file ",
    // Layout, and what the program may assume.
    "signed-char unsigned-char short-enums short-wchar pack-struct* max-type-align=* clang-abi-compat=*
     randomize-layout-seed* fine-grained-bitfield-accesses strict-aliasing strict-overflow strict-enums strict-return
     strict-flex-arrays=* strict-float-cast-overflow struct-path-tbaa pointer-tbaa wrapv wrapv-pointer trapv*
     delete-null-pointer-checks finite-loops ",
    // Floating point.
    "fast-math math-errno finite-math-only unsafe-math-optimizations associative-math reciprocal-math approx-func
     signed-zeros honor-infinities honor-nans trapping-math rounding-math protect-parens fp-contract=* fp-model=*
     fp-eval-method=* fp-exception-behavior=* excess-precision=* denormal-fp-math=* extend-arguments=*
     complex-arithmetic=* cx-limited-range cx-fortran-rules ",
    // Symbols, attributes and module flags.
    "PIC pic PIE pie plt common visibility* semantic-interposition direct-access-external-data tls-model=*
     merge-all-constants keep-static-consts keep-persistent-storage-variables emit-all-decls inline inline-functions
     inline-hint-functions omit-frame-pointer optimize-sibling-calls jump-tables align-functions* exceptions
     unwind-tables asynchronous-unwind-tables stack-protector* stack-clash-protection cf-protection* trap-function=*
     trivial-auto-var-init* discard-value-names ",
    // Debug information.
    "debug-macro standalone-debug limit-debug-info eliminate-unused-debug-types debug-default-version=4
     debug-default-version=5 *-prefix-map=* *-compilation-dir* file-reproducible ",
    // Messages.
    "diagnostics-* color-diagnostics ansi-escape-codes caret-diagnostics* show-* spell-checking* elide-type
     error-limit=* macro-backtrace-limit=* message-length=* tabstop=* crash-diagnostics* time-report* ",
    // For C++, and without effect on C.
    "rtti threadsafe-statics use-cxa-atexit sized-deallocation aligned-allocation access-control operator-names
     elide-constructors check-new char8_t strict-vtable-pointers template-* delayed-template-parsing c++-*
     cxx-exceptions cxx-modules rtti-data coroutines coro-aligned-allocation aligned-new* new-alignment=* new-infallible
     assume-sane-operator-new assume-unique-vtables assume-nothrow-exception-dtor assumptions force-emit-vtables
     experimental-library operator-arrow-depth=* relaxed-template-template-args register-global-dtors-with-atexit",
));

/// Only `-Xclang` can carry these, as it does for CMake's precompiled headers and for plug-ins.
pub const FOR_CC1: Patterns = Patterns(
    "-emit-pch -load -add-plugin -plugin-arg-* -verify* -dependency-file -sys-header-deps -disable-O0-optnone
     -disable-llvm-passes -disable-llvm-optzns -disable-lifetime-markers -fdump-record-layouts* -fdump-vtable-layouts
     -fuse-ctor-homing -fno-use-ctor-homing -fskip-odr-check-in-gmf",
);

/// These adjust sanitizers, coverage and hooks. Those that would reach only LLVM's own passes are left out.
pub const FOR_INSTRUMENTATION: Patterns = Patterns(
    "-fno-sanitize=* -f*sanitize-recover* -f*sanitize-trap* -f*sanitize-undefined-* -f*sanitize-merge*
     -f*sanitize-ignorelist* -f*sanitize-blacklist* -f*sanitize-minimal-runtime -f*sanitize-link-* -fno-sanitize-coverage=*
     -f*sanitize-address-use-after-* -f*sanitize-address-poison-custom-array-cookie -fsanitize-address-use-odr-indicator
     -f*sanitize-debug-trap-reasons* -f*sanitize-address-globals-dead-stripping -f*coverage-mapping -f*coverage-mcdc
     -fprofile-update=* -fprofile-dir=* -fprofile-list=* -fno-profile-arcs -fno-test-coverage -fno-profile-instr-generate
     -pg -finstrument-functions -finstrument-functions-after-inlining -finstrument-function-entry-bare",
);

/// These change nothing in an object of Candor's, whose stack is never executable.
pub const FOR_ASSEMBLER: Patterns = Patterns("--noexecstack --fatal-warnings --no-warn -W -I*");

/// For clang's driver and the linker. Others of their kind pass too, after the audit; listing these saves its time.
pub const FOR_DRIVER: Patterns = Patterns(
    "-l* -L* -B* -T* -e=* -u=* -z=* -Xlinker=* --for-linker=* -rpath=* -r -s -shared* -static* -pie -no-pie -nopie
     -rdynamic -nostdlib -nostartfiles -nodefaultlibs -nolibc -fuse-ld=* --ld-path=* -rtlib=* --rtlib=* -unwindlib=*
     --unwindlib=* -stdlib=* --stdlib=* -nostdlib++ --driver-mode=g++ --driver-mode=gcc
     --target=* -target=* --sysroot=* --gcc-toolchain=* --gcc-install-dir=* --gcc-triple=*
     -gz -gz=none -gz=zlib -gz=zstd -v -pipe -Qunused-arguments -no-canonical-prefixes -mlinker-version=* -fintegrated-as -fno-integrated-as
     -integrated-as -no-integrated-as",
);

/// Code is the same for every processor that can run it, and Candor never does what the negative ones forbid.
pub const SATISFIED: Patterns = Patterns(
    "-mtune=* -mtls-dialect=gnu -mno-fix-cortex-a53-*
     -mno-outline -mno-global-merge -mno-gather -mno-scatter -mvzeroupper -mno-vzeroupper -mno-mmx -mno-3dnow*
     -mno-cx16 -fno-slp-vectorize -fno-tree-slp-vectorize -fno-loop-interchange
     -fno-global-isel -fno-experimental-isel -fno-addrsig -fno-autolink -fverbose-asm -fno-verbose-asm
     -fno-dwarf2-cfi-asm -fno-dwarf-directory-asm -fno-preserve-as-comments -gno-key-instructions",
);

pub const REFUSED: &[(Patterns, &str)] = &[
    (
        Patterns("-fprofile-generate* -fcs-profile-generate* -fmemory-profile"),
        "Candor makes no profiles for an optimiser; `-pg` and `perf` work",
    ),
    (
        Patterns("-fxray-instrument -fpatchable-function-entry=* -mfentry"),
        "Candor leaves no room to patch a function; `-finstrument-functions` works",
    ),
    (
        Patterns("-mretpoline* -mspeculative-load-hardening -mharden-sls=* -mlvi-* -mseses -mfunction-return=*"),
        "Candor does not harden code against speculation",
    ),
    (Patterns("-fzero-call-used-regs=*"), "Candor does not clear registers"),
    (Patterns("-fsplit-stack -fstack-usage -fstack-size-section"), "Candor neither splits nor measures stacks"),
    (
        Patterns(
            "-mno-sse2 -mno-80387 -mno-x87 -msoft-float -ffixed-* -fcall-saved-*
             -m*=*+nofp -m*=*+nofp+* -m*=*+nosimd*",
        ),
        "Candor cannot leave registers unused",
    ),
    (Patterns("-mcmodel=*"), "Candor has only the small code model"),
    (Patterns("-m16 -m32 -mx32"), "Candor compiles x86 only for 64 bits"),
    (Patterns("-mcpu=hexagon* -mv5* -mv6* -mv71t"), "Candor's code needs a whole Hexagon v67 or later"),
    (Patterns("-mstack-alignment=*"), "Candor keeps the stack aligned as the ABI says"),
    (Patterns("-mstack-protector-guard*"), "Candor reads the stack guard only from its usual place"),
    (Patterns("-femulated-tls -mtp=* -mtls-size=*"), "Candor has only the thread-local storage of a Linux process"),
    (Patterns("-mllvm=* -fpass-plugin=*"), "Candor runs no pass of LLVM's"),
];

pub const IGNORED: &[(Patterns, &str)] = &[
    (
        Patterns("-flto -flto=* -ffat-lto-objects -fwhole-program-vtables -fsplit-lto-unit"),
        "Candor optimises one file at a time",
    ),
    (
        Patterns(
            "-fprofile-use* -fprofile-instr-use* -fprofile-sample-* -fauto-profile* -fmemory-profile-use=*
             -fdebug-info-for-profiling -fpseudo-probe-for-profiling -fsplit-machine-functions",
        ),
        "Candor does not read profiles",
    ),
    (
        Patterns(
            "-funroll-loops -fno-unroll-loops -fslp-vectorize -ftree-slp-vectorize
             -floop-interchange -fveclib=* -finline-max-stacksize=* -falign-loops=* -fglobal-isel -fexperimental-isel
             -mprefer-vector-width=* -mrecip* -malign-branch* -mbranches-within-32B-boundaries -mpad-max-prefix-size=*
             -mskip-rax-setup -moutline -mglobal-merge -mrelax-all -mtls-dialect=gnu2 -G* -msmall-data-*",
        ),
        "Candor tunes code in its own way",
    ),
    (
        Patterns("-fsanitize-address-outline-instrumentation -fno-sanitize-address-use-odr-indicator"),
        "Candor makes the same checks in its own way",
    ),
    (Patterns("-fextend-variable-liveness*"), "-Og keeps every variable"),
    (
        Patterns(
            "-Wa,--compress-debug-sections* -gpubnames -ggnu-pubnames -gdwarf-aranges
             -gembed-source -gstrict-dwarf -gkey-instructions -gno-inline-line-tables -gno-call-site-info
             -gsimple-template-names -fdebug-types-section -fdebug-ranges-base-address -fsplit-dwarf-inlining",
        ),
        "Candor writes one form of DWARF",
    ),
    (
        Patterns("-frecord-command-line -frecord-gcc-switches -grecord-command-line -grecord-gcc-switches"),
        "Candor does not record its command line",
    ),
    (
        Patterns("-faddrsig -fno-ident -Qn -fno-unique-section-names -fbinutils-version=*"),
        "Candor writes one form of ELF",
    ),
    (
        Patterns("-R* -fsave-optimization-record* -foptimization-record-* -ftime-trace* -save-stats* --save-stats*"),
        "Candor writes none of LLVM's reports",
    ),
];
