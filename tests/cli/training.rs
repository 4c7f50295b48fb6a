//! A user's own problem: three parameters of a spot in noise, on maps of 18 × 18 cells in no unit of ours.

use std::fs;
use std::process::{Command, Stdio};

use reionflow::formats::npy;
use reionflow::numerics::random::{Key, Purpose};

use crate::Folder;

const SIDE: usize = 18;
const RECIPE: &str = r#"
steps = 1200
learning_rate = 0.006
channels = [16, 16]
flow = "maf"
seed = 5

[[parameters]]
name = "height"
label = "A & <b>"
prior = [10000, 30000]

[[parameters]]
name = "x0"
latex = "$x_0$"

[[parameters]]
name = "Width (px)"
"#;

fn write_set(folder: &Folder, name: &str, maps: usize, seed: u64) {
    fs::create_dir(folder.0.path().join(name)).unwrap();
    let mut table = ",file,height,x0,Width (px),note,ic_seed,redshifts\n".to_owned();
    for map in 0..maps {
        let key = Key::new(seed, Purpose::Boxes).child(map as u64);
        let [height, x0, width] = [1e4 + 2e4 * key.uniform(0), 5.0 + 8.0 * key.uniform(1), 1.5 + 1.5 * key.uniform(2)];
        let cell = |(i, noise): (usize, f32)| {
            let square = ((i % SIDE) as f64 - x0).powi(2) + ((i / SIDE) as f64 - 9.0).powi(2);
            (height * (-square / (2.0 * width * width)).exp()) as f32 + 3e3 * noise
        };
        let cells: Vec<f32> = key.child(0).normals(SIDE * SIDE).into_iter().enumerate().map(cell).collect();
        folder.write(&format!("{name}/{map}.npy"), &npy::write(&[SIDE, SIDE], &cells));
        table += &format!("{map},{map}.npy,{height},{x0},{width},fine,{},0.5\n", key.bits(3));
    }
    folder.write(&format!("{name}/labels.csv"), table.as_bytes());
}

#[test]
fn a_recipe_gives_a_calibrated_model_of_other_parameters() {
    let folder = Folder::new();
    write_set(&folder, "train", 3000, 1);
    write_set(&folder, "test", 300, 2);
    folder.write("spot.toml", RECIPE.as_bytes());
    let (out, progress) =
        folder.run(0, "train train --recipe spot.toml --batch 24 --cache 0 --out spot.safetensors --json");
    let made: serde_json::Value = serde_json::from_str(&out).unwrap();
    assert_eq!(made["prior"], serde_json::json!({"height": [1e4, 3e4], "x0": [5.0, 13.0], "Width (px)": [1.5, 3.0]}));
    assert!(progress.contains("step 1200 of 1200") && progress.contains(" left"), "{progress}");
    assert!(progress.contains("parameters: note, ic_seed, redshifts") && !progress.contains("evenly"), "{progress}");
    assert!(String::from_utf8(folder.read("spot.loss.svg")).unwrap().contains("held out"));

    let scores = folder.json("evaluate test --model spot.safetensors --draws 8");
    assert!(scores["r2"].as_object().unwrap().values().all(|r2| r2.as_f64() > Some(0.7)), "{scores}");
    assert!(scores["calibrated"] == true && scores["refused"].as_u64() < Some(4), "{}", scores["coverage"]);
    let result = folder.json("infer test/0.npy --model spot.safetensors --out result");
    assert!(result["parameters"].as_object().unwrap().keys().eq(["height", "x0", "Width (px)"]));
    assert!(result["history"].is_null());
    assert!(String::from_utf8(folder.read("result/corner.svg")).unwrap().contains("A &amp; &lt;b&gt;"));
    assert!(String::from_utf8(folder.read("result/table.tex")).unwrap().contains("$x_0$"));

    folder.write("loud.npy", &npy::write(&[SIDE, SIDE], &[1e6f32; SIDE * SIDE]));
    folder.fails(3, "infer loud.npy --model spot.safetensors", "another unit");
    folder.write("blank.npy", &npy::write(&[SIDE, SIDE], &[0f32; SIDE * SIDE]));
    folder.fails(3, "infer blank.npy --model spot.safetensors", "root mean square is 0");
    folder.fails(1, "infer map.npy --model spot.safetensors", "takes [18, 18, 1]");
    folder.fails(1, "infer test/0.npy --unit K --model spot.safetensors", "as it is");
}

#[test]
fn a_killed_run_that_streams_ends_as_an_unbroken_one_in_memory_does() {
    let folder = Folder::new();
    write_set(&folder, "train", 200, 1);
    let train = "train train --steps 300 --batch 4 --channels 16 --dropout 0.05 --draws 2 --out spot.safetensors";
    let unbroken = folder.json(train);
    assert!(unbroken["prior"].as_object().unwrap().keys().eq(["height", "x0", "Width (px)"]));
    fs::remove_file(folder.0.path().join("spot.safetensors")).unwrap();

    let mut command = Command::new(env!("CARGO_BIN_EXE_reionflow"));
    let mut run = command.args(train.split(' ')).current_dir(&folder.0).stderr(Stdio::null()).spawn().unwrap();
    while !folder.0.path().join("spot.safetensors.checkpoint").exists() && run.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    run.kill().and_then(|()| run.wait()).unwrap();
    folder.fails(1, &format!("{train} --seed 1"), "other data or options");
    let (out, progress) = folder.run(0, &format!("{train} --cache 0 --threads 1"));
    assert!(progress.contains("resuming at step") && out.contains(unbroken["sha256"].as_str().unwrap()), "{progress}");
}

#[test]
fn a_flow_afterwards_is_a_small_file_that_keeps_its_base() {
    let folder = Folder::new();
    write_set(&folder, "train", 100, 1);
    folder.run(0, "train train --steps 20 --unbounded --regulariser 1e-5 --out base.safetensors");
    folder.run(0, "train train --steps 20 --from base.safetensors --flow nvp --out after.safetensors");
    assert!(folder.read("after.safetensors").len() < folder.read("base.safetensors").len() / 3);
    let result = folder.json("infer train/0.npy --model after.safetensors --draws 4");
    let limit = |end: usize| result["parameters"]["height"]["intervals"]["0.997"][end].as_f64().unwrap();
    assert!(limit(0) < 1e4 || limit(1) > 3e4, "the output is bounded");
    folder.fails(1, "train train --from base.safetensors --out base.safetensors", "holds the trunk");
    folder.fails(1, "train train --from after.safetensors --out again.safetensors", "already has a flow");
    folder.fails(1, "calibrate train --model base.safetensors --out again.safetensors", "unbounded");
}

#[test]
fn a_wrong_recipe_or_set_is_refused_before_training() {
    let folder = Folder::new();
    write_set(&folder, "train", 40, 1);
    let train = "train train --recipe r.toml --out spot.safetensors";
    let recipes = [
        ("stepz = 5", "unknown field `stepz`"),
        ("steps = 0", "steps must be 1 to"),
        ("dropout = nan", "dropout must be 0 to 0.9"),
        ("channels = [8, 8, 8, 8, 8]", "at least 32, not 18"),
        ("[[parameters]]\nname = 'mass'", "no column for mass"),
        ("[[parameters]]\nname = 'x0'\nprior = [9, 1]", "must be [low, high]"),
        ("[[parameters]]\nname = 'x0'\nprior = [5, 13, 20]", "must be [low, high]"),
        ("[[parameters]]\nname = 'x0'\nlatex = \"\\beta\"", "single quotes"),
        ("[[parameters]]\nname = 'x0'\nprior = [6, 13]", "outside the prior"),
        ("[[parameters]]\nname = 'x0'\n[[parameters]]\nname = 'x0'", "the same name"),
    ];
    for (recipe, cause) in recipes {
        folder.write("r.toml", recipe.as_bytes());
        folder.fails(1, train, cause);
    }
    folder.write("r.toml", b"");
    folder.fails(2, &format!("{train} --batch 1"), "batch must be 2 to 256");
    folder.write("train/39.npy", &npy::write(&[9, 9], &[0f32; 81]));
    folder.fails(1, train, "39.npy: the array's shape is [9, 9]");
    let table = String::from_utf8(folder.read("train/labels.csv")).unwrap();
    folder.write("train/labels.csv", (table + "40,0.npy,2e4,-999,2,fine,1,0.5\n").as_bytes());
    folder.fails(1, train, "x0 is -999, which is far from every other label");
    assert!(!folder.0.path().join("spot.safetensors").exists());
}
