//! What the cleaned files are called.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::read::Opened;
use crate::write::keeps_format;

/// Each file's own name in `folder`, with `.wav` if it becomes one. Of two with one name, the later
/// gets a number. Letter case does not tell names apart, since on most disks it does not.
pub fn outputs(files: &[Opened], folder: &Path) -> Vec<PathBuf> {
    let own = |file: &Opened| PathBuf::from(file.path.file_name().unwrap_or_default());
    let wanted = |file: &Opened| {
        let is_wav = file.path.extension().is_some_and(|end| end.eq_ignore_ascii_case("wav"));
        let stays = is_wav || keeps_format(&file.container, &file.layout);
        if stays { own(file) } else { own(file).with_extension("wav") }
    };
    let mut names: Vec<PathBuf> = files.iter().map(wanted).collect();
    let key = |name: &Path| name.to_string_lossy().to_lowercase();
    let reserved: HashSet<_> = names.iter().map(|name| key(name)).collect();
    // A file that can keep its very name goes first.
    let mut order: Vec<_> = (0..files.len()).collect();
    order.sort_by_key(|&i| names[i] != own(&files[i]));
    let mut taken = HashSet::new();
    for i in order {
        let wanted = names[i].clone();
        for number in 2.. {
            let is_free = names[i] == wanted || !reserved.contains(&key(&names[i]));
            if is_free && taken.insert(key(&names[i])) {
                break;
            }
            names[i] = with_suffix(&wanted, &format!("-{number}")).into();
            wanted.extension().inspect(|extension| _ = names[i].add_extension(extension));
        }
    }
    names.iter().map(|name| folder.join(name)).collect()
}

/// A file's name with `suffix` in place of its extension.
pub fn with_suffix(path: &Path, suffix: &str) -> OsString {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(suffix);
    name
}
