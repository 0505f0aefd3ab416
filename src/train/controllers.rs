//! Where controllers come from: a built-in name, or a user's file.

use crate::control::ControllerFile;
use crate::files::load_named;
use anyhow::{Result, ensure};
use std::sync::Arc;

/// One that decides by itself, so not an outside program.
pub fn load_controller(name: &str) -> Result<Arc<ControllerFile>> {
    let file = if name.eq_ignore_ascii_case(ControllerFile::EXTERNAL) {
        ControllerFile::external(name)
    } else {
        load_named("controller", name, &ControllerFile::BUILT_IN)?
    };
    ensure!(
        !file.is_external(),
        "{name} stands for an outside program, which only `khepera run --controller external` takes; to score one, use `khepera.evaluate` in Python"
    );
    Ok(Arc::new(file))
}
