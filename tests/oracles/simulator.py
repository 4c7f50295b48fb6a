"""Run 21cmFAST, and save its initial density and brightness for tests/engine/simulator.rs.

With 21cmFAST 3.3.1:
    python tests/oracles/simulator.py tests/fixtures/21cmfast/paper
    python tests/oracles/simulator.py tests/fixtures/21cmfast/coarse --cells 20 --refinement 2 --cell-size 2.5
With 21cmFAST 4.1.1:
    python tests/oracles/simulator.py tests/fixtures/21cmfast/v4 --cells 20 --refinement 3 --cell-size 2.5
    python tests/oracles/simulator.py tests/fixtures/21cmfast/v4-even --cells 20 --refinement 2 --cell-size 2.5

With `--cells 128 --all-redshifts` it is the peer in benches/native.rs. It prints its seconds.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import py21cmfast as p21

COSMOLOGY = {"SIGMA_8": 0.72, "OMm": 0.31, "hlittle": 0.68, "OMb": 0.022 / 0.68**2}
SEED = 21
# The initial density, and the brightness for each redshift and source model.
Run = tuple[np.ndarray, list[list[np.ndarray]]]


def run_v3(grid: dict, redshifts: list[float], sources: list[dict]) -> Run:
    user = p21.UserParams(**grid, USE_INTERPOLATION_TABLES=True)
    initial = p21.initial_conditions(user_params=user, cosmo_params=COSMOLOGY, random_seed=SEED, write=False)

    def epoch(z: float) -> list[np.ndarray]:
        shared = {"perturbed_field": p21.perturb_field(redshift=z, init_boxes=initial, write=False), "write": False}
        ionised = (p21.ionize_box(init_boxes=initial, astro_params=each, **shared) for each in sources)
        return [p21.brightness_temperature(ionized_box=box, **shared).brightness_temp.copy() for box in ionised]

    return initial.hires_density.copy(), [epoch(z) for z in redshifts]


def run_v4(grid: dict, redshifts: list[float], sources: list[dict]) -> Run:
    common = {"random_seed": SEED, "M_MIN_in_Mass": False, **grid, **COSMOLOGY}
    inputs = [p21.InputParameters.from_template("const-zeta", **common, **each) for each in sources]
    initial = p21.compute_initial_conditions(inputs=inputs[0], write=False)

    def epoch(z: float) -> list[np.ndarray]:
        density = p21.perturb_field(redshift=z, initial_conditions=initial, write=False)
        shared = {"perturbed_field": density, "write": False}
        ionised = (p21.compute_ionization_field(initial_conditions=initial, inputs=each, **shared) for each in inputs)
        return [p21.brightness_temperature(ionized_box=box, **shared).get("brightness_temp").copy() for box in ionised]

    return initial.get("hires_density").copy(), [epoch(z) for z in redshifts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cells", type=int, default=32)
    parser.add_argument("--refinement", type=int, default=3)
    parser.add_argument("--cell-size", type=float, default=1.5)
    parser.add_argument("--all-redshifts", action="store_true", help="20 redshifts and one source model")
    args = parser.parse_args()
    redshifts = np.linspace(6, 12, 20 if args.all_redshifts else 4).tolist()
    sources = [(55.0, 4.8)] if args.all_redshifts else [(55.0, 4.8), (95.0, 5.5)]
    grid = {
        "HII_DIM": args.cells,
        "DIM": args.refinement * args.cells,
        "BOX_LEN": args.cell_size * args.cells,
        "N_THREADS": 1,
    }
    version = f"v{p21.__version__[0]}"

    start = time.perf_counter()
    astrophysics = [{"HII_EFF_FACTOR": zeta, "ION_Tvir_MIN": log10_tvir} for zeta, log10_tvir in sources]
    density, brightness = {"v3": run_v3, "v4": run_v4}[version](grid, redshifts, astrophysics)
    print(time.perf_counter() - start)

    args.out.mkdir(parents=True, exist_ok=True)
    np.save(args.out / "linear_density.npy", density)
    # [source model][line of sight][x][y][redshift]
    np.save(args.out / "brightness.npy", np.ascontiguousarray(np.array(brightness).transpose(1, 4, 2, 3, 0)))
    run = {"version": version, "sigma8": COSMOLOGY["SIGMA_8"], "omega_m": COSMOLOGY["OMm"], "cell_mpc": args.cell_size}
    (args.out / "run.json").write_text(json.dumps(run | {"redshifts": redshifts, "sources": sources}) + "\n")


if __name__ == "__main__":
    main()
