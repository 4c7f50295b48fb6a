//! The plots, on canvases.

use leptos::html::Canvas;
use leptos::prelude::*;
use plotters::prelude::IntoDrawingArea;
use plotters_canvas::CanvasBackend;
use reionflow::plot::{Charts, Corner, HistoryPlot, LossPlot, Overlay};
use reionflow_www::messages::Update;
use web_sys::HtmlCanvasElement;

use crate::session::Session;

pub enum Plot {
    Corner(Corner),
    History(Box<HistoryPlot>),
    Overlay(Overlay),
    Loss(LossPlot),
    Charts(Charts),
}

impl Plot {
    pub fn corner(update: &Update) -> Option<Self> {
        Some(Self::Corner(update.corner.clone()))
    }

    pub fn history(update: &Update) -> Option<Self> {
        Some(Self::History(Box::new(update.history.as_ref()?.plot.clone())))
    }

    /// Draws it `width` points wide, with `scale` pixels to a point.
    pub fn draw(&self, canvas: HtmlCanvasElement, width: f64, scale: f64) -> Option<()> {
        let aspect = match self {
            Self::Corner(_) | Self::Overlay(_) => 1.0,
            Self::History(_) => HistoryPlot::ASPECT,
            Self::Loss(_) => LossPlot::ASPECT,
            Self::Charts(charts) => charts.aspect(),
        };
        canvas.set_width((width * scale).round() as u32);
        canvas.set_height((width * scale * aspect).round() as u32);
        let area = CanvasBackend::with_canvas_object(canvas)?.into_drawing_area();
        match self {
            Self::Corner(plot) => plot.draw(&area, width, 1.0),
            Self::History(plot) => plot.draw(&area, width, 1.0),
            Self::Overlay(plot) => plot.draw(&area, width, 1.0),
            Self::Charts(plot) => plot.draw(&area, width, 1.0),
            Self::Loss(plot) => plot.draw(&area, width, 1.0),
        }
        .ok()
    }
}

/// `label` describes it to a screen reader.
#[component]
pub fn Figure(
    session: Session,
    #[prop(optional)] id: Option<&'static str>,
    label: &'static str,
    plot: impl Fn() -> Option<Plot> + 'static,
) -> impl IntoView {
    let (canvas, resized) = (NodeRef::<Canvas>::new(), Trigger::new());
    let listener = window_event_listener(leptos::ev::resize, move |_| resized.notify());
    on_cleanup(move || listener.remove());
    // A hidden canvas has no width, so it is drawn again once its view has come back.
    Effect::watch(move || session.task.get(), move |_, _, _| request_animation_frame(move || resized.notify()), false);
    Effect::new(move |_| {
        resized.track();
        let (canvas, plot) = (canvas.get()?, plot()?);
        // Plotters draws on whole pixels, so an ordinary screen gets twice its own.
        let (width, density) = (f64::from(canvas.client_width()).max(200.0), window().device_pixel_ratio());
        plot.draw(canvas, width, if density < 2.0 { 2.0 * density } else { density })
    });
    view! { <canvas id=id class="figure" node_ref=canvas role="img" aria-label=label /> }
}
