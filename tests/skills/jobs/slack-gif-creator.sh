#!/usr/bin/env bash
# Draws an emoji with the skill's modules, and checks it.
inside python - <<'PYTHON'
from core.easing import interpolate
from core.gif_builder import GIFBuilder
from core.validators import validate_gif
from PIL import Image, ImageDraw

builder = GIFBuilder(width=128, height=128, fps=10)
for step in range(12):
    frame = Image.new("RGB", (128, 128), (240, 248, 255))
    top = interpolate(0, 90, step / 11, easing="bounce_out")
    ImageDraw.Draw(frame).ellipse([50, top, 80, top + 30], fill="red")
    builder.add_frame(frame)
builder.save("ball.gif", num_colors=48, optimize_for_emoji=True)
assert validate_gif("ball.gif", is_emoji=True)[0]
PYTHON
sha256sum ball.gif
