"""Run the shipped models in PyTorch, from docs/model-format.md alone.

python tests/oracles/model.py > tests/fixtures/pytorch.json
"""

import json

import numpy as np
import torch
import torch.nn.functional as F
from generator import WEIGHT_DRAWS, key, normals
from safetensors import safe_open
from torch.distributions import MultivariateNormal, Normal

MAP, TRUTH, SEED = "www/examples/paper-table-6.npy", [0.664, 0.285, 60.75, 4.629], 11


def load(name: str) -> tuple[dict, dict]:
    with safe_open(f"models/{name}.safetensors", "pt") as file:
        names = file.keys()
        return json.loads(file.metadata()["reionflow"]), {each: file.get_tensor(each).double() for each in names}


def head_outputs(header: dict, t: dict, brightness: torch.Tensor, draw: int) -> torch.Tensor:
    x = ((brightness - t["whitening.mean"]) @ t["whitening.matrix"]).permute(2, 0, 1)
    for i in range(2 * len(header["architecture"]["channels"])):
        mean, log_std = t[f"layers.{i}.kernel_mean"], t[f"layers.{i}.kernel_log_std"]
        noise = torch.tensor(normals(key(WEIGHT_DRAWS, SEED, draw, i), mean.numel())).view_as(mean)
        x = F.conv2d(x, (mean + log_std.exp() * noise).view(3, 3, len(x), -1).permute(3, 2, 0, 1), padding=1)
        names = ("running_mean", "running_std", "scale", "shift")
        centre, spread, scale, shift = (t[f"layers.{i}.{name}"].view(-1, 1, 1) for name in names)
        x = F.leaky_relu((x - centre) / spread * scale + shift, 0.3)
        x = F.max_pool2d(x, 2) if i % 2 else x
    return x.permute(1, 2, 0).flatten() @ t["head.weight"] + t["head.bias"][0]


def bijector(t: dict, b: int, x: torch.Tensor) -> torch.Tensor:
    """One step of an IAF, towards the parameters."""
    d, prefix = len(x), f"flow.bijectors.{b}.layers"
    rank = (torch.arange(d) + b // 2) % d
    rank = d - 1 - rank if b % 2 else rank
    hidden = torch.arange(t[f"{prefix}.0.bias"].numel()) % (d - 1)
    h = x
    for i, mask in enumerate([rank[:, None] <= hidden, hidden[:, None] <= hidden, hidden[:, None] < rank.repeat(2)]):
        h = (h.relu() if i else h) @ (t[f"{prefix}.{i}.weight"] * mask) + t[f"{prefix}.{i}.bias"][0]
    return x * (h[d:] / (1 + h[d:].abs() / 2)).exp() + h[:d]


def log_density(header: dict, t: dict, outputs: torch.Tensor) -> float:
    """At the truth, for parameters scaled to [-1, 1]. Newton's method and autograd invert the flow."""

    def flow(x: torch.Tensor) -> torch.Tensor:
        for b in range(header["flow"]["bijectors"] if header["flow"] else 0):
            x = bijector(t, b, x)
        return x

    low, high = torch.tensor([each["prior"] for each in header["parameters"]]).T
    z = u = Normal(0, 1).icdf((torch.tensor(TRUTH) - low) / (high - low))
    for _ in range(20):
        jacobian = torch.autograd.functional.jacobian(flow, z)
        z = z - torch.linalg.solve(jacobian, flow(z) - u)
    factor = torch.zeros(4, 4).index_put(tuple(torch.tril_indices(4, 4)), outputs[4:])
    factor = factor.tril(-1) + torch.diag(F.softplus(factor.diag()) + 1e-4)
    bound = (Normal(0, 1).log_prob(u) + np.log(2)).sum()
    return float(MultivariateNormal(outputs[:4], scale_tril=factor).log_prob(z) - jacobian.slogdet()[1] - bound)


def main() -> None:
    torch.set_default_dtype(torch.float64)
    brightness, trunk, models = torch.tensor(np.load(MAP)).double(), load("paper-flipout")[1], {}
    for name in ("paper-flipout", "paper"):
        header, tensors = load(name)
        outputs = [head_outputs(header, trunk | tensors, brightness, draw) for draw in range(3)]
        densities = [log_density(header, tensors, each) for each in outputs]
        models[name] = {"outputs": torch.cat(outputs).tolist(), "log_densities": densities}
    print(json.dumps({"map": MAP, "truth": TRUTH, "seed": SEED, "models": models}))


if __name__ == "__main__":
    main()
