#!/usr/bin/env python3
"""Reproduces the experiments of Hinton and Salakhutdinov (2006), each beside its baseline.

    paper.py mnist [TRAIN TEST]              images; the built-in ones by default
    paper.py curves
    paper.py faces OLIVETTI.npz              `images`, 400x64x64, ten of each person in turn
    paper.py newsgroups TRAIN TEST           svmlight counts
    paper.py classifier [TRAIN TRAIN_LABELS TEST TEST_LABELS]
    paper.py maps TRAIN TEST OUT.html        two-dimensional codes of images or documents

Flags after `--` go to `spinglass train`, written as --flag=value. Needs numpy.
"""

import gzip
import itertools
from pathlib import Path

import numpy as np
from desk import Desk, run_one_of


def pca_error(train: np.ndarray, test: np.ndarray, components: int) -> float:
    mean = train.mean(0)
    directions = np.linalg.eigh((train - mean).T @ (train - mean))[1][:, -components:]
    misses = (test - mean) - (test - mean) @ directions @ directions.T
    return float(np.square(misses, dtype=np.float64).sum(1).mean())


def mnist(desk: Desk, train: str = "mnist", test: str = "mnist:test") -> None:
    took = desk.train("autoencoder", train, "--hidden=1000,500,250,30")
    print(f"error {desk.evaluate(test)['squared_error']:.3f}; {took}")


def curves(desk: Desk) -> None:
    desk.run("data", "curves", "--out", desk.folder)
    train, test = (np.load(desk.folder / f"curves-{it}.npy") / 255 for it in ["train", "test"])
    took = desk.train("autoencoder", "curves", "--hidden=400,200,100,50,25,6", "--recipe=best")
    ours, pca = desk.evaluate("curves:test")["squared_error"], pca_error(train, test, 18)
    print(f"error {ours:.3f}, which is {ours / pca:.3f} of PCA-18's {pca:.2f}; {took}")


def turned_faces(images: np.ndarray) -> np.ndarray:
    """414 versions of each face: turned up to 90 degrees, scaled by 1.4 to 1.8, and 25x25."""
    grid = np.indices((25, 25)).reshape(2, -1) / 24 - 0.5
    versions = []
    for angle, zoom in itertools.product(np.linspace(-90, 90, 46), np.linspace(1.4, 1.8, 9)):
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        places = np.clip(31.5 + 63 / zoom * np.array([[cos, -sin], [sin, cos]]) @ grid, 0, 62.999)
        (y, x), (down, right) = places.astype(int), (places % 1).astype(np.float32)
        top, bottom = (
            images[:, r, x] * (1 - right) + images[:, r, x + 1] * right for r in [y, y + 1]
        )
        versions.append(top * (1 - down) + bottom * down)
    return np.concatenate(versions)


def faces(desk: Desk, olivetti: str) -> None:
    images = np.load(olivetti)["images"].astype(np.float32)
    split = len(images) * 3 // 4
    train, test = turned_faces(images[:split]), turned_faces(images[split:])
    mean, spread = train.mean(0, dtype=np.float64), train.std(0, dtype=np.float64)
    train, test = (((rows - mean) / spread).astype(np.float32) for rows in [train, test])
    # A longer run learns these 30 people by heart, which held-out rows of them cannot show.
    took = desk.train("autoencoder", desk.save(train), "--hidden=2000,1000,500,30", "--epochs=2")
    ours, pca = desk.evaluate(desk.save(test))["squared_error"], pca_error(train, test, 30)
    print(f"error {ours:.1f}, which is {1 - ours / pca:.1%} under PCA-30's {pca:.1f}; {took}")


def read_svmlight(path: str, words: int = 2000) -> tuple[np.ndarray, np.ndarray]:
    with gzip.open(path, "rt") if path.endswith(".gz") else open(path) as file:
        lines = [line.split() for line in file]
    counts = np.zeros((len(lines), words + 1), np.float32)
    for row, (_, *entries) in zip(counts, lines, strict=True):
        for index, count in (entry.split(":") for entry in entries):
            row[int(index)] = float(count)
    return counts, np.array([line[0] for line in lines])


def precisions(codes: np.ndarray, labels: np.ndarray) -> str:
    directions = codes / np.linalg.norm(codes, axis=1, keepdims=True)
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, -2)
    hits = labels[np.argsort(-cosines)[:, :127]] == labels[:, None]
    return f"{hits[:, 0].mean():.3f} at 1 and {hits.mean():.3f} at 127"


def newsgroups(desk: Desk, train: str, test: str) -> None:
    took = desk.train("autoencoder", train, "--hidden=500,250,125,10")
    ours = desk.evaluate(test)
    print(f"{ours['precision_at_1']:.3f} at 1 and {ours['precision_at_127']:.3f} at 127; {took}")
    logs, (counts, labels) = np.log1p(read_svmlight(train)[0]), read_svmlight(test)
    topics = np.linalg.eigh(logs.T @ logs)[1][:, -10:]
    print(f"LSA-10: {precisions(np.log1p(counts) @ topics, labels)}")


def classifier(desk: Desk, *files: str) -> None:
    train, test = ["mnist"], ["mnist:test"]
    if files:
        train, test = [files[0], f"--labels={files[1]}"], [files[2], f"--labels={files[3]}"]
    took = desk.train("classifier", *train, "--hidden=500,500,2000")
    print(f"{desk.evaluate(*test)['error_rate']:.2%} wrong; {took}")


def maps(desk: Desk, train: str, test: str, out: str) -> None:
    sizes = "500,250,125,2" if ".svm" in Path(train).name else "1000,500,250,2"
    took = desk.train("autoencoder", train, f"--hidden={sizes}")
    desk.run("report", desk.model, test, "--out", out)
    print(f"{out} has the map; {took}")


if __name__ == "__main__":
    run_one_of([mnist, curves, faces, newsgroups, classifier, maps], __doc__)
