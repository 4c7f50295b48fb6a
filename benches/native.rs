//! The simulator beside 21cmFAST, the network beside PyTorch and the flows beside zuko, each on one thread. Run by `scripts/bench`.

use std::process::Command;
use std::time::Instant;

use burn::module::Module;
use burn::optim::{AdamConfig, GradientsParams};
use burn::tensor::Device;
use reionflow::flow::{Flow, FlowKind, FlowShape};
use reionflow::formats::labels::Label;
use reionflow::network::{Architecture, Runner, matrix};
use reionflow::numerics::random::{Key, Purpose};
use reionflow::observation::{Layout, Observation};
use reionflow::parameters::Parameter;
use reionflow::simulate::{BoxPlan, Settings, Simulator};
use reionflow::train::{Dataset, Recipe, Trainer};

/// The numbers that a peer's script prints.
fn peer(arguments: &[&str]) -> Vec<f64> {
    let python = std::env::var("PEER_PYTHON").expect("scripts/bench sets PEER_PYTHON");
    let output = Command::new(python).args(arguments).output().expect("Python runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).split_whitespace().flat_map(str::parse).collect()
}

/// The median over `repeats` calls, after one to warm up.
fn median_seconds(repeats: usize, mut work: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    let mut seconds = (0..=repeats).map(timed).collect::<Vec<_>>().split_off(1);
    seconds.sort_by(f64::total_cmp);
    seconds[repeats / 2]
}

fn report(work: &str, ours: f64, peer: &str, theirs: f64) {
    println!("{work}: {:.2} ms; {peer}: {:.2} ms; {:.1}×", 1e3 * ours, 1e3 * theirs, theirs / ours);
}

fn simulator() {
    const MAPS: usize = 32;
    let mut simulator = Simulator::new(Settings::default()).expect("the default is valid");
    let mut plans = (0..).map(|number| BoxPlan::draw(0, number, MAPS, 128));
    let ours = median_seconds(3, || drop(simulator.run(&plans.next().expect("there is no last box"))));
    drop(simulator);
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/21cmfast");
    let theirs = peer(&["tests/oracles/simulator.py", folder, "--cells", "128", "--all-redshifts"])[0];
    report("a map, at 32 from a box", ours / MAPS as f64, "a 21cmFAST run", theirs);
    println!(
        "To compare that run cell by cell: REAL_RUN={folder} cargo test --release --test engine -- --ignored --nocapture"
    );
}

fn network() {
    const BATCH: usize = 16;
    let (layout, cpu) = (Layout::of_the_paper(), Device::flex());
    let brightness_mk = Key::new(0, Purpose::Boxes).normals(layout.shape().iter().product());
    let map = Observation { layout: layout.clone(), brightness_mk, stated: Default::default(), assumed: Vec::new() };
    let plans = (0..BATCH).map(|number| (number, BoxPlan::draw(0, number as u64, 1, 128)));
    let labels = plans
        .map(|(box_index, plan)| Label {
            file: String::new(),
            values: plan.parameters(0),
            box_index,
            ..Label::default()
        })
        .collect();
    let reader = Box::new(move |_: &Label, _: &Layout| Ok(map.clone()));
    let dataset = Dataset { labels, parameters: Parameter::of_the_paper(), layout, periodic: true, reader };
    let recipe = Recipe::new(Architecture::of_the_paper(), 1000, BATCH, 1e-3);
    let mut trainer = Trainer::new(&dataset, recipe, &cpu, || ()).expect("the recipe fits");
    let step = median_seconds(15, || _ = trainer.step().expect("the loss is finite")) / BATCH as f64;
    let mut runner = Runner::new(
        &trainer.model().expect("the maps are in memory").network,
        &dataset.map(0).expect("it is in memory"),
        &cpu,
    );
    let draw = median_seconds(301, || drop(pollster::block_on(runner.outputs(0, 0..1))));

    let theirs = peer(&["benches/peers/pytorch_step.py", &BATCH.to_string()]);
    report("a Flipout training step, a map", step, "PyTorch in float32", theirs[0]);
    report("the same", step, "PyTorch without Flipout", theirs[1]);
    report("a weight draw", draw, "PyTorch with fixed weights", theirs[2]);
}

/// Recalibration's flow and batch: the NLL under a standard normal, its gradient, and a step of Adam.
fn flows() {
    const BATCH: usize = 128;
    let points = matrix(Key::new(0, Purpose::Boxes).normals(4 * BATCH), 4, &Device::flex());
    for (kind, theirs) in FlowKind::ALL.into_iter().zip(peer(&["benches/peers/zuko_step.py", &BATCH.to_string()])) {
        let mut flow = Flow::new(FlowShape { kind, bijectors: 4, hidden: 16, context: 0 }, 4, 0).train();
        let mut optimiser = AdamConfig::new().init();
        let ours = median_seconds(301, || {
            let (normals, log_determinant) = flow.inverse(points.clone(), None);
            let gradients = (normals.square().sum_dim(1) * 0.5 - log_determinant).mean().backward();
            flow = optimiser.step(1e-3, flow.clone(), GradientsParams::from_grads(gradients, &flow));
        });
        report(&format!("a training step of {}", kind.name()), ours, "zuko", theirs);
    }
}

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("there is no pool yet");
    for argument in std::env::args() {
        match argument.as_str() {
            "simulator" => simulator(),
            "network" => network(),
            "flows" => flows(),
            _ => {}
        }
    }
}
