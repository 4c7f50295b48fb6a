"""The set network's input, in plain NumPy. With docs/model-format.md, this specifies it."""

import numpy as np

Grid = np.ndarray


def shifted(grids: list[Grid], lag: int) -> list[Grid]:
    """For each grid, the first and then the second cell of every pair `lag` apart along either axis."""
    ends = (slice(None, -lag), slice(lag, None))
    return [np.concatenate([grid[end].ravel(), grid[:, end].ravel()]) for grid in grids for end in ends]


class Slice:
    def __init__(self, brightness_mk: Grid, z: float, h: float, omega_b_h2: float) -> None:
        self.z = z
        self.y = y = brightness_mk / (27 * omega_b_h2 / 0.023 * np.sqrt(0.015 * (1 + z) / (0.3 * h**2)))
        self.m = m = (y > 0.004).astype(float)
        self.log = m * np.log(np.abs(y) + 0.05)
        self.count = count = m.sum()
        self.level = (self.log.sum() - 0.35) / (count + 0.5)
        self.spread = np.sqrt(((m * (self.log - self.level) ** 2).sum() + 0.2) / (count + 2))
        self.u = m * (self.log - self.level) / self.spread
        self.variance = y.var() + 0.01 / y.size
        lags = [entry for lag in (1, 2, 3, 5, 9, 16) for entry in self.lagged(lag)]
        self.statistics = np.array(self.one_point() + self.sharpness() + lags)

    def one_point(self) -> list[float]:
        y, u, share, cells = self.y, self.u, self.m.mean(), self.count + 2
        dim = [np.sqrt((self.m * np.maximum(limit - y, 0)).sum() / cells) for limit in (0.2, 0.35, 0.5, 0.7)]
        contrast = max(((y**2).sum() + 0.55) * cells / (abs(y.sum()) + 1) ** 2 - 0.99, 0.01)
        ramps = [u - t for t in (0, 0.7, 1.4, 2.2, 3)] + [-u - t for t in (0.7, 1.4, 2.2, 3)]
        return [
            *(y.mean(), np.log(abs(y.mean()) + 2e-3), *dim, self.level),
            *(share, np.log(share + 2e-3), np.log(1.0003 - share), np.log(self.spread), np.log(contrast)),
            *(np.arcsinh((u**3).sum() / cells), np.log((u**4).sum() / cells + 1)),
            *(np.sqrt(np.maximum(ramp, 0).sum() / cells + 1e-3) for ramp in ramps),
        ]

    def sharpness(self) -> list[float]:
        def cross(a: Grid) -> Grid:
            return np.stack([a[1:-1, 1:-1], a[:-2, 1:-1], a[2:, 1:-1], a[1:-1, :-2], a[1:-1, 2:]])

        neutral = cross(self.m).prod(0)
        around = cross(self.u)[1:].mean(0)
        e = neutral * (cross(self.u)[0] - around)
        terms = (e**2, np.abs(e), np.maximum(-e - 1, 0), e**3, e * around, e**2 * around, e * around**2)
        square, size, hole, *odd = (term.sum() / (neutral.sum() + 4) for term in terms)
        inner = (neutral.sum() + 1) / (self.count + 2)
        return [np.log(square + 0.02), np.log(size + 0.05), np.sqrt(hole + 1e-3), *np.arcsinh(odd), inner]

    def lagged(self, lag: int) -> list[float]:
        y, y2, u, u2, m, m2 = shifted([self.y, self.u, self.m], lag)
        edge, square, share = np.abs(m - m2), m * m2 * (u - u2) ** 2, self.m.mean()
        return [
            np.log(((y - y2) ** 2).mean() / (2 * self.variance) + 0.02),
            np.log((edge.sum() + 4) / (2 * y.size * share * (1 - share) + 4)),
            np.arcsinh(edge @ (u + u2) / (edge.sum() + 30)),
            np.log((square.sum() + 8) / (2 * m @ m2 + 8)),
            np.arcsinh(square @ (u + u2) / (square.sum() + 8)),
        ]

    def gap(self, later: "Slice") -> float:
        return np.log((1 + later.z) / (1 + self.z)) + 0.02

    def against(self, later: "Slice") -> list[float]:
        both, gap = self.m * later.m, self.gap(later)
        change = (self.log - (1 + later.z) / (1 + self.z) * later.log) / gap
        rate, quiet = both * change / (1 + np.abs(change) / 2), both / (1 + 4 * change**2) ** 2
        covariance = (self.y * later.y).mean() - self.y.mean() * later.y.mean()
        entries = [
            (self.u * later.u).sum() / (both.sum() + 4),
            np.log(1.01 - min(covariance / np.sqrt(self.variance * later.variance), 1)),
            np.log((self.count - both.sum() + 0.5) / (self.count + 10) + 2e-3),
        ]
        for lag in (1, 3):
            w, w2, c, c2 = shifted([both, rate], lag)
            entries.append(np.log(((w * w2) @ (c - c2) ** 2 + 1) / (w @ w2 + 4) + 4e-3))
        for centre in np.linspace(-2, 2, 6):
            member = np.maximum(1 - np.abs(later.u.clip(-2, 2) - centre) / 0.8, 0)
            terms = (later.m, both, rate, rate**2, quiet, rate * quiet)
            before, after, total, squares, calm, calm_total = ((member * term).sum() for term in terms)
            mean = total / (after + 2)
            entries += [
                np.arcsinh((before - after) / (before + 2) / gap),
                mean,
                np.log(max((squares + 0.5) / (after + 2) - mean**2, 0) + 2e-3),
                calm / (after + 2),
                3 * calm_total / (calm + 1),
            ]
        return entries


def settings(stated: dict[str, float]) -> list[float]:
    refinement, step = stated.get("refinement", 3) - 3, stated.get("node_step", 0) / 0.02
    names = ("h", "omega_b_h2", "n_s", "version", "gradient", "refinement", "node_step")
    switches = [2 * stated.get("version", 3.5) - 7, 2 * stated.get("gradient", 0.5) - 1]
    return [*switches, refinement, refinement**2, step, min(step, 1), *(name in stated for name in names)]


def summary(stack_mk: Grid, redshifts: list[float], cell_mpc: float, stated: dict[str, float]) -> tuple[Grid, Grid]:
    """Return a row for each slice, and the scaled h, Ωb h² and n_s. `stated` has the gradient as 0 or 1."""
    middle, reach = {"h": 0.685, "omega_b_h2": 0.0223, "n_s": 0.965}, [0.015, 0.0004, 0.005]
    cosmology, stack = np.array([stated.get(name, usual) for name, usual in middle.items()]), stack_mk[:128, :128]
    slices = [Slice(stack[..., i], z, cosmology[0], cosmology[1]) for i, z in enumerate(redshifts)]
    rows, top = [], slices[-1]
    for now, later in zip(slices, [*slices[1:], None], strict=True):
        changes, step = [0.0] * 105, [0.0, 1.0]
        if later:
            derivatives = np.arcsinh((now.statistics - later.statistics)[:35] / (3 * now.gap(later)))
            changes, step = [*now.against(top), *now.against(later), *derivatives], [np.log(now.gap(later) / 0.1), 0]
        times = 4 * np.log([(1 + now.z) / 10, (1 + top.z) / (1 + now.z)])
        sizes = [4 * np.log(cell_mpc / 1.5), 4 * np.log(len(stack) / 96), np.log(len(slices))]
        rows.append([*changes, *now.statistics, *times, *step, *sizes, *settings(stated)])
    return np.array(rows), (cosmology - list(middle.values())) / reach
