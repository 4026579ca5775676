//! The parameters. Projects store their ids, so an id never changes.

use std::sync::Arc;

use nice_plug::prelude::*;
use unbraid_dsp::live::{Listen, Settings};
use unbraid_dsp::{Method, Options};

#[derive(Clone, Copy, Debug, PartialEq, Enum)]
pub enum Source {
    #[id = "auto"]
    Auto,
    #[id = "all"]
    All,
    #[id = "de-bleed"]
    #[name = "De-bleed"]
    DeBleed,
    #[id = "1"]
    #[name = "1"]
    First,
    #[id = "2"]
    #[name = "2"]
    Second,
}

#[derive(Clone, Copy, Debug, PartialEq, Enum)]
pub enum MethodChoice {
    #[id = "auto"]
    Auto,
    #[id = "auxiva"]
    #[name = "AuxIVA"]
    AuxIva,
    #[id = "ilrma"]
    #[name = "ILRMA"]
    Ilrma,
}

#[derive(Params)]
pub struct UnbraidParams {
    #[id = "source"]
    pub source: EnumParam<Source>,
    #[id = "method"]
    pub method: EnumParam<MethodChoice>,
    #[id = "iterations"]
    pub iterations: IntParam,
    #[id = "bases"]
    pub bases: IntParam,
    /// Counts doublings, since windows are powers of two.
    #[id = "window"]
    pub window: IntParam,
    #[id = "bypass"]
    pub bypass: BoolParam,
}

/// The value of a number that is left to the method.
const AUTO: i32 = 0;
const SHORTEST_WINDOW_MS: f32 = 64.0;

fn window_ms(step: i32) -> f32 {
    SHORTEST_WINDOW_MS * 2f32.powi(step - 1)
}

/// Auto, or a step from 1 to `most` that `show` names and `step_of` finds for a typed number.
fn auto_or_number(
    name: &str,
    most: i32,
    show: fn(i32) -> String,
    step_of: fn(f32) -> f32,
) -> IntParam {
    let parse = move |text: &str| match text.trim().to_lowercase().as_str() {
        "auto" => Some(AUTO),
        number => {
            let number = number.trim_end_matches("ms").trim().parse().ok()?;
            Some((step_of(number).round() as i32).clamp(1, most))
        }
    };
    IntParam::new(name, AUTO, IntRange::Linear { min: AUTO, max: most })
        .with_value_to_string(Arc::new(
            move |step| if step == AUTO { "Auto".into() } else { show(step) },
        ))
        .with_string_to_value(Arc::new(parse))
}

impl Default for UnbraidParams {
    fn default() -> Self {
        let count = |name, most| auto_or_number(name, most, |n| n.to_string(), |n| n);
        Self {
            source: EnumParam::new("Source", Source::Auto),
            method: EnumParam::new("Method", MethodChoice::Auto),
            iterations: count("Iterations", 50),
            bases: count("Bases", 32),
            window: auto_or_number(
                "Window",
                6,
                |step| format!("{} ms", window_ms(step)),
                |ms| (ms / SHORTEST_WINDOW_MS).log2() + 1.0,
            ),
            bypass: BoolParam::new("Bypass", false).make_bypass(),
        }
    }
}

impl UnbraidParams {
    pub fn method(&self) -> Method {
        match self.method.value() {
            MethodChoice::Auto => Method::AUTO,
            MethodChoice::AuxIva => Method::AUXIVA,
            MethodChoice::Ilrma => Method::ILRMA,
        }
    }

    pub fn settings(&self) -> Settings {
        let chosen = |param: &IntParam| Some(param.value()).filter(|&value| value != AUTO);
        let listen = match self.source.value() {
            _ if self.bypass.value() => Listen::All,
            Source::Auto | Source::All => Listen::All,
            Source::DeBleed => Listen::DeBleed,
            Source::First => Listen::Source(0),
            Source::Second => Listen::Source(1),
        };
        let options = Options {
            method: self.method(),
            window_ms: chosen(&self.window).map(window_ms),
            iterations: chosen(&self.iterations).map(|n| n as usize),
            bases: chosen(&self.bases).map(|n| n as usize),
            ..Options::default()
        };
        Settings { listen, options }
    }
}
