"""The documents on which every checkpoint is read."""

from domainlens.corpora.readers.corpus import read_corpus
from domainlens.files import write_json
from domainlens.stages.stage import Stage
from domainlens.studies.series.grid import TEXT


def series_text(stage: Stage) -> None:
    corpus = stage.settings.corpus
    *_, sample = read_corpus(corpus).values()  # the held-out part, if the corpus has one
    texts = {
        corpus.domains[name].label if corpus.domains else name: [
            getattr(text, "messages", text) for text in domain.texts()
        ]
        for name, domain in sorted(sample.domains.items())
    }
    write_json(TEXT, texts)
