"""What exports, scrapers and social media leave in a text, as rules for `rewriting`."""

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

_NAME = r"[\wÀ-ÖØ-öø-ɏḀ-ỿΆ-ӿ]+"
# Hebrew, Arabic, the scripts of India, and Korean. A sentence may go on in them after a Latin name.
_OTHER_NAME = r"[א-תء-يٮ-ۓऀ-ॣ०-෿가-힣][\wא-תء-٩ٮ-ۓऀ-ॣ०-෿가-힣]*"
# Chinese sites allow any letters in a name, and end it with a colon or a space.
_HANDLE = rf"[@＠](?:{_NAME}(?:\.[a-z\d_]+)*|{_OTHER_NAME}|[一-鿿][一-鿿\w-]{{0,19}}[ :：])"

#: Every text that a rule below would change holds this, or else an entity or a tag.
SUSPECT = (
    rf"_x[0-9A-F]{{4}}_|\\[nrt]|\x1b|://|(?i:www\.)|[@＠]|\bu/|\.[a-z]{{2,4}}/|\.(?:{_DOMAINS})\b"
    rf"|(?i:\[/?(?:{_FORUM_TAG})[\]= ])"
)

#: These bring back the markup that an export wrote as text.
ESCAPES = [
    (r"\x1b\[[0-9;]*m", ""),  # a terminal's colours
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

#: For what is left once whole markup has gone.
LEFT_OVER = [
    (rf"(?i)\[/?(?:{_FORUM_TAG})(?:=[^\[\]]*| \w+=[^\[\]]*)?\]", " "),
    (rf"(?i)(?:\b(?:https?|ftp)://|\bwww\.){_PATH}|@?[\w.+-]*\w@[\w-]+(?:\.[\w-]+)+", " "),
    # Handles, with the mark of a retweet. A sign within a word, as in amig@s, is none.
    (rf"(^|[^a-zA-Z\dÀ-ɏ])(?:(?:[RM]T|rt)[ :]*[\"“]?)?(?:{_HANDLE})+", r"\1 "),
    (r"(^|[\s(])/?u/[\w-]{3,20}", r"\1 "),
    (rf"\b(?:[\w-]+\.)+(?:{_DOMAINS}|{_MORE_DOMAINS})/(?:{_PATH})?", " "),
    # A site's name stays, as in Amazon.com.
    (rf"(\w)\.(?:{_DOMAINS})(?:\.[a-z]{{2}})?\b", r"\1"),
]
