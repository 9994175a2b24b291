"""Kustomize folders and charts, through the real kubectl and helm."""

import shutil

import pytest

from tests.builders import entry, package
from tests.unit import conftest
from tests.unit.changes import planned, write

meshhooks, no_cluster = conftest.meshhooks, conftest.no_cluster


@pytest.fixture(autouse=True)
def tree(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "apps/base/package.yaml", package(entry("shop"), namespace=""))
    write(tmp_path / "apps/base/kustomization.yaml", {"resources": ["package.yaml"]})
    overlay(tmp_path / "apps/prod", namespace="prod", namePrefix="my-")


def overlay(folder, **says):
    write(folder / "kustomization.yaml", {"resources": ["../base"], **says})


def rename(host):
    patch = f"- {{op: replace, path: /spec/network/expose/0/host, value: {host}}}"
    return [{"target": {"kind": "Package"}, "patch": patch}]


def test_a_base_counts_only_through_its_overlays(meshhooks, tmp_path):
    assert planned(meshhooks, ".")["findings"] == []
    assert planned(meshhooks, ".", "--exclude", "base")["hosts"]["gained"]
    overlay(tmp_path / "apps/test", namespace="test")
    found = planned(meshhooks, ".")["findings"]
    assert ("HostConflict", "apps/base/package.yaml") in {(f["reason"], f["file"]) for f in found}


def test_overlays_for_different_clusters_are_not_mixed(meshhooks, tmp_path):
    overlay(tmp_path / "apps/test", namespace="prod", namePrefix="my-", patches=rename("test"))
    status, _, errors = meshhooks("plan", "apps")
    assert status == 2
    assert "name one of them" in errors
    assert meshhooks("plan", "apps", "--exclude", "test")[0] == 0


def test_both_sides_are_rendered_with_their_components(meshhooks, tmp_path):
    shutil.copytree("apps", "old")
    part = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    write(tmp_path / "apps/part/kustomization.yaml", {**part, "patches": rename("store")})
    overlay(tmp_path / "apps/prod", namespace="prod", namePrefix="my-", components=["../part"])
    hosts = planned(meshhooks, "apps", "--base", "old")["hosts"]
    assert [hosts[key][0].split(".")[0] for key in ("lost", "gained")] == ["shop", "store"]


def test_a_chart_is_rendered_or_says_what_it_needs(meshhooks, tmp_path):
    write(tmp_path / "chart/Chart.yaml", {"apiVersion": "v2", "name": "a", "version": "1.0.0"})
    template = write(tmp_path / "chart/templates/package.yaml", package(entry("HOST")))
    text = template.read_text().replace("HOST", '{{ required "give a host" .Values.host }}')
    template.write_text(text)
    status, _, errors = meshhooks("plan", ".")
    assert status == 2
    assert "give a host" in errors
    assert "Run `helm template NAME ./chart" in errors
    assert meshhooks("plan", ".", "--exclude", "templates")[0] == 0
    write(tmp_path / "chart/values.yaml", {"host": "Bad Host"})
    [found] = planned(meshhooks, ".")["findings"]
    assert (found["reason"], found["file"]) == ("InvalidPackage", "chart/templates/package.yaml")
