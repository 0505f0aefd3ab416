//! The environment in simulation, for many robots on all cores.

use crate::episodes::Episodes;
use crate::game::Outcome;
use crate::step::{Steps, actions, no_episode, steps_result};
use crate::{raised, tasks::Tasks};
use numpy::{PyArray1, PyArray2, PyArray3, PyArrayMethods};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use std::sync::Mutex;

/// They take about 1 GB.
const MOST_ROBOTS: i64 = 65_536;
/// A thread takes this many robots at a time.
const BATCH: usize = 8;
/// Fewer robots than this for each thread are stepped sooner than a thread wakes.
const LEAST_FOR_A_THREAD: usize = 24;

/// Many simulated robots. One whose episode is over begins the next at the following step.
#[pyclass(module = "khepera._native")]
pub struct Simulations {
    tasks: Py<Tasks>,
    /// All are None until the first reset.
    robots: Vec<Option<Episodes>>,
    /// The threads beside the caller's. Those of rayon's global pool would be missing in a forked process.
    helpers: Option<rayon::ThreadPool>,
}

impl Simulations {
    /// Lets `act` change each robot, without the GIL, and gives the observations afterwards.
    fn advance<'py>(
        &mut self,
        py: Python<'py>,
        act: impl Fn(usize, &mut Option<Episodes>, &Tasks) -> Outcome + Sync,
    ) -> PyResult<(Bound<'py, PyArray2<f32>>, Vec<Outcome>)> {
        let (tasks, count) = (self.tasks.get(), self.robots.len());
        let size = tasks.game.observation_size();
        let (mut observations, mut outcomes) = (vec![0.0; count * size], vec![Outcome::default(); count]);
        let results = observations.chunks_mut(BATCH * size).zip(outcomes.chunks_mut(BATCH));
        let batches = Mutex::new(self.robots.chunks_mut(BATCH).zip(results).enumerate());
        // The caller works from one end and helpers from the other, so most robots stay in one core's cache.
        let work = |from_back: bool| {
            let take = || batches.lock().ok().and_then(|mut all| if from_back { all.next_back() } else { all.next() });
            while let Some((batch, (robots, (observations, outcomes)))) = take() {
                for (i, (robot, observation)) in robots.iter_mut().zip(observations.chunks_mut(size)).enumerate() {
                    outcomes[i] = act(batch * BATCH + i, robot, tasks);
                    robot.as_ref().inspect(|robot| tasks.game.observe(robot.seen(), observation));
                }
            }
        };
        py.detach(|| match &self.helpers {
            Some(pool) => pool.in_place_scope(|scope| {
                scope.spawn_broadcast(|_, _| work(true));
                work(false);
            }),
            None => work(false),
        });
        Ok((PyArray1::from_vec(py, observations).reshape([count, size])?, outcomes))
    }
}

#[pymethods]
impl Simulations {
    #[new]
    fn new(tasks: Py<Tasks>, count: i64) -> PyResult<Self> {
        if !(1..=MOST_ROBOTS).contains(&count) {
            return Err(PyValueError::new_err(format!("num_envs is {count}; give 1 to {MOST_ROBOTS}")));
        }
        let count = count as usize;
        let threads = std::thread::available_parallelism()?.get().min(count / LEAST_FOR_A_THREAD);
        let helpers = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads - 1).build());
        let helpers = helpers.transpose().map_err(raised::<PyRuntimeError>)?;
        Ok(Self { tasks, robots: (0..count).map(|_| None).collect(), helpers })
    }

    /// As `Simulation.reset`, for each robot that `chosen` marks. One that has had no seed counts on from `first_seed`.
    fn reset<'py>(
        &mut self,
        py: Python<'py>,
        seeds: Vec<Option<u64>>,
        chosen: Vec<bool>,
        first_seed: u64,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let count = self.robots.len();
        if [seeds.len(), chosen.len()] != [count; 2] {
            return Err(PyValueError::new_err(format!(
                "give a seed, and a flag in reset_mask, for each of the {count}"
            )));
        }
        let reset = |i: usize, robot: &mut Option<Episodes>, tasks: &Tasks| {
            match (&*robot, seeds[i]) {
                (Some(_), _) if !chosen[i] => {}
                (Some(episodes), None) => *robot = Some(episodes.next(tasks)),
                (_, seed) => *robot = Some(Episodes::new(tasks, seed.unwrap_or(first_seed.wrapping_add(i as u64)))),
            }
            Outcome::default()
        };
        Ok(self.advance(py, reset)?.0)
    }

    fn step<'py>(&mut self, py: Python<'py>, given: &Bound<'py, PyAny>) -> PyResult<Steps<'py>> {
        self.robots[0].as_ref().ok_or_else(no_episode)?;
        let actions = actions(given, &[self.robots.len(), 2])?;
        let (observations, outcomes) = self.advance(py, |i, robot, tasks| match robot {
            Some(episodes) if !episodes.is_over => episodes.step(tasks, actions[i]),
            _ => {
                *robot = robot.as_ref().map(|episodes| episodes.next(tasks));
                Outcome::default()
            }
        })?;
        steps_result(observations, &outcomes)
    }

    fn render<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyArray3<u8>>>> {
        self.robots.iter().flatten().map(|robot| robot.draw(py, self.tasks.get())).collect()
    }
}
