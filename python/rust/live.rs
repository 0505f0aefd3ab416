//! The environment on the daemon's robot.

use crate::connection::{self, Connection};
use crate::game::{Ending, Game, Outcome, has_arrived};
use crate::picture;
use crate::seen::{Body, Seen};
use crate::step::{Step, action, no_episode, step_result};
use khepera::control::Briefing;
use khepera::daemon::client::Holder;
use numpy::{PyArray1, PyArray3};
use pyo3::exceptions::PyConnectionError;
use pyo3::prelude::*;
use std::{path::PathBuf, sync::Arc};

/// As `Simulation`, with the robot's own beliefs in place of the truth.
#[pyclass(module = "khepera._native")]
pub struct Live {
    name: String,
    holder: Holder,
    /// From the first reset, so that no tick is missed before it.
    connection: Option<Connection>,
    game: Arc<Game>,
    time_limit: f64,
    seen: Option<Briefing>,
    /// When the time runs out, while an episode is under way.
    deadline: Option<f64>,
}

#[pymethods]
impl Live {
    #[new]
    fn new(
        py: Python,
        name: String,
        socket: Option<PathBuf>,
        port: Option<PathBuf>,
        timeout: f64,
        time_limit: f64,
    ) -> PyResult<Self> {
        let (holder, game) = connection::find(py, socket, port, timeout)?;
        Ok(Self { name, holder, connection: None, game: Arc::new(game), time_limit, seen: None, deadline: None })
    }

    /// Waits until the robot is free to drive. Only a person lifts a hold.
    fn reset<'py>(&mut self, py: Python<'py>, _seed: Option<u64>) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let connection = match &self.connection {
            Some(connection) => connection,
            None => self.connection.insert(Connection::open(py, &self.holder, &self.name)?),
        };
        let mut told = None;
        let seen = loop {
            let seen = connection.next(py)?.ok_or_else(|| run_ended(connection))?;
            let Some(hold) = seen.hold else { break seen };
            if told.as_ref() != Some(&hold) && connection.ending.get().is_none() {
                let text = format!("reset() waits, as the robot is held ({hold}); `khepera status` gives the cure");
                py.import("logging")?.call_method1("getLogger", ("khepera",))?.call_method1("warning", (text,))?;
            }
            told = Some(hold);
        };
        self.deadline = Some(seen.seconds + self.time_limit - self.game.tick_seconds / 2.0);
        Ok(PyArray1::from_slice(py, &self.game.observation(self.seen.insert(seen))))
    }

    fn step<'py>(&mut self, py: Python<'py>, given: &Bound<'py, PyAny>) -> PyResult<Step<'py>> {
        let (Some(connection), Some(seen), Some(deadline)) = (&self.connection, &mut self.seen, self.deadline) else {
            return Err(no_episode());
        };
        connection.answer(self.game.speeds(action(given)?));
        let before = seen.pose.position;
        let (next, mut outcome) = (connection.next(py)?, Outcome::default());
        // A run that ends with no hold has run out of its own time.
        let is_over = next.as_ref().is_none_or(|next| next.hold.is_some() || next.seconds >= deadline);
        if let Some(next) = next {
            *seen = next;
            // Both distances are to the newest estimate, so that its error cancels.
            let nearer = |goal: glam::Vec2| before.distance(goal) - seen.pose.position.distance(goal);
            outcome.reward =
                self.game.reward(seen.goal.map_or(0.0, |goal| nearer(goal.position)), seen, has_arrived(seen));
        }
        if is_over {
            connection.answer([0.0; 2]);
            self.deadline = None;
            let hold = seen.hold.as_deref().map(String::from);
            outcome.ending = Some(Ending { is_success: has_arrived(seen), hold, contacts: None });
        }
        step_result(py, &self.game, seen, outcome)
    }

    fn render<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray3<u8>>> {
        picture::draw(py, &self.game, self.seen.as_ref().ok_or_else(no_episode)?, None)
    }

    fn close(&mut self) {
        self.connection.take().inspect(Connection::close);
    }

    #[getter]
    fn seen(&self) -> PyResult<Seen> {
        Ok(Seen::new(self.seen.clone().ok_or_else(no_episode)?, &self.game))
    }

    #[getter]
    fn body(&self) -> Body {
        Body(self.game.clone())
    }
}

fn run_ended(connection: &Connection) -> PyErr {
    let ending = connection.ending.get().map_or("", String::as_str);
    PyConnectionError::new_err(format!("the run has ended ({ending}); for many episodes, start the daemon with --stay"))
}
