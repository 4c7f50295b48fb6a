//! What a new model is to learn from a set that `simulate` didn't make: its parameters, and the layout of its maps.

use super::ranges::prior_of;
use super::{LabelRangeError, SuiteError};
use crate::formats::Source;
use crate::formats::labels::{self, Label, LabelsError};
use crate::formats::npy::Npy;
use crate::model::Domain;
use crate::observation::{Cause, Layout, ObservationError, ReadError};
use crate::parameters::Parameter;

/// The paper's parameters if the table has them all, and otherwise each column of numbers that vary.
pub(super) fn parameters(table: &str) -> Result<Vec<Parameter>, LabelsError> {
    let (papers, titles) = (Parameter::of_the_paper(), labels::quantities(table)?);
    let known = |title: &String| papers.iter().find(|each| labels::spells(title, &each.name));
    if papers.iter().all(|each| titles.iter().any(|title| known(title) == Some(each))) {
        return Ok(papers);
    }
    let exact = |title: &String| known(title).filter(|each| each.name == *title).cloned();
    Ok(titles.iter().map(|title| exact(title).unwrap_or_else(|| Parameter::named(title))).collect())
}

/// Gives a prior to each parameter that has none. With `all`, the paper's priors give way to the labels too.
pub(super) fn fill_priors(parameters: &mut [Parameter], labels: &[Label], all: bool) -> Result<(), LabelRangeError> {
    for (i, parameter) in parameters.iter_mut().enumerate().filter(|(_, each)| all || each.width().is_nan()) {
        parameter.prior = prior_of(parameter, i, labels)?;
    }
    Ok(())
}

/// From the first map and its label. It is bare, unless the set is of the paper's own problem.
pub(super) fn layout(label: &Label, file: Source, parameters: &[Parameter]) -> Result<Layout, SuiteError> {
    let fault = |cause| ReadError { file: label.file.clone(), cause };
    let shape = Npy::open(file).map_err(|error| fault(ObservationError::from(error).into()))?.shape;
    let (cells, channels) = match shape.iter().copied().filter(|&side| side != 1).collect::<Vec<_>>()[..] {
        [a, b] if a == b && a > 0 => (a, 1),
        [a, b, c] | [a, c, b] | [c, a, b] if a == b && a * c > 0 => (a, c),
        _ => {
            let cause = format!("the array's shape is {shape:?}; a map is a square image, or a stack of them");
            return Err(fault(Cause::Unusable(cause)).into());
        }
    };
    let (paper, given) = (Layout::of_the_paper(), &label.given);
    let redshifts = if given.redshifts.is_empty() { paper.redshifts.clone() } else { given.redshifts.clone() };
    let own = Layout { cells, cell_mpc: given.cell_mpc.unwrap_or(paper.cell_mpc), redshifts };
    let is_papers = channels == own.redshifts.len()
        && Domain::default().check_grid(&own, &paper).passed
        && parameters.iter().map(|each| &each.name).eq(Parameter::of_the_paper().iter().map(|each| &each.name));
    Ok(if is_papers { own } else { Layout::bare(cells, channels) })
}
