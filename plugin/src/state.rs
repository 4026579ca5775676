//! The learned model in a saved project. `docs/plugin.md` gives the format.

use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use nice_plug::params::persist::PersistentField;
use nice_plug::prelude::PluginState;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use unbraid_dsp::live::{Control, Model};

/// The name of the field, as in `UnbraidParams`.
const KEY: &str = "model";
const VERSION: u64 = 1;

const NEWER: &str = "This project's filters were saved by a newer Unbraid, and were not loaded.";
const DAMAGED: &str = "This project's filters are damaged, and were not loaded.";

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u64,
    bin_hz: f32,
    response: Numbers,
    weight: Numbers,
    mask_bin_hz: f32,
    mask: Numbers,
    mask_overall: [f32; 2],
    moving: bool,
    slack: f32,
    power: f32,
    heard_seconds: [f32; 2],
}

/// Little-endian 32-bit floats.
#[derive(Serialize, Deserialize)]
struct Numbers {
    base64: String,
    crc32: u32,
}

impl Numbers {
    fn pack<const N: usize>(rows: &[[f32; N]]) -> Self {
        let bytes: Vec<u8> = rows.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect();
        Self { base64: BASE64_STANDARD.encode(&bytes), crc32: crc32fast::hash(&bytes) }
    }

    fn unpack<const N: usize>(&self) -> Option<Vec<[f32; N]>> {
        let bytes = BASE64_STANDARD.decode(&self.base64).ok()?;
        let numbers: Vec<f32> =
            bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)).collect();
        let whole = crc32fast::hash(&bytes) == self.crc32 && bytes.len() % (4 * N) == 0;
        whole.then(|| numbers.as_chunks().0.to_vec())
    }
}

fn encode(model: &Model) -> Value {
    let Model { bin_hz, mask_bin_hz, mask_overall, moving, slack, power, heard_seconds, .. } =
        *model;
    let (response, weight, mask) =
        (Numbers::pack(&model.response), Numbers::pack(&model.weight), Numbers::pack(&model.mask));
    let saved = Saved {
        version: VERSION,
        bin_hz,
        response,
        weight,
        mask_bin_hz,
        mask,
        mask_overall,
        moving,
        slack,
        power,
        heard_seconds,
    };
    serde_json::to_value(saved).unwrap_or_default()
}

fn decode(value: &Value) -> Option<Model> {
    let saved = Saved::deserialize(value).ok().filter(|saved| saved.version == VERSION)?;
    let Saved { bin_hz, mask_bin_hz, mask_overall, moving, slack, power, heard_seconds, .. } =
        saved;
    let (response, weight, mask) =
        (saved.response.unpack()?, saved.weight.unpack()?, saved.mask.unpack()?);
    Some(Model {
        bin_hz,
        response,
        weight,
        mask_bin_hz,
        mask,
        mask_overall,
        moving,
        slack,
        power,
        heard_seconds,
    })
}

/// nice-plug skips a field that is missing or is not JSON, which would leave the last project's
/// filters in place without a word. This makes sure that [`Learned::set`] sees it.
pub fn make_readable(state: &mut PluginState) {
    let field = state.fields.entry(KEY.into()).or_insert_with(|| Value::Null.to_string());
    if serde_json::from_str::<Value>(field).is_err() {
        *field = Value::from(field.as_str()).to_string();
    }
}

#[derive(Default)]
pub struct Learned {
    pub control: Control,
    /// State that could not be loaded, and why. It is saved again until something new is learned.
    refused: Mutex<Option<(Value, &'static str)>>,
}

impl Learned {
    fn refused(&self) -> MutexGuard<'_, Option<(Value, &'static str)>> {
        self.refused.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn problem(&self) -> Option<&'static str> {
        self.refused().as_ref().map(|(_, reason)| *reason)
    }

    pub fn relearn(&self) {
        self.set(Value::Null);
    }
}

impl PersistentField<'_, Value> for Learned {
    fn set(&self, value: Value) {
        let loaded = decode(&value).is_some_and(|model| self.control.restore(model).is_ok());
        if !loaded {
            self.control.relearn();
        }
        let reason = if value["version"].as_u64() > Some(VERSION) { NEWER } else { DAMAGED };
        *self.refused() = (!loaded && !value.is_null()).then_some((value, reason));
    }

    fn map<F: Fn(&Value) -> R, R>(&self, read: F) -> R {
        let learned = self.control.model().map(|model| encode(&model));
        read(
            &learned.or_else(|| self.refused().clone().map(|(value, _)| value)).unwrap_or_default(),
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Format 1, as projects hold it. Every later version must open this.
    fn version_1() -> Value {
        serde_json::from_str(include_str!("state/version-1.json")).unwrap()
    }

    #[test]
    fn version_1_opens_whole_and_saves_unchanged() {
        let learned = Learned::default();
        learned.set(version_1());
        let expected = Model {
            bin_hz: 4.0,
            response: vec![[1.0, 0.0, -0.25, 0.5, 0.125, 0.0, 0.0, -1.0]],
            weight: vec![[2.0, 3.0, 0.5, -0.5]],
            mask_bin_hz: 16.0,
            mask: vec![[0.25, 0.5, 8.0]],
            mask_overall: [0.125, 0.25],
            moving: true,
            slack: 0.5,
            power: 0.0625,
            heard_seconds: [12.0, 20.5],
        };
        assert_eq!(
            (learned.control.model().as_deref(), learned.problem()),
            (Some(&expected), None)
        );
        assert_eq!(learned.map(Value::clone), version_1());
    }

    #[test]
    fn damaged_or_newer_state_is_refused_by_name_and_kept() {
        let indefinite = serde_json::to_value(Numbers::pack(&[[1.0, 1.0, 5.0, 0.0]])).unwrap();
        let infinite = serde_json::to_value(Numbers::pack(&[[f32::INFINITY; 8]])).unwrap();
        for (place, value, reason) in [
            ("/version", json!(2), NEWER),
            ("/version", json!("one"), DAMAGED),
            ("/bin_hz", json!(1e-9), DAMAGED),
            ("/response/crc32", json!(7), DAMAGED),
            ("/response/base64", json!("?"), DAMAGED),
            ("/response", infinite, DAMAGED),
            ("/weight", indefinite, DAMAGED),
            ("/heard_seconds", json!([1]), DAMAGED),
            ("", json!("{\"vers"), DAMAGED),
        ] {
            let (learned, mut state) = (Learned::default(), version_1());
            learned.set(version_1());
            *state.pointer_mut(place).unwrap() = value;
            learned.set(state.clone());
            assert_eq!(
                (learned.control.model(), learned.problem()),
                (None, Some(reason)),
                "{place}"
            );
            assert_eq!(learned.map(Value::clone), state);
        }
    }
}
