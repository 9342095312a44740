import json
import os
import struct
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


def train(kernfit, target, *flags, hidden=24):
    small = ["--hidden", hidden, "--nets", 2, "--rate", 0.02]
    kernfit("train", "shop.csv", "--target", target, "--features", "size,colour", *small, "-o", "model", *flags)


def test_predicts_in_the_targets_units_whatever_the_column_order(kernfit, device):
    train(kernfit, "price", "--device", device)
    Path("new.csv").write_text("colour;extra;id;size\nred;x;007;2,5\nblue;y;12345678901234567890;7,5\n")
    without_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    for where, environment in [(device, None), ("auto", without_gpu)]:
        rows = kernfit.rows("predict", "model", "new.csv", "--keep", "id,size", "--device", where, env=environment)
        assert [row[1:] for row in rows] == [["id", "size"], ["007", "2,5"], ["12345678901234567890", "7,5"]]
        assert [float(row[0]) for row in rows[1:]] == pytest.approx([550, 750], abs=15)


def test_labels_keep_their_spelling(kernfit):
    train(kernfit, "sold")
    rows = kernfit.rows("predict", "model", "-", "--proba", input="size,colour\n1,red\n9,green\n")
    assert [row[0] for row in rows] == ["sold", "-1", "+1"]
    assert rows[0][1:] == ["p_-1", "p_+1"]
    assert [float(share) for share in rows[1][1:]] == pytest.approx([1, 0], abs=0.01)


def test_a_label_that_looks_like_a_formula_stays_text(kernfit):
    Path("shop.csv").write_text(Path("shop.csv").read_text().replace("+1", "=1+1"))
    train(kernfit, "sold")
    row = "size,colour\n9,red\n"
    assert kernfit.rows("predict", "model", "-", input=row)[1] == ["'=1+1"]
    assert kernfit.json("predict", "model", "-", input=row)["columns"] == {"sold": ["=1+1"]}


def test_output_goes_to_a_file_whole_or_not_at_all(kernfit):
    train(kernfit, "price")
    assert kernfit("predict", "model", "shop.csv", "-o", "out.csv").stdout == ""
    written = Path("out.csv").read_text()
    assert written == kernfit("predict", "model", "shop.csv").stdout
    assert 'no column "colour"' in kernfit("predict", "model", "-", "-o", "out.csv", input="size\n1\n", status=1).stderr
    assert Path("out.csv").read_text() == written


def test_the_file_alone_is_enough_to_predict(kernfit):
    """Follows docs/stored-files.md, with no code of kernfit's."""
    train(kernfit, "price", "--recipe", "tuned", "--activation", "relu", hidden=5)
    data = Path("model").read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    header = json.loads(data[8 : 8 + length])
    model = json.loads(header["__metadata__"]["model"])

    def tensor(net, name):
        entry = header[f"nets.{net}.{name}"]
        begin, end = entry["data_offsets"]
        kind, size = ("d", 8) if entry["dtype"] == "F64" else ("f", 4)
        numbers = struct.unpack_from(f"<{(end - begin) // size}{kind}", data, 8 + length + begin)
        width = entry["shape"][-1]
        return [numbers[at : at + width] for at in range(0, len(numbers), width)]

    def layer(net, number, inputs):
        weights, (biases,) = tensor(net, f"layers.{number}.weight"), tensor(net, f"layers.{number}.bias")
        return [b + sum(x * row[j] for x, row in zip(inputs, weights, strict=True)) for j, b in enumerate(biases)]

    size, colour = model["features"]
    values = [(4 - size["offset"]) / size["spread"], colour["categories"].index("red")]

    def make_input(feature, offset, gain, limit, _if_missing):
        value = values[int(feature)]
        return max(-limit, min((value - offset) * gain, limit)) if limit >= 0 else -limit * (value == offset)

    def predict(net):
        inputs = [make_input(*rule) for rule in tensor(net, "inputs")]
        (output,) = layer(net, 1, [max(value, 0) for value in layer(net, 0, inputs)])
        ((offset, spread),) = tensor(net, "targets")
        return output * spread + offset

    expected = sum(map(predict, range(model["nets"]))) / 2
    assert float(kernfit.rows("predict", "model", "-", input="size,colour\n4,red\n")[1][0]) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["houses-v2", "riders-v3", "trend-v3"])
def test_a_file_of_each_format_version_opens(kernfit, name):
    rows = kernfit.rows("predict", FIXTURES / f"{name}.safetensors", FIXTURES / f"{name}.csv", "--keep", "expected")
    assert len(rows) == 5
    assert [float(row[0]) for row in rows[1:]] == pytest.approx([float(row[1]) for row in rows[1:]], rel=1e-5)


def test_a_net_gives_intervals(kernfit):
    train(kernfit, "price")
    header, *rows = kernfit.rows("predict", "model", "shop.csv", "--interval", 0.8, "--keep", "price")
    assert header == ["price_predicted", "lower", "upper", "price"]
    assert sum(float(row[1]) <= float(row[3]) <= float(row[2]) for row in rows) > 0.7 * len(rows)
    assert "below 1" in kernfit("predict", "model", "shop.csv", "--interval", 90, status=2).stderr


@pytest.mark.parametrize("name", ["riders-v3", "drift-v3"])
def test_stored_intervals_stay_the_same(kernfit, name):
    files = [FIXTURES / f"{name}.{kind}" for kind in ("safetensors", "csv")]
    for row in kernfit.rows("predict", *files, "--interval", 0.9, "--keep", "least,most")[1:]:
        assert list(map(float, row[1:3])) == pytest.approx(list(map(float, row[3:])), rel=1e-5)
