//! The corner plot on a canvas.

use leptos::html::Canvas;
use leptos::prelude::*;
use plotters::prelude::IntoDrawingArea;
use plotters_canvas::CanvasBackend;
use reionflow::plot::Corner;
use web_sys::HtmlCanvasElement;

use crate::session::Session;

/// Draws a figure `side` points wide, with `scale` pixels to a point.
pub fn draw(corner: &Corner, canvas: HtmlCanvasElement, side: f64, scale: f64) -> Option<()> {
    let pixels = (side * scale).round() as u32;
    canvas.set_width(pixels);
    canvas.set_height(pixels);
    corner.draw(&CanvasBackend::with_canvas_object(canvas)?.into_drawing_area(), side, 1.0).ok()
}

#[component]
pub fn Figure(session: Session) -> impl IntoView {
    let (canvas, resized) = (NodeRef::<Canvas>::new(), Trigger::new());
    let listener = window_event_listener(leptos::ev::resize, move |_| resized.notify());
    on_cleanup(move || listener.remove());
    Effect::new(move |_| {
        resized.track();
        let (canvas, update) = (canvas.get()?, session.update.get()?);
        // Plotters draws on whole pixels, so an ordinary screen gets twice its own.
        let (side, density) = (f64::from(canvas.client_width()).max(200.0), window().device_pixel_ratio());
        draw(&update.corner, canvas, side, if density < 2.0 { 2.0 * density } else { density })
    });
    view! {
        <canvas id="corner" node_ref=canvas role="img"
            aria-label="Corner plot of the posterior, with 68% and 95% regions. The tables below give its numbers." />
    }
}
