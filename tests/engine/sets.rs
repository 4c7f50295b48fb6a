//! Labelled sets, as people keep them.

use std::collections::HashMap;
use std::io::{self, Cursor, Write};

use reionflow::formats::{Shelf, Source, labels};
use reionflow::model::Habits;
use reionflow::observation::{Departure, Given};
use reionflow::parameters::Parameter;
use reionflow::train::Suite;

use crate::fixture;
use crate::models::shipped;

const CLEAN: &str =
    "file,sigma8,omega_m,zeta,log10_tvir,box\na.npy,0.7,0.3,50,5,one\nb.npy,0.6,0.2,20,4,two\nc.npy,0.7,0.3,30,5,one\n";

#[test]
fn a_labels_table_reads_alike_however_it_was_saved() {
    let read = |text: &str| labels::read(text, &Parameter::of_the_paper(), &[]).map_err(|error| error.to_string());
    let table = read(CLEAN).unwrap();
    assert_eq!(table.iter().map(|label| label.box_index).collect::<Vec<_>>(), [0, 1, 0]);
    assert_eq!(table[1].values, [0.6, 0.2, 20.0, 4.0]);
    let titled = |header: &str| format!("{header}\n{}", CLEAN.split_once('\n').unwrap().1);
    let reversed: Vec<String> = CLEAN.lines().map(|line| line.rsplit(',').collect::<Vec<_>>().join(",")).collect();
    let variants = [
        String::from_utf8(labels::write(&table, &Parameter::of_the_paper())).unwrap(),
        format!("# {CLEAN}# a note\n"),
        format!("# {}", CLEAN.replace(',', "   ")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " ; "),
        CLEAN.replace(',', ";").replace("0.", "0,"),
        CLEAN.replace('\n', "\r\n,,,\r\n"),
        CLEAN.replace(",5,", ",1e5,").replace(",4,", ",10000,"),
        format!("\u{feff}{CLEAN}"),
        format!("My run of zeta, by file\n\n{}", CLEAN.replace("zeta", "ZETA")),
        titled("filename,SIGMA_8,OMm,HII_EFF_FACTOR,ION_Tvir_MIN,random_seed"),
        titled(r"Path,$\sigma_8$,$\Omega_\mathrm{m}$,ζ,log10(Tvir/K),Box"),
        reversed.join("\n"),
    ];
    for text in variants {
        assert_eq!(read(&text).as_ref(), Ok(&table), "{text}");
    }
    for (from, to, cause) in [
        ("zeta", "xi", "no column for zeta"),
        (CLEAN, "a,b\n1,2", "no row names"),
        ("0.6,", "0,6,", "line 3 has 7 fields"),
        (",4,", ",50000,", "line 3 has Tvir in kelvin, and line 2"),
        ("20", "nan", "line 3: zeta"),
        (",box", ",Zeta", "zeta appears twice"),
    ] {
        let message = read(&CLEAN.replace(from, to)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    let frozen =
        labels::read("file OMm zeta Tvir\na.npy 0.3 50 1e5", &Parameter::of_the_paper(), &[("sigma8".into(), 0.7)]);
    assert_eq!(frozen.unwrap()[0].values, table[0].values);
}

fn shelf(files: &[(&str, &[u8])]) -> Shelf {
    let files: HashMap<String, Vec<u8>> = files.iter().map(|&(name, bytes)| (name.into(), bytes.into())).collect();
    Shelf::new(files.keys().cloned().collect(), move |name| {
        Source::new(Cursor::new(files.get(name).ok_or(io::ErrorKind::NotFound)?.clone()))
    })
}

fn open(shelf: Shelf) -> Result<Suite, String> {
    Suite::open(shelf, &shipped("general").header, &[]).map_err(|error| error.to_string())
}

#[test]
fn a_zip_is_searched_for_its_table_and_a_missing_file_is_named() {
    let map = std::fs::read("www/examples/paper-table-6.npy").unwrap();
    let zipped = |table: &str, maps: &[&str]| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let others = [("run/Labels.CSV", table.as_bytes()), ("__MACOSX/run/._labels.csv", b"\0")];
        for (name, bytes) in maps.iter().map(|&name| (name, &map[..])).chain(others) {
            zip.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
            zip.write_all(bytes).unwrap();
        }
        open(Shelf::of_zip(Source::new(zip.finish().unwrap()).unwrap()).unwrap())
    };
    let suite = zipped(&CLEAN.replace("a.npy", r"C:\sims\a.npy"), &["run/a.npy", "run/b.npy", "run/c.npy"]).unwrap();
    assert_eq!(
        suite.reading(&suite.labels[0]).unwrap().observation.brightness_mk,
        crate::models::example().brightness_mk
    );
    assert!(zipped(CLEAN, &["run/a.npy"]).err().unwrap().ends_with("lists b.npy, which is missing, as are 1 more"));
    let namesakes = CLEAN.replace("a.npy", "x/c.npy");
    assert!(zipped(&namesakes, &["run/b.npy", "run/c.npy"]).err().unwrap().contains("x/c.npy, which is missing"));
}

#[test]
fn labels_must_agree_with_what_a_model_assumes() {
    let mut header = shipped("general").header;
    header.assumed = vec![Parameter { prior: [0.7; 2], ..header.parameters.remove(0) }];
    let open = |table: &str| {
        let files = shelf(&[("labels.csv", table.as_bytes()), ("a.npy", b""), ("b.npy", b""), ("c.npy", b"")]);
        Suite::open(files, &header, &[]).map(|suite| suite.labels[1].values.clone()).map_err(|error| error.to_string())
    };
    assert!(open(CLEAN).unwrap_err().starts_with("b.npy: sigma8 is 0.6, and the model assumes 0.7"));
    assert_eq!(open(&CLEAN.replace("sigma8", "note")).unwrap(), [0.2, 20.0, 4.0]);
}

#[test]
fn files_of_21cmfast_carry_their_labels_and_a_seed_is_a_box() {
    let names = ["v3-coeval-z7.h5", "v3-coeval-z8.h5", "v3-coeval-z10.h5", "v4-coeval-z8.h5"];
    let files = names.map(|name| std::fs::read(fixture("files").join(name)).unwrap());
    let suite = open(shelf(&names.into_iter().zip(files.iter().map(Vec::as_slice)).collect::<Vec<_>>())).unwrap();
    let (first, header) = (&suite.labels[0], shipped("general").header);
    let together = names
        .into_iter()
        .zip(files)
        .take(3)
        .map(|(name, bytes)| (name.into(), Source::new(Cursor::new(bytes)).unwrap()));
    let alone = header.read(together.collect(), &Given::default()).unwrap();
    assert_eq!((Some(&first.values), suite.labels.len()), (alone.truth.as_ref(), 4));
    assert_eq!(suite.reading(first).unwrap().observation.brightness_mk, alone.observation.brightness_mk);
    assert_ne!(suite.reading(&suite.labels[1]).unwrap().observation.brightness_mk, alone.observation.brightness_mk);
    assert!(suite.labels[..2].iter().all(|label| label.box_index == 0));
    assert!(open(shelf(&[("a.npy", b"")])).err().unwrap().contains("no labels.csv"));
}

#[test]
fn a_model_takes_the_physics_of_its_recalibration_and_no_other() {
    let read = |name: &str, habits: &Habits| {
        let (mut header, file) = (shipped("general").header, std::fs::File::open(fixture("files").join(name)).unwrap());
        header.domain.habits = habits.clone();
        header.read(vec![(name.into(), Source::new(file).unwrap())], &Given::default()).unwrap()
    };
    let passes = |name: &str, habits: &Habits| {
        read(name, habits).checks.iter().any(|check| check.name == Departure::CHECK && check.passed)
    };
    let usual = Habits::default();
    let other = Habits::new(&[], &[&read("v4-defaults.h5", &usual).departures.unwrap()], Vec::new());
    assert!(!passes("v4-defaults.h5", &usual) && passes("v4-coeval-z8.h5", &usual));
    assert!(passes("v4-defaults.h5", &other) && !passes("v4-coeval-z8.h5", &other));
}
