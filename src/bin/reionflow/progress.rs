use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

fn styled(length: usize, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(length as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A bar on standard error, drawn only on a terminal.
pub fn bar(length: usize, unit: &str) -> ProgressBar {
    styled(length, &format!("{{wide_bar}} {{pos}}/{{len}} {unit}, {{eta}} left {{msg}}"))
}

/// The same for units of unequal cost, whose message gives the time that is left.
pub fn counter(length: usize, unit: &str) -> ProgressBar {
    styled(length, &format!("{{wide_bar}} {{pos}}/{{len}} {unit}; {{msg}}"))
}
