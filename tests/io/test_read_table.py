import csv
import datetime
import gzip
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, strategies as st

from doxa import InputError
from doxa.io.tables import content, find_column, match_rows, read_table, workbook

CLEAN = "name,town,share\nZoë,Bath,1.5\nBob,Köln,-2\nEve,Oslo,30\n"
ROWS = [["Zoë", "Bath", "1.5"], ["Bob", "Köln", "-2"], ["Eve", "Oslo", "30"]]


def read_data(data, name="table.csv", **options):
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    file.name = name
    return read_table(file, **options)


def build_workbook(**sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "separate accents": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "comments": '# a "quote, left open\n% another\n' + CLEAN + "# end\n",
    "commented header": "# " + CLEAN,
    "title": "Shares by town\n\n" + CLEAN,
    "title among spaces": "Shares by town\n\n" + CLEAN.replace(",", " "),
    "export details": "Exported,2024-01-02,\nRows,3,\n" + CLEAN,
    "group headings": "Who,,What\n" + CLEAN,
    "rule": CLEAN.replace("share\n", "share\n-----\n"),
    "units": CLEAN.replace("share\n", "share\n,,%\n"),
    "footer": CLEAN + "Total,,29.5\n\nSource: a survey\n",
    "empty rows": CLEAN.replace("\n", "\n,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "single quotes": CLEAN.replace("name,town,share", "'name','town','share'"),
    "repeated header": CLEAN.replace("Eve", "name,town,share\nEve"),
    "html": "<table>"
    + "".join(f"<tr><td>{line.replace(',', '<td>')}" for line in CLEAN.splitlines())
    + "</table>",
    "workbook": build_workbook(cover=[["Read me"]], data=[["Title"], [], ["name", "town", "share"], *ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_like_the_clean_file(form):
    table = read_data(FORMS[form], header=True)
    assert table.columns.tolist() == ["name", "town", "share"]
    assert table.to_numpy().tolist() == ROWS


def test_line_numbers_account_for_quoted_line_breaks():
    table = read_data('# note\n"first\nday",n\n\n"a,\n# b",1\nc,2\n')
    assert table.columns.tolist() == ["first day", "n"]
    assert table["first day"].to_dict() == {5: "a,\n# b", 7: "c"}


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1 2\n2 3\n", [["1", "2"], ["2", "3"]]),
        ("1 2\t0,5\n2 3\t1,5\n", [["1", "2", "0,5"], ["2", "3", "1,5"]]),
        ("a,b,oops\nb,c,1\nc,a,2\n", [["a", "b", "oops"], ["b", "c", "1"], ["c", "a", "2"]]),
        ("#yes,#no\n#no,#maybe\n", [["#yes", "#no"], ["#no", "#maybe"]]),
        ("NA,US\nUS,None\n", [["NA", "US"], ["US", "None"]]),
        ("mostly true\nmostly false\n", [["mostly true"], ["mostly false"]]),
    ],
)
def test_a_table_without_a_header_loses_nothing(text, rows):
    assert read_data(text).to_numpy().tolist() == rows


def test_one_column_of_phrases_is_not_split_at_spaces():
    assert read_data("day\n19 Sep 2016\n20 Sep 2016\n", "days.txt", header=True).shape == (2, 1)


def test_workbook_cells_become_the_text_that_csv_would_hold():
    data = build_workbook(
        one=[["day", "n", "x"], [datetime.datetime(2020, 3, 4), 7.0, 0.25]], two=[["y"], [1]]
    )
    assert read_data(data).to_numpy().tolist() == [["2020-03-04", "7", "0.25"]]
    assert read_data(data, sheet="TWO").columns.tolist() == ["y"]


def test_skipped_lines_are_reported():
    assert read_data("Shares by town\n" + CLEAN).attrs["notes"] == (
        "Skipped line 1 ('Shares by town'), above the data.",
    )


def test_hash_starts_a_label_unless_the_row_is_commented_out():
    assert read_data(CLEAN.replace("Bob", "#1 Bob"))["name"].tolist() == ["Zoë", "#1 Bob", "Eve"]
    table = read_data(CLEAN.replace("Bob", "#Eve"))
    assert len(table) == 2
    assert "line 3 ('#Eve,Köln,-2') as a comment" in table.attrs["notes"][0]


@pytest.mark.parametrize("separator", " \t;")
def test_quoted_commas_are_not_separators(separator):
    rows = [["name", "town"], ["Lund, Ada", "Bath, UK"], ["Moor, Bex", "Oslo, NO"]]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(rows)
    assert read_data(text.getvalue(), header=True).to_numpy().tolist() == rows[1:]


def test_values_match_whatever_their_spelling_but_not_their_sense():
    table = read_data("grade,size\nA+,1.5\na,15\nA-,15.0\n")
    assert match_rows(table, {"Grade": ["A", "a+"]}).tolist() == [True, True, False]
    assert match_rows(table, {"size": 15}).tolist() == [False, True, True]


def test_columns_match_whatever_their_case_and_spacing():
    table = read_data("Sample_Size ,GRÜNE\n1,2\n")
    assert [find_column(table, "n", "sample size"), find_column(table, "grune")] == ["Sample_Size", "GRÜNE"]
    with pytest.raises(InputError, match="Did you mean 'Sample_Size'"):
        find_column(table, "sample_sise", required=True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: 3 cells"),
        ('a,b\n1,"2\n3,4\n', "line 2: a quotation mark"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x01\x02\x03", "not a text file"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
        (b"PK\x03\x04 and no more", "not a valid .xlsx"),
        ("1," * 30_000, "past the limit"),
    ],
    ids=range(7),
)
def test_bad_files_get_one_clear_error(data, message):
    with pytest.raises(InputError, match=message):
        read_data(data)


def test_files_that_decompress_past_the_limits_are_refused(monkeypatch):
    monkeypatch.setattr(content, "MAX_BYTES", 10**5)
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 10**5)
    compressed = io.BytesIO()
    with zipfile.ZipFile(compressed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10**6)
    for bomb in (gzip.compress(b"1 2\n" * 10**5), compressed.getvalue()):
        with pytest.raises(InputError, match="limit"):
            read_data(bomb)


@given(
    st.lists(
        st.tuples(st.text('xyé ,;"\n', min_size=1).map("k{}z".format), st.integers(-99, 99)), min_size=1
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_round_trips(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("name", "count"), *rows])
    assert read_data(text.getvalue()).to_numpy().tolist() == [[name, str(count)] for name, count in rows]


@given(st.text('ab12 ,;.\t"#%\n-', max_size=40), st.sampled_from([None, True, False]))
def test_any_text_gives_a_table_or_an_input_error(text, header):
    try:
        table = read_data(text, header=header)
    except InputError:
        return
    assert len(table) > 0 and table.columns.is_unique


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("polls/brexit_polls.csv", (127, 9)),
        ("polls/germany_umfragen.csv", (4336, 16)),
        ("polls/uk_2017_opinion_polls.csv", (252, 12)),
        ("polls/polls_auxiliary_dataset.tsv", (10444, 17)),
        ("polls/president_polls_2024.csv", (11330, 48)),
        ("other/anes96.csv", (944, 10)),
        ("other/facebook-fact-check.csv", (2282, 12)),
    ],
)
def test_public_tables(data, name, shape):
    assert read_table(data / name).shape == shape


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Jo\u00e3o", "O\u2019Neil", "Fran\u00e7ois", "M\u00fcller"]),
        ("cp1250", ["\u0141ukasz", "Dvo\u0159\u00e1k", "Wa\u0142\u0119sa"]),
        ("cp1251", ["\u0418\u0432\u0430\u043d\u043e\u0432", "\u041f\u0435\u0442\u0440\u043e\u0432\u0430"]),
        ("gbk", ["\u5f20\u4f1f", "\u738b\u82b3", "\u674e\u5a1c"]),
    ],
)
def test_detected_encoding_is_named(encoding, names):
    table = read_data("".join(f"{name},1\n" for name in ["name", *names]).encode(encoding), header=True)
    assert table["name"].tolist() == names
    assert "`encoding`" in table.attrs["notes"][0]


def test_encoding_overrides_detection():
    data = "name,n\n\u00c5sa,1\n".encode("cp1252")
    assert read_data(data, encoding="cp1252")["name"].tolist() == ["\u00c5sa"]
    for encoding in ["utf-8", "no such codec", "zlib"]:
        with pytest.raises(InputError, match="Give another `encoding`"):
            read_data(data, encoding=encoding)


def test_accent_after_the_first_megabyte_is_decoded():
    table = read_data(("name,n\n" + "Ann,1\n" * 200_000 + "Zo\u00eb,2\n").encode())
    assert table["name"].iloc[-1] == "Zo\u00eb"


@pytest.mark.parametrize("text", ["a \u2192 b", "\u2713", "n\u00b01", "\u22121"])
def test_valid_utf8_is_decoded_as_utf8(text):
    assert read_data(f"{text},1\n", header=False).iloc[0, 0] == text


def test_any_encoding_can_be_opened_as_text():
    file = io.TextIOWrapper(io.BytesIO("name,n\nWa\u0142\u0119sa,1\n".encode("cp1250")), "cp1250")
    assert read_table(file)["name"].tolist() == ["Wa\u0142\u0119sa"]


def test_a_total_row_is_skipped_under_sparse_columns():
    table = read_data("id,a,b\n1,2,\n2,3,\n3,1,\n4,1,2\n5,2,\nTotal,9,2\n")
    assert table["id"].tolist() == list("12345")
