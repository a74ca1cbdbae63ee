"""Wikitext reads as MediaWiki shows it: no words fused, lost or left as markup."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etl.wikimedia.dumps.wikitext import plain_text


def shown(wikitext):
    """Return a page's text, with each link's anchor in angle brackets."""
    [text], links = plain_text(pa.array([wikitext]), ["File"])
    text = text.as_py()
    for link in reversed(links.to_pylist()):
        start, end = link["start_offset"], link["end_offset"]
        text = f"{text[:start]}<{text[start:end]}>{text[end:]}"
    return text


APOSTROPHES = [
    ("''[[Emma]]'''s end", "<Emma>'s end"),
    ("d''''Artagnan''' and '''Ann''''s", "d'Artagnan and Ann's"),
    ("'''Bold''' l'''eau''", "Bold l'eau"),
    ("'''''both''''' ''''''x'''''", "both 'x"),
    ("''open\n'''bold", "open\nbold"),
    ("''[[Emma]]''{{'s}} ''Emma''{{'}}s", "<Emma>'s Emma's"),
    ("l<nowiki>'</nowiki>''eau'' l'<nowiki/>''air''", "l'eau l'air"),
    ("<nowiki>* [[no link]] {{x}}</nowiki>", "* [[no link]] {{x}}"),
    ("''{{unknown}}'' a", "a"),
]
WORD_BREAKS = [
    ("1{{ndash}}2{{Spaced_ndash}}3{{nbsp|2}}4{{·}}5", "1–2 – 3 4 · 5"),
    ("[[Cork]]<BR />city<p>a</p><li>b</li>c", "<Cork> city a b c"),
    ("[[Cork]]{{unheard of}}{{x}}city", "<Cork> city"),
    ("in.<ref>r</ref>[[Cork]][[File:a.png]]now{{x}}, ({{x}}so)", "in. <Cork> now, (so)"),
    ("[[Cork]]<nowiki/>s ''[[Cork]]''s [[Cork]]<!-- c -->s", "<Cork>s <Cork>s <Corks>"),
    ("H<sub>2</sub>O H{{sub|2}}O co{{shy}}op", "H2O H2O coop"),
    ("北京<ref>r</ref>是{{x}}首都", "北京是首都"),
    ("== Head =={{anchor|h}}\n{{x}}* item", "Head\nitem"),
]
HALF_TABLES = [
    ("a\n{| class=x\n! h\n|-\n| c\nmore\n| d\n{{end}}\n\nb", "a\nb"),
    ("a\n{{start}}\n!h!!i\n|-\n| [[c]]\nmore\n| d\n|}\nb", "a\nb"),
    ("a\n{{start}}\n|-\n| c\n{{end}}\nb", "a\nb"),
    ("{|\n| c\n{{end}}\na\n{{start}}\n| d\n|}\nb", "a\nb"),
    ("{|\n| c\n{{row}}\n| d\ntext\n|}\nb", "b"),
    ("{{(!}}\n{{!}} c\n{{!)}}\nb", "b"),
    ("{|\n| never closed\n\n== Head ==\nb", "Head\nb"),
    ("!Kung is [[a|spoken]].", "!Kung is <spoken>."),
]
TEXT_IN_TEMPLATES = [
    ("{{Nihongo|'''Go'''|碁}} is {{lang|fr|le [[jeu|Jeu]]|italic=no}}.", "Go is le <Jeu>."),
    ("{{convert|3|to|5|km|mi|abbr=on}}, {{formatnum:1200}}", "3 to 5 km, 1200"),
    ("{{nowrap|1=a = {{small|[[b]]}}{{sfn|c}}}}", "a = <b>"),
    ("{{frac|2|1|4}} {{frac|3}}", "2 1/4 1/3"),
    ("in {{unheard of|x|[[Cork]]}} now", "in <Cork> now"),
    ("a {{efn|see [[b]]}} c{{remark|[[d]]}} {{cn|date=May}}", "a c"),
    ("{{about|[[a]]}}\n{{Infobox|name={{nowrap|[[b]]}}}} c", "c"),
]


@pytest.mark.parametrize(
    ("wikitext", "text"), APOSTROPHES + WORD_BREAKS + HALF_TABLES + TEXT_IN_TEMPLATES
)
def test_a_page_reads_as_it_is_shown(wikitext, text):
    assert shown(wikitext) == text


PIECES = ["{{", "{{nowrap|", "}}", "[[", "]]", "|", "\n{|", "\n|}", "\n", "'", "''", "é", " "]
PIECES += ["<nowiki>", "</nowiki>", "<br>", "<b ", ">"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), max_size=4))
def test_no_page_affects_another_and_no_mark_is_left(pages):
    texts, _ = plain_text(pa.array(["'", *pages], pa.string())[1:], ["File"])
    alone = [plain_text(pa.array([page]), ["File"])[0][0].as_py() for page in pages]
    assert texts.to_pylist() == alone
    assert all(character >= "\n" for character in "".join(alone))
