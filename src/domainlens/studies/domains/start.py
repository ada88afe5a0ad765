"""The start that a cell's models share, and an unrelated one for the controls."""

from domainlens.corpora.tokenizer import load_tokenizer
from domainlens.models.architectures.configuration import Vocabulary, random_network, stock_config
from domainlens.models.checkpoints.pretrained import (
    check_tokenizer,
    pretrained_config,
    pretrained_network,
)
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import OTHER_START, TOKENIZER, initial, seeds


def init(stage: Stage, capacity: str, seed: str) -> None:
    study, folder = stage.settings, initial(capacity, seed)
    number, size = seeds(study, seed).init, study.capacities[capacity]
    tokenizer, special_ids = load_tokenizer(TOKENIZER)
    if size.pretrained:
        config = pretrained_config(size.pretrained, study.model, size)
        check_tokenizer(size.pretrained, config, tokenizer.get_vocab())
        pretrained_network(size.pretrained, config, number).save(folder / "start")
    else:
        config = stock_config(
            study.model, size, Vocabulary(tokenizer.get_vocab_size(), special_ids)
        )
    random_network(config, number).save(folder / ("random" if size.pretrained else "start"))
    random_network(config, number + OTHER_START).save(folder / "other")


init_replicate = init
