use crate::Channels;

pub fn energy(audio: &Channels) -> f64 {
    audio.iter().flatten().map(|&sample| f64::from(sample).powi(2)).sum()
}

/// Not a number, if any sample is not.
pub fn peak(audio: &Channels) -> f32 {
    audio.iter().flatten().map(|sample| sample.abs()).max_by(f32::total_cmp).unwrap_or(0.0)
}

/// The energy of `other − truth` over that of `truth`.
pub fn difference_db(truth: &Channels, other: &Channels) -> f32 {
    let lengths = |audio: &Channels| audio.iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(lengths(truth), lengths(other));
    let pairs = truth.iter().flatten().zip(other.iter().flatten());
    let error: f64 = pairs.map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum();
    10.0 * ((error + 1e-60) / (energy(truth) + 1e-40)).log10() as f32
}
