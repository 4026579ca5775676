//! The latest few frames of something.

#[derive(Clone)]
pub struct Ring<T> {
    frames: Vec<T>,
    newest: usize,
}

impl<T: Clone> Ring<T> {
    pub fn new(frames: usize, empty: T) -> Self {
        Self { frames: vec![empty; frames], newest: 0 }
    }

    /// Makes the oldest frame the newest, to be written over.
    pub fn advance(&mut self) -> &mut T {
        self.newest = (self.newest + 1) % self.frames.len();
        self.newest()
    }

    pub fn newest(&mut self) -> &mut T {
        &mut self.frames[self.newest]
    }

    /// The newest is 0 frames ago.
    pub fn ago(&self, frames: usize) -> &T {
        let later = self.newest + self.frames.len() - frames;
        &self.frames[if later < self.frames.len() { later } else { later - self.frames.len() }]
    }
}
