//! Replacing a file so that a crash leaves the old one or the new one, whole.

use anyhow::{Context, Result, ensure};
use std::{
    fs,
    io::{BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn cannot_write(path: &Path) -> String {
    format!("cannot write {}; check that its folder exists, is yours and has room", path.display())
}

/// The one name of a file, whether or not it exists yet, with links followed.
pub fn resolve(path: &Path) -> PathBuf {
    let in_its_folder = || Some(folder_of(path).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_its_folder).unwrap_or_else(|| path.into())
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    resolve(a) == resolve(b)
}

/// For khepera's own files. A path that a user gave goes through [`super::Output`].
pub fn replace_with<T>(path: &Path, write: impl FnOnce(&mut BufWriter<&fs::File>) -> Result<T>) -> Result<T> {
    let target = &resolve(path);
    let existing = fs::metadata(target).ok();
    ensure!(existing.as_ref().is_none_or(fs::Metadata::is_file), "{} is not a regular file; name one", path.display());
    let permissions = existing.map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
    let draft = tempfile::Builder::new()
        .permissions(permissions)
        .tempfile_in(folder_of(target))
        .with_context(|| cannot_write(path))?;
    let mut writer = BufWriter::with_capacity(1 << 16, draft.as_file());
    let result = write(&mut writer)?;
    writer.flush().and_then(|()| draft.as_file().sync_all()).with_context(|| cannot_write(path))?;
    drop(writer);
    draft.persist(target).with_context(|| cannot_write(path))?;
    fs::File::open(folder_of(target))?.sync_all()?;
    Ok(result)
}

pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace_with(path, |writer| writer.write_all(content.as_ref()).with_context(|| cannot_write(path)))
}
