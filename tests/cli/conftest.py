import csv
import io
import json
import os
import random
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("KERNFIT_BUILD", Path(__file__).parents[2] / "build")).resolve()


class Kernfit:
    program = BUILD / "kernfit"
    build = BUILD

    def unchecked(self, *words, **options):
        return subprocess.run([self.program, *map(str, words)], capture_output=True, text=True, timeout=300, **options)

    def __call__(self, *words, status=0, **options):
        done = self.unchecked(*words, **options)
        assert done.returncode == status, done.stderr
        return done

    def if_sanitized(self, *words):
        """Flags that make a long job shorter, where it runs about 50 times slower."""
        return words if os.environ.get("KERNFIT_SANITIZED") == "1" else ()

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def rows(self, *words, **options):
        return list(csv.reader(io.StringIO(self(*words, **options).stdout)))


@pytest.fixture
def kernfit(tmp_path, monkeypatch):
    """Runs the program in a fresh folder that holds shop.csv."""
    monkeypatch.chdir(tmp_path)
    draw = random.Random(1)
    lines = ["id,size,colour,price,sold"]
    for row in range(300):
        size, colour = draw.uniform(1, 9), draw.choice(["red", "blue"])
        price = 100 * size + (300 if colour == "red" else 0)
        lines.append(f"A{row:03},{size:.2f},{colour},{price:.1f},{'+1' if size > 5 else '-1'}")
    Path("shop.csv").write_text("\n".join(lines) + "\n")
    return Kernfit()


@pytest.fixture(params=["cpu", "cuda"])
def device(request, kernfit):
    if request.param == "cuda" and (reason := kernfit.json("devices")["no_gpu_reason"]):
        (pytest.fail if os.environ.get("KERNFIT_REQUIRE_GPU") == "1" else pytest.skip)(reason)
    return request.param


@pytest.fixture
def tables():
    if "KERNFIT_DATA" not in os.environ:
        pytest.skip("KERNFIT_DATA is not set")
    return Path(os.environ["KERNFIT_DATA"], "tables")
