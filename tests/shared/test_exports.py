"""Exports with known traces, and the forms of workbooks, archives and binary ids."""

import datetime
import gzip
import os
import random
import struct
import subprocess
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shared_tools import tool

from harness import SHARED

BINARY = os.environ["UNBRAID_BINARY"]
HEADER = ["order_id", "activity", "timestamp"]
TEXT = b"order_id,activity\n" + b"".join(b"o%d,a\no%d,b\n" % (n, n) for n in range(20))


def test_every_export_gives_its_traces():
    assert tool("check_exports.py", SHARED / "exports").endswith("36 of 36 right\n")


def label(path, *flags, status=0):
    """The rows that are written, and what is said."""
    out = path.parent / "out.csv"
    command = [BINARY, "label", path.name, *flags, "--rule=order_id", "--out", out]
    done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return (out.read_text().splitlines()[1:] if status == 0 else None), done.stderr


def workbook(path, sheets, merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        book.worksheets[0].merge_cells(cells)
    book.save(path)
    return path


def event(order, step):
    return [order, step, datetime.datetime(2024, 3, 4, 8)]


def test_merged_cells_fill_their_range_and_a_merged_title_is_still_a_title(tmp_path):
    rows = [["Orders of March"], HEADER, event("a", "x"), event(None, "y"), event("b", None)]
    path = workbook(tmp_path / "log.xlsx", {"Log": rows}, ["A1:C1", "A3:A4", "A5:B5"])
    assert [row.split(",")[:2] for row in label(path)[0]] == [["a", "x"], ["a", "y"], ["b", "b"]]


def test_sheets_with_one_header_are_one_log_and_a_copy_is_left_out(tmp_path):
    march = [HEADER, event("a", "x"), event("b", "x"), event("b", "y")]
    sheets = {
        "February": [HEADER, event("c", "x")],
        "March": march,
        "Only b": [HEADER, *march[2:]],
        "February (2)": [HEADER, event("c", "x")],
        "Prices": [["item", "price"], ["nut", 1]],
    }
    path = workbook(tmp_path / "log.xlsx", sheets)
    rows, said = label(path)
    assert [row.split(",")[0] for row in rows] == ["c", "a", "b", "b"]
    assert rows[0].endswith(",log.xlsx/February,case-0")
    assert 'read only the sheets "February", "March" of' in said
    rows, _ = label(path, "--sheet=Only b", "--sheet=February")
    assert [row.split(",")[0] for row in rows] == ["b", "b", "c"]


def test_a_sheet_that_repeats_only_some_rows_stops_the_run(tmp_path):
    march = [HEADER, event("a", "x"), event("b", "x"), event("b", "y"), ["Acme, Inc.", "secret"]]
    april = [HEADER, event("c", "x"), ["Acme, Inc.", "secret"]]
    assert len(label(workbook(tmp_path / "a.xlsx", {"March": march, "April": april}))[0]) == 6
    path = workbook(tmp_path / "b.xlsx", {"March": march, "April": [*april, march[3]]})
    said = label(path, status=1)[1]
    assert '1 of the 3 rows of the sheet "April" are in other sheets too' in said
    assert "--sheet" in said


def test_a_sheet_may_add_a_column_or_go_on_with_no_header(tmp_path):
    sheets = {
        "March": [HEADER, event("a", "x"), event("b", "x"), event("b", "y")],
        "Overflow": [event("c", "x"), event("c", "y")],
        "Totals": [["a", 3, datetime.datetime(2024, 3, 5, 8)]],
        "Turned": [HEADER[::-1], event("a", "x")[::-1]],
        "April": [[*HEADER, "clerk"], [*event("d", "x"), "u1"]],
    }
    rows, _ = label(workbook(tmp_path / "log.xlsx", sheets))
    assert [row.split(",")[0] for row in rows] == ["a", "b", "b", "c", "c", "d"]


def test_a_formula_with_no_value_is_reported(tmp_path):
    path = workbook(tmp_path / "log.xlsx", {"Log": [HEADER, event("a", "x"), event("=A2", "y")]})
    assert "formulas with no stored value are read as empty: 1, from row 3" in label(path)[1]


def test_ids_that_excel_has_rounded_stop_the_run(tmp_path):
    def ids(last_digit):
        return [HEADER, *(event(4_500_100_000_000_000 + 10 * n + last_digit, "x") for n in (1, 2))]

    _, said = label(workbook(tmp_path / "rounded.xlsx", {"Log": ids(0)}), status=1)
    assert "that a spreadsheet has rounded" in said
    assert label(workbook(tmp_path / "whole.xlsx", {"Log": ids(1)}))[0][0].startswith("450010000")


def zipped(path, method):
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("log.csv", TEXT)
    return path.read_bytes()


def deflate64(path):
    """Deflate is Deflate64 too, unless it has a match of 258 bytes."""
    data = bytearray(zipped(path, zipfile.ZIP_DEFLATED))
    data[8] = data[data.rindex(b"PK\x01\x02") + 10] = 9
    return bytes(data)


def long_zstd(_):
    """One raw block in a frame with a window of 1 GiB, as `zstd --long=30` gives a pipe."""
    return (
        b"\x28\xb5\x2f\xfd\x00"
        + bytes([20 << 3])
        + struct.pack("<I", len(TEXT) << 3 | 1)[:3]
        + TEXT
    )


@pytest.mark.parametrize(
    "pack",
    [
        lambda path: zipped(path, zipfile.ZIP_BZIP2),
        lambda path: zipped(path, zipfile.ZIP_LZMA),
        deflate64,
        long_zstd,
        lambda _: gzip.compress(TEXT[:99]) + gzip.compress(TEXT[99:]) + bytes(100_000),
    ],
    ids=["bzip2-zip", "lzma-zip", "deflate64-zip", "long-zstd", "padded-gzip"],
)
def test_valid_packings_are_read(tmp_path, pack):
    path = tmp_path / "log.bin"
    path.write_bytes(pack(path))
    assert len(label(path)[0]) == 40


@pytest.mark.parametrize("kind", [pa.binary(), pa.binary(8)], ids=str)
def test_binary_ids_meet_their_hexadecimal_even_if_some_are_utf8(tmp_path, kind):
    ids = [b"by chanc", *(random.Random(n).randbytes(8) for n in range(9))]
    pq.write_table(pa.table({"order_id": pa.array(ids, kind)}), tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text("\n".join(["order_id", *(it.hex() for it in ids), ""]))
    rows, _ = label(tmp_path / "a.parquet", "b.csv", "--keep-spellings")
    assert len({row.split(",")[-1] for row in rows}) == 10


def test_binary_columns_of_text_are_text(tmp_path):
    pq.write_table(pa.table({"order_id": [b"o-1", None, "ö".encode()]}), tmp_path / "a.parquet")
    assert label(tmp_path / "a.parquet")[0] == ["o-1,case-0", ",", "ö,case-2"]
