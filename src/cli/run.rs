//! `khepera run`: check everything, then start the loop's thread and the threads around it.

use super::closing::{Closing, with_unsaved};
use super::common::{DEFAULT_PROFILE, Panicked, open_growing, print_if_lost, quit_flag};
use super::emulate::{DEFAULT_DESK, DEFAULT_WORLD};
use super::launch::Launch;
use super::lobby::{NeverCame, until_started};
use super::run_files::{RunFiles, close_log};
use super::terminal::{say, say_json};
use super::trials::{self, TrialNumber};
use super::{clients::Clients, monitor::Monitor, run_options::RunOptions, stand_in::StandIn};
use crate::control::{Goal, check_tick};
use crate::daemon::{Listener, Summary, socket};
use crate::files;
use crate::link::{Address, serial};
use crate::linux::beacon;
use crate::runtime::block_on;
use crate::web::Dashboard;
use anyhow::{Context, Result, anyhow, bail};
use khepera_calibration::Profile;
use std::net::{Ipv4Addr, ToSocketAddrs};
use std::sync::{Arc, atomic::AtomicBool, mpsc};
use std::{path::PathBuf, thread};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: RunOptions,
    /// A TOML file of these options; flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the closing summary as JSON
    #[arg(long)]
    json: bool,
}

/// What the runs of one command share.
pub struct Series {
    pub options: RunOptions,
    /// None until the robot has shown its model.
    profile: Option<Profile>,
    dashboard: Option<Dashboard>,
    quit: Arc<AtomicBool>,
}

pub fn run(Args { options, config, json }: Args) -> Result<()> {
    let mut options = options.over(config.as_deref().map(RunOptions::load).transpose()?.unwrap_or_default());
    if options.port.is_none() && !options.emulate {
        bail!(
            "name the robot's port with --port PATH, or try an emulated robot with --emulate. {}",
            serial::describe_ports()
        );
    }
    options.tick.map(check_tick).transpose()?;
    options.route(Goal::Light)?;
    if options.emulate {
        options.world.get_or_insert(DEFAULT_WORLD.into());
        options.desk.get_or_insert(DEFAULT_DESK.name().into());
    }
    let named = options.calibration.as_deref().or(options.emulate.then_some(DEFAULT_PROFILE));
    let profile = named.map(files::load_profile).transpose()?;
    let dashboard = options.web.as_deref().map(bind_dashboard).transpose()?;
    let series = Series { options, profile, dashboard, quit: quit_flag()? };
    if let Some(count) = series.options.trials {
        return trials::run(series, count, json);
    }
    let closing = match series.run(RunFiles::plan(&series.options, None)?, None) {
        Err(error) if error.is::<NeverCame>() => {
            tracing::info!("{error}");
            return Ok(());
        }
        closing => closing?,
    };
    let said = if json { say_json(&closing.to_json()) } else { say(closing.line()) };
    closing.verdict().and(said)
}

impl Series {
    pub fn run(&self, RunFiles { log, save, deployments }: RunFiles, trial: Option<TrialNumber>) -> Result<Closing> {
        let (options, profile, log) = (self.options.clone(), self.profile.clone(), log.map(Arc::new));
        let log_pipe = log.as_deref().filter(|log| log.is_stream()).map(open_growing).transpose()?;
        let (socket, listener) = socket::ControlSocket::bind(options.socket.as_deref())?;
        let listeners = [listener, Listener::new(beacon::light()?)?];
        let (port, _server, world, arena) = match &options.port {
            Some(port) => (port.absolute()?, None, None, None),
            None => {
                let StandIn { port, server, world, arena } =
                    StandIn::start(&options, &profile.clone().unwrap_or_default(), trial)?;
                (Address::Serial(port), Some(server), Some(world), Some(arena))
            }
        };

        let ((started, on_start), quit) = (mpsc::channel(), self.quit.clone());
        let launch = Launch {
            options,
            port: port.clone(),
            trial,
            arena,
            profile,
            deployments,
            log: log.clone(),
            log_pipe,
            save,
            quit,
        };
        let driver = thread::Builder::new().name("tick".into()).spawn(move || block_on(launch.drive(started)))?;
        let joined = |driver: thread::JoinHandle<Result<Summary>>| driver.join().map_err(|_| Panicked)?;
        let Some((handle, recording)) = until_started(&on_start, &listeners, &port)? else {
            return Err(joined(driver).err().unwrap_or(anyhow!("the run never began")));
        };
        let url = self.dashboard.as_ref().map(Dashboard::url).transpose()?;
        let dashboard = self.dashboard.as_ref().map(Dashboard::try_clone).transpose()?;
        let _clients = Clients::serve(&handle, listeners, dashboard, world)?;
        let mut monitor = Monitor::announce(&handle, &socket.path, url);
        // The channel closes when the loop's thread ends.
        while on_start.recv_timeout(Monitor::REFRESH).is_err_and(|error| error == mpsc::RecvTimeoutError::Timeout) {
            monitor.refresh(&handle);
        }
        monitor.close(&handle);
        let _ = sd_notify::notify(&[sd_notify::NotifyState::Stopping]);

        let (summary, saved) = (joined(driver), handle.save_learning());
        let unsaved = saved.err().map(|unsaved| {
            let learned = handle.telemetry().learned.clone();
            print_if_lost(unsaved, &learned.map(|learned| learned.to_toml()).unwrap_or_default())
        });
        if let (Some(log), Some(recording)) = (&log, recording) {
            close_log(log, recording);
        }
        match summary {
            Ok(summary) => Ok(Closing { summary, log: log.map(|log| log.path().into()), unsaved }),
            Err(error) => Err(with_unsaved(error, unsaved)),
        }
    }
}

fn bind_dashboard(address: &str) -> Result<Dashboard> {
    let on_loopback =
        address.trim_start_matches(':').parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into()).ok();
    let resolved = on_loopback.or_else(|| address.to_socket_addrs().ok()?.next());
    Dashboard::bind(
        resolved.with_context(|| format!("\"{address}\" is no address; give a port such as 8080, or HOST:PORT"))?,
    )
}
