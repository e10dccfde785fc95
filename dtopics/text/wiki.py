"""Wiki markup, as rules for `rewriting`. They serve only texts that plainly are from a wiki."""

# A wiki's names for its categories, and those for its files that hold a space.
_NAMESPACES = (
    "categor(?:y|ies|[iíî]a|ie)|catégorie|kategor(?:i|ie|i[aj]a?|ija|ooria)|kategória|luokka|jamii"
    "|thể loại|tập tin|категория|категорія|κατηγορία|קטגוריה|تصنيف|رده|زمرہ|श्रेणी|বিষয়শ্রেণী"
    "|หมวดหมู่|ចំណាត់ថ្នាក់ក្រុម|분류|分类|分類|カテゴリ"
)
_ATTRIBUTE = r"(?:colspan|rowspan|style|class|v?align|bgcolor|width|height|scope|border)\s*="

_CELL = r"\b(?:colspan|rowspan|bgcolor)\s*="
_MARKS = (
    r"\[\[|\{[{|]|(?i:<ref[\s>/])|__\p{Lu}+__|"
    rf"(?m:^[ \t]*(?:\|[-}}][ \t\r]*$|[|!].*{_ATTRIBUTE}|\|[ \t]*[\w-]+[ \t]*=))|"
    r"(?im:^#(?:redirect|redirección|weiterleitung)\b)"
)

#: What marks a text as a wiki's: a link, a template, a table, a footnote or a magic word. A cell's
#: attribute is one only outside HTML's tags.
SIGNS = rf"{_MARKS}|(?:^|>)[^<]*{_CELL}"
#: Every text with one of the `SIGNS` holds this, which is quicker to find.
SUSPECT = f"{_MARKS}|{_CELL}"

#: Templates and links nested deeper than this leave their outer words in the text.
_NESTING = 4

_TEMPLATE = r"\{\{[^{}]*\}\}|\{\|[^{}]*\|\}"
# A colon with no space after it marks a file, a category or another namespace.
_NAMESPACE_LINK = r"\[\[[^\[\]|: ]+:[^\[\] ][^\[\]]*\]\]"
_LINK = r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]"

#: These come before HTML is parsed.
WHOLE = [
    (rf"(?i)\[\[[ :]*(?:{_NAMESPACES}) *:[^\[\]]*\]\]", " "),
    (rf"(?im)^(?:{_NAMESPACES}):\S.*|^#(?:redirect|redirección|weiterleitung)\b", ""),
    # These two stay apart, since as alternatives an unclosed one would be followed to the end of
    # the text again before every match of the other.
    (r"(?i)<ref\b[^<>]*/>", " "),
    (r"(?is)<ref\b[^<>]*>.*?</ref>", " "),
    *[(_TEMPLATE, " "), (_NAMESPACE_LINK, " "), (_LINK, r"\1")] * _NESTING,
]

#: These come after, for the remains of tables whose start or end was cut off.
LEFT_OVER = [
    (r"__\p{Lu}[\p{Lu}_]*__", " "),
    (r"(?m)^[ \t]*(?:\{\||\|[-+])(?:[^|\n]*|-*)$(?:\n[ \t]*[|!].*)*", ""),
    (rf"(?m)^[ \t]*[|!](?:.*(?:\|\||[ \t]!![ \t]|{_ATTRIBUTE})|[ \t]*[\w-]+[ \t]*=).*", ""),
    (rf"""\b{_ATTRIBUTE}(?:\s*"[^"\n]*"|[\w#%]+)""", " "),
]
