import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.export.csv_text import csv_bytes


def read_back(cell):
    return list(csv.reader(io.StringIO(csv_bytes(["a", "b"], [[cell, "end"]]).decode(), newline="")))[1][0]


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\r=1", "  =1", "\n=1", "\uff1d1"])
def test_a_formula_becomes_text(cell):
    assert read_back(cell) == "'" + cell


def test_a_formula_after_a_semicolon_becomes_text():
    assert read_back("a;=1+1") == "a;'=1+1"


def test_plain_values_are_kept():
    assert csv_bytes(["a", "b", "c"], [['x,"é"', None, -1.5]]) == 'a,b,c\r\n"x,""é""",,-1.5\r\n'.encode()


@given(st.text())
def test_any_text_stays_in_its_cell(cell):
    assert read_back(cell).replace("'", "") == cell.replace("'", "")
    assert not read_back(cell).lstrip().startswith(tuple("=+-@"))
