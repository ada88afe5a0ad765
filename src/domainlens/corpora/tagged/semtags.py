"""The published groupings of fine semantic tags into 13 coarse ones."""

from domainlens.errors import InputError

_SHARED = {
    "ANA": "PRO DEF HAS REF EMP",
    "ACT": "GRE ITJ HES QUE",
    "MOD": "NOT NEC POS",
    "UNK": "UNK",
}
# Bjerva, Plank and Bos (2016), for the Groningen Meaning Bank. Its files also use COM and TIM.
GRONINGEN = _SHARED | {
    "ATT": "QUA UOM IST REL RLI SST PRI INT SCO",
    "LOG": "ALT EXC NIL DIS IMP AND BUT",
    "COM": "EQA MOR LES TOP BOT ORD COM",
    "DEM": "PRX MED DST",
    "DIS": "SUB COO APP",
    "ENT": "CON ROL",
    "NAM": "GPE PER LOC ORG ART NAT HAP URL",
    "EVE": "EXS ENS EPS EFS EXG ENG EPG EFG EXT ENT EPT EFT ETG ETV EXV",
    "TNS": "NOW PST FUT",
    "TIM": "DOM YOC DOW MOY DEC CLO TIM",
}
# Abzianidze and Bos (2017), for the Parallel Meaning Bank. Its releases add a few more.
PARALLEL = _SHARED | {
    "ATT": "QUC QUV COL IST SST PRI DEG INT REL SCO",
    "LOG": "ALT XCL NIL DIS IMP AND",
    "COM": "EQU MOR LES TOP BOT ORD APX",
    "DXS": "PRX MED DST DXP DXT DXD",
    "DSC": "SUB COO APP BUT",
    "UNE": "CON ROL GRP",
    "NAM": "PER GPE GPO GEO ORG ART HAP UOM CTC URL LIT NTH",
    "EVE": "EXS ENS EPS EXG EXT EFS",
    "TNS": "NOW PST FUT PRG PFT",
    "TIM": "DAT DOM YOC DOW MOY DEC CLO",
}
KNOWN = {
    tag for scheme in (GRONINGEN, PARALLEL) for tags in scheme.values() for tag in tags.split()
}


def coarse_tags(fine: set[str]) -> dict[str, str]:
    """The coarse tag of each, by the scheme that knows them all."""
    schemes = [
        {tag: coarse for coarse, members in scheme.items() for tag in members.split()}
        for scheme in (GRONINGEN, PARALLEL)
    ]
    scheme = min(schemes, key=lambda known: len(fine - known.keys()))
    if unknown := sorted(fine - scheme.keys()):
        raise InputError(
            f"{', '.join(unknown[:10])}: no coarse class in the Groningen or Parallel Meaning Bank "
            "scheme; correct these tags, or use `tags: fine`"
        )
    return scheme
