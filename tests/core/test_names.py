"""Names and docstrings, as a reader of the source and a user of `help` meet them."""

import ast
import inspect
import re
from collections import Counter
from pathlib import Path

import pytest

import backbead
from backbead.live.monitor import Monitor
from backbead.model.stream import Stream

METHODS = {
    backbead.Model: "save stream predict",
    Stream: "push push_signal push_frame now finish",
    Monitor: "push push_signal push_frame identify wait status close",
}
CALLED = [one for name in backbead.__all__ if inspect.isfunction(one := getattr(backbead, name))]
CALLED += [getattr(owner, name) for owner, names in METHODS.items() for name in names.split()]
CALLED += [backbead.Architecture, backbead.Schedule, backbead.Perturbation]


@pytest.mark.parametrize("called", CALLED, ids=lambda one: one.__qualname__)
def test_what_users_call_describes_each_parameter(called):
    section = inspect.getdoc(called).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    described = {n for names in re.findall(r"(?m)^(\w.*?) : ", section) for n in names.split(", ")}
    assert described == set(inspect.signature(called).parameters) - {"self"}


def test_no_two_classes_share_a_name():
    trees = (ast.parse(p.read_text("utf-8")) for p in Path(backbead.__file__).parent.rglob("*.py"))
    names = Counter(n.name for tree in trees for n in ast.walk(tree) if isinstance(n, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
