//! Arrays that say little or nothing of themselves.

use std::path::Path;

use reionflow::formats::npy;
use reionflow::observation::{Given, Layout, Reading};

use crate::files::{File, assert_fails, assert_refused, read, try_read};
use crate::{fixture, read_array};

/// The array whose value at `[a, b, c]` is `value([a, b, c])`.
fn values([a, b, c]: [usize; 3], value: impl Fn([usize; 3]) -> f32) -> Vec<f32> {
    (0..a * b * c).map(|i| value([i / (b * c), i / c % b, i % c])).collect()
}

fn array(shape: [usize; 3], value: impl Fn([usize; 3]) -> f32) -> File {
    ("map.npy".into(), npy::write(&shape, &values(shape, value)))
}

/// A real stack, by `[x, y, redshift]`.
fn stack() -> impl Fn([usize; 3]) -> f32 {
    let (_, values) = read_array(Path::new("www/examples/paper-table-6.npy"));
    move |[x, y, z]| values[(x * 128 + y) * 20 + z]
}

/// A real box of 32³ cells at z = 6 + 2 `epoch`, by `[x, y, line of sight]`.
fn cube(epoch: usize) -> impl Fn([usize; 3]) -> f32 {
    let (_, values) = read_array(&fixture("21cmfast/paper/brightness.npy"));
    move |[x, y, z]| values[((z * 32 + x) * 32 + y) * 4 + epoch]
}

fn assumed(reading: &Reading) -> String {
    reading.observation.assumed.join("; ")
}

#[test]
fn a_stack_in_kelvin_or_backwards_is_put_right() {
    let at = stack();
    let clean = read(&[array([128, 128, 20], &at)], "");
    assert_eq!(clean.observation.layout, Layout::of_the_paper());
    assert_eq!(clean.observation.brightness_mk, values([128, 128, 20], &at));
    assert_eq!(assumed(&clean), "cells of 1.5 Mpc; brightness in mK; redshifts from 6 to 12, ascending");

    let odd = [array([20, 128, 128], |[z, x, y]| at([x, y, 19 - z]) / 1000.0)];
    let found = read(&odd, "");
    let mut pairs = found.observation.brightness_mk.iter().zip(&clean.observation.brightness_mk);
    assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-4));
    assert!(assumed(&found).contains("kelvin") && assumed(&found).contains("descending"));

    let list = |redshifts: &[f64]| redshifts.iter().map(f64::to_string).collect::<Vec<_>>().join(",");
    let mut redshifts = Layout::of_the_paper().redshifts;
    assert_refused(&odd, &format!("redshifts={}", list(&redshifts)), "reversed");
    redshifts.reverse();
    let told = read(&odd, &format!("redshifts={} unit=K", list(&redshifts)));
    assert_eq!(told.observation.brightness_mk, found.observation.brightness_mk);
    assert_fails(&odd, "redshifts=8", "the number of redshifts is 1");
    assert_fails(&odd, "redshifts=6,12", "give the redshift of every plane");
    assert_fails(&[array([128, 128, 20], &at)], "unit=K", "another unit");
    assert_fails(&[odd[0].clone(), odd[0].clone()], "", "a whole observation");
}

#[test]
fn slices_in_files_of_their_own_need_their_redshifts_in_order() {
    let at = stack();
    let files = [19, 17, 18].map(|z| array([1, 128, 128], |[_, x, y]| at([x, y, z])));
    assert_fails(&files, "", "the redshifts: one for each file, in that order; nor the size of a cell");
    assert_fails(&files, "redshifts=7,8 cell-size=1.5", "3 files need one redshift each");
    assert_refused(&files, "redshifts=11.37,12,11.68 cell-size=1.5", "reversed");
    let map = read(&files, "redshifts=12,11.37,11.68 cell-size=1.5").observation;
    assert_eq!(map.brightness_mk, values([128, 128, 3], |[x, y, z]| at([x, y, 17 + z])));
    let partly = read(&files, "redshifts=13,11.37,11.68 cell-size=1.5");
    assert!(assumed(&partly).contains("2 of the 3 files, from z = 11.37 to 11.68"));
}

#[test]
fn a_cubes_line_of_sight_is_worked_out_or_asked_for() {
    let (at, facts) = (cube(2), "redshifts=10 cell-size=1.5 slice=7");
    let turned =
        [array([32; 3], |[z, x, y]| at([x, y, z])), array([32; 3], |[x, z, y]| at([x, y, z])), array([32; 3], &at)];
    for (axis, file) in turned.iter().enumerate() {
        let reading = read(std::slice::from_ref(file), facts);
        assert!(assumed(&reading).contains(&format!("line of sight on axis {axis}")));
        assert_eq!(reading.observation.brightness_mk, values([32, 32, 1], |[x, y, _]| at([x, y, 7])));
        assert_eq!((reading.choices, reading.observation.stated.node_step), (32, Some(0.0)));
    }
    assert_refused(&turned[..1], &format!("{facts} axis=2"), "roughest along 0");

    let isotropic = [array([32; 3], |[x, y, z]| at([x, y, z]) + at([y, z, x]) + at([z, x, y]))];
    assert!(assumed(&read(&isotropic, facts)).contains("looks alike along all three"));
    assert_fails(&isotropic, "redshifts=10,10.2 cell-size=1.5", "which axis");
    let ionised = [array([32; 3], |[x, y, z]| if x + y + z < 9 { at([x, y, z]) } else { 0.0 })];
    assert_fails(&ionised, facts, "which axis of the shape [32, 32, 32] is the line of sight");
    read(&ionised, &format!("{facts} axis=2"));
}

#[test]
fn bare_boxes_must_show_one_patch() {
    let (early, late, facts) = (cube(3), array([32; 3], cube(1)), "redshifts=8,12 cell-size=1.5");
    read(&[late.clone(), array([32; 3], &early)], facts);
    let elsewhere = array([32; 3], |[x, y, z]| early([x, y, (z + 16) % 32]));
    assert_refused(&[late, elsewhere], facts, "not from one simulation");
}

#[test]
fn a_slice_along_the_line_of_sight_is_named() {
    let (at, facts) = (cube(3), "redshifts=12 cell-size=1.5");
    assert_fails(&[array([32, 1, 300], |[x, _, z]| at([x, 0, z % 32]))], facts, "sky-by-frequency");
    assert_fails(&[array([32, 1, 32], &at)], &format!("{facts} axis=2"), "sky-by-frequency");
    let tiled = |[x, _, z]: [usize; 3]| at([x % 32, x / 32 * 8 + z / 32 * 2, z % 32]);
    assert_refused(&[array([128, 1, 128], tiled)], facts, "sky-by-frequency");
    assert_fails(&[("map.npy".into(), npy::write(&[2, 8, 8, 8], &[0f32; 1024]))], facts, "one map a file");
}

#[test]
fn a_bare_lightcone_is_cropped_and_thinned() {
    // Each plane holds its own number, but for the first hundred.
    let cone = [array([140, 130, 1064], |[_, _, z]| if z < 100 { f32::NAN } else { z as f32 })];
    assert_fails(&cone, "redshifts=6,12 cell-size=1.5", "which axis");
    let reading = read(&cone, "redshifts=6,12 cell-size=1.5 axis=2");
    let map = &reading.observation;
    assert_eq!(map.layout.shape(), [128, 128, 18]);
    // astropy's Planck18 puts z = 9.158 at 0.6379 of the way from 6 to 12.
    assert!((map.layout.redshifts[8] - 9.158).abs() < 0.004 && (map.brightness_mk[8] - 0.6379 * 1063.0).abs() < 1.0);
    assert!(assumed(&reading).contains("all NaN (2)") && assumed(&reading).contains("128 × 128 of the 140 × 130"));
    assert_fails(&cone, "redshifts=6,8 cell-size=1.5 axis=2", "one cell apart");
    let holed = [array([8, 3, 8], |at| if at == [5, 1, 2] { f32::NAN } else { 1.0 })];
    assert_fails(&holed, "redshifts=9,8,7 cell-size=1.5", "the first at index [5, 1, 2]");
}

#[test]
fn raw_boxes_take_their_facts_from_their_names() {
    let cells: Vec<u8> = values([32; 3], cube(2)).into_iter().flat_map(f32::to_le_bytes).collect();
    let expected = read(&[array([32; 3], cube(2))], "redshifts=10 cell-size=1.5").observation;
    let name = "boxes/delta_T_v3_no_halos_z010.00_nf0.851158_useTs0_zetaX-1.0e+00_aveTb020.52_Pop-1_32_48Mpc";
    let named = |from: &str, to: &str| [(name.replace(from, to), cells.clone())];
    let cbin = [("box.cbin".into(), [&[32u32; 3].map(u32::to_le_bytes).concat(), &cells[..]].concat())];
    for map in [read(&named("", ""), ""), read(&cbin, "redshifts=10 cell-size=1.5")].map(|reading| reading.observation)
    {
        assert_eq!((&map.layout, &map.brightness_mk), (&expected.layout, &expected.brightness_mk));
    }
    assert_refused(&named("useTs0", "useTs1"), "", "spin-temperature");
    assert_fails(&named("delta_T_v3_no_halos", "xH_nohalos"), "", "no brightness");
    assert_fails(&named("_32_", "_64_"), "", "the name says 64");
    assert_fails(&named(name, "box"), "", "doesn't say the redshifts");
    assert_fails(&[("box.cbin".into(), cbin[0].1[..9000].into())], "", "truncated");
    assert_fails(&[("map.npy.gz".into(), b"\x1f\x8b\x08\x08 and so on".into())], "", "gzip; unpack it");
    assert!(try_read(&[], "").is_err());
}

#[test]
fn redshifts_read_alike_however_they_are_typed() {
    let read = |text: &str| {
        let mut given = Given::default();
        given.set("redshifts", text).ok().map(|()| given.redshifts)
    };
    for text in ["7,8.5,10", " 7, 8.5, 10, ", "7 8.5\t10\r\n", "7; 8.5; 10", "[ 7.   8.5 10. ]", "(7, 8.5, 1e1)"] {
        assert_eq!(read(text), Some(vec![7.0, 8.5, 10.0]), "{text}");
    }
    for text in ["", "7,5; 8,5", "7,5 8,5", "7,5, 8,5", "7,,8", "nan", "-1", "6-12"] {
        assert_eq!(read(text), None, "{text}");
    }
}
