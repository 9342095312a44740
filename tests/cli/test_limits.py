"""Just past each limit of docs/limits.md, a command refuses at once and in little memory."""

import gzip
import resource
import struct
from pathlib import Path

import pytest

DEEP = b"[" * 100_000 + b"]" * 100_000
FIT = "fit shop.csv --param a=0:1:3"
TRAIN = "train input --target c1"


def npy(shape, padding=0):
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}}}".encode() + b" " * padding
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(header)) + header + bytes(shape[0] * shape[1])


def safetensors(header):
    return struct.pack("<Q", len(header)) + header


def with_little_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


CASES = {
    "formula length": (lambda: b"price ~ a" + b" " * 100_000, f"{FIT} --model @input", "100000 bytes"),
    "endless formula": (bytes, f"{FIT} --model @/dev/zero", "100000 bytes"),
    "nesting": (lambda: b"price ~ " + b"(" * 201 + b"a" + b")" * 201, f"{FIT} --model @input", "nested"),
    "operations": (lambda: b"price ~ a" + b"*size+1" * 4001, f"{FIT} --model @input", "4000"),
    "axes": (bytes, "grid " + " ".join(f"--param p{axis}=1" for axis in range(257)), "257 axes"),
    "points": (bytes, "grid --param a=0:1:1e10 --param b=0:1:1e9", "2^63"),
    "columns": (lambda: (b"1," * 100_000 + b"1\n") * 2, TRAIN, "more than 100000 columns"),
    "a line of commas": (lambda: b"1" + b"," * 30_000_000, TRAIN, "more than 100000 columns"),
    "array columns": (lambda: npy((1, 100_001)), TRAIN, "more than 100000 columns"),
    "line length": (lambda: b"x\n" + b"1" * (65 << 20), TRAIN, "line 2 is longer than the 64 MiB"),
    "classes": (lambda: b"".join(b"k%d,1\n" % row for row in range(10_001)), f"{TRAIN} --header no", "10000"),
    "weights": (bytes, "train shop.csv --target price --hidden 20000,20000", "134217728"),
    "layers": (bytes, "train shop.csv --target price --hidden " + "2," * 127 + "2", "127"),
    "array header": (lambda: npy((2, 2), 1 << 16), TRAIN, "header"),
    "model header": (lambda: safetensors(b"{" + b" " * (100 << 20)), "predict input shop.csv", "100 MiB"),
    "deep model": (lambda: safetensors(b'{"a":' + DEEP + b"}"), "predict input shop.csv", "damaged"),
    "deep fit": (lambda: b'{"format":' + DEEP + b"}", "predict input shop.csv", "not saved by"),
    "deep shard": (lambda: b'{"kernfit-shard":1,"format_version":' + DEEP + b"}", "merge input", "damaged"),
    "gzip": (lambda: gzip.compress(b"1\n" * (1 << 20)) * 2000, TRAIN, "more than 100 times its size"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_past_a_limit(kernfit, name):
    make, words, message = CASES[name]
    Path("input").write_bytes(make())
    status = 2 if name in ("nesting", "operations", "axes", "points", "layers", "weights") else 1
    assert message in kernfit(*words.split(), "-q", status=status, preexec_fn=with_little_memory).stderr
    Path("input").unlink()
