"""The tokeniser, the normaliser and short forms."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modelling.text import short_forms as forms
from modelling.text.normaliser import normalise, normalise_column, symbols
from modelling.text.tokeniser import TOKEN, WORD, Tokens, content_words, words, words_of_column

LATIN = st.text("as'0 _-.\n\x1c\x85\xa0é½ª\u2019€") | st.text(st.characters(max_codepoint=0x2FF))
TEXTS = st.lists(st.text() | st.text("aZ0 _-.é東\u0301\xadเกา") | LATIN)


def test_accented_and_unspaced_text():
    found = content_words("The 3 cafés of Jiří's U.S. trip, 東京 हिन्दी")
    assert found == ["cafés", "Jiří", "U.S", "trip", "東", "京", "हिन्दी"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ham\xadburg, Ox\u200bford\u200e.", ["Ham\xadburg", "Ox\u200bford"]),
        ("वह केरल गया।", ["वह", "केरल", "गया"]),
        ("ไปเชียงใหม่มา", ["ไป", "เชี", "ย", "ง", "ให", "ม่", "มา"]),
        ("ភ្នំពេញ", ["ភ្នំ", "ពេ", "ញ"]),
        ("ﾊﾟﾘとパリ・ローマ", ["ﾊﾟ", "ﾘ", "と", "パ", "リ", "ロ", "ー", "マ"]),
        ("서울에서 می\u200cرود", ["서울에서", "می\u200cرود"]),
        ("IBM公司 ❤\ufe0f", ["IBM", "公", "司"]),
    ],
)
def test_words_in_each_kind_of_script(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    "spellings",
    [
        ("İSTANBUL", "Istanbul", "ıstanbul"),
        ("Straße", "STRASSE", "Stra\xadsse"),
        ("Αθήνας", "ΑΘΗΝΑΣ"),
        ("Орёл", "орел"),
        ("القَاهِرَة", "القاهرة", "القـاهرة"),
        ("ايران", "ایران"),
        ("יְרוּשָׁלַיִם", "ירושלים"),
        ("ﾊﾟﾘ", "パリ"),
        ("ＩＢＭ", "ibm"),
    ],
)
def test_spellings_of_one_name_normalise_alike(spellings):
    assert len(set(normalise(spellings))) == 1


@pytest.mark.parametrize(
    "names", [("केरल", "करेला"), ("パリ", "ハリ"), ("ข้าว", "ขาว"), ("கடல்", "காடல்"), ("мой", "мои")]
)
def test_marks_that_make_another_word_are_kept(names):
    assert len(set(normalise(names))) == 2


def test_symbols_are_the_signs_that_change_a_name():
    names = ["C++", "C#", ".NET", "A$AP", "St. Louis", "Yahoo!", "AT&T", "Coca-Cola®"]
    assert ["".join(symbols(name)) for name in names] == ["++", "#", ".", "$", "", "", "", ""]


@pytest.mark.parametrize(("split", "pattern"), [(Tokens.of, TOKEN), (Tokens.words_of, WORD)])
@given(TEXTS | st.lists(st.text("ss''-._aé²1 \nя"), max_size=3))
def test_tokens_are_where_their_pattern_matches(split, pattern, texts):
    tokens = split(texts)
    found = zip(tokens.start, tokens.end, (tokens.words[word] for word in tokens.word), strict=True)
    assert list(found) == [(*one.span(), one[0]) for one in pattern.finditer("\n".join(texts))]


@given(TEXTS, st.integers(0, 3))
def test_a_column_splits_as_its_texts_do(texts, skipped):
    text, word, distinct = words_of_column(pa.chunked_array([texts, texts], pa.string())[skipped:])
    expected = [(n, w) for n, one in enumerate((texts * 2)[skipped:]) for w in WORD.findall(one)]
    assert [(n, distinct[w]) for n, w in zip(text, word, strict=True)] == expected
    assert list(map(words, texts)) == list(map(WORD.findall, texts))


@given(TEXTS, st.integers(0, 3))
def test_a_column_normalises_as_its_names_do(names, skipped):
    column = pa.chunked_array([names, names], pa.string())[skipped:]
    assert normalise_column(column).to_pylist() == normalise((names * 2)[skipped:])


def test_a_name_normalises_as_its_words_do_whatever_character_it_holds():
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    names = [f"a{character}b" for character in characters]
    assert normalise(names) == ["".join(normalise(words(name))) for name in names]


@pytest.mark.parametrize(
    ("name", "shortenings", "expected"),
    [
        ("Bank of New York", forms.usual_shortenings(is_person=False), {"bny"}),
        ("Thomas Müller", forms.usual_shortenings(is_person=True), {"thomas", "muller"}),
        ("V. van Gogh", [forms.any_part], {"van", "gogh", "vvan", "vangogh"}),
        ("Paris", [forms.initials, forms.last_word], set()),
        ("A " * 20, [forms.any_part], set()),
    ],
)
def test_short_forms(name, shortenings, expected):
    assert forms.short_forms(name, shortenings) == expected
