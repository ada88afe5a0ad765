"""The checks of params.yaml that take seconds, made once for each set of parameters."""

from domainlens.errors import InputError
from domainlens.files import fingerprint, scratch
from domainlens.params import Params
from domainlens.studies import known_studies


def check_combinations(params: Params) -> None:
    for name, settings in params.studies.items():
        passed = scratch("checked") / fingerprint(name, settings.model_dump(mode="json"))
        if not passed.exists():
            try:
                known_studies()[name].preflight(settings)
            except InputError as error:
                raise InputError(f"params.yaml: {name}: {error}") from None
            passed.touch()
