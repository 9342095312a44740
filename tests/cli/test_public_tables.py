from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def split(path):
    header, *lines = path.read_text().splitlines(keepends=True)
    Path("test.csv").write_text(header + "".join(lines[4::5]))
    Path("train.csv").write_text(header + "".join(line for index, line in enumerate(lines) if index % 5 != 4))
    return lines


# The scores are scikit-learn's MLP's on the same split, and 1 for the penguins, which are easy to tell apart.
@pytest.mark.parametrize(
    ("name", "target", "peer_score"),
    [
        ("housing", "median_house_value", 0.780),
        ("winequality-white", "quality", 0.424),
        ("concrete", "strength", 0.893),
        ("letterdata", "letter", 0.945),
        ("penguins", "species", 1),
    ],
)
def test_plain_is_as_accurate_as_scikit_learn(kernfit, device, tables, name, target, peer_score):
    lines = split(tables / f"{name}.csv")
    command = ["train", "train.csv", "--test", "test.csv", "--target", target, "--recipe", "plain", "--device", device]
    scores = [kernfit.json(*command, "--seed", seed)["test_score"] for seed in range(3)]
    assert sum(scores) / 3 >= peer_score - 0.02
    assert (
        len(kernfit.rows("predict", "train.safetensors", tables / f"{name}.csv", "--device", device)) == len(lines) + 1
    )


# The scores are those of scikit-learn's boosted trees.
@pytest.mark.parametrize(
    ("name", "target", "peer_score"), [("winequality-white", "quality", 0.478), ("concrete", "strength", 0.929)]
)
def test_the_default_beats_boosted_trees(kernfit, device, tables, name, target, peer_score):
    split(tables / f"{name}.csv")
    command = ["train", "train.csv", "--test", "test.csv", "--target", target, "--device", device]
    # Rounding differs between processors, and can change which candidates one run blends.
    scores = [kernfit.json(*command, "--seed", seed)["test_score"] for seed in range(3)]
    assert sum(scores) / 3 > peer_score


def test_a_classifier_whose_units_died_has_diverged(kernfit, device, tables):
    flags = ["--target", "letter", "--recipe", "plain", "--rate", 5, "--device", device]
    done = kernfit("train", tables / "letterdata.csv", *flags, status=1)
    assert "diverged" in done.stderr
