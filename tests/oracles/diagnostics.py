"""Ranks from sbi, and TARP from both sbi and tarp, on the samples of tests/engine/diagnostics.rs.

python tests/oracles/diagnostics.py > tests/fixtures/diagnostics.json
"""

import json

import numpy as np
import torch
from generator import SAMPLES, key, normals
from sbi.diagnostics.sbc import _run_sbc
from sbi.diagnostics.tarp import _run_tarp
from scipy.special import ndtr
from tarp import get_tarp_coverage

MAPS, COUNT, STD = 300, 199, 0.02


def main() -> None:
    truths, errors, references = (normals(key(SAMPLES, 0, part), 2 * MAPS).reshape(MAPS, 2) for part in range(3))
    truths, references = ndtr(truths), ndtr(references)
    noise = np.stack([normals(key(SAMPLES, 0, 3, index), 2 * COUNT).reshape(COUNT, 2) for index in range(MAPS)], 1)
    # Too narrow by half, so that some ranks are 0 and some 1, and both packages' bins run from 0 to 1.
    samples = truths + STD * errors + 0.5 * STD * noise
    tarp, levels = get_tarp_coverage(samples, truths, references=references, num_alpha_bins=20, norm=False)
    assert np.allclose(levels, np.linspace(0, 1, 21))
    samples, truths, references = map(torch.tensor, (samples, truths, references))
    sbi, _ = _run_tarp(samples, truths, references, num_bins=20, z_score_theta=False)
    ranks = _run_sbc(truths, truths, samples, show_progress_bar=False)
    print(json.dumps({"tarp": [tarp[1:-1].tolist(), sbi[1:-1].tolist()], "ranks": ranks.int().flatten().tolist()}))


if __name__ == "__main__":
    main()
