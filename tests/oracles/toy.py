"""A three-parameter problem with a known likelihood: toy.py FOLDER.

A map is a Gaussian spot in white noise. It writes the sets FOLDER/train and FOLDER/test, and prints the exact
posterior's NLL on the test set, from a grid, for parameters scaled to [-1, 1].
"""

import sys
from pathlib import Path

import numpy as np

SIDE, NOISE = 36, 0.002
PRIORS = {"height": (0.001, 0.005), "position": (10.0, 26.0), "width": (2.0, 5.0)}


def spots(position, width):
    x, y = np.meshgrid(np.arange(SIDE), np.arange(SIDE))
    return np.exp(-((x - position[..., None, None]) ** 2 + (y - SIDE / 2) ** 2) / (2 * width[..., None, None] ** 2))


def write(folder, count, seed):
    random = np.random.default_rng(seed)
    labels = np.stack([random.uniform(*prior, count) for prior in PRIORS.values()], axis=1)
    maps = labels[:, 0, None, None] * spots(labels[:, 1], labels[:, 2]) + random.normal(0, NOISE, (count, SIDE, SIDE))
    folder.mkdir(parents=True, exist_ok=True)
    for i, image in enumerate(maps):
        np.save(folder / f"{i}.npy", image.astype("float32"))
    rows = [",".join([f"{i}.npy", *map(str, label)]) for i, label in enumerate(labels)]
    (folder / "labels.csv").write_text("\n".join([",".join(["file", *PRIORS]), *rows, ""]))
    return labels, maps


def exact_nll(labels, maps):
    heights, positions, widths = (low + (high - low) * (np.arange(80) + 0.5) / 80 for low, high in PRIORS.values())
    shapes = spots(*np.meshgrid(positions, widths)).reshape(-1, SIDE * SIDE)
    squares, total = (shapes**2).sum(1), 0.0
    for (height, position, width), image in zip(labels, maps, strict=True):
        grid = (heights[:, None] * (shapes @ image.ravel()) - heights[:, None] ** 2 * squares / 2) / NOISE**2
        model = height * spots(np.array(position), np.array(width))
        total += np.log(8 * np.exp(grid - (model * (image - model / 2)).sum() / NOISE**2).mean())
    return total / len(maps)


out = Path(sys.argv[1])
write(out / "train", 4000, 1)
print(f"the exact posterior's NLL is {exact_nll(*write(out / 'test', 500, 2)):.3f}")
