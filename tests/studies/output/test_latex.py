import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from support.paths import ROOT
from support.tables import SPECIAL_TEXTS, write_all_formats

from designpriors.studies.output.formatted_table import FormattedTable
from designpriors.studies.output.latex import escape_latex, render_latex

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")]


def compile_document(directory, sources, packages="booktabs,graphicx,longtable"):
    """Compile the tables into one document, and return the log's lines about overfull boxes and missing glyphs."""
    body = "\\clearpage\n".join(sources)
    document = f"\\documentclass{{article}}\\usepackage{{{packages}}}\\begin{{document}}\n{body}\\end{{document}}\n"
    (directory / "document.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "document.tex"]
    process = subprocess.run(command, cwd=directory, capture_output=True)
    log = (directory / "document.log").read_text(encoding="latin-1")
    assert process.returncode == 0, log[-3000:]
    return [line for line in log.splitlines() if line.startswith(("Overfull", "Missing character", "! "))]


def render_frame(directory, frame, **options):
    return write_all_formats(directory, frame, **options)["tex"].read_text()


def render_published_tables():
    records = [json.loads(path.read_bytes()) for path in sorted((ROOT / "results" / "published").rglob("*.json"))]
    return [render_latex(FormattedTable(**record)) for record in records if "rows" in record]


def test_published_tables_fit_the_page(tmp_path):
    sources = render_published_tables()
    assert len(sources) >= 11
    assert compile_document(tmp_path, sources) == []


def test_table_of_one_page_compiles_in_a_float_with_booktabs_alone(tmp_path):
    sources = [source for source in render_published_tables() if "longtable" not in source]
    assert len(sources) >= 10
    floats = [f"\\begin{{table}}\\caption{{A caption}}\n{source}\\end{{table}}" for source in sources]
    assert all(line.startswith("Overfull") for line in compile_document(tmp_path, floats, packages="booktabs"))


def test_long_wide_and_empty_tables_fit_the_page_in_one_piece(tmp_path):
    numbers = np.random.default_rng(0).normal(size=(150, 20)).round(4)
    frames = [
        pd.DataFrame(numbers, columns=[f"A long heading {index}" for index in range(20)]),
        pd.DataFrame(numbers[:, :3], columns=["A", "B", "C"]),
        pd.DataFrame(dict.fromkeys(SPECIAL_TEXTS, SPECIAL_TEXTS)),
        pd.DataFrame({"Name": ["many words " * 40] * 30, "Value": [10**70] * 30}),
        pd.DataFrame({"No rows": []}),
    ]
    sources = [render_frame(tmp_path, frame, notes=SPECIAL_TEXTS) for frame in frames]
    assert [source.count(r"\bottomrule") for source in sources] == [1] * len(frames)
    assert compile_document(tmp_path, sources) == []


def test_every_character_compiles_and_fits_the_page(tmp_path):
    characters = [chr(code) for code in range(33, 0x2300) if not chr(code).isspace()]
    supported = [character for character in characters if "U+" not in escape_latex(character)]
    assert set("éłßőΩλµ±≤€₀²–") <= set(supported)
    runs = [character * 40 for character in [*supported, "中"]]
    frame = pd.DataFrame(list(zip(runs, runs[1:], runs[2:] + runs[:1], strict=False)), columns=["A", "B", "C"])
    assert compile_document(tmp_path, [render_frame(tmp_path, frame)]) == []


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_text_is_printed_literally(tmp_path):
    texts = [r"\input{x}", "[1cm]", "*50% #1 & a", "a--b", "<b>|x|", "中"]
    assert compile_document(tmp_path, [render_frame(tmp_path, pd.DataFrame({"Name": texts}))]) == []
    process = subprocess.run(["pdftotext", tmp_path / "document.pdf", "-"], capture_output=True, encoding="utf-8")
    assert process.stdout.split()[1:-1] == " ".join([*texts[:-1], "[U+4E2D]"]).split()
