import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from hatchling.builders.wheel import WheelBuilder
from support.tables import SPECIAL_TEXTS, write_all_formats
from support.workflow_runner import ROOT, build_environment, copy_edited_package

from designpriors.studies.output.figures import create_figure
from designpriors.studies.output.formatted_table import FormattedTable
from designpriors.studies.output.html import read_exhibits, write_page
from designpriors.studies.step import compute_step_hash
from designpriors.studies.user.section import Section


def test_page_escapes_all_text(tmp_path):
    text = '"><script>{{ 6 * 7 }}'
    table = write_all_formats(
        tmp_path, pd.DataFrame({"@name": SPECIAL_TEXTS[:2], text: text}), title=text, notes=[text]
    )
    figure = [tmp_path / "figure.png", tmp_path / "figure.json"]
    with create_figure(figure, title=text, caption=text, height=1):
        pass
    section = Section("Part", tmp_path, tmp_path, text=[text], exhibits=read_exhibits([*table.values(), *figure]))
    fields = dict.fromkeys(["warnings", "data"], (text,)) | dict.fromkeys(["name", "settings", "command"], text)
    fields |= {"answers": {"Why?": [text]}, "leading": []}
    fields |= {"facts": {"formula": text, "source": {"sha256": "0"}}, "software": FormattedTable("", [], [], [])}
    write_page(tmp_path / "page.html", "user/report.jinja", sections=[section], **fields)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt; &amp; y" in page
    assert "<script>" not in page
    assert page.count("&#34;&gt;&lt;script&gt;{{ 6 * 7 }}") == 17


@pytest.mark.parametrize(
    ("template", "reruns"),
    [
        ("output/html", [True, True, False]),
        ("report/page", [True, False, False]),
        ("user/report", [False, True, False]),
    ],
)
def test_editing_a_template_reruns_only_the_pages_made_from_it(tmp_path, template, reruns):
    steps = ["report.page:write_report", "user.report:write_report", "copula.tables:write_priors_table"]
    source = copy_edited_package(tmp_path, f"studies/{template}.jinja", lambda text: f"{text}<hr>")
    script = f"from designpriors.studies.step import compute_step_hash; print(*map(compute_step_hash, {steps}))"
    edited = subprocess.check_output(
        [sys.executable, "-c", script], env=build_environment(PYTHONPATH=source), text=True
    )
    assert [
        compute_step_hash(step) != edited_hash for step, edited_hash in zip(steps, edited.split(), strict=True)
    ] == reruns


def test_every_template_has_its_module_and_is_in_the_wheel(tmp_path):
    templates = list((ROOT / "src").rglob("*.jinja"))
    assert templates
    assert all(template.with_suffix(".py").exists() for template in templates)
    with zipfile.ZipFile(next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))) as wheel:
        assert {template.relative_to(ROOT / "src").as_posix() for template in templates} <= set(wheel.namelist())
