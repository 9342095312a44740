import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_series_equal
from sklearn.model_selection import cross_val_score

import kernfit
from kernfit import TabularClassifier, TabularRegressor

QUICK = {"nets": 2, "epochs": 30, "hidden": (32,)}


def test_it_learns_from_a_raw_frame(shop, device):
    X, y = shop.drop(columns="price"), shop["price"]
    model = TabularRegressor(device=device).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.95
    assert (model.report_["nets"] % 8, list(model.feature_names_in_)) == (0, list(X))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(shop.iloc[:, ::-1]), model.predict(X))


def test_every_form_of_the_same_data_gives_the_same_model(shop, command):
    X, y = shop.drop(columns="price"), shop["price"]
    expected = TabularRegressor(**QUICK).fit(X, y).predict(X)
    shop.to_csv("shop.csv", index=False)
    zoned = X.assign(**{"sold on": X["sold on"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT-9")})
    forms = [(shop, "price"), ("shop.csv", "price"), (pd.read_csv("shop.csv"), "price"), (X.to_dict("list"), list(y))]
    forms += [(X.astype({"colour": "category"}), y), (X.to_numpy(), y.to_numpy()), (zoned, y)]
    for data, target in forms:
        assert_allclose(TabularRegressor(**QUICK).fit(data, target).predict(data), expected, rtol=1e-4)


@pytest.mark.parametrize("target", ["price", "colour", "new"])
def test_model_files_pass_both_ways(shop, command, target):
    shop.to_csv("shop.csv", index=False)
    shop = pd.read_csv("shop.csv")
    model = (TabularRegressor if target == "price" else TabularClassifier)(**QUICK).fit(shop, target)
    model.save("python.safetensors")
    command(
        "train", "shop.csv", "--target", target, "--nets", 2, "--epochs", 30, "--hidden", 32, "-o", "cli.safetensors"
    )
    from_command = pd.read_csv(io.StringIO(command("predict", "python.safetensors", "shop.csv")))[target]
    for predicted in (model.predict(shop), kernfit.load("cli.safetensors").predict(shop)):
        assert_series_equal(pd.Series(predicted, name=target), from_command, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:.*never saw")
def test_a_released_file_opens():
    fixtures = Path(__file__).parents[1] / "fixtures"
    model = kernfit.load(fixtures / "houses-v2.safetensors")
    assert_allclose(model.predict(pd.read_csv(fixtures / "houses-v2.csv")), model.predict(fixtures / "houses-v2.csv"))


@pytest.mark.parametrize("labels", [[10, 9, -1], ["b", "B", "10"], ["10", "9", "007"], [2.5, 1.0, 0.1]])
def test_classes_keep_their_type_and_numpys_order(shop, labels):
    y = np.array(labels)[(shop["size"] // 3).astype(int)]
    model = TabularClassifier(**QUICK).fit(shop[["size"]], y)
    assert_array_equal(model.classes_, np.unique(y), strict=True)
    assert (
        np.mean(model.classes_[model.predict_proba(shop).argmax(axis=1)] == y)
        == np.mean(model.predict(shop) == y)
        > 0.9
    )


def test_several_targets_weights_and_groups(shop):
    spoilt = shop[["price", "size"]].copy()
    spoilt[:100] = 0
    X = shop.drop(columns="price").rename(columns={"size": "weight"})
    model = TabularRegressor(**QUICK).fit(X, spoilt, np.arange(400) >= 100, np.arange(400) % 20)
    assert model.score(X, shop[["price", "size"]]) > 0.9


def test_it_serves_in_cross_validation(shop):
    assert cross_val_score(TabularClassifier(**QUICK), shop, shop["price"] > 700, cv=2, scoring="roc_auc").min() > 0.95


def test_doubts_and_mistakes_are_named(shop):
    model = TabularRegressor(**QUICK).fit(shop, "price")
    with pytest.warns(UserWarning, match="training never saw"):
        model.predict(shop.assign(colour="green"))
    with pytest.warns(UserWarning, match="values look like numbers"):
        TabularRegressor(**QUICK).fit(shop.astype({"size": str}), "price")
    with pytest.raises(kernfit.InputError, match='"colour"'):
        model.predict(shop.drop(columns="colour"))
    with pytest.raises(kernfit.InputError, match="neither numbers nor text"):
        model.fit(shop.assign(notes=[[]] * 400), "price")
    with pytest.raises(kernfit.OptionError, match=r"^rate must be above 0"):
        model.set_params(rate=-1).fit(shop, "price")


def test_tune_returns_a_table_and_the_best_model(shop, device):
    params = {"rate": "1e-6:1e-2:2:log", "hidden": [8, (16, 8)]}
    result = kernfit.tune(TabularRegressor(epochs=20, nets=2, device=device), shop, "price", params, folds=3)
    table = pd.DataFrame(result)
    assert list(table["param_rate"]) == [0.01, 0.01, 1e-6, 1e-6]
    assert_allclose(table.filter(like="split").mean(axis=1), table["mean_test_score"], atol=0.03)
    assert result.best_params_ == table["params"][0]
    assert "4 settings on 3 folds" in repr(result)
    again = TabularRegressor(**result.best_estimator_.get_params()).fit(shop, "price")
    assert_array_equal(again.predict(shop), result.best_estimator_.predict(shop))
    assert pickle.loads(pickle.dumps(result)).best_score_ == result.best_score_


def test_long_integer_ids_stay_apart():
    level = np.arange(300) % 3
    frame = pd.DataFrame({"id": 2**60 + level, "y": 10.0 * level})
    assert TabularRegressor(categorical="id", **QUICK).fit(frame, "y").score(frame, "y") > 0.9


def test_a_fit_that_fails_leaves_the_model_as_it_was(shop):
    X, y = shop[["size", "price"]], shop["size"] * 2
    model = TabularRegressor(**QUICK).fit(X, y.to_numpy())
    with pytest.raises(kernfit.InputError):
        model.fit(X.iloc[:, ::-1], y.to_numpy()[:5])
    assert_array_equal(model.predict(X.to_numpy()), model.predict(X))


def test_a_target_that_is_also_a_feature_gets_a_warning(shop):
    with pytest.warns(UserWarning, match="X holds the target too"):
        TabularRegressor(**QUICK).fit(shop, shop["price"])


def test_score_takes_what_fit_takes(shop):
    model = TabularClassifier(**QUICK).fit(shop, "colour")
    known = shop.dropna(subset="colour")
    assert (
        model.score(shop, "colour")
        == model.score(shop, shop["colour"])
        == np.mean(model.predict(known) == known["colour"])
    )
    both = TabularRegressor(**QUICK).fit(shop, ["price", "new"])
    assert both.score(shop, ["price", "new"]) == both.score(shop, shop[["price", "new"]].astype(float))


def test_a_loaded_model_finds_its_columns_in_a_matrix(shop, tmp_path):
    X = shop[["floor", "size", "price"]].to_numpy(float, na_value=0)
    model = TabularRegressor(drop="c1", **QUICK).fit(X, X[:, 1])
    model.save(tmp_path / "net")
    assert_array_equal(kernfit.load(tmp_path / "net").predict(X), model.predict(X))


def test_tune_gives_back_values_that_the_estimator_takes(shop):
    params = {"nesterov": [False, True], "class_weight": [None, {"red": 2}]}
    result = kernfit.tune(TabularClassifier(optimizer="sgd", momentum=0.5, **QUICK), shop, "colour", params, folds=2)
    assert set(result["param_nesterov"]) == {False, True}
    assert result.best_estimator_.fit(shop, "colour").report_["nets"] == 2
    with pytest.raises(kernfit.OptionError, match="cannot include None"):
        kernfit.tune(TabularRegressor(), shop, "price", {"hidden": [None, 8]})
