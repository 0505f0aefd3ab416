//! The control socket's file: where it lives, and clearing up after killed daemons.

use super::Listener;
use crate::files::env_path;
use crate::linux::beacon::{Reach, scope};
use anyhow::{Context, Result, bail, ensure};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// Each service has a folder in here.
const SERVICES: &str = "/run/khepera";

/// This user's folder of the daemons that run in this scope, which nobody else can enter.
pub fn folder() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let own_runtime =
        env_path("XDG_RUNTIME_DIR").filter(|runtime| fs::metadata(runtime).is_ok_and(|found| found.uid() == user));
    let name = match scope() {
        0 => format!("khepera-{user}"),
        scope => format!("khepera-{user}-{scope:x}"),
    };
    let folder = own_runtime.unwrap_or_else(std::env::temp_dir).join(name);
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let found = fs::symlink_metadata(&folder)?;
    ensure!(
        found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0,
        "{} is not yours alone; remove it, or set XDG_RUNTIME_DIR",
        folder.display()
    );
    Ok(folder)
}

fn is_stale(path: &Path) -> bool {
    UnixStream::connect(path)
        .is_err_and(|error| matches!(error.kind(), io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound))
}

/// The sockets in this user's folder and the services'. Some may be left over.
pub(super) fn listed(reach: Reach) -> Vec<PathBuf> {
    let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let all =
        folder().into_iter().chain(inside(SERVICES.into()).filter(|_| reach.includes_services())).flat_map(inside);
    let sockets = all.filter(|path| path.extension().is_some_and(|end| end == "sock"));
    let mut sockets: Vec<PathBuf> = sockets.map(|path| fs::read_link(&path).unwrap_or(path)).collect();
    sockets.sort();
    sockets
}

/// Removes its files when dropped.
pub struct ControlSocket {
    pub path: PathBuf,
    listing: PathBuf,
}

/// Removes what killed daemons left in the folder. Each entry is named after its process.
fn sweep(folder: &Path) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let owner = path.file_stem().and_then(|stem| stem.to_str()?.parse::<u32>().ok());
        if owner.is_some_and(|pid| pid == std::process::id() || !Path::new(&format!("/proc/{pid}")).exists())
            && (path.extension().is_some_and(|end| end == "tty") || is_stale(&path))
        {
            let _ = fs::remove_file(path);
        }
    }
}

impl ControlSocket {
    /// A socket elsewhere is linked from the usual folder, so that clients find it all the same.
    pub fn bind(asked: Option<&Path>) -> Result<(Self, Listener)> {
        let folder = folder()?;
        sweep(&folder);
        let listing = folder.join(format!("{}.sock", std::process::id()));
        let path = asked.map_or(Ok(listing.clone()), std::path::absolute)?;
        if let Ok(found) = fs::symlink_metadata(&path) {
            ensure!(
                found.file_type().is_socket(),
                "{} exists and is not a socket; choose another --socket",
                path.display()
            );
            if !is_stale(&path) {
                bail!("another daemon is listening on {}; end it, or choose another --socket", path.display());
            }
            fs::remove_file(&path)?;
        }
        // Owner only from its first moment.
        let mask = rustix::process::umask(0o177.into());
        let listener = UnixListener::bind(&path);
        rustix::process::umask(mask);
        let listener = listener.with_context(|| {
            format!("cannot listen on {}; choose a short path in a folder of yours", path.display())
        })?;
        if path != listing {
            symlink(&path, &listing)?;
        }
        Ok((Self { path, listing }, Listener::new(listener)?))
    }
}

impl Drop for ControlSocket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.listing);
        let _ = fs::remove_file(&self.path);
    }
}
