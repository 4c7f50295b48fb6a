"""Print PyTorch's seconds a map, on one thread: a Flipout training step, a plain one, and a forward pass."""

import statistics
import sys
import time
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import nn

WIDTHS = [20, 32, 32, 32, 32, 32, 32, 32, 32, 64, 64]


class Flipout(nn.Conv2d):
    """Wen et al.'s estimator: a second convolution, with noise between random signs."""

    def __init__(self, inputs: int, outputs: int, size: int, padding: int, bias: bool) -> None:
        super().__init__(inputs, outputs, size, padding=padding, bias=bias)
        self.log_std = nn.Parameter(torch.full_like(self.weight, -7.0))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        before, after = (torch.randn(len(images), n, 1, 1).sign() for n in (self.in_channels, self.out_channels))
        noise = self.log_std.exp() * torch.randn_like(self.log_std)
        return torch.addcmul(super().forward(images), nn.functional.conv2d(images * before, noise, padding=1), after)


def network(convolution: type[nn.Conv2d], normalise: bool) -> nn.Module:
    layers: list[nn.Module] = []
    for index, (inputs, outputs) in enumerate(pairwise(WIDTHS)):
        layers.append(convolution(inputs, outputs, 3, padding=1, bias=not normalise))
        layers += [nn.BatchNorm2d(outputs)] * normalise + [nn.LeakyReLU(0.3, inplace=True)]
        layers += [nn.MaxPool2d(2)] * (index % 2)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(1024, 14)).to(memory_format=torch.channels_last)


def median_seconds(repeats: int, work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def training_seconds(model: nn.Module, images: torch.Tensor) -> float:
    optimiser = torch.optim.Adam(model.parameters())

    def step() -> None:
        optimiser.zero_grad()
        model(images).square().mean().backward()
        optimiser.step()

    return median_seconds(7, step) / len(images)


def main() -> None:
    torch.set_num_threads(1)
    images = torch.randn(int(sys.argv[1]), 20, 128, 128).to(memory_format=torch.channels_last)
    print(training_seconds(network(Flipout, True), images), training_seconds(network(nn.Conv2d, True), images))
    fixed = network(nn.Conv2d, False)
    with torch.inference_mode():
        print(median_seconds(101, lambda: fixed(images[:1])))


if __name__ == "__main__":
    main()
