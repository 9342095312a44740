"""Run by scripts/check-packages, outside the checkout, with nothing but the wheel and what it requires."""

import json
import os
import re
import subprocess
import sys
import warnings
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

# Each format's library works from the wheel.
maps = kernfit.fit_curves("y ~ a*x", {"x": [1.0, 2, 3]}, X.reshape(10, 50, 3))
for ending in (".nii.gz", ".tif"):
    maps.save("maps" + ending)
    again = kernfit.fit_curves("y ~ a*x", {"x": [1.0, 2, 3]}, X.reshape(10, 50, 3), mask="maps_status" + ending)
    assert np.array_equal(again.status == again.STATUSES.index("masked"), maps.status == 0)
book = Path(__file__).parents[1] / "fuzz" / "corpus" / "workbook" / "packed"
with warnings.catch_warnings(action="ignore"):
    assert np.isclose(kernfit.fit("day ~ a", book).params["a"], 1_755_928_800)

# The build's packages are installed here, so the loader is asked what it took from outside. Any Linux has these.
EVERYWHERE = re.compile(r"(ld-linux|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+|z)\.so)")
np.save("square.npy", np.ones((200, 200)))
product = [words[0], "matmul", "square.npy", "square.npy", "--device", "cpu", "-o", "product.npy"]
log = subprocess.run(product, env=os.environ | {"LD_DEBUG": "libs"}, check=True, capture_output=True, text=True).stderr
# A Python script starts the program, whose own libraries follow the second start of the loader.
loaded = re.findall(r"calling init: (\S+)", re.split(r"calling init: \S*/ld-linux\S*", log)[-1])
loaded += re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", kernfit._native.__file__], text=True))
outside = [path for path in map(Path, loaded) if not path.resolve().is_relative_to(Path(sys.prefix).resolve())]
assert any("libscipy_openblas" in path for path in loaded)
assert all(EVERYWHERE.match(path.name) for path in outside), outside

# pip's other layouts put the package apart from the interpreter, and perhaps from SciPy.
(wheel,) = Path().glob("kernfit-*.whl")
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "apart", wheel], check=True)
apart = os.environ | {"PYTHONPATH": str(Path("apart").resolve()), "LD_DEBUG": "libs"}
in_python = [
    sys.executable,
    "-c",
    "import kernfit, numpy; a = numpy.ones((200, 200)); kernfit.matmul(a, a, device='cpu')",
]
for call in (["apart/bin/kernfit", *product[1:]], in_python):
    log = subprocess.run(call, env=apart, check=True, capture_output=True, text=True).stderr
    assert re.search(r"calling init: \S*/apart/\S*kernfit\.libs/", log)
    assert re.search(r"calling init: \S*/scipy\.libs/libscipy_openblas", log)
