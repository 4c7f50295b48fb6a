"""Run 21cmFAST's boxes to the end of reionization, and save their mean x_HI and its own τ for tests/engine/history.rs.

With 21cmFAST 3.3.1, and then 4.1.1:
    python tests/oracles/history.py > tests/fixtures/21cmfast/histories-v3.json
    python tests/oracles/history.py > tests/fixtures/21cmfast/histories-v4.json
"""

import json
import warnings
from collections.abc import Iterator

import py21cmfast as p21
from real_sets import VERSION, Box, epochs

# σ₈, Ωm, ζ, log₁₀ Tvir; h, Ωb h², n_s and the cell size. The prior's earliest and latest corners are among them.
CASES = {
    3: [
        (0.81, 0.31, 30, 4.7, 0.6766, 0.02242, 0.9665, 1.5),
        (0.6, 0.2, 10, 5.6, 0.68, 0.022, 0.9665, 2.5),
        (0.7, 0.3, 90, 5.5, 0.70, 0.0219, 0.96, 1.2),
        (0.9, 0.4, 100, 4.4, 0.67, 0.0227, 0.97, 1.5),
    ],
    4: [
        (0.81, 0.31, 30, 4.7, 0.6766, 0.02242, 0.9665, 2.0),
        (0.6, 0.2, 10, 5.6, 0.67, 0.0227, 0.96, 1.5),
        (0.7, 0.25, 40, 5.1, 0.70, 0.0219, 0.97, 1.0),
        (0.9, 0.4, 100, 4.4, 0.68, 0.022, 0.9665, 2.5),
    ],
}
# Cosmic variance moves τ most where τ is largest, so this case has 128 cells a side where the others have 64.
LARGE = (0.9, 0.4, 100, 4.4, 0.67, 0.0227, 0.97, 1.5)


def optical_depth(box: Box, redshifts: list[float], x_hi: list[float]) -> float:
    if VERSION == 3:
        return p21.compute_tau(redshifts=redshifts, global_xHI=x_hi, cosmo_params=box.cosmology())
    return p21.compute_tau(redshifts=redshifts, global_xHI=x_hi, inputs=box.inputs_v4(box.sources[0]))


def run(seed: int, case: tuple[float, ...]) -> dict:
    sigma8, omega_m, zeta, log10_tvir, h, omega_b_h2, n_s, cell_size = case
    box = Box(
        seed, sigma8, omega_m, h, omega_b_h2, n_s, 128 if case == LARGE else 64, cell_size, 2, [(zeta, log10_tvir)]
    )
    redshifts: list[float] = [30.0]
    x_hi: list[float] = []

    def descent() -> Iterator[float]:
        """Steps that shorten as the box ionises, until it has. The latest corner has not quite by today."""
        yield redshifts[0]
        while x_hi[-1] > 0.001 and redshifts[-1] > 0:
            ratio = 1.2 if x_hi[-1] > 0.9995 else 1.08 if x_hi[-1] > 0.95 else 1.05
            redshifts.append(max(0.0, round((1 + redshifts[-1]) / ratio - 1, 3)))
            yield redshifts[-1]

    for [(_, mean)] in epochs(box, descent()):
        x_hi.append(round(mean, 5))
    return {
        "parameters": case[:4],
        "stated": {"h": h, "omega_b_h2": omega_b_h2, "n_s": n_s, "version": f"v{VERSION}"},
        "cell_mpc": cell_size,
        "z": redshifts[::-1],
        "x_hi": x_hi[::-1],
        "tau": round(optical_depth(box, redshifts[::-1], x_hi[::-1]), 6),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps([run(seed, case) for seed, case in enumerate(CASES[VERSION], 1)]))
