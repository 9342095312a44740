"""Times kernfit's products beside CuPy, cuBLAS, Eigen, OpenBLAS and FLINT, and prints a table with each bar."""

import argparse
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from peers import median_seconds

# Ours, the peer's, and the least ratio of their times.
CHECK = ("checked int32 4096", "int32 4096 by wrapping", 0.87)
THIN = [
    ("int32", 100_000, 64, 64),
    ("int32", 100_000, 50, 70),
    ("int32", 100_000, 128, 128),
    ("int32", 1_000_000, 16, 16),
    ("int32", 64, 64, 100_000),
    ("int64", 100_000, 64, 64),
]
# A bar that is a time, for an H100 or H200.
LIMITS = {"int32 100000x64x64 by its time limit": 35e-6}
BARS = {
    "cuda": [
        ("uint32 4096", "uint32 4096 by CuPy", 5.5),
        ("uint32 8192 below 8", "uint32 8192 below 8 by CuPy", 25),
        ("uint32 1024", "uint32 1024 by CuPy", 1.5),
        ("uint64 4096", "uint64 4096 by CuPy", 11),
        ("uint64 4096 modulo 2^61-1", "uint64 4096", 1 / 1.3),
        ("int32 100000x64x64", "int32 100000x64x64 by its time limit", 1),
        ("small", "small by shared_tiles", 1.5),
        ("small as one batch", "small by shared_tiles", 20),
        ("dot", "dot by cuBLAS", 0.95),
        ("exact dot", "dot by cuBLAS", 0.5),
        CHECK,
    ],
    "cpu": [
        ("int32 1024", "int32 1024 by Eigen", 1),
        ("1024 modulo 2^61-1", "1024 modulo 2^61-1 by FLINT", 1),
        ("dot", "dot by OpenBLAS", 0.95),
        CHECK,
    ],
}


def time_cupy() -> dict[str, float]:
    import cupy as cp
    from cupy import cublas

    def seconds(calls: int, call: Any) -> float:
        def run() -> None:
            for _ in range(calls):
                call()
            cp.cuda.Device().synchronize()

        return median_seconds(run)

    times = {}
    for name, dtype, side, bits in [
        ("uint32 4096", "uint32", 4096, 32),
        ("uint32 8192 below 8", "uint32", 8192, 3),
        ("uint32 1024", "uint32", 1024, 32),
        ("uint64 4096", "uint64", 4096, 64),
    ]:
        words = (2, side, side * cp.dtype(dtype).itemsize // 4)
        a, b = cp.random.randint(0, 2 ** min(bits, 32), words, "uint32").view(dtype)
        times[f"{name} by CuPy"] = seconds(1, partial(cp.matmul, a, b))
    for dtype, rows, depth, columns in THIN:
        a, b = (cp.random.randint(0, 2**31 - 1, shape).astype(dtype) for shape in [(rows, depth), (depth, columns)])
        times[f"{dtype} {rows}x{depth}x{columns} by CuPy"] = seconds(1, partial(cp.matmul, a, b))
    a, b = cp.random.standard_normal((2, 2**28), "float32")
    times["dot by cuBLAS"] = seconds(20, partial(cublas.dot, a, b, cp.zeros((), "float32")))
    return times


def time_modular_products() -> dict[str, float]:
    """Both have every core. FLINT's time leaves out the conversion to its own matrices."""
    import flint
    import numpy as np

    import kernfit

    flint.ctx.threads = len(os.sched_getaffinity(0))
    times = {}
    for bits in (61, 31):
        prime = 2**bits - 1
        a, b = np.random.default_rng(bits).integers(0, prime, (2, 1024, 1024), np.uint64)
        left, right = flint.nmod_mat(a.tolist(), prime), flint.nmod_mat(b.tolist(), prime)
        ours = partial(kernfit.matmul, a, b, modulus=prime, device="cpu")
        if flint.nmod_mat(ours().tolist(), prime) != left * right:
            raise SystemExit(f"kernfit and FLINT disagree modulo {prime}.")
        times[f"1024 modulo 2^{bits}-1"] = median_seconds(ours)
        times[f"1024 modulo 2^{bits}-1 by FLINT"] = median_seconds(partial(left.__mul__, right))
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds bench_products_*")
    arguments = parser.parse_args()
    on_gpu = arguments.device == "cuda"
    gpu_command = [arguments.build / "bench_products_gpu", Path(__file__).with_name("textbook_kernels.cuh")]
    lines = subprocess.check_output(gpu_command if on_gpu else [arguments.build / "bench_products_cpu"]).splitlines()
    times = {result["name"]: result["seconds"] for result in map(json.loads, lines)}
    times |= time_cupy() | LIMITS if on_gpu else time_modular_products()

    print("| Workload | kernfit, ms | Peer | Its ms | Ratio | Bar |\n" + "|---" * 6 + "|")
    failures = 0
    for ours, peer, bar in BARS[arguments.device]:
        ratio = times[peer] / times[ours]
        failures += ratio < bar
        verdict = f"{bar:.3g}x, {'met' if ratio >= bar else 'MISSED'}"
        theirs = f"{peer.split(' by ')[-1]} | {1e3 * times[peer]:.4g}"
        print(f"| {ours} | {1e3 * times[ours]:.4g} | {theirs} | {ratio:.2f}x | {verdict} |")
    print("\n| Also timed | ms |\n|---|---|")
    for name in sorted(times.keys() - {name for row in BARS[arguments.device] for name in row[:2]}):
        print(f"| {name} | {1e3 * times[name]:.4g} |")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
