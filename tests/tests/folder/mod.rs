//! A folder to run the built `unbraid` in.

use std::process::{Command, Output};

use tempfile::TempDir;
use unbraid_synth::Channels;
use unbraid_tests::{built, wav};

pub const RATE: u32 = 16_000;

/// A folder that holds `mix.wav`.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn with(mix: &Channels) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.put("mix.wav", mix, RATE);
        folder
    }

    pub fn put(&self, name: &str, channels: &[Vec<f32>], rate: u32) {
        wav::write(&self.0.path().join(name), channels, rate).unwrap();
    }

    pub fn get(&self, name: &str) -> Channels {
        let (channels, rate) = wav::read(&self.0.path().join(name)).unwrap();
        assert_eq!(rate, RATE);
        channels
    }

    /// `words` are split at commas.
    pub fn command(&self, words: &str) -> Command {
        let program = built(&format!("release/unbraid{}", std::env::consts::EXE_SUFFIX)).unwrap();
        let mut command = Command::new(program);
        command.args(words.split(',')).current_dir(&self.0);
        command
    }

    pub fn run(&self, words: &str) -> Output {
        self.command(words).output().unwrap()
    }

    pub fn succeed(&self, words: &str) -> String {
        let output = self.run(words);
        assert!(output.status.success() && output.stderr.is_empty(), "{words}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn refuse(&self, words: &str, cause: &str) {
        let output = self.run(words);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), message.lines().count()),
            (Some(1), 1),
            "{words}: {message}"
        );
        assert!(message.contains(cause), "{words}: {message}");
    }
}
