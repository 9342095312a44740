"""The flags and JSON keys of the first release. Add to its file, and never take from it."""

import json
import re
from pathlib import Path

import pytest

RELEASED = json.loads((Path(__file__).parents[1] / "surface" / "commands.json").read_text())
TRAINING = "shop.csv --target price --drop sold --epochs 2 --nets 2 --folds 2"
FIT = "shop.csv --model price~a*size+b --param a=0:200:11 --param b=0:300:11"
CALLS = {
    "devices": "devices",
    "train": f"train {TRAINING} --test shop.csv --importance -o net",
    "predict": "predict net shop.csv",
    "tune": f"tune {TRAINING} --param rate=0.01,0.1 -o best",
    "grid": "grid --param a=0:1:2",
    "fit": f"fit {FIT} --profile -o fit.json",
    "predict a fit": "predict fit.json shop.csv",
    "fit --by": f"fit {FIT} --by colour",
    "fit --shard": f"fit {FIT} --shard 1/1 -o shard",
    "merge": "merge shard",
    "matmul": "matmul row row --dtype int32",
    "dot": "dot row row",
}


def flags_of(kernfit, command):
    """Each flag, and each flag with each of its words, as in --loss=huber."""
    flags = set()
    for names, kind in re.findall(r"^  (-\S+) ?(\S*)", kernfit(command, "--help").stdout, re.MULTILINE):
        flags |= {*names.split(","), *(f"{names}={word}" for word in kind.split("|") if "|" in kind)}
    return flags


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path)}
    if not isinstance(value, dict) or not value:
        return {path}
    return {key for name, item in value.items() for key in keys_of(item, f"{path}.{name}".lstrip("."))}


def all_keys(kernfit):
    Path("row").write_text("2\n")
    return {name: keys_of(kernfit.json(*words.split())) for name, words in CALLS.items()}


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_keeps_its_flags(kernfit, command):
    assert set(RELEASED["flags"][command].split()) <= flags_of(kernfit, command)


def test_the_reports_keep_their_keys(kernfit):
    for name, keys in all_keys(kernfit).items():
        parents = {key.rsplit(".", 1)[0] for key in keys}
        assert set(RELEASED["keys"][name].split()) <= keys | parents, name
