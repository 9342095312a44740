"""Tables that are given as files."""

import pickle
import warnings

import numpy as np
import pytest

import kernfit


@pytest.fixture
def write(tmp_path):
    def write_table(text, encoding="utf-8"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text, encoding)
        return path

    return write_table


def line_of(write, spelling="{}"):
    return write("x,y\n" + "".join(f"{spelling.format(row)},{2 * row}\n" for row in range(40)))


def small_net():
    return kernfit.TabularRegressor(recipe="plain", hidden=(), rate=0.05, batch=20, schedule="cosine", patience=0)


def test_what_the_reader_passes_over_is_a_warning_at_the_callers_line(write):
    path = write("x,y\n" + "".join(f"{row},{2 * row}\n" for row in range(40)) + "#9,9\n")
    curve, net = kernfit.fit("y ~ a*x", line_of(write)), small_net().fit(line_of(write), "y")
    for call in [
        lambda: kernfit.fit("y ~ a*x", path),
        lambda: kernfit.fit_curves("z ~ a*x", path, np.ones((2, 40))),
        lambda: kernfit.grid({"a": 1}, model="y ~ a*x", data=path),
        lambda: small_net().fit(path, "y"),
        lambda: curve.predict(path),
        lambda: curve.band(path),
        lambda: net.predict(path),
        lambda: net.score(path, "y"),
    ]:
        with pytest.warns(UserWarning, match="passed over 1 comment") as caught:
            call()
        assert caught[0].filename == __file__


def test_predict_answers_every_row_but_a_total_is_not_scored(write):
    path = write("case,x,y\nlow,10,20\nhigh,30,60\naverage,20,999\n")
    net = small_net().fit(line_of(write), "y")
    with warnings.catch_warnings(action="ignore"):
        assert kernfit.fit("y ~ a*x", line_of(write)).predict(path) == pytest.approx([20, 60, 40])
        assert net.predict(path) == pytest.approx([20, 60, 40], abs=0.1)
        assert net.score(path, "y") > 0.999


def test_a_table_file_carries_the_options_for_reading(write):
    path = write("время;y\n1;950\n2;1.900\n3;***\n4;3.800\nend;0\n", "cp1251")
    with pytest.raises(kernfit.InputError, match=r"encoding.*kernfit\.TableFile"):
        kernfit.fit("y ~ a*время", path)
    file = kernfit.TableFile(path, encoding="cp1251", decimal=",", na="***", skip_footer=1)
    with pytest.warns(UserWarning, match="1.900"):
        assert kernfit.fit("y ~ a*время", file).params["a"] == pytest.approx(950)
    with pytest.raises(TypeError, match="header cannot be"):
        kernfit.fit("y ~ a*x", kernfit.TableFile(path, header="maybe"))


def test_marks_for_a_gap_hold_for_arrays_too(write):
    file = kernfit.TableFile(line_of(write), na=-99.99)
    curve = pickle.loads(pickle.dumps(kernfit.fit("y ~ a*x", file)))
    with pytest.warns(UserWarning, match="no prediction for 1 row"):
        np.testing.assert_allclose(curve.predict({"x": [1, -99.99]}), [2, np.nan])
    with pytest.warns(UserWarning, match="no value"):
        gap, marked = small_net().fit(file, "y").predict({"x": [np.nan, -99.99]})
    assert gap == marked


@pytest.mark.filterwarnings("ignore:.*read")
def test_an_array_gives_percentages_as_fractions(write):
    path = line_of(write, "{}%")
    for model in (kernfit.fit("y ~ a*x", path), small_net().fit(path, "y")):
        assert model.predict({"x": [0.2]}) == pytest.approx([40], abs=0.1)
        with pytest.raises(kernfit.InputError, match="as fractions"):
            model.predict({"x": [20]})


def test_nanoseconds_that_a_double_would_blur_are_refused():
    steps = np.arange(10) * 1000
    for times in (1_700_000_000_000_000_000 + steps, np.datetime64("2024-01-01") + steps.astype("m8[ns]")):
        with pytest.raises(kernfit.InputError, match="rounded to multiples"):
            kernfit.fit("y ~ a*(t - 1700000000)", {"t": times, "y": steps})


def test_an_accent_is_the_same_however_it_is_encoded():
    towns = ["Gen\u00e8ve", "Gene\u0300ve", "Bern"] * 4
    maps = kernfit.fit_curves("y ~ a", {"town": towns, "y": [1, 3, 7] * 4}, by="town")
    assert dict(zip(maps.groups, maps.params["a"], strict=True)) == pytest.approx({towns[0]: 2, "Bern": 7})


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-16", "cp1252"])
def test_an_encoding_may_have_pythons_name(write, encoding):
    file = kernfit.TableFile(write("é,y\n1,2\n2,4\n3,x\n4,-1\n", encoding), encoding=encoding, na="x,-1")
    assert kernfit.fit("y ~ a*é", file).params["a"] == pytest.approx(2)
