import struct
import subprocess
from pathlib import Path

import pytest


def save_npy(name, code, letter, shape, values):
    header = f"{{'descr': '{code}', 'fortran_order': False, 'shape': {shape}, }}".ljust(117) + "\n"
    Path(name).write_bytes(
        b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + struct.pack(f"<{len(values)}{letter}", *values)
    )


def test_text_in_and_out(kernfit, device):
    Path("b.txt").write_text("6 3\n7 4\n5 3\n")
    command = ["matmul", "-", "b.txt", "--dtype", "uint32", "--device", device]
    done = kernfit(*command, input="7,1,1\n1,2,2\n")
    assert done.stdout == "54,28\n30,17\n"
    assert "warning" not in done.stderr
    report = kernfit.json(*command, input="7,1,1\n1,2,2\n")
    assert (report["values"], report["shape"], report["dtype"]) == ([[54, 28], [30, 17]], [2, 2], "uint32")
    assert report["device"].startswith(device)


def test_npy_in_and_out_with_a_wider_type(kernfit, device):
    save_npy("a.npy", "|u1", "B", (2, 1, 2), [255, 255, 1, 2])
    save_npy("b.npy", "|i1", "b", (2,), [127, 127])
    kernfit("matmul", "a.npy", "b.npy", "--out-dtype", "int32", "-o", "c.npy", "--device", device)
    save_npy("expected.npy", "<i4", "i", (2, 1), [64770, 381])
    assert Path("c.npy").read_bytes() == Path("expected.npy").read_bytes()


def test_a_result_wraps_only_if_asked(kernfit, device):
    Path("a.csv").write_text("51307\n")
    Path("b.csv").write_text("327\n")
    words = ["matmul", "a.csv", "b.csv", "--dtype", "uint16", "--device", device]
    assert "--out-dtype int64 to hold it, or --wrap" in kernfit(*words, "-o", "c.npy", status=1).stderr
    assert not Path("c.npy").exists()
    report = kernfit.json(*words, "--wrap")
    assert (report["values"], report["may_have_wrapped"]) == ([[173]], True)
    report = kernfit.json("dot", "a.csv", "b.csv", "--device", device)
    assert (report["value"], report["may_have_wrapped"]) == (51307 * 327, False)


def test_a_modulus_gives_remainders(kernfit, device):
    Path("a.csv").write_text(f"{-(2**63)},{2**63 - 1}\n3,-5\n")
    rows = [[-(2**63), 2**63 - 1], [3, -5]]
    for modulus, dtype in [(2, "int64"), (2**61 - 1, "int64"), (2**64 - 1, "uint64")]:
        report = kernfit.json("matmul", "a.csv", "a.csv", "--modulus", str(modulus), "--device", device)
        expected = [[(x * rows[0][j] + y * rows[1][j]) % modulus for j in range(2)] for x, y in rows]
        assert (report["values"], report["dtype"], report["may_have_wrapped"]) == (expected, dtype, False)
    Path("v.csv").write_text("4000000000,4000000000\n")
    assert kernfit("dot", "v.csv", "v.csv", "--modulus", "97", "--device", device).stdout == f"{32 * 10**18 % 97}\n"


def test_a_dot_keeps_every_digit(kernfit, device):
    Path("a.csv").write_text("18446744073709551613,1\n")
    Path("b.csv").write_text("1\n1\n")
    assert kernfit.json("dot", "a.csv", "b.csv", "--dtype", "uint64", "--device", device)["value"] == 2**64 - 2
    Path("a.csv").write_text("1e30\n1\n-1e30\n")
    Path("b.csv").write_text("1\n1\n1\n")
    assert kernfit("dot", "a.csv", "b.csv", "--dtype", "float32", "--exact", "--device", device).stdout == "1\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["matmul", "m.csv", "m.csv"], 1, "cannot multiply 2\N{MULTIPLICATION SIGN}3 by"),
        (["dot", "m.csv", "m.csv"], 1, "two vectors"),
        (["matmul", "m.csv", "m.csv", "--dtype", "int8"], 1, 'line 2, column "c3": "300"'),
        (["matmul", "m.csv", "m.csv", "--dtype", "half"], 2, "float32"),
        (["matmul", "m.csv", "m.csv", "-o", "m.csv"], 2, "named twice"),
        (["matmul", "m.csv", "shop.csv"], 1, "is not a number"),
        (["matmul", "m.csv", "m.csv", "--modulus", "1"], 2, "from 2 to"),
        (["matmul", "m.csv", "m.csv", "--modulus", str(2**64)], 2, "from 2 to"),
    ],
)
def test_mistakes_are_named(kernfit, words, status, message):
    Path("m.csv").write_text("1,2,3\n4,5,300\n")
    assert message in kernfit(*words, status=status).stderr


def test_the_examples(kernfit, device):
    def output(name):
        return subprocess.check_output([kernfit.build / name, device], text=True)

    assert output("dot_product") == "2048\n"
    assert output("small_product") == "54,28\n30,17\n"
    assert output("tiled_product") == (",".join(str(19900 * column) for column in range(100)) + "\n") * 100
