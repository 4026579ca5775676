//! The full-rank kernels against their equations in double precision.

use super::covariances::LOADING;
use super::*;
use crate::linalg::hermitian::entry;
use crate::linalg::{LANES, Lanes, MAX_CHANNELS, widen};
use crate::nmf::Slopes;
use crate::reference::{FRAMES, Matrix, Problem};

const SOURCES: usize = 3;

fn unpack(packed: &[Lanes], size: usize, index: usize, lane: usize) -> Matrix {
    Matrix::from_fn(size, size, |i, j| entry(&packed[index * size * size..], size, lane, i, j))
}

#[track_caller]
fn assert_near(fast: &Matrix, plain: &Matrix) {
    assert!((fast - plain).norm() < 2e-3 * plain.norm(), "{fast} is not {plain}");
}

#[test]
fn full_rank_kernels_match_f64_reference() {
    for size in 2..=MAX_CHANNELS {
        let problem = Problem::new(size);
        let mut covariances = Covariances::from_fn(size, SOURCES, LANES, |bin, n, i, j| {
            let x = problem.x(bin + LANES).columns(10 * n, 10).into_owned();
            (&x * x.adjoint())[(i, j)]
        });
        let loaded = Covariances::loaded(&covariances.entries, size);
        let variance = |i: usize| Lanes(std::array::from_fn(|lane| 0.01 + ((i + lane) % 7) as f32));
        let variances: Vec<_> = (0..SOURCES * FRAMES).map(variance).collect();
        let observed = problem.spectra.tile(0);
        let mixture = Mixture {
            channels: size,
            sources: SOURCES,
            observed,
            covariances: &loaded,
            variances: &variances,
        };
        let (mut slopes, mut cost) = (Slopes::new(variances.len()), 0.0);
        let mut moments = vec![Lanes::ZERO; 2 * loaded.len()];
        let mut images = vec![ComplexLanes::ZERO; SOURCES * size * FRAMES];
        mixture.find(Wanted::Slopes(&mut slopes));
        mixture.find(Wanted::Moments(&mut moments));
        mixture.find(Wanted::Images(&mut images));
        mixture.find(Wanted::Cost { lanes: LANES, sum: &mut cost });
        let before = covariances.entries.clone();
        improve_covariances(size, &moments, &mut covariances.entries, LANES);

        for lane in 0..LANES {
            let (x, mut sums) = (problem.x(lane), vec![Matrix::zeros(size, size); 2 * SOURCES]);
            let r = |n| unpack(&loaded, size, n, lane);
            for t in 0..FRAMES {
                let v = |n: usize| f64::from(variances[n * FRAMES + t].0[lane]);
                let model: Matrix = (0..SOURCES).map(|n| r(n).scale(v(n))).sum();
                let inverse = model.clone().try_inverse().unwrap();
                let y = &inverse * x.columns(t, 1);
                cost -= x.columns(t, 1).dotc(&y).re + model.determinant().re.ln();
                for n in 0..SOURCES {
                    let plain = [y.dotc(&(r(n) * &y)).re, (&inverse * r(n)).trace().re];
                    for (fast, plain) in [&slopes.above, &slopes.below].iter().zip(plain) {
                        assert!(
                            (f64::from(fast[n * FRAMES + t].0[lane]) / plain - 1.0).abs() < 1e-3
                        );
                    }
                    let image = |m: usize, _| widen(images[(n * size + m) * FRAMES + t].get(lane));
                    assert_near(&Matrix::from_fn(size, 1, image), &(r(n).scale(v(n)) * &y));
                    sums[2 * n] += inverse.scale(v(n));
                    sums[2 * n + 1] += (&y * y.adjoint()).scale(v(n));
                }
            }
            for sum in &mut sums {
                *sum += Matrix::identity(size, size) * sum.trace() * widen(LOADING.into());
            }
            for (n, [a, b]) in sums.as_chunks().0.iter().enumerate() {
                let [h, g] = [&before, &covariances.entries].map(|all| unpack(all, size, n, lane));
                assert_near(&(&g * a * &g), &(&h * b * &h));
                assert!(g.cholesky().is_some());
            }
        }
        assert!(cost.abs() < 0.05, "{size} channels: {cost}");
    }
}
