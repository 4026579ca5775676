//! The [`View`] in the host's window, at the size that the project remembers.

use std::error::Error;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use nice_plug::context::gui::GuiContext;
use nice_plug::editor::dpi::{LogicalSize, NativeSize};
use nice_plug::editor::{HostMethods, ParentWindowHandle, ResizeHint, SpawnedEditor};
use nice_plug::prelude::AtomicF32;
use nice_plug_egui::baseview::{HandlerError, WindowSize};
use nice_plug_egui::{
    EguiEditor, EguiEditorHandle, EguiEditorState, EguiNiceSettings, Frame, KeyCapture,
    NiceEguiApp, RepaintNotifier, create_egui_editor,
};

use super::View;
use super::remembered::{LARGEST, SMALLEST};
use crate::params::UnbraidParams;

const RESIZING: ResizeHint = ResizeHint::resizable().with_min_max_logical_size(
    Some(LogicalSize::new(SMALLEST[0], SMALLEST[1])),
    Some(LogicalSize::new(LARGEST[0], LARGEST[1])),
);

/// A host sizes its frame before the screen's scale is known. So a change of size this soon is that
/// mistake, not the user's wish, and is taken back.
const OPENING: Duration = Duration::from_millis(700);

/// The stock editor's size is fixed when it is made, which is before a project is loaded. So it is
/// made again whenever the remembered size is another.
pub struct Editor {
    params: Arc<UnbraidParams>,
    stock: Mutex<Stock>,
    /// The screen's, which is known only once a window has been opened.
    scale: AtomicF32,
}

struct Stock {
    state: Arc<EguiEditorState>,
    editor: EguiEditor<App>,
}

impl Stock {
    fn new(params: &Arc<UnbraidParams>) -> Option<Self> {
        let state = EguiEditorState::from_size(remembered_size(params), 1.0);
        let settings = EguiNiceSettings::new().with_tile("Unbraid").with_resize_hint(RESIZING);
        let app = App {
            params: params.clone(),
            open: Weak::new(),
            opened: Instant::now(),
            is_missized: false,
        };
        let editor = create_egui_editor(state.clone(), RepaintNotifier::new(), settings, app)?;
        Some(Self { state, editor })
    }
}

fn remembered_size(params: &UnbraidParams) -> LogicalSize<f32> {
    let size = params.remembered().size;
    let [width, height] = [0, 1].map(|i| size[i].clamp(SMALLEST[i], LARGEST[i]));
    LogicalSize::new(width, height)
}

impl Editor {
    pub fn new(params: Arc<UnbraidParams>) -> Option<Self> {
        Some(Self { stock: Mutex::new(Stock::new(&params)?), params, scale: AtomicF32::new(1.0) })
    }

    fn stock(&self) -> MutexGuard<'_, Stock> {
        let mut stock = self.stock.lock().unwrap_or_else(PoisonError::into_inner);
        if !stock.state.is_open()
            && stock.state.logical_size() != remembered_size(&self.params)
            && let Some(resized) = Stock::new(&self.params)
        {
            *stock = resized;
        }
        stock
    }
}

impl nice_plug::editor::Editor for Editor {
    type Handle = EguiEditorHandle;

    fn spawn(
        &self,
        parent: Option<ParentWindowHandle>,
        wait_for_parent: bool,
        scale: Option<f64>,
        context: GuiContext,
        host: Option<HostMethods>,
    ) -> Result<SpawnedEditor<Self::Handle>, Box<dyn Error>> {
        let spawned = self.stock().editor.spawn(parent, wait_for_parent, scale, context, host)?;
        self.scale.store(spawned.window.size().scale_factor as f32, Ordering::Relaxed);
        Ok(spawned)
    }

    fn size(&self) -> NativeSize<u32> {
        NativeSize::from_size(
            remembered_size(&self.params).into(),
            self.scale.load(Ordering::Relaxed).into(),
        )
    }

    fn resize_hint(&self) -> ResizeHint {
        RESIZING
    }

    unsafe fn assume_standalone_in_process(&self) {
        // SAFETY: the caller's promise, passed on.
        unsafe { self.stock().editor.assume_standalone_in_process() }
    }
}

struct App {
    params: Arc<UnbraidParams>,
    /// The stock editor never calls `editor_closed`. So the window's context owns this, and it goes
    /// with the window: else it would keep the plugin alive, and the audio thread copying for it.
    open: Weak<Mutex<(View, GuiContext)>>,
    opened: Instant,
    is_missized: bool,
}

impl NiceEguiApp for App {
    fn build(
        &mut self,
        context: egui::Context,
        host: GuiContext,
        _: &mut Frame,
    ) -> Result<(), HandlerError> {
        let open = Arc::new(Mutex::new((View::new(self.params.clone(), &context), host)));
        (self.open, self.opened) = (Arc::downgrade(&open), Instant::now());
        context.data_mut(|data| data.insert_temp(egui::Id::NULL, open));
        Ok(())
    }

    fn ui(&mut self, ui: &mut egui::Ui, frame: &mut Frame) {
        if let Some(open) = self.open.upgrade() {
            let (view, host) = &mut *open.lock().unwrap_or_else(PoisonError::into_inner);
            view.show(ui, &host.param_setter());
        }
        if std::mem::take(&mut self.is_missized) {
            let LogicalSize { width, height } = remembered_size(&self.params);
            ui.send_viewport_cmd(egui::ViewportCommand::InnerSize(egui::vec2(width, height)));
        }
        // Unless something is being typed, the space bar must reach the host's transport.
        frame.set_key_capture(if ui.text_edit_focused() {
            KeyCapture::CaptureAll
        } else {
            KeyCapture::IgnoreAll
        });
    }

    fn resized(&mut self, size: WindowSize) {
        let size = [size.logical.width as f32, size.logical.height as f32];
        let remembered = &mut self.params.remembered().size;
        if self.opened.elapsed() > OPENING {
            *remembered = size;
        } else {
            self.is_missized = (0..2).any(|i| (size[i] - remembered[i]).abs() > 1.0);
        }
    }
}
