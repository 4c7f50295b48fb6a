"""Run the shipped models in PyTorch, from docs/model-format.md alone.

python tests/oracles/model.py > tests/fixtures/pytorch.json
"""

import json
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from generator import WEIGHT_DRAWS, bits, key, normals
from safetensors import safe_open
from torch.distributions import Normal

from summary import summary

MAP, TRUTH, SEED = "www/examples/paper-table-6.npy", [0.664, 0.285, 60.75, 4.629], 11
STATED = {"h": 0.68, "omega_b_h2": 0.022, "version": 3, "gradient": 1, "refinement": 3}
PAPER_WIDTHS = [0.2, 0.2, 90, 1]


def load(name: str) -> tuple[dict, dict]:
    with safe_open(f"models/{name}.safetensors", "pt") as file:
        names = file.keys()
        header, t = json.loads(file.metadata()["reionflow"]), {each: file.get_tensor(each).double() for each in names}
    return header, {each: value * 2.0 ** t.get(f"{each}.powers", 0) for each, value in t.items()}


def stack_outputs(header: dict, t: dict, brightness: torch.Tensor, draw: int) -> torch.Tensor:
    x = ((brightness - t["whitening.mean"]) @ t["whitening.matrix"]).permute(2, 0, 1)
    rate = header["architecture"].get("dropout")
    for i in range(2 * len(header["architecture"]["channels"])):
        kernel, own = t[f"layers.{i}.kernel_mean"], key(WEIGHT_DRAWS, SEED, draw, i)
        if rate is None:
            kernel = kernel + t[f"layers.{i}.kernel_log_std"].exp() * torch.tensor(
                normals(own, kernel.numel())
            ).view_as(kernel)
        x = F.conv2d(x, kernel.view(3, 3, len(x), -1).permute(3, 2, 0, 1), padding=1)
        if rate is not None:
            kept = torch.tensor(bits(own, x.numel()) >= int(rate * 2**32))
            x = x * kept.view(*x.shape[1:], -1).permute(2, 0, 1) / (1 - rate)
        names = ("running_mean", "running_std", "scale", "shift")
        centre, spread, scale, shift = (t[f"layers.{i}.{name}"].view(-1, 1, 1) for name in names)
        x = F.leaky_relu((x - centre) / spread * scale + shift, 0.3)
        x = F.max_pool2d(x, 2) if i % 2 else x
    return torch.cat([x.permute(1, 2, 0).flatten() @ t["head.weight"] + t["head.bias"][0], x.mean((1, 2))])


def set_outputs(header: dict, t: dict, brightness: torch.Tensor, draw: int) -> torch.Tensor:
    """Return the head's outputs, its features, and the flow's context."""

    def dense(name: str, x: torch.Tensor) -> torch.Tensor:
        return x @ t[f"{name}.kernel"] + t[f"{name}.bias"][0]

    def pool(i: int, x: torch.Tensor) -> torch.Tensor:
        weights = F.silu(dense(f"pools.{i}.gate", x)) ** 2
        total = weights.sum(0) + 0.05
        mean = (x @ t[f"pools.{i}.value.kernel"] * weights).sum(0) / total + t[f"pools.{i}.value.bias"][0]
        return torch.cat([mean, 0.3 * total.log()])

    layout = header["input"]
    rows, cosmology = map(torch.tensor, summary(brightness.numpy(), layout["redshifts"], layout["cell_mpc"], STATED))
    x = F.silu(dense("slice.0", (rows - t["whitening.mean"]) @ t["whitening.matrix"]))
    x = x + F.silu(dense("slice.1", x))
    first = pool(0, x)
    x = x + F.silu(dense("slice.2", x) + dense("recall", first))
    x = F.silu(dense("map.0", torch.cat([first, pool(1, x + F.silu(dense("slice.3", x)))])))
    for name in ("map.1", "map.2"):
        x = x + F.silu(dense(name, x))
    context = dense("context", x)
    for i in range(2):
        mean, log_std, bias = (t[f"bayesian.{i}.{name}"] for name in ("kernel_mean", "kernel_log_std", "bias"))
        noise = torch.tensor(normals(key(WEIGHT_DRAWS, SEED, draw, i), bias.numel()))
        x = F.silu(x @ mean + (x**2 @ (2 * log_std).exp()).sqrt() * noise + bias[0])
    features = torch.cat([x, torch.outer(cosmology, x[:8]).flatten()])
    return torch.cat([features @ t["head.weight"] + t["head.bias"][0], features, context])


def refit(t: dict, mean: torch.Tensor, factor: torch.Tensor, features: torch.Tensor) -> tuple:
    """Return the corrected mean and factor, and the powers of the tails, for a refit without a conversion."""

    def own(name: str) -> torch.Tensor:
        return t[f"refits.0.{name}"]

    def limited(raw: torch.Tensor, most: float) -> torch.Tensor:
        return (raw / (1 + raw.abs() / most)).exp()

    x = ((features - t["features.mean"]) @ t["features.matrix"] - own("input.centre")) * own("input.gain")
    shift, entries, tails, gains = (x @ own("head.weight") + own("head.bias"))[0].split([4, 10, 4, 4])
    change = triangle(entries)
    change = (change.tril(-1) + torch.eye(4)) * limited(change.diag(), 6)
    return mean + shift, (factor.tril(-1) + torch.diag(factor.diag() * limited(gains, 6))) @ change, limited(tails, 0.6)


def triangle(entries: torch.Tensor) -> torch.Tensor:
    return torch.zeros(4, 4).index_put(tuple(torch.tril_indices(4, 4)), entries)


def bijector(t: dict, name: str, kind: str, b: int, x: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
    """One step in its single pass: towards the parameters, or for a MAF away from them."""
    d, prefix = len(x), f"{name}.bijectors.{b}.layers"
    rank = (torch.arange(d) + b // 2) % d
    rank = d - 1 - rank if b % 2 else rank
    rank = 2 * rank // d if kind == "nvp" else rank
    hidden = torch.arange(t[f"{prefix}.0.bias"].numel()) % rank.max()
    h = x
    for i, mask in enumerate([rank[:, None] <= hidden, hidden[:, None] <= hidden, hidden[:, None] < rank.repeat(2)]):
        h = (h.relu() if i else h) @ (t[f"{prefix}.{i}.weight"] * mask) + t[f"{prefix}.{i}.bias"][0]
        if i == 0 and len(context):
            h = h + context @ t[f"{name}.bijectors.{b}.context"]
    return x * (h[d:] / (1 + h[d:].abs() / 2)).exp() + h[:d]


def log_density(header: dict, t: dict, outputs: torch.Tensor) -> float:
    """At the truth, in the paper's units. Newton's method inverts each step, and autograd gives its Jacobian."""

    def undo(step: Callable[[torch.Tensor], torch.Tensor], target: torch.Tensor) -> torch.Tensor:
        x = target
        for _ in range(50):
            x = x - torch.linalg.solve(torch.autograd.functional.jacobian(step, x), step(x) - target)
        assert (step(x) - target).abs().max() < 1e-9
        return x

    features, context = outputs[14:].tensor_split([t["features.mean"].numel()])
    low, high = torch.tensor([each["prior"] for each in header["parameters"]]).T
    z = u = Normal(0, 1).icdf((torch.tensor(TRUTH) - low) / (high - low))
    refits, log_stretch = [("refits.0.flow", each["flow"]) for each in header.get("refits", [])], torch.tensor(0.0)
    for name, shape in [("flow", header["flow"]), *refits]:
        for b in reversed(range(shape["bijectors"] if shape else 0)):
            step = partial(bijector, t, name, shape["kind"], b, context=context)
            if shape["kind"] == "maf":
                z, log_stretch = step(z), log_stretch - torch.autograd.functional.jacobian(step, z).slogdet()[1]
            else:
                z = undo(step, z)
                log_stretch = log_stretch + torch.autograd.functional.jacobian(step, z).slogdet()[1]
    mean, factor, powers = outputs[:4], triangle(outputs[4:14]), torch.ones(4)
    factor = factor.tril(-1) + torch.diag(F.softplus(factor.diag()) + 1e-4)
    if header.get("refits"):
        mean, factor, powers = refit(t, mean, factor, features)

    def to_normals(point: torch.Tensor) -> torch.Tensor:
        return (torch.linalg.solve(factor, point - mean).asinh() / powers).sinh()

    base = Normal(0, 1).log_prob(to_normals(z)).sum() + torch.autograd.functional.jacobian(to_normals, z).slogdet()[1]
    bound = (Normal(0, 1).log_prob(u) + (2 * (high - low) / torch.tensor(PAPER_WIDTHS)).log()).sum()
    return float(base - log_stretch - bound)


def main() -> None:
    torch.set_default_dtype(torch.float64)
    brightness, trunk, models = torch.tensor(np.load(MAP)).double(), load("paper-flipout")[1], {}
    for name in ("paper-flipout", "paper", "paper-maf", "paper-nvp", "paper-dropout", "general", "general-v1"):
        header, tensors = load(name)
        head_outputs = stack_outputs if "channels" in header["architecture"] else set_outputs
        outputs = [head_outputs(header, trunk | tensors, brightness, draw) for draw in range(3)]
        densities = [log_density(header, trunk | tensors, each) for each in outputs]
        models[name] = {"outputs": torch.cat(outputs).tolist(), "log_densities": densities}
    print(json.dumps({"map": MAP, "truth": TRUTH, "seed": SEED, "stated": STATED, "models": models}))


if __name__ == "__main__":
    main()
