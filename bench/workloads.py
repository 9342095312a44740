"""The training workloads, and the speed-up over JAX that each must reach."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    sizes: tuple[int, ...]
    batch: int
    rows: int
    gpu_bar: float | None
    cpu_bar: float | None
    # Sigmoid in every layer and plain SGD at rate 0.1, in place of ReLU and Adam.
    textbook: bool = False
    peers_in_bfloat16: bool = False
    # A step is then one of all the nets.
    nets: int = 1

    @property
    def steps(self) -> int:
        return self.rows // self.batch


WORKLOADS = {
    "sum": Workload((2, 50, 1), 1, 2000, gpu_bar=12, cpu_bar=5, textbook=True),
    "default": Workload((8, 100, 1), 200, 20_000, gpu_bar=5, cpu_bar=2.5),
    "near default": Workload((9, 104, 1), 192, 19_200, gpu_bar=None, cpu_bar=2.5),
    "deep": Workload((32, 128, 128, 1), 256, 51_200, gpu_bar=2.5, cpu_bar=1.4),
    "wide": Workload((784, 256, 10), 128, 25_600, gpu_bar=1, cpu_bar=1.1),
    "bulk": Workload((32, 64, 64, 64, 1), 65_536, 1 << 20, gpu_bar=2, cpu_bar=None, peers_in_bfloat16=True),
    "256 default nets": Workload((8, 100, 1), 200, 20_000, gpu_bar=6, cpu_bar=None, nets=256),
    "256 deep nets": Workload((32, 128, 128, 1), 256, 51_200, gpu_bar=3, cpu_bar=None, nets=256),
}
