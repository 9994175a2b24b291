"""How each sidecar is stopped, and what is never tried.

A project and a number name a public bug report.
"""

import pytest

from meshhooks.errors import InputError
from meshhooks.sidecars import HOOK
from tests.unit.harness import Run
from tests.unit.world import container, ended, pod

PILOT = "exec `pilot-agent request POST /quitquitquit`"
TERM, EPHEMERAL = "SIGTERM by exec", "SIGTERM by an ephemeral container"
EVERY_METHOD = {"methods": ["exec", "http", "signal", "ephemeral"]}


def run(sidecar, own=None, code=0, **spec):
    return Run(HOOK, [pod(container("work", ended(code)), sidecar, **spec)], own)


def methods(*arguments, **spec):
    return [str(method) for stop in run(*arguments, **spec).stops for method in stop.methods]


def env(**variables):
    return [{"name": name, "value": value} for name, value in variables.items()]


def sql(*args, **spec):
    return container("cloud-sql-proxy", args=list(args), **spec)


def sql_endpoint(port=9091):
    return [f"POST :{port}/quitquitquit", f"exec `/cloud-sql-proxy shutdown --admin-port={port}`"]


@pytest.mark.parametrize(
    ("sidecar", "expected"),
    [
        pytest.param(
            container("istio-proxy"),
            [PILOT, "POST :15000/quitquitquit", "POST :15020/quitquitquit"],
            id=(
                "istio 18505, argo 5256, airflow 33779: "
                "its own endpoint, by two routes, with no shell"
            ),
        ),
        (container("linkerd-proxy"), ["POST :4191/shutdown"]),
        (
            container("linkerd-proxy", env=env(LINKERD2_PROXY_ADMIN_LISTEN_ADDR="[::]:5191")),
            ["POST :5191/shutdown"],
        ),
        (container("daprd", args=["--dapr-http-port", "3600"]), ["POST :3600/v1.0/shutdown", TERM]),
        pytest.param(
            container("consul-dataplane"),
            ["POST :20300/graceful_shutdown"],
            id="consul-dataplane 56",
        ),
        (
            container("consul-dataplane", args=["-graceful-port=20600"]),
            ["POST :20600/graceful_shutdown"],
        ),
        (container("vault-agent"), [TERM]),
        (container("alloydb-auth-proxy", args=["--exit-zero-sigterm"]), [TERM]),
        (container("alloydb-auth-proxy", args=["--exit-zero-on-sigterm"]), []),
        pytest.param(sql(), [], id="cloud-sql-proxy 262: a signal would fail the Job"),
        pytest.param(
            sql("--quitquitquit", "--exit-zero-on-sigterm"),
            [*sql_endpoint(), TERM],
            id="cloud-sql-proxy 1803",
        ),
        (sql("--quitquitquit", "--admin-port=9200"), sql_endpoint(9200)),
        (sql("--quitquitquit=false", env=env(CSQL_PROXY_QUITQUITQUIT="true")), []),
        (
            sql(env=env(CSQL_PROXY_QUITQUITQUIT="True", CSQL_PROXY_ADMIN_PORT="9300")),
            sql_endpoint(9300),
        ),
        (
            sql(command=["sh", "-c", "exec /cloud-sql-proxy \\\n --exit-zero-on-sigterm p:r:i"]),
            [TERM],
        ),
        (sql("--exit-zero-on-sigterm=$(ZERO)"), []),
        (sql("exit-zero-on-sigterm"), []),
        (sql("--config-file", "/etc/proxy.toml"), sql_endpoint()),
        (sql("--config-file=/etc/proxy.toml", "--quitquitquit=false"), []),
        (sql(env=env(CSQL_PROXY_CONFIG_FILE="/etc/proxy.toml")), sql_endpoint()),
        (sql(envFrom=[{"configMapRef": {"name": "proxy"}}]), sql_endpoint()),
        (
            sql(
                env=[{"name": "CSQL_PROXY_EXIT_ZERO_ON_SIGTERM", "valueFrom": {"secretKeyRef": {}}}]
            ),
            [],
        ),
        (sql(image="gcr.io/cloudsql-docker/gce-proxy:1.37"), [TERM]),
        (sql("-instances=p:r:i=tcp:5432"), [TERM]),
        (sql(image="mirror.example/gce-proxy/cloud-sql-proxy:2.28.0"), []),
    ],
)
def test_the_pod_itself_says_which_methods_are_on(sidecar, expected):
    assert methods(sidecar) == expected


@pytest.mark.parametrize(
    "name",
    ["cloudsql-proxy", *(f"cloudsql-{db}-proxy" for db in ("mysql", "postgres", "sqlserver"))],
)
def test_cloud_sql_is_known_under_kubitzers_names(name):
    assert methods(container(name, args=["-instances=p:r:i"])) == [TERM]
    assert methods(container(name, args=["--quitquitquit"])) == sql_endpoint()


def test_annotations_move_and_switch_ports():
    vault = {
        "vault.hashicorp.com/agent-enable-quit": "true",
        "vault.hashicorp.com/agent-cache-listener-port": "8300",
    }
    assert methods(container("vault-agent"), annotations=vault) == [
        "POST :8300/agent/v1/quit",
        TERM,
    ]
    for port in ("0", "65536"):
        no_status = {"status.sidecar.istio.io/port": port}
        assert methods(container("istio-proxy"), annotations=no_status) == [
            PILOT,
            "POST :15000/quitquitquit",
        ]


def test_a_disabled_endpoint_is_reported_once_with_its_setting():
    """linkerd2 12951."""
    first = run(
        container("linkerd-proxy", env=env(LINKERD2_PROXY_SHUTDOWN_ENDPOINT_ENABLED="false"))
    )
    assert "config.linkerd.io/proxy-admin-shutdown" in first.created("Event")[0]["message"]
    assert first.gauge("sidecar_pods_given_up", reason="SidecarUnstoppable") == 1
    second = Run(HOOK, first.after())
    assert (second.reasons, second.busy) == (["SidecarUnstoppable"], False)


def test_after_failed_work_a_non_zero_exit_does_no_harm_unless_it_restarts():
    assert methods(sql(), code=1) == [TERM]
    assert "exit 143 and be restarted" in run(sql(restartPolicy="OnFailure"), code=1).message(
        "SidecarUnstoppable"
    )
    assert "would bring it back" in run(container("istio-proxy", restartPolicy="Always")).message(
        "SidecarUnstoppable"
    )


@pytest.mark.parametrize("sharing", ["shareProcessNamespace", "hostPID"])
def test_pid_1_is_never_signalled_where_it_is_not_the_sidecar(sharing):
    """argo 4575."""
    assert methods(container("daprd"), EVERY_METHOD, **{sharing: True}) == [
        "POST :3500/v1.0/shutdown"
    ]
    assert sharing in run(container("vault-agent"), **{sharing: True}).message("SidecarUnstoppable")


@pytest.mark.parametrize(
    ("own", "user", "needs"),
    [
        ({"methods": ["http"]}, 7, "needs `ephemeral` in sidecars.methods."),
        ({"methods": ["http"]}, 0, "sidecars.methods and a known non-root user (set runAsUser)."),
        ({"methods": ["ephemeral"]}, 0, "needs a known non-root user (set runAsUser)."),
    ],
)
def test_when_no_way_is_left_ephemeral_is_named_with_what_it_lacks(own, user, needs):
    sidecar = container("vault-agent", securityContext={"runAsUser": user})
    assert run(sidecar, own).message("SidecarUnstoppable").endswith(needs)


def test_nothing_is_forwarded_to_the_nodes_localhost():
    assert methods(container("istio-proxy"), hostNetwork=True) == [PILOT]


def test_settings_choose_the_methods():
    assert methods(container("istio-proxy"), {"methods": ["http"]})[0] == "POST :15000/quitquitquit"
    assert "does not allow signal" in run(container("vault-agent"), {"methods": ["http"]}).message(
        "SidecarUnstoppable"
    )


def test_an_ephemeral_container_runs_as_the_sidecars_own_non_root_user():
    def users(sidecar, **spec):
        stops = run(sidecar, {"methods": ["ephemeral"], "ephemeralImage": "mine"}, **spec).stops
        return [(method.user, method.image) for stop in stops for method in stop.methods]

    assert methods(container("daprd"), EVERY_METHOD)[1:] == [TERM, EPHEMERAL]
    assert users(container("daprd")) == [(65532, "mine")]
    assert users(container("daprd"), securityContext={"runAsUser": 7}) == [(7, "mine")]
    assert users(
        container("daprd", securityContext={"runAsUser": 1}), securityContext={"runAsUser": 7}
    ) == [(1, "mine")]
    assert (
        users(container("daprd", securityContext={"runAsUser": 0}))
        == users(container("vault-agent"))
        == []
    )


def test_kuma_is_no_work_and_is_not_ours_to_stop():
    both = Run(
        HOOK, [pod(container("work", ended()), container("kuma-sidecar"), container("daprd"))]
    )
    assert ([stop.container for stop in both.stops], both.reasons) == (["daprd"], ["StopsItself"])


def test_settings_add_change_and_remove_entries():
    logs = {
        "when": "starts_with(name, 'log-') && contains(args, '--sidecar')",
        "methods": [{"type": "signal", "signal": "INT"}],
    }
    own = {
        "catalogue": {"logs": logs, "istio": {"containers": ["envoy"]}, "dapr": {"enabled": False}}
    }

    assert methods(container("log-a", args=["--sidecar"]), own) == ["SIGINT by exec"]
    assert methods(container("log-a", args=["--work"]), own) == []
    assert run(container("log-a"), own).reasons == ["ConditionFailed"]
    assert methods(container("envoy"), own)[0] == PILOT
    assert methods(container("istio-proxy"), own) == methods(container("daprd"), own) == []


def test_a_condition_narrows_a_built_in_entry():
    own = {"catalogue": {"istio": {"when": "contains(image, 'proxyv2')"}}}
    assert methods(container("istio-proxy", image="istio/proxyv2:1"), own)
    assert not methods(container("istio-proxy"), own)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"containers": ["a"]}, r"catalogue.mine needs `methods`"),
        ({"methods": [{"type": "http", "port": 1}]}, r"catalogue.mine.methods\[0\] needs `path`"),
        ({"methods": [{"type": "exec"}]}, "needs `command`"),
    ],
)
def test_an_incomplete_entry_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        Run(HOOK, [], {"catalogue": {"mine": entry}})
