//! Keeping what a run learns.

use super::lock;
use crate::control::ControllerFile;
use crate::files::{Output, Unsaved};
use serde::Serialize;
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug, Serialize)]
pub struct SaveStatus {
    pub path: String,
    /// Why the last save failed, if it did, and where the learning is kept instead.
    pub error: Option<String>,
    pub rescued: Option<String>,
}

pub struct Saver {
    /// The file, and the snapshot that it holds. Locked while the disk works.
    file: Mutex<(Output, Option<Arc<ControllerFile>>)>,
    status: Mutex<SaveStatus>,
}

impl Saver {
    pub fn new(output: Output) -> Self {
        let status = SaveStatus { path: output.path().display().to_string(), error: None, rescued: None };
        Self { file: Mutex::new((output, None)), status: Mutex::new(status) }
    }

    pub fn status(&self) -> SaveStatus {
        lock(&self.status).clone()
    }

    /// `newest` is asked for only once no other save is under way, so an older one never wins.
    pub fn save(&self, newest: impl FnOnce() -> Option<Arc<ControllerFile>>) -> Result<(), Unsaved> {
        let (output, saved) = &mut *lock(&self.file);
        let Some(learned) = newest().filter(|learned| saved.as_ref() != Some(learned)) else { return Ok(()) };
        let result = output.write_or_rescue(&learned.to_toml());
        *saved = result.is_ok().then_some(learned);
        let mut status = lock(&self.status);
        status.error = result.as_ref().err().map(Unsaved::to_string);
        status.rescued = result.as_ref().err().and_then(|unsaved| unsaved.rescued.clone());
        result
    }
}
