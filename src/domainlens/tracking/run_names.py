"""Names that tell a study's versions apart in MLflow, and runs nested under their study."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from domainlens.tracking.store import KEY, KIND, STUDY_RUN, Run, Store

NAME, PARENT = "mlflow.runName", "mlflow.parentRunId"
# The name that we gave last, so that one which the user gave stays; and the name without changes.
GIVEN, PLAIN = "domainlens.name", "domainlens.plain_name"
MOST_NAMED, VALUE_LETTERS = 3, 24


def differing(versions: Sequence[Mapping[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for params in versions for name in params)
    return [name for name in names if len({str(params.get(name)) for params in versions}) > 1]


def change_labels(versions: Sequence[Mapping[str, Any]]) -> list[str]:
    """Such as `keep=24`: what each version changed from the first. The first has the values that
    the others changed."""
    varied = differing(versions)
    endings = Counter(name.rpartition(".")[2] for name in {n for v in versions for n in v})
    labels = []
    for params in versions:
        own = differing([versions[0], params]) or varied
        shown = []
        for name in own[:MOST_NAMED]:
            ending, value = name.rpartition(".")[2], str(params.get(name, "none"))
            value = value if len(value) <= VALUE_LETTERS else f"\u2026{value[-VALUE_LETTERS:]}"
            shown.append(f"{ending if endings[ending] == 1 else name}={value}")
        more = [f"+{len(own) - MOST_NAMED}"] if len(own) > MOST_NAMED else []
        labels.append(" ".join([*shown, *more]))
    return labels


def name_and_nest(store: Store, study: str, every: Iterable[Run]) -> None:
    """`every` are the study's own runs. One that several versions share goes under the latest."""
    runs = sorted(every, key=lambda run: run.started)
    wholes = [run for run in runs if run.tags.get(KIND) == "study" and run.finished]
    labels = change_labels([run.params for run in wholes])
    counts, parents = Counter(labels), {}
    for run, label in zip(wholes, labels, strict=True):
        key = run.tags[KEY]
        label = f"{key[:7]} {label}".strip() if counts[label] > 1 else label
        parents[key] = run.id, label
        # MLflow's list shows about 20 letters of a name, so the change comes first.
        store.write(run, tags=_renamed(run, f"{label} {study} study", f"{study} study {key[:7]}"))
    children = [run for run in runs if run.tags.get(STUDY_RUN) in parents and run not in wholes]
    plain = {run.id: run.tags.get(PLAIN) or run.tags.get(NAME, "") for run in children}
    repeats = Counter(plain.values())
    for run in children:
        (parent, label), name = parents[run.tags[STUDY_RUN]], plain[run.id]
        ambiguous = run.tags[KIND] == "comparison" and repeats[name] > 1
        renamed = _renamed(run, f"{name} {label}", name) | {PLAIN: name} if ambiguous else {}
        store.write(run, tags=renamed | {PARENT: parent})


def _renamed(run: Run, name: str, first_name: str) -> dict[str, str]:
    if run.tags.get(NAME) != run.tags.get(GIVEN, first_name):
        return {}
    return dict.fromkeys((NAME, GIVEN), name.strip())
