//! The buses: the track and a sidechain in, the track and four stems out, all equally wide.

use nice_plug::prelude::{AudioIOLayout, NonZeroU32, PortNames, new_nonzero_u32};
use unbraid_dsp::live::MOST_SOURCES;

pub const INPUTS: usize = 2;
pub const OUTPUTS: usize = 1 + MOST_SOURCES;

/// Hosts that do not choose take the first.
pub const ALL: &[AudioIOLayout] = &[
    layout("Stereo", &[new_nonzero_u32(2); MOST_SOURCES]),
    layout("Mono", &[new_nonzero_u32(1); MOST_SOURCES]),
    layout("Four channels", &[new_nonzero_u32(4); MOST_SOURCES]),
];

const fn layout(name: &'static str, stems: &'static [NonZeroU32]) -> AudioIOLayout {
    AudioIOLayout {
        main_input_channels: Some(stems[0]),
        main_output_channels: Some(stems[0]),
        aux_input_ports: stems.split_at(1).0,
        aux_output_ports: stems,
        names: PortNames {
            layout: Some(name),
            aux_inputs: &["Sidechain"],
            aux_outputs: &["Source 1", "Source 2", "Source 3", "Source 4"],
            ..PortNames::const_default()
        },
    }
}
