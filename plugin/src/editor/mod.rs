//! The editor. [`View`] draws it into any egui context; `window` puts that in the host's window.

mod buttons;
mod expert;
mod jobs;
mod picture;
mod positions;
mod remembered;
mod status;
mod strips;
mod theme;
mod values;
mod view;
mod window;

pub use remembered::Remembered;
pub use view::View;
pub use window::Editor;

#[cfg(test)]
mod tests;
