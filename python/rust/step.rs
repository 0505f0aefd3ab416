//! Actions and results in the forms that Gymnasium has for them.

use crate::game::{Ending, Game, Outcome};
use crate::seen::finite;
use khepera::control::Briefing;
use numpy::{AllowTypeChange, PyArray1, PyArray2, PyArrayLikeDyn};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::{intern, prelude::*, types::PyDict};

/// Gymnasium's observation, reward, terminated, truncated and info.
pub type Step<'py> = (Bound<'py, PyArray1<f32>>, f64, bool, bool, Bound<'py, PyDict>);

/// The same for many robots.
pub type Steps<'py> = (
    Bound<'py, PyArray2<f32>>,
    Bound<'py, PyArray1<f64>>,
    Bound<'py, PyArray1<bool>>,
    Bound<'py, PyArray1<bool>>,
    Bound<'py, PyDict>,
);

pub fn no_episode() -> PyErr {
    PyRuntimeError::new_err("no episode is under way; call reset() first")
}

/// Pairs of finite numbers, from an array of this shape.
pub fn actions(given: &Bound<PyAny>, shape: &[usize]) -> PyResult<Vec<[f32; 2]>> {
    let array: PyArrayLikeDyn<f32, AllowTypeChange> = given.extract()?;
    let array = array.as_array();
    if array.shape() != shape {
        let found = array.shape();
        return Err(PyValueError::new_err(format!(
            "the action has shape {found:?}; give {shape:?}, as left and right"
        )));
    }
    let array = array.as_standard_layout();
    array.as_slice().unwrap_or_default().as_chunks().0.iter().map(|&pair| finite(pair)).collect()
}

pub fn action(given: &Bound<PyAny>) -> PyResult<[f32; 2]> {
    Ok(actions(given, &[2])?[0])
}

pub fn step_result<'py>(py: Python<'py>, game: &Game, seen: &Briefing, outcome: Outcome) -> PyResult<Step<'py>> {
    let info = PyDict::new(py);
    if let Some(Ending { is_success, hold, contacts }) = &outcome.ending {
        info.set_item("is_success", is_success)?;
        info.set_item("hold", hold)?;
        info.set_item("contacts", contacts)?;
    }
    let observation = PyArray1::from_slice(py, &game.observation(seen));
    Ok((observation, outcome.reward, outcome.is_terminated(), outcome.is_truncated(), info))
}

pub fn steps_result<'py>(observations: Bound<'py, PyArray2<f32>>, outcomes: &[Outcome]) -> PyResult<Steps<'py>> {
    let py = observations.py();
    Ok((
        observations,
        PyArray1::from_iter(py, outcomes.iter().map(|outcome| outcome.reward)),
        PyArray1::from_iter(py, outcomes.iter().map(Outcome::is_terminated)),
        PyArray1::from_iter(py, outcomes.iter().map(Outcome::is_truncated)),
        infos(py, outcomes)?,
    ))
}

/// An array for each key, and under `_key` whether each robot has a value.
fn infos<'py>(py: Python<'py>, outcomes: &[Outcome]) -> PyResult<Bound<'py, PyDict>> {
    let (infos, endings) = (PyDict::new(py), || outcomes.iter().map(|outcome| outcome.ending.as_ref()));
    if endings().any(|ending| ending.is_some()) {
        let successes = endings().map(|ending| ending.is_some_and(|ending| ending.is_success));
        let contacts = endings().map(|ending| i64::from(ending.and_then(|ending| ending.contacts).unwrap_or(0)));
        let holds = endings().map(|ending| match ending.and_then(|ending| ending.hold.as_deref()) {
            Some(hold) => pyo3::types::PyString::new(py, hold).into_any().unbind(),
            None => py.None(),
        });
        infos.set_item(intern!(py, "is_success"), PyArray1::from_iter(py, successes))?;
        infos.set_item(intern!(py, "contacts"), PyArray1::from_iter(py, contacts))?;
        infos.set_item(intern!(py, "hold"), PyArray1::from_iter(py, holds))?;
        for mask in ["_is_success", "_contacts", "_hold"] {
            infos.set_item(mask, PyArray1::from_iter(py, endings().map(|ending| ending.is_some())))?;
        }
    }
    Ok(infos)
}
