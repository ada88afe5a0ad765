"""Fonts for labels in scripts that matplotlib's own font lacks."""

import sys
import unicodedata
import warnings
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

CJK = {"CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH"}


def use_legible_fonts(figure: Figure) -> str:
    """Gives each label the installed fonts that it needs.

    Returns what to add to the caption: nothing, or a sentence that names the font to install.
    """
    missing = set[str]()
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            own = font_manager.findfont(text.get_fontproperties())
            lacking = _lacking(frozenset(filter(str.isprintable, text.get_text())), own)
            fallbacks, boxes = _families_with(lacking)
            text.set_fontfamily([*text.get_fontfamily(), *fallbacks])
            missing.update(map(_noto_font, boxes))
    return f" {_ask_for(', '.join(sorted(missing)))}" if missing else ""


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


def _lacking(letters: frozenset[str], path: str) -> frozenset[str]:
    return frozenset(letter for letter in letters if ord(letter) not in _characters(path))


@cache
def _installed() -> dict[str, str]:
    """The file of each family, sans-serif ones first."""
    manager = font_manager.fontManager
    # Matplotlib's saved list lacks the fonts that were installed after it first ran.
    for path in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        try:
            manager.addfont(path)
        except (OSError, RuntimeError):  # bitmap fonts, such as coloured emoji
            continue
    regular = [f for f in manager.ttflist if f.style == "normal" and f.weight in (400, "normal")]
    regular.sort(key=lambda font: ("Sans" not in font.name, font.name))
    # A last-resort font has a box for every character.
    return {f.name: f.fname for f in regular if "lastresort" not in f.name.replace(" ", "").lower()}


@cache
def _families_with(letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Families that have the letters, and the letters that none has."""
    families = []
    while letters:
        left = {name: _lacking(letters, path) for name, path in _installed().items()}
        best = min(left, key=lambda name: len(left[name]))
        if left[best] == letters:
            break
        families.append(best)
        letters = left[best]
    return families, letters


def _noto_font(letter: str) -> str:
    script = unicodedata.name(letter, "CJK").split()[0]
    if script in CJK:
        return "Noto Sans CJK"
    return (
        f"Noto Sans {script.title()}" if unicodedata.category(letter)[0] in "LM" else "Noto Emoji"
    )


@cache
def _ask_for(fonts: str) -> str:
    # One line, printed once, stands in for matplotlib's warning about each character.
    warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
    advice = (
        f"Some labels show as boxes; install the font {fonts} and draw the figures again "
        "(in a study: dvc repro --force --single-item domains)."
    )
    print(advice, file=sys.stderr)
    return advice
