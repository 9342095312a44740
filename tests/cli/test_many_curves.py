import base64
import csv
import gzip
import math
import re
import struct
import subprocess
import zipfile
import zlib
from ast import literal_eval
from pathlib import Path
from xml.etree import ElementTree

import pytest

MODEL = ["--model", "y ~ a*exp(-k*x)", "--param", "a=0:5000", "--param", "k=0.01:10:log"]
FIT = ["fit", "x.csv", "--curves", "stack.npy", *MODEL]
CODES = {"f4": "f", "f8": "d", "u1": "B", "b1": "?", "u2": "H", "i4": "i"}


def save(path, kind, shape, numbers, fortran=False):
    header = f"{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': {shape}, }}".encode().ljust(117) + b"\n"
    data = struct.pack(f"{'>' if kind[0] == '>' else '<'}{len(numbers)}{CODES[kind[1:]]}", *numbers)
    Path(path).write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data)


def load(path):
    maps = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            header, data = archive.read(name)[10:].split(b"\n", 1)
            fields = literal_eval(header.decode())
            numbers = struct.unpack(f"<{math.prod(fields['shape'])}{CODES[fields['descr'][1:]]}", data)
            maps[name.removesuffix(".npy")] = (fields["shape"], numbers)
    return maps


def pixel(row, column, x):
    return round((1000 + 500 * row) * math.exp(-(0.2 + 0.1 * column) * x))


PIXELS = [pixel(row, column, x) for row in range(2) for column in range(3) for x in range(8)]


@pytest.fixture(autouse=True)
def image(kernfit):
    Path("x.csv").write_text("x\n" + "".join(f"{x}\n" for x in range(8)))
    save("stack.npy", "<u2", (2, 3, 8), PIXELS)


def test_maps_have_the_images_shape(kernfit, device):
    save("mask.npy", "|b1", (2, 3), [True] * 5 + [False])
    save("sigma.npy", "<f4", (2, 3, 8), [2] * 48)
    flags = ["--mask", "mask.npy", "--sigma", "sigma.npy", "-o", "maps.npz", "--device", device]
    report = kernfit.json(*FIT, *flags)
    assert (report["curves"], report["shape"], report["statuses"]) == (6, [2, 3], {"converged": 5, "masked": 1})
    maps = load("maps.npz")
    assert list(maps) == ["value_a", "stderr_a", "value_k", "stderr_k", "cost", "status", "iterations"]
    assert {shape for shape, _ in maps.values()} == {(2, 3)}
    assert maps["value_k"][1] == pytest.approx([0.2, 0.3, 0.4, 0.2, 0.3, math.nan], rel=2e-3, nan_ok=True)
    assert maps["status"][1] == (0, 0, 0, 0, 0, 9)

    Path("one.csv").write_text("x,y,s\n" + "".join(f"{x},{pixel(1, 1, x)},2\n" for x in range(8)))
    single = kernfit.json("fit", "one.csv", *MODEL, "--sigma", "s")["params"]["a"]
    assert (maps["value_a"][1][4], maps["stderr_a"][1][4]) == pytest.approx(
        (single["value"], single["stderr"]), rel=1e-4
    )


def test_a_stack_gives_the_same_maps_however_it_was_saved(kernfit):
    expected = kernfit.rows(*FIT, "-o", "-")
    assert [row[:2] for row in expected[:3]] == [["index_0", "index_1"], ["0", "0"], ["0", "1"]]
    Path("packed.npy.gz").write_bytes(gzip.compress(Path("stack.npy").read_bytes()))
    save("big.npy", ">f4", (2, 3, 8), PIXELS)
    by_columns = [pixel(row, column, x) for x in range(8) for column in range(3) for row in range(2)]
    save("fortran.npy", "<u2", (2, 3, 8), by_columns, fortran=True)
    for name in ("packed.npy.gz", "big.npy", "fortran.npy"):
        assert kernfit.rows("fit", "x.csv", "--curves", name, *MODEL, "-o", "-", "--chunk", 2) == expected


def rows_of(picture):
    """Those of a small PNG that has no filters. Each begins with a zero."""
    return zlib.decompress(picture.partition(b"IDAT")[2][:-16])


def test_the_plot_has_a_picture_and_a_bar_for_each_map(kernfit):
    flags = ["--model", "y ~ `<a>`*exp(-k*x)", "--start", "<a>=900,k=0.3", "--plot", "maps.svg"]
    assert "6 converged" in kernfit("fit", "x.csv", "--curves", "stack.npy", *flags).stdout
    figure = ElementTree.parse("maps.svg")
    assert {"value_<a>", "stderr_k", "cost"} <= {text.text for text in figure.findall("{*}text")}
    pictures = [base64.b64decode(image.get("href").split(",")[1]) for image in figure.findall("{*}image")]
    assert [struct.unpack(">II", picture[16:24]) for picture in pictures] == [(3, 2), (1, 128)] * 5 + [(3, 2), (1, 1)]
    rows = rows_of(pictures[0])
    assert sum(rows[1:4]) < sum(rows[11:14])


def test_the_plot_shows_pixels_without_a_value_in_grey_and_names_the_statuses(kernfit):
    curves = [[pixel(0, column, x) for x in range(8)] for column in range(3)]
    save("stack.npy", "<f8", (1, 4, 8), [*curves[0], *curves[1], *curves[2], *[math.nan] * 8])
    save("mask.npy", "|u1", (1, 4), [1, 1, 0, 1])
    kernfit(*FIT, "--mask", "mask.npy", "--plot", "maps.svg")
    figure = ElementTree.parse("maps.svg")
    pictures = [base64.b64decode(image.get("href").split(",")[1]) for image in figure.findall("{*}image")]
    rows = [rows_of(picture)[1:] for picture in pictures[:11:2]]
    *maps, statuses = [[tuple(row[at : at + 3]) for at in range(0, 12, 3)] for row in rows]
    for colours in maps:
        assert [len(set(colour)) == 1 for colour in colours] == [False, False, True, True]
    assert statuses[0] == statuses[1]
    assert len(set(statuses)) == 3
    assert {"converged", "masked", "too_few_samples"} <= {text.text for text in figure.findall("{*}text")}


def test_by_writes_a_row_for_each_group(kernfit, device):
    lines = [f"{name},{x},{pixel(1, k, x)}" for x in range(8) for k, name in enumerate(["007", "=1+1"]) if x >= k]
    Path("long.csv").write_text("\n".join(["well,x,y", *lines, "lone,1,5", ",1,5"]) + "\n")
    done = kernfit("fit", "long.csv", "--by", "well", *MODEL, "--device", device)
    rows = list(csv.DictReader(done.stdout.splitlines()))
    assert [(row["well"], row["status"]) for row in rows] == [
        ("007", "converged"),
        ("'=1+1", "converged"),
        ("lone", "too_few_samples"),
    ]
    assert [float(row["value_k"]) for row in rows[:2]] == pytest.approx([0.2, 0.3], rel=2e-3)
    assert 'dropped 1 row without a value in "well"' in done.stderr
    assert kernfit.json("fit", "long.csv", "--by", "well", *MODEL)["columns"]["status"][2] == "too_few_samples"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "x"], "not both"),
        (["--share", "kk"], "no parameter"),
        (["--sigma", "0.1*y"], "own numbers"),
        (["--sigma", "0.1*model"], "need a table and --by"),
        (["--residuals", "r.csv"], "single curve"),
        (["-o", "maps.json"], "an .npz archive"),
        (["--plot", "stack.npy"], "SVG"),
        (["--relative-sigma"], "needs --sigma"),
    ],
)
def test_bad_usage(kernfit, flags, message):
    assert message in kernfit(*FIT, *flags, status=2).stderr


def test_the_reflectance_example_recovers_its_maps(kernfit):
    formula = Path(__file__).parents[2] / "examples/data/reflectance.formula"
    command = [kernfit.build / "reflectance_image", formula, "maps.svg"]
    errors = re.findall(
        r"RMS error ([\d.]+)%", subprocess.run(command, check=True, capture_output=True, text=True).stdout
    )
    assert [float(error) < 5 for error in errors] == [True, True]
    # A map and a key for the cost, the status, and the values and errors of 2 parameters and 3 definitions.
    assert len(ElementTree.parse("maps.svg").findall("{*}image")) == 2 * (2 + 2 * (2 + 3))
