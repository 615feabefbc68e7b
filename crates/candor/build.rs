//! Puts `candor-c++` beside `candor-cc`, as a link. Cargo cannot build a program with `+` in its name.

use std::io::ErrorKind;
use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let own_folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo runs this"));
    let scripts = own_folder.ancestors().find(|folder| folder.ends_with("build")).expect("cargo's layout has `build`");
    let link = scripts.with_file_name("candor-c++");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-env=CANDOR_CXX={}", link.display());
    match std::os::unix::fs::symlink("candor-cc", link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}
