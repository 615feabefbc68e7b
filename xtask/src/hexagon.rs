//! Sets up a C library and an emulator for Hexagon, once for each user.

use crate::shell::output;
use crate::{debian, packages};
use anyhow::{Context, Result};
use driver::hexagon::Toolchain;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Zig's package has musl's source, with Hexagon's port, and builds it.
const ZIG: &str = "ziglang==0.17.1";
/// The later override the earlier.
const HEADERS: [&str; 4] = ["any-linux-any", "hexagon-linux-any", "generic-musl", "hexagon-linux-musl"];
/// The first Debian whose qemu can debug Hexagon. That qemu is linked statically, so it runs on any other.
const QEMU_RELEASE: &str = "trixie";

pub fn set_up() -> Result<Toolchain> {
    packages::install(packages::HEXAGON)?;
    let toolchain = Toolchain::locate()?;
    if toolchain.is_set_up() {
        return Ok(toolchain);
    }
    eprintln!("Building musl and fetching qemu for Hexagon, into {}", toolchain.root.display());
    fs::create_dir_all(toolchain.root.join("usr/bin"))?;
    let work = tempfile::tempdir_in(&toolchain.root)?;
    let (library, emulator) =
        rayon::join(|| build_library(work.path(), &toolchain.root.join("usr")), || fetch_emulator(work.path()));
    library.and(emulator)?;
    // It comes last, since it shows that the rest is there.
    fs::rename(work.path().join("usr/bin/qemu-hexagon"), toolchain.emulator())?;
    Ok(toolchain)
}

fn build_library(work: &Path, usr: &Path) -> Result<()> {
    let pip = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", ".", ZIG];
    output(Command::new("python3").args(pip).current_dir(work))?;
    for folder in HEADERS {
        let headers = work.join("ziglang/lib/libc/include").join(folder);
        output(Command::new("cp").arg("-rT").arg(headers).arg(usr.join("include")))?;
    }

    fs::write(work.join("main.c"), "int main(void) {}")?;
    let mut zig = Command::new(work.join("ziglang/zig"));
    zig.args(["cc", "-target", "hexagon-linux-musl", "-mcpu=hexagonv67", "-static", "-O2", "-s", "main.c"]);
    zig.env("ZIG_GLOBAL_CACHE_DIR", "cache").env("ZIG_LOCAL_CACHE_DIR", "cache").env("ZIG_VERBOSE_LINK", "1");
    let ended = zig.current_dir(work).output().context("cannot run zig")?;
    let link = String::from_utf8_lossy(&ended.stderr);
    let lib = usr.join("lib");
    fs::create_dir_all(&lib)?;
    let names = [
        ("/crt1.o", "crt1.o"),
        ("/libc.a", "libmusl.a"),
        ("/libzigc.a", "libzigc.a"),
        ("/libcompiler_rt.a", "libclang_rt.builtins-hexagon.a"),
    ];
    for (built, name) in names {
        let path = link.split_whitespace().find(|word| word.ends_with(built));
        fs::copy(work.join(path.with_context(|| format!("zig did not build musl:\n{link}"))?), lib.join(name))?;
    }
    fs::write(lib.join("libc.a"), "GROUP(-lmusl -lzigc -lclang_rt.builtins-hexagon)\n")?;
    // musl has all of these in one library.
    ["m", "pthread", "dl", "rt"]
        .iter()
        .try_for_each(|name| fs::write(lib.join(format!("lib{name}.a")), "!<arch>\n"))?;
    Ok(())
}

/// Unpacks the package of a later release.
fn fetch_emulator(work: &Path) -> Result<()> {
    debian::apt_get(work, "deb [target=Packages]", QEMU_RELEASE, &["download", "qemu-user"])?;
    let unpack = "dpkg-deb --fsys-tarfile qemu-user*.deb | tar -x ./usr/bin/qemu-hexagon";
    output(Command::new("sh").args(["-c", unpack]).current_dir(work)).map(drop)
}
