//! Makes weight draws, recalibrates and validates on WebGPU. The page starts it only for an adapter that it has accepted.

use reionflow::network::open_gpu;
use reionflow_www::drawer::Drawer;
use reionflow_www::examiner::Examiner;
use reionflow_www::messages::Request;
use reionflow_www::tutor::Tutor;

fn main() {
    let (mut drawer, mut tutor, mut examiner, mut gpu) =
        (Drawer::default(), Tutor::default(), Examiner::default(), None);
    reionflow_www::scope::serve(async move |request, attachment| {
        let gpu = match &gpu {
            Some(gpu) => gpu,
            None => gpu.insert(open_gpu(true).await.map_err(|error| error.to_string())?),
        };
        match request {
            Request::Drawer(request) => drawer.answer(request, gpu).await,
            Request::Tutor(request) => tutor.answer(request, attachment.into(), gpu).await,
            Request::Examiner(request) => examiner.answer(request, attachment.into(), gpu).await,
            Request::Analyst(_) => Err("the GPU worker is no analyst".into()),
        }
    });
}
