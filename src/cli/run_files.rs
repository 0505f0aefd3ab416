//! Where a run keeps its log, its learning and its deployments, and which controller they give it.

use super::{run_options::RunOptions, trials::TrialNumber};
use crate::control::{ControllerFile, Design};
use crate::daemon::{Chosen, Deployments, Wish};
use crate::files::{self, Kind, Output, in_state_folder, unique_name};
use crate::record::{LOGS, Recording, add_index};
use crate::train::load_controller;
use anyhow::{Result, ensure};
use std::mem::discriminant;
use std::path::{Path, absolute};
use std::sync::Arc;

pub const DEFAULT_CONTROLLER: &str = "rcs";

pub struct RunFiles {
    pub log: Option<Output>,
    /// There if the run learns.
    pub save: Option<Output>,
    pub deployments: Deployments,
}

/// Makes a write past `ulimit -f` fail like one to a full disk, instead of killing the process.
#[allow(unsafe_code)]
fn survive_file_size_limit() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

impl RunFiles {
    /// Checks each place now, before anything moves.
    pub fn plan(options: &RunOptions, trial: Option<TrialNumber>) -> Result<Self> {
        ensure!(options.learn || options.save.is_none(), "--save keeps what is learned, so it needs --learn");
        ensure!(
            options.service.as_ref().is_none_or(|name| !name.contains('/')),
            "a service's name cannot hold a slash"
        );
        survive_file_size_limit();
        let configured = match options.controller.as_deref().unwrap_or(DEFAULT_CONTROLLER) {
            name if name.eq_ignore_ascii_case(ControllerFile::EXTERNAL) => {
                ensure!(!options.learn, "an outside program does its own learning; leave out --learn");
                Arc::new(ControllerFile::external(ControllerFile::EXTERNAL))
            }
            name => load_controller(name)?,
        };
        let empty = matches!(&configured.design, Design::Rcs(set) if set.rules.is_empty());
        ensure!(options.learn || !empty, "{} has no rules; add --learn to start from random ones", configured.name);

        let log = (!options.no_log).then(|| claim_log(options, trial)).transpose()?;
        let save = options.learn.then(|| claim_save(options, &configured)).transpose()?;
        if let (Some(log), Some(save)) = (&log, &save) {
            log.ensure_apart_from(save)?;
        }
        let mut deployments = match &options.service {
            Some(service) => service_deployments(service, options, configured)?,
            None => Deployments::in_memory(configured),
        };
        // A deploy ends learning, across a service's restart too.
        let mut save = save.filter(|_| deployments.chosen != Chosen::ByDeploy);
        if let Some(save) = save.as_mut().filter(|save| save.has_content()) {
            let start = options.controller.is_some().then_some(&*deployments.current);
            deployments.current = learning_so_far(save.path(), start)?;
            // Learning changes a trained or hand-written controller, and can make it worse.
            if deployments.current.is_checkpoint() {
                save.carry_on(&deployments.current.to_toml());
            }
        }
        Ok(Self { log, save, deployments })
    }
}

fn claim_log(options: &RunOptions, trial: Option<TrialNumber>) -> Result<Output> {
    let path = match options.log.as_deref().map(absolute).transpose()? {
        None => in_state_folder(LOGS, &format!("{}.mcap", unique_name()))?,
        // A service restarts with the same options, so each later start needs a name of its own.
        Some(taken) if options.service.is_some() && taken.is_file() => {
            taken.with_file_name(format!("{}-{}.mcap", taken.file_stem().unwrap_or_default().display(), unique_name()))
        }
        Some(path) => path,
    };
    Output::claim(&trial.map_or(path.clone(), |trial| trial.numbered(&path)), Kind::Log)
}

fn claim_save(options: &RunOptions, configured: &ControllerFile) -> Result<Output> {
    let path = match (&options.save, &options.service) {
        (Some(path), _) => absolute(path)?,
        // The same at each start, so that a restart carries on.
        (None, Some(service)) => {
            let controller: String = configured
                .name
                .chars()
                .take(40)
                .map(|symbol| if symbol.is_alphanumeric() { symbol } else { '-' })
                .collect();
            in_state_folder("learned", &format!("{service}.{controller}.toml"))?
        }
        (None, None) => in_state_folder("learned", &format!("{}.toml", unique_name()))?,
    };
    Output::claim(&path, Kind::Controller)
}

/// What an earlier run saved. `start` is the controller that the user named, if any.
fn learning_so_far(path: &Path, start: Option<&ControllerFile>) -> Result<Arc<ControllerFile>> {
    let (saved, name): (ControllerFile, _) = (files::load(path)?, path.display());
    if let Some(start) = start {
        ensure!(
            saved.name == start.name && discriminant(&saved.design) == discriminant(&start.design),
            "{name} holds what {} has learned, and starting from {} would lose that; leave out --controller to carry on, or choose another --save",
            saved.name,
            start.name
        );
    }
    tracing::info!("carrying on from {name}; to start afresh, choose another --save");
    Ok(Arc::new(saved))
}

fn service_deployments(service: &str, options: &RunOptions, configured: Arc<ControllerFile>) -> Result<Deployments> {
    let file = in_state_folder("deployed", &format!("{service}.toml"))?;
    let one_name =
        |name: &String| Path::new(name).canonicalize().map_or(name.clone(), |path| path.display().to_string());
    let wish = Wish { controller: options.controller.as_ref().map(one_name), learn: options.learn };
    let deployments = Deployments::kept_in(&file, wish, configured)?;
    let overridden = [("`controller`", options.controller.is_some()), ("`learn`", options.learn)];
    let overridden: Vec<&str> = overridden.into_iter().filter_map(|(key, given)| given.then_some(key)).collect();
    match deployments.chosen {
        Chosen::ByDeploy if !overridden.is_empty() => tracing::warn!(
            "{} was deployed to this service, and overrides {}; to go back to the options, remove {}",
            deployments.current.name,
            overridden.join(" and "),
            file.display()
        ),
        Chosen::ByNewOptions => tracing::warn!(
            "`controller` or `learn` has changed, so {} replaces what was deployed; `khepera deploy --rollback` brings that back",
            deployments.current.name
        ),
        Chosen::ByDeploy | Chosen::ByOptions => {}
    }
    Ok(deployments)
}

/// Finishes the log and adds its index. The run is over, so trouble here is only reported.
pub fn close_log(log: &Output, recording: Recording) {
    let health = recording.health.clone();
    if let Err(error) = recording.finish() {
        tracing::error!("the end of the log was not written: {error:#}");
    } else if !log.is_stream()
        && let Err(error) = add_index(log.path())
    {
        tracing::warn!("the log has no index, which `khepera log recover` can add: {error:#}");
    }
    if health.lost() > 0 {
        tracing::warn!("{} entries never reached the log", health.lost());
    }
}
