use std::process::Command;

fn main() {
    let folder = std::env::var("OUT_DIR").unwrap();
    let object = format!("{folder}/triple.o");
    assert!(Command::new("cc").args(["-fPIC", "-c", "triple.c", "-o", &object]).status().unwrap().success());
    assert!(Command::new("ar").args(["rcs", &format!("{folder}/libtriple.a"), &object]).status().unwrap().success());
    println!("cargo::rustc-link-search={folder}\ncargo::rustc-link-lib=static=triple\ncargo::rerun-if-changed=triple.c");
}
