use spinglass::units::Kind::{self, Bernoulli, Categorical, Gaussian, Spin};
use spinglass_runner::dataset::{Dataset, Schema, SchemaOptions};

use crate::support::*;

#[track_caller]
fn assert_judged(dataset: &Dataset, kinds: &[Kind], scales: &[f32]) {
    let (schema, scaling) = Schema::infer(dataset, &SchemaOptions::default()).unwrap();
    assert_eq!(schema.units(), kinds.iter().copied().collect());
    let found = scaling.scale.to_vec1::<f32>().unwrap();
    assert_eq!(found.len(), scales.len());
    let is_near = |(found, scale): (&f32, &f32)| (found / scale - 1.0).abs() < 1e-5;
    assert!(found.iter().zip(scales).all(is_near), "{found:?}");
}

/// One picture of 4×4, which repeats these four numbers.
fn picture(numbers: [f32; 4]) -> Dataset {
    read(float_npy("1, 4, 4", &numbers.repeat(4))).unwrap()
}

#[test]
fn a_picture_is_judged_as_a_whole() {
    for (numbers, kind, scale) in [
        ([0.0, 1.0, 0.0, 0.0], Bernoulli, 1.0),
        ([1.0, 1.0, 1.0, -1.0], Spin, 1.0),
        ([0.001, 0.5, 0.002, 0.6], Bernoulli, 1.0),
        ([0.0, 1.0, 128.0, 0.0], Bernoulli, 255.0),
        ([0.0, 1.0, 127.0, 0.0], Bernoulli, 127.0),
        ([300.0; 4], Gaussian, 3.0),
    ] {
        assert_judged(&picture(numbers), &[kind; 16], &[scale; 16]);
    }
}

#[test]
fn flat_rows_are_grey_levels_only_if_they_show_that_they_are_pictures() {
    let digits = read_with(include_bytes!("../../data/digits.csv.gz"), &ignoring("65")).unwrap();
    assert_judged(&digits, &[Bernoulli; 64], &[16.0; 64]);
    let pixels = values(&digits);
    let is_grey = |rows: usize, pixel: &dyn Fn(&[f32], usize) -> f32| {
        let cells = pixels[..rows].iter().flat_map(|row| (0..64).map(|place| pixel(row, place)));
        schema_of(&read(float_npy(&format!("{rows}, 64"), &Vec::from_iter(cells))).unwrap())
            .has_grey_levels()
    };
    assert!(is_grey(20, &|row, place| row[place]) && is_grey(500, &|row, place| row[place] / 16.0));
    // The same values with no lines in them, and a smooth curve.
    for order in (0..5).map(|seed| spinglass::Key::new(seed).permutation(64)) {
        assert!(!is_grey(500, &|row, place| row[order[place] as usize]));
    }
    assert!(!is_grey(500, &|row, place| (row[20] * place as f32 + row[43] * (63 - place) as f32)
        / 1008.0));
}

#[test]
fn any_other_rows_are_judged_by_column_whether_table_or_array() {
    assert_judged(&read("1 -1\n1 1\n").unwrap(), &[Spin; 2], &[1.0; 2]);
    assert_judged(&read("0 0\n0 1\n").unwrap(), &[Bernoulli; 2], &[1.0; 2]);
    assert_judged(&read("age,height\n10,120\n90,180\n").unwrap(), &[Gaussian; 2], &[40.0, 30.0]);
    assert_judged(&read("0.001,0.4\n0.003,0.6\n").unwrap(), &[Gaussian; 2], &[0.001, 0.1]);
    let array = read(float_npy("2, 2", &[0.001, 0.4, 0.003, 0.6])).unwrap();
    assert_judged(&array, &[Gaussian; 2], &[0.001, 0.1]);
    let mixed = read("0,-1,7.5,0,1\n1,1,7.5,0,1\n").unwrap();
    let kinds = [Bernoulli, Spin, Gaussian, Gaussian, Gaussian];
    assert_judged(&mixed, &kinds, &[1.0, 1.0, 0.075, 0.01, 0.01]);
}

#[test]
fn missing_values_do_not_move_the_scaling() {
    let dataset = read("-2\nNA\n6\n").unwrap();
    let (_, scaling) = Schema::infer(&dataset, &SchemaOptions::default()).unwrap();
    assert_eq!(scaling.offset.to_vec1::<f32>().unwrap(), [2.0]);
    assert_eq!(scaling.scale.to_vec1::<f32>().unwrap(), [4.0]);
}

#[test]
fn few_whole_numbers_can_be_categories() {
    let dataset = read("snp,mass\n".to_owned() + &"2,1.5\n0,2.5\n1,9\n".repeat(5)).unwrap();
    assert!(schema_of(&dataset).summary().contains("‹visible COLUMNS=categorical›"));
    assert!(
        schema_of(&read("2,0\n0,2\n1,1\n".repeat(5)).unwrap())
            .summary()
            .contains("‹visible categorical›")
    );
    let (schema, _) = Schema::infer(&dataset, &visible("SNP=categorical")).unwrap();
    assert_eq!(schema.units(), [Categorical(3), Gaussian].into_iter().collect());
    assert_eq!(schema.column_names(), ["snp_0", "snp_1", "snp_2", "mass"]);
    assert_eq!(encoded(&schema, &dataset).unwrap()[0], [0.0, 0.0, 1.0, 1.5]);
    let unseen = encoded(&schema, &read_for(&schema, "3,1").unwrap()).unwrap();
    assert!(unseen[0][..3].iter().all(|value| value.is_nan()));
}

#[test]
fn a_kind_that_does_not_suit_is_refused() {
    let dataset = read("a,b\n0,-3\n1,2\n").unwrap();
    assert_refused(Schema::infer(&dataset, &visible("spin")), &["column `a`", "-1 and +1"]);
    assert_refused(Schema::infer(&dataset, &visible("bernoulli")), &["column `b`", "-3 to 2"]);
    assert_refused(Schema::infer(&dataset, &visible("normal")), &["`normal`", "gaussian"]);
}

#[test]
fn binarizing_takes_grey_levels_and_its_own_bits() {
    let dataset = read(npy("|u1", 'C', "1, 3", &[127, 128, 255])).unwrap();
    let options = SchemaOptions { binarize: true, ..SchemaOptions::default() };
    let (schema, scaling) = Schema::infer(&dataset, &options).unwrap();
    assert!(!schema.has_grey_levels());
    assert_eq!(scaling.scale.to_vec1::<f32>().unwrap(), [1.0; 3]);
    assert_eq!(encoded(&schema, &dataset).unwrap(), [[0.0, 1.0, 1.0]]);
    assert_eq!(encoded(&schema, &read_for(&schema, "1,0,1").unwrap()).unwrap(), [[1.0, 0.0, 1.0]]);
}

/// Model files hold this text, so it must go on being read.
#[test]
fn the_stored_form_is_fixed() {
    let stored = concat!(
        r#"{"form":"table","width":4,"header":["id","a","b","c"],"left_out":[0],"inputs":["#,
        r#"{"count":2,"type":"bit"},{"count":1,"type":"code","codes":[0.1,7.0]}]}"#
    );
    let dataset = read("id,a,b,c\n5,0,1,0.1\n2,1,0,7\n").unwrap();
    let (schema, _) = Schema::infer(&dataset, &visible("c=categorical")).unwrap();
    let with = |rule| stored.replace(r#""inputs""#, &format!(r#""missing":"{rule}","inputs""#));
    assert_eq!(serde_json::to_string(&schema).unwrap(), with("usual"));
    assert_eq!(serde_json::from_str::<Schema>(&with("usual")).unwrap(), schema);
    // Version 1 stored no rule for missing values, and keeps the one that it had.
    let old = serde_json::from_str::<Schema>(stored).unwrap();
    assert_eq!(serde_json::to_string(&old).unwrap(), with("any_case"));
}
