//! Labelled maps for a model, simulated on demand from its own prior.

use crate::formats::labels::Label;
use crate::model::Header;
use crate::observation::{Observation, Stated};
use crate::parameters::Parameter;
use crate::simulate::{BoxPlan, Settings, Simulator};

/// The finest initial grid: it needs about 0.7 GB.
const MAX_FINE_CELLS: usize = 384;
/// The widest priors that the simulator is asked for.
const LIMITS: [[f64; 2]; 4] = [[0.3, 1.5], [0.1, 0.9], [1.0, 1000.0], [3.0, 7.0]];

#[derive(Debug, thiserror::Error)]
#[error("the simulator can't make maps for this model: {0}")]
pub struct FreshError(String);

pub struct FreshSet {
    pub settings: Settings,
    seed: u64,
    /// The simulator's parameters with the model's priors, and which of them the model's own are.
    prior: Vec<Parameter>,
    places: Vec<usize>,
    simulator: Option<Simulator>,
}

impl FreshSet {
    pub const MAPS_PER_BOX: usize = 4;

    /// Its maps are the smallest that the model takes, with the paper's settings where the model allows them.
    pub fn new(model: &Header, seed: u64) -> Result<Self, FreshError> {
        let (refuse, papers) = (|cause: &str| FreshError(cause.into()), Parameter::of_the_paper());
        let own = |(each, [low, high]): (&Parameter, [f64; 2])| {
            let own = model.parameters.iter().chain(&model.assumed).find(|own| own.name == each.name)?;
            own.prior.iter().all(|edge| (low..=high).contains(edge)).then(|| own.clone())
        };
        let prior: Option<Vec<Parameter>> = papers.iter().zip(LIMITS).map(own).collect();
        let prior = prior.filter(|prior| prior.len() == model.head_dimension() && model.follows_simulator());
        let prior = prior.ok_or_else(|| refuse("its parameters or its physics are not the simulator's"))?;

        let (usual, domain) = (Settings::default().stated().numbers(), &model.domain);
        let allowed = |i: usize| match domain.settings.get(Stated::NAMES[i]) {
            Some(&[low, high]) => usual[i].map(|value| value.max(low).min(high)),
            None => usual[i],
        };
        let (stated, input) = (Stated::from_numbers(std::array::from_fn(allowed)), &model.input);
        let settings = Settings {
            cells: domain.geometry.as_ref().map_or(input.cells, |any| any.cells[0]),
            refinement: stated.refinement.map_or(3, |cells| cells as usize),
            cell_mpc: input.cell_mpc,
            redshifts: input.redshifts.clone(),
            ..Settings::default().with(&stated)
        };
        settings.check().map_err(|error| FreshError(error.to_string()))?;
        let checks = [domain.check_grid(&settings.layout(), input), domain.check_settings(&settings.stated())];
        if let Some(check) = checks.into_iter().find(|check| !check.passed) {
            return Err(FreshError(check.detail));
        } else if settings.cells * settings.refinement > MAX_FINE_CELLS {
            return Err(refuse("its boxes are too large to make here; use the command simulate"));
        }
        let places = model.parameters.iter().filter_map(|each| prior.iter().position(|own| own == each)).collect();
        Ok(Self { settings, seed, prior, places, simulator: None })
    }

    /// The maps of one box.
    pub fn simulate(&mut self, number: usize) -> Vec<(Label, Observation)> {
        let settings = &self.settings;
        let plan = BoxPlan::of_prior(&self.prior, self.seed, number as u64, Self::MAPS_PER_BOX, settings.cells);
        let start = || Simulator::new(settings.clone()).expect("the settings were checked");
        let labelled = |(slice, brightness_mk)| {
            let values = self.places.iter().map(|&place| plan.parameters(slice)[place]).collect();
            let (layout, stated) = (settings.layout(), settings.stated());
            let map = Observation { layout, brightness_mk, stated, assumed: Vec::new() };
            (Label { values, box_index: number, ..Label::default() }, map)
        };
        self.simulator.get_or_insert_with(start).run(&plan).into_iter().enumerate().map(labelled).collect()
    }
}
