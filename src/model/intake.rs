//! Reading a map's files for one model.

use super::Header;
use crate::formats::Source;
use crate::observation::{Cause, Given, Observation, ReadError, Reading, Window};
use crate::parameters::{Parameter, ROUNDING};

impl Header {
    pub fn window(&self) -> Window {
        let (cells, redshifts) = (self.input.cells, &self.input.redshifts);
        match &self.domain.geometry {
            Some(any) => Window { cells: any.cells[1], slices: any.slices[1], redshifts: any.redshifts },
            None => {
                Window { cells, slices: redshifts.len(), redshifts: [redshifts[0], redshifts[redshifts.len() - 1]] }
            }
        }
    }

    /// A model of bare arrays reads a map just as training did.
    fn read_bare(&self, files: Vec<(String, Source)>, given: &Given) -> Result<Reading, ReadError> {
        let name = files.iter().map(|file| file.0.as_str()).collect::<Vec<_>>().join(", ");
        let fault = |cause| ReadError { file: name.clone(), cause };
        let unusable = |cause: &str| fault(Cause::Unusable(format!("this model takes one .npy array, {cause}")));
        let Ok([(_, file)]) = <[_; 1]>::try_from(files) else { return Err(unusable("not several files")) };
        if *given != Given::default() {
            return Err(unusable("as it is: leave out its redshifts, unit, axis and other facts"));
        }
        let map = Observation::from_npy(file, &self.input).map_err(|error| fault(error.into()))?;
        Ok(Reading { name, ..map.into() })
    }

    /// The files as they are. `parameters` are those of the truth.
    pub fn read_plainly(
        &self,
        files: Vec<(String, Source)>,
        given: &Given,
        parameters: &[Parameter],
    ) -> Result<Reading, ReadError> {
        if self.input.is_bare() {
            return self.read_bare(files, given);
        }
        let read = |given: &Given| Reading::new(files.clone(), given, &self.window(), parameters);
        read(given).or_else(|error| match (&error.cause, files.as_slice()) {
            // A bare stack with the shape of the model's own layout is taken to have that layout.
            (Cause::Missing(_), [(_, only)]) if Observation::from_npy(only.clone(), &self.input).is_ok() => {
                let redshifts = if given.redshifts.is_empty() { &self.input.redshifts } else { &given.redshifts };
                let cell_mpc = given.cell_mpc.or(Some(self.input.cell_mpc));
                let mut reading =
                    read(&Given { redshifts: redshifts.clone(), cell_mpc, ..given.clone() }).or(Err(error))?;
                reading
                    .observation
                    .assumed
                    .push("the model's own redshifts and cell size, where none were given".into());
                Ok(reading)
            }
            _ => Err(error),
        })
    }

    /// The map as the model should see it, with the checks of its files.
    pub fn read(&self, files: Vec<(String, Source)>, given: &Given) -> Result<Reading, ReadError> {
        let loosened = |frozen: &Parameter| {
            let [value, _] = frozen.prior;
            Parameter { prior: [-1.0, 1.0].map(|sign| value + sign * ROUNDING * value.abs()), ..frozen.clone() }
        };
        let parameters: Vec<Parameter> =
            self.parameters.iter().cloned().chain(self.assumed.iter().map(loosened)).collect();
        let mut reading = self.read_plainly(files, given, &parameters)?;
        reading.truth.iter_mut().for_each(|truth| truth.truncate(self.parameters.len()));
        self.domain.habits.review(&mut reading.checks, reading.departures.as_deref());
        let map = &mut reading.observation;
        map.stated = self.domain.tell(&map.stated);
        let frozen =
            |each: &Parameter| format!("{} = {}, as in the model's recalibration", each.name, each.prior[0] as f32);
        map.assumed.extend(self.assumed.iter().map(frozen));
        if self.has_new_prior() {
            let priors = &self.priors_in_words()[..self.parameters.len()];
            reading
                .observation
                .assumed
                .push(format!("that the truth is inside the recalibration's prior: {}", priors.join(", ")));
        }
        Ok(reading)
    }
}
