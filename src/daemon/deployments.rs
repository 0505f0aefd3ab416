//! The running controller and the one before it. A service keeps both in one file, so that a
//! crash leaves the old pair or the new.

use crate::control::ControllerFile;
use crate::files;
use anyhow::{Context, Result, ensure};
use khepera_calibration::stored::Stored;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const VERSION: u32 = 2;

/// The options of a service that choose its controller.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wish {
    pub controller: Option<String>,
    pub learn: bool,
}

impl Wish {
    fn asks_more_than(&self, earlier: &Self) -> bool {
        (self.controller.is_some() && self.controller != earlier.controller) || (self.learn && !earlier.learn)
    }
}

/// Whichever the user did last, a deploy or a change of options, chooses a service's controller.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chosen {
    ByOptions,
    /// They have changed since the last start, and displace what was deployed.
    ByNewOptions,
    ByDeploy,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Kept {
    version: u32,
    /// None once the options have displaced it.
    current: Option<String>,
    previous: Option<String>,
    /// As of the last start. Version 1 did not have it.
    options: Option<Wish>,
}

#[derive(Clone, Debug)]
pub struct Deployments {
    pub current: Arc<ControllerFile>,
    pub previous: Option<Arc<ControllerFile>>,
    pub chosen: Chosen,
    service: Option<(PathBuf, Wish)>,
}

impl Deployments {
    pub fn in_memory(current: Arc<ControllerFile>) -> Self {
        Self { current, previous: None, chosen: Chosen::ByOptions, service: None }
    }

    /// `configured` is the controller that `wish` names.
    pub fn kept_in(file: &Path, wish: Wish, configured: Arc<ControllerFile>) -> Result<Self> {
        let fresh = Self { service: Some((file.into(), wish.clone())), ..Self::in_memory(configured) };
        if !file.exists() {
            return Ok(fresh);
        }
        let read = || {
            let kept: Kept = toml::from_str(&std::fs::read_to_string(file)?)?;
            ensure!(kept.version <= VERSION, "it has version {}; upgrade khepera", kept.version);
            let parse =
                |text: Option<String>| text.map(|text| ControllerFile::from_toml(&text).map(Arc::new)).transpose();
            Ok((parse(kept.current)?, parse(kept.previous)?, kept.options))
        };
        let (deployed, previous, earlier) = read().with_context(|| {
            format!(
                "cannot read the deployed controller from {}; move that file away to start from the configured one",
                file.display()
            )
        })?;
        let deployments = match deployed {
            None => Self { previous, ..fresh },
            Some(deployed) if earlier.as_ref().is_some_and(|earlier| wish.asks_more_than(earlier)) => {
                Self { previous: Some(deployed), chosen: Chosen::ByNewOptions, ..fresh }
            }
            Some(current) => Self { current, previous, chosen: Chosen::ByDeploy, ..fresh },
        };
        Ok(deployments)
    }

    /// Notes the options of a service that has started, if anything was ever deployed to it.
    pub fn note_start(&self) -> Result<()> {
        if self.previous.is_some() { self.store() } else { Ok(()) }
    }

    fn store(&self) -> Result<()> {
        let Some((file, wish)) = &self.service else { return Ok(()) };
        let kept = Kept {
            version: VERSION,
            current: (self.chosen == Chosen::ByDeploy).then(|| self.current.to_toml()),
            previous: self.previous.as_ref().map(|previous| previous.to_toml()),
            options: Some(wish.clone()),
        };
        files::replace(file, toml::to_string(&kept)?)
    }

    /// Changes nothing unless the new pair is safely stored.
    pub(super) fn then(&self, next: Arc<ControllerFile>, outgoing: Arc<ControllerFile>) -> Result<Self> {
        let after =
            Self { current: next, previous: Some(outgoing), chosen: Chosen::ByDeploy, service: self.service.clone() };
        after.store()?;
        Ok(after)
    }
}
