//! What a fitted model answers.

use candle_core::Device;
use spinglass_runner::{
    Column, EvalOptions, Family, Fitted, Options, Results, Table, Usage, train,
};

use crate::support::*;

/// The result of each job, or `None` for one that the family lacks.
fn answers(model: &Fitted, table: &Table) -> Vec<Option<String>> {
    let jobs = [
        model.encode(table),
        model.reconstruct(table),
        model.score(table),
        model.fill(table),
        model.predict(table),
        model.neighbours(table, 2),
        model.sample(5),
        model.sample_given(table, 1),
    ];
    let answer = |job: anyhow::Result<Results>| {
        job.inspect_err(|error| assert!(error.is::<Usage>(), "{error}"))
            .ok()
            .map(|it| it.to_csv().unwrap())
    };
    jobs.into_iter().map(answer).collect()
}

#[test]
fn a_model_answers_alike_before_and_after_it_is_saved() {
    let of_bits = Family::ALL.iter().map(|&family| (family, bit_table()));
    let of_mixed = [Family::Rbm, Family::Dbn].map(|family| (family, mixed_table()));
    for (family, table) in of_bits.chain(of_mixed) {
        let fresh = trained(family, &table);
        let opened = Fitted::from_bytes(&fresh.to_bytes().unwrap(), &Device::Cpu).unwrap();
        let given = answers(&fresh, &table);
        assert!(given.iter().flatten().count() >= 3, "{family}");
        assert!(given == answers(&opened, &table), "{family}");
        assert!(opened.checkpoint().is_intact());
    }
}

#[test]
fn samples_and_likelihoods_are_in_the_tables_own_units() {
    let in_units = |factor: f64| {
        let mut columns = mixed_columns();
        let Column::Numbers(masses) = &mut columns[1].1 else { panic!() };
        masses.iter_mut().for_each(|mass| *mass *= factor);
        let table = Table::from_columns(columns).unwrap();
        let model =
            train(&table, &Options { epochs: Some(50), ..brief(Family::Rbm) }, &()).unwrap();
        let options = EvalOptions { samples: 0, ..EvalOptions::default() };
        let likelihood = model.evaluate(&table, &options).unwrap().get("log_likelihood").unwrap();
        let drawn = model.sample(400).unwrap().values().unwrap();
        (drawn.iter().step_by(3).sum::<f64>() / 400.0, likelihood)
    };
    let ((grams, dense), (small_units, sparse)) = (in_units(1.0), in_units(1000.0));
    assert!((grams - 500.0).abs() < 15.0 && (small_units / grams - 1000.0).abs() < 1.0);
    // The mass is known in nine rows of ten.
    assert!((dense - sparse - 0.9 * 1000f64.ln()).abs() < 0.01, "{dense} {sparse}");
}

#[test]
fn codes_in_memory_decode_to_the_reconstruction() {
    let (table, model) = (bit_table(), trained(Family::Autoencoder, &bit_table()));
    let codes = model.encode(&table).unwrap();
    let shape = codes.shape();
    let codes = Table::from_array(codes.values().unwrap(), &shape).unwrap();
    let decoded = model.decode(&codes).unwrap().values().unwrap();
    assert_eq!(decoded, model.reconstruct(&table).unwrap().values().unwrap());
}

#[test]
fn labels_are_words_in_columns_and_numbers_in_arrays() {
    let table = bit_table().with_labels(bits().chunks(8).map(|row| 10 + 10 * row[0]));
    let model = trained(Family::Classifier, &table);
    let numbers = model.predict(&table).unwrap().values().unwrap();
    assert!(numbers.iter().all(|label| [10.0, 20.0].contains(label)));
    let words = Column::Words(numbers.iter().map(|label| Some(label.to_string())).collect());
    assert_eq!(model.predict(&table).unwrap().columns().unwrap(), [("label".into(), words)]);
}

#[test]
fn the_seed_decides_the_samples() {
    let model = trained(Family::Rbm, &bit_table());
    let drawn = |seed| model.with_seed(seed).sample(20).unwrap().values().unwrap();
    assert!(drawn(1) == drawn(1) && drawn(1) != drawn(2));
}
