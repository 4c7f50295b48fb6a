//! Makes weight draws on WebGPU. The page starts it only for an adapter that it has accepted.

use reionflow::network::open_gpu;
use reionflow_www::drawer::Drawer;
use reionflow_www::messages::Request;

fn main() {
    let (mut drawer, mut gpu) = (Drawer::default(), None);
    reionflow_www::scope::serve(async move |request, _| {
        let Request::Drawer(request) = request else { return Err("the GPU worker only makes draws".into()) };
        let gpu = match &gpu {
            Some(gpu) => gpu,
            None => gpu.insert(open_gpu(true).await.map_err(|error| error.to_string())?),
        };
        drawer.answer(request, gpu).await
    });
}
