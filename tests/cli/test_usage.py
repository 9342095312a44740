import os
import subprocess
from pathlib import Path

import pytest


def test_devices_lists_the_cpu_and_each_gpu_or_why_not(kernfit, device):
    report = kernfit.json("devices")
    text = kernfit("devices").stdout
    assert report["cpu"]["cores"] >= 1
    assert report["cpu"]["instruction_set"] in text
    if device == "cuda":
        assert report["gpus"][0]["warp_size"] == 32
        assert report["gpus"][0]["name"] in text


def test_cuda_without_a_gpu_names_the_cause(kernfit):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    reason = kernfit.json("devices", env=hidden)["no_gpu_reason"]
    assert reason in kernfit("devices", env=hidden).stdout
    assert reason in kernfit("train", "shop.csv", "--target", "price", "--device", "cuda", env=hidden, status=1).stderr


@pytest.mark.parametrize("command", ["devices", "train", "tune", "predict", "fit", "merge", "grid", "matmul", "dot"])
def test_help_gives_an_example(kernfit, command):
    assert f"Example:\n  kernfit {command}" in kernfit(command, "--help").stdout
    assert command in kernfit("--help").stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "name a command"),
        ("trian", 2, 'Did you mean "train"?'),
        ("train", 2, "DATA is required"),
        ("train shop.csv", 2, "--target"),
        ("train shop.csv --target price --epoch 3", 2, 'Did you mean "--epochs"?'),
        ("train shop.csv --target price --epochs 2.5", 2, "whole number"),
        ("train shop.csv --target price --rate -1", 2, "--rate must be above 0"),
        ("train shop.csv --target price --hidden 8,,8", 2, "--hidden"),
        ("train shop.csv --target price --activation swish", 2, "relu|tanh"),
        ("train shop.csv --target sold --class-weight heavy", 2, "--class-weight"),
        ("train shop.csv --target price --device gpu", 2, "--device"),
        ("train shop.csv --target price --plot loss.png", 2, "would hold SVG"),
        ("train - --test - --target price", 2, "standard input"),
        ("train shop.csv --target prize", 1, 'Did you mean "price"?'),
        ("train absent.csv --target price", 1, "absent.csv"),
        ("predict shop.csv shop.csv", 1, "cannot be opened as a model"),
    ],
)
def test_mistakes_get_one_line_and_their_status(kernfit, words, status, message):
    done = kernfit(*words.split(), status=status)
    assert done.stdout == ""
    assert done.stderr.startswith("kernfit: ")
    assert done.stderr.count("\n") == 1
    assert message in done.stderr


@pytest.mark.slow
def test_learn_a_sum(kernfit, device):
    output = subprocess.run([kernfit.build / "learn_a_sum", device], check=True, capture_output=True, text=True).stdout
    assert float(output.split("Test R² ")[1][:7]) >= 0.99
    assert output.count("predicted") == 10
    assert len(Path("learn_a_sum.tsv").read_text().splitlines()) == 1001


@pytest.mark.slow
def test_the_demo_learns(kernfit, device):
    for name, rows, seed in [("houses.csv", "20000", "1"), ("new.csv", "2000", "2")]:
        Path(name).write_bytes(subprocess.check_output([kernfit.build / "make_houses", rows, seed]))
    report = kernfit.json("train", "houses.csv", "--target", "price", "--test", "new.csv", "--device", device)
    assert report["test_score"] > 0.97
