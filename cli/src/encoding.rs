//! How uncompressed samples are stored.

use symphonia::core::codecs::audio::{AudioCodecId, well_known::*};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    /// Silence is half way up. Only a single byte is ever stored so.
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    pub number: Number,
    pub bytes: usize,
    /// The highest bits, which hold the sample. The rest are zero.
    pub bits: u32,
    pub big_endian: bool,
}

impl Encoding {
    pub const FLOAT: Self = Self { number: Number::Float, bytes: 4, bits: 32, big_endian: false };

    /// Whole numbers as a WAV holds them.
    pub fn integer(bits: u32) -> Self {
        let number = if bits <= 8 { Number::Unsigned } else { Number::Signed };
        Self { number, bytes: bits.div_ceil(8) as usize, bits, big_endian: false }
    }

    /// `None` if no file holds such samples.
    pub fn codec(self) -> Option<AudioCodecId> {
        let [little, big] = match (self.number, self.bytes) {
            (Number::Unsigned, 1) => [CODEC_ID_PCM_U8; 2],
            (Number::Signed, 1) => [CODEC_ID_PCM_S8; 2],
            (Number::Signed, 2) => [CODEC_ID_PCM_S16LE, CODEC_ID_PCM_S16BE],
            (Number::Signed, 3) => [CODEC_ID_PCM_S24LE, CODEC_ID_PCM_S24BE],
            (Number::Signed, 4) => [CODEC_ID_PCM_S32LE, CODEC_ID_PCM_S32BE],
            (Number::Float, 4) => [CODEC_ID_PCM_F32LE, CODEC_ID_PCM_F32BE],
            (Number::Float, 8) => [CODEC_ID_PCM_F64LE, CODEC_ID_PCM_F64BE],
            _ => return None,
        };
        Some(if self.big_endian { big } else { little })
    }

    /// The nearest whole number of [`Self::bits`]. One past full scale is held there, and counted.
    ///
    /// There is no dither, so that silence and audio that was left alone stay exactly as they are.
    #[inline]
    pub fn whole(self, sample: f64, clipped: &mut u64) -> i32 {
        let scale = 1i64 << (self.bits - 1);
        let rounded = (sample * scale as f64 + 0.5f64.copysign(sample)) as i64;
        let held = rounded.clamp(-scale, scale - 1);
        *clipped += u64::from(held != rounded);
        held as i32
    }

    /// The channels' samples in turn, as a file holds them.
    pub fn interleave<S: Copy + Into<f64>>(
        self,
        channels: &[Vec<S>],
        clipped: &mut u64,
    ) -> Vec<u8> {
        let spare = 8 * self.bytes as u32 - self.bits;
        let mut whole = |sample| (self.whole(sample, clipped) << spare) as u64;
        match (self.number, self.bytes) {
            (Number::Float, 4) => self.pack::<4, S>(channels, |x| (x as f32).to_bits().into()),
            (Number::Float, _) => self.pack::<8, S>(channels, f64::to_bits),
            (Number::Unsigned, _) => self.pack::<1, S>(channels, |x| whole(x) ^ 0x80),
            (Number::Signed, 1) => self.pack::<1, S>(channels, whole),
            (Number::Signed, 2) => self.pack::<2, S>(channels, whole),
            (Number::Signed, 3) => self.pack::<3, S>(channels, whole),
            (Number::Signed, _) => self.pack::<4, S>(channels, whole),
        }
    }

    fn pack<const BYTES: usize, S: Copy + Into<f64>>(
        self,
        channels: &[Vec<S>],
        mut word: impl FnMut(f64) -> u64,
    ) -> Vec<u8> {
        let mut words = vec![[0; BYTES]; channels.len() * channels[0].len()];
        for (index, channel) in channels.iter().enumerate() {
            for (frame, &sample) in words.chunks_exact_mut(channels.len()).zip(channel) {
                frame[index].copy_from_slice(&word(sample.into()).to_le_bytes()[..BYTES]);
            }
        }
        if self.big_endian {
            words.iter_mut().for_each(|word| word.reverse());
        }
        words.into_flattened()
    }
}
