//! Finding the logs of this user's runs, wherever they were written.

use crate::files::{Kind, in_state_folder, unique_name};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// In the state folder: the logs that were given no name, and links to the others.
pub const LOGS: &str = "logs";
const LINKS: &str = "named-logs";
const LATEST: &str = "latest";

/// Lets [`list_logs`] find a log that the user has named, and forgets those that are gone.
pub fn remember_log(log: &Path) -> Result<()> {
    let folder = in_state_folder(LINKS, "")?;
    for gone in entries(&folder)?.filter(|link| link.is_symlink() && matches!(link.try_exists(), Ok(false))) {
        fs::remove_file(gone)?;
    }
    let mut link = tempfile::Builder::new();
    link.prefix(&unique_name()).make_in(folder, |link| std::os::unix::fs::symlink(log, link))?.keep()?;
    Ok(())
}

fn entries(folder: &Path) -> Result<impl Iterator<Item = PathBuf> + use<>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read the folder {}", folder.display()))?;
    Ok(entries.flatten().map(|entry| entry.path()))
}

/// Those in `folder`, or else all of this user's. The one that was written last comes last.
pub fn list_logs(folder: Option<&Path>) -> Result<Vec<PathBuf>> {
    let paths: Vec<PathBuf> = match folder {
        Some(folder) => entries(folder)?.collect(),
        None => {
            let named = entries(&in_state_folder(LINKS, "")?)?.filter_map(|link| fs::read_link(link).ok());
            entries(&in_state_folder(LOGS, "")?)?.chain(named).collect()
        }
    };
    let logs = paths.into_iter().filter(|path| path.is_file() && Kind::of(path) == Some(Kind::Log));
    let mut logs: Vec<_> = logs.map(|log| (log.metadata().and_then(|file| file.modified()).ok(), log)).collect();
    logs.sort();
    logs.dedup();
    Ok(logs.into_iter().map(|(_, log)| log).collect())
}

/// `latest` stands for the log that was written last, unless a file has that name.
pub fn find_log(name: &Path) -> Result<PathBuf> {
    if !name.as_os_str().eq_ignore_ascii_case(LATEST) || name.exists() {
        return Ok(name.into());
    }
    let latest = list_logs(None)?.pop().context("there is no log yet; `khepera run --emulate` makes one")?;
    tracing::info!("the latest log is {}", latest.display());
    Ok(latest)
}
