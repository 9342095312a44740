import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernfit
from kernfit._arrays import beside

RANDOM = np.random.default_rng(0)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u8", ">i4", "f4", "f8"])
def test_products_match_numpy(dtype, device):
    a, b = (RANDOM.integers(0, 100, shape).astype(dtype) for shape in [(3, 37, 58), (29, 41)])
    a = a[:, ::-1, ::2]
    a.flags.writeable = False
    assert_array_equal(kernfit.matmul(a, b, wrap=True, device=device), a @ b, strict=True)
    assert_array_equal(kernfit.matmul(b.T, a[0, 0], wrap=True, device=device), b.T @ a[0, 0], strict=True)
    product = kernfit.dot(a[0, 0], b[:, 0], wrap=True, device=device)
    assert (product, type(product)) == (a[0, 0] @ b[:, 0], type(a[0, 0] @ b[:, 0]))


def test_types_outputs_and_exact_sums():
    assert kernfit.dot(np.uint8([255, 255]), np.int8([127, 127]), dtype=np.int32) == 64770
    assert kernfit.dot([1e30, 1, -1e30], [1, 1, 1], exact=np.True_) == 1
    out = np.ones((3, 2), np.int64).T
    assert kernfit.matmul(np.empty((2, 0), int), np.empty((0, 3), int), out=out) is out
    assert not out.any()


def test_a_result_that_does_not_fit_is_an_error(device):
    small = np.uint8([200, 200])
    with pytest.raises(kernfit.InputError, match=r"dtype int64 to hold it, or wrap=True"):
        kernfit.dot(small, small, device=device)
    assert kernfit.dot(small, small, dtype="int32", device=device) == 80000


def test_a_modulus_gives_what_python_integers_do(device):
    a = RANDOM.integers(-(2**63), 2**63, (2, 19, 33))
    b = RANDOM.integers(0, 2**64, (33, 21), np.uint64)
    for modulus in [2, np.int32(65521), 2**61 - 1, 2**64 - 1]:
        expected = a.astype(object) @ b.astype(object) % int(modulus)
        assert_array_equal(kernfit.matmul(a, b, modulus=modulus, device=device), expected.astype("u8"), strict=True)
        assert kernfit.dot(a[0, 0], b[:, 0], modulus=modulus, device=device) == expected[0, 0, 0]
    assert kernfit.dot(np.int8([-1]), np.int8([1]), modulus=7).dtype == np.int8


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"modulus": 1}, kernfit.OptionError, "from 2 to"),
        ({"modulus": 2**64}, kernfit.OptionError, "from 2 to"),
        ({"modulus": 7.0}, TypeError, "must be an integer"),
        ({"modulus": 7, "wrap": True}, kernfit.OptionError, "modulus and wrap=True"),
        ({"modulus": 257, "dtype": "uint8"}, kernfit.OptionError, "fit uint8. Give dtype int16,"),
        ({"modulus": 2**16, "dtype": "int8"}, kernfit.OptionError, "dtype uint16,"),
        ({"modulus": 2**63 + 1, "dtype": "int8"}, kernfit.OptionError, "dtype uint64,"),
    ],
)
def test_a_bad_modulus_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        kernfit.matmul([[1]], [[1]], **options)


def test_jax_never_narrows_a_result(device):
    jax = pytest.importorskip("jax")
    large = jax.device_put(np.full((2, 2), 100_000, np.int32), jax.devices(device)[0])
    with pytest.raises(kernfit.OptionError, match="jax_enable_x64"):
        kernfit.matmul(large, large, dtype="int64")
    with pytest.raises(kernfit.OptionError, match="jax_enable_x64"):
        kernfit.matmul(large, large, dtype="float64")


def test_a_list_of_large_integers_stays_whole():
    assert kernfit.dot([2**63 + 1, 1], [1, 1], modulus=97) == (2**63 + 2) % 97
    with pytest.raises(kernfit.InputError, match="no integer type"):
        kernfit.dot([2**63 + 1, -1], [1, 1])


@pytest.mark.parametrize("label", [7, 2**40])
def test_jax_gets_the_true_labels(label, device):
    jax = pytest.importorskip("jax")
    X = np.linspace(-1, 1, 40, dtype=np.float32)[:, None]
    net = kernfit.MLPClassifier(max_iter=2, device=device).fit(X, [label] * 20 + [label + 1] * 20)
    expected = net.predict(X)
    on_device = jax.device_put(X, jax.devices(device)[0])
    assert_array_equal(net.predict(on_device), expected)
    moved = beside(expected, on_device)
    assert_array_equal(moved, expected)
    assert isinstance(moved, jax.Array) == (label == 7 and device == "cuda")


def test_a_sharded_array_is_gathered():
    pytest.importorskip("jax")
    script = """
import jax, kernfit, numpy
from jax.sharding import Mesh, NamedSharding, PartitionSpec
rows = NamedSharding(Mesh(jax.devices(), "rows"), PartitionSpec("rows"))
a = jax.device_put(numpy.arange(4, dtype="i4").reshape(2, 2), rows)
print(len(a.devices()), kernfit.matmul(a, a).tolist())
"""
    two_devices = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    assert subprocess.check_output([sys.executable, "-c", script], env=two_devices) == b"2 [[2, 3], [6, 11]]\n"


def test_arrow_strings_are_labels():
    arrow = pytest.importorskip("pyarrow")
    X = np.linspace(-1, 1, 40)[:, None]
    net = kernfit.MLPClassifier(max_iter=2).fit(X, arrow.array(["low"] * 20 + ["high"] * 20))
    assert list(net.classes_) == ["high", "low"]


def test_a_long_product_is_right_in_parts(monkeypatch):
    monkeypatch.setattr("kernfit._linalg._LONGEST_PART", 1000)
    a, b = RANDOM.integers(0, 9, (2, 700, 5)), RANDOM.integers(0, 9, (5, 4))
    assert_array_equal(kernfit.matmul(a, b, device="cpu"), a @ b)


def test_mistakes_are_named():
    square = np.ones((2, 2))
    with pytest.raises(kernfit.InputError, match="3"):
        kernfit.matmul(square, np.ones(3))
    with pytest.raises(kernfit.OptionError, match="overlaps"):
        kernfit.matmul(square, square, out=square)
    for out in (square.astype(">f8"), square.astype(np.float16), np.broadcast_to(1.0, (2, 2)), [[0, 0], [0, 0]]):
        with pytest.raises(TypeError, match="out must be"):
            kernfit.matmul(square, square, out=out)
    for odd in (square > 0, square * 1j):
        with pytest.raises(TypeError, match="integers, float32 and float64"):
            kernfit.matmul(odd, odd)


def test_a_numpy_array_is_not_copied():
    X = RANDOM.normal(size=(20_000, 100))
    tracemalloc.start()
    kernfit.MLPRegressor(hidden_layer_sizes=2, max_iter=1).fit(X, X[:, 0]).predict(X)
    tracemalloc.reset_peak()
    before = tracemalloc.get_traced_memory()[0]
    kernfit.MLPRegressor(hidden_layer_sizes=2, max_iter=1).fit(X, X[:, 0]).predict(X)
    kernfit.dot(X.ravel()[::2], X.ravel()[1::2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - before < X.nbytes / 8


@pytest.fixture(params=["torch", "cupy", "jax"])
def library(request, device):
    """Its functions from NumPy and back."""
    module = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda array: module.from_numpy(array).to(device), lambda array: array.cpu().numpy()
    if request.param == "jax":
        return lambda array: module.device_put(array, module.devices(device)[0]), np.asarray
    if device == "cpu":
        pytest.skip("CuPy's arrays are on a GPU")
    return module.asarray, module.asnumpy


def test_results_stay_in_the_library_and_on_the_device(library):
    put, get = library
    a, b = (RANDOM.integers(-99, 99, shape).astype(np.int32) for shape in [(65, 33), (65, 17)])
    x = np.arange(9.0)
    stack = put(np.float32([2 * x, 3 * x]))
    maps = kernfit.fit_curves("y ~ a*x", {"x": x}, stack, {"a": (0, 9)}, mask=np.array([True, True]))
    results = [kernfit.matmul(put(a).T, put(b)), kernfit.dot(put(a)[:, 1], put(b)[:, 2]), maps.params["a"]]
    for result, expected in zip(results, [a.T @ b, a[:, 1] @ b[:, 2], [2, 3]], strict=True):
        assert (type(result), result.__dlpack_device__()) == (type(stack), stack.__dlpack_device__())
        assert_allclose(get(result), expected, rtol=1e-6)


def test_an_mlp_reads_another_librarys_arrays(library, device):
    put, get = library
    X = RANDOM.normal(size=(500, 6)).astype(np.float32)
    y = X[:, 0] > X[:, 1]
    settings = {"max_iter": 20, "random_state": 0, "early_stopping": True}
    expected = kernfit.MLPClassifier(device=device, **settings).fit(X, y)
    model = kernfit.MLPClassifier(**settings).fit(put(X), put(y))
    assert (model.loss_curve_, model.device_) == (expected.loss_curve_, expected.device_)
    assert model.score(put(X), put(y)) == expected.score(X, y)
    fetch = np.asarray if device == "cpu" else get
    assert_array_equal(fetch(model.predict_proba(put(X))), expected.predict_proba(X))
    assert_array_equal(fetch(model.predict(put(X.T.copy()).T)), expected.predict(X))
    X[77, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.predict(put(X))


@pytest.mark.parametrize("labels", [[3, 7], [1, 5, 9], ["low", "high"], [[0, 1], [1, 1], [1, 0]]])
def test_a_classifier_answers_where_its_rows_are(library, device, labels):
    put, get = library
    X = RANDOM.normal(size=(300, 4)).astype(np.float32)
    model = kernfit.MLPClassifier(max_iter=20, random_state=0, device="cpu")
    model.fit(X, np.array(labels)[X[:, : len(labels)].argmax(axis=1)]).set_params(device="auto")
    for method in (model.predict_proba, model.predict_log_proba):
        result = method(put(X))
        assert isinstance(result, np.ndarray) == (device == "cpu")
        assert_allclose(result if device == "cpu" else get(result), method(X), atol=1e-5)
    predicted = model.predict(put(X))
    assert isinstance(predicted, np.ndarray) == (device == "cpu" or isinstance(labels[0], str))
    assert_array_equal(predicted if isinstance(predicted, np.ndarray) else get(predicted), model.predict(X))


def test_a_tabular_model_answers_where_its_rows_are(library, device, monkeypatch):
    put, get = library
    X = np.float32(RANDOM.normal(size=(300, 3)) + np.array([0, 1e4, 0]))
    X[::9, 2] = np.nan
    numbers = kernfit.TabularRegressor(epochs=3, device="cpu").fit(X, X[:, :2])
    classes = kernfit.TabularClassifier(epochs=3, device="cpu").fit(X, np.where(X[:, 0] > 0, 9, 10))
    far = X + np.float32([0, 1e3, 0])
    for model, method in [(numbers, "predict"), (classes, "predict_proba"), (classes, "predict")]:
        predict = getattr(model.set_params(device="auto"), method)
        back = np.asarray if device == "cpu" else get
        with pytest.warns(UserWarning, match="far outside"):
            assert_allclose(back(predict(put(far))), predict(far), rtol=1e-5, atol=1e-4)
        expected = predict(X)
        with monkeypatch.context() as patch:
            if device == "cuda":
                patch.delattr("kernfit._tabular.as_input_table")
            result = predict(put(X))
        assert isinstance(result, np.ndarray) == (device == "cpu")
        assert_allclose(back(result), expected, rtol=1e-5, atol=1e-4)


def test_cuda_predicts_in_fp16_only_if_asked(gpu):
    X = RANDOM.normal(size=(2000, 6)).astype(np.float32)
    for model in (kernfit.MLPRegressor(max_iter=5), kernfit.TabularRegressor(epochs=5)):
        mixed = model.set_params(device=gpu, precision="mixed").fit(X, X[:, 0]).predict(X)
        full = model.set_params(precision="auto").predict(X)
        assert_allclose(full, model.set_params(device="cpu").predict(X), atol=1e-5)
        assert 1e-5 < np.abs(mixed - full).max() < 1e-2


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_work_pending_on_a_cuda_side_stream_comes_first(name, gpu):
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    x = np.arange(1.0, 65)
    values = np.float32(np.outer(x, x) / 4096)
    model = kernfit.MLPRegressor(max_iter=2, random_state=0, device=gpu)
    calls = [
        lambda array: kernfit.matmul(array, array),
        lambda array: kernfit.matmul(array, cupy.asarray(values)),
        lambda array: kernfit.dot(array[3], array[5]),
        lambda array: kernfit.fit_curves("y ~ a*x", {"x": x}, array, {"a": (0, 9)}).params["a"],
        lambda array: model.fit(array, x).predict(array),
    ]
    stream = torch.cuda.Stream()
    ready = torch.from_numpy(values).cuda()
    for call in calls:
        expected = cupy.from_dlpack(call(ready)).get()
        filling = torch.zeros_like(ready)
        torch.cuda.synchronize()
        with torch.cuda.stream(stream), cupy.cuda.Stream.from_external(stream):
            torch.cuda._sleep(400_000_000)
            filling.copy_(ready)
            assert not stream.query()
            # The library's own next step must see the result too.
            result = call(filling if name == "torch" else cupy.from_dlpack(filling)) + 0
        torch.cuda.synchronize()
        assert_array_equal(cupy.from_dlpack(result).get(), expected)
