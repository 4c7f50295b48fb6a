//! The command line, as a user's script sees it.

#[path = "cli/files.rs"]
mod files;
#[path = "cli/history.rs"]
mod history;
#[path = "cli/sharing.rs"]
mod sharing;
#[path = "cli/training.rs"]
mod training;

use std::fs;
use std::path::Path;
use std::process::Command;

use reionflow::formats::npy::{self, Npy};
use serde_json::Value;
use tempfile::TempDir;

/// A folder to work in, with a real stack as `map.npy`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::copy("www/examples/paper-table-6.npy", folder.0.path().join("map.npy")).unwrap();
        folder
    }

    fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    /// Standard output and standard error, of a command that must end with `status`.
    fn run(&self, status: i32, arguments: &str) -> (String, String) {
        let output = Command::new(env!("CARGO_BIN_EXE_reionflow"))
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .output()
            .unwrap();
        let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{arguments}: {error}");
        (out, error)
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(0, &format!("{arguments} --json")).0).unwrap()
    }

    fn fails(&self, status: i32, arguments: &str, cause: &str) {
        let (out, error) = self.run(status, arguments);
        assert!(out.is_empty() && error.contains(cause), "{arguments}: {out}{error}");
    }

    fn write_scaled_map(&self, name: &str, factor: f32) {
        let brightness = Npy::open(std::io::Cursor::new(self.read("map.npy"))).unwrap().values().unwrap();
        self.write(name, &npy::write(&[128, 128, 20], &brightness.iter().map(|mk| mk * factor).collect::<Vec<f32>>()));
    }
}

#[test]
fn infer_finds_the_truth_and_writes_matching_files() {
    let folder = Folder::new();
    let result = folder.json("infer map.npy --device cpu --out result --truth 0.664,0.285,60.75,4.629");
    assert_eq!(result["model"]["name"], "general");
    assert!(result["converged"] == true && result["limit_error"].as_f64().unwrap() < 0.03);
    assert_eq!(serde_json::from_slice::<Value>(&folder.read("result/result.json")).unwrap(), result);
    assert_eq!(
        folder.json("infer map.npy --device cpu --threads 3 --out again --truth 0.664,0.285,60.75,4.629"),
        result
    );

    let samples = Npy::open(std::io::Cursor::new(folder.read("result/samples.npy"))).unwrap().values().unwrap();
    let chain = String::from_utf8(folder.read("result/chain.txt")).unwrap();
    assert!(
        chain
            .lines()
            .flat_map(|line| line.split(' ').skip(2))
            .map(|text| text.parse::<f32>().unwrap())
            .eq(samples.iter().copied())
    );
    let truths = [("sigma8", 0.664), ("omega_m", 0.285), ("zeta", 60.75), ("log10_tvir", 4.629)];
    for (i, ((name, estimate), (expected, truth))) in
        result["parameters"].as_object().unwrap().iter().zip(truths).enumerate()
    {
        let interval = |mass: &str| {
            estimate["intervals"][mass][0].as_f64().unwrap()..estimate["intervals"][mass][1].as_f64().unwrap()
        };
        assert!(name == expected && interval("0.997").contains(&truth), "{name}: {estimate}");
        let inside = samples[i..].iter().step_by(4).filter(|&&value| interval("0.68").contains(&value.into())).count();
        assert!((inside as f64 / (samples.len() / 4) as f64 - 0.68).abs() < 0.01, "{name}");
    }
    assert!(folder.read("result/corner.png").starts_with(b"\x89PNG"));
    assert!(String::from_utf8(folder.read("result/corner.svg")).unwrap().contains("truth"));
    assert!(String::from_utf8(folder.read("result/table.tex")).unwrap().contains(r"$\sigma_8$ & $0.6"));
}

#[test]
fn each_failure_has_its_status_and_its_cause() {
    let folder = Folder::new();
    folder.write_scaled_map("faint.npy", 0.1);
    folder.write("short.npy", &folder.read("map.npy")[..5000]);
    folder.fails(1, "infer short.npy --out result", "short.npy: the file is truncated");
    folder.fails(1, "infer missing.npy", "missing.npy");
    folder.fails(1, "infer map.npy --model nothing", "neither a file nor one of");
    folder.fails(1, "infer map.npy --model map.npy", "not a model file");
    folder.fails(2, "infer map.npy --draws 0", "--draws");
    folder.fails(3, "infer faint.npy --out result", "can't judge");
    assert!(!folder.0.path().join("result").exists());

    assert!(folder.run(0, "infer faint.npy --force --draws 4 --out result").0.contains("Not valid"));
    for name in ["corner.svg", "table.tex", "chain.txt"] {
        assert!(
            String::from_utf8(folder.read(Path::new("result").join(name))).unwrap().contains("Not valid"),
            "{name}"
        );
    }
}

#[test]
fn each_file_gets_a_line_in_order() {
    let folder = Folder::new();
    folder.write_scaled_map("faint.npy", 0.1);
    let lines = folder.run(1, "infer --each faint.npy map.npy missing.npy --draws 4").0;
    let lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let summary: Vec<_> =
        lines.iter().map(|line| (line["file"].as_str().unwrap(), line["error"].is_string())).collect();
    assert_eq!(summary, [("faint.npy", true), ("map.npy", false), ("missing.npy", true)]);
    folder.run(3, "infer --each faint.npy map.npy --draws 4");
}

const SMALL: &str = "--cells 32 --refinement 2 --redshifts 6,9,12 --maps-per-box 2";

#[test]
fn a_simulation_resumes_and_never_mixes_with_another() {
    let folder = Folder::new();
    assert_eq!(folder.json(&format!("simulate --out whole --maps 6 {SMALL}"))["boxes"], 3);
    folder.run(0, &format!("simulate --out parts --maps 3 --threads 1 {SMALL}"));
    ["labels.csv", "00000-001.npy"]
        .iter()
        .for_each(|name| fs::remove_file(folder.0.path().join("parts").join(name)).unwrap());
    folder.run(0, &format!("simulate --out parts --maps 6 --threads 3 {SMALL}"));
    folder.run(0, &format!("simulate --out parts --maps 1 {SMALL}"));
    for entry in fs::read_dir(folder.0.path().join("whole")).unwrap().flatten() {
        assert!(folder.read(entry.path()) == folder.read(Path::new("parts").join(entry.file_name())), "{entry:?}");
    }
    folder.fails(1, &format!("simulate --out parts --maps 6 --set gradient=off {SMALL}"), "other settings");
    folder.fails(1, "simulate --out big --maps 1 --cells 1000", "at most 768");
}

#[test]
fn a_model_goes_from_simulation_to_inference() {
    let folder = Folder::new();
    folder.run(0, &format!("simulate --out train --maps 160 {SMALL}"));
    folder.run(0, &format!("simulate --out other --maps 24 --seed 1 {SMALL}"));
    folder.fails(1, "train train --steps 5 --out nowhere/base.safetensors", "can't write");
    let base = folder.json("train train --steps 10 --batch 4 --out base.safetensors");
    assert!(!folder.0.path().join("base.safetensors.checkpoint").exists());

    folder.fails(1, "calibrate train --model base.safetensors --out mine.safetensors", "trained on these boxes");
    folder.fails(1, "calibrate other --model base.safetensors --out base.safetensors", "holds the trunk");
    folder.fails(1, "evaluate other --model paper", "another grid");
    folder.run(0, &format!("simulate --out dim --maps 24 --seed 2 --set omega_b_h2=0.01 {SMALL}"));
    folder.run(0, "calibrate dim --model base.safetensors --out dim.safetensors");
    folder.fails(3, "infer dim/00000-000.npy --set omega_b_h2=0.01 --model base.safetensors", "can't judge");
    folder.run(0, "infer dim/00000-000.npy --set omega_b_h2=0.01 --model dim.safetensors --draws 8");
    folder.fails(1, "share dim.safetensors --site https://site.test/", "its base is not a shipped model");
    folder.run(0, &format!("simulate --out one --maps 2 --seed 3 {SMALL}"));
    folder.fails(1, "train one --out mine.safetensors", "sigma8 spans under half");
    let mine = folder.json("calibrate other --model base.safetensors --flow nvp --out mine.safetensors");
    assert_ne!(mine["sha256"], base["sha256"]);
    assert_eq!(
        folder.json("infer other/00000-000.npy --model mine.safetensors --draws 8")["model"]["sha256"],
        mine["sha256"]
    );
    folder.fails(1, "evaluate train --model mine.safetensors", "trained on these boxes");
    let scores = folder.json("evaluate one --model mine.safetensors --draws 8");
    assert!(
        scores["maps"] == 2
            && scores["nll_mixture"].as_f64() <= scores["nll"].as_f64()
            && scores["coverage"]["0.683"]["zeta"].is_f64()
    );

    fs::remove_file(folder.0.path().join("one/00000-001.npy")).unwrap();
    folder.fails(1, "evaluate one --model mine.safetensors", "00000-001.npy");
    fs::remove_file(folder.0.path().join("base.safetensors")).unwrap();
    folder.fails(1, "infer map.npy --model mine.safetensors", "its base");
}

#[test]
fn a_varied_set_trains_a_general_model_that_evaluate_can_narrow() {
    let folder = Folder::new();
    folder.run(0, "simulate --vary --twins --cells 16 --out varied --maps 200 --maps-per-box 640 --seed 1");
    folder.run(0, "simulate --vary --cells 16 --out other --maps 24 --maps-per-box 2 --seed 2");
    folder.run(0, "train varied --architecture general --steps 3 --batch 16 --out mine.safetensors");
    let evaluate = |options: &str| folder.json(&format!("evaluate other --model mine.safetensors {options}"));
    let [all, v3, v4] =
        ["", " --only version=3", " --only version=4"].map(|only| evaluate(&format!("--draws 1{only}")));
    assert_eq!(v3["maps"].as_u64().unwrap() + v4["maps"].as_u64().unwrap(), 24);
    for options in ["--unstated", "--redshifts 9", "--crop 8"] {
        assert_ne!(evaluate(&format!("--draws 1 {options}"))["nll"], all["nll"], "{options}");
    }
    let verdict = evaluate("--draws 1 --crop 16 --report report.html")["diagnostics"]["tarp"]["verdict"].clone();
    let report = String::from_utf8(folder.read("report.html")).unwrap();
    assert!(
        report.contains(&format!("TARP: {}", verdict.as_str().unwrap())) && report.contains("--crop 16, --draws 1")
    );
    assert_eq!(report.matches("<svg").count(), 4);
    assert_eq!(evaluate("--crop 8 --refusals")["good"], serde_json::json!({"refused": 24, "maps": 24}));
    folder.fails(1, "evaluate other --model mine.safetensors --only h=0.5", "no map's label");
    folder.fails(1, "evaluate varied --model mine.safetensors", "was trained on these boxes");
}
