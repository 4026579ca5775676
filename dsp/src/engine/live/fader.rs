//! The cross-fade from one renderer to the next.

use crate::render::{Blocks, Renderer};

/// A new renderer runs unheard for a period, to fill its tail, and then fades in over this many.
const FADE_PERIODS: usize = 2;

pub struct Fader {
    blocks: Blocks,
    current: Box<Renderer>,
    incoming: Option<Box<Renderer>>,
    /// The samples that `incoming` has run for.
    age: usize,
}

impl Fader {
    pub fn new(blocks: Blocks, current: Box<Renderer>) -> Self {
        Self { blocks, current, incoming: None, age: 0 }
    }

    /// Must be called at the start of a period, when no fade is running.
    pub fn begin(&mut self, renderer: Box<Renderer>) {
        (self.incoming, self.age) = (Some(renderer), 0);
    }

    pub fn renderers(&mut self) -> impl Iterator<Item = &mut Renderer> {
        std::iter::once(&mut *self.current).chain(self.incoming.as_deref_mut())
    }

    /// Writes this tick's output. Returns the old renderer when a fade ends.
    pub fn blend(&mut self, out: &mut [Vec<f32>]) -> Option<Box<Renderer>> {
        for (out, current) in out.iter_mut().zip(self.current.output()) {
            out.copy_from_slice(current);
        }
        let incoming = self.incoming.as_ref()?;
        if let Some(faded) = self.age.checked_sub(self.blocks.period) {
            let step = 1.0 / (FADE_PERIODS * self.blocks.period) as f32;
            for (out, new) in out.iter_mut().zip(incoming.output()) {
                for (i, (out, new)) in out.iter_mut().zip(new).enumerate() {
                    *out += (faded + i) as f32 * step * (new - *out);
                }
            }
        }
        self.age += self.blocks.tick;
        let done = self.age == (1 + FADE_PERIODS) * self.blocks.period;
        self.incoming.take_if(|_| done).map(|new| std::mem::replace(&mut self.current, new))
    }
}
