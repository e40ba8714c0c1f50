//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// Has `write` fill a temporary file, which then replaces `path`. After any failure, a crash
/// included, `path` is as it was.
///
/// A symbolic link is followed, an existing file keeps its permissions, and anything but a regular
/// file is refused.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let path = destination(path)?;
    let existing = fs::metadata(&path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let folder = path.parent().unwrap_or(&path);
    // `create_new` gives the permissions of any new file, where `tempfile` would give private ones.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    let mut writer = BufWriter::new(file.as_file_mut());
    write(&mut writer)?;
    writer.into_inner()?.sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Where `path` leads through symbolic links, even if there is nothing there yet.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.canonicalize(), path.read_link()) {
        (Err(cause), Ok(target)) if cause.kind() == io::ErrorKind::NotFound => {
            destination(&path.with_file_name("").join(target))
        }
        (found, _) => Ok(found.unwrap_or(path)),
    }
}
