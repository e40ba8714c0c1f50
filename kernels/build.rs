//! Sets `cfg(unoptimised)` at opt-level 0, where inlined and specialised SIMD code gains little and
//! makes the crate several times slower to build. `debug_assertions` does not tell the level.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_overridden = flags.split('\x1f').any(|flag| flag == "-O" || flag.contains("opt-level"));
    if var("OPT_LEVEL").is_ok_and(|level| level == "0") && !is_overridden {
        println!("cargo::rustc-cfg=unoptimised");
    }
}
