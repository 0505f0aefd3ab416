//! The daemon's robot, driven by a Python loop.

use crate::connection::{self, Connection};
use crate::game::Game;
use crate::seen::{Body, Seen, finite};
use pyo3::{exceptions::PyRuntimeError, prelude::*};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The robot of a running daemon, from `khepera.connect`.
///
/// Iterating gives a `Seen` once a tick, until the run ends. A loop that falls behind misses ticks,
/// and is not given old ones.
#[pyclass(frozen, module = "khepera")]
pub struct Robot {
    connection: Connection,
    game: Arc<Game>,
    has_seen: AtomicBool,
}

#[pymethods]
impl Robot {
    #[new]
    fn new(py: Python, name: &str, socket: Option<PathBuf>, port: Option<PathBuf>, timeout: f64) -> PyResult<Self> {
        let (holder, game) = connection::find(py, socket, port, timeout)?;
        Ok(Self { connection: Connection::open(py, &holder, name)?, game: Arc::new(game), has_seen: false.into() })
    }

    /// Answers the tick that was last given. Call it once in each tick, or the wheels stop.
    fn drive(&self, left_mm_s: f64, right_mm_s: f64) -> PyResult<()> {
        if !self.has_seen.load(Relaxed) {
            return Err(PyRuntimeError::new_err("no tick has come to answer; call drive() inside `for seen in robot`"));
        }
        self.connection.answer(finite([left_mm_s, right_mm_s])?);
        Ok(())
    }

    /// Lets go of the robot, whose wheels then stop.
    fn close(&self) {
        self.connection.close();
    }

    /// The robot's build.
    #[getter]
    fn body(&self) -> Body {
        Body(self.game.clone())
    }

    /// How the run ended, in the daemon's words. None while it goes on.
    #[getter]
    fn ending(&self) -> Option<&String> {
        self.connection.ending.get()
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Seen>> {
        let briefing = self.connection.next(py)?;
        self.has_seen.store(true, Relaxed);
        Ok(briefing.map(|briefing| Seen::new(briefing, &self.game)))
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<pyo3::types::PyTuple>) {
        self.close();
    }
}
