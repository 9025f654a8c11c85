"""Draws the cost of a step against the length of the session."""

import statistics

_COLOURS = ("#4652d9", "#1f9a5b", "#c27803")
_LEFT, _TOP, _WIDTH, _HEIGHT = 50, 30, 520, 220
_WINDOW = 100


def write(path, step_ms_by_name):
    lines = {
        name: [statistics.mean(ms[at : at + _WINDOW]) for at in range(0, 2000, _WINDOW)]
        for name, ms in step_ms_by_name.items()
    }
    ceiling = (int(max(map(max, lines.values())) / 4) + 1) * 4
    x = lambda step: _LEFT + _WIDTH * step / 2000  # noqa: E731
    y = lambda ms: _TOP + _HEIGHT * (1 - ms / ceiling)  # noqa: E731
    parts = [f'<text x="{_LEFT}" y="18">ms per step, by the number of the step</text>']
    for ms in range(0, ceiling + 1, ceiling // 4):
        parts.append(f'<path d="M{_LEFT} {y(ms):.0f}h{_WIDTH}" stroke="#e5e7ec"/>')
        parts.append(f'<text x="{_LEFT - 8}" y="{y(ms) + 4:.0f}" text-anchor="end">{ms}</text>')
    for step in range(0, 2001, 500):
        parts.append(
            f'<text x="{x(step):.0f}" y="{y(0) + 18}" text-anchor="middle">{step:,}</text>'
        )
    for index, (name, means) in enumerate(lines.items()):
        colour = _COLOURS[index]
        points = " ".join(f"{x((n + 0.5) * _WINDOW):.0f},{y(ms):.1f}" for n, ms in enumerate(means))
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        place = f'x="{x(2000) + 12:.0f}" y="{_TOP + 60 - 18 * index}"'
        parts.append(f'<text {place} fill="{colour}">{name}</text>')
    path.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 280" font-family="sans-serif" '
        'font-size="12" fill="#474d5a">\n<rect width="700" height="280" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
