"""Validate the files in this folder, then run the commands inside them as plain processes.

    python deploy/check.py [image] [compose] [kubernetes] [slurm] [tls]

It needs no container engine. On PATH it needs hadolint, docker-compose, kubernetes-validate
and openssl, and for the slurm check a Slurm cluster. The operator's schema is read from
the dask-kubernetes package. Host names become 127.0.0.1, ports become free ones, /data becomes a
temporary folder, and the dumps are rebuilt from the demo's sample.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import yaml

DEPLOY = Path(__file__).resolve().parent
ROOT = DEPLOY.parent
SETTINGS = (
    'langs = ["en", "es"]\ndumps = "mirror"\ntopics = [5]\nsweeps = 50\nmin_characters = 50\n'
)


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def expect_models(output):
    models = json.loads(output)["models"]
    if not models or not all(
        Path(model["path"], "manifest.json").exists() for model in models.values()
    ):
        raise SystemExit(f"The run left no models: {output}")


def rehearse(folder, scheduler, worker, client, health=None, variables=None):
    """Run a scheduler, two workers and the client, and see that models come out."""
    ports = {"8786": free_port(), "8787": free_port()}

    def local(command):
        for word in command:
            word = re.sub(r"//[\w.-]+:", "//127.0.0.1:", word.replace("=:8787", "=127.0.0.1:8787"))
            word = re.sub("878[67]", lambda port: str(ports[port[0]]), word)
            yield re.sub("--langs=.*", "--langs=en,es", word.replace("=/data", f"={folder}"))

    environment = {**os.environ, **(variables or {})}
    servers = [[*local(scheduler), "--host=127.0.0.1"]]
    for name in ("first", "second"):
        named = (word.replace("$(DASK_WORKER_NAME)", name) for word in worker)
        servers.append([*local(named), "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"])
    with ExitStack() as stack, open(folder / "servers.log", "a") as log:
        for command in servers:
            server = subprocess.Popen(command, cwd=folder, env=environment, stderr=log)
            stack.callback(server.wait)
            stack.callback(server.terminate)
        while (folder / "servers.log").read_text().count("Registered to") < 2:
            try:
                raise SystemExit(
                    f"A worker ended with {server.wait(0.2)}:\n{Path(log.name).read_text()}"
                )
            except subprocess.TimeoutExpired:
                continue
        if health:
            run(*local(health))
        options = [f"--config={folder}/settings.toml", "--json"]
        expect_models(run(*local(client), *options, env=environment))


def check_image(folder):
    """Lint the Dockerfile, copy what it copies, and install and start that in a new environment."""
    run("hadolint", DEPLOY / "Dockerfile")
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    steps = [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]
    allowed = (ROOT / ".dockerignore").read_text().splitlines()
    run(sys.executable, "-m", "venv", folder / "venv")
    (folder / "src").mkdir()
    for step, words in steps:
        if step == "COPY":
            *names, target = words.split()
            for name in names:
                if f"!{name}" not in allowed:
                    raise SystemExit(f".dockerignore keeps {name} from the build")
                copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
                copy(ROOT / name, folder / "src" / target)
        elif step == "RUN":
            # What follows the install adds a user, which is not for this machine.
            program, *arguments = shlex.split(words.partition("&&")[0])
            run(folder / "venv/bin" / program, *arguments, cwd=folder / "src")
        elif step == "CMD":
            program, *arguments = json.loads(words)
            run(folder / "venv/bin" / program, *arguments, cwd=folder)
    command = ["wikipedia", "--config=settings.toml", "--out=run", "--json"]
    expect_models(run(folder / "venv/bin/dtopics", *command, cwd=folder))


def check_compose(folder):
    command = ["-f", DEPLOY / "compose.yaml", "--profile=client", "config", "--format=json"]
    services = json.loads(run("docker-compose", *command))["services"]
    for service in services.values():
        if any(port.get("host_ip") != "127.0.0.1" for port in service.get("ports", [])):
            raise SystemExit("compose.yaml publishes a port beyond loopback")
    commands = [services[name]["command"] for name in ("scheduler", "worker", "client")]
    rehearse(folder, *commands, health=services["scheduler"]["healthcheck"]["test"][1:])


def check_kubernetes(folder):
    documents = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    kinds = {document["kind"]: document for document in documents}
    cluster = kinds.pop("DaskCluster")
    (folder / "core.yaml").write_text(yaml.safe_dump_all(kinds.values()))
    run("kubernetes-validate", "--strict", folder / "core.yaml")

    package = Path(find_spec("dask_kubernetes").submodule_search_locations[0])
    [definition] = package.glob("**/crds/daskcluster.yaml")
    [version] = yaml.safe_load(definition.read_text())["spec"]["versions"]
    jsonschema.validate({"spec": cluster["spec"]}, strict(version["schema"]["openAPIV3Schema"]))

    pods = [
        cluster["spec"]["scheduler"],
        cluster["spec"]["worker"],
        kinds["Job"]["spec"]["template"],
    ]
    scheduler, worker, client = (pod["spec"]["containers"][0]["args"] for pod in pods)
    address = f"tcp://{cluster['metadata']['name']}-scheduler:8786"
    if f"--scheduler={address}" not in client:
        raise SystemExit(f"The job does not use the operator's service, {address}")
    worker = [word.replace("$(DASK_SCHEDULER_ADDRESS)", address) for word in worker]
    rehearse(folder, scheduler, worker, client)


def strict(schema):
    """The schema, refusing the misspelt fields that Kubernetes would drop."""
    if not isinstance(schema, dict):
        return schema
    closed = {"additionalProperties": False} if "properties" in schema and "type" in schema else {}
    return {**closed, **{key: strict(value) for key, value in schema.items()}}


def check_slurm(folder):
    options = ["--jobs=2", "--cores=1", "--memory=4GiB", "--walltime=00:10:00"]
    options += shlex.split(os.environ.get("SLURM_OPTIONS", ""))
    command = [DEPLOY / "slurm.py", folder / "settings.toml", f"--out={folder}/run", *options]
    expect_models(run(sys.executable, *command))
    if list(folder.glob("run/.dask-jobqueue*")):
        raise SystemExit("slurm.py left its keys behind")


def check_tls(folder):
    """Follow the TLS section of docs/methods/clusters.md."""
    section = (ROOT / "docs/methods/clusters.md").read_text().partition("## TLS")[2]
    setup, use = re.findall(r"```console\n(.*?)```", section, re.S)[:2]
    exported = run("bash", "-ec", f"{setup.replace('$ ', '')}\nenv -0", cwd=folder)
    variables = dict(entry.split("=", 1) for entry in exported.split("\0") if entry)
    commands = [shlex.split(line.removeprefix("$ ")) for line in use.splitlines()]
    rehearse(folder, *commands, variables=variables)


def main():
    checks = [check_image, check_compose, check_kubernetes, check_slurm, check_tls]
    by_name = {check.__name__.removeprefix("check_"): check for check in checks}
    for name in sys.argv[1:] or by_name:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "settings.toml").write_text(SETTINGS)
            sample = [ROOT / "dtopics/cli/sample/pairs.jsonl", "--langs=en,es"]
            script = [sys.executable, "-m", "scripts.data.dumps"]
            run(*script, *sample, f"--out={folder}/mirror", cwd=ROOT)
            by_name[name](folder)
        print(f"{name}: passed", flush=True)


if __name__ == "__main__":
    main()
