"""Combinations of architecture, start and tokenizer that cannot work."""

from pathlib import Path

from domainlens.errors import InputError
from domainlens.models.architectures.families import FAST, MAX_WEIGHTS, is_causal
from domainlens.studies.domains.settings import DomainStudy


def preflight(study: DomainStudy) -> None:
    """It loads torch only for what is out of the ordinary."""
    model, name = study.model, study.tokenizer.name
    if is_causal(model.architecture) and study.reading.mask_share:
        raise InputError(f"a '{model.architecture}' knows no mask; set reading.mask_share to 0")
    if name:
        from domainlens.models.checkpoints.checkpoint import Checkpoint

        pieces = Checkpoint.named(name).tokenizer().get_vocab()
    vocabulary = len(pieces) if name else study.tokenizer.vocabulary
    for key, capacity in study.capacities.items():
        per_layer = 4 * capacity.width + 2 * capacity.feed_forward
        weights = capacity.width * (vocabulary + model.layers * per_layer)
        if weights > MAX_WEIGHTS:
            raise InputError(
                f"capacities.{key} would have {weights / 1e9:,.0f} billion weights, and each "
                "device must hold the whole model; lower its width or feed_forward"
            )
        rotary_fits = model.architecture == "bert" or capacity.width // model.heads % 8 == 0
        if start := capacity.pretrained:
            from domainlens.models.checkpoints.pretrained import check_tokenizer, pretrained_config

            config = pretrained_config(start, model, capacity)
            if name:
                check_tokenizer(start, config, pieces)
            elif not Path(start).is_dir():
                raise InputError(
                    f"capacities.{key} starts from '{start}'; set tokenizer.name to it"
                )
        elif model.architecture not in FAST or model.options or not rotary_fits:
            from domainlens.models.architectures.configuration import try_out

            try_out(model, capacity)
