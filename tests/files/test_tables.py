import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backbead import InputError
from backbead.core.text import decode
from backbead.files.tables.table import parse_table

NAMES = ["Zeit", "Höhe", "Strom"]
UNITS = ["µs", "mm", "kA"]


@st.composite
def saved(draw, rows, *, units_row=True):
    """`rows` below a header, as some spreadsheet might save them. Floats get its decimal mark."""
    separator, mark = draw(st.sampled_from(";\t,|")), draw(st.sampled_from(".,"))
    header = [[f"{name} ({unit})" for name, unit in zip(NAMES, UNITS, strict=True)]]
    header = draw(st.sampled_from([header, [NAMES, UNITS]] if units_row else [header]))
    title = draw(st.sampled_from([[], [["Trial 7, May"]], [["Made", "2026"], [], ["Rev", "2"]]]))
    form = draw(st.sampled_from(["{:.2f}", "{:.4f}", "{:.8e}"]))
    lines = [
        [form.format(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row]
        for row in rows
    ]
    for place in draw(st.lists(st.integers(0, len(rows)), max_size=2)):
        lines.insert(place, [])
    trailing = [""] * draw(st.integers(0, 2))
    text = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows(row and row + trailing for row in title + header + lines)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return decode(text.getvalue().encode(encoding))


hundredths = st.integers(-(10**7), 10**7).map(lambda n: n / 100)


@given(st.data(), st.lists(st.lists(hundredths, min_size=3, max_size=3), min_size=4, max_size=30))
def test_numbers_come_back_however_they_were_saved(data, rows):
    table = parse_table(data.draw(saved(rows)))
    values, units = zip(*(column.numbers() for column in table.columns[:3]), strict=True)
    np.testing.assert_allclose(np.transpose(values), rows)
    assert [unit.replace("μ", "µ") for unit in units] == UNITS
    assert table.damage is None


names = st.text('0179 äß-_."#,;', min_size=1, max_size=6).map(lambda text: f"0{text}7")


@given(st.data(), st.lists(st.tuples(names, hundredths, names), min_size=1, max_size=9))
def test_text_comes_back_as_it_was_typed(data, rows):
    table = parse_table(data.draw(saved(rows)), keys=["höhe"], as_text=True)
    first, numbers, last = zip(*rows, strict=True)
    assert (table.columns[0].texts(), table.columns[2].texts()) == (list(first), list(last))
    np.testing.assert_allclose(table.columns[1].numbers()[0], numbers)


@given(st.text('01,;.\t\n\r "-eIU:#\0', max_size=60), st.booleans())
def test_any_text_gives_a_table_or_our_own_error(text, has_keys):
    with suppress(InputError):
        columns = parse_table(text, keys=["i"] * has_keys, as_text=has_keys).columns
        assert len({len(column.numbers()[0]) for column in columns}) == 1


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("1.234,5 999,9 1.000", [1234.5, 999.9, 1000]),
        ("1,234.5 0.5 12,000", [1234.5, 0.5, 12_000]),
        ("1'234.5 1\u00a0234.5", [1234.5, 1234.5]),
        ("−1,5 (2,5) 3,5- +4", [-1.5, -2.5, -3.5, 4]),
        ("1,5 n/a - 2.25", [1.5, np.nan, np.nan, 2.25]),
        ("1,250 2", [1.25, 2]),
        ("2mm 0,5cm \uff13mm", [2, 5, 3]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    text = "name;value\n" + "".join(f"x;{cell}\n" for cell in cells.split(" "))
    column = parse_table(text, keys=["value"], as_text=True).columns[1]
    np.testing.assert_allclose(column.numbers()[0], numbers)


@pytest.mark.parametrize("cell", ["1.500", "1,2,3", "12 apples", "1-2", "5%"])
def test_a_doubtful_number_is_refused_with_its_row(cell):
    column = parse_table(f"a;b\n\nx;1\nx;{cell}\n", keys=["b"], as_text=True).columns[1]
    with pytest.raises(InputError, match=r"the column 'b': row [34] has"):
        column.numbers()
