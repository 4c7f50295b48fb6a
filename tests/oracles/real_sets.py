"""Make labelled test sets with 21cmFAST itself: 3.3.1 or 4.1.1, whichever this Python has.

    python tests/oracles/real_sets.py coevals OUT_DIR FIRST_BOX LAST_BOX [--cells 64]
    python tests/oracles/real_sets.py lightcones OUT_DIR FIRST_BOX LAST_BOX [--cells 64]

Each box has its own seed, and its own draw from the general model's prior and settings. A coeval box gives four
stacks for each of two source models; a lightcone gives four stacks of planes evenly spaced in redshift. Each version
keeps its default for the velocity-gradient factor. Boxes that OUT_DIR/labels.csv already lists are skipped.
"""

import argparse
import csv
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import py21cmfast as p21

VERSION = int(p21.__version__[0])
REDSHIFTS = np.linspace(6, 12, 20)
NODE_STEP = 0.02
STACKS = 4
# ζ and log₁₀ Tvir.
Source = tuple[float, float]
# A map as [x][y][redshift], and its labels beyond those of its box.
Stack = tuple[np.ndarray, dict]


@dataclass
class Box:
    seed: int
    sigma8: float
    omega_m: float
    h: float
    omega_b_h2: float
    n_s: float
    cells: int
    cell_size: float
    refinement: int
    sources: list[Source]

    @classmethod
    def draw(cls, rng: np.random.Generator, cells: int, paper_cells: bool) -> "Box":
        def uniform(low: float, high: float) -> float:
            return round(float(rng.uniform(low, high)), 6)

        return cls(
            seed=int(rng.integers(1, 2**31)),
            sigma8=uniform(0.6, 0.9),
            omega_m=uniform(0.2, 0.4),
            h=uniform(0.67, 0.70),
            omega_b_h2=uniform(0.0219, 0.0227),
            n_s=uniform(0.96, 0.97),
            cells=cells,
            cell_size=1.5 if paper_cells else round(uniform(1.0, 2.5), 3),
            refinement=int(rng.choice([2, 3, 4], p=[0.45, 0.45, 0.1])),
            sources=[(uniform(10, 100), uniform(4.4, 5.6)) for _ in range(2)],
        )

    def grid(self) -> dict:
        return {"HII_DIM": self.cells, "DIM": self.refinement * self.cells, "BOX_LEN": self.cell_size * self.cells}

    def cosmology(self) -> dict:
        baryons = {"hlittle": self.h, "OMb": self.omega_b_h2 / self.h**2}
        return {"SIGMA_8": self.sigma8, "OMm": self.omega_m, "POWER_INDEX": self.n_s, **baryons}

    def inputs_v3(self) -> dict:
        user = {**self.grid(), "USE_INTERPOLATION_TABLES": True}
        return {"user_params": user, "cosmo_params": self.cosmology(), "random_seed": self.seed, "write": False}

    def inputs_v4(self, source: Source) -> "p21.InputParameters":
        settings = {**self.grid(), **self.cosmology(), **astrophysics(source)}
        # With the template's own M_MIN_in_Mass=True, Tvir has no effect.
        return p21.InputParameters.from_template("const-zeta", random_seed=self.seed, M_MIN_in_Mass=False, **settings)


def astrophysics(source: Source) -> dict:
    return {"HII_EFF_FACTOR": source[0], "ION_Tvir_MIN": source[1]}


def epochs_v3(box: Box, redshifts: Iterable[float]) -> Iterator[list[tuple[np.ndarray, float]]]:
    initial = p21.initial_conditions(**box.inputs_v3())
    for z in redshifts:
        shared = {"perturbed_field": p21.perturb_field(redshift=z, init_boxes=initial, write=False), "write": False}
        ionised = (p21.ionize_box(init_boxes=initial, astro_params=astrophysics(s), **shared) for s in box.sources)
        yield [
            (p21.brightness_temperature(ionized_box=each, **shared).brightness_temp.copy(), mean(each.xH_box))
            for each in ionised
        ]


def epochs_v4(box: Box, redshifts: Iterable[float]) -> Iterator[list[tuple[np.ndarray, float]]]:
    inputs = [box.inputs_v4(source) for source in box.sources]
    initial = p21.compute_initial_conditions(inputs=inputs[0], write=False)
    for z in redshifts:
        density = p21.perturb_field(redshift=z, initial_conditions=initial, write=False)
        shared = {"perturbed_field": density, "write": False}
        ionised = (p21.compute_ionization_field(initial_conditions=initial, inputs=each, **shared) for each in inputs)
        yield [
            (
                p21.brightness_temperature(ionized_box=each, **shared).get("brightness_temp").copy(),
                mean(each.get("neutral_fraction")),
            )
            for each in ionised
        ]


def epochs(box: Box, redshifts: Iterable[float]) -> Iterator[list[tuple[np.ndarray, float]]]:
    """Yield, for each redshift, the brightness and the mean neutral fraction for each source model."""
    return (epochs_v3 if VERSION == 3 else epochs_v4)(box, map(float, redshifts))


def mean(field: np.ndarray) -> float:
    return float(field.mean(dtype=np.float64))


def labels(source: Source, redshifts: np.ndarray, gradient: bool, node_step: float) -> dict:
    return {
        "zeta": source[0],
        "log10_tvir": source[1],
        "redshifts": " ".join(f"{z:.6f}" for z in redshifts),
        "gradient": "on" if gradient else "off",
        "node_step": node_step,
    }


def coevals(box: Box) -> Iterator[Stack]:
    step = box.cells // STACKS
    rows = [[(cube[:, :, ::step].copy(), x_hi) for cube, x_hi in row] for row in epochs(box, REDSHIFTS)]
    for s, source in enumerate(box.sources):
        history = {f"x_hi_{i}": f"{row[s][1]:.5f}" for i, row in enumerate(rows)}
        for k in range(STACKS):
            stack = np.stack([row[s][0][:, :, k] for row in rows], axis=-1)
            yield stack, labels(source, REDSHIFTS, VERSION == 3, 0) | history


def lightcone_v3(box: Box, cache: str) -> tuple[np.ndarray, np.ndarray]:
    sources = astrophysics(box.sources[0])
    cone = p21.run_lightcone(redshift=6, max_redshift=12, astro_params=sources, direc=cache, **box.inputs_v3())
    # `lightcone_redshifts` solves for each plane in turn, which takes as long as the simulation.
    grid = np.linspace(5.9, 12.5, 1000)
    distances = cone.cosmo_params.cosmo.comoving_distance(grid).value
    return cone.brightness_temp, np.interp(cone.lightcone_distances, distances, grid)


def lightcone_v4(box: Box, cache: str) -> tuple[np.ndarray, np.ndarray]:
    inputs = box.inputs_v4(box.sources[0]).clone(node_redshifts=p21.get_logspaced_redshifts(5.9, 1 + NODE_STEP, 12.1))
    sampler = p21.RectilinearLightconer.between_redshifts(
        min_redshift=6, max_redshift=12, resolution=inputs.simulation_options.cell_size, cosmo=inputs.cosmo_params.cosmo
    )
    cone = p21.run_lightcone(lightconer=sampler, inputs=inputs, write=False, cache=p21.OutputCache(cache))
    return cone.lightcones["brightness_temp"], cone.lightcone_redshifts


def lightcones(box: Box) -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as cache:
        cone, redshifts = (lightcone_v3 if VERSION == 3 else lightcone_v4)(box, cache)
    assert cone.shape[2] == len(redshifts)
    # The stacks take turns along one even ladder, so each is shifted by a quarter of its spacing.
    ladder = np.linspace(6, 12, STACKS * len(REDSHIFTS))
    inside = np.flatnonzero((redshifts > 6 - 1e-6) & (redshifts <= 12))
    planes = inside[np.abs(redshifts[inside, None] - ladder).argmin(axis=0)]
    for k in range(STACKS):
        yield cone[:, :, planes[k::STACKS]], labels(box.sources[0], redshifts[planes[k::STACKS]], True, NODE_STEP)


def save(out: Path, name: str, box: Box, stacks: Iterable[Stack]) -> None:
    """Write the maps, and then their rows, so that a box that is listed is whole."""
    columns = "file sigma8 omega_m zeta log10_tvir box redshifts cell_size h omega_b_h2 n_s version gradient refinement"
    rows = []
    for number, (stack, row) in enumerate(stacks):
        file = f"{name}-{number}.npy"
        np.save(out / file, np.ascontiguousarray(stack, dtype="<f4"))
        known = vars(box) | {"file": file, "box": name, "version": VERSION} | row
        rows.append({column: known[column] for column in columns.split()} | row)
    with (out / "labels.csv").open("a", newline="") as table:
        writer = csv.DictWriter(table, list(rows[0]), lineterminator="\n")
        if table.tell() == 0:
            writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    kinds = {"coevals": coevals, "lightcones": lightcones}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("out", type=Path)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--cells", type=int, default=64)
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    args.out.mkdir(parents=True, exist_ok=True)
    table = args.out / "labels.csv"
    done = {row["box"] for row in csv.DictReader(table.read_text().splitlines())} if table.exists() else set()
    for number in range(args.first, args.last + 1):
        name, start = f"v{VERSION}-{args.kind[:-1]}-{number:04d}", time.process_time()
        if name not in done:
            rng = np.random.default_rng([VERSION, list(kinds).index(args.kind), number])
            box = Box.draw(rng, args.cells, paper_cells=number % 2 == 0)
            save(args.out, name, box, kinds[args.kind](box))
            print(f"{name}: {time.process_time() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
