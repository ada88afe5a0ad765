import os
import subprocess
import sys

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

# A script that few machines have a font for stands in for Chinese, Thai and Hindi.
LABEL = "\U00011005"
DRAW = f"""
from pathlib import Path
from domainlens.reporting.drawing import drawn, panels
figure, _ = panels([{LABEL!a}, {2 * LABEL!a}], "x", "y")
Path("caption").write_text(drawn(Path("figure"), figure, "", "")["caption"])
"""


def install_font(path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((250, 700))
    pen.lineTo((500, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "letter"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(LABEL): "letter"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (600, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangle", "styleName": "Regular", "psName": "Triangle"})
    font.setupOS2()
    font.setupPost()
    path.parent.mkdir(parents=True)
    font.save(path)


def test_a_missing_font_is_named_and_used_once_it_is_installed(here):
    def draw():
        places = {"XDG_DATA_HOME": str(here), "MPLCONFIGDIR": str(here / "matplotlib")}
        options = {"env": os.environ | places, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, "-c", DRAW], check=True, **options).stderr

    if not (said := draw()):
        pytest.skip("this machine has a font for the script")
    (line,) = said.splitlines()
    assert "install the font Noto Sans" in line
    assert (here / "caption").read_text().strip() == line
    install_font(here / "fonts/triangle.ttf")
    assert draw() == ""
    assert b"Triangle" in (here / "figure.pdf").read_bytes()
