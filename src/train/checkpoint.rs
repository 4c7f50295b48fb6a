//! A run's whole state, as byte strings in a safetensors file.

use burn::module::Module;
use burn::store::ModuleRecord;
use burn::tensor::Bytes;
use safetensors::tensor::{Dtype, SafeTensors, TensorView};

use super::learner::Learner;
use super::{TrainError, Trainer};

fn damaged(error: impl ToString) -> TrainError {
    TrainError::Checkpoint(error.to_string())
}

impl Trainer<'_> {
    pub fn checkpoint(&self) -> Vec<u8> {
        let optimisers = self.groups.iter().map(|group| group.optimiser.into_bytes());
        let learners = [&self.learner, &self.kept].map(|learner| learner.clone().into_record().into_bytes());
        let parts: Vec<Vec<u8>> = [self.identity.clone().into_bytes()]
            .into_iter()
            .chain([serde_json::to_vec(&self.progress).expect("plain data serialise")])
            .chain(learners.into_iter().chain(optimisers).map(|bytes| bytes.expect("tensors serialise").to_vec()))
            .collect();
        let views = parts.iter().enumerate().map(|(i, part)| {
            (i.to_string(), TensorView::new(Dtype::U8, vec![part.len()], part).expect("the length is the shape"))
        });
        safetensors::serialize(views, None).expect("tensors serialise")
    }

    pub fn resume(&mut self, checkpoint: &[u8]) -> Result<(), TrainError> {
        let file = SafeTensors::deserialize(checkpoint).map_err(damaged)?;
        let part = |i: usize| file.tensor(&i.to_string()).map(|view| view.data().to_vec()).map_err(damaged);
        if part(0)? != self.identity.as_bytes() {
            return Err(TrainError::OtherRun);
        }
        let load = |learner: &Learner, i: usize| {
            let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(part(i)?)).map_err(damaged)?;
            learner.clone().try_load_record(record).map_err(damaged)
        };
        self.progress = serde_json::from_slice(&part(1)?).map_err(damaged)?;
        (self.learner, self.kept) = (load(&self.learner, 2)?, load(&self.kept, 3)?);
        for (group, i) in self.groups.iter_mut().zip(4..) {
            group.optimiser = group.optimiser.clone().from_bytes(Bytes::from_bytes_vec(part(i)?)).map_err(damaged)?;
        }
        Ok(())
    }
}
