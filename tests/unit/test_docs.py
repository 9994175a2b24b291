"""The docs say what is true: their output, code, settings, links and names are checked here."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import meshhooks as public
from meshhooks import testing
from meshhooks.cli import arguments
from meshhooks.previews.hooks import HOOKS
from scripts import generate
from tests.builders import NOW, ROOT
from tests.pages import blocks, file_in
from tests.settings import parse_settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WORDS = 28_000  # by `wc -w`; lower it whenever the manual shrinks
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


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
    is_blocked = " reach " in command and not shown[0].endswith(": allowed")
    assert status == int(is_blocked or " observe " in command)
    assert re.fullmatch(
        "".join("(.*\n)+" if line == "..." else re.escape(line) + "\n" for line in shown), output
    )


def test_the_hook_in_the_docs_is_the_one_that_new_writes(meshhooks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    meshhooks("new", "tidy")
    written = (tmp_path / "tidy/hooks/tidy.py").read_text()
    assert blocks(ROOT / "docs/tasks/writing-a-hook.md", "python") == [written]


def test_every_public_name_is_on_its_page():
    page = (ROOT / "docs/reference/python-api.md").read_text()
    assert [name for name in (*public.__all__, *testing.__all__) if f"`{name}" not in page] == []


def test_the_check_in_ci_fails_the_example_and_its_workflow_has_real_flags(meshhooks, monkeypatch):
    monkeypatch.chdir(ROOT)
    page = ROOT / "docs/tasks/pull-requests.md"
    assert meshhooks(*shlex.split(blocks(page, "sh")[0])[1:])[0] == 1

    script = yaml.safe_load(file_in(page, ".github/workflows/plan.yaml"))["jobs"]["plan"]["steps"][
        -1
    ]
    for name, there in (
        ("apps", "after"),
        (".base/apps", "before"),
        ("meshhooks/values.yaml", "values.yaml"),
    ):
        script["run"] = re.sub(
            rf"(?<![\w/]){re.escape(name)}", f"examples/change/{there}", script["run"]
        )
    env = {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "GITHUB_STEP_SUMMARY": "/dev/stdout",
    }
    done = subprocess.run(["bash", "-ec", script["run"]], env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "**Hosts lost** (1)" in done.stdout
    assert "::warning file=examples/change/after/export.yaml,line=1," in done.stdout


@each_page
def test_the_commands_in_the_docs_have_real_flags(page):
    for line in re.findall(
        r"(?:^ *|`)meshhooks ([a-z]+ [^`\n>#]*)", page.read_text(), re.MULTILINE
    ):
        if not line.startswith(("stands", "does", "reads")) and "${" not in line:
            assert arguments.parse(shlex.split(line)).command == line.split()[0]


@pytest.mark.parametrize(
    "text",
    [
        b
        for p in PAGES
        for b in blocks(p, "yaml")
        if not b.startswith(("api", "metadata", "- host", "meshConfig"))
    ],
)
def test_settings_in_the_docs_are_valid(text):
    given = parse_settings(text.encode(), "the page")
    assert all(hook.bindings(hook.settings(given)) for hook in HOOKS.values())


def test_the_package_in_the_docs_gets_its_routes(tmp_path):
    (file := tmp_path / "package.yaml").write_text(
        blocks(ROOT / "docs/reference/package.md", "yaml")[0]
    )
    plan = testing.plan(HOOKS["expose_packages"], file, now=NOW)
    assert plan["findings"] == []
    assert len([operation for operation in plan["operations"] if "object" in operation]) == 4


def test_the_manual_keeps_its_size():
    assert sum(len(page.read_text().split()) for page in PAGES) <= WORDS


def test_the_readme_lists_every_page():
    linked = re.findall(r"\]\((docs/[^)#]*)\)", PAGES[0].read_text())
    assert {ROOT / path for path in linked} == set(PAGES[1:])


def test_the_pages_that_other_files_name_exist():
    folders = [ROOT / each for each in ("lib", "deploy", "scripts", "benchmarks", "tests")]
    files = [
        path
        for folder in folders
        for path in folder.rglob("*")
        if path.is_file() and not {"__pycache__", "released"} & set(path.relative_to(ROOT).parts)
    ]
    text = "".join(path.read_text(errors="replace") for path in files)
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", text))
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", sorted({*PAGES, *ROOT.glob("*.md")}), ids=lambda page: page.name)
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
    rows = re.findall(r"^- .*", (ROOT / "docs/reference/departures.md").read_text(), re.MULTILINE)
    assert rows
    assert {row.split()[-1].strip("(`)") for row in rows} <= set(
        re.findall(r"^def (\w+)", sources("tests"), re.MULTILINE)
    )


def test_the_docs_and_the_code_have_the_same_metrics_and_marks():
    code, docs = sources("lib"), "".join(page.read_text() for page in PAGES)
    counted = re.findall(r'(?:(?:plan|case)\.count\(\s*|gauges\[|counts\[)"(\w+)",? ?[,)(_]', code)
    counted += re.findall(r'"(sidecar_pods_\w+|hook_left_out)"', code)
    assert set(counted) == set(re.findall(r"`meshhooks_([a-z_]+)`", docs))
    assert set(re.findall(r"meshhooks\.dev/[a-z-]*[a-z]", code)) == set(
        re.findall(r"meshhooks\.dev/[a-z-]*[a-z]", docs)
    )


def test_generated_files_are_current():
    assert [
        path for path, text in generate.files().items() if (ROOT / path).read_text() != text
    ] == []
