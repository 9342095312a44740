"""Files to predict on that are shorter than the training file, or written another way."""

import datetime
import subprocess
from pathlib import Path

import pytest


def train_line(kernfit, header, rows, *flags):
    """Fits a straight line to the column y."""
    Path("data.csv").write_text("\n".join([header, *rows]) + "\n")
    quick = ["--hidden", "none", "--rate", 0.05, "--batch", 20, "--schedule", "cosine", "--patience", 0]
    return kernfit.json("train", "data.csv", "--target", "y", *quick, "-o", "model", *flags)


def predict(kernfit, text, *flags):
    report = kernfit.json("predict", "model", "-", *flags, input=text)
    return next(iter(report["columns"].values())), " ".join(report["notes"])


def test_kept_columns_are_copied_as_written_even_if_they_are_features(kernfit):
    train_line(kernfit, "id,day,y", [f"{row},2020-01-{row % 28 + 1:02},{row}" for row in range(60)])
    text = "id,day,land\n1234567890123456781,2020-01-05,NA\n02139,2020-01-06,\n"
    rows = kernfit.rows("predict", "model", "-", "--keep", "id,day,land", input=text)
    assert [",".join(row[1:]) for row in rows] == text.splitlines()


def test_dates_follow_the_training_file(kernfit):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(100)]
    train_line(kernfit, "when,y", [f"{day:%d/%m/%Y},{number}" for number, day in enumerate(days)])
    assert predict(kernfit, "when\n01/02/2020\n")[0] == pytest.approx([31], abs=0.1)
    assert predict(kernfit, "when\n01/02/2020\n", "--day-first", "no")[0] == pytest.approx([1], abs=0.1)
    assert "made on dates" in kernfit("predict", "model", "-", input="when\n43900\n", status=1).stderr
    wrong_order = kernfit("predict", "model", "-", "--day-first", "no", input="when\n25/02/2020\n", status=1)
    assert "order that --day-first gives" in wrong_order.stderr


def test_the_decimal_mark_follows_the_training_file_unless_the_new_one_shows_its_own(kernfit):
    train_line(kernfit, "x;y", [f"1.{row:03},50;{1000 + row},5" for row in range(0, 900, 10)])
    whole, with_half = predict(kernfit, "x;z\n1250;a\n1250,5;a\n")[0]
    assert whole == pytest.approx(1250, rel=0.01)
    assert predict(kernfit, "x;z\n1.250;a\n")[0] == pytest.approx([whole], abs=0.01)
    assert predict(kernfit, "x;z\n1250.5;a\n")[0] == pytest.approx([with_half], abs=0.01)


def fit_line(kernfit, header, rows, *flags):
    Path("data.csv").write_text("\n".join([header, *rows]) + "\n")
    return kernfit.json("fit", "data.csv", "--model", "y ~ a*x", "-o", "model", *flags)


EITHER_MODEL = pytest.mark.parametrize("make", [fit_line, train_line])


@EITHER_MODEL
def test_predict_answers_every_row_in_order(kernfit, make):
    make(kernfit, "x,y", [f"{row},{2 * row}" for row in range(40)])
    for text, expected in [
        ("id,x\n#1,1\n#2,2\n3,3\n4,4\n5,5\n", [2, 4, 6, 8, 10]),
        ("case,x\nlow,10\nhigh,30\naverage,20\n", [20, 60, 40]),
        ("name,x\nName,m\nBo,2\nCy,3\n", [4, 6]),
    ]:
        assert predict(kernfit, text)[0] == pytest.approx(expected, abs=0.5)
    assert predict(kernfit, "name,x,size\nAnn,,m\nBo,2,40\nCy,3,42\n")[0][1:] == pytest.approx([4, 6], abs=0.5)


@EITHER_MODEL
@pytest.mark.parametrize(
    ("fitted", "asked", "spellings"),
    [("{}%", "20", ['"20"', '"39%"']), ("${}", "¥20", ['"¥20"', '"$39"']), ("{}", "20%", ['"20%"', "plain numbers"])],
)
def test_numbers_in_another_unit_are_refused(kernfit, make, fitted, asked, spellings):
    make(kernfit, "x,y", [f"{fitted.format(row)},{2 * row}" for row in range(40)])
    message = kernfit("predict", "model", "-", input=f"x\n{asked}\n", status=1).stderr
    assert all(part in message for part in ['column "x"', *spellings])
    assert predict(kernfit, f"x\n{fitted.format(20)}\n")[0] == pytest.approx([40], abs=0.1)


def test_a_price_needs_no_sign_and_a_model_tells_only_of_the_columns_that_it_uses(kernfit):
    fit_line(kernfit, "x,y,salary", [f"${row},{2 * row},$12345" for row in range(9)])
    assert predict(kernfit, "x\n20\n")[0] == pytest.approx([40])
    assert "salary" not in Path("model").read_text()


def test_a_test_files_target_must_be_in_the_same_unit(kernfit):
    Path("data.csv").write_text("x,y\n" + "".join(f"{row},{row}%\n" for row in range(40)))
    Path("test.csv").write_text("x,y\n1,1\n2,2\n")
    assert "not in the unit" in kernfit("train", "data.csv", "--target", "y", "--test", "test.csv", status=1).stderr


def test_numbers_far_from_the_training_rows_get_a_note(kernfit):
    train_line(kernfit, "x,y", [f"{row}%,{row}" for row in range(100)])
    assert "far outside" not in predict(kernfit, "x\n120%\n")[1]
    assert "50 is far outside the training rows' 0 to 0.99" in predict(kernfit, "x\n5000%\n")[1]


@EITHER_MODEL
def test_a_model_remembers_the_marks_for_a_gap(kernfit, make):
    rows = [f"{row},{2 * row}" for row in range(40)] + ["3,***", "4,-99.99"]
    make(kernfit, "x,y", rows, "--na", "***,-99.99")
    value, *gaps = predict(kernfit, "x,k\n5,a\n,a\n***,a\n-99.99,a\n")[0]
    assert value == pytest.approx(10, abs=0.1)
    assert gaps == [gaps[0]] * 3


def test_a_mark_with_a_decimal_comma_is_not_taken_for_two(kernfit):
    Path("data.csv").write_text("x;y\n1;99\n2;-99,99\n3;297,0\n")
    words = ["fit", "data.csv", "--model", "y ~ a*x", "--na"]
    assert "with a point" in kernfit(*words, "-99,99", status=2).stderr
    assert kernfit.json(*words, "-99.99")["params"]["a"]["value"] == pytest.approx(99)


def test_an_accent_is_the_same_however_it_is_encoded(kernfit):
    one, other = "Gen\u00e8ve", "Gene\u0300ve"
    towns = [one, other, "Bern"]
    rows = [f"{row},{towns[row % 3]},{row * (5 if row % 3 == 2 else 2)}" for row in range(1, 31)]
    Path("data.csv").write_text("\n".join([f"{other},town,y", *rows]), encoding="utf-8")
    words = ["fit", "data.csv", "--model", f"y ~ a*{one}"]
    assert [row[0] for row in kernfit.rows(*words, "--by", "town", "-o", "-")] == ["town", other, "Bern"]
    assert kernfit.json(*words, "--where", f'town == "{one}"')["rows"] == 20
    train_line(kernfit, "town,y", [f"{towns[row % 2 * 2]},{row % 2 * 9}" for row in range(40)], "--task", "regression")
    assert predict(kernfit, f"town\n{other}\nBern\n") == (pytest.approx([0, 9], abs=0.1), "")


@pytest.mark.parametrize("written", ["{}", "1700000000.{:09}", "2023-11-14T22:13:20.{:09}"])
def test_times_that_a_double_would_blur_are_refused(kernfit, written):
    origin = 1_700_000_000_000_000_000 if written == "{}" else 0
    words = ["fit", "data.csv", "--model", f"y ~ a*(t - {origin or 1_700_000_000})"]

    def write(step):
        lines = [f"{written.format(origin + row * step)},{3 * row * step}" for row in range(10)]
        Path("data.csv").write_text("\n".join(["t,y", *lines]))

    write(1000)
    assert 'column "t": numbers near 1.7e' in kernfit(*words, status=1).stderr
    write(99_999_999)
    assert kernfit.json(*words)["params"]["a"]["value"] == pytest.approx(3 if origin else 3e9, rel=1e-6)


def test_times_are_checked_within_each_group(kernfit):
    rows = [f"{group},{(1_700_000_000 + group) * 10**9 + 1000 * row},{row}" for group in (0, 1) for row in range(6)]
    Path("data.csv").write_text("\n".join(["g,t,y", *rows]))
    words = ["fit", "data.csv", "--by", "g", "--model", "y ~ a*(t - 1.7e18 - g*1e9)"]
    assert "rounded to multiples of 256" in kernfit(*words, status=1).stderr


def test_a_column_that_is_constant_but_for_rounding_plays_no_part(kernfit):
    train_line(kernfit, "x,k,y", [f"{row},{0.1 + 0.2 if row % 2 else 0.3},{2 * row}" for row in range(60)])
    assert predict(kernfit, "x,k\n1,0.30001\n")[0] == pytest.approx([2], abs=0.1)


def test_columns_without_names_must_be_laid_out_alike(kernfit):
    Path("data.csv").write_text("".join(f"{3 * row},{row},{row % 7}\n" for row in range(60)))
    kernfit("train", "data.csv", "--target", "c1", "--features", "c2", "--hidden", 24, "--rate", 0.02, "-o", "model")
    assert "--columns" in kernfit("predict", "model", "-", input="20,5\n30,6\n", status=1).stderr
    assert predict(kernfit, "20,5\n30,6\n", "--columns", "c2,c3")[0] == pytest.approx([60, 90], abs=5)
    kernfit("train", "data.csv", "--target", "c3", "--epochs", 3, "-o", "model")
    assert predict(kernfit, "60,20\n90,30\n")[1] == ""


def test_na_can_be_a_class(kernfit):
    rows = [f"{row % 3},{['Europe', 'NA', 'Asia'][row % 3]}" for row in range(60)]
    assert train_line(kernfit, "x,y", rows, "--na", "NA")["rows"] == 40
    assert train_line(kernfit, "x,y", rows, "--na-is-text", "--categorical", "x")["rows"] == 60
    assert predict(kernfit, "x\n1\n")[0] == ["NA"]
    message = kernfit("train", "data.csv", "--target", "y", status=1).stderr
    assert "--na-is-text" in message
    assert "--na NA" in message
    assert "--na-is-text" in kernfit("fit", "data.csv", "--model", "x ~ a", "--where", 'y != "NA"', status=1).stderr


def test_na_is_a_gap_if_it_is_rare_or_alone_has_no_quotes(kernfit):
    rare = [f"{row},{'NA' if row < 3 else ['Europe', 'Asia'][row % 2]}" for row in range(60)]
    assert train_line(kernfit, "x,y", rare)["rows"] == 57
    labels = ['"Europe"', "NA", '"Asia"']
    assert train_line(kernfit, '"x","y"', [f"{row},{labels[row % 3]}" for row in range(60)])["rows"] == 40


def test_classes_keep_their_spelling_and_match_across_files(kernfit):
    train_line(kernfit, "x,y", [f"{row % 3},0{row % 3}" for row in range(60)], "--loss", "cross-entropy")
    assert predict(kernfit, "x\n2\n")[0] == ["02"]
    Path("test.csv").write_text("x,y\n1,1\n0,0\n")
    report = train_line(kernfit, "x,y", [f"{row % 2},{row % 2 == 1}" for row in range(60)], "--test", "test.csv")
    assert report["test_score"] == 1


def test_measurements_with_a_unit_are_not_taken_for_classes(kernfit):
    Path("data.csv").write_text("x,y\n" + "".join(f"{row},{row % 50}.5 kg\n" for row in range(500)))
    assert "without their unit" in kernfit("train", "data.csv", "--target", "y", status=1).stderr


def test_writing_to_dev_stdout_keeps_what_is_there(kernfit):
    train_line(kernfit, "x,y", [f"{row},{row}" for row in range(9)])
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.run([kernfit.program, "predict", "model", "data.csv", "-o", "/dev/stdout"], stdout=log, check=True)
    assert Path("log").read_text().startswith("earlier\ny\n")


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ('day > "2024-01-20"', 8),
        ('"20 Jan 2024" >= day', 20),
        ('town == "ÉVRY"', 14),
        ('town != "oslo"', 14),
        ("ok", 7),
    ],
)
def test_where_reads_dates_text_and_truth_as_the_table_does(kernfit, where, rows):
    write_visits()
    assert kernfit.json(*VISITS, where)["rows"] == rows


@pytest.mark.parametrize(
    ("where", "status", "message"),
    [
        ("day > 2024-01-20", 2, "a date goes in quotes"),
        ('day > "01/02/2024"', 1, "write a date as"),
        ('town == "Olso"', 1, 'Did you mean "Oslo"?'),
        ('town == "Olso" or town == "Paris"', 1, 'Did you mean "Oslo"?'),
        ('town != "Olso"', 0, 'no row has "Olso"'),
        ("x == 9007199254740993", 1, "16 digits"),
    ],
)
def test_where_names_what_it_cannot_match(kernfit, where, status, message):
    write_visits()
    assert message in kernfit(*VISITS, where, status=status).stderr


VISITS = ["fit", "visits.csv", "--model", "y ~ a*x", "--start", "a=1", "--where"]


def write_visits():
    rows = (
        f"{x},{2 * x},2024-01-{x:02},{'Évry' if x % 2 else 'Oslo'},{'FALSCH' if x % 4 else 'WAHR'}"
        for x in range(1, 29)
    )
    Path("visits.csv").write_text("\n".join(["x,y,day,town,ok", *rows]), encoding="utf-8")
