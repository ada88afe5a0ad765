"""How often a model saw each word, which is less often than the word occurs in the corpus."""

from collections import Counter
from functools import cache

import numpy as np

from domainlens.corpora.encoded.tokens import Tokens
from domainlens.corpora.tokenizer import load_tokenizer
from domainlens.corpora.words import count_words
from domainlens.studies.domains.grid import TOKENIZER, TOKENS, Model
from domainlens.studies.domains.settings import DomainStudy


class SeenWords:
    def __init__(self, study: DomainStudy) -> None:
        self.study, (self.tokenizer, _) = study, load_tokenizer(TOKENIZER)
        self._in_domain = cache(self._count)

    def by(self, model: Model) -> Counter[str]:
        documents = model.documents(self.study)
        counts = (self._in_domain(domain, documents) for domain in model.domains(self.study))
        return sum(counts, Counter[str]())

    def _count(self, domain: str, documents: int) -> Counter[str]:
        tokens = Tokens.load(TOKENS / domain / "train.safetensors").first(documents)
        passages = [ids.tolist() for ids in np.split(tokens.ids, np.cumsum(tokens.lengths)[:-1])]
        return count_words(self.tokenizer.decode_batch(passages)).occurrences
