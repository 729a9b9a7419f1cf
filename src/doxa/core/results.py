"""The base class of results that print as a sentence, a table and notes, in text or in HTML."""

import html
from collections.abc import Iterable
from typing import Any

import pandas as pd

_MAX_LABELS = 12
_MAX_ROWS = 60


class TabularResult:
    """The base of results that hold a `table`, and print it between a headline and notes."""

    table: pd.DataFrame

    def _format_text(self) -> list[str]:
        """Return the headline followed by the notes."""
        raise NotImplementedError

    @property
    def sentence(self) -> str:
        """The result in one sentence."""
        return self._format_text()[0]

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the method and its limits."""
        return tuple(self._format_text()[1:])

    def facts(self) -> dict[str, Any]:
        """Return the result as plain data.

        Returns
        -------
        dict
            The sentence, the notes, every public attribute, and the table as a list of records.
        """
        attributes = {
            name: part.facts() if hasattr(part, "facts") else part
            for name, part in vars(self).items()
            if name != "table" and not name.startswith("_")
        }
        text = {"sentence": self.sentence, "notes": self.notes}
        return text | attributes | {"table": self.table.reset_index().to_dict("records")}

    def _get_display_table(self) -> pd.DataFrame:
        """Return `table` as it is displayed."""
        return self.table

    def __repr__(self) -> str:
        table = (
            self._get_display_table()
            .reset_index()
            .to_string(index=False, float_format="{:.5g}".format, max_rows=_MAX_ROWS)
        )
        return "\n".join([self.sentence, "", *(f"  {line}" for line in table.splitlines()), *self.notes])

    def _repr_html_(self) -> str:
        return format_html(self.sentence, self._get_display_table(), self.notes)


def format_html(sentence: str, table: pd.DataFrame | None, notes: Iterable[str]) -> str:
    """Format a result for a notebook. Text is escaped, and marked so that MathJax ignores dollar signs."""
    table_html = "" if table is None else table.to_html(max_rows=_MAX_ROWS, float_format="{:.5g}".format)
    notes_html = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
    body = f"<p><b>{html.escape(sentence)}</b></p>{table_html}{notes_html}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def format_labels(labels: list[Any]) -> str:
    """Join the first `_MAX_LABELS` labels, and count the others."""
    more = f" and {len(labels) - _MAX_LABELS:,} more" if len(labels) > _MAX_LABELS else ""
    return ", ".join(map(repr, labels[:_MAX_LABELS])) + more
