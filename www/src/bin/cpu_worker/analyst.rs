//! Reads the map, builds the posterior from the draws, and writes the downloads.

use std::io::{Cursor, Write};

use burn::tensor::Device;
use js_sys::{Array, Date};
use reionflow::export;
use reionflow::formats::Source;
use reionflow::network::Runner;
use reionflow::observation::{Cause, Observation, ReadError, Reading};
use reionflow::plot::{Corner, HistoryPlot};
use reionflow::posterior::{Inference, Provenance, Report, Scope};
use reionflow_www::messages::{Analysis, Download, History, Opened, Reply, Row, Update, encode};

use crate::blob::BlobReader;

/// How long the analyst draws before it shows what it has.
const MOMENT_MS: f64 = 400.0;

struct Job {
    map: Observation,
    /// Only for draws that the analyst makes itself.
    runner: Option<Runner>,
    inference: Inference,
    provenance: Provenance,
    truth: Option<Vec<f64>>,
}

#[derive(Default)]
pub struct Analyst(Option<Job>);

impl Analyst {
    pub async fn answer(&mut self, request: Analysis, blobs: Array) -> Reply {
        match request {
            Analysis::Open { model, files, given, truth, seed, draws } => {
                let model = model.open()?;
                let sources = blobs.iter().map(|blob| Source::new(BlobReader::new(blob.into())));
                let sources = sources.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
                let (files, header) = (files.into_iter().zip(sources).collect(), &model.header);
                let reading = match Reading::new(files, &given, &header.window(), &header.parameters) {
                    Err(ReadError { file, cause: Cause::Missing(needs) }) => {
                        return Ok(encode(&Opened::Missing { files: file, needs }));
                    }
                    reading => reading.map_err(|error| format!("{error}."))?,
                };
                let Reading { name, observation: map, truth: stated, mut checks, choices } = reading;
                checks.extend(model.check(&map));
                let (assumed, scope, costly) = (map.assumed.clone(), Scope::of(&map), model.network.suits_gpu());
                let provenance =
                    Provenance { file: name, device: "cpu".into(), assumed, checks: checks.clone(), scope };
                let reply = encode(&Opened::Map { map: Box::new(map.clone()), checks, choices, costly });
                let inference = Inference::new(&model, seed, draws);
                self.0 = Some(Job { map, runner: None, inference, provenance, truth: stated.or(truth) });
                Ok(reply)
            }
            Analysis::Push { outputs, device } => {
                let job = self.job()?;
                job.provenance.device = device;
                Ok(encode(&job.inference.push(&outputs).then(|| job.update())))
            }
            Analysis::Advance => Ok(encode(&self.job()?.advance().await?)),
            Analysis::Export(download) => Ok(encode(&self.job()?.export(download)?)),
        }
    }

    fn job(&mut self) -> Result<&mut Job, String> {
        Ok(self.0.as_mut().ok_or("no map is open")?)
    }
}

impl Job {
    async fn advance(&mut self) -> Result<Update, String> {
        let (inference, until) = (&mut self.inference, Date::now() + MOMENT_MS);
        let start = || Runner::new(&inference.model().network, &self.map, &Device::flex());
        let runner = self.runner.get_or_insert_with(start);
        loop {
            inference.advance(runner).await.map_err(|error| error.to_string())?;
            if inference.done() || Date::now() > until {
                return Ok(self.update());
            }
        }
    }

    fn update(&self) -> Update {
        let (inference, truth) = (&self.inference, self.truth.as_deref());
        let report = Report::new(inference, self.provenance.clone());
        let row = |i: usize| {
            let (estimate, covariance) = (&report.parameters[i], &report.covariance);
            let finely = |value: f64| format!("{value:.*}", estimate.decimals() + 1);
            Row {
                label: inference.samples().parameters[i].label.clone(),
                cells: estimate.cells(),
                truth: truth.map(|values| finely(values[i])),
                correlations: report.correlation[i].clone(),
                parts: [&covariance.aleatoric, &covariance.epistemic].map(|part| finely(part[i][i].sqrt())),
                epistemic_share: covariance.epistemic[i][i] / covariance.total[i][i],
            }
        };
        let history = HistoryPlot::new(&report, truth).zip(report.history.as_ref()).map(|(plot, history)| {
            let rows = history.derived().map(|(quantity, estimate)| (quantity.label, estimate.cells()));
            History { plot, rows: rows.into(), note: history.note() }
        });
        Update {
            history,
            corner: Corner::new(inference, &report, truth),
            rows: (0..report.parameters.len()).map(row).collect(),
            expected_draws: inference.expected_draws(),
            done: inference.done(),
            warning: report.warning().map(Into::into),
            model: report.model.name,
            sha256: report.model.sha256,
            draws: report.draws,
            samples: report.samples,
            limit_error: report.limit_error,
            converged: report.converged,
            assumed: report.assumed,
            checks: report.checks,
        }
    }

    fn export(&self, download: Download) -> Result<(&'static str, Vec<u8>), String> {
        let (report, samples) = (Report::new(&self.inference, self.provenance.clone()), self.inference.samples());
        Ok(match download {
            Download::Json => ("result.json", report.to_json().into()),
            Download::Samples => ("samples.npy", export::samples_npy(samples)),
            Download::GetDist => {
                ("chain.zip", zip(export::getdist(samples, &report)).map_err(|error| error.to_string())?)
            }
            Download::Svg => {
                ("corner.svg", Corner::new(&self.inference, &report, self.truth.as_deref()).to_svg().into())
            }
            Download::HistoryCsv => ("history.csv", export::history_csv(&report).ok_or("there is no history")?.into()),
            Download::HistorySvg => {
                let plot = HistoryPlot::new(&report, self.truth.as_deref()).ok_or("there is no history")?;
                ("history.svg", plot.to_svg().into())
            }
            Download::Latex => ("table.tex", export::latex_table(samples, &report).into()),
        })
    }
}

fn zip(files: [(&str, String); 3]) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, text) in files {
        archive.start_file(name, stored)?;
        archive.write_all(text.as_bytes())?;
    }
    Ok(archive.finish()?.into_inner())
}
