"""Print zuko's seconds for a training step of an IAF, a MAF and a RealNVP, on one thread."""

import sys

import torch
import zuko
from pytorch_step import median_seconds


def step_seconds(flow: zuko.flows.Flow, points: torch.Tensor) -> float:
    optimiser = torch.optim.Adam(flow.parameters(), fused=True)

    def step() -> None:
        optimiser.zero_grad()
        (-flow().log_prob(points).mean()).backward()
        optimiser.step()

    return median_seconds(301, step)


def main() -> None:
    torch.set_num_threads(1)
    points = torch.randn(int(sys.argv[1]), 4)
    masked, coupled = (kind(4, transforms=4, hidden_features=(16, 16)) for kind in (zuko.flows.MAF, zuko.flows.RealNVP))
    inverted = zuko.flows.Flow(masked.transform.inv, masked.base)
    print(*(step_seconds(flow, points) for flow in (inverted, masked, coupled)))


if __name__ == "__main__":
    main()
