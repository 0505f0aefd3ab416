//! The loop's thread: meet the robot, open the log, and drive.

use super::lobby::{Opening, connect_patiently};
use super::run_files::DEFAULT_CONTROLLER;
use super::{common::open_growing, run_options::RunOptions, trials::TrialNumber};
use crate::control::{Guards, Setup, Versions, check_tick};
use crate::daemon::{Connection, Deployments, Facts, Handle, Machine, Plan, Summary, connect};
use crate::files::Output;
use crate::link::{Address, Port, choose_tick, default_tick};
use crate::linux::{realtime, rivals};
use crate::plot::Arena;
use crate::record::{Header, LogFile, Recording, Scene, remember_log};
use anyhow::{Context, Result, anyhow};
use khepera_calibration::Profile;
use khepera_protocol::Dialect;
use std::sync::{Arc, atomic::AtomicBool, mpsc};
use std::{fs::File, time::SystemTime};

/// All that the loop's thread needs in order to start.
pub struct Launch {
    pub options: RunOptions,
    pub port: Address,
    pub trial: Option<TrialNumber>,
    pub arena: Option<Arena>,
    /// None until the robot has shown its model.
    pub profile: Option<Profile>,
    pub deployments: Deployments,
    pub log: Option<Arc<Output>>,
    /// A pipe is opened before the port is, as that can take any time.
    pub log_pipe: Option<File>,
    pub save: Option<Output>,
    pub quit: Arc<AtomicBool>,
}

/// The profile that the user named, or else that of the robot's likely model.
fn choose_profile(named: Option<Profile>, connection: &mut Connection<Port>) -> Result<Profile> {
    const CALIBRATE: &str = "measure this robot's own with `khepera calibrate`, and pass the file to --calibration";
    let profile = named.unwrap_or_else(|| connection.usual_profile());
    connection.adopt(&profile)?;
    // A Khepera I's sensors saturate far out, and differ by more than the bumper's margin.
    if profile.nominal && !profile.resolves_contact() && profile.dialect == Dialect::Khepera {
        tracing::warn!(
            "a {} needs calibration and this one has none, so it may touch things or miss gaps; {CALIBRATE}",
            profile.model
        );
    } else if profile.nominal {
        tracing::info!("using the usual sensors of the model {}; you can {CALIBRATE}", profile.model);
    }
    Ok(profile)
}

impl Launch {
    pub async fn drive(self, news: mpsc::Sender<Opening<(Arc<Handle>, Option<Recording>)>>) -> Result<Summary> {
        let Self { options, port, trial, arena, profile, deployments, log, log_pipe, save, quit } = self;
        let mut platform = Machine::new(port.clone(), options.baud);
        let service = options.service.is_some();
        let mut connection =
            if service { connect_patiently(&mut platform, &news).await? } else { connect(&mut platform).await? };
        rivals::warn_of(port.path());
        let profile = Arc::new(choose_profile(profile, &mut connection)?);
        let Connection { link, round_trip, identity } = connection;
        if identity.dialect.ground_sensors() > 0 && identity.ground.0.is_empty() {
            tracing::warn!("this robot reports no ground module, so it cannot see a table's edge");
        }
        let (baud, tick) = (link.wire.baud, choose_tick(options.tick, &round_trip)?);
        check_tick(tick).context("the robot answers too slowly to be driven safely")?;
        if options.tick.is_none() && tick > default_tick(baud) {
            tracing::warn!(
                "replies come {:.1?} late, so the tick is {tick:?} instead of {:?}; `khepera probe` shows the adapter's latency",
                round_trip.delay,
                default_tick(baud)
            );
        }
        let (route, first_seed) = (options.route(deployments.current.task.usual_goal())?, options.seed.unwrap_or(0));
        let seed = first_seed.wrapping_add(TrialNumber::earlier(trial));
        let learn = save.is_some();
        if let Err(error) = deployments.note_start() {
            tracing::warn!("{error:#}");
        }
        let setup =
            Setup { profile, controller: deployments.current.clone(), route, tick, seed, learn, guards: Guards::ALL };
        // With the defaults spelled out, as they may change.
        let config = serde_json::to_string(&RunOptions {
            baud: Some(baud),
            tick: Some(tick),
            seed: Some(first_seed),
            controller: options.controller.clone().or((!learn).then(|| DEFAULT_CONTROLLER.into())),
            goal: setup.route.goals().into(),
            ..options.clone()
        })?;
        let pseudo_terminal = port.is_pseudo_terminal();
        let header = Header {
            version: env!("CARGO_PKG_VERSION").into(),
            stages: Versions::CURRENT,
            started: SystemTime::now(),
            config,
            scene: Scene { trial: trial.map(|trial| trial.number), pseudo_terminal, arena },
            setup: setup.clone(),
        };
        let log_file = log.as_deref().map(|log| log_pipe.map_or_else(|| open_growing(log), Ok)).transpose()?;
        let (recorder, recording) =
            log_file.map(|file| Recording::start(LogFile::new(file), header)).transpose()?.unzip();
        if let Some(Err(error)) =
            log.as_ref().filter(|log| options.log.is_some() && !log.is_stream()).map(|log| remember_log(log.path()))
        {
            tracing::debug!("`log list` will not show this log: {error:#}");
        }
        // Only now, or the log's thread would inherit the priority.
        let realtime = realtime::request(realtime::Rank::Loop);
        let facts = Facts {
            port,
            robot: identity.name(),
            baud,
            realtime,
            log: log.map(|log| log.path().into()).zip(recording.as_ref().map(|recording| recording.health.clone())),
        };
        let plan = Plan {
            setup,
            duration: options.duration,
            auto_resume: options.auto_resume,
            stay: options.stay || service,
            start_held: service,
            ends_when_held: trial.is_some(),
            quit,
        };
        let (tick_loop, handle) = Handle::new(platform, plan, facts, deployments, recorder, save);
        news.send(Opening::Started((handle, recording))).map_err(|_| anyhow!("the run was abandoned"))?;
        tick_loop.run(link).await
    }
}
