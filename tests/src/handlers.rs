//! What the test host offers a plugin. nice-plug opens no editor in a host without `gui`.

use clack_extensions::gui::{GuiSize, HostGui, HostGuiImpl};
use clack_host::prelude::*;

pub struct Handlers;

impl HostHandlers for Handlers {
    type Shared<'a> = Self;
    type MainThread<'a> = ();
    type AudioProcessor<'a> = ();

    fn declare_extensions(extensions: &mut HostExtensions<Self>, _: &Self) {
        extensions.register::<HostGui>();
    }
}

impl SharedHandler<'_> for Handlers {
    fn request_restart(&self) {}
    fn request_process(&self) {}
    fn request_callback(&self) {}
}

impl HostGuiImpl for Handlers {
    fn resize_hints_changed(&self) {}
    fn closed(&self, _: bool) {}

    fn request_resize(&self, _: GuiSize) -> Result<(), HostError> {
        Ok(())
    }

    fn request_show(&self) -> Result<(), HostError> {
        Ok(())
    }

    fn request_hide(&self) -> Result<(), HostError> {
        Ok(())
    }
}
