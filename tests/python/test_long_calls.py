"""Ctrl-C, progress, threads and forks."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernfit

X = np.random.default_rng(0).normal(size=(3000, 8))
Y = X[:, 0] * X[:, 1]
DATA = {"x": X[:20, 0], "y": Y[:20]}
WIDE = dict.fromkeys("abc", (0, 9e6, 1e5))
ENDLESS = {
    "fit": lambda progress: kernfit.fit("y ~ sin(a*x + b*x^2 + c)", DATA, WIDE, progress=progress),
    "train": lambda progress: kernfit.TabularRegressor(epochs=10**9, verbose=progress).fit(X, Y),
    "tune": lambda progress: kernfit.tune(
        kernfit.TabularRegressor(epochs=10**9), X, Y, {"l2": [0, 1]}, progress=progress
    ),
}


def interrupt_from_another_thread():
    """Another thread can only run while the call has let go of the GIL."""
    threading.Timer(0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_ends_a_call(name):
    assert kernfit.TabularRegressor
    interrupt_from_another_thread()
    with pytest.raises(KeyboardInterrupt):
        ENDLESS[name](False)


def test_ctrl_c_leaves_an_mlp_that_predicts():
    model = kernfit.MLPRegressor(max_iter=10**9, n_iter_no_change=np.inf).partial_fit(X, Y)
    interrupt_from_another_thread()
    with pytest.warns(UserWarning, match="interrupted by user"):
        model.fit(X, Y)
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("name", ENDLESS)
def test_progress_is_reported_and_its_error_ends_the_call(name):
    fractions = []

    def progress(fraction):
        fractions.append(fraction)
        if len(fractions) == 3:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        ENDLESS[name](progress)
    assert 0 <= fractions[0] <= fractions[2] < 1


def test_progress_can_be_shown(capsys):
    kernfit.fit("y ~ a*x", {"x": Y, "y": Y}, {"a": (0, 9)}, progress=True)
    assert capsys.readouterr().err.endswith("fitting: 100%\n")


def work(device):
    net = kernfit.TabularRegressor(epochs=3, nets=2, precision="f32", device=device).fit(X, Y)
    mlp = kernfit.MLPRegressor(random_state=0, device=device, hidden_layer_sizes=20).partial_fit(X, Y)
    curve = kernfit.fit("y ~ a*exp(b*x)", {"x": Y, "y": np.exp(Y / 3)}, {"a": (0, 2), "b": (0, 1)}, device=device)
    return np.concatenate(
        [net.predict(X), mlp.predict(X), curve.predict({"x": Y}), kernfit.matmul(X.T, X, device=device).ravel()]
    )


def test_threads_may_call_at_once(device):
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(work, [device] * 6):
            assert_array_equal(result, work(device))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_does_not_hang(device):
    expected = work(device)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for result in pool.map_async(work, ["auto"] * 2).get(timeout=120):
            assert result == pytest.approx(expected, abs=0.05)


def test_a_worker_may_import_it_after_its_parent_has_used_openmp():
    program = """
import ctypes, os, signal
ctypes.CDLL("libgomp.so.1").GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)
if os.fork() == 0:
    signal.alarm(60)
    import kernfit, numpy
    print(kernfit.matmul(numpy.ones((500, 500), int), numpy.ones((500, 500), int))[0, 0], flush=True)
    os._exit(0)
os.wait()
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "500\n"
