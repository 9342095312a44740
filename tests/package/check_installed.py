"""Run by scripts/check-packages, outside the checkout, with nothing but the wheel and what it requires."""

import json
import subprocess
import sys
from importlib import metadata, resources
from pathlib import Path

import numpy as np

import kernfit

assert Path(kernfit.__file__).is_relative_to(sys.prefix)
assert kernfit.__version__ == metadata.version("kernfit")
assert resources.files(kernfit).joinpath("py.typed").is_file()

X = np.random.default_rng(0).normal(size=(500, 3))
y = X[:, 0] - X[:, 1]
assert kernfit.MLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.9
assert np.allclose(kernfit.matmul(X, X.T), X @ X.T)
assert "libopenblas.so.0" not in Path("/proc/self/maps").read_text()

model = kernfit.TabularRegressor(recipe="plain").fit(X, y)
model.save("model.safetensors")
np.save("rows.npy", X)
words = [Path(sys.prefix, "bin", "kernfit"), "predict", "model.safetensors", "rows.npy", "--json"]
assert np.allclose(json.loads(subprocess.check_output(words))["columns"]["y"], model.predict(X))
