//! The projects, and the commands that build and test each.

use super::{Origin, Project};

/// The copy of a crate lies inside Candor's workspace, and must not be taken for a member.
const OWN_WORKSPACE: &str = "grep -qx '.workspace.' Cargo.toml || echo '[workspace]' >> Cargo.toml";

pub const PROJECTS: &[Project] = &[
    Project {
        name: "lz4",
        origin: Origin::Crate("lz4-sys", "1.11.1", "liblz4"),
        packages: &["cmake", "ninja-build"],
        is_hardened: false,
        steps: &[
            "cmake -GNinja -S build/cmake -B out",
            "ninja -C out",
            "make -C tests test-lz4-basic test-lz4-frame-concatenation test-fuzzer test-frametest FUZZER_TIME=-T5s",
        ],
    },
    Project {
        name: "oniguruma",
        origin: Origin::Crate("onig_sys", "69.9.3", "oniguruma"),
        packages: &["cmake", "ninja-build", "dpkg-dev"],
        is_hardened: true,
        steps: &[
            "cmake -GNinja -B out",
            "ninja -C out",
            "out/test/test_utf8",
            "out/test/test_syntax",
            "out/test/test_back",
        ],
    },
    Project {
        name: "xz",
        origin: Origin::Crate("lzma-sys", "0.1.20", "xz-5.2"),
        packages: &["autoconf", "automake", "autopoint", "libtool"],
        is_hardened: false,
        steps: &["autoreconf -fi", "./configure --disable-nls --disable-static --disable-doc", "make check"],
    },
    Project {
        name: "jemalloc",
        origin: Origin::Crate("tikv-jemalloc-sys", "0.6.0", "jemalloc"),
        packages: &["autoconf"],
        is_hardened: false,
        steps: &["autoconf", "./configure --disable-cxx --disable-doc", "make check_integration"],
    },
    Project {
        name: "binutils",
        origin: Origin::Archive("/usr/src/binutils"),
        packages: &["binutils-source", "dejagnu", "bison", "flex"],
        is_hardened: false,
        steps: &[
            "./configure --disable-nls --disable-werror --disable-gprofng --disable-gold --disable-ld MAKEINFO=true",
            "make all-binutils all-gas MAKEINFO=true",
            "make check-libiberty check-binutils MAKEINFO=true",
        ],
    },
    Project {
        name: "googletest",
        origin: Origin::Folder("/usr/src/googletest"),
        packages: &["googletest", "cmake", "ninja-build"],
        is_hardened: false,
        steps: &[
            "cmake -GNinja -B out -DBUILD_GMOCK=OFF -Dgtest_build_tests=ON",
            "ninja -C out",
            "ctest --test-dir out --output-on-failure",
        ],
    },
    Project {
        name: "leveldb",
        origin: Origin::Crate("leveldb-sys", "2.0.9", "deps/leveldb-1.22"),
        packages: &["cmake", "ninja-build"],
        is_hardened: false,
        steps: &[
            "cmake -GNinja -B out -DLEVELDB_BUILD_BENCHMARKS=OFF",
            "ninja -C out",
            "ctest --test-dir out --output-on-failure",
        ],
    },
    Project {
        name: "ninja",
        origin: Origin::Debian("ninja-build"),
        packages: &["cmake", "ninja-build"],
        is_hardened: false,
        steps: &["cmake -GNinja -B out", "ninja -C out ninja ninja_test", "cd out && ./ninja_test"],
    },
    Project {
        name: "filecheck",
        origin: Origin::Debian("llvm-toolchain-19"),
        packages: &["cmake", "ninja-build", "llvm-22-tools"],
        is_hardened: false,
        steps: &[
            "cmake -GNinja -S llvm -B out -DCMAKE_BUILD_TYPE=Debug -DLLVM_TARGETS_TO_BUILD=",
            "ninja -C out FileCheck",
            // The tests also call these, which would need much more of LLVM to be built.
            "for tool in not count split-file llvm-config; do ln -s /usr/lib/llvm-22/bin/$tool out/bin; done",
            "out/bin/llvm-lit -sv llvm/test/FileCheck",
        ],
    },
    Project {
        name: "libdeflate",
        origin: Origin::Crate("libdeflate-sys", "1.27.1", "libdeflate"),
        packages: &["cmake", "ninja-build", "zlib1g-dev"],
        is_hardened: false,
        steps: &[
            r#"cmake -GNinja -B out -DLIBDEFLATE_BUILD_TESTS=ON -DLIBDEFLATE_BUILD_STATIC_LIB=OFF -DCMAKE_C_FLAGS_RELEASE="$CFLAGS""#,
            "ninja -C out",
            "ctest --test-dir out --no-tests=error",
        ],
    },
    Project {
        name: "blake3",
        origin: Origin::Crate("blake3", "1.8.9", "c"),
        packages: &["b3sum"],
        is_hardened: false,
        // The crate lacks the test vectors. The program prints a hash for each subset of the processor's features.
        steps: &[
            r#"make -f Makefile.testing all CC="$CC" CFLAGS="$CFLAGS -DBLAKE3_TESTING""#,
            r#"for file in *.c *.h *.S; do
                   test "$(./blake3 --length 2000 <$file | uniq)" = "$(b3sum --length 2000 --no-names $file)" || exit 1
               done"#,
        ],
    },
    Project {
        name: "libsodium",
        origin: Origin::Crate("libsodium-sys-stable", "1.24.3", "LATEST.tar.gz"),
        packages: &[],
        is_hardened: false,
        // Without these headers it still passes its tests, but has no AES-GCM.
        steps: &[
            "./configure --disable-static",
            "for set in MM WMM AVX2 AVX512F; do grep -q -e -DHAVE_${set}INTRIN_H=1 Makefile || exit 1; done",
            "make check",
        ],
    },
    Project {
        name: "musl",
        origin: Origin::Debian("musl"),
        packages: &["musl-tools"],
        is_hardened: false,
        // Debian's build of the same version says what the program must print.
        steps: &[
            "CC=clang-22 ./configure && grep -v '^CC =' config.mak >by-clang",
            "./configure && grep -v '^CC =' config.mak | diff by-clang -",
            "make",
            r#"musl-gcc -w -fno-builtin -frounding-math -c "$PROGRAMS/libc.c" && musl-gcc libc.o -o reference"#,
            "ld -o static lib/crt1.o lib/crti.o libc.o lib/libc.a $(gcc -print-libgcc-file-name) lib/crtn.o",
            r#"ld -o shared -dynamic-linker "$PWD/lib/libc.so" lib/crt1.o lib/crti.o libc.o lib/libc.so lib/crtn.o"#,
            "./reference >expected && ./static | diff expected - && ./shared | diff expected -",
        ],
    },
    Project {
        name: "cpython",
        origin: Origin::Debian("python3.11"),
        packages: &["zlib1g-dev", "libffi-dev", "gdb"],
        is_hardened: false,
        steps: &[
            "mkdir by-clang && cd by-clang && CC=clang-22 ../configure",
            "./configure && diff pyconfig.h by-clang/pyconfig.h",
            "make",
            "env --default-signal ./python -m test -j0 test_array test_bytes test_class test_cmath \
             test_ctypes test_descr test_dict \
             test_exceptions test_float test_gc test_generators test_grammar test_itertools test_list test_long \
             test_math test_re test_set test_sort test_struct test_unicode",
            r"printf 'def inner():\n    id(1)\ninner()\n' >stack.py",
            "gdb -nx -batch -x python-gdb.py -ex 'break builtin_id' -ex run -ex py-bt --args ./python stack.py \
             | grep 'line 2, in inner'",
        ],
    },
    Project {
        name: "ripgrep",
        origin: Origin::Program("ripgrep", "15.2.0"),
        packages: &[],
        is_hardened: false,
        steps: &[OWN_WORKSPACE, "cargo candor test"],
    },
    Project {
        name: "regex",
        origin: Origin::Crate("regex", "1.13.2", "."),
        packages: &[],
        is_hardened: false,
        // The crate lacks one module of its tests.
        steps: &[OWN_WORKSPACE, "touch tests/fuzz.rs", "cargo candor test --lib --test integration"],
    },
    Project {
        name: "serde_json",
        origin: Origin::Crate("serde_json", "1.0.157", "."),
        packages: &[],
        is_hardened: false,
        steps: &[OWN_WORKSPACE, "cargo candor test --test test --test map --test stream --test lexical"],
    },
    Project {
        name: "hashbrown",
        origin: Origin::Crate("hashbrown", "0.17.2", "."),
        packages: &[],
        is_hardened: false,
        steps: &[OWN_WORKSPACE, "cargo candor test --lib --tests"],
    },
    Project {
        name: "tokio",
        origin: Origin::Crate("tokio", "1.55.1", "."),
        packages: &[],
        is_hardened: false,
        steps: &[
            OWN_WORKSPACE,
            // Its lock file also pins crates for other systems, which a mirror may lack.
            "rm Cargo.lock",
            "cargo candor test --features full,test-util --test rt_basic --test rt_threaded --test sync_mpsc \
             --test task_panic --test time_sleep",
        ],
    },
];
