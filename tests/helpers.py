"""Driving a study repository through the real commands."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

from domainlens.cli import app
from domainlens.params import load_params
from domainlens.pipeline.presets import preset_text
from domainlens.settings import parse_yaml, read_yaml
from domainlens.tracking import mirror

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    **{f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


def command(*arguments):
    """A domainlens command's output. Its errors are raised."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def command_json(*arguments):
    return json.loads(command(*arguments, "--json"))


def changed(values, changes):
    """Set dotted keys in nested parameters; `...` removes one."""
    for name, value in changes.items():
        *path, last = name.split(".")
        section = values
        for key in path:
            section = section[key]
        if value is ...:
            del section[last]
        else:
            section[last] = value
    return values


def smoke(changes=None):
    return changed(parse_yaml(preset_text("smoke")), changes or {})


class Study:
    def __init__(self, folder):
        self.folder, self.environment = folder, dict(ENVIRONMENT)

    def __truediv__(self, path):
        return self.folder / path

    @classmethod
    def clone(cls, folder, changes=None):
        """This checkout's pipeline and code, with the smoke preset."""
        shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
        kept = [f"{name}/.gitkeep" for name in ("data/corpus", "data/tagged", "models/pretrained")]
        for name in ["dvc.yaml", ".dvc/config", ".dvcignore", ".gitignore", *kept]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / name, folder / name)
        YAML().dump(smoke(changes), folder / "params.yaml")
        study = cls(folder)
        study.run("git", "init", "--quiet")
        study.commit()
        return study

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return self._beside(folder)

    def git_clone(self, folder):
        self.run("git", "clone", "--quiet", ".", folder)
        return self._beside(folder)

    def _beside(self, folder):
        other = Study(folder)
        other.environment |= self.environment
        return other

    def sync(self, **options):
        """As `domainlens sync`, but in this process, which has imported MLflow once for all."""
        with chdir(self.folder), pytest.MonkeyPatch.context() as patch:
            for name, value in self.environment.items():
                patch.setenv(name, value)
            return mirror.sync(load_params(), **options)

    def outdated(self):
        status = json.loads(self.run("dvc", "status", "--json"))
        return {stage for stage, changes in status.items() if changes != ["always changed"]}

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
        environment = os.environ | self.environment
        return subprocess.Popen(
            list(map(str, arguments)), cwd=self.folder, env=environment, **pipes
        )

    def run(self, *arguments, fails=False):
        process = self.start(*arguments)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        return output

    def stage(self, *arguments, fails=False):
        """One stage's command, without DVC around it."""
        return self.run("python", "src/domainlens/stages", *arguments, fails=fails)

    def repro(self, *targets):
        """The stages whose commands ran."""
        return re.findall(r"Running stage '(.+?)'", self.run("dvc", "repro", *targets))

    def set(self, changes):
        YAML().dump(changed(read_yaml(self / "params.yaml"), changes), self / "params.yaml")

    def edit(self, path):
        with (self / path).open("a") as file:
            file.write("# edited\n")

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message", "Results")

    def table(self, name):
        return pd.read_csv(self / f"reports/{name}.csv", dtype={"epoch": str})

    def json(self, path):
        return json.loads((self / path).read_text())

    def client(self):
        from mlflow import MlflowClient

        uri = self.environment.get("MLFLOW_TRACKING_URI", f"sqlite:///{self / 'mlflow.db'}")
        return MlflowClient(uri)

    def runs(self, name=None, kind=None, study="domains"):
        """This study's, whatever else the store holds."""
        client, identity = self.client(), (self / ".study-id").read_text().strip()
        query = f"tags.`domainlens.identity` = '{identity}'"
        return [
            run
            for run in client.search_runs(
                [client.get_experiment_by_name(study).experiment_id], query
            )
            if name in (None, run.info.run_name)
            and kind in (None, run.data.tags["domainlens.kind"])
        ]


def tagged(runs, tag, value="true"):
    return {run.info.run_id for run in runs if run.data.tags.get(tag) == value}


def script(path, text):
    """A shell script that stands in for a program that this machine lacks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path
