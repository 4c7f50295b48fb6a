//! The plots, on canvases.

use leptos::html::Canvas;
use leptos::prelude::*;
use plotters::prelude::IntoDrawingArea;
use plotters_canvas::CanvasBackend;
use reionflow::plot::HistoryPlot;
use reionflow_www::messages::Update;
use web_sys::HtmlCanvasElement;

use crate::session::Session;

#[derive(Clone, Copy, PartialEq)]
pub enum Plot {
    Corner,
    History,
}

impl Plot {
    /// Of its element and its file.
    pub fn name(self) -> &'static str {
        if self == Self::Corner { "corner" } else { "history" }
    }

    /// Draws it `width` points wide, with `scale` pixels to a point.
    pub fn draw(self, update: &Update, canvas: HtmlCanvasElement, width: f64, scale: f64) -> Option<()> {
        let aspect = if self == Self::Corner { 1.0 } else { HistoryPlot::ASPECT };
        canvas.set_width((width * scale).round() as u32);
        canvas.set_height((width * scale * aspect).round() as u32);
        let area = CanvasBackend::with_canvas_object(canvas)?.into_drawing_area();
        match self {
            Self::Corner => update.corner.draw(&area, width, 1.0).ok(),
            Self::History => update.history.as_ref()?.plot.draw(&area, width, 1.0).ok(),
        }
    }
}

/// `label` describes it to a screen reader.
#[component]
pub fn Figure(session: Session, plot: Plot, label: &'static str) -> impl IntoView {
    let (canvas, resized) = (NodeRef::<Canvas>::new(), Trigger::new());
    let listener = window_event_listener(leptos::ev::resize, move |_| resized.notify());
    on_cleanup(move || listener.remove());
    Effect::new(move |_| {
        resized.track();
        let (canvas, update) = (canvas.get()?, session.update.get()?);
        // Plotters draws on whole pixels, so an ordinary screen gets twice its own.
        let (width, density) = (f64::from(canvas.client_width()).max(200.0), window().device_pixel_ratio());
        plot.draw(&update, canvas, width, if density < 2.0 { 2.0 * density } else { density })
    });
    view! { <canvas id=plot.name() node_ref=canvas role="img" aria-label=label /> }
}
