"""Every figure must be drawn by an outside renderer, librsvg, with its text inside the picture.

Usage: figures.py KHEPERA
"""
import base64
import io
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image, ImageChops

KHEPERA = os.path.abspath(sys.argv[1])
FIXTURES = Path(__file__).resolve().parent.parent / "fixtures/v1"
HOSTILE_NAME = "a <b> & ]]> 'c'"
SVG = "{http://www.w3.org/2000/svg}"


def render(svg):
    picture = subprocess.run(["rsvg-convert"], input=svg, capture_output=True, check=True)
    assert not picture.stderr, picture.stderr
    return Image.open(io.BytesIO(picture.stdout)).convert("L")


def check(file):
    svg = file.read_bytes()
    assert "Made with khepera" in ElementTree.fromstring(svg).find(f"{SVG}desc").text
    grey = render(svg)
    # Ink that reaches an edge has been cut off there.
    left, top, right, bottom = ImageChops.invert(grey).point(lambda ink: ink > 100).getbbox()
    assert left > 0 and top > 0 and right < grey.width and bottom < grey.height, file
    for part in (rb"<text.*?</text>", rb' stroke-dasharray="[^"]*"'):
        without = re.sub(part, b"", svg, flags=re.DOTALL)
        assert without == svg or ImageChops.difference(grey, render(without)).getbbox(), (file, part)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["XDG_STATE_HOME"] = folder
    rules = subprocess.check_output([KHEPERA, "show", "rcs", "--toml"], text=True)
    Path("named.toml").write_text(rules.replace('name = "rcs"', f'name = "{HOSTILE_NAME}"'))
    readings = [1020, 274, 150, 104, 92, 80]
    samples = [f"{sensor},{10 * step},{reading}" for sensor in range(8) for step, reading in enumerate(readings)]
    Path("sweep.csv").write_text("\n".join(["sensor,distance_mm,reading", *samples]))
    for line in (
        "run --emulate --goal 80,0 --controller named.toml --trials 2 --auto-resume --log named.mcap",
        "run --emulate --goal wander --fault silence=1s:1s --auto-resume --duration 4s --log silent.mcap",
        "log summary . --figures summary",
        "log report silent.mcap --out report.html --figures report",
        f"log report {FIXTURES}/cbmu-learning.mcap --figures old",
        "eval named.toml cbmu --worlds mover --episodes 3 --figures eval",
        "experiment seeded-ga --runs 1 --figures experiment",
        "calibrate fit sweep.csv --out robot.toml --figures calibrate",
        "show three-box --figures world",
        "show robot.toml --figures profile",
    ):
        subprocess.run([KHEPERA, *line.split()], check=True, capture_output=True)

    files = list(Path().glob("*/*.svg"))
    assert len({file.parent for file in files}) == 8
    for file in files:
        check(file)
    assert HOSTILE_NAME in "".join(ElementTree.parse("summary/paths.svg").getroot().itertext())
    links = re.findall(r'download="([^"]+)" href="data:image/svg\+xml;base64,([^"]+)"', Path("report.html").read_text())
    assert {name: base64.b64decode(data) for name, data in links} == {
        file.name: file.read_bytes() for file in Path("report").iterdir()
    }
print(f"librsvg draws all {len(files)} figures")
