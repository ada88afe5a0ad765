"""The files that a user brings to the study, and where they belong."""

from pathlib import Path

from domainlens.studies.domains.settings import DomainStudy
from domainlens.studies.study import OwnData

CORPUS, PRETRAINED = Path("data/corpus"), Path("models/pretrained")


def own_data(study: DomainStudy) -> list[OwnData]:
    corpus, found = study.corpus, [OwnData(PRETRAINED)]
    if corpus.source == "files":
        downloaded = bool(corpus.files) and not any(isinstance(f, str) for f in corpus.files)
        found.append(OwnData(Path(corpus.path), not downloaded, "corpus.path", CORPUS))
    return found
