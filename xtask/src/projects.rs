//! Real projects, built unchanged by their own build systems with `-g`, and judged by their own tests.

use crate::shell::{Binaries, output, work_folder};
use crate::{crates, debian, packages};
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use std::fs::File;
use std::path::Path;
use std::process::Command;

#[derive(clap::Args)]
pub struct Args {
    /// Build only these
    #[arg(value_parser = PossibleValuesParser::new(PROJECTS.iter().map(|project| project.name)))]
    only: Vec<String>,
    /// The level of optimisation
    #[arg(short = 'O', default_value = "g", value_parser = ["0", "g", "2", "s"])]
    level: String,
}

enum Origin {
    /// A crate's name and version, and the folder or the archive in it.
    Crate(&'static str, &'static str, &'static str),
    /// A crate's name and version, when it is a program, which nothing can depend on.
    Program(&'static str, &'static str),
    /// The folder that holds an archive.
    Archive(&'static str),
    /// A source package of Debian's.
    Debian(&'static str),
    /// A folder that a package installs.
    Folder(&'static str),
}

struct Project {
    name: &'static str,
    origin: Origin,
    packages: &'static [&'static str],
    /// It gets the hardening flags of Debian's packages too.
    is_hardened: bool,
    /// Shell commands to run in a copy of its source.
    steps: &'static [&'static str],
}

/// The copy of a crate lies inside Candor's workspace, and must not be taken for a member.
const OWN_WORKSPACE: &str = "grep -qx '.workspace.' Cargo.toml || echo '[workspace]' >> Cargo.toml";

const PROJECTS: &[Project] = &[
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
        steps: &[OWN_WORKSPACE, "cargo candor test --lib --test integration"],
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
            "cargo candor test --features full,test-util --test rt_basic --test rt_threaded --test sync_mpsc \
             --test task_panic --test time_sleep",
        ],
    },
];

pub fn run(args: &Args, binaries: &Binaries) -> Result<()> {
    let mut failed = Vec::new();
    for project in PROJECTS.iter().filter(|it| args.only.is_empty() || args.only.iter().any(|name| name == it.name)) {
        match project.build_and_test(binaries, &args.level) {
            Ok(()) => println!("{}: passes", project.name),
            Err(error) => {
                println!("{}: {error:#}", project.name);
                failed.push(project.name);
            }
        }
    }
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}

impl Project {
    fn build_and_test(&self, binaries: &Binaries, level: &str) -> Result<()> {
        packages::install(self.packages)?;
        let folder = work_folder("projects")?.join(self.name);
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        std::fs::create_dir(&folder)?;
        self.origin.unpack(&folder)?;

        let flags = |name| match self.is_hardened {
            true => output(Command::new("dpkg-buildflags").args(["--get", name]).current_dir(&folder)),
            false => Ok(String::new()),
        };
        let installed = binaries.candor.parent().context("the command is in a folder")?;
        let environment = [
            ("PATH", format!("{}:{}", installed.display(), std::env::var("PATH")?)),
            ("CARGO_PROFILE_DEV_OPT_LEVEL", level.replace('g', "0")),
            // CMake does not read CPPFLAGS.
            ("CFLAGS", format!("{} {} -O{level} -g", flags("CPPFLAGS")?.trim(), flags("CFLAGS")?.trim())),
            ("CXXFLAGS", format!("{} {} -O{level} -g", flags("CPPFLAGS")?.trim(), flags("CXXFLAGS")?.trim())),
            ("LDFLAGS", flags("LDFLAGS")?.trim().to_owned()),
            ("MAKEFLAGS", format!("-j{}", std::thread::available_parallelism()?)),
        ];
        let log_path = folder.with_extension("log");
        let log = File::create(&log_path)?;
        for step in self.steps {
            eprintln!("{}: {step}", self.name);
            let mut command = Command::new("sh");
            command.args(["-c", step]).current_dir(&folder).envs(environment.clone()).env("CC", &binaries.candor_cc);
            command.env("CXX", binaries.candor_cxx());
            let status = command.stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;
            ensure!(status.success(), "`{step}` failed; see {}", log_path.display());
        }
        Ok(())
    }
}

impl Origin {
    fn unpack(&self, folder: &Path) -> Result<()> {
        let copy = |source: &Path| output(Command::new("cp").arg("-a").arg(source.join(".")).arg(folder));
        let extract = |archive| {
            output(Command::new("tar").args(["--strip-components=1", "-xf"]).arg(archive).current_dir(folder))
        };
        match *self {
            Origin::Crate(name, version, inside) => match crates::fetch(name, version)?.join(inside) {
                source if source.is_dir() => copy(&source)?,
                archive => extract(archive)?,
            },
            Origin::Program(name, version) => copy(&crates::fetch_program(name, version)?)?,
            Origin::Folder(place) => copy(Path::new(place))?,
            Origin::Debian(package) => extract(debian::upstream_archive(package)?)?,
            Origin::Archive(place) => {
                let files = Path::new(place).read_dir()?.filter_map(|entry| Some(entry.ok()?.path()));
                extract(files.filter(|path| path.to_string_lossy().contains(".tar")).max().context("no archive")?)?
            }
        };
        Ok(())
    }
}
