"""Rebuild files shaped like Wikimedia's dumps from article pairs, to try the launcher offline.

The texts are wrapped in templates, references, links and tables that the reader must take off
again, and mixed with redirects, disambiguation pages and pages of other namespaces. Pass the folder
to `dtopics wikipedia --dumps`.
"""

import bz2
import gzip
import hashlib
import json
import random
from pathlib import Path
from typing import Annotated, Literal, get_args
from xml.sax.saxutils import escape, quoteattr

from typer import Argument, Option

from dtopics.storage import open_file
from dtopics.wikipedia.dumps.wikis import link_codes, wiki_name
from scripts.command import run

HEAD = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">
  <siteinfo>
    <namespaces>
      <namespace key="0" case="first-letter" />
      <namespace key="6" case="first-letter">Archivo</namespace>
      <namespace key="14" case="first-letter">Categoría</namespace>
    </namespaces>
  </siteinfo>
"""
FOOT = "</mediawiki>\n"
Layout = Literal["classic", "export", "cirrus", "old-cirrus"]
LAYOUTS = get_args(Layout)


def page(id, title, text, namespace=0, redirect=None):
    """One page, as (id, title, XML)."""
    target = "" if redirect is None else f"<redirect title={quoteattr(redirect)} />"
    xml = (
        f"  <page>\n    <title>{escape(title)}</title>\n    <ns>{namespace}</ns>\n"
        f"    <id>{id}</id>\n    {target}\n    <revision>\n      <id>7{id}</id>\n"
        f'      <text xml:space="preserve">{escape(text)}</text>\n    </revision>\n  </page>\n'
    )
    return id, title, xml


def redirect(id, title, target):
    return page(id, title, f"#REDIRECT [[{target}]]", redirect=target.partition("#")[0])


def multistream(pages, per_stream):
    """A multistream file and its index."""
    data, index = bytearray(bz2.compress(HEAD.encode())), []
    for start in range(0, len(pages), per_stream):
        stream = pages[start : start + per_stream]
        index += [f"{len(data)}:{id}:{escape(title)}\n" for id, title, _ in stream]
        data += bz2.compress("".join(xml for _, _, xml in stream).encode())
    return bytes(data + bz2.compress(FOOT.encode())), bz2.compress("".join(index).encode())


def sql(table, rows):
    def value(item):
        if not isinstance(item, str):
            return str(item)
        return "'" + item.replace("\\", "\\\\").replace("'", "\\'").replace('"', '\\"') + "'"

    lines = [f"CREATE TABLE `{table}` ();"]
    for start in range(0, len(rows), 1000):
        tuples = (f"({','.join(map(value, row))})" for row in rows[start : start + 1000])
        lines.append(f"INSERT INTO `{table}` VALUES {','.join(tuples)};")
    return gzip.compress("\n".join([*lines, "-- Dump completed\n"]).encode(), mtime=0)


def plain(pages):
    return (HEAD + "".join(xml for _, _, xml in pages) + FOOT).encode()


def write_files(folder, contents):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return folder


def write_wiki(root, lang, pages, links, disambiguations=(), date="20260101", per_stream=100):
    """Write a classic dump under `root` as a mirror holds it, and return its folder.

    With no pages, it has only the tables.
    """
    properties = [(id, "disambiguation", "", 0) for id in disambiguations]
    jobs = {
        "langlinkstable": {"langlinks.sql.gz": sql("langlinks", links)},
        "pagepropstable": {"page_props.sql.gz": sql("page_props", properties)},
    }
    if pages:
        data, index = multistream(pages, per_stream)
        jobs["articlesmultistreamdump"] = {
            "pages-articles-multistream.xml.bz2": data,
            "pages-articles-multistream-index.txt.bz2": index,
        }
    wiki, contents = wiki_name(lang), {}
    status: dict = {job: {"status": "done", "files": {}} for job in jobs}
    for job, files in jobs.items():
        for ending, content in files.items():
            contents[name := f"{wiki}-{date}-{ending}"] = content
            status[job]["files"][name] = {
                "size": len(content),
                "url": f"/{wiki}/{date}/{name}",
                "sha1": hashlib.sha1(content).hexdigest(),
            }
    contents["dumpstatus.json"] = json.dumps({"jobs": status, "version": "0.8"}).encode()
    return write_files(Path(root, wiki, date), contents)


def write_export(root, lang, pages, date="20260101"):
    """Write a Content File Export in two pieces. Its tables are those of a classic dump."""
    wiki, day, half = wiki_name(lang), f"{date[:4]}-{date[4:6]}-{date[6:]}", len(pages) // 2
    contents = {
        f"{wiki}-{day}-p{piece[0][0]}p{piece[-1][0]}.xml.bz2": bz2.compress(plain(piece))
        for piece in (pages[:half], pages[half:])
    }
    sums = "".join(f"{hashlib.sha256(contents[name]).hexdigest()}  {name}\n" for name in contents)
    folder = Path(root, "other/mediawiki_content_current", wiki, day, "xml/bzip2")
    return write_files(folder, {**contents, "SHA256SUMS": sums.encode()})


def indexed(id, title, text, item=None, **fields):
    """One page of a Cirrus dump, as its two lines."""
    fields = {"page_id": id, "namespace": 0, "title": title, "text": text, **fields}
    lines = [{"index": {"_id": id}}, fields | ({"wikibase_item": item} if item else {})]
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


def write_cirrus(root, lang, pages, date="20260101"):
    """Write a Cirrus dump in three shards."""
    name = f"{wiki_name(lang)}_content"
    shards = {
        f"{name}-{date}-{n:05d}.json.bz2": bz2.compress(b"".join(pages[n::3])) for n in range(3)
    }
    folder = Path(root, "other/cirrus_search_index", date, f"index_name={name}")
    return write_files(folder, {**shards, "_SUCCESS": b""})


def write_old_cirrus(root, lang, pages, date="20260101"):
    name = f"{wiki_name(lang)}-{date}-cirrussearch-content.json.gz"
    content = gzip.compress(b"".join(pages), mtime=0)
    return write_files(Path(root, "other/cirrussearch", date), {name: content})


def mark_up(text, rng):
    """Wikitext whose prose is `text`."""
    blocks = ["{{Infobox|name={{lang|la|noise}}\n|image=[[Archivo:noise.jpg]]}}"]
    for paragraph in text.split("\n"):
        words = []
        for word in paragraph.split():
            if not word.isalpha():
                words.append(f"<nowiki>{word.replace('&', '&amp;').replace('<', '&lt;')}</nowiki>")
            elif rng.random() < 0.1:
                cited = f"{word}<ref name=a>{{{{cite web|title=noise}}}}</ref>"
                words.append(rng.choice([f"[[{word}]]", f"[[Noise|{word}]]", f"''{word}''", cited]))
            else:
                words.append(word)
        table = '{| class="wikitable"\n|-\n| noise || noise\n|}'
        picture = "[[Archivo:Noise.png|thumb|Some [[noise]]]]"
        blocks += [" ".join(words), rng.choice(["== Noise ==", table, picture, "<!-- noise -->"])]
    return "\n\n".join([*blocks, "* [https://example.org noise]\n[[Categoría:Noise]]"])


def rebuild(pairs, langs, root, date="20260101", per_stream=100, layout="classic"):
    """Write a dump per language. Joining them must give exactly `pairs` again."""
    rng, items = random.Random(0), {pair["id"]: f"Q{n}" for n, pair in enumerate(pairs, 1)}

    def title(pair, lang):
        return pair["id"] if lang == langs[0] else f"{pair['id']} ({lang})"

    for lang in langs:
        pages, links, disambiguations, index = [], [], [], []
        for n, pair in enumerate(rng.sample(pairs, len(pairs))):
            id, name = 10 * n + 1, title(pair, lang)
            pages.append(page(id, name, mark_up(pair[lang], rng)))
            pages.append(redirect(id + 1, f"{name} (old name)", name))
            old = [{"namespace": 0, "title": f"{name} (old name)"}]
            index.append(indexed(id, name, pair[lang], items[pair["id"]], redirect=old))
            for other in (other for other in langs if other != lang):
                code = link_codes(other)[-1]
                ending = rng.choices(["", " (old name)", "#History"], [90, 8, 2])[0]
                links.append((id, code, title(pair, other) + ending))
                if n % 20 == 0:
                    links += [(id + extra, code, title(pair, other)) for extra in (2, 3)]
            if n % 20 == 0:
                pages.append(page(id + 2, f"Talk:{name}", "noise " * 100, namespace=1))
                pages.append(page(id + 3, f"{name} (meanings)", "noise " * 100))
                disambiguations.append(id + 3)
                meanings = f"{name} (meanings)", "noise " * 100, f"Q{len(pairs) + id}"
                index.append(indexed(id + 3, *meanings, source_text="{{Disambiguation}}"))
        if layout == "classic":
            write_wiki(root, lang, pages, links, disambiguations, date, per_stream)
        elif layout == "export":
            write_wiki(root, lang, [], links, disambiguations, date)
            write_export(root, lang, pages, date)
        else:
            (write_cirrus if layout == "cirrus" else write_old_cirrus)(root, lang, index, date)


def main(
    pairs: Annotated[Path, Argument(help="JSON Lines with an id and a text for each language.")],
    langs: Annotated[str, Option(help="Such as en,es.")],
    out: Annotated[Path, Option(help="The folder to write.")],
    layout: Layout = "classic",
) -> None:
    with open_file(pairs, compression="infer") as file:
        rows = [json.loads(line) for line in file if line.strip()]
    rebuild(rows, langs.split(","), out, layout=layout)


if __name__ == "__main__":
    run(main)
