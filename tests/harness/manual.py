"""The code samples in docs/, so that tests run the very text that people read."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def read_page(name):
    (path,) = [DOCS.parent / "README.md"] if name == "README" else DOCS.glob(f"*/{name}.md")
    return path.read_text(encoding="utf-8")


def samples(page, language="python"):
    text = read_page(page)
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def defined_by(sample):
    names = {"__name__": "sample"}
    exec(sample, names)
    return names
