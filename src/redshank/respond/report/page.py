"""What every report shares: the frame of the page, its style sheet, its policy, and the escaping of text."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redshank.respond import product
from redshank.respond.report import advice, pictures
from redshank.respond.techniques import techniques_of
from redshank.schema import wording
from redshank.schema.files import replacing

_ROOT = "redshank.respond"
_STYLES = "report/static/story.css", "report/report.css"


def write_page(path: Path, template: str, *more_styles: str, **values: object) -> None:
    """Templates and style sheets are named by their place under `respond`. Every template sees the `values`."""
    style = "".join(files(_ROOT).joinpath(name).read_text("utf-8") for name in (*_STYLES, *more_styles))
    templates = environment()
    templates.globals.update(values)
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    text = templates.get_template(template).render(style=Markup(style), style_hash=style_hash)
    with replacing(path) as stream:
        stream.write(text.encode())


def environment(*more_loaders: BaseLoader) -> Environment:
    """Whatever a template prints stays text. It has all that the templates which tell an incident need."""
    templates = Environment(
        loader=ChoiceLoader([*more_loaders, PackageLoader(_ROOT, ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(wording=wording, quantity=wording.quantity, version=product.VERSION)
    templates.globals.update(advice=advice, pictures=pictures, techniques_of=techniques_of)
    return templates


def _visible(value: object) -> object:
    return wording.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
