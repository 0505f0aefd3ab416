//! What `run` says at its end, and how it exits.

use super::common::{EndedHeld, Panicked};
use crate::daemon::{Hold, Punctuality, StopUnconfirmed, Summary};
use anyhow::{Error, Result, anyhow};
use serde_json::{Value, json};
use std::path::PathBuf;

pub struct Closing {
    pub summary: Summary,
    pub log: Option<PathBuf>,
    /// Why the learning could not be saved.
    pub unsaved: Option<Error>,
}

pub fn with_unsaved(error: Error, unsaved: Option<Error>) -> Error {
    match unsaved {
        Some(unsaved) if error.is::<Panicked>() => error.context(unsaved),
        Some(unsaved) => anyhow!("{error:#}\n{unsaved:#}"),
        None => error,
    }
}

impl Closing {
    pub fn line(&self) -> String {
        let Summary { ticks, overruns, bumper_trips, link_errors, program, .. } = &self.summary;
        let answers = program.map_or(String::new(), |Punctuality { answered, missed, late, .. }| {
            format!("; the program answered {answered} ticks and missed {missed}, with {late} late answers")
        });
        format!(
            "{}: {ticks} ticks, {overruns} overruns, {link_errors} link errors, {bumper_trips} bumper trips{answers}",
            self.summary.ending_and_length()
        )
    }

    pub fn to_json(&self) -> Value {
        let mut value = json!(self.summary);
        value["log"] = self.log.as_ref().map(|log| log.display().to_string()).into();
        value["cause"] = self.summary.hold.map(Hold::cause).into();
        value
    }

    pub fn verdict(self) -> Result<()> {
        let error = match self.summary.hold {
            _ if !self.summary.stop_confirmed => StopUnconfirmed.into(),
            Some(hold) => EndedHeld(format!("the run ended with the robot held: {}", hold.cause())).into(),
            None => return self.unsaved.map_or(Ok(()), Err),
        };
        Err(with_unsaved(error, self.unsaved))
    }
}
