//! Tables from memory.

use spinglass_runner::dataset::ReadOptions;
use spinglass_runner::{Column, Family, Options, Table, Usage, train};

use crate::support::*;

#[test]
fn filled_columns_keep_every_known_cell_and_every_other_column() {
    let given = mixed_columns();
    let filled =
        trained(Family::Rbm, &mixed_table()).fill(&mixed_table()).unwrap().columns().unwrap();
    assert_eq!(filled.len(), given.len());
    for ((name, before), (same_name, after)) in given.iter().zip(&filled) {
        assert_eq!(name, same_name);
        match (before, after) {
            (Column::Numbers(before), Column::Numbers(after)) => {
                assert!(
                    before.iter().zip(after).all(|(a, b)| a == b || (a.is_nan() && b.is_finite()))
                );
            }
            (Column::Words(before), Column::Words(after)) => {
                assert!(
                    before.iter().zip(after).all(|(a, b)| b.is_some() && (a.is_none() || a == b))
                );
            }
            _ => panic!("{name} changed its type"),
        }
    }
}

#[test]
fn a_column_with_nothing_known_is_filled_with_words_whatever_its_type() {
    let mut columns = mixed_columns();
    columns[3].1 = Column::Numbers(vec![f64::NAN; ROWS]);
    let filled = trained(Family::Rbm, &mixed_table()).fill(&Table::from_columns(columns).unwrap());
    let Column::Words(sizes) = filled.unwrap().columns().unwrap().remove(3).1 else { panic!() };
    assert!(sizes.iter().all(|size| matches!(size.as_deref(), Some("large" | "small"))));
}

#[test]
fn labels_and_weights_may_be_columns_or_lists() {
    let (labels, weights) =
        ((0..ROWS).map(|row| row % 3), (0..ROWS).map(|row| (1 + row % 2) as f32));
    let mut columns = mixed_columns();
    columns.push(("class".into(), Column::Numbers(labels.clone().map(|it| it as f64).collect())));
    columns.push(("count".into(), Column::Numbers(weights.clone().map(f64::from).collect())));
    let named = ReadOptions {
        labels: Some("class".into()),
        weights: Some("count".into()),
        ..Default::default()
    };
    let by_name =
        trained(Family::Classifier, &Table::from_columns(columns).unwrap().with_options(named));
    let by_list =
        trained(Family::Classifier, &mixed_table().with_labels(labels).with_weights(weights));
    assert!(tensors(&by_name) == tensors(&by_list));
    assert_eq!(by_name.metadata().classes, ["0", "1", "2"]);
}

#[test]
fn a_sparse_matrix_keeps_columns_that_no_row_uses() {
    let table = Table::from_csr(&[0, 2, 3, 5], &[1, 2, 2, 1, 3], &[1u8, 2, 4, 1, 1], 6).unwrap();
    let model = trained(Family::Autoencoder, &table);
    assert_eq!(model.reconstruct(&table).unwrap().shape(), [3, 6]);
    let narrower = Table::from_csr(&[0, 1], &[1], &[1u8], 5).unwrap();
    assert_refused(model.encode(&narrower), "5 columns where the training data has 6");
}

#[test]
fn parts_that_do_not_fit_together_are_refused() {
    let numbers = |len| Column::Numbers(vec![1.5; len]);
    assert_refused(Table::from_columns([("a", numbers(3)), ("b", numbers(2))]), "`b` has 2 rows");
    assert_refused(Table::from_columns([("a", numbers(0))]), "no rows");
    assert_refused(Table::from_columns(Vec::<(String, _)>::new()), "no rows");
    assert_refused(Table::from_array(vec![0f32; 5], &[2, 3]), "5 values");
    assert_refused(Table::from_array(vec![0f32; 0], &[0, 3]), "empty");
    assert_refused(Table::from_array(vec![0f32; 1], &[]), "single number");
    assert_refused(Table::from_csr(&[0, 2, 1], &[0], &[1f32], 3), "row pointers");
    assert_refused(Table::from_csr::<f32>(&[], &[], &[], 3), "row pointers");
    assert_refused(Table::from_csr(&[0, 1], &[3], &[1f32], 3), "column indices");
    assert_refused(Table::from_csr(&[0, 1], &[0, 1], &[1f32], 3), "2 indices for 1");

    let options = brief(Family::Rbm);
    assert_refused(train(&bit_table().with_labels([1, 2]), &options, &()), "2 labels for 240 rows");
    assert_refused(train(&bit_table().with_weights([1.0]), &options, &()), "1 weight for 240 rows");
    assert_refused(train(&bit_table().with_row_names(["a"]), &options, &()), "1 row name for");
    let infinite = Table::from_columns([("a", Column::Numbers(vec![0.5, f64::INFINITY]))]).unwrap();
    assert_refused(train(&infinite, &options, &()), "row 2, column `a`");
}

#[test]
fn options_that_cannot_work_are_usage_errors_which_name_them() {
    let rbm = || Options::new(Family::Rbm);
    for (options, phrase) in [
        (Options { batch_size: Some(0), ..rbm() }, "‹batch_size›"),
        (Options { learning_rate: Some(f32::NAN), ..rbm() }, "‹learning_rate›"),
        (Options { holdout: Some(1.0), ..rbm() }, "‹holdout›"),
        (Options { hidden: Some(Vec::new()), ..Options::new(Family::Dbn) }, "‹hidden›"),
        (Options { visible: vec!["poisson".into()], ..rbm() }, "‹visible›"),
        (Options { jitter: true, ..rbm() }, "‹jitter› does not apply to an rbm"),
    ] {
        let error = train(&bit_table(), &options, &()).unwrap_err();
        assert!(error.is::<Usage>() && error.to_string().contains(phrase), "{error}");
    }
}
