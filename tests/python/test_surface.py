"""The names and arguments of the first release. Add to its file, and never take from it."""

import inspect
import json
from functools import reduce
from pathlib import Path

import pytest

import kernfit

RELEASED = json.loads((Path(__file__).parents[1] / "surface" / "python.json").read_text())
LINE = {"x": [1.0, 2, 3, 4], "y": [2.0, 4, 6, 9]}


def arguments_of(function):
    """Those that may be given by place come first. Each has its default, if it has one."""
    all_of_them = inspect.signature(function).parameters.values()
    spelled = [(one, one.name + ("" if one.default is one.empty else f"={one.default!r}")) for one in all_of_them]
    return [" ".join(text for one, text in spelled if (one.kind is one.KEYWORD_ONLY) == side) for side in (False, True)]


def results():
    quick = {"epochs": 2, "recipe": "plain"}
    return {
        "fit": kernfit.fit("y ~ a*x", LINE, {"a": (0, 9)}),
        "fit_curves": kernfit.fit_curves("y ~ a*x", LINE, [LINE["y"]], start={"a": 1}),
        "tune": kernfit.tune(kernfit.TabularRegressor(**quick), LINE, "y", {"rate": [0.1]}, folds=2),
        "TabularClassifier": kernfit.TabularClassifier(**quick).fit(LINE, list("aabb")),
        "MLPRegressor": kernfit.MLPRegressor().partial_fit([[1.0]], [2]),
    }


def test_the_package_keeps_its_names():
    assert all(hasattr(kernfit, name) for name in RELEASED["names"].split())


@pytest.mark.parametrize("name", RELEASED["arguments"])
def test_a_function_keeps_its_arguments(name):
    old_placed, old_named = (part.split() for part in RELEASED["arguments"][name])
    placed, named = (part.split() for part in arguments_of(reduce(getattr, name.split("."), kernfit)))
    assert placed[: len(old_placed)] == old_placed
    assert set(old_named) <= {*placed, *named}
    assert all("=" in added for added in {*placed, *named} - {*old_placed, *old_named})


def test_the_results_keep_their_attributes():
    for name, result in results().items():
        assert set(RELEASED["attributes"][name].split()) <= set(dir(result)), name
