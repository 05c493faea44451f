"""Markdown tables and the HTML page."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from metricdb.errors import MetricDBError
from metricdb.publish import context
from metricdb.publish.dataset import Dataset, Names
from metricdb.support import tables
from metricdb.support.inputs import PathLike, open_input
from metricdb.support.outputs import write_text
from metricdb.translation.view import current

MAX_TEMPLATE_BYTES = 2**20
_TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2")


def _environment(html: bool) -> jinja2.Environment:
    environment = SandboxedEnvironment(
        loader=jinja2.PackageLoader("metricdb.publish"),
        autoescape=html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["md"] = tables.escape_markdown
    environment.filters["code"] = lambda text: (
        f"`{' '.join(text.replace('`', '').replace('|', '').split())}`" if text else ""
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def docs(
    out: PathLike, *, arch: Names = None, metrics: Names = None, template: PathLike | None = None, compact: bool = False
) -> list[Path]:
    """Write the pages into a folder, and return their paths. With `template`, write only that."""
    data = Dataset.gather(current(), arch, metrics)
    shared = context.for_templates(data)
    pages = _from_template(Path(out), template, shared) if template else _standard(data, shared, compact)
    for name, text in pages.items():
        write_text(Path(out, name), text)
    return [Path(out, name) for name in pages]


def _standard(data: Dataset, shared: dict[str, Any], compact: bool) -> dict[str, str]:
    markdown = _environment(html=False)
    sources = list(dict.fromkeys(mapping.vocabulary for mapping in data.mappings))
    pages = {name: markdown.get_template(f"{name}.j2").render(shared) for name in ("coverage.md", "differences.md")}
    for source in sources[:1] if compact else sources:
        named = [context.variants(data, rows) for mapping, rows in data.rows.items() if mapping.vocabulary == source]
        pages[f"{source}.md"] = markdown.get_template("overview.md.j2").render(shared, source=source, named=named)
    if compact:
        return pages
    for chip in data.leading:
        for source in sources:
            rows = [row for row in shared["rows"] if (row.chip, row.source) == (chip.name, source)]
            text = markdown.get_template("table.md.j2").render(shared, chip=chip, source=source, rows=rows)
            pages[f"{data.title(chip)}/{source}.md"] = text
    pages["README.md"] = markdown.get_template("index.md.j2").render(shared, sources=sources)
    pages["index.html"] = (
        _environment(html=True).get_template("page.html.j2").render(shared, data=context.for_page(data))
    )
    return pages


def _from_template(out: Path, path: PathLike, shared: dict[str, Any]) -> dict[str, str]:
    with open_input(path) as source:
        text = source.text(MAX_TEMPLATE_BYTES) + "\n"
    own = Path(path)
    name = "page.md" if str(path) == "-" else own.stem if own.suffix in _TEMPLATE_SUFFIXES else own.name
    if (out / name).resolve() == own.resolve():
        raise MetricDBError(
            f"{own} would be overwritten by its own output: end its name in .j2, or choose another --out"
        )
    try:
        return {
            name: _environment(html=name.lower().endswith((".html", ".htm", ".xml", ".svg")))
            .from_string(text)
            .render(shared)
        }
    except jinja2.TemplateSyntaxError as error:
        raise source.error(f"line {error.lineno}: {error.message}") from None
    except Exception as error:  # a template is a program, and can fail in any way
        raise source.error(f"the template failed: {error}") from None
