"""Rewrite claims.md and gallery/ from the output of `doxa reproduce --full --out DIRECTORY`.

Usage: python docs/refresh_claims.py DIRECTORY
"""

import json
import math
import sys
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from PIL import Image

from doxa.papers.catalogue import PAPERS
from doxa.papers.formatting import format_band, format_number

DOCS_DIRECTORY = Path(__file__).parent
PAGE_HEADER = """# The papers' claims

Every claim as measured by `doxa reproduce --full`, whose `claims.json` also gives each ensemble's size.
[Reproducing the papers](papers.md) explains the bands and verdicts. `refresh_claims.py` writes this page."""
TABLE_HEADER = "| Claim | What is measured | Paper | doxa | Band | Verdict |\n|---|---|--:|--:|--:|---|"


def format_topic_rows(topic, claims):
    """Yield the table rows of one topic. A reason that several claims share is printed once."""
    yield f"| | **{topic}** | | | | |"
    printed_reasons = {""}
    for claim in claims:
        verdict, reason = claim["verdict"], claim["reason"]
        if verdict == "differs":
            verdict = "**differs**" if reason in printed_reasons else f"**differs**. {reason}"
        printed_reasons.add(reason)
        band = claim["band"] and tuple(math.inf if end is None else end for end in claim["band"])
        values = format_number(claim["paper_value"]), format_number(claim["measured"]), format_band(band)
        cells = claim["id"], claim["statement"].replace("*", r"\*"), *values, verdict
        yield f"| {' | '.join(cells)} |"


def main(output_directory):
    claims, lines = json.loads((output_directory / "claims.json").read_text()), [PAGE_HEADER]
    for paper in PAPERS:
        lines.append(f"\n## {paper.heading}\n\n{TABLE_HEADER}")
        for topic, group in groupby((c for c in claims if c["paper"] == paper.name), itemgetter("topic")):
            lines += format_topic_rows(topic, group)
    (DOCS_DIRECTORY / "claims.md").write_text("\n".join(lines) + "\n")
    for path in (DOCS_DIRECTORY / "gallery").glob("*.png"):
        image = Image.open(output_directory / "figures" / path.name).convert("RGB")
        image.quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
