use nalgebra::DMatrix;

use super::*;
use crate::reference::{BINS, FRAMES, Problem, assert_close, unpack, weights_of};

type Factor = DMatrix<f64>;

const SOURCES: usize = 3;

/// Each source's bases, as bins x bases, and its activations, as frames x bases.
fn factors(model: &LowRank) -> Vec<(Factor, Factor)> {
    let model = &model.0;
    let (bases, tile_len) = (model.bases, model.tile_len());
    let heard = model.heard.chunks(model.heard.len() / SOURCES).enumerate();
    let spectra = |n| unpack(&model.spectra[n * bases % tile_len..], tile_len, BINS, bases);
    heard.map(|(n, heard)| (spectra(n), unpack(heard, bases, FRAMES, bases))).collect()
}

/// `P / R²` and `1 / R`.
fn gradients(powers: &Factor, t: &Factor, v: &Factor) -> [Factor; 2] {
    let inverse = (t * v.transpose()).map(f64::recip);
    [powers.component_mul(&inverse.map(|x| x * x)), inverse]
}

/// The rule, for sums that are pooled over `parts`.
fn step(factor: &Factor, parts: &[[Factor; 2]]) -> Factor {
    let [above, below] = [0, 1].map(|i| parts.iter().map(|part| &part[i]).sum::<Factor>());
    factor.component_mul(&above.component_div(&below).map(f64::sqrt))
}

#[test]
fn low_rank_model_matches_f64_reference() {
    let problem = Problem::new(SOURCES);
    let powers: Vec<_> = (0..SOURCES).map(|n| problem.powers(n)).collect();
    for (bases, partition) in [(1, false), (8, false), (11, false), (11, true)] {
        let mut solver = problem.solver();
        let shape = solver.shape();
        let mut model =
            LowRank(Factors::new(shape, bases, partition, 1, &vec![1.0; shape.points()]));
        let (mut t, mut v): (Vec<_>, Vec<_>) = factors(&model).into_iter().unzip();
        solver.observe(&mut model);

        let pool = |n| if partition { 0..SOURCES } else { n..n + 1 };
        let sums: Vec<_> =
            (0..SOURCES).map(|n| gradients(&powers[n], &t[n], &v[n]).map(|g| g * &v[n])).collect();
        t = (0..SOURCES).map(|n| step(&t[n], &sums[pool(n)])).collect();
        let sums = |n: usize| {
            gradients(&powers[n], &t[n], &v[n])
                .map(|g| (g.transpose() * &t[n]).component_mul(&v[n]))
        };
        let sums: Vec<_> = (0..SOURCES).map(sums).collect();
        for n in 0..SOURCES {
            let mut change = step(&Factor::repeat(FRAMES, bases, 1.0), &sums[pool(n)]);
            if partition {
                let above = sums[n][0].component_div(&change).row_sum();
                let z = above.component_div(&sums[n][1].component_mul(&change).row_sum());
                change *= Factor::from_diagonal(&z.map(f64::sqrt).transpose());
            }
            v[n].component_mul_assign(&change);
        }

        let mut contrast = 0.0;
        for n in 0..SOURCES {
            let inverse = (&t[n] * v[n].transpose()).map(f64::recip);
            assert_close(&weights_of(&mut model, shape, n), &inverse);
            contrast += powers[n].dot(&inverse) - inverse.map(f64::ln).sum();
        }
        assert!((model.contrast(&|tile| solver.outputs(tile)) - contrast).abs() < 0.05);
    }
}
