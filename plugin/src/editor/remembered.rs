//! What a project keeps of the editor.

use serde::{Deserialize, Serialize};
use unbraid_dsp::live::MOST_SOURCES;

pub const SMALLEST: [f32; 2] = [820.0, 540.0];
pub const LARGEST: [f32; 2] = [3840.0, 2160.0];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remembered {
    /// In points, which a screen at 200 % draws with two pixels each.
    pub size: [f32; 2],
    /// Empty for a source that the user has not named.
    pub names: [String; MOST_SOURCES],
    /// Whether the common jobs have been offered and answered.
    pub welcomed: bool,
    pub unfolded: bool,
}

impl Default for Remembered {
    fn default() -> Self {
        Self { size: [1000.0, 640.0], names: Default::default(), welcomed: false, unfolded: false }
    }
}
