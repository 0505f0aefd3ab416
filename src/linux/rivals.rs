//! Finding the other programs that have a port open. Most take no lock, and whichever reads first gets a reply.

use std::fs;
use std::path::{Path, PathBuf};

/// It holds a Bluetooth link up, and reads nothing.
const LINK_KEEPER: &str = "rfcomm";

fn open_files(process: &Path) -> Vec<PathBuf> {
    let descriptors = fs::read_dir(process.join("fd")).into_iter().flatten().flatten();
    descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect()
}

/// Such as `minicom (process 812)`. Only root sees other users' programs.
pub fn named(port: &Path) -> Option<String> {
    let device = fs::canonicalize(port).ok()?;
    let rival = |process: PathBuf| {
        let id = process.file_name()?.to_str()?.parse::<u32>().ok().filter(|&id| id != std::process::id())?;
        let files = Some(open_files(&process)).filter(|files| files.contains(&device))?;
        // An emulator or a relay holds both ends of its pseudo-terminal.
        let is_far_end = device.starts_with("/dev/pts") && files.iter().any(|file| file.ends_with("ptmx"));
        let name = fs::read_to_string(process.join("comm")).ok()?.trim_end().escape_debug().to_string();
        (!is_far_end && name != LINK_KEEPER).then(|| format!("{name} (process {id})"))
    };
    let rivals: Vec<String> = fs::read_dir("/proc").ok()?.flatten().filter_map(|entry| rival(entry.path())).collect();
    (!rivals.is_empty()).then(|| rivals.join(" and "))
}

pub fn complaint(port: &Path) -> Option<String> {
    let rivals = named(port)?;
    Some(format!("{} is also open in {rivals}, which can take the robot's replies; end that first", port.display()))
}

pub fn warn_of(port: Option<&Path>) {
    if let Some(complaint) = port.and_then(complaint) {
        tracing::warn!("{complaint}");
    }
}
