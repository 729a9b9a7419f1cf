"""The claims and figures of the four papers.

Each paper's module lists its functions in `CLAIMS` and `FIGURES`, and both `doxa.reproduce` and the tests
call them. All take ``full``, which selects the paper's own ensemble sizes. A claim function is named after
its id and returns a list of `Claim`. A figure function returns a matplotlib Figure. The docstring of either
is published in the report, as the topic or the caption.
"""
