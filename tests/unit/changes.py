"""Files for `plan`, as a repository or a dump would hold them."""

import json

import yaml

from tests.builders import manifest

POLICIES = {"packages": {"policies": {"enabled": True}}}


def write(path, *objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(json.loads(json.dumps(objects))))
    return path


def planned(meshhooks, *arguments):
    status, output, errors = meshhooks("plan", *arguments, "-o", "json")
    assert status in (0, 1), errors
    return json.loads(output)


def effects(plan, kind):
    return [each["what"] for each in plan["effects"] if each["effect"] == kind]


def hanging_cron_job(name="nightly", namespace="shop", labels=None):
    containers = [{"name": "work", "image": "work"}, {"name": "cloud-sql-proxy", "image": "sql"}]
    template = {"spec": {"restartPolicy": "Never", "containers": containers}}
    spec = {"schedule": "0 0 * * *", "jobTemplate": {"spec": {"template": template}}}
    return manifest("batch/v1", "CronJob", namespace, name, labels=labels, spec=spec)
