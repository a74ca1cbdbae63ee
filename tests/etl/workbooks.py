"""Write small Excel workbooks."""

import io
import zipfile
from dataclasses import dataclass
from string import ascii_uppercase
from xml.sax.saxutils import escape

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'
STYLES = (
    f'<styleSheet {MAIN}><numFmts><numFmt numFmtId="164" formatCode="0000"/></numFmts>'
    '<cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs></styleSheet>'
)


@dataclass(frozen=True)
class Padded:
    """A number in a cell whose format is `0000`."""

    number: int


def cell(value, column, line):
    """Return a cell's XML. `column` counts from 0."""
    letters = ""
    column += 1
    while column:
        column, letter = divmod(column - 1, len(ascii_uppercase))
        letters = ascii_uppercase[letter] + letters
    place = f'r="{letters}{line}"'
    if isinstance(value, Padded):
        return f'<c {place} s="1"><v>{value.number}</v></c>'
    if isinstance(value, str):
        return f'<c {place} t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return "" if value is None else f"<c {place}><v>{value}</v></c>"


def workbook(sheets, hidden=()):
    """Return the bytes of a workbook that has these rows in each named sheet."""
    members = {"xl/styles.xml": STYLES}
    entries = ""
    links = ""
    for number, (name, rows) in enumerate(sheets.items(), 1):
        state = "hidden" if name in hidden else "visible"
        target = f"worksheets/sheet{number}.xml"
        entries += f'<sheet name="{name}" sheetId="{number}" state="{state}" r:id="s{number}"/>'
        links += f'<Relationship Id="s{number}" Type="{OFFICE}/worksheet" Target="{target}"/>'
        data = ""
        for line, row in enumerate(rows, 1):
            cells = "".join(cell(value, column, line) for column, value in enumerate(row))
            data += f'<row r="{line}">{cells}</row>'
        members[f"xl/{target}"] = f"<worksheet {MAIN}><sheetData>{data}</sheetData></worksheet>"
    members["xl/workbook.xml"] = (
        f'<workbook {MAIN} xmlns:r="{OFFICE}"><sheets>{entries}</sheets></workbook>'
    )
    members["xl/_rels/workbook.xml.rels"] = f"<Relationships {PACKAGE}>{links}</Relationships>"
    members["_rels/.rels"] = (
        f'<Relationships {PACKAGE}><Relationship Id="a" Type="{OFFICE}/officeDocument" '
        'Target="xl/workbook.xml"/></Relationships>'
    )
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return out.getvalue()
