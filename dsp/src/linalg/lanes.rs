//! Sixteen numbers at a time: as stored (`Lanes`) and as computed on (`Real`, `Cx`).

use std::ops::{Add, Mul, Neg, Sub};

use fearless_simd::{f32x16, mask32x16, prelude::*};
use realfft::num_complex::Complex32;

pub const LANES: usize = 16;

pub type Real<S> = f32x16<S>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::splat(0.0);

    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    pub fn sum(&self) -> f32 {
        self.0.iter().sum()
    }
}

impl<S: Simd> From<Real<S>> for Lanes {
    #[inline(always)]
    fn from(value: Real<S>) -> Self {
        Self(value.to_array())
    }
}

/// A value per bin, or one value for all bins.
pub trait Load {
    fn load<S: Simd>(&self, simd: S) -> Real<S>;
}

impl Load for Lanes {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> Real<S> {
        Real::load_array_ref(simd, &self.0)
    }
}

impl Load for f32 {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> Real<S> {
        Real::splat(simd, *self)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ComplexLanes {
    pub re: Lanes,
    pub im: Lanes,
}

impl ComplexLanes {
    pub const ZERO: Self = Self { re: Lanes::ZERO, im: Lanes::ZERO };

    /// Lanes past the end of `bins` are zero.
    #[inline(always)]
    pub fn gather(bins: &[Complex32]) -> Self {
        let mut lanes = Self::ZERO;
        match bins.first_chunk::<LANES>() {
            Some(all) => {
                lanes = Self { re: Lanes(all.map(|z| z.re)), im: Lanes(all.map(|z| z.im)) };
            }
            None => bins.iter().enumerate().for_each(|(lane, &z)| lanes.set(lane, z)),
        }
        lanes
    }

    #[inline(always)]
    pub fn scatter(&self, bins: &mut [Complex32]) {
        for ((bin, &re), &im) in bins.iter_mut().zip(&self.re.0).zip(&self.im.0) {
            *bin = Complex32::new(re, im);
        }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Complex32 {
        Complex32::new(self.re.0[lane], self.im.0[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: Complex32) {
        (self.re.0[lane], self.im.0[lane]) = (value.re, value.im);
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Cx<S> {
        Cx { re: self.re.load(simd), im: self.im.load(simd) }
    }
}

impl<S: Simd> From<Cx<S>> for ComplexLanes {
    #[inline(always)]
    fn from(value: Cx<S>) -> Self {
        Self { re: value.re.into(), im: value.im.into() }
    }
}

/// A complex number in each lane.
#[derive(Clone, Copy)]
pub struct Cx<S: Simd> {
    pub re: Real<S>,
    pub im: Real<S>,
}

impl<S: Simd> Cx<S> {
    #[inline(always)]
    pub fn real(re: Real<S>) -> Self {
        Self { re, im: 0.0.load(re.simd) }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self::real(value.load(simd))
    }

    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    #[inline(always)]
    pub fn power(self) -> Real<S> {
        self.re.mul_add(self.re, self.im * self.im)
    }

    #[inline(always)]
    pub fn scale(self, factor: Real<S>) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        self.conj().scale(self.power().recip())
    }

    /// `self + a · b`
    #[inline(always)]
    pub fn add_product(self, a: Self, b: Self) -> Self {
        Self {
            re: (-a.im).mul_add(b.im, a.re.mul_add(b.re, self.re)),
            im: a.im.mul_add(b.re, a.re.mul_add(b.im, self.im)),
        }
    }

    /// `self + z · factor`
    #[inline(always)]
    pub fn add_scaled(self, z: Self, factor: Real<S>) -> Self {
        Self { re: z.re.mul_add(factor, self.re), im: z.im.mul_add(factor, self.im) }
    }

    #[inline(always)]
    pub fn select(mask: mask32x16<S>, yes: Self, no: Self) -> Self {
        Self { re: mask.select(yes.re, no.re), im: mask.select(yes.im, no.im) }
    }
}

impl<S: Simd> Add for Cx<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd> Sub for Cx<S> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<S: Simd> Neg for Cx<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

impl<S: Simd> Mul for Cx<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re.mul_sub(other.re, self.im * other.im),
            im: self.re.mul_add(other.im, self.im * other.re),
        }
    }
}

/// Each lane's mean with its neighbours.
#[inline(always)]
pub fn across_lanes<S: Simd>(values: Real<S>) -> Real<S> {
    const SHARES: Lanes = {
        let mut shares = [1.0 / 3.0; LANES];
        (shares[0], shares[LANES - 1]) = (0.5, 0.5);
        Lanes(shares)
    };
    let sums =
        values + values.shift_elements_left::<1>(0.0) + values.shift_elements_right::<1>(0.0);
    sums * SHARES.load(values.simd)
}

/// Transposes 16 x 16 numbers: four perfect shuffles of the rows.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, rows: &[Lanes; LANES]) -> [Lanes; LANES] {
    #[inline(always)]
    fn shuffle<S: Simd>(rows: [Real<S>; LANES]) -> [Real<S>; LANES] {
        let mut out = rows;
        for i in 0..LANES / 2 {
            (out[2 * i], out[2 * i + 1]) = rows[i].interleave(rows[i + LANES / 2]);
        }
        out
    }
    let mut loaded = [0.0.load(simd); LANES];
    for (to, from) in loaded.iter_mut().zip(rows) {
        *to = from.load(simd);
    }
    let mut columns = [Lanes::ZERO; LANES];
    for (to, from) in columns.iter_mut().zip(shuffle(shuffle(shuffle(shuffle(loaded))))) {
        *to = from.into();
    }
    columns
}
