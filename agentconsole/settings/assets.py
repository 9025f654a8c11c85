"""Where the templates and static files are: inside a wheel's package, or beside a checkout's."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

TEMPLATE_FOLDER = _ROOT / "templates"
STATIC_FOLDER = _ROOT / "static"
