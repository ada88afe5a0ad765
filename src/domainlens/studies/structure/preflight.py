"""Language models that this study cannot use."""

from domainlens.errors import InputError
from domainlens.models.architectures.families import MAX_WEIGHTS, is_causal
from domainlens.studies.structure.settings import StructureStudy


def preflight(study: StructureStudy) -> None:
    if 8 * study.model.layers * study.model.width**2 > MAX_WEIGHTS:
        raise InputError(f"no device holds a model {study.model.width:,} wide; lower model.width")
    if (architecture := study.model.architecture) == "lstm":
        return
    if not is_causal(architecture):
        raise InputError(
            f"a '{architecture}' sees the token whose tag is to be predicted; set "
            "model.architecture to lstm or to a causal family, such as gpt_neox"
        )
    from domainlens.models.architectures.configuration import try_out

    try_out(*study.model.as_transformer(study.language_model.steps))
