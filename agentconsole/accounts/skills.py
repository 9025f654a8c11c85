"""Warns of a skill that nothing asks for. A misspelt one would bring its holder no request."""

from collections.abc import Callable, Iterable

from agentconsole.core.display.spelling import closest

# Layers above add functions that name the skills that they ask for.
sources: list[Callable[[], Iterable[str]]] = []


def unused_warning(skills: Iterable[str], *, before: Iterable[str] = ()) -> str:
    """Return a warning about each of these skills that is new and that no rule names."""
    asked = sorted({skill for source in sources for skill in source()})
    known = {skill.casefold() for skill in (*asked, *before)}
    warnings = []
    for skill in skills:
        if skill.casefold() not in known:
            hint = f" Did you mean {close!r}?" if (close := closest(skill, asked)) else ""
            warnings.append(f"No rule asks for the skill {skill!r}.{hint}")
    return " ".join(warnings)
