//! Users' files, as their real writers wrote them.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hdf5_pure::AttrValue;
use reionflow::cosmology::Version;
use reionflow::formats::Source;
use reionflow::observation::{Given, Reading, Stated, Window};
use reionflow::parameters::Parameter;

use crate::{fixture, read_json};

const WINDOW: Window = Window { cells: 128, slices: 20, redshifts: [6.0, 12.0] };

pub type File = (String, Vec<u8>);

pub fn file(name: &str) -> File {
    (name.into(), std::fs::read(fixture("files").join(name)).unwrap())
}

/// `facts` is a list such as `unit=K slice=2`.
pub fn read_sources(files: Vec<(String, Source)>, facts: &str) -> Result<Reading, String> {
    let (mut given, mut parameters) = (Given::default(), Parameter::of_the_paper());
    for (name, text) in facts.split_whitespace().map(|fact| fact.split_once('=').unwrap()) {
        given.set(name, text).unwrap();
    }
    parameters[0].prior = [0.6, 0.9];
    Reading::new(files, &given, &WINDOW, &parameters).map_err(|error| error.to_string())
}

pub fn try_read(files: &[File], facts: &str) -> Result<Reading, String> {
    let source = |(name, bytes): &File| (name.clone(), Source::new(Cursor::new(bytes.clone())).unwrap());
    read_sources(files.iter().map(source).collect(), facts)
}

pub fn refusals(reading: &Reading) -> String {
    reading.checks.iter().filter(|check| !check.passed).map(|check| check.detail.as_str()).collect()
}

/// Files that must pass every check.
#[track_caller]
pub fn read(files: &[File], facts: &str) -> Reading {
    let reading = try_read(files, facts).unwrap();
    assert_eq!(refusals(&reading), "", "{}", reading.name);
    reading
}

#[track_caller]
pub fn assert_fails(files: &[File], facts: &str, cause: &str) {
    let message = try_read(files, facts).err().unwrap_or_default();
    assert!(message.contains(cause), "{facts}: {message}");
}

#[track_caller]
pub fn assert_refused(files: &[File], facts: &str, cause: &str) {
    let reading = try_read(files, facts).unwrap();
    assert!(refusals(&reading).contains(cause), "{facts}: {:?}", reading.checks);
}

/// A fixture with attributes set, each given by its path.
fn edited(name: &str, changes: &[(&str, AttrValue)]) -> File {
    let copy = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&copy, file(name).1).unwrap();
    let hdf5 = hdf5_pure::File::open_rw(&copy).unwrap();
    for (path, value) in changes {
        let (group, name) =
            path.rsplit_once('/').map_or((hdf5.root(), *path), |(group, name)| (hdf5.group(group).unwrap(), name));
        group.set_attr(name, value.clone()).unwrap();
    }
    hdf5.commit().unwrap();
    hdf5.close().unwrap();
    (name.into(), std::fs::read(copy).unwrap())
}

#[test]
fn every_container_gives_the_same_map_with_its_own_facts() {
    // In the files the redshift descends.
    let ramp = (0..8 * 8 * 3).map(|i| (i / 24) as f32 + (i / 3 % 8) as f32 / 8.0 + 10.0 * (2 - i % 3) as f32);
    for name in ["stored.npz", "extended.npz", "deflated.npz", "chunked.h5", "latest.h5", "cube.fits", "scaled.fits"] {
        let map = try_read(&[file(name)], "").unwrap().observation;
        assert_eq!((map.layout.shape(), map.layout.cell_mpc), ([8, 8, 3], 2.0), "{name}");
        let mut redshifts = map.layout.redshifts.iter().zip([7.35533, 7.87754, 8.46937]);
        assert!(redshifts.all(|(found, expected)| (found - expected).abs() < 1e-5), "{name}");
        assert!(map.brightness_mk.iter().zip(ramp.clone()).all(|(a, b)| (a - b).abs() < 1e-4), "{name}");
        assert!(!map.assumed.concat().contains("brightness in"), "{name}");
    }
    let other = try_read(&[file("deflated.npz")], "dataset=xH").unwrap().observation;
    assert!((other.brightness_mk[0] - 1000.0 * 20.0 / 99.0).abs() < 1e-4);
    assert_fails(&[file("deflated.npz")], "dataset=density", "the file holds dT, xH");
}

#[test]
fn a_pixel_on_the_sky_becomes_a_length() {
    // astropy's Planck18 puts z = 7.8775 at 9095.6 Mpc.
    let cell_mpc = |facts| try_read(&[file("sky.fits")], facts).unwrap().observation.layout.cell_mpc;
    assert!((cell_mpc("") - 9095.6 * 0.01f64.to_radians()).abs() < 1e-3);
    assert_eq!(cell_mpc("cell-size=1.5"), 1.5);
    let with = |from: &str, to: &str| {
        let (name, mut bytes) = file("sky.fits");
        let at = bytes.windows(from.len()).position(|bytes| bytes == from.as_bytes()).unwrap();
        bytes[at..at + to.len()].copy_from_slice(to.as_bytes());
        [(name, bytes)]
    };
    assert_fails(&with("'K       '", "'JY/BEAM '"), "", "the unit is JY/BEAM");
    assert_fails(&with("-0.01", "-0.02"), "", "not square");
    assert_fails(&with("'FREQ    '", "'FREQ-LOG'"), "", "doesn't say the redshifts");
    assert_refused(&with("CRPIX3", "BMAJ  "), "", "beam");
}

#[test]
fn coeval_boxes_give_one_plane_each_with_their_settings() {
    let files = ["v3-coeval-z10.h5", "v3-coeval-z7.h5", "v3-coeval-z8.h5"].map(file);
    let Reading { observation: map, truth, choices, .. } = read(&files, "slice=1");
    assert_eq!((&map.layout.redshifts, map.layout.cell_mpc, choices), (&vec![7.0, 8.0, 10.0], 1.5, 2));
    let whole = hdf5_pure::File::from_bytes(files[0].1.clone()).unwrap();
    let whole = whole.dataset("BrightnessTemp/brightness_temp").unwrap().read_f32().unwrap();
    assert!(map.slice(2).eq(whole.into_iter().skip(1).step_by(2)));
    assert_eq!(truth.unwrap().iter().map(|&x| x as f32).collect::<Vec<_>>(), [0.8102, 0.30964145, 30.0, 4.69897]);
    let stated = |map: &Stated| map.numbers().map(|number| number.unwrap() as f32);
    assert_eq!(stated(&map.stated), [0.6766, 0.02242, 0.9665, 3.0, 1.0, 2.0, 0.0]);

    // This one has no SIGMA_8 and no BOX_LEN.
    let v4 = read(&[file("v4-coeval-z8.h5")], "");
    assert_eq!(stated(&v4.observation.stated), [0.6766, 0.02242, 0.9665, 4.0, 0.0, 2.0, 0.0]);
    assert_eq!((v4.truth.unwrap()[0], v4.observation.layout.cell_mpc), (0.8102, 1.5));
    assert_eq!(v4.observation.layout.redshifts, [8.0]);

    let cache = read(&[file("v3-cache-z8.h5")], "slice=1").observation;
    assert!(cache.slice(0).take(8).eq(map.slice(1).take(8)) && cache.stated == map.stated);
    assert_fails(&files, "slice=2", "the last is 1");
    let no_factor = edited("v3-coeval-z8.h5", &[("flag_options/APPLY_RSDS", AttrValue::I8(0))]);
    assert_eq!(read(&[no_factor], "").observation.stated.gradient, Some(false));
}

#[test]
fn a_lightcones_planes_have_astropys_redshifts() {
    #[derive(serde::Deserialize)]
    struct Planes {
        redshifts: Vec<f64>,
        cells: Vec<f32>,
    }
    for (name, version, step) in [("v3-lightcone", Version::V3, 0.02), ("v4-lightcone", Version::V4, 0.03)] {
        let planes: Planes = read_json(&fixture(format!("files/{name}.json")));
        for slice in [0, 5] {
            let map = read(&[file(&format!("{name}.h5"))], &format!("slice={slice}")).observation;
            let redshifts = &map.layout.redshifts;
            assert_eq!(redshifts.len(), if slice == 0 { 4 } else { 3 });
            assert!((redshifts[0] - planes.redshifts[slice]).abs() < 1e-3);
            for (z, cell) in redshifts.iter().zip(&map.brightness_mk) {
                let plane = planes.redshifts.iter().position(|exact| (exact - z).abs() < 1e-3).unwrap();
                assert_eq!(*cell, planes.cells[plane], "{name} at {z}");
            }
            assert!(redshifts.windows(2).all(|pair| (pair[1] - pair[0] - 1.0 / 3.0).abs() < 0.01), "{redshifts:?}");
            let Stated { gradient, node_step, .. } = map.stated;
            assert_eq!((map.stated.version, gradient, node_step), (Some(version), Some(true), Some(step)));
        }
    }
    // A checkpoint has only its far planes, and may not have the gradient factor yet.
    let marks = [("last_completed_lcidx", 100), ("last_completed_node", 3), ("highz_buffer_pixels", 10)];
    let map =
        read(&[edited("v4-lightcone.h5", &marks.map(|(name, value)| (name, AttrValue::I64(value))))], "").observation;
    let planes: Planes = read_json(&fixture("files/v4-lightcone.json"));
    let ends = [planes.redshifts[100], planes.redshifts[planes.redshifts.len() - 11]];
    assert!(map.layout.redshifts.iter().zip(ends).all(|(z, end)| (z - end).abs() < 1e-3));
    assert_eq!((map.layout.redshifts.len(), map.stated.gradient), (2, None));
}

#[test]
fn other_physics_is_refused_with_the_setting_to_change() {
    let defaults = try_read(&[file("v4-defaults.h5")], "").unwrap();
    let causes = "SOURCE_MODEL is CHMF-SAMPLER and must be CONST-ION-EFF; M_MIN_in_Mass is True and must be False; \
                  HII_FILTER is spherical-tophat and must be sharp-k";
    assert!(refusals(&defaults).contains(causes) && defaults.truth.is_none(), "{}", refusals(&defaults));
    let cases = [
        ("flag_options/USE_TS_FLUCT", AttrValue::I8(1), "USE_TS_FLUCT is True and must be False"),
        ("flag_options/INHOMO_RECO", AttrValue::I8(1), "INHOMO_RECO"),
        ("astro_params/R_BUBBLE_MAX", AttrValue::F64(50.0), "R_BUBBLE_MAX is 50 and must be 15"),
        ("user_params/HMF", AttrValue::String("PS".into()), "HMF is PS and must be ST"),
        ("_globals/HII_FILTER", AttrValue::I64(0), "HII_FILTER is 0 and must be 1"),
        ("flag_options/USE_NEW_PHYSICS", AttrValue::I8(0), "USE_NEW_PHYSICS is 0, and its effect is unknown"),
        ("astro_params/HII_EFF_FACTOR", AttrValue::F64(200.0), "zeta is 200, where the prior is 10 to 100"),
    ];
    for (path, value, cause) in cases {
        assert_refused(&[edited("v3-coeval-z8.h5", &[(path, value)])], "", cause);
    }
    let harmless = [("astro_params/L_X", AttrValue::F64(42.0)), ("user_params/HMF", AttrValue::String("ST".into()))];
    read(&[file("v3-coeval-z7.h5"), edited("v3-coeval-z8.h5", &harmless)], "");
    let heated = edited("v3-coeval-z8.h5", &[("flag_options/USE_TS_FLUCT", AttrValue::I8(1))]);
    assert_refused(&[file("v3-coeval-z7.h5"), heated], "", "USE_TS_FLUCT");
}

#[test]
fn files_must_be_of_one_simulation_and_agree_with_their_user() {
    let (z7, z8) = (file("v3-coeval-z7.h5"), |path, value| edited("v3-coeval-z8.h5", &[(path, value)]));
    let others = [
        (z8("random_seed", AttrValue::I64(2)), "random_seed is 1 in v3-coeval-z7.h5 and 2 in v3-coeval-z8.h5"),
        (z8("astro_params/HII_EFF_FACTOR", AttrValue::F64(31.0)), "zeta is 30 in"),
        (z8("user_params/BOX_LEN", AttrValue::F64(100.0)), "the cell size is 1.5 in"),
        (file("v4-coeval-z8.h5"), "version is 3 in"),
    ];
    for (other, cause) in others {
        assert_refused(&[z7.clone(), other], "", cause);
    }
    assert_fails(&[z7.clone(), z7.clone()], "", "two slices are at redshift 7");
    assert_fails(&[z7.clone(), file("v3-lightcone.h5")], "", "v3-lightcone.h5: a stack or a lightcone is a whole");

    let z7 = [z7];
    read(&z7, "redshifts=7 cell-size=1.5 unit=mK axis=2 version=3 gradient=on h=0.677");
    for facts in ["redshifts=8", "cell-size=2", "unit=K", "axis=0", "version=4", "gradient=off", "h=0.7"] {
        assert_fails(&z7, facts, "in the file, but");
    }
}

/// A file that goes on in zeros to 8 GB, and counts the bytes read.
struct Padded(Cursor<Vec<u8>>, Arc<AtomicUsize>);

impl Read for Padded {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let end = self.0.position() + out.len() as u64;
        self.0.by_ref().chain(io::repeat(0)).read_exact(out)?;
        self.0.set_position(end);
        self.1.fetch_add(out.len(), Ordering::Relaxed);
        Ok(out.len())
    }
}

impl Seek for Padded {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(if to == SeekFrom::End(0) { SeekFrom::Start(8_000_000_012) } else { to })
    }
}

#[test]
fn only_the_bytes_that_are_needed_are_read() {
    let cbin = [1000u32, 1000, 2000].map(u32::to_le_bytes).concat();
    for (start, facts, most) in
        [(file("v3-coeval-z8.h5").1, "", 1 << 18), (cbin, "redshifts=6,12 cell-size=0.8", 1 << 28)]
    {
        let count = Arc::new(AtomicUsize::new(0));
        let source = Source::new(Padded(Cursor::new(start), count.clone())).unwrap();
        assert!(read_sources(vec![("large".into(), source)], facts).unwrap().observation.layout.cells >= 64);
        assert!(count.load(Ordering::Relaxed) < most, "{count:?}");
    }
}
