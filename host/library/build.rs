//! Cargo doesn't notice by itself that a file was added to an embedded folder.

fn main() {
    println!("cargo::rerun-if-changed=../../guests/content");
}
