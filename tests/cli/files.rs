//! `infer` on the files that users have.

use crate::Folder;

fn with_fixtures(names: &[&str]) -> Folder {
    let folder = Folder::new();
    for name in names {
        folder.write(name, &std::fs::read(format!("tests/fixtures/files/{name}")).unwrap());
    }
    folder
}

#[test]
fn a_map_in_kelvin_gives_the_same_answer() {
    let folder = Folder::new();
    folder.write_scaled_map("kelvin.npy", 1e-3);
    let [clean, guessed, told] = ["map.npy", "kelvin.npy", "kelvin.npy --unit K"]
        .map(|map| folder.json(&format!("infer {map} --draws 4 --device cpu")));
    let mean = |result: &serde_json::Value| result["parameters"]["zeta"]["mean"].as_f64().unwrap();
    assert!((mean(&clean) - mean(&guessed)).abs() < 0.01 && mean(&guessed) == mean(&told));
    assert!(guessed["assumed"].to_string().contains("kelvin") && !told["assumed"].to_string().contains("kelvin"));
}

#[test]
fn what_is_missing_or_contradicted_is_named_with_its_option() {
    let folder = with_fixtures(&["v3-coeval-z8.h5"]);
    folder.write("slice.npy", &reionflow::formats::npy::write(&[64, 64], &[1f32; 4096]));
    folder.fails(1, "infer slice.npy", "\n  --redshifts  the redshifts: one for this slice\n  --cell-size  the size");
    folder.fails(1, "infer map.npy map.npy", "use --each");
    folder.fails(1, "infer .", "is a folder");
    folder.fails(1, "infer v3-coeval-z8.h5 --redshifts 9", "the redshift is 8.000 in the file, but 9.000 was given");
    folder.fails(1, "infer v3-coeval-z8.h5 --set h=0.6766,version=4", "version is 3 in the file");
    for (option, cause) in [
        ("--cell-size 1,5", "decimal point"),
        ("--cell-size 1Mpc/h", "not Mpc/h"),
        ("--unit Jy", "mK or K"),
        ("--set h=0,68", "NAME=VALUE"),
        ("--set hubble=0.68", "no setting hubble"),
        ("--redshifts 7-8", "separated by commas"),
    ] {
        folder.fails(2, &format!("infer slice.npy {option}"), cause);
    }
}

#[test]
fn real_coeval_files_find_their_truth_unless_they_are_mixed() {
    let folder = with_fixtures(&["v3-coeval-z7.h5", "v3-coeval-z8.h5", "v3-coeval-z10.h5", "v4-coeval-z8.h5"]);
    for files in ["v3-coeval-z10.h5 v3-coeval-z7.h5 v3-coeval-z8.h5", "v4-coeval-z8.h5"] {
        let result = folder.json(&format!("infer {files} --out result"));
        for (name, truth) in [("sigma8", 0.8102), ("omega_m", 0.30964), ("zeta", 30.0), ("log10_tvir", 4.69897)] {
            let [mean, std] = ["mean", "std"].map(|key| result["parameters"][name][key].as_f64().unwrap());
            assert!((mean - truth).abs() < 3.5 * std, "{files}: {name} is {mean} ± {std}");
        }
        assert!(String::from_utf8(folder.read("result/corner.svg")).unwrap().contains("truth"));
    }
    folder.fails(3, "infer v3-coeval-z7.h5 v4-coeval-z8.h5", "not from one simulation");
    folder.fails(3, "infer v3-coeval-z7.h5 --model paper", "sigma8 is 0.8102, where the prior is 0.6 to 0.8");
    folder.fails(1, "infer v3-coeval-z7.h5 --out result --truth 0.7,0.3,30,4.7", "--truth differs");
}
