//! The environment in simulation, for one robot.

use crate::episodes::Episodes;
use crate::seen::{Body, Seen};
use crate::step::{Step, action, no_episode, step_result};
use crate::tasks::Tasks;
use numpy::{PyArray1, PyArray3};
use pyo3::prelude::*;

/// One simulated robot.
#[pyclass(module = "khepera._native")]
pub struct Simulation {
    tasks: Py<Tasks>,
    episodes: Option<Episodes>,
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(tasks: Py<Tasks>) -> Self {
        Self { tasks, episodes: None }
    }

    /// Begins the seed's first episode, or without one the next episode.
    fn reset<'py>(&mut self, py: Python<'py>, seed: Option<u64>) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let tasks = self.tasks.get();
        let episodes = match (seed, &self.episodes) {
            (Some(seed), _) => Episodes::new(tasks, seed),
            (None, episodes) => episodes.as_ref().ok_or_else(no_episode)?.next(tasks),
        };
        Ok(PyArray1::from_slice(py, &tasks.game.observation(self.episodes.insert(episodes).seen())))
    }

    fn step<'py>(&mut self, py: Python<'py>, given: &Bound<'py, PyAny>) -> PyResult<Step<'py>> {
        let episodes = self.episodes.as_mut().filter(|episodes| !episodes.is_over).ok_or_else(no_episode)?;
        let outcome = episodes.step(self.tasks.get(), action(given)?);
        step_result(py, &self.tasks.get().game, episodes.seen(), outcome)
    }

    fn render<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray3<u8>>> {
        self.episodes.as_ref().ok_or_else(no_episode)?.draw(py, self.tasks.get())
    }

    fn close(&self) {}

    #[getter]
    fn seen(&self) -> PyResult<Seen> {
        Ok(Seen::new(self.episodes.as_ref().ok_or_else(no_episode)?.seen().clone(), &self.tasks.get().game))
    }

    #[getter]
    fn body(&self) -> Body {
        Body(self.tasks.get().game.clone())
    }
}
