import io

import pandas as pd
import pytest

from doxa import InputError
from doxa.election import read_fact_checks, survey_weights

QUALTRICS = 'Response,How left or right?\n"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n'


def read_weights(rows, midpoint=4):
    return survey_weights(io.BytesIO(f"id,side\n{rows}".encode()), {"side": midpoint})["side"].tolist()


@pytest.mark.parametrize(
    "rows",
    [
        "1,1\n2,\n3,7\n",
        "1,1 - Very left\n2,Don't know\n3,7 - Very right\n",
        "1,1. Extremely liberal\n2,-9. Refused\n3,7. Extremely conservative\n",
        "1,1\n2,#NULL!\n3,7\n",
        "1,1\n2,.a\n3,7\nAverage,4\n",
        "-,-\n1,1\n2,\n3,7\n",
        QUALTRICS + "R1,1\nR2,\nR3,7\n",
    ],
)
def test_surveys_as_programs_export_them(rows):
    assert read_weights(rows) == [-3, 0, 3]


@pytest.mark.parametrize("code", [8, 9, 99, -9])
def test_a_code_for_no_answer_is_not_an_opinion(code):
    with pytest.raises(InputError, match=f"line 3.*'{code}' is off the scale"):
        read_weights(f"1,1\n2,{code}\n3,7\n")


def test_eight_and_nine_are_answers_on_longer_scales():
    assert read_weights("1,1\n2,8\n3,9\n", 5) == [-4, 3, 4]
    assert read_weights("1,0\n2,8\n") == [-4, 4]


def test_surveys_and_fact_checks_in_several_sheets_need_one_chosen(tmp_path, cli):
    with pd.ExcelWriter(path := tmp_path / "waves.xlsx") as workbook:
        for sheet, month, answers in [("May", 5, [1, 2, 3]), ("June", 6, [7, 6, 5])]:
            dates = [f"2030-0{month}-{day}" for day in (11, 15, 20)]
            pd.DataFrame({"date": dates, "side": answers}).to_excel(workbook, sheet_name=sheet, index=False)
    assert survey_weights(path, {"side": 4}, sheet="June")["side"].tolist() == [3, 2, 1]
    assert read_fact_checks(path, sheet="June").dt.month.tolist() == [6, 6, 6]
    for command in [
        [
            "electorate",
            path,
            "--issue",
            "side=4",
            "--candidate",
            "A=1",
            "--candidate",
            "B=2",
            "--replicas",
            2,
        ],
        ["race", "A=45", "B=55", "--rate", 0.3, "--favours", "A", "--fact-checks", path],
    ]:
        assert "--sheet June" in " ".join(cli(*command).err.split())
        assert cli(*command, "--sheet", "June").code == 0
