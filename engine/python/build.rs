//! Refuses to build a wheel that would lack the linked folders.

use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Git writes a link as a small text file where it cannot make symbolic links.
    if Path::new("../../src/leakbench/captures").is_file() {
        println!(
            "cargo::error=this clone has no symbolic links, so src/leakbench/captures is a plain file; \
             clone again with `git clone -c core.symlinks=true`"
        );
    }
}
