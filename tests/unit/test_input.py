"""Files as people have them."""

import json

import pytest
import yaml

from meshhooks.documents import as_yaml, reader
from meshhooks.documents.model import MAX_BYTES
from tests.builders import entry, package
from tests.unit.world import container, ended, pod

PODS = [pod(container("work", ended()), container("istio-proxy"), name=name) for name in ("a", "b")]
AS_YAML, AS_JSON = (
    yaml.safe_dump_all(PODS),
    json.dumps({"apiVersion": "v1", "kind": "List", "items": PODS}, indent=2),
)
KINDLESS = [
    {key: value for key, value in each.items() if key not in ("apiVersion", "kind")}
    for each in PODS
]
BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)

FORMS = {
    "YAML documents": AS_YAML.encode(),
    "a List": AS_JSON.encode(),
    "a list in lower case": AS_JSON.replace('"List"', '"list"').encode(),
    "a PodList": json.dumps({"apiVersion": "v1", "kind": "PodList", "items": KINDLESS}).encode(),
    "a bare array": json.dumps(PODS).encode(),
    "a YAML array": yaml.safe_dump(PODS).encode(),
    "JSON lines": "\n".join(map(json.dumps, PODS)).encode(),
    "JSON values in a row": "".join(json.dumps(each, indent="\t") for each in PODS).encode(),
    "JSON between document markers": "\n---\n".join(map(json.dumps, PODS)).encode(),
    "flow style": yaml.safe_dump_all(PODS, default_flow_style=True).encode(),
    "helm template": (
        f"---\n# Source: a.yaml\n---\n\n---\n# Source: b.yaml\n{AS_YAML}---\n"
    ).encode(),
    "unquoted timestamps": AS_YAML.replace(
        "'2026-03-02T08:00:00Z'", "2026-03-02T08:00:00Z"
    ).encode(),
    "an object twice": f"{AS_YAML}---\n{AS_YAML}".encode(),
    "a BOM and CRLF": AS_YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "two files with BOMs, joined": b"\n".join(
        json.dumps(each).encode("utf-8-sig") for each in PODS
    ),
    "PowerShell's UTF-16": AS_JSON.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": AS_YAML.encode("utf-16-be"),
    "UTF-32": AS_YAML.encode("utf-32"),
    "half a surrogate pair": AS_JSON.replace("registry.example", "\\ud800").encode(),
}

BROKEN = {
    "an indent": ("kind: Pod\nmetadata:\n  name: a\n labels: {}\n", "line 4: not valid YAML"),
    "a tab": ("kind: Pod\nmetadata:\n\tname: a\n", "line 3: not valid YAML: indent with spaces"),
    "an open quote": ("kind: Pod\na: 'b\nc: d\n", "line 2: not valid YAML"),
    "JSON cut short": (AS_JSON[:200], "line 12: not valid JSON"),
    "a missing comma": ('{\n"a": 1\n"b": 2}', "line 3: not valid JSON"),
    "a bad JSON line": ('{"a": 1}\n{"a": 1}\n{"a": \n', "not valid JSON: the file is cut short"),
    "NaN": ('{"a": NaN}', "line 1: in the value that starts here, NaN"),
    "a huge number": ('{"a": ' + "9" * 5000 + "}", "line 1"),
    "a template": ("kind: Pod\nname: {{ .Values.name }}\n", "line 2: a key must be text"),
    "a wildcard": ("kind: Package\nhost: *pages\n", "line 2: *pages names no earlier anchor"),
    "a loop of aliases": ("a: &a [*a]", "line 1"),
    "a control character": ("kind: Pod\né: \x1b", "line 2: a control character"),
    "kubectl's table": ("NAME  READY\na     1/2\n", "line 1: expected a Kubernetes object"),
    "no kind": (
        f"{AS_YAML}---\nmetadata: {{name: c}}\n",
        f"line {AS_YAML.count(chr(10)) + 2}: an object",
    ),
    "a name that is no text": (
        "apiVersion: v1\nkind: Pod\nmetadata: {name: 7}",
        "line 1: the metadata of a Pod",
    ),
    "a Markdown fence": (f"```yaml\n{AS_YAML}```\n", "line 1: a Markdown fence"),
    "a comment in JSON": (
        '// saved\n{\n  "kind": "Pod"\n}',
        "line 1: neither JSON nor YAML has //",
    ),
    "a no-break space": ("apiVersion:\xa0v1\nkind: Pod\n", "line 1: a no-break space"),
    "a misspelt kind": (
        "apiVersion: v1\nkind: pod.\nmetadata: {name: a}",
        "no kind 'pod.'; write Pod",
    ),
    "no name": ("apiVersion: v1\nkind: Pod\nmetadata: {}", "this Pod needs metadata.name"),
    "a quoted number": (
        AS_YAML.replace("exitCode: 0", 'exitCode: "0"'),
        "Pod a has text for `exitCode`",
    ),
    "nothing": ("# nothing\n", "line 1: there is nothing in it"),
    "deep YAML": ("a: " + "[" * 101 + "]" * 101, "line 1: nested more than 100"),
    "very deep YAML": ("a: " + "[" * 100_000, "nest"),
    "deep JSON": ("[" * 200 + "]" * 200, "line 1: nested more than 100"),
    "very deep JSON": ("[" * 100_000, "line 1: nested more than 100"),
    "depth by aliases": (
        "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200)),
        "line 100: nested",
    ),
    "an alias bomb": (BOMB, "line 8: aliases expand to more than 16 MiB"),
    "a binary file": ("\0" * 64, "line 1: this is a binary file"),
}


def stops(meshhooks, *arguments):
    status, output, errors = meshhooks("plan", *arguments, "-o", "json")
    assert status == 0, errors
    return [stop["pod"] for stop in json.loads(output)["stops"]]


@pytest.mark.parametrize("data", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_plan(data, meshhooks, tmp_path):
    (tmp_path / "dump").write_bytes(data)
    assert stops(meshhooks, tmp_path / "dump") == ["a", "b"]


@pytest.mark.parametrize(("text", "message"), BROKEN.values(), ids=BROKEN)
def test_a_broken_file_gets_its_name_its_line_and_the_cause(text, message, meshhooks, tmp_path):
    (tmp_path / "broken.yaml").write_text(text)
    status, output, errors = meshhooks("plan", tmp_path / "broken.yaml")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert "broken.yaml: line " in errors
    assert message in errors


def test_a_file_past_the_size_limit_is_refused_unread(meshhooks, tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    assert "larger than 8 GiB" in meshhooks("plan", tmp_path / "huge.json")[2]
    assert "absent.yaml: cannot be read" in meshhooks("plan", tmp_path / "absent.yaml")[2]


def test_folders_are_read_in_depth_and_what_is_no_object_is_skipped_aloud(meshhooks, tmp_path):
    for name, text in (
        ("a.YML", json.dumps(PODS[0])),
        ("in/b.json", json.dumps(PODS[1])),
        ("values.yaml", "a: b"),
        ("x.md", "{"),
        (".git/c.json", "{"),
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (
        stops(meshhooks, tmp_path)
        == stops(meshhooks, tmp_path / "a.YML", "-A", tmp_path / "in")
        == ["a", "b"]
    )
    assert "skipped" in meshhooks("plan", tmp_path)[2]


def test_an_empty_file_among_others_is_skipped_aloud(meshhooks, tmp_path):
    (tmp_path / "pods.json").write_text(AS_JSON)
    (tmp_path / "policies.yaml").touch()
    assert "policies.yaml: it is empty" in meshhooks("plan", tmp_path)[2]


def test_standard_input_and_manifests_with_no_namespace(meshhooks, tmp_path, monkeypatch):
    (tmp_path / "in").write_text(json.dumps(package(entry(), namespace=None)))
    for flags, namespace in (([], "default"), (["-n", "shop"], "shop")):
        with open(tmp_path / "in") as file:
            monkeypatch.setattr("sys.stdin", file)
            assert (
                f"create ServiceEntry {namespace}/web-tenant-app"
                in meshhooks("plan", "-", *flags)[1]
            )


def test_a_label_that_kubectl_would_refuse_is_pointed_out(meshhooks, tmp_path):
    (tmp_path / "pod.yaml").write_text(
        "apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: {meshhooks.dev/stop-sidecars: on}}"
    )
    assert "put its value in quotes" in meshhooks("plan", tmp_path / "pod.yaml")[2]


@pytest.mark.parametrize(
    ("api_version", "is_a_typo"),
    [
        ("uds.io/v1alpha1", True),
        ("usd.dev/v1alpha1", True),
        ("v1alpha1", True),
        ("uds.dev", True),
        ("uds.dev/v1alpha1", False),
        ("data.packaging.carvel.dev/v1alpha1", False),
    ],
)
def test_a_group_that_is_nearly_right_is_pointed_out(api_version, is_a_typo, meshhooks, tmp_path):
    (tmp_path / "web.json").write_text(json.dumps(package() | {"apiVersion": api_version}))
    errors = meshhooks("plan", tmp_path / "web.json")[2]
    assert (f"is {api_version}; did you mean uds.dev/v1alpha1?" in errors) == is_a_typo


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[on, No, y, N, oN, 'on', ~, !!str yes]",
            [True, False, True, False, "oN", "on", None, "yes"],
        ),
        ("[2026-03-02, 22:00, =, 1.2.3]", ["2026-03-02", "22:00", "=", "1.2.3"]),
        ("[0644, 0o17, 0x1F, 1_000, -0, 089, 1e3, .5]", [420, 15, 31, 1000, 0, 89.0, 1000.0, 0.5]),
        ("{80: a, on: b, a: 1, a: 2}", {"80": "a", "true": "b", "a": 2}),
        (
            "[&a {a: 1, b: 1}, {b: 2, <<: [*a, {a: 3, c: 3}]}]",
            [{"a": 1, "b": 1}, {"a": 1, "b": 2, "c": 3}],
        ),
    ],
)
def test_yaml_means_what_it_means_to_kubectl(text, value):
    assert reader.parse(text.encode(), "")[0].value == value


def test_what_we_print_as_yaml_reads_back_the_same():
    texts = ["y", "on", "1e3", "0o17", "089", "", "22:00", "a\nb", "\x1b[31m", "*.a", "~"]
    assert reader.parse(as_yaml(texts).encode(), "")[0].value == texts


def test_a_cluster_info_dump_is_read_past_its_logs(meshhooks, tmp_path):
    def logs(name, text):
        marker = f"logs for container work of pod jobs/{name} ====\n".encode()
        return b"==== START " + marker + text + b"==== END " + marker

    first, second = ({"apiVersion": "v1", "kind": "PodList", "items": [each]} for each in KINDLESS)
    parts = [json.dumps(first, indent=4).encode() + b"\n", logs("a", b'{"level": \xff\n---\n')]
    parts += [logs("b", b"no line end"), json.dumps(second).encode()]
    (tmp_path / "dump").write_bytes(b"".join(parts))
    assert stops(meshhooks, tmp_path / "dump") == ["a", "b"]

    (tmp_path / "dump").write_bytes(b"".join(parts) + b"\n{")
    last_line = b"".join(parts).count(b"\n") + 2
    assert f"line {last_line}: not valid JSON" in meshhooks("plan", tmp_path / "dump")[2]


def test_text_that_is_not_utf_8_is_refused_at_its_line(meshhooks, tmp_path):
    (tmp_path / "old.yaml").write_bytes("kind: Pod\nname: café\n".encode("latin-1"))
    assert "line 2: this is not UTF-8" in meshhooks("plan", tmp_path / "old.yaml")[2]


def test_in_a_folder_a_broken_file_matters_only_if_it_holds_a_watched_kind(meshhooks, tmp_path):
    event = {"kind": "Event", "involvedObject": {"kind": "Pod"}, "count": 1}
    redacted = json.dumps({"kind": "List", "items": [event]}, indent=2).replace("1", "***HIDDEN***")
    (tmp_path / "events.json").write_text(redacted)
    (tmp_path / "pods.json").write_text(AS_JSON)
    assert stops(meshhooks, tmp_path) == ["a", "b"]
    assert f"warning: skipped {tmp_path}/events.json: line 9" in meshhooks("plan", tmp_path)[2]
    assert meshhooks("plan", tmp_path / "events.json")[0] == 2

    (tmp_path / "chart/templates").mkdir(parents=True)
    (tmp_path / "chart/templates/job.yaml").write_text("kind: Job\nname: {{ .Values.name }}\n")
    status, _, errors = meshhooks("plan", tmp_path)
    assert status == 2
    assert "It holds a Job, so mend it, or leave it out with --exclude" in errors
    for pattern in ("templates", "./chart/", "**/templates/*.yaml", "job.*", tmp_path / "chart"):
        assert stops(meshhooks, tmp_path, "--exclude", pattern) == ["a", "b"]
    assert meshhooks("plan", tmp_path, "--exclude", "plates")[0] == 2


def test_two_files_with_one_object_and_an_unused_context_get_a_warning(meshhooks, tmp_path):
    (tmp_path / "one.json").write_text(AS_JSON)
    assert meshhooks("plan", tmp_path, tmp_path / "one.json")[2] == ""
    assert "Add --live" in meshhooks("plan", tmp_path, "--context", "prod")[2]
    (tmp_path / "two.yaml").write_text(AS_YAML)
    assert "two.yaml both hold Pod jobs/a and 1 more" in meshhooks("plan", tmp_path)[2]


def test_a_flag_is_found_at_the_end_of_a_long_inline_script(meshhooks, tmp_path):
    script = 'echo "é";\ttrue &&\n' * 6000 + "exec proxy '--quitquitquit'"
    sidecar = container("cloud-sql-proxy", command=["sh", "-c"], args=[script])
    (tmp_path / "pod.json").write_text(json.dumps(pod(container("work", ended()), sidecar)))
    assert stops(meshhooks, tmp_path / "pod.json") == ["job-x"]
