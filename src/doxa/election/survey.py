"""Read voters' weights on the issues from a survey."""

from collections.abc import Mapping

import pandas as pd

from doxa.core.errors import InputError
from doxa.core.validation import validate_float
from doxa.io.tables import (
    TEXT,
    FileInput,
    build_cell_error,
    find_column,
    read_table,
    require_one_sheet,
    to_numbers,
)

_NO_ANSWER_CODES = [*range(-9, 0), -99, -999, 8, 9, 77, 88, 97, 98, 99, 997, 998, 999, 9999]
# In words, and as SPSS and Stata write it.
_NO_ANSWER = r"don.?t know|dk|refus\w+|no (answer|opinion)|prefer not to \w+|not asked|skipped|#null!|\.[a-z]"
_LABEL = r"^(-?\d+)(?:[.:)] *| *[-=] *| +)\(?[A-Za-z].*"


def survey_weights(
    survey: FileInput | pd.DataFrame,
    neutral: Mapping[str, float],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Compute each respondent's weight on each issue: the answer less the column's neutral answer.

    An answer may carry its label, as in `1. Very liberal`. A blank, "don't know" or a refusal has weight 0.

    Parameters
    ----------
    survey : path, file object or pandas.DataFrame
        A table with one respondent in each row.
    neutral : mapping
        The neutral answer by heading. On a scale from 1 to 7, ``{"selfLR": 4}`` gives weights from -3 to 3.
    sheet : str, optional
        The sheet of a workbook. Needed if several sheets have the headings in `neutral`.
    encoding : str, optional
        The file's text encoding. By default it is detected.

    Returns
    -------
    pandas.DataFrame
        A row for each respondent and a column for each key of `neutral`.

    Examples
    --------
    >>> survey = pd.DataFrame({"selfLR": ["1. Very liberal", "Don't know", "6"]})
    >>> survey_weights(survey, {"selfLR": 4})["selfLR"].tolist()
    [-3.0, 0.0, 2.0]
    """
    if not isinstance(neutral, Mapping) or not neutral:
        raise InputError('Name each issue\'s column with its neutral answer, as in {"selfLR": 4}.')
    if isinstance(survey, pd.DataFrame):
        table = survey
    else:
        table = read_table(survey, True, known_headings=list(neutral), sheet=sheet, encoding=encoding)
        require_one_sheet(table, "survey answers")
    for row_count, cell in enumerate(table.iloc[:2, :1].to_numpy().ravel(), 1):
        if "ImportId" in str(cell):  # Qualtrics has three rows of headings.
            table = table.iloc[row_count:]
    columns = {
        name: _compute_weights(
            table[find_column(table, name, required=True)],
            validate_float(f"The neutral answer of {name!r}", midpoint),
        )
        for name, midpoint in neutral.items()
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _compute_weights(answers: pd.Series, midpoint: float) -> pd.Series:
    if answers.dtype.kind not in "biuf" and (answers := answers.astype(TEXT)).str.contains("[A-Za-z]").any():
        is_answered = ~answers.str.fullmatch(rf"(-?\d+\W+)?({_NO_ANSWER})", case=False, na=False)
        answers = answers.where(is_answered).str.replace(_LABEL, r"\1", regex=True)
    numbers = to_numbers(answers)
    if numbers.isna().all():
        raise InputError(f"The survey has no answers in the column {answers.name!r}.")
    is_code = numbers.isin(_NO_ANSWER_CODES) & ~numbers.between(0, 2 * midpoint - 1)
    if numbers.min() == 0:  # The scale then ends at twice its midpoint.
        is_code &= numbers != 2 * midpoint
    on_scale = numbers[~is_code].dropna()
    if is_code.any() and 1 < midpoint <= 10 and len(on_scale) and on_scale.between(0, 2 * midpoint).all():
        raise build_cell_error(
            answers, is_code, "is off the scale, like a code for no answer. Leave such cells blank."
        )
    return (numbers - midpoint).fillna(0.0)
