use std::io::{Cursor, Write};
use std::path::PathBuf;

use candle_core::DType;
use spinglass_runner::Table;
use spinglass_runner::dataset::{Blanks, ReadOptions, load};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::*;

const BITS: [u8; 8] = [1, 1, 0, 1, 0, 0, 1, 0];

fn idx(element: u8, shape: &[u32], data: &[u8]) -> Vec<u8> {
    let sizes: Vec<u8> = shape.iter().flat_map(|size| size.to_be_bytes()).collect();
    [&[0, 0, element, shape.len() as u8], &sizes[..], data].concat()
}

#[test]
fn every_type_and_layout_gives_the_same_table() {
    let expected = read(float_npy("2, 4", &BITS.map(f32::from))).unwrap();
    assert_eq!(values(&expected), [[1.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 0.0]]);
    let files = [
        npy("|i1", 'C', "2, 4", &BITS),
        npy("|u1", 'C', "2L, 4L", &BITS),
        npy("|b1", 'C', "2, 4", &BITS),
        npy("|u1", 'C', "2, 2, 2", &BITS),
        npy("|u1", 'F', "2, 4", &[1, 0, 1, 0, 0, 1, 1, 0]),
        npy("|i1", 'F', "2, 2, 2", &[1, 0, 0, 1, 1, 0, 1, 0]),
        npy("<i8", 'C', "2, 4", &BITS.map(|bit| i64::from(bit).to_le_bytes()).concat()),
        npy(">u2", 'C', "2, 4", &BITS.map(|bit| [0, bit]).concat()),
        npy("<f2", 'C', "2, 4", &BITS.map(|bit| [0, 0x3c * bit]).concat()),
        npy(">f8", 'C', "2, 4", &BITS.map(|bit| f64::from(bit).to_be_bytes()).concat()),
        idx(0x08, &[2, 2, 2], &BITS),
        idx(0x0d, &[2, 4], &BITS.map(|bit| f32::from(bit).to_be_bytes()).concat()),
    ];
    for (index, file) in files.iter().enumerate() {
        assert_eq!(read(file).unwrap().fingerprint(), expected.fingerprint(), "file {index}");
        assert_eq!(read(gzip(file)).unwrap().fingerprint(), expected.fingerprint(), "file {index}");
    }
}

#[test]
fn damaged_arrays_are_refused() {
    assert_refused(read(npy("|u1", 'C', "3, 4", &BITS)), &["8 of 12", "cut short"]);
    assert_refused(read(npy("<f4", 'C', "3, 4", &BITS)), &["2 of 12", "cut short"]);
    assert_refused(read(npy("<f4", 'C', "1000000000000, 4", &BITS)), &["1000000000000 rows"]);
    assert_refused(read(idx(0x08, &[u32::MAX; 4], &BITS)), &["damaged"]);
    assert_refused(read(idx(0x08, &[1, 4], &BITS)), &["more than its header"]);
    assert_refused(read(&npy("|u1", 'C', "2, 4", &BITS)[..20]), &["cut short"]);
    assert_refused(read(npy("|u1", 'C', "0, 4", &[])), &["empty"]);
    assert_refused(read(npy("<U1", 'C', "2,", &BITS)), &["astype"]);
    assert_refused(
        read(float_npy("1, 2", &[0.0, f32::INFINITY])),
        &["row 1, column 2", "infinite"],
    );
}

#[test]
fn an_archive_gives_the_named_or_the_only_matrix() {
    let folder = Folder::new();
    let archive = |arrays: &[(&str, &str)]| {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, shape) in arrays {
            zip.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
            zip.write_all(&npy("|u1", 'C', shape, &BITS)).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    assert_eq!(read(gzip(archive(&[("labels", "8,"), ("images", "2, 4")]))).unwrap().rows(), 2);
    let path = folder.file("two.npz", archive(&[("a", "2, 4"), ("b", "4, 2")]));
    let pick = |suffix| load(&[format!("{path}{suffix}")], &ReadOptions::default());
    assert_eq!(pick(":b").unwrap().rows(), 4);
    assert_refused(pick(""), &["`a`, `b`", "FILE.npz:NAME"]);
    assert_refused(pick(":c"), &["no array `c`"]);
    assert_eq!(Table::read(format!("{path}:b")).unwrap().files(), [PathBuf::from(path)]);
}

#[test]
fn digits_are_built_in_and_stay_bytes() {
    for (source, rows) in [("digits", 1498), ("digits:test", 299)] {
        let dataset = load(&[source.into()], &ReadOptions::default()).unwrap();
        let pixels = schema_of(&dataset).encode(&dataset, Blanks::Refuse).unwrap();
        assert_eq!((pixels.dims(), pixels.dtype()), (&[rows, 64][..], DType::U8));
        assert!(Table::read(source).unwrap().files().is_empty());
    }
}
