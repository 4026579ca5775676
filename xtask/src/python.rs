//! A Python environment of the project's own, for the VST3 hosts and the peers.

use std::process::Command;

use anyhow::Result;
use unbraid_tests::target_folder;

use crate::run;

const SYSTEM_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const OWN_PYTHON: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };

/// Python, once `folder/requirements.txt` is installed.
pub fn with_packages_of(folder: &str) -> Result<Command> {
    let target = target_folder()?;
    let python = target.join("python").join(OWN_PYTHON);
    if !python.exists() {
        run(Command::new(SYSTEM_PYTHON).args(["-m", "venv"]).arg(target.join("python")))?;
    }
    let requirements = format!("{folder}/requirements.txt");
    run(Command::new(&python).args(["-m", "pip", "install", "-q", "-r", &requirements]))?;
    let mut command = Command::new(python);
    command.env("CARGO_TARGET_DIR", target);
    Ok(command)
}
