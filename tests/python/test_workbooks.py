"""Tables in .xlsx, written by openpyxl, by pandas, and by hand in the forms that Excel and other programs use."""

import datetime as dt
import json
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

import kernfit
from kernfit._files import read_file

openpyxl = pytest.importorskip("openpyxl")
CellRichText = pytest.importorskip("openpyxl.cell.rich_text").CellRichText
TextBlock = pytest.importorskip("openpyxl.cell.rich_text").TextBlock
InlineFont = pytest.importorskip("openpyxl.cell.text").InlineFont
pytestmark = [pytest.mark.usefixtures("command"), pytest.mark.filterwarnings(r"ignore:\w+\.(xlsx|csv)")]

LINE = [["x", "y"], [1, 2.5], [2, 5], [3, 7.5], [4, 10]]
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def columns(path, **options):
    table = read_file(kernfit.TableFile(path, **options))
    return {name: list(table.cells(at)) for at, name in enumerate(table.names)}


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def save(book):
    book.save("book.xlsx")
    return "book.xlsx"


def by_hand(rows, strings="", settings="", prefix=""):
    def links(**targets):
        each = (f'<Relationship Id="{kind}" Type="{OFFICE}/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    sheets = f'<sheets><sheet name="one" xmlns:r="{OFFICE}" r:id="worksheet"/></sheets>'
    parts = {
        "xl/workbook.xml": f"<workbook>{sheets}{settings}</workbook>",
        "xl/worksheets/data.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    } | ({"xl/strings.xml": f"<sst>{strings}</sst>"} if strings else {})
    with zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("_rels/.rels", links(officeDocument="xl/workbook.xml"))
        file.writestr(
            "xl/_rels/workbook.xml.rels", links(worksheet="/xl/worksheets/data.xml", sharedStrings="strings.xml")
        )
        for name, text in parts.items():
            file.writestr(
                name, text.replace("<", f"<{prefix}").replace(f"<{prefix}/", f"</{prefix}") if prefix else text
            )
    return "book.xlsx"


def test_a_frame_reads_as_its_csv_does(shop):
    shop.to_excel("shop.xlsx")
    shop.assign(new=shop["new"].map({True: "TRUE", False: "FALSE"})).to_csv("shop.csv", float_format="%.16g")
    np.testing.assert_equal(columns("shop.xlsx"), columns("shop.csv"))


def test_titles_units_gaps_and_totals_are_passed_over():
    rows = [["Run 7, by Ann"], [], ["x", "y", "remark"], ["(s)", "(V)"], [1, 2.5, 'a "b",\nc'], [], [2, None, "d"]]
    rows += [[3, "#DIV/0!", "e"], [4, 10, "f"], ["Total", "=SUM(C5:C9)"]]
    book = book_of(data=[[None, *row] for row in rows])
    book["data"]["Z500"].number_format = "0.0"
    expected = {"x": [1, 2, 3, 4], "y": [2.5, np.nan, np.nan, 10], "remark": ['a "b",\nc', "d", "e", "f"]}
    np.testing.assert_equal(columns(save(book)), expected)
    assert kernfit.fit("y ~ a*x", "book.xlsx").params["a"] == pytest.approx(2.5)


@pytest.mark.parametrize("epoch", [openpyxl.utils.datetime.WINDOWS_EPOCH, openpyxl.utils.datetime.MAC_EPOCH])
@pytest.mark.parametrize("iso_dates", [False, True])
def test_dates_and_times_become_seconds(epoch, iso_dates):
    moments = [dt.datetime(2024, 2, 1, 23, 59, 59, 250_000), dt.datetime(1969, 3, 4), dt.datetime(1904, 1, 5, 1, 2)]
    spans = [dt.timedelta(hours=36, seconds=1), dt.timedelta(0), dt.timedelta(days=500, minutes=3)]
    rows = [[at, at.date(), at.time(), span] for at, span in zip(moments, spans, strict=True)]
    book = book_of(data=[["at", "day", "time", "span"], *rows])
    book.epoch, book.iso_dates = epoch, iso_dates
    seconds = [at.replace(tzinfo=dt.UTC).timestamp() for at in moments]
    assert columns(save(book)) == {
        "at": seconds,
        "day": [at - at % 86400 for at in seconds],
        "time": [at % 86400 for at in seconds],
        "span": [span.total_seconds() for span in spans],
    }


@pytest.mark.parametrize(
    ("code", "stored", "read"),
    [
        ("mm-dd-yy", 25570, 86400),
        ("yyyy-mm-dd", 59, dt.datetime(1900, 2, 28, tzinfo=dt.UTC).timestamp()),
        (r"[$-407]dd\.mm\.yyyy;@", 25569.5, 43200),
        ("mmm", 25569, 0),
        ("h:mm AM/PM", 0.75, 64800),
        ("mm:ss.0", 1.5 / 86400, 1.5),
        ("[m]", 2, 172800),
        ("0.0%", 0.0725, 0.0725),
        ('0.0"%"', 7.25, 7.25),
        ('0.0 "days"', 1.23456, 1.23456),
        (r"0\ \m\m", 12, 12),
        ("#,##0.00 [$€-407];[Red]-#,##0.00", -1234.567, -1234.567),
        ('General" ms"', 3, 3),
        ("0.00E+00", 1.25e-30, 1.25e-30),
    ],
)
def test_a_format_says_what_a_number_means_and_hides_no_digit(code, stored, read):
    book = book_of(data=[["value"], [stored]])
    book["data"]["A2"].number_format = code
    assert columns(save(book))["value"] == [pytest.approx(read, rel=1e-15)]


def test_labels_are_as_the_sheet_shows_them(command):
    rich = CellRichText("CO", TextBlock(InlineFont(vertAlign="subscript"), "2"))
    book = book_of(data=[["code", "new", rich], *([code, code > 9, 1.5] for code in (7, 7, 501, 501))])
    for (cell,) in book["data"]["A2:A5"]:
        cell.number_format = "00000"
    for by, labels in (("code", ["00007", "00501"]), ("new", ["FALSE", "TRUE"])):
        rows = command("fit", save(book), "--model", "CO2 ~ a", "--by", by).splitlines()
        assert [row.split(",")[0] for row in rows[1:]] == labels


def test_a_decimal_comma_in_text_changes_no_stored_number():
    save(book_of(data=[["x", "y"], [1.234, "1,5"], [2.345, "2,5"]]))
    assert columns("book.xlsx")["x"] == [1.234, 2.345]
    assert columns("book.xlsx", decimal=",") == {"x": [1.234, 2.345], "y": [1.5, 2.5]}


@pytest.mark.parametrize("prefix", ["", "x:"])
def test_strings_and_results_of_every_kind_are_read(prefix):
    strings = '<si><t>x</t><rPh><t>ekkusu</t></rPh></si><si><r><t>a</t></r><r><t xml:space="preserve"> </t></r>'
    strings += "<r><t>b_x005F_x0041_&amp;_x00E9_</t></r></si>"
    rows = '<row><c t="s"><v>0</v></c><c t="inlineStr"><is><t>label</t></is></c></row>'
    rows += '<row><c><f>1+1</f><v>2</v></c><c t="s"><v>1</v></c></row>'
    rows += '<row r="5"><c r="A5"><f t="shared" si="0"/><v>0</v></c><c t="str"><f>"c"</f><v>c</v></c></row>'
    rows += '<row><c t="e"><f>NA()</f><v>#N/A</v></c><c t="str"><f>"d"</f><v>d</v></c></row>'
    rows += '<row><c><v>1.1000000000000001</v></c><c t="str"><f>""</f><v></v></c></row>'
    expected = {"x": [2, 0, np.nan, 1.1], "label": ["a b_x0041_&é", "c", "d", None]}
    np.testing.assert_equal(columns(by_hand(rows, strings, prefix=prefix)), expected)
    assert kernfit.fit("x ~ a", "book.xlsx").params["a"] == pytest.approx(3.1 / 3)


def test_a_formula_without_a_result_stops_only_what_uses_it():
    save(book_of(data=[["x", "y", "z"], [1, 2, 3], [2, 4, "=B3*2"], [3, 6, 9]]))
    assert kernfit.fit("y ~ a*x", "book.xlsx").params["a"] == pytest.approx(2)
    with pytest.raises(kernfit.InputError, match='cell C3, column "z": the file holds a formula but not its result'):
        kernfit.fit("z ~ a*x", "book.xlsx")


def test_the_zeros_that_stand_in_for_results_are_not_data():
    rows = "".join(f"<row><c><v>{x}</v></c><c><f>A{x}*2</f><v>0</v></c></row>" for x in (1, 2, 3))
    assert kernfit.fit("c2 ~ a*c1", by_hand(rows)).params["a"] == pytest.approx(0)
    with pytest.raises(kernfit.InputError, match="cell B1"):
        kernfit.fit("c2 ~ a*c1", by_hand(rows, settings='<calcPr fullCalcOnLoad="1"/>'))


def test_a_sheet_must_be_named_if_several_have_cells():
    book = book_of(Empty=[], Lists=[["k"], [9]], Données=LINE)
    book["Lists"].sheet_state = "hidden"
    assert list(columns(save(book))) == ["x", "y"]
    assert columns("book.xlsx", sheet="Lists") == columns("book.xlsx", sheet=2) == {"k": [9]}
    book.create_sheet("1").append([5])
    with pytest.raises(kernfit.InputError, match=r'"Empty", "Lists" \(hidden\), "Données", "1". .*TableFile'):
        columns(save(book))
    assert list(columns("book.xlsx", sheet="DONNÉES")) == ["x", "y"]
    assert columns("book.xlsx", sheet="1") == {"c1": [5]}
    for sheet, cause in (("Data", 'no sheet "Data". It has "Empty"'), (0, "no sheet"), ("Empty", "has no cells")):
        with pytest.raises(kernfit.InputError, match=cause):
            columns("book.xlsx", sheet=sheet)


def test_a_sheet_of_remarks_is_passed_over():
    with pytest.warns(UserWarning, match='of the sheets "About", "Data", "Thanks", only "Data"'):
        assert list(columns(save(book_of(About=[["Run 7"], ["by Ann"]], Data=LINE, Thanks=[["Bo"]])))) == ["x", "y"]
    with pytest.raises(kernfit.InputError, match="several sheets"):
        columns(save(book_of(About=[["Run 7"]], Thanks=[["Bo"]])))


def test_curves_may_lie_on_another_sheet():
    save(book_of(times=[["t"], [1], [2], [3]], curves=[[2, 4, 6], [3, 6, 9]]))
    times, curves = (kernfit.TableFile("book.xlsx", sheet=name) for name in ("times", "curves"))
    np.testing.assert_allclose(kernfit.fit_curves("y ~ a*t", times, curves).params["a"], [2, 3])


def test_every_command_takes_a_workbook(command):
    rows = [["x", "y"], *([x, 2.5 * x] for x in range(40))]
    save(book_of(data=rows, matrix=[[1, 0], [3, 2**53 - 1]], vector=[[1, 2, 3]]))

    def run(*words, sheet="data"):
        return json.loads(command(*words, "--sheet", sheet, "--json"))

    training = ["book.xlsx", "--target", "y", "--epochs", 2, "--recipe", "plain"]
    run("fit", "book.xlsx", "--model", "y ~ a*x", "-o", "fit.json")
    assert run("predict", "fit.json", "book.xlsx")["columns"]["y"][2] == pytest.approx(5)
    run("train", *training, "--test", "book.xlsx", "-o", "net")
    assert len(run("predict", "net", "book.xlsx")["columns"]["y"]) == 40
    run("tune", *training, "--param", "rate=0.01,0.1", "--folds", 2, "--no-model")
    grid = command("grid", "--param", "a=0:1:2", "--model", "y ~ a*x", "--data", "book.xlsx", "--sheet", "data")
    assert len(grid.splitlines()) == 81
    np.save("unit.npy", np.eye(2, dtype=int))
    assert run("matmul", "book.xlsx", "unit.npy", sheet="matrix")["values"] == [[1, 0], [3, 2**53 - 1]]
    assert run("dot", "book.xlsx", "book.xlsx", sheet="vector")["value"] == 14
    with pytest.raises(subprocess.CalledProcessError) as failure:
        command("train", *training)
    assert "Name one with --sheet" in failure.value.stderr


def test_a_file_that_cannot_be_used_says_why():
    whole = Path(save(book_of(data=LINE))).read_bytes()
    compound = bytes.fromhex("D0CF11E0A1B11AE1") + bytes(500)
    causes = {
        whole[:-40]: "cut short",
        Path(by_hand("<row><c>")).read_bytes(): "is not XML",
        Path(by_hand('<row><c t="s"><v>3</v></c></row>')).read_bytes(): "cell A1 names a text",
        Path(by_hand('<row r="9999999"><c><v>3</v></c></row>')).read_bytes(): "outside the sheet",
        Path(by_hand("")).read_bytes(): "is empty",
        compound + "Workbook".encode("utf-16-le"): "old .xls workbook",
        compound + "EncryptedPackage".encode("utf-16-le"): "without a password",
    }
    for data, cause in causes.items():
        Path("book.xlsx").write_bytes(data)
        with pytest.raises(kernfit.InputError, match=cause):
            columns("book.xlsx")


def test_a_small_file_may_not_unpack_to_gigabytes():
    corners = '<row><c><v>1</v></c></row><row r="1048576"><c r="XFD1048576"><v>2</v></c></row>'
    repeated = '<row><c t="s"><v>0</v></c></row>' * 3000
    for rows, strings in ((corners, ""), (repeated, f"<si><t>{'a' * 10**6}</t></si>")):
        with pytest.raises(kernfit.InputError, match="unpacks to more than 100 times"):
            columns(by_hand(rows, strings))


def test_merged_labels_stand_in_each_of_their_rows():
    rows = [["dose", "signal", "mean", "plate"], [1, 2, 3, "A"], [None, 4], [5, 6, 7], [None, 8], [9, 1, 1, "B"], []]
    book = book_of(data=[*rows, [10, 2, 2, "B"]])
    for cells in ("A2:A3", "A4:A5", "C2:C3", "C4:C5", "D2:D5", "A6:A7", "B6:B7"):
        book["data"].merge_cells(cells)
    with pytest.warns(UserWarning, match="merged labels.*cell A3"):
        found = columns(save(book))
    expected = [1, 1, 5, 5, 9, 10], [2, 4, 6, 8, 1, 2], [3, np.nan, 7, np.nan, 1, 2], list("AAAABB")
    np.testing.assert_equal(tuple(found.values()), expected)


def test_an_index_of_several_levels_reads_as_its_csv_does(shop):
    frame = shop.groupby(["colour", "floor", "sold on"])[["price"]].size().to_frame("sales")
    frame.to_excel("shop.xlsx")
    frame.to_csv("shop.csv")
    np.testing.assert_equal(columns("shop.xlsx"), columns("shop.csv"))


@pytest.mark.parametrize("gap", ["\n", " \n", "\u00a0"])
def test_a_wrapped_heading_is_named_with_a_space(gap):
    book = save(book_of(data=[["x", f"y{gap}(mV)"], *LINE[1:]]))
    assert kernfit.fit("`y (mV)` ~ a*x", book).params["a"] == pytest.approx(2.5)
