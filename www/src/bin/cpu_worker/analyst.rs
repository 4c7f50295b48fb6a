//! Reads the map, builds the posterior from the draws, and writes the downloads.

use std::io::{Cursor, Write};

use js_sys::Array;
use reionflow::export;
use reionflow::formats::Source;
use reionflow::observation::{Cause, ReadError, Reading};
use reionflow::plot::Corner;
use reionflow::posterior::{Inference, Provenance, Report};
use reionflow_www::messages::{Analysis, Download, Opened, Reply, Row, Update, encode};

use crate::blob::BlobReader;

struct Job {
    inference: Inference,
    provenance: Provenance,
    truth: Option<Vec<f64>>,
}

#[derive(Default)]
pub struct Analyst(Option<Job>);

impl Analyst {
    pub fn answer(&mut self, request: Analysis, blobs: Array) -> Reply {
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
                let provenance = Provenance {
                    file: name,
                    device: String::new(),
                    assumed: map.assumed.clone(),
                    checks: checks.clone(),
                };
                let reply = encode(&Opened::Map { map: Box::new(map), checks, choices });
                self.0 =
                    Some(Job { inference: Inference::new(&model, seed, draws), provenance, truth: stated.or(truth) });
                Ok(reply)
            }
            Analysis::Push { outputs, device } => {
                let job = self.0.as_mut().ok_or("no map is open")?;
                job.provenance.device = device;
                Ok(encode(&job.inference.push(&outputs).then(|| job.update())))
            }
            Analysis::Export(download) => Ok(encode(&self.0.as_ref().ok_or("no map is open")?.export(download)?)),
        }
    }
}

impl Job {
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
        Update {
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
            Download::Latex => ("table.tex", export::latex_table(samples, &report).into()),
        })
    }
}

fn zip(files: [(&str, String); 3]) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(name, zip::write::SimpleFileOptions::default())?;
        archive.write_all(text.as_bytes())?;
    }
    Ok(archive.finish()?.into_inner())
}
