"""The parameters of reading activations."""

from domainlens.settings import Section, Share


class Reading(Section):
    mask_share: Share
    special_tokens: bool
