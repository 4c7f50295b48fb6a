//! The map, with its redshift slider and colour bar.

use std::sync::Arc;

use leptos::html::Canvas;
use leptos::prelude::*;
use reionflow::observation::Observation;
use reionflow::plot::brightness_colour;
use wasm_bindgen::{Clamped, JsCast};
use web_sys::{CanvasRenderingContext2d, HtmlCanvasElement, ImageData};

/// Round limits for every redshift, which leave out only the rarest peaks.
fn colour_range(map: &Observation) -> [f32; 2] {
    let mut values: Vec<f32> =
        map.brightness_mk.iter().step_by(if map.brightness_mk.len() > 50_000 { 37 } else { 1 }).copied().collect();
    values.sort_unstable_by(f32::total_cmp);
    let (low, high) = (values[values.len() / 500].min(0.0), values[values.len() * 499 / 500].max(1e-30));
    let step = 10f32.powf((high - low).log10().floor());
    [(low / step).floor() * step, (high / step).ceil() * step]
}

fn paint(canvas: &HtmlCanvasElement, map: &Observation, epoch: usize, [low, high]: [f32; 2]) -> Option<()> {
    let colours = map.slice(epoch).map(|value| brightness_colour((value - low) / (high - low)));
    let pixels: Vec<u8> = colours.flat_map(|[red, green, blue]| [red, green, blue, 255]).collect();
    let image = ImageData::new_with_u8_clamped_array(Clamped(&pixels), map.layout.cells as u32).ok()?;
    canvas.get_context("2d").ok()??.unchecked_into::<CanvasRenderingContext2d>().put_image_data(&image, 0.0, 0.0).ok()
}

#[component]
pub fn MapView(map: Arc<Observation>, name: String, epoch: RwSignal<usize>) -> impl IntoView {
    let (canvas, range @ [low, high], layout) = (NodeRef::<Canvas>::new(), colour_range(&map), map.layout.clone());
    let (cells, last, side_mpc) = (layout.cells, layout.redshifts.len() - 1, layout.cells as f64 * layout.cell_mpc);
    Effect::new(move |_| canvas.get().and_then(|canvas| paint(&canvas, &map, epoch.get().min(last), range)));
    let (bare, mut quantity, mut caption) = (
        layout.is_bare(),
        "21-cm brightness",
        format!("Brightness in mK, across {side_mpc:.0} Mpc. Black gas is ionised."),
    );
    if bare {
        (quantity, caption) = ("The array", format!("The array's own values, in {cells} × {cells} cells."));
    }
    let redshift = Memo::new(move |_| match layout.redshifts[epoch.get().min(last)] {
        number if bare => format!("Slice {number}"),
        z => format!("z = {z:.2}"),
    });
    let stops = (0..=10)
        .map(|i| brightness_colour(i as f32 / 10.0))
        .map(|[red, green, blue]| format!(", rgb({red} {green} {blue})"));
    let decimals = (1.0 - (high - low).log10().floor()).clamp(0.0, 8.0) as usize;
    let marks = [low, (low + high) / 2.0, high].map(|value| view! { <span>{format!("{value:.decimals$}")}</span> });
    view! {
        <section class="card map" aria-labelledby="map-title">
            <h2 id="map-title">{name}</h2>
            <canvas node_ref=canvas width=cells height=cells role="img"
                aria-label=move || format!("{quantity} at {}", redshift.get()) />
            <div class="colour-bar" style:background=format!("linear-gradient(to right{})", stops.collect::<String>()) />
            <div class="marks">{marks}</div>
            <p class="caption">{caption}</p>
            <label class="slider">
                <span>{redshift}</span>
                <input id="redshift" type="range" min=0 max=last hidden=last == 0 aria-label=if bare { "Slice" } else { "Redshift" } aria-valuetext=redshift prop:value=epoch
                    on:input=move |event| epoch.set(event_target_value(&event).parse().unwrap_or(0)) />
            </label>
        </section>
    }
}
