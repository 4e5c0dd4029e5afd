#!/usr/bin/env python3
"""Record the demo dashboard in tmux, as assets/dashboard.png and assets/tour.gif.

Needs tmux, the DejaVu fonts, and `pip install pillow rich`. Usage: assets/record.py [BINARY]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

Colour = tuple[int, int, int]

COLUMNS, ROWS = 112, 34
VARIABLES = ["LANG=C.UTF-8", "USER=operator"]
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 12
FONTS = {
    bold: ImageFont.truetype(name, 15)
    for bold, name in [(False, "DejaVuSansMono.ttf"), (True, "DejaVuSansMono-Bold.ttf")]
}
HUES = [
    (20, 23, 31),
    (255, 100, 112),
    (127, 212, 139),
    (233, 192, 99),
    (98, 160, 240),
    (212, 140, 255),
    (98, 207, 220),
    (212, 216, 224),
]
DARK = TerminalTheme(HUES[0], HUES[7], HUES)

# Each step is a key by its tmux name, or text to type, and the seconds for which its result stays.
TOUR = [
    ("", 3.0),
    ("n", 3.0),
    ("p", 0.6),
    ("zone=east ", 0.6),
    ("pool=dev ", 0.6),
    ("cores=8 mem=16G", 4.5),
    ("Escape", 0.3),
    ("2", 2.0),
    ("/stray", 0.8),
    ("Enter", 0.3),
    ("f", 3.0),
    ("dusty-mole", 0.8),
    ("Enter", 0.8),
    ("", 1.0),
    ("Escape", 0.2),
    ("1", 0.2),
    ("Tab", 3.5),
    ("p", 0.4),
    ("flavor=m1.large zone=az1 count=6", 1.2),
    ("C-j", 0.2),
    ("flavor=r1.xlarge zone=az2 count=2", 4.5),
    ("Escape", 0.2),
    ("8", 2.5),
    ("/cmp-a1", 0.5),
    ("Enter", 0.3),
    ("D", 4.0),
    ("cmp-a1", 0.8),
    ("Enter", 0.8),
    *[("", 0.5)] * 3,
    ("Enter", 0.3),
    ("1", 0.8),
    *[("", 0.5)] * 10,
    ("4", 4.0),
]
# The frame that is also saved alone.
STILL = 16


def colours(style: Style, theme: TerminalTheme) -> tuple[Colour, Colour]:
    ink = style.color.get_truecolor(theme) if style.color else theme.foreground_color
    paper = style.bgcolor.get_truecolor(theme, foreground=False) if style.bgcolor else theme.background_color
    if style.dim:
        ink = tuple((3 * a + 2 * b) // 5 for a, b in zip(ink, paper, strict=True))
    return (tuple(paper), tuple(ink)) if style.reverse else (tuple(ink), tuple(paper))


def picture(screen: str, columns: int, theme: TerminalTheme) -> Image.Image:
    lines = Text.from_ansi(screen).split(allow_blank=True)
    size = (columns * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, tuple(theme.background_color))
    draw, console = ImageDraw.Draw(image), Console()
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * CELL_HEIGHT
        for text, style, _ in line.render(console):
            style = style or Style()
            ink, paper = colours(style, theme)
            draw.rectangle((x, y, x + cell_len(text) * CELL_WIDTH, y + CELL_HEIGHT - 1), fill=paper)
            for char in text:
                # The bold face has no box-drawing glyphs of the right weight.
                draw.text((x, y), char, font=FONTS[bool(style.bold) and char.isascii()], fill=ink)
                x += cell_len(char) * CELL_WIDTH
    return image


def record(binary: str, socket: Path) -> list[Image.Image]:
    def tmux(*words: str) -> str:
        command = ["tmux", "-u", "-S", str(socket), "-f", "/dev/null", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), "env", *VARIABLES, binary, "--demo")
    try:
        time.sleep(6)
        frames = []
        for keys, _ in TOUR:
            tmux("send-keys", keys)
            time.sleep(0.9)
            frames.append(picture(tmux("capture-pane", "-p", "-e", "-N").removesuffix("\n"), COLUMNS, DARK))
        return frames
    finally:
        tmux("kill-server")


def main() -> None:
    assets = Path(__file__).parent
    binary = sys.argv[1] if len(sys.argv) > 1 else str(assets.parent / "target/release/placewatch")
    with tempfile.TemporaryDirectory() as folder:
        frames = record(binary, Path(folder) / "tmux")
    frames[STILL].save(assets / "dashboard.png", optimize=True)
    first, *rest = frames
    durations = [int(seconds * 1000) for _, seconds in TOUR]
    first.save(assets / "tour.gif", save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


if __name__ == "__main__":
    main()
