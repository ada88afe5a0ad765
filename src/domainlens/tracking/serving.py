"""MLflow's pages, with links that land on the runs."""

import os
import re
import sys
from urllib.parse import quote

from domainlens.params import Params
from domainlens.tracking import mirror
from domainlens.tracking.connection import shared_address
from domainlens.tracking.store import KIND

STUDIES_ALONE = quote(f"tags.`{KIND}` = 'study'")


def serve(params: Params, port: int) -> None:
    synced, address = mirror.sync(params), shared_address()
    is_served = bool(address and address.startswith(("http://", "https://")))
    site = (
        re.sub(r"://[^/@]+@", "://", address).rstrip("/")
        if address and is_served
        else f"http://127.0.0.1:{port}"
    )
    print(synced)
    for study, experiment in synced.experiments.items():
        runs = f"{site}/#/experiments/{experiment}/runs?workflowType=machine_learning"
        print(f"{study}, a row for each version: {runs}&searchFilter={STUDIES_ALONE}")
        print(f"{study}, with models and comparisons: {runs}", flush=True)
    if is_served:
        return
    command = [sys.executable, "-m", "mlflow", "ui", "--host", "127.0.0.1", "--port", str(port)]
    # Without its job runners and extra workers the server takes a sixth of the memory.
    command += ["--workers", "1", "--backend-store-uri", address or "sqlite:///mlflow.db"]
    os.execve(sys.executable, command, os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"})
