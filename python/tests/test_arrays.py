import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from support import DATA, assert_same_tensors, clustered_bits, quick

import spinglass

X, Y = clustered_bits()


def misaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


@pytest.mark.parametrize(
    "rows",
    [
        *(X.astype(dtype) for dtype in "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 g >f8 O".split()),
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        X[::-1].copy()[::-1],
        misaligned(X),
        X.tolist(),
    ],
)
def test_type_and_layout_change_nothing(rows):
    assert_same_tensors(quick("rbm").fit(rows), quick("rbm").fit(X))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, bool])
def test_an_array_in_c_order_is_not_copied(dtype):
    model, rows = quick("autoencoder").fit(X), np.tile(X, (200, 1)).astype(dtype)
    # NumPy reports its own allocations here.
    tracemalloc.start()
    model.transform(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes / 10


def test_masked_cells_are_missing():
    mask = np.random.default_rng(0).random(X.shape) < 0.1
    masked = np.ma.MaskedArray(X.astype(int), mask)
    assert_same_tensors(quick("rbm").fit(masked), quick("rbm").fit(np.where(mask, np.nan, X)))


def test_pictures_keep_their_shape_and_single_precision():
    pictures = np.random.default_rng(0).random((30, 4, 5), np.float32)
    model = quick("autoencoder").fit(pictures)
    again = model.reconstruct(pictures)
    assert (again.shape, again.dtype, model.n_features_in_) == ((30, 4, 5), np.float32, 20)
    decoded = model.inverse_transform(model.transform(pictures))
    np.testing.assert_allclose(decoded, again.reshape(30, 20), atol=1e-6)


def test_filling_keeps_known_cells_and_ignored_columns_exactly():
    rows = np.random.default_rng(0).normal(size=(50, 4))
    rows[3, 2] = -999
    before = rows.copy()
    filled = quick("autoencoder", ignore="2", missing=-999).fit(rows).fill(rows)
    assert np.argwhere(filled != rows).tolist() == [[3, 2]]
    assert abs(filled[3, 2]) < 4
    np.testing.assert_array_equal(rows, before)


def test_an_array_may_hold_words():
    rows = [[1.5 + row % 7, "ab"[row % 2] * 3] for row in range(40)] + [[None, np.nan]]
    model = quick("rbm").fit(rows)
    assert not hasattr(model, "feature_names_in_")
    for number, word in [model.fill(rows)[-1], *model.sample(3), *model.sample(2, given=rows[-1:])]:
        assert 1.5 <= number <= 7.5 and word in ("aaa", "bbb")


def test_a_model_of_a_table_takes_a_list_of_its_inputs_with_or_without_the_other_columns():
    model = quick("nade").fit(DATA / "plants.csv")
    row = [None, 7.0, 80.2, 15.0, "rubra", "loam", "yes"]
    (filled,) = model.fill([row]).tolist()
    assert filled[0] > 0 and filled[1:] == row[1:]
    assert model.fill([["new", *row]]).tolist() == [["new", *filled]]


def test_a_sparse_matrix_of_bits_can_be_read_as_bits():
    model = quick("rbm", visible="bernoulli").fit(sparse.coo_matrix(X))
    assert_same_tensors(model, quick("rbm").fit(X))
    np.testing.assert_array_equal(model.transform(sparse.csr_array(X)), model.transform(X))


def test_several_paths_are_stacked_and_files_are_read_as_the_parameters_say():
    np.save("first.npy", X[:100])
    np.save("rest.npy", X[100:])
    np.savetxt("turned.csv", X.T, "%d", delimiter=",")
    expected = quick("rbm").fit(X)
    assert_same_tensors(quick("rbm").fit(["first.npy", "rest.npy"]), expected)
    turned = quick("rbm", transpose=True, header=False).fit("turned.csv")
    np.testing.assert_array_equal(turned.transform("turned.csv"), expected.transform(X))


def test_an_alignment_is_sampled_as_letters():
    model = quick("boltzmann", epochs=1).fit(DATA / "family.fasta")
    letters = model.sample(2, steps=2)
    assert letters.shape == (2, model.n_features_in_)
    assert set(letters.ravel()) <= set("ACDEFGHIKLMNPQRSTVWY-")


@pytest.mark.parametrize("names", [[10, 2], ["b", "A"], [True, False], [3.0, -1.0], ["007", "1"]])
def test_classes_keep_their_type_and_order_even_through_a_file(names):
    y = np.array(names)[Y]
    model = quick("classifier", epochs=30, learning_rate=0.05).fit(X, y)
    model.save("model.safetensors")
    for each in [model, spinglass.load("model.safetensors")]:
        assert each.classes_.tolist() == sorted(names)
        assert each.score(X, y) > 0.95


def test_a_warm_start_keeps_classes_that_the_new_rows_lack():
    model = quick("classifier", warm_start=True).fit(X, np.arange(len(X)) % 3)
    assert model.fit(X, Y).classes_.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="no class for `7`"):
        model.fit(X, Y * 7)


def test_rows_may_lack_labels_and_a_class_too_rare_to_learn_is_not_kept():
    y = np.array(["even", "odd"], object)[Y]
    y[:50], y[50] = None, "lone"
    model = quick("classifier", epochs=30, learning_rate=0.05).fit(X, y)
    assert model.classes_.tolist() == ["even", "odd"]
    assert model.predict_proba(X).shape == (len(X), 2)
    assert ((model.predict(X) == "odd") == Y).mean() > 0.95
