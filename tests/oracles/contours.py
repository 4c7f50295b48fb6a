"""GetDist's 68% and 95% contours, for the samples that tests/engine/posterior.rs also makes.

python tests/oracles/contours.py > tests/fixtures/getdist.json
"""

import json

import numpy as np
from contourpy import contour_generator
from generator import SAMPLES, key, normals
from getdist import MCSamples, chains


def main() -> None:
    chains.print_load_details = False
    a, b = normals(key(SAMPLES, 0), 2 * 65536).reshape(-1, 2).T
    cases = {
        "correlated": (a, 0.95 * a + 0.3 * b, {}),
        "curved": (a, 0.25 * a * a + 0.7 * b, {}),
        "edge": (np.abs(a), 0.5 * np.abs(a) + b, {"x": [0, None]}),
    }
    rings = {}
    for name, (x, y, ranges) in cases.items():
        samples = MCSamples(samples=np.c_[x, y], names=["x", "y"], ranges=ranges, sampler="uncorrelated")
        density = samples.get2DDensity("x", "y")
        tracer = contour_generator(density.x, density.y, density.P, fill_type="OuterOffset")
        levels = density.getContourLevels([0.68, 0.95])
        rings[name] = [[ring.round(3).tolist() for ring in tracer.filled(level, np.inf)[0]] for level in levels]
    print(json.dumps(rings, separators=(",", ":")))


if __name__ == "__main__":
    main()
