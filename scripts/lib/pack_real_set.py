#!/usr/bin/env python3
"""Pack the page's set of real maps: pack_real_set.py DATASET OUT.zip

DATASET holds the v3 stacks of docs/validation.md, named BOX-PAIR-SLICE.npy. Slices 0 and 2 of each are kept.
"""

import csv
import io
import sys
import zipfile
from pathlib import Path

import numpy as np

COLUMNS = ["file", "sigma8", "omega_m", "zeta", "log10_tvir", "box"]
SETTINGS = {
    "h": 0.68,
    "omega_b_h2": 0.022,
    "n_s": 0.9665,
    "version": 3,
    "gradient": "on",
    "refinement": 3,
    "node_step": 0,
}


def main(dataset: Path, out: Path) -> None:
    with open(dataset / "labels.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["file"][-5] in "02"]
    # Every box comes once before any comes again, so that the first scores already span the prior.
    rows.sort(key=lambda row: (row["file"][-5], row["file"][-7], row["box"]))
    table = io.StringIO()
    writer = csv.DictWriter(table, COLUMNS + list(SETTINGS), extrasaction="ignore")
    writer.writeheader()
    writer.writerows(row | SETTINGS for row in rows)
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(zipfile.ZipInfo("labels.csv"), table.getvalue(), zipfile.ZIP_DEFLATED)
        for row in rows:
            stack = io.BytesIO()
            np.save(stack, np.load(dataset / row["file"]).astype("float16"))
            archive.writestr(zipfile.ZipInfo(row["file"]), stack.getvalue(), zipfile.ZIP_LZMA)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
