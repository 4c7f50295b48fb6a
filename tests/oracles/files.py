"""Write the small files of tests/engine/files.rs with the programs that users write theirs with.

With 21cmFAST 3.3.1, and again with 4.1.1:
    python tests/oracles/files.py tests/fixtures/files

21cmFAST's files keep every group and attribute, but their arrays are cut down to a corner.
"""

import argparse
import json
import tempfile
from pathlib import Path

import h5py
import numpy as np
import py21cmfast as p21
from astropy import units
from astropy.cosmology import FLRW, z_at_value
from astropy.io import fits

COEVAL = {"HII_DIM": 64, "DIM": 128, "BOX_LEN": 96.0}
LIGHTCONE = {"HII_DIM": 32, "DIM": 64, "BOX_LEN": 48.0}
# The value at [x, y, plane].
RAMP = np.fromfunction(lambda x, y, plane: x + y / 8 + 10 * plane, (8, 8, 3))


def cut_down(source: Path, target: Path, corner: tuple[int, int, int]) -> None:
    with h5py.File(source) as old, h5py.File(target, "w") as new:

        def copy(name: str, item: h5py.Group | h5py.Dataset) -> None:
            if isinstance(item, h5py.Group):
                new.create_group(name)
            elif item.ndim < 3:
                new[name] = item[...]
            else:
                new[name] = item[tuple(map(slice, corner if name.endswith("brightness_temp") else (1, 1, 1)))]
            new[name].attrs.update(item.attrs)

        new.attrs.update(old.attrs)
        old.visititems(copy)


def save_lightcone(source: Path, target: Path, cosmology: FLRW, distances_mpc: np.ndarray) -> None:
    """Beside it go each plane's redshift by astropy, and its first cell."""
    cut_down(source, target, (4, 4, len(distances_mpc)))
    with h5py.File(target) as file:
        cells = file["lightcones/brightness_temp"][0, 0].tolist()
    redshifts = z_at_value(cosmology.comoving_distance, distances_mpc * units.Mpc).value.round(6).tolist()
    target.with_suffix(".json").write_text(json.dumps({"redshifts": redshifts, "cells": cells}))


def write_v3(out: Path, work: Path) -> None:
    settings = {"random_seed": 1, "direc": str(work)}
    for coeval in p21.run_coeval(redshift=[7, 8, 10], user_params=COEVAL, **settings):
        name = f"v3-coeval-z{coeval.redshift:g}.h5"
        cut_down(Path(coeval.save(name, direc=work)), out / name, (64, 64, 2))
        if coeval.redshift == 8:
            cut_down(work / coeval.brightness_temp_struct.filename, out / "v3-cache-z8.h5", (8, 8, 2))
    cone = p21.run_lightcone(redshift=7, max_redshift=8, user_params=LIGHTCONE, write=False, **settings)
    # Its planes are one cell apart; `lightcone_distances` stretches them by one cell in all.
    distances_mpc = cone.lightcone_distances[0] + cone.cell_size * np.arange(cone.n_slices)
    save_lightcone(Path(cone.save("cone.h5", work)), out / "v3-lightcone.h5", cone.cosmo_params.cosmo, distances_mpc)


def write_v4(out: Path, work: Path) -> None:
    settings = {"write": False, "cache": p21.OutputCache(work)}
    inputs = p21.InputParameters.from_template("const-zeta", random_seed=1, M_MIN_in_Mass=False, HII_DIM=64, DIM=128)
    p21.run_coeval(inputs=inputs, out_redshifts=[8], **settings)[0].save(work / "box.h5")
    cut_down(work / "box.h5", out / "v4-coeval-z8.h5", (64, 64, 2))

    inputs = inputs.evolve_input_structs(**LIGHTCONE, OMm=0.27, SIGMA_8=0.75)
    inputs = inputs.clone(node_redshifts=p21.get_logspaced_redshifts(6.9, 1.03, 8.1))
    cosmology = inputs.cosmo_params.cosmo
    sampler = p21.RectilinearLightconer.between_redshifts(7, 8, inputs.simulation_options.cell_size, cosmology)
    cone = p21.run_lightcone(lightconer=sampler, inputs=inputs, **settings)
    cone.save(work / "cone.h5")
    save_lightcone(work / "cone.h5", out / "v4-lightcone.h5", cosmology, cone.lightcone_distances.to_value("Mpc"))

    # Only the header of a run with v4's own defaults matters.
    defaults = p21.InputParameters(random_seed=1, node_redshifts=inputs.node_redshifts)
    fields = {"brightness_temp": RAMP}
    p21.LightCone(cone.lightcone_distances[:3], defaults, fields, {}).save(out / "v4-defaults.h5", clobber=True)


def write_others(out: Path) -> None:
    """RAMP in mK, with cells of 2 Mpc, at 150, 160 and 170 MHz."""
    frequencies_hz = np.array([150e6, 160e6, 170e6])
    redshifts = 1420405751.768 / frequencies_hz - 1
    facts = {"redshifts": redshifts, "cell_size": 2, "unit": "K"}
    np.savez(out / "stored.npz", image=np.asfortranarray(RAMP / 1000), label=[0.3, 2.0], **facts)
    extras = {"notes": {"a": 1}, "table": np.zeros(1, "f4," * 9)}
    np.savez(out / "extended.npz", RAMP.astype(np.longdouble) / 1000, **extras, **facts)
    np.savez_compressed(out / "deflated.npz", dT=np.moveaxis(RAMP / 1000, 2, 0).astype(">f4"), xH=RAMP / 99, **facts)
    with h5py.File(out / "chunked.h5", "w") as file:
        file.create_dataset("run/cube", data=RAMP, dtype=">f2", chunks=(3, 5, 2), compression="gzip", shuffle=True)
        file["run/cube"].attrs["units"] = "mK"
        file["frequencies"] = frequencies_hz / 1e6
        file["latest"] = h5py.SoftLink("/gone")
        file["empty"] = h5py.Empty("f4")
        file.create_group("Header").attrs["BOX_LEN"] = 16
    with h5py.File(out / "latest.h5", "w", libver="latest", userblock_size=512) as file:
        file["map"], file["z"], file["unit"], file["cell_mpc"] = RAMP[None], redshifts, "mK", 2.0

    axes = {"CTYPE3": "FREQ", "CRVAL3": 160e6, "CRPIX3": 2, "CDELT3": 10e6}
    lengths = {"CUNIT1": "Mpc", "CUNIT2": "Mpc", "CDELT1": -2.0, "CDELT2": 2.0}
    cube = np.moveaxis(RAMP, 2, 0)
    fits.writeto(out / "cube.fits", cube / 1000, fits.Header({**axes, **lengths, "BUNIT": "K"}), overwrite=True)
    scaled = fits.ImageHDU(cube[None].copy(), fits.Header({**axes, **lengths, "BUNIT": "mK"}), name="SIGNAL")
    scaled.scale("int16", bscale=0.125, bzero=10)
    table = fits.BinTableHDU.from_columns([fits.Column("a", "D", array=np.arange(400.0))])
    fits.HDUList([fits.PrimaryHDU(), table, scaled]).writeto(out / "scaled.fits", overwrite=True)
    angles = {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN", "CDELT1": -0.01, "CDELT2": 0.01}
    fits.writeto(out / "sky.fits", cube / 1000, fits.Header({**axes, **angles, "BUNIT": "K"}), overwrite=True)


def write_absurd(out: Path) -> None:
    """Arrays that are declared and never written, and a group that holds itself."""
    with h5py.File(out / "absurd-shape.h5", "w") as file:
        file.create_dataset("map", (10**6,) * 3, "f4", chunks=(8, 8, 8))
        file["loop/again"] = file.create_group("loop")
    with h5py.File(out / "absurd-chunks.h5", "w") as file:
        file.create_dataset("map", (1000,) * 3, "f4", chunks=(1000,) * 3, compression="gzip")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    write_others(out)
    write_absurd(out)
    with tempfile.TemporaryDirectory() as work:
        (write_v3 if p21.__version__.startswith("3") else write_v4)(out, Path(work))


if __name__ == "__main__":
    main()
