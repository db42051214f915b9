"""Write api.md, the Python reference, from the docstrings of what users call."""

import inspect
from pathlib import Path

from docstring_parser import DocstringStyle, parse

import backbead
from backbead.live.monitor import Monitor
from backbead.model.stream import Stream

PAGE = Path(__file__).with_name("api.md")
METHODS = {
    backbead.Model: ("predict", "stream", "save"),
    Stream: ("push_signal", "push_frame", "now", "finish"),
    Monitor: ("push_signal", "push_frame", "identify", "status", "wait", "close"),
}
INTRODUCTION = """# Python reference

This page is built from the docstrings. [Python](python.md) shows how the parts work together."""


def call(function):
    """The parameters as they are typed, without the annotations."""
    signature = inspect.signature(function)
    plain = [
        one.replace(annotation=one.empty, default=... if callable(one.default) else one.default)
        if one.default is not one.empty
        else one.replace(annotation=one.empty)
        for one in signature.parameters.values()
        if one.name != "self"
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def entry(name, thing):
    doc = parse(inspect.getdoc(thing), DocstringStyle.NUMPYDOC)
    parts = [f"### {name}"]
    parts += [] if inspect.isclass(thing) else [f"`{name}{call(thing)}`"]
    parts += [text for text in (doc.short_description, doc.long_description) if text]
    rows = []
    for one in doc.meta:
        label = f"`{one.arg_name}`" if hasattr(one, "arg_name") else one.args[0].capitalize()
        # A training option states its default there, which the call already shows.
        kind = (getattr(one, "type_name", None) or "").partition("default ")[0]
        cells = (label, kind, one.description)
        rows.append(" | ".join(" ".join((c or "").split()).replace("|", "\\|") for c in cells))
    if rows:
        parts.append(
            "\n".join(f"| {r} |" for r in ("Name | Type | Meaning", "--- | --- | ---", *rows))
        )
    return "\n\n".join(parts)


def page():
    public = {name: getattr(backbead, name) for name in backbead.__all__}
    classes = {name: one for name, one in public.items() if inspect.isclass(one)}
    parts = [INTRODUCTION, "## Functions"]
    parts += [entry(name, one) for name, one in public.items() if name not in classes]
    parts.append("## Classes")
    for name, one in sorted((classes | {"Stream": Stream, "Monitor": Monitor}).items()):
        parts.append(entry(name, one))
        parts += [entry(f"{name}.{m}", getattr(one, m)) for m in METHODS.get(one, ())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
