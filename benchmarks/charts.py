"""Draws bar and line charts as SVG text."""
import math
from xml.sax.saxutils import escape

COLOURS = ["#1f6fb2", "#e08a1e", "#8a8f98", "#3d9970", "#b5446e", "#7b5ea7"]
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 760, 340, 80, 740, 66, 290


def text(x, y, words, anchor="middle", size=12):
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">{escape(str(words))}</text>'


def frame(title, names, ticks, body):
    """`ticks` are the (y, label) pairs of the vertical axis."""
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">',
             f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>', text(LEFT, 22, title, "start", 15)]
    x = LEFT
    for name, colour in zip(names, COLOURS):
        parts += [f'<rect x="{x}" y="35" width="11" height="11" fill="{colour}"/>', text(x + 16, 45, name, "start")]
        x += 36 + 7 * len(name)
    for y, label in ticks:
        parts += [f'<path d="M{LEFT} {y:.1f}H{RIGHT}" stroke="#ddd"/>', text(LEFT - 8, y + 4, label, "end")]
    return "\n".join(parts + body + ["</svg>\n"])


def bars(title, groups, series):
    """`series` maps each name to one value per group."""
    greatest = max(max(values) for values in series.values())
    step = next(s * 10 ** e for e in range(-3, 12) for s in (1, 2, 5) if greatest <= 6 * s * 10 ** e)
    steps = math.ceil(greatest / step)
    y_of = lambda value: BOTTOM - (BOTTOM - TOP) * value / (steps * step)
    slot = (RIGHT - LEFT) / len(groups)
    width = 0.84 * slot / len(series)
    body = [text(LEFT + slot * (index + 0.5), BOTTOM + 20, group) for index, group in enumerate(groups)]
    for place, (values, colour) in enumerate(zip(series.values(), COLOURS)):
        for index, value in enumerate(values):
            x, y = LEFT + slot * (index + 0.08) + width * place, y_of(value)
            body += [f'<rect x="{x:.1f}" y="{y:.1f}" width="{width - 1:.1f}" height="{BOTTOM - y:.1f}" fill="{colour}"/>',
                     text(x + width / 2, y - 3, f"{value:.0f}" if value >= 10 else f"{value:.1f}", size=9)]
    return frame(title, series, [(y_of(n * step), f"{n * step:g}") for n in range(steps + 1)], body)


def lines(title, axis, places, series):
    """Lines over evenly spaced `places`, on a logarithmic scale whose floor stands for zero."""
    top = math.ceil(math.log10(max(max(values) for values in series.values()) + 1))
    y_of = lambda value: BOTTOM - (BOTTOM - TOP) * math.log10(max(value, 1)) / top
    x_of = lambda index: LEFT + (RIGHT - LEFT) * (index + 0.5) / len(places)
    body = [text(x_of(index), BOTTOM + 18, place) for index, place in enumerate(places)]
    body.append(text((LEFT + RIGHT) / 2, BOTTOM + 38, axis))
    for values, colour in zip(series.values(), COLOURS):
        points = [(x_of(index), y_of(value)) for index, value in enumerate(values)]
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        body.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        body += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{colour}"/>' for x, y in points]
    return frame(title, series, [(y_of(10 ** n), f"{10 ** n:,}" if n else "0 or 1") for n in range(top + 1)], body)
