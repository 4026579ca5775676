//! The last line of defence against filters that meet audio unlike what they were fitted to.

/// A stem may reach this many times the input's recent peak. The last stem is what the others
/// leave, so it reaches one time more, which is still under 12 dB.
const HEADROOM: f32 = 2.8;
const RELEASE_SECONDS: f32 = 1.0;

/// Limits stems to the input's level. Stems of real sources stay well inside the limit.
pub struct Guard {
    peak: f32,
    release: f32,
}

impl Guard {
    pub fn new(sample_rate: u32) -> Self {
        Self { peak: 0.0, release: (-1.0 / (RELEASE_SECONDS * sample_rate as f32)).exp() }
    }

    /// Moves on by a sample. `level` is the input's largest magnitude there.
    #[inline]
    pub fn hear(&mut self, level: f32) {
        self.peak = level.max(self.peak * self.release);
    }

    /// Takes `wanted` out of what `remains` of a sample of the input, as far as the limit allows.
    #[inline]
    pub fn take(&self, wanted: f32, remains: &mut f32) -> f32 {
        let limit = HEADROOM * self.peak;
        let least = (-limit).max(*remains - limit - self.peak);
        let taken = wanted.max(least).min(limit.min(*remains + limit + self.peak));
        *remains -= taken;
        taken
    }

    pub fn clear(&mut self) {
        self.peak = 0.0;
    }
}
