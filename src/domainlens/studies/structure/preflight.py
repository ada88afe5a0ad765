"""Language models that this study cannot use."""

from domainlens.errors import InputError
from domainlens.models.architectures.families import is_causal
from domainlens.studies.structure.settings import StructureStudy


def preflight(study: StructureStudy) -> None:
    if (architecture := study.model.architecture) == "lstm":
        return
    if not is_causal(architecture):
        raise InputError(
            f"a '{architecture}' sees the token whose tag is to be predicted; set "
            "model.architecture to lstm or to a causal family, such as gpt_neox"
        )
    from domainlens.models.architectures.configuration import try_out

    try_out(*study.model.as_transformer(study.language_model.steps))
