//! Public data sets by name, downloaded once into a cache.

mod catalogue;
mod transfer;

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use catalogue::Part;
use zip::ZipArchive;
use zip::read::{ExtractOptions, SymlinkExtractAction, root_dir_common_filter};
use zip::result::ZipError;

use crate::error::{InFile, refuse};
use crate::{Error, Network, ReadOptions, Result};

/// What to do about a source that gives the wrong thing.
const ANOTHER_SOURCE: &str = "set BACKEDGE_MIRROR to a server that has the published file, or give \
                              the path of your own copy";

/// Fetches public data sets by name, and keeps them.
///
/// ```no_run
/// use backedge_graph::{DataSet, Downloader, ReadOptions};
///
/// let folder = Downloader::from_env().fetch("MUTAG", |_done, _total| {})?;
/// let molecules = DataSet::read(folder, &ReadOptions::default())?;
/// # Ok::<(), backedge_graph::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Downloader {
    cache: Option<PathBuf>,
    mirror: Option<String>,
    timeout: Duration,
    size_limit: u64,
}

impl Downloader {
    /// With the cache that `BACKEDGE_CACHE` names, or else `backedge` in the user's cache folder,
    /// and with the mirror that `BACKEDGE_MIRROR` names, if any.
    pub fn from_env() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        Self {
            cache: (variable("BACKEDGE_CACHE").map(PathBuf::from))
                .or_else(|| Some(dirs::cache_dir()?.join("backedge"))),
            mirror: variable("BACKEDGE_MIRROR").map(|address| address.to_string_lossy().into()),
            timeout: Duration::from_secs(30),
            size_limit: 1 << 32,
        }
    }

    /// The folder that gets a folder for each set.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// An HTTP or HTTPS folder with the published files, such as `ADDRESS/MUTAG.zip`, to ask
    /// instead of their authors' sites.
    pub fn mirror(self, address: impl Into<String>) -> Self {
        Self { mirror: Some(address.into()), ..self }
    }

    /// How long a server may stay silent: by default 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most bytes that a file may have, packed or unpacked: by default 4 GiB.
    pub fn size_limit(self, size_limit: u64) -> Self {
        Self { size_limit, ..self }
    }

    /// The sets that can be fetched.
    pub fn names() -> impl Iterator<Item = &'static str> {
        catalogue::SETS.into_iter().map(|(name, _)| name)
    }

    /// Whether this is one of the [names](Self::names), in any letter case.
    pub fn knows(name: &str) -> bool {
        catalogue::find(name).is_some()
    }

    /// The set's folder, if it has been fetched.
    pub fn cached(&self, name: &str) -> Option<PathBuf> {
        let folder = self.cache.as_ref()?.join(catalogue::find(name)?.0);
        folder.read_dir().ok()?.next().map(|_| folder)
    }

    /// The set's folder, for [`DataSet::read`](crate::DataSet::read). It appears whole or not at
    /// all, and of several threads or programs that ask at once, one downloads while the rest wait.
    ///
    /// `progress` is told the bytes so far, and how many there will be if that is known. A cached
    /// set needs no network, and no right to write.
    pub fn fetch(&self, name: &str, mut progress: impl FnMut(u64, Option<u64>)) -> Result<PathBuf> {
        let Some((name, parts)) = catalogue::find(name) else {
            let names = Vec::from_iter(Self::names()).join(", ");
            refuse!("no data set is called `{name}`; there are {names}")
        };
        let Some(cache) = &self.cache else {
            refuse!("this user has no cache folder; set BACKEDGE_CACHE to one")
        };
        if let Some(folder) = self.cached(name) {
            return Ok(folder);
        }
        let _lock = lock(cache, name).map_err(|cause| self.cannot_store(cause))?;
        if let Some(folder) = self.cached(name) {
            return Ok(folder);
        }
        // The lock makes this ours, with whatever a killed download left in it.
        let scratch = cache.join(format!(".{name}.partial"));
        let _ = fs::remove_dir_all(&scratch);
        let folder = cache.join(name);
        let stored = self.assemble(&parts, &scratch, &mut progress).and_then(|whole| {
            let moved = sync(&whole).and_then(|()| fs::rename(whole, &folder));
            moved.map_err(|cause| self.cannot_store(cause))
        });
        let _ = fs::remove_dir_all(&scratch);
        stored.map(|()| folder)
    }

    /// Makes a folder within `scratch` that is known to read as a data set.
    fn assemble(
        &self,
        parts: &[Part],
        scratch: &Path,
        progress: &mut dyn FnMut(u64, Option<u64>),
    ) -> Result<PathBuf> {
        let (whole, mut before) = (scratch.join("set"), 0);
        fs::create_dir_all(&whole).map_err(|cause| self.cannot_store(cause))?;
        for part in parts {
            let is_archive = part.name.ends_with(".zip");
            let file = if is_archive { scratch } else { &whole }.join(&part.name);
            before += self.download(part, &file, &mut |done, total| {
                progress(before + done, total.filter(|_| parts.len() == 1));
            })?;
            if is_archive {
                self.unpack(&file, &whole).map_err(|cause| self.cannot_unpack(part, cause))?;
            }
        }
        if let Err(cause) = Network::read(&whole, &ReadOptions::default()) {
            refuse!("what was downloaded cannot be read: {cause}; {ANOTHER_SOURCE}")
        }
        Ok(whole)
    }

    /// The zip crate keeps every entry within the folder.
    fn unpack(&self, archive: &Path, folder: &Path) -> Result<(), ZipError> {
        let options = (ExtractOptions::default().with_root_dir_filter(root_dir_common_filter))
            .symlink_action(SymlinkExtractAction::NoExtract)
            .with_size_limit(self.size_limit);
        ZipArchive::new(BufReader::new(File::open(archive)?))?.extract_with_options(folder, options)
    }

    fn cannot_unpack(&self, part: &Part, cause: ZipError) -> Error {
        match cause {
            ZipError::Io(cause) if cause.raw_os_error().is_some() => self.cannot_store(cause),
            _ => Error::Invalid(format!("cannot unpack {}: {cause}; {ANOTHER_SOURCE}", part.name)),
        }
    }

    fn cannot_store(&self, cause: io::Error) -> Error {
        let remedy = "set BACKEDGE_CACHE to a folder that has room and can be written";
        Error::Invalid(format!("{cause}; {remedy}"))
            .in_file(self.cache.as_deref().unwrap_or(Path::new("")))
    }
}

/// Waits for the sole right to download a set. It ends with the file, or with the process.
fn lock(cache: &Path, name: &str) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join(format!(".{name}.lock")))?;
    file.lock()?;
    Ok(file)
}

/// Flushes a folder's files, lest a power cut leave their names without their bytes.
fn sync(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return path.read_dir()?.try_for_each(|entry| sync(&entry?.path()));
    }
    // Only Windows needs the right to write, which an archive may have withheld.
    File::options().read(true).write(cfg!(windows)).open(path)?.sync_all()
}
