//! A posterior as text on the terminal, and as a folder of files.

use std::path::Path;

use anyhow::{Context, Result};
use reionflow::export;
use reionflow::link::Portrait;
use reionflow::plot::HistoryPlot;
use reionflow::posterior::{History, Inference, Report};
use resvg::{tiny_skia, usvg};

use crate::files::write_whole;

/// Left-aligned columns.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        row.iter()
            .enumerate()
            .map(|(i, cell)| format!("{cell:0$}   ", width(i)))
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn describe(report: &Report) -> String {
    let heading = [""].into_iter().chain(Report::COLUMNS).map(String::from).collect();
    let derived = report.history.iter().flat_map(History::derived).map(|(each, estimate)| (each.name, estimate));
    let rows = report.parameters.iter().map(|(name, estimate)| (name.clone(), estimate)).chain(derived);
    let rows = rows.map(|(name, estimate)| [vec![name], estimate.cells()].concat());
    let Report { file, model, draws, device, seed, .. } = report;
    let mut lines = vec![
        format!("{file}: model {}, {draws} draws on the {}, seed {seed}\n", model.name, device.to_uppercase()),
        table([heading].into_iter().chain(rows)),
    ];
    lines.extend((!report.assumed.is_empty()).then(|| format!("Assumed: {}.", report.assumed.join("; "))));
    lines.extend(report.history.as_ref().map(History::note));
    lines.extend((!report.converged).then(|| "The limits have not settled to 0.03σ; more --draws would help.".into()));
    lines.extend(report.warning().map(|warning| format!("{warning}.")));
    lines.extend(report.checks.iter().filter(|check| !check.passed).map(|check| format!("  {}", check.detail)));
    lines.join("\n")
}

/// The font comes with the program, so the figure is the same on a machine that has none.
fn rasterise(svg: &str) -> Result<Vec<u8>> {
    const SCALE: f32 = 3.0;
    let mut options = usvg::Options::default();
    options.fontdb_mut().load_font_data(dejavu::sans::regular().to_vec());
    options.fontdb_mut().set_sans_serif_family("DejaVu Sans");
    let tree = usvg::Tree::from_str(svg, &options)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (SCALE * side) as u32);
    let mut image = tiny_skia::Pixmap::new(width, height).context("the figure has no size")?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(SCALE, SCALE), &mut image.as_mut());
    Ok(image.encode_png()?)
}

pub fn write_folder(folder: &Path, inference: &Inference, portrait: &Portrait) -> Result<()> {
    let Portrait { report, parameters, corner } = portrait;
    std::fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
    let (samples, write) = (inference.samples(), |name: &str, bytes: &[u8]| write_whole(&folder.join(name), bytes));
    let text = [("result.json", report.to_json()), ("table.tex", export::latex_table(parameters, report))];
    let history = export::history_csv(report).map(|text| ("history.csv", text));
    for (name, text) in text.into_iter().chain(export::getdist(samples, report)).chain(history) {
        write(name, text.as_bytes())?;
    }
    let history = HistoryPlot::new(report, portrait.truth().as_deref()).map(|plot| ("history", plot.to_svg()));
    for (name, svg) in [("corner", corner.to_svg())].into_iter().chain(history) {
        write(&format!("{name}.svg"), svg.as_bytes())?;
        write(&format!("{name}.png"), &rasterise(&svg)?)?;
    }
    write("samples.npy", &export::samples_npy(samples))
}
