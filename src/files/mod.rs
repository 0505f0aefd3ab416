//! Reading the text files that users edit, and writing files without losing any.

mod atomic;
mod kind;
mod output;
mod sheet;

pub use atomic::{replace, replace_with, resolve, same_file};
pub use kind::Kind;
pub use output::{Output, Unsaved};
pub use sheet::TextCell;

use anyhow::{Context, Result, anyhow, ensure};
use khepera_calibration::{Profile, stored::Stored};
use std::{
    env, fs,
    io::Read,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// Over twice the longest rule file that can be saved.
pub const MAX_TEXT_BYTES: u64 = 8 << 20;

pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_TEXT_BYTES,
        "{} is over the limit of {} MiB; check that it is the file you meant",
        path.display(),
        MAX_TEXT_BYTES >> 20
    );
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn load<T: Stored>(path: &Path) -> Result<T> {
    T::from_toml(&read_text(path)?).map_err(|error| anyhow!("{}, {error}", path.display()))
}

/// The text that has this name, in any letter case.
pub fn find_built_in<'a>(name: &str, built_in: &[(&str, &'a str)]) -> Option<&'a str> {
    built_in.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, text)| *text)
}

/// A built-in `kind` of thing by name, or else a file.
pub fn load_named<T: Stored>(kind: &str, name: &str, built_in: &[(&str, &str)]) -> Result<T> {
    if let Some(text) = find_built_in(name, built_in) {
        return Ok(T::from_toml(text)?);
    }
    let names: Vec<_> = built_in.iter().map(|(name, _)| *name).collect();
    ensure!(Path::new(name).exists(), "no {kind} \"{name}\"; give a file, or one of {}", names.join(", "));
    load(Path::new(name))
}

pub fn load_profile(name: &str) -> Result<Profile> {
    load_named("profile", name, &Profile::BUILT_IN)
}

pub fn env_path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A path for khepera's own files, such as logs. Its folder is created.
pub fn in_state_folder(folder: &str, name: &str) -> Result<PathBuf> {
    let base = env_path("XDG_STATE_HOME").or_else(|| Some(env::home_dir()?.join(".local/state")));
    let folder =
        base.context("there is no home folder; set XDG_STATE_HOME, or pass --log FILE")?.join("khepera").join(folder);
    fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create {}; set XDG_STATE_HOME to a folder of yours", folder.display()))?;
    Ok(folder.join(name))
}

/// The time and the process, for a file's name.
pub fn unique_name() -> String {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    format!("{}-{}", now.replace(':', ""), std::process::id())
}
