//! Reads the map, builds the posterior from the draws, and writes the downloads.

use std::io::{Cursor, Write};

use burn::tensor::Device;
use js_sys::{Array, Date};
use reionflow::export;
use reionflow::link::Portrait;
use reionflow::network::Runner;
use reionflow::observation::{Cause, Observation, ReadError, Reading};
use reionflow::posterior::{Inference, Provenance};
use reionflow_www::blob::source;
use reionflow_www::messages::{Analysis, Download, Opened, Reply, Update, encode};

use crate::update::{history_plot, update};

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
pub struct Analyst {
    /// There is none behind a result from a link.
    job: Option<Job>,
    shown: Option<Portrait>,
}

impl Analyst {
    pub async fn answer(&mut self, request: Analysis, blobs: Array) -> Reply {
        match request {
            Analysis::Open { model, files, given, truth, seed, draws } => {
                let model = model.open()?;
                let sources =
                    blobs.iter().map(source).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
                let reading = match model.header.read(files.into_iter().zip(sources).collect(), &given) {
                    Err(ReadError { file, cause: Cause::Missing(needs) }) => {
                        return Ok(encode(&Opened::Missing { files: file, needs }));
                    }
                    reading => reading.map_err(|error| format!("{error}."))?,
                };
                let Reading { name, observation: map, truth: stated, mut checks, choices, .. } = reading;
                checks.extend(model.check(&map));
                let (provenance, costly) = (Provenance::new(name, &map, checks.clone()), model.network.suits_gpu());
                let sha256 = provenance.map_sha256.clone();
                let reply = encode(&Opened::Map { map: Box::new(map.clone()), checks, sha256, choices, costly });
                // An example's truth is in the simulator's terms, and so is of use only to a model that keeps those.
                let known = model.header.parameters.iter().map(|each| {
                    truth.iter().find(|(name, value)| *name == each.name && each.allows(*value)).map(|entry| entry.1)
                });
                let truth = stated.or(known.collect::<Option<_>>().filter(|_| model.header.follows_simulator()));
                let inference = Inference::new(&model, seed, draws);
                *self = Self { job: Some(Job { map, runner: None, inference, provenance, truth }), shown: None };
                Ok(reply)
            }
            Analysis::Push { outputs, device } => {
                let job = self.job()?;
                job.provenance.device = device;
                let changed = job.inference.push(&outputs);
                Ok(encode(&changed.then(|| self.show()).transpose()?))
            }
            Analysis::Advance => {
                self.job()?.advance().await?;
                Ok(encode(&self.show()?))
            }
            Analysis::Export(download) => Ok(encode(&self.export(download)?)),
            Analysis::Unpack { result, keep } => {
                let portrait =
                    Portrait::of_link(&result).map_err(|error| format!("This result can't be shown: {error}."))?;
                let reply = encode(&update(&portrait, true));
                if keep {
                    *self = Self { job: None, shown: Some(portrait) };
                }
                Ok(reply)
            }
            Analysis::Draw(overlay) => Ok(encode(&overlay.to_svg())),
        }
    }

    fn job(&mut self) -> Result<&mut Job, String> {
        Ok(self.job.as_mut().ok_or("no map is open")?)
    }

    fn show(&mut self) -> Result<Update, String> {
        let Job { inference, provenance, truth, .. } = self.job()?;
        let portrait = Portrait::new(inference, provenance.clone(), truth.as_deref());
        let update =
            Update { expected_draws: inference.expected_draws(), done: inference.done(), ..update(&portrait, false) };
        self.shown = Some(portrait);
        Ok(update)
    }

    fn export(&self, download: Download) -> Result<(&'static str, Vec<u8>), String> {
        let portrait @ Portrait { report, parameters, corner } = self.shown.as_ref().ok_or("there is no result")?;
        let samples = self.job.as_ref().map(|job| job.inference.samples()).ok_or("a link holds no samples");
        Ok(match download {
            Download::Json => ("result.json", report.to_json().into()),
            Download::Samples => ("samples.npy", export::samples_npy(samples?)),
            Download::GetDist => {
                ("chain.zip", zip(export::getdist(samples?, report)).map_err(|error| error.to_string())?)
            }
            Download::Svg => ("corner.svg", corner.to_svg().into()),
            Download::HistoryCsv => ("history.csv", export::history_csv(report).ok_or("there is no history")?.into()),
            Download::HistorySvg => (
                "history.svg",
                history_plot(portrait, self.job.is_none()).ok_or("there is no history")?.to_svg().into(),
            ),
            Download::Latex => ("table.tex", export::latex_table(parameters, report).into()),
        })
    }
}

impl Job {
    async fn advance(&mut self) -> Result<(), String> {
        let (inference, until) = (&mut self.inference, Date::now() + MOMENT_MS);
        let start = || Runner::new(&inference.model().network, &self.map, &Device::flex());
        let runner = self.runner.get_or_insert_with(start);
        loop {
            inference.advance(runner).await.map_err(|error| error.to_string())?;
            if inference.done() || Date::now() > until {
                return Ok(());
            }
        }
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
