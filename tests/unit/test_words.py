"""Words are found whatever their width or case, and quoted as they were written."""

import pytest

from scenecall.helpers.words import has_all, snippet, words_of


@pytest.mark.parametrize(
    ("query", "text", "shown"),
    [
        ("退款　电热水壶", "电热水壶漏水，要退款", "[电热水壶]漏水，要[退款]"),
        ("sku-12", "订单ＳＫＵ－１２。", "订单[ＳＫＵ－１２]。"),
        ("STRASSE x", "ﬁ㈱ Straße X", "ﬁ㈱ [Straße] [X]"),
        ("ガス", "ｶﾞｽ代", "[ｶﾞｽ]代"),
        ("abc bcd b", "abcde", "[abc][d]e"),
        ("b", "a" * 99 + "b" + "c" * 99, "…" + "a" * 12 + "[b]" + "c" * 30 + "…"),
    ],
)
def test_a_snippet_marks_each_word(query, text, shown):
    words = words_of(query)
    pieces = snippet(words, [text])
    assert "".join(f"[{p.text}]" if p.is_match else p.text for p in pieces).strip() == shown
    assert has_all(words, [text]) and not has_all([*words, "absent"], [text])
