//! The history in each of `infer`'s outputs.

use reionflow::numerics::special::interpolate;
use serde_json::{Value, from_value};

use crate::Folder;

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(format!("result/{name}"))).unwrap()
}

#[test]
fn the_history_is_that_of_the_map_s_box_in_every_output() {
    let folder = Folder::new();
    let summary = folder.run(0, "infer map.npy --draws 32 --device cpu --out result --truth 0.664,0.285,60.75,4.629").0;
    let result: Value = serde_json::from_str(&text(&folder, "result.json")).unwrap();
    let columns = ["z", "x_hi", "x_hi_low", "x_hi_high"].map(|name| result["history"][name].clone());
    let [z, median, low, high] = columns.map(|column| from_value::<Vec<f64>>(column).unwrap());
    // 21cmFAST's means over the box that the map was cut from.
    for (at, truth) in [(6.0, 0.22676), (6.6316, 0.47489), (7.8947, 0.82364), (12.0, 0.99585)] {
        assert!((interpolate(&z, &median, at) - truth).abs() < 0.03, "at {at}");
    }
    assert!(z[0] < 6.0 && high[0] == 0.0 && z[z.len() - 1] >= 12.0);

    let csv = text(&folder, "history.csv");
    let rows = csv.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>());
    let beyond = |i: usize| f64::from(!(6.0..=12.0).contains(&z[i]));
    assert!(rows.eq((0..z.len()).map(|i| vec![z[i], median[i], low[i], high[i], beyond(i)])));
    let tau = format!("{:.4}", result["tau"]["mean"].as_f64().unwrap());
    for output in [summary, text(&folder, "table.tex"), text(&folder, "history.svg")] {
        assert!([&tau[..5], "helium", "beyond the data"].iter().all(|part| output.contains(part)), "{output}");
    }
    assert!(
        text(&folder, "history.svg").contains("truth") && folder.read("result/history.png").starts_with(b"\x89PNG")
    );
}

#[test]
fn a_forced_history_is_marked() {
    let folder = Folder::new();
    folder.write_scaled_map("bright.npy", 5.0);
    folder.run(0, "infer bright.npy --force --draws 4 --device cpu --out result");
    assert!(["history.csv", "history.svg"].iter().all(|name| text(&folder, name).contains("Not valid")));
}
