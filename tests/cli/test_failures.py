"""When the machine fails a command, it says why in one line, and no file is the worse for it."""

import ctypes
import os
import resource
import shutil
import signal
import struct
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

TRAIN = "train shop.csv --target price --drop id --epochs 3 --hidden 8 --nets 2"
FIT = "fit shop.csv --model price~a*size+b --param a=0:200:11 --param b=0:300:11"
# Long enough on a CPU that "auto" takes a GPU.
LONG_JOB = [*TRAIN.split(), "--hidden", "3000,3000", "--nets", "8", "--epochs", "1", "--batch", "100", "--threads", "2"]
LONG_JOB += ["--rate", "1e-6"]


def assert_one_line(stderr, cause):
    assert stderr.startswith("kernfit: ")
    assert stderr.count("\n") == 1
    assert cause in stderr


def with_little_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))


@pytest.fixture
def inputs(kernfit):
    kernfit(*TRAIN.split(), "-o", "net")
    Path("square").write_text("123456 234567 345678\n" * 3)


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    "words",
    [
        f"{TRAIN} -o old.safetensors",
        f"{TRAIN} -o /dev/null --log old.tsv",
        f"{TRAIN} -o /dev/null --plot old.svg",
        f"{TRAIN.replace('train', 'tune')} --param rate=0.1,0.01 -o /dev/null --table old.csv",
        "predict net shop.csv -o old.csv",
        f"{FIT} -o old.json",
        f"{FIT} --residuals old.csv",
        f"{FIT} --shard 1/2 -o old.json",
        f"{FIT} --by colour -o old.csv",
        "fit square --model c1~a*c2 --start a=1 --curves square -o old.npz",
        "grid --param a=0:1:100 -o old.npy",
        "matmul square square -o old.csv",
    ],
)
def test_a_disk_that_fills_leaves_the_old_file(kernfit, words):
    old = Path(words.split()[-1])
    old.write_text("as it was")
    before = set(Path().iterdir())
    assert_one_line(kernfit(*words.split(), "-q", status=1, preexec_fn=with_little_disk).stderr, f"cannot write {old}")
    assert (old.read_text(), set(Path().iterdir())) == ("as it was", before)


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize("cause", ["Broken pipe", "No space left"])
@pytest.mark.parametrize(
    "words", ["devices --json", "predict net shop.csv", FIT, "grid --param a=0:1:1e9", "matmul square square", "fit -h"]
)
def test_output_that_cannot_be_written_is_an_error(kernfit, words, cause):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, open("/dev/full", "w") as full:
        output = pipe if cause == "Broken pipe" else full
        done = subprocess.run([kernfit.program, *words.split(), "-q"], stdout=output, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert_one_line(done.stderr, f"standard output: {cause}")


def wait_until(process, condition):
    while process.poll() is None and not condition():
        time.sleep(0.002)


def is_writing_here(process):
    with suppress(FileNotFoundError):
        files = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(file.readlink().parent == Path.cwd() and file.stat().st_size > 0 for file in files)


@pytest.mark.parametrize(
    ("ignored", "sent"), [(None, signal.SIGTERM), (None, signal.SIGHUP), (signal.SIGHUP, signal.SIGTERM)]
)
def test_a_signal_while_writing_leaves_no_file(kernfit, ignored, sent):
    def start():
        signal.signal(signal.SIGHUP, signal.SIG_IGN if ignored else signal.SIG_DFL)

    words = [kernfit.program, "grid", "--param", "a=0:1:1e4", "--param", "b=0:1:2e3", "-o", "grid.csv", "-q"]
    with subprocess.Popen(words, preexec_fn=start) as process:
        wait_until(process, lambda: is_writing_here(process))
        for number in filter(None, [ignored, sent]):
            process.send_signal(number)
    assert (process.returncode, os.listdir()) == (-sent, ["shop.csv"])


@pytest.mark.parametrize("bytes_kept", [128, -4])
def test_a_stack_cut_short_during_a_fit(kernfit, bytes_kept):
    Path("x.csv").write_text("x\n1\n2\n3\n4\n")
    header = repr({"descr": "<f4", "fortran_order": False, "shape": (1000, 4)}).ljust(117) + "\n"
    stack = b"\x93NUMPY\1\0\x76\0" + header.encode() + struct.pack("<4f", 2, 4, 6, 8) * 1000
    Path("stack.npy").write_bytes(stack)
    # The mask is opened after the stack, and as a pipe it holds the command there.
    os.mkfifo("mask.npy")
    words = "fit x.csv --model y~a*x --start a=1 --curves stack.npy --mask mask.npy -o maps.npz --device cpu -q"
    with subprocess.Popen([kernfit.program, *words.split()], stderr=subprocess.PIPE, text=True) as process:
        wait_until(process, lambda: "stack.npy" in Path(f"/proc/{process.pid}/maps").read_text())
        assert process.poll() is None, process.stderr.read()
        with open("mask.npy", "wb") as mask:
            os.truncate("stack.npy", bytes_kept % len(stack))
            mask.write(stack[:128].replace(b"(1000, 4)", b"(1000,  )") + struct.pack("<f", 1) * 1000)
        assert_one_line(process.stderr.read(), "stack.npy was changed or cut short")
    assert (process.returncode, sorted(os.listdir())) == (1, ["mask.npy", "shop.csv", "stack.npy", "x.csv"])


def assert_gives_way_to_the_cpu(kernfit, cause, **options):
    assert_one_line(kernfit(*LONG_JOB, "--device", "cuda", "-q", status=1, **options).stderr, cause)
    report = kernfit.json(*LONG_JOB, "-o", "/dev/null", **options)
    assert report["device"] == "cpu"
    assert any(note.startswith("ran on the CPU because") and cause in note for note in report["notes"])


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_useless_nvrtc(kernfit, device, tmp_path):
    maps = Path("/proc/self/maps").read_text().split()
    for version in (12, 13):
        shutil.copy(next(path for path in maps if "/libm.so" in path), f"libnvrtc.so.{version}")
    path = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    env = os.environ | {"LD_LIBRARY_PATH": path, "KERNFIT_CACHE": str(tmp_path / "cache")}
    assert_gives_way_to_the_cpu(kernfit, "libnvrtc", env=env)


@contextmanager
def gpu_memory_taken(but_bytes):
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    free, total, address = ctypes.c_size_t(), ctypes.c_size_t(), ctypes.c_void_p()
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    try:
        assert driver.cuCtxSetCurrent(context) == driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        assert driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(free.value - but_bytes)) == 0
        yield
    finally:
        driver.cuDevicePrimaryCtxRelease_v2(0)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
@pytest.mark.parametrize("mebibytes_left", [32, 1024])
def test_a_gpu_out_of_memory(kernfit, device, mebibytes_left):
    with gpu_memory_taken(mebibytes_left << 20):
        assert_gives_way_to_the_cpu(kernfit, "out of memory")
