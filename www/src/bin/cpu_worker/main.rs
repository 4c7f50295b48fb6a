//! The analyst, and each member of the pool that makes weight draws on the CPU.

mod analyst;
mod blob;

use burn::tensor::Device;
use reionflow_www::drawer::Drawer;
use reionflow_www::messages::Request;

fn main() {
    let (mut analyst, mut drawer) = (analyst::Analyst::default(), Drawer::default());
    reionflow_www::scope::serve(async move |request, attachment| match request {
        Request::Analyst(request) => analyst.answer(request, attachment.into()).await,
        Request::Drawer(request) => drawer.answer(request, &Device::flex()).await,
    });
}
