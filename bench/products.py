"""Times kernfit's products beside CuPy, cuBLAS, Eigen and OpenBLAS, and prints a Markdown table with each bar."""

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from peers import median_seconds

# Ours, the peer's, and the least ratio of their times.
CHECK = ("checked int32 4096", "int32 4096 by wrapping", 0.87)
BARS = {
    "cuda": [
        ("uint32 4096", "uint32 4096 by CuPy", 5.5),
        ("uint32 8192 below 8", "uint32 8192 below 8 by CuPy", 25),
        ("uint32 1024", "uint32 1024 by CuPy", 1.5),
        ("uint64 4096", "uint64 4096 by CuPy", 5.5),
        ("small", "small by shared_tiles", 1.5),
        ("small as one batch", "small by shared_tiles", 20),
        ("dot", "dot by cuBLAS", 0.95),
        ("exact dot", "dot by cuBLAS", 0.5),
        CHECK,
    ],
    "cpu": [("int32 1024", "int32 1024 by Eigen", 1), ("dot", "dot by OpenBLAS", 0.95), CHECK],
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
    a, b = cp.random.standard_normal((2, 2**28), "float32")
    times["dot by cuBLAS"] = seconds(20, partial(cublas.dot, a, b, cp.zeros((), "float32")))
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder that holds bench_products_*")
    arguments = parser.parse_args()
    on_gpu = arguments.device == "cuda"
    gpu_command = [arguments.build / "bench_products_gpu", Path(__file__).with_name("textbook_kernels.cuh")]
    lines = subprocess.check_output(gpu_command if on_gpu else [arguments.build / "bench_products_cpu"]).splitlines()
    times = {result["name"]: result["seconds"] for result in map(json.loads, lines)} | (time_cupy() if on_gpu else {})

    print("| Workload | kernfit, ms | Peer | Its ms | Ratio | Bar |\n" + "|---" * 6 + "|")
    failures = 0
    for ours, peer, bar in BARS[arguments.device]:
        ratio = times[peer] / times[ours]
        failures += ratio < bar
        verdict = f"{bar}x, {'met' if ratio >= bar else 'MISSED'}"
        theirs = f"{peer.split(' by ')[1]} | {1e3 * times[peer]:.4g}"
        print(f"| {ours} | {1e3 * times[ours]:.4g} | {theirs} | {ratio:.2f}x | {verdict} |")
    print("\n| Also timed | ms |\n|---|---|")
    for name in sorted(times.keys() - {name for row in BARS[arguments.device] for name in row[:2]}):
        print(f"| {name} | {1e3 * times[name]:.4g} |")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
