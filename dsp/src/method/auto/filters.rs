//! One rung of the ladder: filters at one window.

use super::Spacing;
use crate::attribute;
use crate::error::Error;
use crate::linalg::in_parallel;
use crate::linalg::rows::{combine, decibels, inner};
use crate::method::{Job, Muted, Recording, Reduced, Report, Stage, Variances, run_stages};
use crate::refine::{Frames, Stems};
use crate::render::Projection;
use crate::source::{Contrast, Guide};
use crate::spatial::Update;
use crate::stft::Spectrogram;

/// Close microphones start near the answer, and more iterations would only split each source.
const CLOSE_ITERATIONS: usize = 6;
/// Close microphones are often gated. Unless this much noise is assumed, their silent frames count
/// as much as speech, and pull the filters towards doing nothing.
const CLOSE_NOISE: f32 = 1e-6;
const FIRST_ITERATIONS: usize = 24;
const GUIDED_ITERATIONS: usize = 4;
/// Directions are first trusted over a wide band, so that one band cannot settle on its own order.
const FIRST_REACHES_HZ: &[f32] = &[1500.0, 1500.0, 800.0, 400.0, 400.0, 400.0];
const GUIDED_REACHES_HZ: &[f32] = &[800.0, 400.0, 400.0];

pub struct Rung {
    pub window_ms: f32,
    pub spacing: Spacing,
    pub projection: Projection,
    pub report: Report,
    /// How sure the attribution is in each bin, and each bin's energy.
    pub certainty: Vec<f32>,
    pub energies: Vec<Vec<f32>>,
}

impl Rung {
    /// `guide` is the stems of the rung before, with their sample rate.
    pub fn fit(
        job: &mut Job,
        recording: &Recording,
        window_ms: f32,
        spacing: Spacing,
        guide: Option<(&Stems, u32)>,
    ) -> Result<Self, Error> {
        let mut reduced = Reduced::new(recording, window_ms, job.sources);
        if spacing == Spacing::Close {
            reduced.full.noise_overall = CLOSE_NOISE;
        }
        let mut report = Report::default();
        let mut solver = reduced.solver(&mut report);
        let stage = |variances, iterations| Stage { variances, update: Update::Ip2, iterations };
        let iterations = |default| job.options.iterations.unwrap_or(default);
        let stages = match (spacing, guide) {
            (Spacing::Close, _) => vec![stage(Variances::Local, iterations(CLOSE_ITERATIONS))],
            (Spacing::Distant, None) => {
                let (all, broadband) =
                    (iterations(FIRST_ITERATIONS), Variances::Broadband(Contrast::Gauss));
                vec![stage(broadband, all - all / 2), stage(Variances::Local, all / 2)]
            }
            (Spacing::Distant, Some((stems, rate))) => {
                let frames = Frames::new(rate, window_ms);
                let power = |stem: &Vec<Vec<f32>>| {
                    Spectrogram::power(&stem.iter().map(|x| frames.analyse(x)).collect::<Vec<_>>())
                };
                let mut guide =
                    Guide::new(solver.shape(), in_parallel(stems, power), &reduced.frames);
                solver.equalise();
                // With two sources, one step is exact.
                (0..2 * job.sources - 3).for_each(|_| solver.iterate(&mut guide, Update::Ip2));
                vec![stage(Variances::Local, iterations(GUIDED_ITERATIONS))]
            }
        };
        run_stages(&mut solver, &stages, &mut Muted(job.observer), &mut report)?;
        job.report.solve_seconds += report.solve_seconds;

        let (mut projection, components) = reduced.components(solver, recording.sample_rate);
        drop(reduced);
        let certainty = match spacing {
            Spacing::Close => attribute::by_nearest_microphone(&mut projection, &components),
            Spacing::Distant => {
                let reaches = if guide.is_some() { GUIDED_REACHES_HZ } else { FIRST_REACHES_HZ };
                attribute::by_learned_cues(&mut projection, &components, reaches)
            }
        };
        Ok(Self {
            window_ms,
            spacing,
            projection,
            report,
            certainty,
            energies: components.energies,
        })
    }

    /// Shares out only as much of each bin as it is sure of.
    pub fn leave_doubt_alone(&mut self) {
        for shares in self.projection.shares.iter_mut().flatten() {
            combine(shares, &self.certainty, |share, certainty| share * certainty);
        }
    }

    fn energy(&self) -> f32 {
        self.energies.iter().flatten().sum()
    }

    /// The share of the energy that is expected to have gone to the wrong source.
    pub fn unsure_share(&self) -> f32 {
        let rows =
            self.projection.shares.iter().flat_map(|shares| shares.iter().zip(&self.energies));
        let spread = |(shares, energies): (&Vec<f32>, &Vec<f32>)| {
            shares.iter().zip(energies).map(|(s, e)| s * (1.0 - s) * e).sum::<f32>()
        };
        rows.map(spread).sum::<f32>() / self.energy()
    }

    /// The share of the energy that is to be left alone.
    pub fn doubted_share(&self) -> f32 {
        let sure: f32 = self.energies.iter().map(|row| inner(row, &self.certainty)).sum();
        (1.0 - sure / self.energy()).max(0.0)
    }

    /// How much of a longer window's change must hold on other frames. It has fewer frames to tell
    /// the sources apart by, so an attribution that is already unsure asks for more.
    pub fn agreement_worth_climbing(&self) -> f32 {
        const SURE: (f32, f32) = (-23.0, 0.22);
        const UNSURE: (f32, f32) = (-18.0, 0.6);
        let way = ((decibels(self.unsure_share()) - SURE.0) / (UNSURE.0 - SURE.0)).clamp(0.0, 1.0);
        SURE.1 + way * (UNSURE.1 - SURE.1)
    }
}
