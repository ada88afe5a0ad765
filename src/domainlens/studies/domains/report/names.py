"""The domain study's keys in words."""

from domainlens.studies.domains.settings import DomainStudy

COMPARISONS = {
    "control": "mixed against the domain's control",
    "other_domain": "mixed against the other controls",
    "ceiling": "ceiling: the control trained twice",
    "other_seed": "mixed from another start",
    "size_matched": "a control with as much data",
    "between_controls": "one control against another",
    "untrained": "floor: two untrained models",
}
SUBSETS = {
    "all": "all words",
    "general": "general words",
    "specific": "specific words",
    "matched": "words as rare as the specific ones",
}


def cell_name(study: DomainStudy, capacity: str, data: str) -> str:
    width, documents = study.capacities[capacity].width, study.data_sizes[data]
    return f"{capacity} ({width} wide), {data} ({documents:,} documents per domain)"
