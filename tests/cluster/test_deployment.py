"""The compose cluster runs a job, and the Kubernetes manifests build."""

import io
import json
import os
import re
import shutil
import subprocess
import tarfile
import uuid

import pytest
import yaml
from support import BINARY, EXAMPLE, ROOT, rules, stored, succeeds


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def works(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


def base_image():
    """This machine's shell and libraries as a tar file, so that no registry is needed."""
    programs = {f"bin/{name}": shutil.which(name) for name in ("sh", "mkdir", "cp")}
    libraries = re.findall(r"(/\S+) \(0x", run("ldd", BINARY, *programs.values(), text=True))
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as tar:
        for name, path in (programs | {it[1:]: it for it in libraries}).items():
            tar.add(path, name)
        folder = tarfile.TarInfo("tmp")
        folder.type, folder.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(folder)
    return archive.getvalue()


def test_the_compose_cluster_runs_a_job(tmp_path):
    if not works("docker", "info"):
        pytest.skip("NOT RUN: there is no Docker engine here")
    for folder in ("docker", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("prebuilt"))
    (tmp_path / "docker/prebuilt").mkdir()
    run("strip", BINARY, "-o", tmp_path / "docker/prebuilt/unbraid")

    name = f"unbraid-test-{uuid.uuid4().hex[:8]}"
    base = f"{name}-base"
    env = os.environ | {"UNBRAID_IMAGE": name, "BUILD_IMAGE": base, "BASE_IMAGE": base}
    tool = ["docker", "compose"] if works("docker", "compose", "version") else ["docker-compose"]

    def compose(*arguments):
        return run(
            *tool,
            "-p",
            name,
            "-f",
            "docker/compose.yaml",
            *arguments,
            cwd=tmp_path,
            env=env,
            text=True,
        )

    run("docker", "import", "-", base, input=base_image())
    try:
        compose("build", "--force-rm")
        assert json.loads(run("docker", "inspect", name))[0]["Config"]["User"] == "65532:65532"
        compose("up", "--detach", "scheduler", "executor-1", "executor-2")
        assert compose("run", "-T", "--name", f"{name}-job", "job") == succeeds("rules", EXAMPLE)
        run("docker", "cp", f"{name}-job:/data/result", tmp_path / "result")
        rules(EXAMPLE, "--out", tmp_path / "expected")
        assert stored(tmp_path / "result") == stored(tmp_path / "expected")
        assert compose("logs").count("joining df://scheduler:50050") == 2
    finally:
        compose("down", "--volumes", "--remove-orphans")
        stages = run(
            "docker",
            "images",
            "-q",
            "-f",
            "dangling=true",
            "-f",
            f"label=unbraid.build={base}",
            text=True,
        )
        subprocess.run(["docker", "rmi", name, *stages.split(), base], capture_output=True)


def test_the_manifests_build_and_their_flags_exist(tmp_path):
    built = list(yaml.safe_load_all(run("kubectl", "kustomize", ROOT / "deploy")))
    kinds = sorted(it["kind"] for it in built)
    assert kinds == [
        "ConfigMap",
        "CronJob",
        "Deployment",
        "Deployment",
        "Namespace",
        "NetworkPolicy",
        "Service",
    ]
    (variables,) = (it["data"] for it in built if it["kind"] == "ConfigMap")
    for pod in (it["spec"]["template"]["spec"] for it in built if it["kind"] == "Deployment"):
        (container,) = pod["containers"]
        assert {"livenessProbe", "readinessProbe", "resources"} <= container.keys()
        assert pod["securityContext"]["runAsNonRoot"]
        assert {
            "secret": {"secretName": "unbraid-tls", "defaultMode": 0o440},
            "name": "tls",
        } in pod["volumes"]
        # The flags parse, and the server gets as far as reading the secret, which is not here.
        server = subprocess.run(
            [BINARY, *container["args"]], env=variables, capture_output=True, text=True, timeout=30
        )
        assert server.stderr.startswith("error: /tls/ca.crt: no such file")

    (job,) = (it["spec"]["jobTemplate"]["spec"] for it in built if it["kind"] == "CronJob")
    (container,) = job["template"]["spec"]["containers"]
    # Its flags parse too, and it gets as far as its logs, for which it has no URL here.
    flags = [it.replace("s3://bucket", str(tmp_path)) for it in container["args"]]
    client = subprocess.run([BINARY, *flags], env=variables, capture_output=True, text=True)
    assert client.stderr == f"error: {tmp_path}/incoming: no such file or folder\n"
