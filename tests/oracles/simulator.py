"""Run 21cmFAST v3.3.1, and save its initial density and brightness for tests/engine/simulator.rs.

    python tests/oracles/simulator.py tests/fixtures/21cmfast/paper
    python tests/oracles/simulator.py tests/fixtures/21cmfast/coarse --cells 20 --refinement 2 --cell-size 2.5

With `--cells 128 --all-redshifts` it is the peer of benches/simulator.rs, and prints its time.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import py21cmfast as p21

SIGMA8, OMEGA_M, HUBBLE = 0.72, 0.31, 0.68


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

    start = time.perf_counter()
    grid = p21.UserParams(
        HII_DIM=args.cells,
        DIM=args.refinement * args.cells,
        BOX_LEN=args.cell_size * args.cells,
        N_THREADS=1,
        USE_INTERPOLATION_TABLES=True,
    )
    cosmology = p21.CosmoParams(SIGMA_8=SIGMA8, OMm=OMEGA_M, hlittle=HUBBLE, OMb=0.022 / HUBBLE**2)
    initial = p21.initial_conditions(user_params=grid, cosmo_params=cosmology, random_seed=21, write=False)
    brightness = np.empty((len(sources), args.cells, args.cells, args.cells, len(redshifts)), "float32")
    for epoch, z in enumerate(redshifts):
        density = p21.perturb_field(redshift=z, init_boxes=initial, write=False)
        for model, (zeta, log10_tvir) in enumerate(sources):
            astro = p21.AstroParams(HII_EFF_FACTOR=zeta, ION_Tvir_MIN=log10_tvir)
            ionised = p21.ionize_box(perturbed_field=density, init_boxes=initial, astro_params=astro, write=False)
            box = p21.brightness_temperature(ionized_box=ionised, perturbed_field=density, write=False)
            brightness[model, ..., epoch] = box.brightness_temp.transpose(2, 0, 1)
    seconds = time.perf_counter() - start

    args.out.mkdir(parents=True, exist_ok=True)
    np.save(args.out / "linear_density.npy", initial.hires_density)
    np.save(args.out / "brightness.npy", brightness)  # [source model][line of sight][x][y][redshift]
    run = {"sigma8": SIGMA8, "omega_m": OMEGA_M, "cell_mpc": args.cell_size, "redshifts": redshifts, "sources": sources}
    (args.out / "run.json").write_text(json.dumps(run) + "\n")
    print(seconds)


if __name__ == "__main__":
    main()
