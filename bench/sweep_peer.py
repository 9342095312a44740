"""Times a sweep in JAX, and prints its seconds and least cost as JSON.

    python3 sweep_peer.py cpu|cuda WORKLOAD

The rows are unrolled into one fused f32 expression. JAX finds only the best point, and scores nothing in f64.
"""

import json
import math
import os
import sys
from functools import partial
from typing import Any

import numpy as np

from peers import median_seconds
from sweep_workloads import SWEEPS


def main(device: str, name: str) -> None:
    os.environ["JAX_PLATFORMS"] = device
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp

    work = SWEEPS[name]
    rows = np.loadtxt(work.data, delimiter=",", skiprows=1).tolist()
    first, *others = axes = [
        jnp.asarray(np.linspace(low, high, work.peer_cpu_count if device == "cpu" else count), jnp.float32)
        for low, high, count in work.axes.values()
    ]

    def best_of_slab(part: Any) -> Any:
        grid = jnp.meshgrid(part, *others, indexing="ij", sparse=True)
        costs: Any = sum((work.model(jnp, x, *grid) - y) ** 2 for x, y in rows)
        return costs.min(), costs.argmin()

    def finish(sweep: Any, slabs: Any) -> Any:
        return jax.block_until_ready(sweep(slabs))

    # The fastest of several slab thicknesses counts.
    sweep = jax.jit(partial(jax.lax.map, best_of_slab))
    slabs = [
        first.reshape(-1, thickness)
        for thickness in (1, 5, 20)
        if first.size % thickness == 0 and thickness <= first.size / 10
    ]
    seconds = min(median_seconds(partial(finish, sweep, cut), runs=3) for cut in slabs)
    scale = math.prod(count / axis.size for axis, (_, _, count) in zip(axes, work.axes.values(), strict=True))
    print(json.dumps({"seconds": seconds * scale, "cost": float(sweep(slabs[0])[0].min())}))


if __name__ == "__main__":
    main(*sys.argv[1:])
