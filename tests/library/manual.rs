//! No page of the manual escapes the doctests.

use std::fs;
use std::path::Path;

#[test]
fn every_page_is_listed_and_its_rust_is_compiled() {
    let (readme, facade) = (include_str!("../../README.md"), include_str!("../../src/lib.rs"));
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = fs::read_dir(root.join("docs")).unwrap().map(|file| file.unwrap().file_name());
    let names = files.map(|name| format!("docs/{}", name.display()));
    let pages = Vec::from_iter(names.filter(|name| name.ends_with(".md")));
    for page in &pages {
        assert!(readme.contains(&format!("({page})")), "README.md does not link to {page}");
    }
    for page in pages.iter().map(String::as_str).chain(["README.md"]) {
        let text = fs::read_to_string(root.join(page)).unwrap();
        for fence in text.lines().filter(|line| line.trim_start().starts_with("```rust")) {
            assert!(facade.contains(&format!("\"../{page}\"")), "src/lib.rs lacks {page}");
            assert!(!fence.contains("ignore"), "{page} has a block that is not compiled");
        }
    }
}
