"""Build xlsx files in memory."""

import io
import zipfile

import openpyxl

from support.data_files import CLEAN_COLUMNS

CLEAN_ROWS = [list(CLEAN_COLUMNS), *zip(*CLEAN_COLUMNS.values(), strict=True)]


def build_workbook(**rows_by_sheet):
    """Return an openpyxl workbook with one sheet per keyword."""
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in rows_by_sheet.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return workbook


def serialize_workbook(workbook):
    """Return the content of the workbook's xlsx file."""
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def build_xlsx(**rows_by_sheet):
    """Return the content of an xlsx file with one sheet per keyword."""
    return serialize_workbook(build_workbook(**rows_by_sheet))


def replace_sheet_xml(content, old, new):
    """Return the xlsx `content` with `old` replaced in the first sheet's XML, for cells that openpyxl cannot write."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode()
            if name == "xl/worksheets/sheet1.xml":
                assert old in xml
                xml = xml.replace(old, new)
            target.writestr(name, xml)
    return buffer.getvalue()
