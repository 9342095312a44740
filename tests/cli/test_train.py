import csv
import gzip
import json
import os
import pty
import signal
import struct
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

TRAIN = ["train", "shop.csv", "--target", "price", "--rate", "0.02", "--hidden", "16", "--recipe", "plain"]


def test_json_has_the_promised_keys(kernfit, device):
    report = kernfit.json(*TRAIN, "--epochs", 60, "--patience", 0, "--device", device)
    expected = {"task": "regression", "metric": "r2", "test_score": None, "score_on": "train", "rows": 300}
    expected |= {"epochs": 60, "steps": 120, "nets": 1, "device": "cpu" if device == "cpu" else "cuda:0"}
    assert {key: report[key] for key in expected} == expected
    assert report["score"] > 0.99
    assert report["train_loss"] < 0.005
    assert report["seconds"]["total"] >= report["seconds"]["compile"] + report["seconds"]["train"] > 0


def test_summary_says_which_rows_were_scored(kernfit):
    assert "on 300 training rows (optimistic" in kernfit(*TRAIN).stdout
    assert "on 60 validation rows" in kernfit(*TRAIN, "--validation", 0.2).stdout
    done = kernfit(*TRAIN, "--test", "shop.csv")
    assert "on 300 test rows." in done.stdout
    assert 'RMS error of "price"' in done.stdout
    assert '"id" is left out' in done.stderr
    assert kernfit(*TRAIN, "--quiet").stderr == ""


@pytest.mark.parametrize(
    "flags",
    [
        "--activation tanh --loss huber --optimizer adamw --l2 0.1 --schedule cosine --scale robust",
        "--activation silu --loss poisson --dropout 0.05 --seed 18446744073709551615 --precision f64",
        "--loss absolute --optimizer sgd --momentum 0.9 --nesterov --batch 7 --schedule inverse-sqrt --threads 1",
        "--hidden none --features size,colour --weight size --task regression --precision f32",
    ],
)
def test_flags_work_together(kernfit, device, flags):
    assert kernfit.json(*TRAIN, *flags.split(), "--device", device)["score"] > 0.95


def test_default_name_never_replaces_a_file(kernfit):
    Path("shop.safetensors").write_text("mine")
    assert kernfit.json(*TRAIN)["model"] == "shop-2.safetensors"
    assert Path("shop.safetensors").read_text() == "mine"


def test_gzip_and_standard_input_give_the_same_model(kernfit):
    Path("packed.csv.gz").write_bytes(gzip.compress(Path("shop.csv").read_bytes()))
    kernfit(*TRAIN)
    kernfit("train", "packed.csv.gz", *TRAIN[2:])
    kernfit("train", "-", *TRAIN[2:], input=Path("shop.csv").read_text())
    assert len({Path(f"{name}.safetensors").read_bytes() for name in ("shop", "packed", "model")}) == 1


def test_an_npy_array_trains(kernfit):
    header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (50, 2), }".ljust(117) + b"\n"
    numbers = struct.pack("<100d", *(row * factor for row in range(50) for factor in (1, 3)))
    Path("line.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + numbers)
    assert (
        kernfit.json("train", "line.npy", "--target", "c2", *kernfit.if_sanitized("--nets", 2, "--hidden", 16))["score"]
        > 0.99
    )
    assert kernfit.json("train", "line.npy", "--columns", "x,y", "--target", "y", "--epochs", 3)["rows"] == 50


def test_log_and_plot(kernfit):
    Path("odd.csv").write_text(Path("shop.csv").read_text().replace("price", "<b>&"))
    flags = ["--test", "odd.csv", "--validation", 0.1, "--epochs", 7, "--log", "loss.tsv", "--plot", "loss.svg"]
    kernfit("train", "odd.csv", "--target", "<b>&", *flags, *kernfit.if_sanitized("--hidden", 8))
    log = list(csv.DictReader(Path("loss.tsv").read_text().splitlines(), delimiter="\t"))
    assert list(log[0]) == ["epoch", "train_loss", "validation_loss", "test_loss", "rate"]
    assert [row["epoch"] for row in log] == list("1234567")
    chart = ElementTree.parse("loss.svg")
    assert [len(line.get("points").split()) for line in chart.findall(".//{*}polyline")] == [7, 7, 7]
    assert 'Learning "<b>&"' in [text.text for text in chart.findall("{*}text")]


def test_divergence_writes_no_model(kernfit, device):
    done = kernfit(*TRAIN, "--optimizer", "sgd", "--rate", 100, "--device", device, "-o", "out.safetensors", status=1)
    assert "diverged" in done.stderr
    assert "lower rate" in done.stderr
    assert os.listdir() == ["shop.csv"]


@pytest.mark.parametrize("flag", ["-o", "--log", "--plot"])
def test_bad_outputs_are_reported_before_training(kernfit, flag):
    endless = [*TRAIN, "--epochs", 2_000_000_000, "--patience", 0]
    assert "its folder does not exist" in kernfit(*endless, flag, "missing/file", status=1).stderr
    assert "would destroy" in kernfit(*endless, flag, "./shop.csv", status=2).stderr


def test_a_mistyped_cell_stops_only_if_its_column_is_used(kernfit):
    Path("shop.csv").write_text(Path("shop.csv").read_text() + "B1,12..5,red,400,-1\n")
    assert 'line 302, column "size"' in kernfit(*TRAIN, status=1).stderr
    assert kernfit.json(*TRAIN, "--drop", "size")["rows"] == 301


def test_a_terminal_shows_progress_and_ctrl_c_saves_the_best_so_far(kernfit, device):
    Path("out.safetensors").write_text("earlier")
    screen, terminal = pty.openpty()
    flags = ["--epochs", "2000000000", "--patience", "0", "--device", device, "-o", "out.safetensors", "--json"]
    with subprocess.Popen([kernfit.program, *TRAIN, *flags], stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"loss" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.stdout.read())
    os.close(screen)
    assert b"left" in shown
    assert (process.returncode, report["stop"], report["model"]) == (130, "interrupted", "out.partial.safetensors")
    assert Path("out.safetensors").read_text() == "earlier"
    assert len(kernfit.rows("predict", "out.partial.safetensors", "shop.csv")) == 301
