"""The contract that every corpus format meets, on its own example, and the adding of a format."""

import gzip
import re
import shutil
from pathlib import Path

import pytest

import etl.corpora
from etl.corpora import detection, formats
from etl.corpora.documents import Document, Mention, as_tables
from etl.corpora.protocol import FOLDER, CorpusFormat, CorpusSource
from etl.corpora.reader import read_corpus
from etl.errors import InputError
from etl.io.files import numbered_lines
from etl.io.read_log import ReadLog

_TAGGED = re.compile(r"(?P<before>.*)<link to='(?P<entity>.*)'>(?P<mention>.*)</link>(?P<after>.*)")


def read_tagged(source, read_log):
    """Yield a document for each line between `<texts>` and `</texts>`, with its one link."""
    for number, line in numbered_lines(source.path):
        if line in ("<texts>", "</texts>"):
            continue
        read_log.count(source.path)
        if parts := _TAGGED.fullmatch(line):
            start = len(parts["before"])
            mention = Mention(start, start + len(parts["mention"]), parts["entity"])
            text = parts["before"] + parts["mention"] + parts["after"]
            yield Document(str(number), text, number, [mention])
        else:
            read_log.reject(source.path, number, "expected a link")


TAGGED = CorpusFormat(
    name="tagged lines",
    file_types=("XML",),
    recognises=lambda source: source.first_line == "<texts>",
    read=read_tagged,
    example={"corpus.xml": "<texts>\nIn <link to='Cork_(city)'>Cork</link>.\n</texts>\n"},
)
"""A format as a newcomer would add it. It meets the contract too."""
TAGGED_ENTRY = f"{__name__}:TAGGED"


def register_tagged(monkeypatch):
    monkeypatch.setattr(detection, "FORMATS", [*formats.FORMATS, TAGGED_ENTRY])


@pytest.fixture(params=[*formats.FORMATS, TAGGED_ENTRY])
def corpus_format(request, monkeypatch):
    """Each registered format in turn."""
    if request.param == TAGGED_ENTRY:
        register_tagged(monkeypatch)
    return detection.load_format(request.param)


@pytest.fixture
def example(corpus_format, write, tmp_path):
    """The format's example on disk, as the path that a user would give."""
    files = [write(f"example/{name}", content) for name, content in corpus_format.example.items()]
    return tmp_path / "example" if FOLDER in corpus_format.file_types else files[0]


def links(documents):
    return [
        (document.spelling(mention), mention.gold)
        for document in documents
        for mention in document.mentions
    ]


def test_a_format_is_the_first_to_recognise_its_example(corpus_format, example):
    assert detection.detect_format(CorpusSource(example)) is corpus_format


def test_the_example_is_read_with_its_link_and_its_rows_are_counted(example):
    read_log = ReadLog()
    [document] = read_corpus(example, read_log)
    assert links([document]) == [("Cork", "Cork_(city)")]
    assert read_log.rows.total() > 0
    assert not read_log.rejects


def test_the_documents_can_be_stored(example):
    documents, mentions, _ = as_tables(read_corpus(example, ReadLog()))
    assert mentions["doc_id"].to_pylist() == documents["doc_id"].to_pylist()


def test_a_compressed_example_reads_the_same(example):
    if example.is_dir():
        packed = Path(shutil.make_archive(example, "gztar", example))
    else:
        packed = example.with_name(f"{example.name}.gz")
        packed.write_bytes(gzip.compress(example.read_bytes()))
    assert read_corpus(packed, ReadLog()) == read_corpus(example, ReadLog())


def test_an_example_that_is_cut_off_anywhere_is_read_or_refused_by_name(corpus_format, example):
    folder = example if example.is_dir() else example.parent
    for name in corpus_format.example:
        content = (folder / name).read_bytes()
        for length in range(len(content) + 1):
            (folder / name).write_bytes(content[:length])
            try:
                read_corpus(example, ReadLog())
            except InputError as error:
                assert str(example) in str(error)


def test_a_file_or_folder_in_no_format_is_offered_this_one(corpus_format, write):
    offer = corpus_format.hint or corpus_format.name
    file = write("notes/one.txt", "Some words\n")
    for path in (file, file.parent):
        with pytest.raises(InputError, match=re.escape(offer)):
            read_corpus(path, ReadLog())


def test_one_line_in_the_registry_adds_a_format(write, monkeypatch):
    path = write("corpus.xml", TAGGED.example["corpus.xml"])
    with pytest.raises(InputError, match="is XML, which kgel does not read here"):
        read_corpus(path, ReadLog())
    register_tagged(monkeypatch)
    assert links(read_corpus(path, ReadLog())) == [("Cork", "Cork_(city)")]


def test_every_module_that_defines_a_format_is_registered():
    modules = Path(etl.corpora.__file__).parent.glob("*.py")
    defined = {
        f"etl.corpora.{module.stem}:FORMAT"
        for module in modules
        if "\nFORMAT = " in module.read_text()
    }
    assert defined == set(formats.FORMATS)
