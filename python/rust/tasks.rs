//! The tasks that Python asks for, and scoring controllers on them.

use crate::game::Game;
use crate::seen::{Body, Seen, finite};
use crate::{raised, refused};
use anyhow::{Context, anyhow};
use khepera::control::{ControllerFile, Guards, Task, check_tick};
use khepera::files::load_profile;
use khepera::random::Stream;
use khepera::sim::Fault;
use khepera::train::{
    Conditions, Evaluation, GoalKind, MOST_EPISODES, Rig, Score, USUAL_TICK, Worlds, load_controller, score_table,
};
use khepera_calibration::Profile;
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use std::{fmt::Display, sync::Arc, time::Duration};

/// Worlds, and all else that `khepera eval` draws an episode from.
#[pyclass(frozen, module = "khepera._native")]
pub struct Tasks {
    worlds: Vec<Worlds>,
    evaluation: Evaluation,
    pub game: Arc<Game>,
    pub most_ticks: u64,
}

enum Controller<'py> {
    File(Arc<ControllerFile>),
    Function(Bound<'py, PyAny>),
}

impl<'py> Controller<'py> {
    fn load(given: Bound<'py, PyAny>) -> PyResult<Self> {
        match given.extract() {
            Ok(name) => load_controller(name).map(Self::File).map_err(refused),
            Err(_) => Ok(Self::Function(given)),
        }
    }
}

fn duration(name: &str, seconds: Option<f64>) -> anyhow::Result<Option<Duration>> {
    let positive = |seconds| {
        let duration = Duration::try_from_secs_f64(seconds).ok().filter(|duration| !duration.is_zero());
        duration.with_context(|| format!("{name} is {seconds}; give a number of seconds above 0"))
    };
    seconds.map(positive).transpose()
}

fn parsed<T, E: Display>(name: &str, text: Option<&str>, parse: fn(&str) -> Result<T, E>) -> anyhow::Result<Option<T>> {
    text.map(|text| parse(text).map_err(|cure| anyhow!("{name} is \"{text}\": {cure}"))).transpose()
}

impl Tasks {
    /// An episode that no scoring sees. Seeds in a row begin in different worlds, and at different starts.
    pub fn practice(&self, seed: u64, count: u64) -> Rig {
        let (turn, kinds) = (seed.wrapping_add(count) as usize, self.worlds.len());
        let evaluation = Evaluation { stream: Stream::Training, seed, ..self.evaluation.clone() };
        let episode = evaluation.episode(&self.worlds[turn % kinds], turn / kinds);
        episode.rig(episode.pilot(&evaluation.controller, false))
    }

    fn score_file(&self, py: Python, episodes: usize, evaluation: &Evaluation) -> PyResult<Vec<Score>> {
        // The threads of rayon's global pool would be missing in a forked process.
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(raised::<PyRuntimeError>)?;
        let score = |worlds| {
            py.check_signals()?;
            Ok(py.detach(|| pool.install(|| evaluation.score(worlds, episodes))))
        };
        self.worlds.iter().map(score).collect()
    }

    fn score_function(&self, function: &Bound<PyAny>, episodes: usize, usual: &Evaluation) -> PyResult<Vec<Score>> {
        let answer = |briefing: &khepera::control::Briefing| {
            let given = function.call1((Seen::new(briefing.clone(), &self.game),))?;
            let speeds = given.extract().map_err(|_| {
                PyTypeError::new_err(format!("a controller returned {given:?}; return (left_mm_s, right_mm_s)"))
            })?;
            Ok(self.game.profile.odometry.nearest_speeds(finite(speeds)?))
        };
        self.worlds.iter().map(|worlds| usual.score_answers(worlds, episodes, answer)).collect()
    }
}

#[pymethods]
impl Tasks {
    /// What is None is as in `khepera eval`.
    #[new]
    fn new(
        worlds: Vec<String>,
        profile: Option<&str>,
        desk: Option<&str>,
        goal: Option<&str>,
        faults: Vec<String>,
        tick: Option<f64>,
        time_limit: Option<f64>,
    ) -> PyResult<Self> {
        let load = || {
            let profile = Arc::new(profile.map_or_else(|| Ok(Profile::default()), load_profile)?);
            let worlds = Worlds::load_tasks(&worlds, Task::Goal, profile.geometry.diameter_mm.0)?;
            let tick = check_tick(duration("tick", tick)?.unwrap_or(USUAL_TICK))?;
            let goal = parsed("goal", goal, str::parse)?.unwrap_or(GoalKind::Light);
            let conditions = Conditions { profile: profile.clone(), tick, goal, guards: Guards::ALL };
            let usual = Evaluation::new(Arc::new(ControllerFile::external(ControllerFile::EXTERNAL)), conditions, 0);
            let faults = faults.iter().filter_map(|spec| parsed("a fault", Some(spec), Fault::simulated).transpose());
            let evaluation = Evaluation {
                time_limit: duration("time_limit", time_limit)?.unwrap_or(usual.time_limit),
                desk: parsed("desk", desk, str::parse)?.unwrap_or(usual.desk),
                faults: faults.collect::<Result<_, _>>()?,
                ..usual
            };
            let most_ticks = evaluation.time_limit.as_nanos().div_ceil(tick.as_nanos()).try_into().unwrap_or(u64::MAX);
            anyhow::Ok(Self { worlds, evaluation, game: Arc::new(Game::new(profile, tick)), most_ticks })
        };
        load().map_err(refused)
    }

    #[getter]
    fn time_limit(&self) -> f64 {
        self.evaluation.time_limit.as_secs_f64()
    }

    #[getter]
    fn body(&self) -> Body {
        Body(self.game.clone())
    }

    /// Gives each named controller's scores as JSON, and all of them as a table.
    fn score(
        &self,
        py: Python,
        controllers: Vec<(String, Bound<PyAny>)>,
        episodes: i64,
        seed: u64,
    ) -> PyResult<(String, String)> {
        if !(1..=MOST_EPISODES).contains(&episodes) {
            return Err(refused(anyhow!("episodes is {episodes}; give 1 to {MOST_EPISODES}")));
        }
        // All are loaded first, so that a wrong name is found before any time is spent.
        let loaded = controllers.into_iter().map(|(name, given)| Ok((name, Controller::load(given)?)));
        let loaded: Vec<_> = loaded.collect::<PyResult<_>>()?;
        let (episodes, usual) = (episodes as usize, Evaluation { seed, ..self.evaluation.clone() });
        let score = |(name, controller)| {
            let scores = match controller {
                Controller::File(controller) => {
                    self.score_file(py, episodes, &Evaluation { controller, ..usual.clone() })
                }
                Controller::Function(function) => self.score_function(&function, episodes, &usual),
            };
            Ok((name, scores?))
        };
        let scores: Vec<(String, Vec<Score>)> = loaded.into_iter().map(score).collect::<PyResult<_>>()?;
        Ok((serde_json::to_string(&scores).map_err(refused)?, score_table(&scores).to_text()))
    }
}
