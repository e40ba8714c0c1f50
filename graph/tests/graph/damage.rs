//! A damaged file gives an error or a valid data set, never a panic or a huge allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::io::Write;
use std::path::Path;

use backedge_graph::NodeData;

use crate::files;
use crate::readers::planetoid_copy;

thread_local! {
    static LARGEST_REQUEST: Cell<usize> = const { Cell::new(0) };
}

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

#[allow(unsafe_code, reason = "only an allocator sees what dependencies ask for")]
// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_REQUEST.set(LARGEST_REQUEST.get().max(layout.size()));
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` got the pointer from `System`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Damages `file` in every place, and reads `source`, which it is or belongs to.
fn check_damage(file: &Path, source: &Path) {
    let whole = fs::read(file).unwrap();
    let is_accepted = |bytes: &[u8], what: &str| {
        // Some file systems flush a file that is emptied and written again.
        let mut out = fs::File::options().write(true).open(file).unwrap();
        out.write_all(bytes).and_then(|()| out.set_len(bytes.len() as u64)).unwrap();
        LARGEST_REQUEST.set(0);
        let outcome = NodeData::read(source);
        assert!(LARGEST_REQUEST.get() < 1 << 22, "{file:?} {what}: {}", LARGEST_REQUEST.get());
        let Ok(data) = outcome else { return false };
        let nodes = data.summary().nodes;
        assert!(
            nodes <= 6 && data.x.size(0) == nodes && data.y.numel() == nodes,
            "{file:?} {what}"
        );
        true
    };
    for position in 0..whole.len() {
        let lost_newline_only = whole[position..] == *b"\n";
        let what = format!("cut at {position}");
        assert_eq!(is_accepted(&whole[..position], &what), lost_newline_only, "{file:?} {what}");
        for byte in [0, 0xff, whole[position].wrapping_add(1), whole[position] ^ 0x40] {
            let mut bytes = whole.clone();
            bytes[position] = byte;
            is_accepted(&bytes, &format!("with {byte} at {position}"));
        }
    }
    assert!(is_accepted(&whole, "restored"));
}

#[test]
fn archives() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["stored.npz", "compressed.npz"] {
        let path = folder.path().join(name);
        fs::write(&path, fs::read(format!("tests/fixtures/good/{name}")).unwrap()).unwrap();
        check_damage(&path, &path);
    }
}

#[test]
fn planetoid_parts() {
    let folder = planetoid_copy();
    for file in files(folder.path().to_str().unwrap(), "") {
        check_damage(&file, folder.path());
    }
}
