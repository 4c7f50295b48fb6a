"""Plant the faults that recalibration must mend.

python tests/oracles/faults.py narrow MODEL OUT_FILE   # a four-parameter model, made overconfident
python tests/oracles/faults.py shift DATASET OUT_DIR   # the same maps, with shifted labels
"""

import csv
import sys
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import save_file

CHOLESKY_DIAGONAL = [4, 6, 9, 13]


def narrow(model: Path, out: Path) -> None:
    with safe_open(model, "np") as file:
        names, metadata = file.keys(), file.metadata()
        tensors = {name: file.get_tensor(name) - ("log_std" in name) for name in names}
    tensors["head.bias"][0, CHOLESKY_DIAGONAL] -= 2
    save_file(tensors, out, metadata)


def shift(dataset: Path, out: Path) -> None:
    rows = list(csv.DictReader((dataset / "labels.csv").read_text().splitlines()))
    for row in rows:
        row["file"] = (dataset / row["file"]).resolve()
        row["omega_m"] = float(row["omega_m"]) - 0.01
        row["zeta"] = float(row["zeta"]) * 1.25
        row["log10_tvir"] = float(row["log10_tvir"]) + 0.15
    out.mkdir(exist_ok=True)
    with (out / "labels.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)


if __name__ == "__main__":
    {"narrow": narrow, "shift": shift}[sys.argv[1]](*map(Path, sys.argv[2:]))
