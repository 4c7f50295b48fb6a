//! The job of making weight draws, on whichever device the worker has.

use burn::tensor::Device;
use reionflow::network::Runner;

use crate::messages::{Drawing, Reply, encode};

#[derive(Default)]
pub struct Drawer(Option<Runner>);

impl Drawer {
    pub async fn answer(&mut self, request: Drawing, device: &Device) -> Reply {
        match request {
            Drawing::Prepare { model, observation } => {
                self.0 = Some(Runner::new(&model.open()?.network, &observation, device));
                Ok(encode(&()))
            }
            Drawing::Draw { seed, draws } => {
                let runner = self.0.as_mut().ok_or("no map has been prepared")?;
                let outputs = runner.outputs(seed, draws).await.map_err(|error| error.to_string())?;
                Ok(encode(&(outputs, runner.appetite())))
            }
        }
    }
}
