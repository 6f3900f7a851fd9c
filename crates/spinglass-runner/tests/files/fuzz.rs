//! Mutated files must be read or refused, and never panic. `SPINGLASS_FUZZ` sets how many are tried.

use std::panic::catch_unwind;

use spinglass::Key;
use spinglass_runner::dataset::{Blanks, ReadOptions, Schema, SchemaOptions, load};

use crate::support::*;

const PIECES: &[&[u8]] = &[
    b",",
    b";",
    b"\t",
    b" ",
    b"\n",
    b"\r",
    b"\"",
    b"#",
    b":",
    b">",
    b"-",
    b".",
    b"0",
    b"1",
    b"NA",
    b"1e39",
    b"TRUE",
    b"yes",
    b"label",
    b"Total",
    b"id",
    b"99999",
    b"\0",
    b"\xff",
    b"\xc3\xa9",
    b"\xef\xbb\xbf",
    b"\xff\xfe",
    b"2024-01-01",
    b"'=",
    b"\n\n",
    b",,",
];

const BINARY_SEEDS: [&str; 8] = [
    "lz4.parquet",
    "nested.parquet",
    "parcels.parquet",
    "polars.parquet",
    "sales.xls",
    "sales.xlsx",
    "coo.npz",
    "csr.npz",
];

fn seeds() -> Vec<Vec<u8>> {
    let texts = [
        "Title\nid,a,b,kind\nx,1.5,2,cat\ny,,3,dog\nz,4,NA,cat\n",
        ";0;1\n0;1,5;yes\n1;2,5;no\n",
        "a b\n\"r 1\" 1 TRUE\n\"r 2\" 2 FALSE\n",
        "p,x\ne,x\np,y\n",
        "1 1:2 3:1 # c\n0 qid:2 2:5\n",
        ">a\nAC-w.\n>b\nXCDk.\n",
        ">ss_conf\n987\n>a\nAC-\n>b\nMkCD\n\0",
        "# STOCKHOLM 1.0\na AC.\nb MCk\n\na -W\nb DW\n//\n",
        "CLUSTAL W\n\na AC- 2\nb MCD 3\n   *\n",
        "AC-WK\nMCkDW-\n",
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 3\n2 1 1\n",
        "%%MatrixMarket matrix array real general\n2 2\n1\n.5\n-2\n3\n",
    ];
    let arrays = [
        b"\0\0\x08\x02\0\0\0\x02\0\0\0\x02abcd".to_vec(),
        npy("|u1", 'F', "2, 1, 2", b"abcd"),
        float_npy("2, 1", &[0.5, -3.0]),
    ];
    texts.map(Vec::from).into_iter().chain(arrays).collect()
}

fn mutated(seed: &[u8], key: Key) -> Vec<u8> {
    let mut content = seed.to_vec();
    for round in 0..=key.permutation(5)[0] {
        let below =
            |label: u64, len: usize| key.fold(round).fold(label).permutation(len)[0] as usize;
        let start = below(0, content.len() + 1);
        let end = (start + [0, 0, 1, 1, 3, 12][below(1, 6)]).min(content.len());
        let piece = match below(2, 4) {
            0 => Vec::new(),
            1 => content[start..end].repeat(2),
            _ => PIECES[below(3, PIECES.len())].to_vec(),
        };
        content.splice(start..end, piece);
    }
    content
}

/// The same length, since a binary file with its parts moved is refused at once.
fn overwritten(seed: &[u8], key: Key) -> Vec<u8> {
    let mut content = seed.to_vec();
    for (round, &at) in (0..=key.permutation(3)[0]).zip(&key.permutation(seed.len())) {
        content[at as usize] = key.fold(round).permutation(256)[0] as u8;
    }
    content
}

/// As training data, and as new rows for a model of `known`.
fn use_as_data(path: &str, known: &Schema) -> anyhow::Result<()> {
    let (sources, options) = ([path.to_owned()], ReadOptions::default());
    let _ = known.read(&sources, &options).and_then(|dataset| known.encode(&dataset, Blanks::Keep));
    let dataset = load(&sources, &options)?;
    let (schema, _) = Schema::infer(&dataset, &SchemaOptions::default())?;
    let own = schema.encode(&dataset, Blanks::Keep)?;
    let again = schema.encode(&schema.read(&sources, &options).expect("it trains"), Blanks::Keep);
    assert_eq!(own.to_string(), again.expect("it trains").to_string());
    assert!(!schema.summary().is_empty());
    Ok(())
}

#[test]
fn no_file_causes_a_panic_and_one_that_trains_is_read_back_the_same() {
    let trials = std::env::var("SPINGLASS_FUZZ").map_or(400, |count| count.parse().unwrap());
    let (folder, mut faults) = (Folder::new(), Vec::new());
    let saved = BINARY_SEEDS.map(|name| std::fs::read(fixture(name)).unwrap());
    let small = seeds().into_iter().map(|seed| (seed, mutated as fn(&[u8], Key) -> Vec<u8>));
    let all = small.chain(saved.into_iter().map(|seed| (seed, overwritten as _)));
    for (number, (seed, mutate)) in (0..).zip(all) {
        let known = schema_of(&read(&seed).unwrap());
        for trial in 0..trials {
            let content = mutate(&seed, Key::new(number).fold(trial));
            let path = folder.file("data", &content);
            if catch_unwind(|| use_as_data(&path, &known)).is_err() {
                faults.push(content.escape_ascii().to_string());
            }
        }
    }
    faults.sort_by_key(String::len);
    assert!(
        faults.is_empty(),
        "{} faults, such as {:#?}",
        faults.len(),
        &faults[..faults.len().min(12)]
    );
}
