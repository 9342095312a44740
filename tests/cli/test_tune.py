import csv
import json
import shutil
import signal
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"
SHOP = ["shop.csv", "--target", "price", "--drop", "sold"]
TUNE = ["tune", *SHOP, "--epochs", 10, "--folds", 3, "--param", "rate=1e-5:1e-2:2:log", "--param", "hidden=8|16,8"]


def test_the_leaderboard_the_table_the_plot_and_the_model(kernfit, device):
    done = kernfit(*TUNE, "--table", "all.csv", "--plot", "all.svg", "-o", "best.safetensors", "--device", device)
    assert "4 settings on 3 folds: 4 finished" in done.stdout
    assert "optimistic" in done.stdout
    rows = list(csv.DictReader(Path("all.csv").read_text().splitlines()))
    assert [float(row["rate"]) for row in rows] == [0.01, 0.01, 1e-5, 1e-5]
    assert float(rows[0]["score"]) == pytest.approx(
        sum(float(rows[0][f"fold_{fold}"]) for fold in (1, 2, 3)) / 3, rel=2e-3
    )
    assert {"rate", "hidden", "16,8"} <= {text.text for text in ElementTree.parse("all.svg").findall("{*}text")}

    flags = done.stdout.split("The best:")[1].splitlines()[0].split()
    kernfit("train", *SHOP, "--epochs", 10, *flags, "-o", "again.safetensors", "--device", device)
    assert Path("again.safetensors").read_bytes() == Path("best.safetensors").read_bytes()


def test_json(kernfit):
    report = kernfit.json(*TUNE, "--test", "shop.csv")
    assert (report["metric"], report["folds"], report["nets"], report["optimistic"]) == ("r2", 3, 12, True)
    assert report["best"] == report["trials"][0]["params"]
    assert report["best"]["rate"] == 0.01
    assert report["best"]["hidden"] in ([8], [16, 8])
    assert report["test_score"] == report["winner"]["test_score"] > 0.9
    assert report["model"] == "shop.safetensors"
    assert kernfit.json(*TUNE, "--no-model")["model"] is None
    assert not Path("shop-2.safetensors").exists()


def test_ctrl_c_shows_the_results_so_far_and_the_checkpoint_keeps_them(kernfit):
    command = ["tune", *SHOP, "--hidden", 8, "--threads", 1, "--folds", 4, "--checkpoint", "c.json", "--json"]
    command += ["--recipe", "plain", "--patience", 0, "--device", "cpu"]
    words = [kernfit.program, *map(str, command), "--param", "epochs=5,2000000000"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while not Path("c.json").exists() or not json.loads(Path("c.json").read_text())["results"]:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.stdout.read())
    assert (process.returncode, report["interrupted"], report["model"]) == (130, True, None)
    assert [trial["status"] for trial in report["trials"]] == ["finished", "unfinished"]
    resumed = json.loads(kernfit(*command, "--param", "epochs=5,6", "--no-model").stdout)
    assert resumed["nets"] == 4
    assert report["trials"][0]["scores"] in [trial["scores"] for trial in resumed["trials"]]


def test_a_version_1_checkpoint_resumes(kernfit):
    shutil.copy(FIXTURES / "tune-v1.json", "c.json")
    flags = ["--target", "price", "--drop", "sold", "--recipe", "plain", "--folds", 2, "--no-model"]
    report = kernfit.json("tune", "shop.csv", *flags, "--param", "rate=0.01,0.1,1e9", "--checkpoint", "c.json")
    saved = json.loads((FIXTURES / "tune-v1.json").read_text())["results"]
    assert report["nets"] == 0
    assert sorted(trial["scores"] for trial in report["trials"]) == sorted(result["scores"] for result in saved)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--param", "target=a,b"], "not an option that can be tuned"),
        (["--recipe", "plain", "--importance"], "winner's model has not seen"),
        (["--folds", 1], "--folds must be from 2"),
        (["--no-model", "-o", "m"], "do not go with --no-model"),
        (["--checkpoint", "shop.csv"], "would destroy"),
        (["--table", "same", "--checkpoint", "same"], "same"),
    ],
)
def test_bad_usage(kernfit, flags, message):
    assert message in kernfit("tune", *SHOP, *flags, status=2).stderr


def test_the_default_recipe_gives_a_spread_and_importance(kernfit, device):
    train = ["train", *SHOP, "--hidden", 16, "--epochs", 30, "--importance", "--device", device]
    report = kernfit.json(*train, "--test", "shop.csv")
    assert (report["score_on"], report["optimistic"]) == ("test", False)
    assert report["nets"] == 8 * sum(candidate["share"] > 0 for candidate in report["candidates"])
    assert report["out_of_fold_score"] > 0.98
    assert [entry["column"] for entry in report["importance"]] == ["size", "colour"]
    summary = kernfit(*train).stdout
    assert "on 300 out-of-fold rows." in summary
    assert '"colour"' in summary
    rows = kernfit.rows("predict", "shop.safetensors", "shop.csv", "--spread", "--keep", "id")
    assert rows[0] == ["price", "price_spread", "id"]
    assert all(0 < float(row[1]) < 100 for row in rows[1:])
