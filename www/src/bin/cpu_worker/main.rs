//! The analyst, each member of the pool that makes weight draws, the tutors and the examiners, on the CPU.

mod analyst;
mod update;

use burn::tensor::Device;
use reionflow_www::drawer::Drawer;
use reionflow_www::examiner::Examiner;
use reionflow_www::messages::Request;
use reionflow_www::tutor::Tutor;

fn main() {
    let (mut analyst, mut drawer, mut tutor) = (analyst::Analyst::default(), Drawer::default(), Tutor::default());
    let mut examiner = Examiner::default();
    reionflow_www::scope::serve(async move |request, attachment| match request {
        Request::Analyst(request) => analyst.answer(request, attachment.into()).await,
        Request::Drawer(request) => drawer.answer(request, &Device::flex()).await,
        Request::Tutor(request) => tutor.answer(request, attachment.into(), &Device::flex()).await,
        Request::Examiner(request) => examiner.answer(request, attachment.into(), &Device::flex()).await,
    });
}
