//! A file that appears whole or not at all.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use image::ImageFormat;
use same_file::is_same_file;
use tempfile::{NamedTempFile, PersistError};
use walkdir::WalkDir;

/// A path that has been found safe and possible to write.
#[derive(Clone, Debug)]
pub struct Destination {
    name: PathBuf,
    path: PathBuf,
    force: bool,
    is_unshared: bool,
}

impl Destination {
    /// Checks `path`. With `force` it may be an existing file, but never one of `inputs`.
    pub fn new(path: &Path, force: bool, inputs: &[&Path]) -> Result<Self> {
        let shown = path.display();
        let names_a_folder =
            path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(!path.is_dir() && !names_a_folder, "{shown} is a folder; give a file name");
        ensure!(
            path.is_file() || !path.exists(),
            "{shown} is not an ordinary file; choose another name"
        );
        ensure!(
            !inputs.iter().any(|input| is_read_with(input, path).unwrap_or(false)),
            "{shown} is an input of this command; choose another name"
        );
        let exists = match path.symlink_metadata() {
            Err(cause) if cause.kind() == ErrorKind::InvalidFilename => {
                bail!("cannot write {shown} ({cause}); choose another name")
            }
            found => found.is_ok(),
        };
        ensure!(
            force || !exists,
            "{shown} exists; choose another name, or replace it with ‹force›"
        );
        let name = path.to_owned();
        // Replace the file behind a link, not the link.
        let path = if path.is_symlink() && path.exists() { &path.canonicalize()? } else { path };
        let destination = Self { name, path: path.to_owned(), force, is_unshared: false };
        let folder = destination.folder().display();
        ensure!(
            destination.folder().is_dir(),
            "the folder {folder} does not exist; create it, or choose another name"
        );
        destination
            .temporary()
            .with_context(|| format!("cannot write in the folder {folder}; choose another name"))?;
        Ok(destination)
    }

    /// For a path that no other process may write. Its temporary file then has a fixed name, so one
    /// that a kill leaves behind is cleared away by the next save.
    pub fn unshared(self) -> Self {
        Self { is_unshared: true, ..self }
    }

    /// Whether both would write one file, however their paths are spelled.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.path.file_name() == other.path.file_name()
            && is_same_file(self.folder(), other.folder()).unwrap_or(false)
    }

    /// The path as it was given, whose extension says what to write.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// The file that is written, behind any link.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Lets `fill` write a temporary file, and then syncs and renames that.
    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.replace_with(fill).with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn replace_with(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let file = self.temporary()?;
        self.keep_access(file.as_file());
        let mut buffered = BufWriter::with_capacity(1 << 16, file.as_file());
        fill(&mut buffered)?;
        buffered.into_inner().map_err(|failure| failure.into_error())?;
        match file.as_file().sync_all() {
            // Some network and user-space file systems cannot sync.
            Err(it) if matches!(it.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => {}
            synced => synced?,
        }
        let renamed = match self.force {
            true => file.persist(&self.path),
            false => file.persist_noclobber(&self.path).or_else(|it| self.without_links(it)),
        };
        renamed.map_err(|failure| failure.error)?;
        Ok(())
    }

    /// A rename that spares an existing file may need a hard link, which not every file system has.
    fn without_links(&self, failure: PersistError) -> Result<File, PersistError> {
        match self.path.symlink_metadata() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => failure.file.persist(&self.path),
            _ => Err(failure),
        }
    }

    /// Gives `file` the group and the mode of the one that it replaces, where the file system can.
    fn keep_access(&self, file: &File) {
        let Ok(old) = self.path.metadata() else { return };
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(file, None, Some(old.gid()));
        }
        let _ = file.set_permissions(old.permissions());
    }

    /// Opened by us, because `tempfile` would make it private to its owner.
    fn temporary(&self) -> std::io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        let own = format!(".{}~", self.path.file_name().unwrap_or_default().to_string_lossy());
        if self.is_unshared {
            let _ = std::fs::remove_file(self.folder().join(&own));
            builder.prefix(&own).rand_bytes(0);
        } else {
            builder.prefix(".spinglass-");
        }
        builder.make_in(self.folder(), |path| File::create_new(path))
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }
}

/// Whether `path` is the input itself, or one of the images in an input folder.
fn is_read_with(input: &Path, path: &Path) -> std::io::Result<bool> {
    if !input.is_dir() {
        return Ok(input.is_file() && is_same_file(input, path)?);
    }
    let is_image = matches!(ImageFormat::from_path(path), Ok(ImageFormat::Png | ImageFormat::Jpeg));
    let mut files = WalkDir::new(input).follow_links(true).into_iter().flatten();
    Ok(is_image && path.exists() && files.any(|it| is_same_file(it.path(), path).unwrap_or(false)))
}
