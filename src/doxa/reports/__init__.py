"""Self-contained HTML pages, with no scripts, no external resources and every value escaped."""

from doxa.reports.page import encode_figure, encode_png, render_page, write_page

__all__ = ["encode_figure", "encode_png", "render_page", "write_page"]
