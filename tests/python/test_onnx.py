import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernfit

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.random.default_rng(0).normal(size=(200, 4))


def run(model, inputs):
    exported = model.to_onnx()
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {given.name: inputs[given.name] for given in session.get_inputs()})


def assert_same(model, data, outputs, tolerance):
    if hasattr(model, "classes_"):
        assert_array_equal(outputs[0], model.predict(data))
        assert_allclose(outputs[1], model.predict_proba(data), atol=tolerance)
    else:
        expected = model.predict(data)
        assert outputs[0].shape == expected.shape
        assert_allclose(outputs[0], expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (kernfit.MLPRegressor(), X[:, 0]),
        (kernfit.MLPRegressor("poisson", (9, 5), "tanh"), np.exp(X[:, :2])),
        (kernfit.MLPClassifier(activation="logistic"), X[:, 0] > 0),
        (kernfit.MLPClassifier(activation="identity"), np.array(list("zbké"))[X.argmax(axis=1)]),
        (kernfit.MLPClassifier(), (X > 0).astype(int)),
    ],
)
def test_an_mlp(model, y, dtype, tolerance):
    data = X.astype(dtype)
    model.set_params(random_state=0, max_iter=30).fit(data, y)
    assert_same(model, data, run(model, {"X": data}), tolerance)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (kernfit.TabularRegressor(), "price"),
        (kernfit.TabularRegressor(loss="poisson", activation="gelu", precision="f64"), "price"),
        (kernfit.TabularRegressor(recipe="plain", activation="silu", scale="minmax"), "price"),
        (kernfit.TabularClassifier(), "colour"),
        (kernfit.TabularClassifier(activation="sigmoid"), "new"),
    ],
)
def test_an_ensemble_with_its_scaling(model, target, shop):
    shop = shop.assign(street=[f"s{row % 150}" for row in range(400)], prediction=1.0)
    model.set_params(epochs=5, random_state=0).fit(shop, target)
    shop.loc[:9, ["street", "size"]] = ["unseen", 1000]
    shop.loc[10:19, ["street", "size"]] = [None, np.nan]
    inputs = {name: shop[name].fillna("").astype(str).to_numpy(object) for name in ("colour", "street", "new")}
    inputs |= {name: shop[name].to_numpy(float, na_value=np.nan) for name in ("size", "floor", "price", "prediction")}
    inputs["sold on"] = shop["sold on"].to_numpy("datetime64[s]").astype(float)
    assert_same(model, shop, run(model, inputs), 1e-4)


def test_a_whole_number_category_matches_with_or_without_a_point():
    level = np.arange(200) % 3
    model = kernfit.TabularRegressor(nets=1, epochs=20, categorical="g").fit({"g": level}, 10.0 * level)
    assert_same(model, {"g": [2, 1]}, run(model, {"g": np.array(["2.0", "1"], object)}), 1e-5)
