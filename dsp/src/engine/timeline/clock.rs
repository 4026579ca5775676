//! How a recorder's time runs against the timeline's.

/// One moment, in seconds on both clocks.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub shared: f64,
    pub own: f64,
}

impl Moment {
    /// The moment some shared seconds on, for a clock that gains `drift` seconds in each.
    pub fn after(self, seconds: f64, drift: f64) -> Self {
        Self { shared: self.shared + seconds, own: self.own + seconds * (1.0 + drift) }
    }
}

/// Straight lines through two or more moments in order, carried on beyond the outer ones.
#[derive(Clone, Debug)]
pub struct Clock(pub Vec<Moment>);

impl Clock {
    pub fn steady(moment: Moment, drift: f64) -> Self {
        // So far apart that rounding leaves the slope exact over days.
        Self(vec![moment, moment.after(65_536.0, drift)])
    }

    pub fn own(&self, shared: f64) -> f64 {
        self.convert(shared, |moment| (moment.shared, moment.own))
    }

    pub fn shared(&self, own: f64) -> f64 {
        self.convert(own, |moment| (moment.own, moment.shared))
    }

    /// The same clock, with its recorder started `seconds` earlier.
    pub fn advanced(mut self, seconds: f64) -> Self {
        self.0.iter_mut().for_each(|moment| moment.own += seconds);
        self
    }

    fn convert(&self, time: f64, point: impl Fn(&Moment) -> (f64, f64)) -> f64 {
        let next = self.0.partition_point(|moment| point(moment).0 <= time);
        let next = next.clamp(1, self.0.len() - 1);
        let ((x0, y0), (x1, y1)) = (point(&self.0[next - 1]), point(&self.0[next]));
        y0 + (time - x0) * ((y1 - y0) / (x1 - x0))
    }
}
