use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, ValueHint};
use unbraid_dsp::Options;
use unbraid_dsp::live::Latency;

use crate::tuning::Tuning;

const EXAMPLES: &str = "\
Examples:
  unbraid clean host.wav guest.wav    each microphone without the other, in clean/
  unbraid separate duet.wav           a stem for each source";

const CLEAN_EXAMPLES: &str = "\
Examples:
  unbraid clean host.wav guest.wav                 writes clean/host.wav and clean/guest.wav
  unbraid clean table.wav --out edit --plot        one file with a channel for each microphone
  unbraid clean zoom.wav phone.m4a --amount 90     separate recorders; leaves a tenth of the bleed
  unbraid clean *.wav --keep room.wav --same top.wav,bottom.wav";

const SEPARATE_EXAMPLES: &str = "\
Examples:
  unbraid separate interview.wav
  unbraid separate host.wav guest.wav --out stems
  unbraid separate song.wav --sources 3
  unbraid separate mono.wav --example voice.wav --example music.wav
  unbraid separate duet.wav --method ilrma --window-ms 256 --bases 16 --json";

/// Separate the sources in a recording, with no training data.
#[derive(Parser)]
#[command(name = "unbraid", version, after_help = EXAMPLES)]
pub enum Command {
    /// Write each file again, with only each microphone's own source. Mixes and room microphones stay as they are
    #[command(after_help = CLEAN_EXAMPLES)]
    Clean(Clean),
    /// Write each source, as every microphone hears it, to <name>.source<n>.wav
    #[command(after_help = SEPARATE_EXAMPLES)]
    Separate(Separate),
    /// List the methods
    Methods {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a script that completes the command's options in a shell
    #[command(after_help = "Example:\n  source <(unbraid completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Clean {
    /// Where the files go [default: a folder named clean, beside the first input]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub out: Option<PathBuf>,
    /// How much of the bleed is removed, from 0 to 100
    #[arg(long, value_name = "PERCENT", default_value = "100", value_parser = share, allow_negative_numbers = true)]
    pub amount: f64,
    /// Draw each track's role, and its level before and after [default: <name>.before-after.png in DIR]
    #[arg(long, value_name = "FILE.png", num_args = 0..=1, value_parser = picture)]
    pub plot: Option<Option<PathBuf>>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub roles: Roles,
}

#[derive(Args)]
#[command(next_help_heading = "Roles, which are otherwise found from the sound")]
pub struct Roles {
    /// Leave it as it is, and take no source from it
    #[arg(long, value_name = "FILE[:CHANNEL]", value_hint = ValueHint::FilePath)]
    pub keep: Vec<String>,
    /// It is a source's microphone: clean it
    #[arg(long, value_name = "FILE[:CHANNEL]", value_hint = ValueHint::FilePath)]
    pub own: Vec<String>,
    /// These files or channels are microphones of one source
    #[arg(long, value_name = "A,B", value_hint = ValueHint::FilePath)]
    pub same: Vec<String>,
}

#[derive(Args)]
pub struct Separate {
    /// Where the stems go [default: beside the first input]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub out: Option<PathBuf>,
    /// A source playing alone, once for each in their order. They are then told apart by their sound
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub example: Vec<PathBuf>,
    /// Play the file through the plugin's engine, and take its latency out
    #[arg(long)]
    pub live: bool,
    /// With --live: full is at most 150 ms, and low at most 10 [default: full]
    #[arg(long, requires = "live", value_parser = one_of(LATENCIES))]
    pub latency: Option<Latency>,
    /// Draw the sources' pans and their number over time [default: <name>.sources.png in DIR]
    #[arg(long, value_name = "FILE.png", num_args = 0..=1, value_parser = picture)]
    pub plot: Option<Option<PathBuf>>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Common {
    /// The tracks of one recording, up to 32 channels to clean and 8 to separate: WAV, AIFF, FLAC, MP3, AAC or Ogg
    #[arg(required = true, value_name = "INPUT", value_hint = ValueHint::FilePath)]
    pub inputs: Vec<PathBuf>,
    /// Replace earlier outputs
    #[arg(long)]
    pub force: bool,
    /// Print a report as JSON
    #[arg(long)]
    pub json: bool,
    /// Print nothing but warnings and errors
    #[arg(long, conflicts_with = "json")]
    pub quiet: bool,
    /// The result does not depend on it [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    #[command(flatten)]
    tuning: Tuning,
}

impl Common {
    /// Checks the options, and starts the threads.
    pub fn start(&self) -> anyhow::Result<Options> {
        let options = self.tuning.options()?;
        let threads = self.threads.map_or(0, usize::from);
        rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
        Ok(options)
    }
}

const LATENCIES: &[(&str, Latency)] = &[("low", Latency::Low), ("full", Latency::Full)];

fn one_of<T>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync,
{
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(|name| {
        choices.iter().find(|choice| choice.0 == name).map(|choice| choice.1).ok_or("unknown")
    })
}

fn share(percent: &str) -> Result<f64, &'static str> {
    let percent = percent.trim_end_matches('%').parse().ok().filter(|p| (0.0..=100.0).contains(p));
    percent.map(|percent: f64| percent / 100.0).ok_or("it must be a number from 0 to 100")
}

/// Only a PNG's name, so that an input which follows `--plot` is never taken for the picture.
fn picture(name: &str) -> Result<PathBuf, &'static str> {
    let is_png = name.to_lowercase().ends_with(".png");
    is_png.then(|| name.into()).ok_or("a picture's name ends in .png; put the inputs before --plot")
}
