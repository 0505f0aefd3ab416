//! The native module of the Python package. Doc comments on its classes are their docstrings.
#![cfg(feature = "module")]

mod connection;
mod episodes;
mod game;
mod live;
mod log;
mod picture;
mod robot;
mod seen;
mod simulation;
mod simulations;
mod step;
mod tasks;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        live::Live,
        log::read_log,
        robot::Robot,
        seen::{Body, Seen},
        simulation::Simulation,
        simulations::Simulations,
        tasks::Tasks,
    };
}

/// As the exception `E`, with the causes that the command line would print.
fn raised<E: pyo3::PyTypeInfo>(error: impl Into<anyhow::Error>) -> PyErr {
    PyErr::new::<E, _>(format!("{:#}", error.into()))
}

/// For bad input: the fitting OSError if a file cannot be read, or else a ValueError.
fn refused(error: impl Into<anyhow::Error>) -> PyErr {
    let error = error.into();
    match error.downcast_ref::<std::io::Error>() {
        Some(cause) => std::io::Error::new(cause.kind(), format!("{error:#}")).into(),
        None => raised::<pyo3::exceptions::PyValueError>(error),
    }
}
