//! Damaged and hostile files get an error: no panic, and no large allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::{Cursor, Write};

use reionflow::formats::npy;
use reionflow::numerics::random::{Key, Purpose};
use zip::write::SimpleFileOptions;

use crate::files::{File, file, try_read};

const MAX_ALLOCATION_BYTES: usize = 64 << 20;

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

/// Notes each thread's largest allocation.
struct Watched;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

/// The error, if there is one.
fn read(file: File, facts: &str) -> Option<String> {
    LARGEST.set(0);
    let name = file.0.clone();
    let error = try_read(&[file], facts).err();
    assert!(LARGEST.get() < MAX_ALLOCATION_BYTES, "{name}: {} bytes", LARGEST.get());
    error
}

fn damage(bytes: &mut Vec<u8>, key: Key) {
    for change in (0..=key.below(0, 4)).map(|i| key.child(i as u64)) {
        // Headers are mostly zeros and blanks, which matter less than the bytes between them.
        let mut places = (4..24).map(|i| change.below(i, bytes.len().min(1 << (7 + change.below(3, 11)))));
        let at = places.find(|&at| !b"\0 ".contains(&bytes[at])).unwrap_or(0);
        let end = bytes.len().min(at + 1 + change.below(1, 8));
        match change.below(0, 16) {
            0 => bytes.truncate(end),
            1 | 2 => bytes[at..end].fill(0xff),
            3 | 4 => bytes[at..end].fill(0),
            5 | 6 => bytes[at..end].fill(b'9'),
            7..=9 => bytes[at] = b"0123456789-.E'=/ (),"[change.below(1, 20)],
            10..=12 => bytes[at] ^= 1 << change.below(1, 8),
            _ => bytes[at] = change.bits(1) as u8,
        }
    }
}

/// `REIONFLOW_FUZZ` sets the number of cases for each file.
#[test]
fn no_damage_makes_a_reader_panic_or_allocate_much() {
    let cases = std::env::var("REIONFLOW_FUZZ").map_or(300, |text| text.parse().unwrap());
    let fixtures = "stored.npz deflated.npz chunked.h5 latest.h5 cube.fits scaled.fits sky.fits v3-cache-z8.h5 \
                    v3-lightcone.h5 v4-lightcone.h5";
    let cells: Vec<f32> = (0..192).map(|i| i as f32).collect();
    let cbin = [&[8u32, 8, 3].map(u32::to_le_bytes).concat(), bytemuck::cast_slice(&cells)].concat();
    let bare = [("map.npy".into(), npy::write(&[8, 8, 3], &cells)), ("map.cbin".into(), cbin)];
    let bare = bare.map(|file| (file, "redshifts=7,8,9 cell-size=1.5"));
    for (i, ((name, bytes), facts)) in fixtures.split(' ').map(|name| (file(name), "")).chain(bare).enumerate() {
        assert_eq!(read((name.clone(), bytes.clone()), facts), None);
        let errors = (0..cases).filter_map(|case| {
            let mut bytes = bytes.clone();
            damage(&mut bytes, Key::new(i as u64, Purpose::Samples).child(case));
            read((format!("{name}, case {case}"), bytes), facts)
        });
        assert!(errors.count() as u64 > cases / 10, "{name}");
    }
}

#[test]
fn absurd_sizes_and_zip_bombs_are_refused() {
    let npy = |shape: &str| {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n");
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat()
    };
    let npz = |header: Vec<u8>, megabytes: usize| {
        let (mut archive, zeros) = (zip::ZipWriter::new(Cursor::new(Vec::new())), vec![0; 1 << 20]);
        archive.start_file("map.npy", SimpleFileOptions::default().compression_level(Some(3))).unwrap();
        archive.write_all(&header).unwrap();
        (0..megabytes).for_each(|_| archive.write_all(&zeros).unwrap());
        archive.finish().unwrap().into_inner()
    };
    let fits = |cards: &[&str]| cards.iter().flat_map(|card| format!("{card:80}").into_bytes()).collect::<Vec<u8>>();
    let sides = ["NAXIS   = 2", "NAXIS1  = 4000000000", "NAXIS2  = 4000000000"];
    let cases = [
        (npy("(4294967296, 4294967296, 4)"), "truncated"),
        (npy(&("(".repeat(4000) + &")".repeat(4000))), "of type record"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{}".into(), "header is damaged"),
        (npz(npy("(100000, 100000, 100)"), 1), "truncated"),
        (npz(npy("(1024, 1024, 65)"), 260), "would unpack from"),
        (fits(&[&["SIMPLE  = T", "BITPIX  = -32"], &sides[..], &["END"]].concat()), "truncated"),
        (fits(&["SIMPLE  = T", "BITPIX  = -32", "NAXIS   = 999999999999", "END"]), "NAXIS999 is no count"),
        (fits(&["SIMPLE  = T", "OBJECT  = '", "CONTINUE  '", "HIERARCH A B = '"]), "no END"),
        ([1_000_000u32; 3].map(u32::to_le_bytes).concat(), "truncated"),
        (file("absurd-shape.h5").1, "a side must be 1 to 100,000"),
        (file("absurd-chunks.h5").1, "chunks are over 256 MiB"),
    ];
    for (bytes, cause) in cases {
        let message = read(("hostile".into(), bytes), "redshifts=8 cell-size=1.5").unwrap_or_default();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
