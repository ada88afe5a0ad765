"""What every training stage does around the loop: resume, log live and publish."""

import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from filelock import FileLock

from domainlens.files import fingerprint, scratch, write_json
from domainlens.settings import flatten
from domainlens.stages.stage import Stage
from domainlens.tracking.live import LiveRun
from domainlens.training.loop import Task, best_row, train


def fit(
    stage: Stage,
    accelerator: Accelerator,
    task: Task,
    output: Path,
    labels: dict[str, Any],
    extras: Path | None = None,
) -> None:
    """Train into `output`. The files in `extras` are copied into each checkpoint."""
    key = fingerprint(stage.key, labels)
    folder = scratch("resume") / key
    # `capacities.small.width` becomes `capacities.width`, so that runs line up in MLflow.
    settings = {
        ".".join(part for part in name.split(".")[1:] if part not in stage.keys): value
        for name, value in flatten(stage.declared).items()
    }
    record: dict[str, Any] = {
        "study": stage.study,
        "key": key,
        "labels": labels,
        "params": settings,
    }
    leader = accelerator.is_main_process
    with FileLock(f"{folder}.lock") if leader else nullcontext():
        accelerator.wait_for_everyone()
        live = LiveRun(record if leader else None)
        history = train(task, accelerator, folder, live.log)
        if leader:
            stage.check_unchanged()
            record |= {"history": history, "best_epoch": best_row(history)["epoch"]}
            for checkpoint in (path for path in folder.iterdir() if extras and path.is_dir()):
                for file in extras.iterdir() if extras else ():
                    shutil.copyfile(file, checkpoint / file.name)
            write_json(folder / "run.json", record)
            publish(folder, output)
            live.finish(record)


def publish(folder: Path, output: Path) -> None:
    """Move a finished training to its output, which so appears whole or not at all."""
    (folder / "state.safetensors").unlink(missing_ok=True)
    for leftover in folder.rglob(".*"):
        leftover.unlink()
    output.parent.mkdir(parents=True, exist_ok=True)
    arriving = output.with_name(f".{output.name}")
    for old in (arriving, output):
        shutil.rmtree(old, ignore_errors=True)
    shutil.move(folder, arriving)
    arriving.rename(output)
