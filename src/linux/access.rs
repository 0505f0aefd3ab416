//! Why this user may not open a device, and what would let them.

use rustix::process::geteuid;
use std::{fs, os::unix::fs::MetadataExt, path::Path};

const GROUP_MAY_READ_AND_WRITE: u32 = 0o060;

/// From `/etc/passwd` or `/etc/group`.
fn name_in(table: &str, id: u32) -> Option<String> {
    let (entries, id) = (fs::read_to_string(table).ok()?, id.to_string());
    let entry = entries.lines().find(|entry| entry.split(':').nth(2) == Some(&id))?;
    entry.split(':').next().map(String::from)
}

pub fn cure(device: &Path) -> String {
    let Ok(found) = fs::metadata(device) else {
        return "a folder on the way to it is closed to this user, so name it by its path in /dev".into();
    };
    if found.gid() == 0 || found.mode() & GROUP_MAY_READ_AND_WRITE != GROUP_MAY_READ_AND_WRITE {
        return "it is for its owner alone, so check the name, or open it to a group with a udev rule".into();
    }
    let group = name_in("/etc/group", found.gid()).unwrap_or(found.gid().to_string());
    let user = name_in("/etc/passwd", geteuid().as_raw()).unwrap_or("$USER".into());
    format!(
        "it belongs to the group {group}, so run `sudo usermod -aG {group} {user}`, then log in again or restart the service"
    )
}
