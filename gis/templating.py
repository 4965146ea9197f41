"""Render the Jinja templates under gis/. Values are escaped, so data cannot inject markup."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@cache
def _get_environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_template(template: str, /, **values: Any) -> str:
    return _get_environment().get_template(template).render(values)


def render_xml_template(template: str, /, **values: Any) -> str:
    return _INVALID_XML_CHARACTERS.sub(" ", render_template(template, **values))
