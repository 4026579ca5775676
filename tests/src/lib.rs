//! What the demo and the end-to-end tests share: the built products, a CLAP host and WAV files.

mod handlers;
mod host;
pub mod wav;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cargo_metadata::MetadataCommand;
pub use clack_extensions::render::RenderMode;
pub use host::Host;

/// Something that `cargo xtask build` made, by its path under the target folder.
pub fn built(path: &str) -> Result<PathBuf> {
    let path = target_folder()?.join(path);
    ensure!(
        path.exists(),
        "{path:?} is not built; `cargo xtask test` builds it and runs the tests"
    );
    Ok(path)
}

/// Cargo's target folder, wherever the user has put it.
pub fn target_folder() -> Result<PathBuf> {
    let workspace = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    Ok(MetadataCommand::new().current_dir(workspace).no_deps().exec()?.target_directory.into())
}

/// The threads that the plugin has named, where the system lists them.
pub fn plugin_threads() -> Option<usize> {
    let name = |task: std::fs::DirEntry| std::fs::read_to_string(task.path().join("comm")).ok();
    let names = std::fs::read_dir("/proc/self/task").ok()?.flatten().filter_map(name);
    Some(names.filter(|name| name.starts_with("unbraid-")).count())
}
