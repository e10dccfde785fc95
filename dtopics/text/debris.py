"""What exports and scrapers leave in a text besides whole markup, as rules for `rewriting`."""

# A wiki's names for its categories, and those for its files that hold a space.
_NAMESPACES = (
    "categor(?:y|ies|[iíî]a|ie)|catégorie|kategor(?:i|ie|i[aj]a?|ija|ooria)|kategória|luokka|jamii"
    "|thể loại|tập tin|категория|категорія|κατηγορία|קטגוריה|تصنيف|رده|زمرہ|श्रेणी|বিষয়শ্রেণী"
    "|หมวดหมู่|ចំណាត់ថ្នាក់ក្រុម|분류|分类|分類|カテゴリ"
)
_ATTRIBUTE = r"(?:colspan|rowspan|style|class|v?align|bgcolor|width|height|scope|border)\s*="
_FORUM_TAG = "b|i|u|url|img|quote|code|color|size|font|center|list|spoiler|caption"
# A list, since "Node.js/React" and a missing space before "and/or" look like links too.
_DOMAINS = "com|org|net|edu|gov"
_MORE_DOMAINS = (
    "info|int|biz|news|app|dev|link|io|co|ly|be|me|tv|gl|gd|to|tt|it|in|fm|ws|ms|rs|st|eu|us|uk|ca"
    "|au|nz|za|ie|de|at|ch|fr|es|cat|pt|br|mx|ar|cl|nl|dk|no|se|fi|ee|lv|lt|pl|cz|sk|si|hr|hu|ro"
    "|bg|gr|ru|ua|tr|il|ir|pk|bd|cn|tw|hk|jp|kr|th|kh|vn|id|ke|tz"
)
# In unspaced scripts the sentence goes on right after a link.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Khmer}\x{3000}-\x{303f}\x{ff00}-\x{ffef}"
_PATH = rf"[^\s\pZ<>\]{_UNSPACED}]*[^\s\pZ<>\]{_UNSPACED}.,;:!?)]"

#: Every text that a rule below would change holds this, or else whole markup.
SUSPECT = (
    rf"_x[0-9A-F]{{4}}_|\\[nrt]|__\p{{Lu}}|WWW\.|(?m:^[ \t]*[|!#])|{_ATTRIBUTE}"
    rf"|\.[a-z]{{2,4}}/|\.(?:{_DOMAINS})\b|(?im:^(?:{_NAMESPACES}):)"
    rf"|(?i:\[/?(?:{_FORUM_TAG})[\]= ])"
)

#: These bring back the markup that an export wrote as text.
ESCAPES = [
    ("_x000D_", "\r"),
    ("_x000A_", "\n"),
    ("_x00[0-7][0-9A-F]_", " "),
    # Before a small letter it may be a path or a formula, as in C:\new and \nabla.
    (r"(?:\\[nrt])+(\P{Ll}|$)", " \\1"),
    (r"&(?:amp;)+(#?\w+;)", r"&\1"),
    ("&(?:lt|#0*60|#x3[cC]);", "<"),
    ("&(?:gt|#0*62|#x3[eE]);", ">"),
    ("&(?:quot|#0*34);", '"'),
    (r"<!\[CDATA\[", " "),
]

#: Links that put a page in a category or redirect it, and are not part of its text.
PAGE_LINKS = [
    (rf"(?i)\[\[[ :]*(?:{_NAMESPACES}) *:[^\[\]]*\]\]", " "),
    (rf"(?im)^(?:{_NAMESPACES}):\S.*|^#(?:redirect|redirección|weiterleitung)\b", ""),
]

#: For what is left once whole markup has gone.
LEFT_OVER = [
    (r"__\p{Lu}[\p{Lu}_]*__", " "),
    # The rows of a wiki table whose start or end was cut off.
    (r"(?m)^[ \t]*(?:\{\||\|[-+])(?:[^|\n]*|-*)$(?:\n[ \t]*[|!].*)*", ""),
    (rf"(?m)^[ \t]*[|!](?:.*(?:\|\||[ \t]!![ \t]|{_ATTRIBUTE})|[ \t]*[\w-]+[ \t]*=).*", ""),
    (rf"""\b{_ATTRIBUTE}(?:\s*"[^"\n]*"|[\w#%]+)""", " "),
    (rf"(?i)\[/?(?:{_FORUM_TAG})(?:=[^\[\]]*| \w+=[^\[\]]*)?\]", " "),
    (rf"(?i)(?:\b(?:https?|ftp)://|\bwww\.){_PATH}|[\w.+-]+@[\w-]+(?:\.[\w-]+)+", " "),
    (rf"\b(?:[\w-]+\.)+(?:{_DOMAINS}|{_MORE_DOMAINS})/(?:{_PATH})?", " "),
    # A site's name stays, as in Amazon.com.
    (rf"(\w)\.(?:{_DOMAINS})(?:\.[a-z]{{2}})?\b", r"\1"),
]
