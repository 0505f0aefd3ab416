//! `khepera deploy`.

use super::common::DaemonArgs;
use super::terminal::say;
use crate::control::Goal;
use crate::daemon::Request;
use crate::ops::{DeployCheck, check_for_deploy};
use crate::train::load_controller;
use anyhow::{Result, bail};
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    /// The controller to run
    #[arg(value_name = "NAME|FILE", required_unless_present = "rollback")]
    controller: Option<String>,
    /// Go back to the previous controller
    #[arg(long, conflicts_with = "controller")]
    rollback: bool,
    /// Skip the trial in simulation
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    daemon: DaemonArgs,
}

pub fn run(args: Args) -> Result<()> {
    let controller = args.controller.as_deref().map(load_controller).transpose()?;
    let daemon = args.daemon.find()?;
    if let Some(controller) = controller.as_ref().filter(|_| !args.force) {
        let (profile, tick, running) = daemon.setup()?;
        let DeployCheck { figures, refusal } =
            check_for_deploy(controller, running.map(Arc::new), Arc::new(profile), tick);
        if let Some(why) = refusal {
            bail!(
                "{} is refused because {why}; train it further, or use --force. It was tried {figures}",
                controller.name
            );
        }
        tracing::info!("{figures}");
    }
    let task = controller.as_ref().map(|controller| controller.task);
    let request =
        controller.map_or(Request::Rollback, |controller| Request::Deploy { controller: controller.to_toml() });
    let status = &daemon.ask(&request)?["status"];
    if let Some((task, goal)) = task.zip(serde_json::from_value::<Goal>(status["goal"].clone()).ok())
        && task != goal.task()
        && !task.is_goal()
    {
        tracing::warn!("the run's goal is still {goal}; `khepera goal {}` starts this controller's task", task.name());
    }
    let [name, hash] = ["name", "hash"].map(|key| status["controller"][key].as_str().unwrap_or_default());
    say(format_args!("running {name} {hash}; {}", super::status::state_line(status)))
}
