"""reionflow's addressed random numbers, as docs/model-format.md defines them."""

import numpy as np
from scipy.special import ndtri

WEIGHT_DRAWS, SAMPLES = 2, 3
MASK = 2**64 - 1


def key(*path: int) -> int:
    """`key(purpose, seed, *children)`."""
    x = path[0]
    for index in (0, *path[1:]):
        x = (x + (index + 1) * 0x9E3779B97F4A7C15) & MASK
        x = ((x ^ x >> 30) * 0xBF58476D1CE4E5B9) & MASK
        x = ((x ^ x >> 27) * 0x94D049BB133111EB) & MASK
        x ^= x >> 31
    return x


def scramble(x: np.ndarray) -> np.ndarray:
    x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
    x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16


def bits(key: int, count: int) -> np.ndarray:
    return scramble(scramble(np.arange(count, dtype="uint32") ^ np.uint32(key & 0xFFFFFFFF)) + np.uint32(key >> 32))


def normals(key: int, count: int) -> np.ndarray:
    return ndtri(0.5 + (bits(key, count).view("int32") >> 7 | 1) / 2**25)
