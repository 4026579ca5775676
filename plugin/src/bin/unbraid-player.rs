//! Plays a file through the plugin, in a loop, with its editor and no DAW.

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use nice_plug::prelude::*;
use unbraid_dsp::live::{Buses, MOST_CHANNELS, Pace};
use unbraid_plugin::{Editor, Unbraid};

const USAGE: &str = "Usage: unbraid-player FILE [OPTION]...    FILE --help lists the audio options";
const RATE: u32 = 48_000;
const BLOCK: usize = 256;

/// nice-plug makes the plugin with no arguments.
static FILE: OnceLock<Vec<Vec<f32>>> = OnceLock::new();

#[derive(Default)]
struct Player {
    plugin: Unbraid,
    file: &'static [Vec<f32>],
    position: usize,
}

impl Plugin for Player {
    const NAME: &'static str = Unbraid::NAME;
    const VENDOR: &'static str = Unbraid::VENDOR;
    const URL: &'static str = Unbraid::URL;
    const EMAIL: &'static str = Unbraid::EMAIL;
    const VERSION: &'static str = Unbraid::VERSION;
    const AUDIO_IO_LAYOUTS: &'static [AudioIOLayout] = &[AudioIOLayout {
        main_output_channels: NonZeroU32::new(2),
        ..AudioIOLayout::const_default()
    }];

    type Editor = Editor;
    type SysExMessage = ();
    type BackgroundTask = ();

    fn params(&self) -> Arc<dyn Params> {
        self.plugin.params()
    }

    fn editor(&mut self, _: AsyncExecutor<Self>) -> Option<Editor> {
        Editor::new(self.plugin.params.clone())
    }

    fn activate(
        &mut self,
        _: &AudioIOLayout,
        config: &BufferConfig,
        _: &mut impl ActivateContext<Self>,
    ) -> bool {
        self.file = FILE.get().map_or(&[], |file| file);
        if config.sample_rate != RATE as f32 {
            eprintln!("unbraid-player: the audio device must run at {RATE} Hz");
            return false;
        }
        self.plugin.prepare(RATE, self.file.len().max(2)).is_some()
    }

    fn process(
        &mut self,
        buffer: &mut Buffer,
        _: &mut AuxiliaryBuffers,
        _: &mut impl ProcessContext<Self>,
    ) -> ProcessStatus {
        let (file, [left, right]) = (self.file, buffer.as_slice()) else {
            return ProcessStatus::Normal;
        };
        for (left, right) in left.chunks_mut(BLOCK).zip(right.chunks_mut(BLOCK)) {
            let mut block = [[0.0; BLOCK]; MOST_CHANNELS];
            let mut track = block.each_mut().map(|channel| &mut channel[..left.len()]);
            for (mic, channel) in track.iter_mut().enumerate().take(file.len().max(2)) {
                let signal = &file[mic % file.len()];
                channel
                    .iter_mut()
                    .zip(self.position..)
                    .for_each(|(to, i)| *to = signal[i % signal.len()]);
            }
            self.position = (self.position + left.len()) % file[0].len();
            self.plugin.render(
                &mut track[..file.len().max(2)],
                &mut Buses::default(),
                Pace::RealTime,
            );
            // The third and fourth channels are heard with the first and second.
            for (i, (left, right)) in left.iter_mut().zip(right).enumerate() {
                (*left, *right) = (track[0][i] + track[2][i], track[1][i] + track[3][i]);
            }
        }
        ProcessStatus::KeepAlive
    }
}

fn load(path: &std::ffi::OsStr) -> Result<Vec<Vec<f32>>, Box<dyn std::error::Error>> {
    let probed = symphonium::probe_from_file(path, None)?;
    if probed.num_channels().get() > MOST_CHANNELS {
        return Err("it has more than four channels".into());
    }
    let channels =
        symphonium::decode_f32(probed, &Default::default(), NonZeroU32::new(RATE), None, None)?
            .data;
    if channels[0].is_empty() { Err("it holds no samples".into()) } else { Ok(channels) }
}

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let Some(path) = arguments.next().filter(|path| path != "--help") else {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    };
    match load(&path) {
        Ok(channels) => FILE.get_or_init(|| channels),
        Err(error) => {
            eprintln!("unbraid-player: cannot read {path:?}: {error}");
            return ExitCode::FAILURE;
        }
    };
    let options = arguments.map(|word| word.to_string_lossy().into_owned());
    let played = nice_export_standalone_with_args::<Player, _>(
        ["unbraid-player".into()].into_iter().chain(options),
    );
    ExitCode::from(u8::from(!played))
}
