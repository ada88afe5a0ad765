"""Which stages a run may have to reproduce, and which of them goes first."""

from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter

from domainlens.errors import InputError
from domainlens.params import Params
from domainlens.pipeline import dvc
from domainlens.pipeline.definition import match_studies, require_current_layout
from domainlens.pipeline.dvc import ALWAYS, Graph, reached, readers
from domainlens.stages.declarations import DEFINITION

# What a stage is taken to cost where nothing was measured.
USUAL_SECONDS = 5.0
# Stages that take this long together have little to gain from sharing the start of DVC.
BATCH_SECONDS = 150.0


class Plan:
    def __init__(self, graph: Graph, changes: dict[str, list[object]], targets: list[str]) -> None:
        wanted = reached(graph, _named(graph, targets)) if targets else set(graph)
        self.upstream = {name: graph[name] for name in sorted(wanted)}
        self.downstream = readers(self.upstream)
        self.changed = wanted & changes.keys()
        self.outdated = {name for name in self.changed if changes[name] != ALWAYS}
        # What will probably run. DVC has the last word on each stage.
        self.left = reached(self.downstream, self.changed)
        self.seconds: dict[str, float] = {}
        self._order = TopologicalSorter(self.upstream)
        self._order.prepare()
        self._ready, self._reproduced = list[str](), set[str]()
        self._chains: dict[str, float] = {}
        self.take_estimate({})

    def cost(self, name: str) -> float:
        return self.seconds.get(name, USUAL_SECONDS)

    def take_estimate(self, seconds: dict[str, float]) -> None:
        self.seconds = seconds
        for name in TopologicalSorter(self.downstream).static_order():
            after = max((self._chains[later] for later in self.downstream[name]), default=0)
            self._chains[name] = self.cost(name) + after

    def inputs_rebuilt(self, name: str) -> bool:
        return not self._reproduced.isdisjoint(self.upstream[name])

    def next_stages(self, jobs: int) -> list[str]:
        """Longest chain first, so that no long stage is left to run alone at the end.

        Short stages go together, but never more than half of one job's share of what is ready.
        """
        while ready := self._order.get_ready():
            for name in ready:
                if name in self.changed or self.inputs_rebuilt(name):
                    self._ready.append(name)
                else:
                    self.finish(name, reproduced=False)
        self._ready.sort(key=self._chains.__getitem__)
        share = sum(map(self.cost, self._ready)) / (2 * jobs)
        room = min(share, BATCH_SECONDS) if self.seconds else 0
        batch = list[str]()
        while self._ready and (not batch or self.cost(self._ready[-1]) <= room):
            batch.append(self._ready.pop())
            room -= self.cost(batch[-1])
        return batch

    def put_back(self, name: str) -> None:
        self._ready.append(name)

    def finish(self, name: str, reproduced: bool) -> None:
        self.left.discard(name)
        self._order.done(name)
        if reproduced:
            self._reproduced.add(name)

    def fail(self, name: str) -> None:
        """Whatever reads from it never becomes ready."""
        self.left -= reached(self.downstream, {name})

    def seconds_left(self) -> float:
        return sum(map(self.cost, self.left))


def make_plan(targets: list[str]) -> Plan:
    with ThreadPoolExecutor() as pool:
        graph, changes = pool.submit(dvc.graph), pool.submit(dvc.changes)
        return Plan(graph.result(), changes.result(), targets)


def stages_to_run(params: Params, targets: list[str], from_nothing: bool) -> set[str] | None:
    """None stands for all, where there are parameters and no study around them."""
    if not targets and not DEFINITION.exists():
        return None
    require_current_layout()
    match_studies(params.studies)
    return set(Plan(dvc.graph(), {}, targets).upstream) if from_nothing else make_plan(targets).left


def _named(graph: Graph, targets: list[str]) -> set[str]:
    found = set()
    for target in targets:
        bare = target.removeprefix("dvc.yaml:")
        if not (names := {name for name in graph if bare in (name, name.partition("@")[0])}):
            groups = sorted({name.partition("@")[0] for name in graph})
            raise InputError(f"there is no stage '{target}'; the stages are {', '.join(groups)}")
        found |= names
    return found
