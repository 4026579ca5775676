use realfft::num_complex::Complex32;
use unbraid_synth::{Channels, difference_db, noise, sum};

use super::*;
use crate::linalg::Matrices;
use crate::stft::Fft;

fn plain(fir: &Fir, signals: &Channels) -> Channels {
    let output = |taps: &[Vec<f32>]| {
        let parts = signals.iter().zip(taps).map(|(x, h)| vec![unbraid_synth::convolve(x, h)]);
        sum(&parts.collect::<Vec<_>>()).remove(0)
    };
    fir.taps.chunks(fir.inputs).map(output).collect()
}

fn random_fir(taps: usize, lookahead: usize) -> Fir {
    Fir { inputs: 2, lookahead, taps: (0..4).map(|seed| noise(taps, seed)).collect() }
}

#[test]
fn file_convolution_matches_f64_reference() {
    for (taps, length) in [(100, 5000), (256, 2048), (300, 7)] {
        let (fir, signals) = (random_fir(taps, 40), vec![noise(length, 8), noise(length, 9)]);
        let padded = signals.iter().map(|x| [&x[..], &[0.0; 40]].concat()).collect();
        let truth = plain(&fir, &padded).iter().map(|y| y[40..].to_vec()).collect();
        assert!(difference_db(&truth, &convolve(&fir, &signals)) < -110.0);
    }
}

#[test]
fn live_convolution_matches_f64_reference() {
    let blocks = Blocks::at(8000);
    for taps in [5, 2 * blocks.period, 5 * blocks.period + 3] {
        let (fir, signals) = (random_fir(taps, 0), vec![noise(8192, 8), noise(8192, 9)]);
        let (mut convolver, mut renderer) =
            (Convolver::new(blocks, 2, taps), Renderer::new(&fir, blocks));
        let mut output = vec![Vec::new(); 2];
        for start in (0..8192).step_by(blocks.tick) {
            let tick: Channels =
                signals.iter().map(|x| x[start..][..blocks.tick].to_vec()).collect();
            convolver.tick(&tick, std::iter::once(&mut renderer));
            output.iter_mut().zip(renderer.output()).for_each(|(all, new)| all.extend(new));
        }
        assert!(difference_db(&plain(&fir, &signals), &output) < -110.0, "{taps} taps");
    }
}

#[test]
fn projection_recovers_the_images_of_a_known_mixture() {
    const SIZE: usize = 256;
    // Each microphone hears the other source at a third of the level, 3 samples late.
    let path = |bin: usize, mic, source| match mic == source {
        true => Complex32::ONE,
        false => Complex32::from_polar(
            1.0 / 3.0,
            -std::f32::consts::TAU * 3.0 * bin as f32 / SIZE as f32,
        ),
    };
    let scaled =
        |bin, mic, source| path(bin, mic, source) * Complex32::new(1.0 + source as f32, bin as f32);
    let demixing = Matrices::from_fn(2, SIZE / 2 + 1, scaled).inverse();
    let image = |n: usize| -> Channels {
        let dry = [noise(3000, n as u64), vec![0.0; 3]].concat();
        let bleed = unbraid_synth::convolve(&dry, &[0.0, 0.0, 0.0, 1.0 / 3.0]);
        if n == 0 { vec![dry, bleed] } else { vec![bleed, dry] }
    };
    for n in 0..2 {
        let response = Projection::new(demixing.clone(), &demixing, SIZE, 2).image(n);
        let stem =
            convolve(&Fir::design(&response, &mut Fft::new(SIZE), 50), &sum(&[image(0), image(1)]));
        assert!(difference_db(&image(n), &stem) < -80.0);
    }
}
