"""Times a training step in JAX, PyTorch or scikit-learn, and prints microseconds by workload as JSON.

    python3 peers.py jax|torch|sklearn cpu|cuda WORKLOAD...

JAX and PyTorch are given every advantage: their batches are cut beforehand, and they neither shuffle nor sum the loss.
"""

import json
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from workloads import WORKLOADS, Workload


def median_seconds(action: Callable[[], object], runs: int = 9) -> float:
    action()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def random_batches(work: Workload) -> tuple[Any, Any]:
    random = np.random.default_rng(1)
    inputs = random.standard_normal((work.steps, work.batch, work.sizes[0]), np.float32)
    first = np.arange(work.sizes[-1]) % work.sizes[0]
    return inputs, np.sin(inputs[..., first]) + inputs[..., (first + 1) % work.sizes[0]]


def time_jax(work: Workload, device: str) -> float:
    """A whole epoch is one compiled scan. The best of several unrollings counts.

    Many nets are mapped with vmap, and all take the same batches.
    """
    os.environ["JAX_PLATFORMS"] = device
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp
    import optax

    batches = jax.device_put(random_batches(work))
    random = np.random.default_rng(2)
    stack = (work.nets,) if work.nets > 1 else ()
    start = jax.device_put(
        [
            (random.standard_normal(stack + shape, np.float32) / shape[0] ** 0.5, jnp.zeros(stack + shape[1:]))
            for shape in pairwise(work.sizes)
        ]
    )
    optimizer = optax.sgd(0.1) if work.textbook else optax.adam(1e-3)
    precision = jnp.bfloat16 if work.peers_in_bfloat16 else jnp.float32

    def loss(layers: Any, inputs: Any, targets: Any) -> Any:
        values = inputs.astype(precision)
        for number, (weights, biases) in enumerate(layers, 1):
            values = values @ weights.astype(precision) + biases.astype(precision)
            if work.textbook:
                values = jax.nn.sigmoid(values)
            elif number < len(layers):
                values = jax.nn.relu(values)
        return jnp.mean(jnp.square(values - targets))

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        layers, moments = state
        changes, moments = optimizer.update(jax.grad(loss)(layers, *batch), moments)
        return (optax.apply_updates(layers, changes), moments), None

    @partial(jax.jit, static_argnums=2)
    def epoch(layers: Any, data: Any, unroll: int) -> Any:
        def of_one(own: Any) -> Any:
            return jax.lax.scan(step, (own, optimizer.init(own)), data, unroll=unroll)[0][0]

        return (jax.vmap(of_one) if stack else of_one)(layers)

    def run(unroll: int) -> None:
        jax.block_until_ready(epoch(start, batches, unroll))

    return min(median_seconds(partial(run, unroll)) for unroll in (1, 10)) / work.steps


def time_torch(work: Workload, device: str) -> float:
    """Up to a hundred steps, with a fused optimiser, replayed as one CUDA graph."""
    import torch

    inputs, targets = (torch.from_numpy(array[:100]).to(device) for array in random_batches(work))
    modules: list[Any] = []
    for shape in pairwise(work.sizes):
        modules += [torch.nn.Linear(*shape), torch.nn.Sigmoid() if work.textbook else torch.nn.ReLU()]
    net = torch.nn.Sequential(*(modules if work.textbook else modules[:-1])).to(device)
    optimizer = (
        torch.optim.SGD(net.parameters(), lr=0.1, fused=True)
        if work.textbook
        else torch.optim.Adam(net.parameters(), fused=True, capturable=True)
    )

    def steps() -> None:
        for batch, wanted in zip(inputs, targets, strict=True):
            optimizer.zero_grad()
            with torch.autocast(device, torch.bfloat16, enabled=work.peers_in_bfloat16, cache_enabled=False):
                loss = torch.nn.functional.mse_loss(net(batch), wanted)
            loss.backward()
            optimizer.step()

    stream = torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        steps()
    with torch.cuda.graph(graph, stream=stream):
        steps()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return median_seconds(replay) / len(inputs)


def time_sklearn(work: Workload, _device: str) -> float:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    warnings.simplefilter("ignore", ConvergenceWarning)
    epochs = 3
    inputs, targets = (array.reshape(work.rows, -1).squeeze() for array in random_batches(work))
    net = MLPRegressor(hidden_layer_sizes=work.sizes[1:-1], batch_size=work.batch, max_iter=epochs)
    if work.textbook:
        net.set_params(solver="sgd", activation="logistic", momentum=0, learning_rate_init=0.1)
    return median_seconds(lambda: net.fit(inputs, targets), runs=3) / (epochs * work.steps)


def main() -> None:
    peer, device, *names = sys.argv[1:]
    timer = {"jax": time_jax, "torch": time_torch, "sklearn": time_sklearn}[peer]
    print(json.dumps({name: 1e6 * timer(WORKLOADS[name], device) for name in names}))


if __name__ == "__main__":
    main()
