import doctest
import re
from importlib import import_module

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
from support.paths import ROOT

import designpriors

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PUBLIC_NAMES = designpriors.__all__


def read_page(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(read_page(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    mpl.use("agg")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    exec(compile("\n".join(EXAMPLE.findall(read_page(page))), page.name, "exec"), namespace)
    assert {path.name for path in tmp_path.glob("tutorial-*")} == set(
        re.findall(r"\((tutorial-.*png)\)", read_page(page))
    )
    if page.name == "tutorial.md":
        check_tutorial_claims(namespace)


def check_tutorial_claims(namespace):
    errors, glucose, fit, comparison, pairs = (
        namespace[name] for name in ("errors", "glucose", "fit", "found", "pairs")
    )
    assert (errors**2).mean() ** 0.5 == pytest.approx(7, abs=1.5)
    assert (glucose["high"] - glucose["mean"]).median() > 20
    odds = fit.odds_ratios()
    assert odds.loc["infiltration", ["odds_ratio", "low", "p"]].tolist() == pytest.approx([11.7, 1.2, 0.031], rel=0.02)
    assert odds.loc["infiltration", "high"] > 1000
    assert (odds.loc[["male", "osteoblastic"], "p"] > 0.05).all()
    assert comparison.summary["rmse"][:4].tolist() == pytest.approx([55, 56, 54, 54], abs=0.7)
    assert pairs["verdict"].tolist() == ["tie"] * 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", read_page(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_public_name_has_a_passing_doctest(name):
    mpl.use("agg")
    public_object = getattr(designpriors, name)
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(public_object, name, globs=vars(import_module(public_object.__module__))):
        runner.run(test)
    plt.close("all")
    assert runner.tries > 0
    assert runner.failures == 0


def test_api_page_lists_exactly_the_public_names():
    table = read_page(ROOT / "docs" / "api.md").split("\n## ")[0]
    listed_names = [
        name for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for name in re.findall(r"\w+", cell)
    ]
    assert sorted(listed_names) == sorted(PUBLIC_NAMES)
