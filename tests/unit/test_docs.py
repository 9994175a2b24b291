"""The docs say what is true: their output, code, settings, links and names are checked here."""

import re
import shlex
import subprocess
import sys

import pytest

from meshhooks import testing
from meshhooks.engine import settings
from meshhooks.previews.hooks import HOOKS
from scripts import generate
from tests.builders import NOW, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def sources(folder, pattern="*.py"):
    return "".join(path.read_text() for path in (ROOT / folder).rglob(pattern))


@pytest.mark.parametrize(
    "block",
    [block for page in PAGES for block in blocks(page, "console")],
    ids=lambda block: block.split()[2],
)
def test_the_docs_show_real_output(block, meshhooks, monkeypatch):
    monkeypatch.chdir(ROOT)
    command, *shown = block.splitlines()
    status, output, _ = meshhooks(*shlex.split(command)[2:])
    assert status == 0
    assert re.fullmatch(
        "".join("(.*\n)+" if line == "..." else re.escape(line) + "\n" for line in shown), output
    )


def test_the_fifth_hook_and_its_test_work_as_written(tmp_path):
    hook, test = blocks(ROOT / "docs/writing-a-hook.md", "python")
    (tmp_path / "hooks").mkdir()
    (tmp_path / "hooks/clear_evicted.py").write_text(hook)
    (tmp_path / "test_clear_evicted.py").write_text(test)

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True
        ).stdout

    assert "1 snapshot generated" in python("-m", "pytest", "--snapshot-update")
    assert "1 snapshot passed" in python("-m", "pytest")
    assert '"queue": "clear_evicted"' in python("hooks/clear_evicted.py", "--config")


@pytest.mark.parametrize(
    "text",
    [
        b
        for p in PAGES
        for b in blocks(p, "yaml")
        if not b.startswith(("api", "metadata", "- host"))
    ],
)
def test_settings_in_the_docs_are_valid(text):
    given = settings.parse(text.encode(), "the page")
    assert all(hook.bindings(hook.settings(given)) for hook in HOOKS.values())


def test_the_package_in_the_docs_gets_its_routes(tmp_path):
    (file := tmp_path / "package.yaml").write_text(blocks(ROOT / "docs/packages.md", "yaml")[0])
    plan = testing.plan(HOOKS["expose_packages"], file, now=NOW)
    assert plan["findings"] == []
    assert len([operation for operation in plan["operations"] if "object" in operation]) == 4


def test_the_table_of_connections_in_the_docs_is_the_real_one(meshhooks, tmp_path):
    page = ROOT / "docs/policies.md"
    (tmp_path / "package.yaml").write_text(blocks(page, "yaml")[0])
    (tmp_path / "settings.yaml").write_text("packages: {policies: {enabled: true}}")
    _, out, _ = meshhooks("plan", tmp_path / "package.yaml", "--config", tmp_path / "settings.yaml")
    [table] = re.findall(r"```text\n(.*?) *```", page.read_text(), re.DOTALL)
    assert "".join(f" {line}\n" for line in table.splitlines()) in out


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(
            r"^#+ (.*)", (page.parent / (path or page.name)).read_text(), re.MULTILINE
        )
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings),
        ]


def test_each_departure_names_a_test():
    rows = re.findall(
        r"^\| .*\. \| (.*) \|$", (ROOT / "docs/departures.md").read_text(), re.MULTILINE
    )
    assert rows
    assert {row.strip("`") for row in rows} <= set(
        re.findall(r"^def (\w+)", sources("tests"), re.MULTILINE)
    )


def test_the_docs_and_the_code_have_the_same_metrics_and_marks():
    code, docs = sources("lib"), "".join(page.read_text() for page in PAGES)
    counted = re.findall(r'(?:(?:plan|case)\.count\(\s*|gauges\[|counts\[)"(\w+)",? ?[,)(_]', code)
    counted += re.findall(r'"(sidecar_pods_\w+)"', code)
    assert set(counted) == set(re.findall(r"`meshhooks_([a-z_]+)`", docs))
    assert set(re.findall(r"meshhooks\.dev/[a-z-]*[a-z]", code)) == set(
        re.findall(r"meshhooks\.dev/[a-z-]*[a-z]", docs)
    )


def test_generated_files_are_current():
    assert [
        path for path, text in generate.files().items() if (ROOT / path).read_text() != text
    ] == []
