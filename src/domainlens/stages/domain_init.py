"""The start that a cell's models share, and an unrelated one for the controls."""

from domainlens.corpora.tokenizer import load_tokenizer
from domainlens.stages.stage import Stage
from domainlens.studies.domains.grid import OTHER_START, TOKENIZER, initial
from domainlens.training.bert.initial import pretrained_bert, random_bert, stock_config


def init(stage: Stage, capacity: str, seed: str) -> None:
    study, folder = stage.params.domains, initial(capacity, seed)
    number, size = study.seeds[seed].init, study.capacities[capacity]
    config = stock_config(study.model, size, load_tokenizer(TOKENIZER)[0].get_vocab_size())
    if size.pretrained:
        pretrained_bert(size.pretrained, config, number).save(folder / "start")
    random_bert(config, number).save(folder / ("random" if size.pretrained else "start"))
    random_bert(config, number + OTHER_START).save(folder / "other")
