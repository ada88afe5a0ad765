"""The order of the grid's axes, which trends and figures follow."""

from domainlens.studies.domains.settings import DomainStudy


def ascending(study: DomainStudy) -> tuple[list[str], list[str]]:
    """The keys of the capacities and of the data sizes, each from small to large."""
    sizes = {key: (c.width, c.feed_forward) for key, c in study.capacities.items()}
    return sorted(sizes, key=sizes.__getitem__), sorted(
        study.data_sizes, key=study.data_sizes.__getitem__
    )
