//! Where outputs go. No file appears under its final name until all are whole.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tempfile::TempPath;

/// The status that shells give a command stopped by Ctrl-C.
const INTERRUPTED: i32 = 130;

/// The unfinished files, each with the name that it is to get. Dropping one deletes it.
static DRAFTS: Mutex<Vec<(TempPath, PathBuf)>> = Mutex::new(Vec::new());

fn drafts() -> MutexGuard<'static, Vec<(TempPath, PathBuf)>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The outputs of this run. Dropping it deletes those that were not published.
pub struct Destination {
    force: bool,
}

impl Destination {
    /// Refuses, before any work is done, to write where something would be lost.
    pub fn new(outputs: &[PathBuf], inputs: &[PathBuf], force: bool) -> Result<Self> {
        // First, since a path such as `new/..` leads nowhere until its folders are there.
        for folder in outputs.iter().map(|path| folder_of(path)) {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder {folder:?}"))?;
        }
        for path in outputs.iter().filter(|path| path.symlink_metadata().is_ok()) {
            let is_same = |input| same_file::is_same_file(input, path).unwrap_or(false);
            ensure!(!inputs.iter().any(is_same), "{path:?} is an input; choose another --out");
            ensure!(!path.is_dir(), "{path:?} is a folder");
            ensure!(force, "{path:?} exists; --force replaces it");
        }
        // It declines if a signal is being ignored, as under nohup, which must stay so.
        let _ = ctrlc::try_set_handler(|| {
            let mut drafts = drafts();
            drafts.clear();
            std::process::exit(INTERRUPTED);
        });
        Ok(Self { force })
    }

    /// A hidden file that [`Self::publish`] renames to `path`.
    pub fn draft(&self, path: &Path) -> Result<File> {
        let mut drafts = drafts();
        // Made as any file is, since a temporary file would be readable by its owner alone.
        let draft = tempfile::Builder::new()
            .prefix(".unbraid-")
            .suffix(".part")
            .make_in(folder_of(path), |path| File::create_new(path))
            .with_context(|| cannot_write(path))?;
        let (file, name) = draft.into_parts();
        drafts.push((name, path.to_owned()));
        Ok(file)
    }

    /// Gives the drafts their names, once all are safely on the disk. Ctrl-C waits for that.
    pub fn publish(self) -> Result<()> {
        let mut drafts = drafts();
        drafts.par_iter().try_for_each(|(draft, path)| {
            let synced = File::options().write(true).open(draft).and_then(|file| file.sync_all());
            synced.with_context(|| cannot_write(path))
        })?;
        for (draft, path) in drafts.drain(..) {
            let named =
                if self.force { draft.persist(&path) } else { draft.persist_noclobber(&path) };
            named.map_err(|error| error.error).with_context(|| cannot_write(&path))?;
        }
        Ok(())
    }
}

impl Drop for Destination {
    fn drop(&mut self) {
        drafts().clear();
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {path:?}")
}
