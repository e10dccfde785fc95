"""Fetching dumps from dumps.wikimedia.org or a mirror, politely and without starting over."""

import hashlib
import io
import os
import re
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import MaxRetryError

from dtopics import __version__, storage
from dtopics.cluster import OnStage
from dtopics.errors import DtopicsError, InputError, notice
from dtopics.wikipedia.dumps.files import DumpFile

#: Wikimedia has capped the connections from one address at 2 and at 3.
CONNECTIONS = 2
#: The tries that follow a failure, and the factor of the doubling waits between them.
RETRIES, BACKOFF_SECONDS = 6, 1.0

_WIKIMEDIA = "dumps.wikimedia.org"
_CHECKSUMS = {32: "md5", 40: "sha1", 64: "sha256"}  # by their number of digits
_CHUNK_BYTES = 2**18
_TIMEOUT_SECONDS = 60
_LONGEST_WAIT = 600
_PASSING = (408, 429, 500, 502, 503, 504)
_CUT = EOFError("the connection keeps ending early")


class Absent(InputError):
    """The site has no such file."""

    def __init__(self, url: str) -> None:
        super().__init__(
            f"{url} does not exist. Old dumps are removed after weeks or months: choose a newer "
            "`date`, or another `layout`."
        )
        self.url = url


class Refused(DtopicsError):
    """The site will not give a file, and asking again would not help."""


@dataclass
class Site:
    """A server of dumps."""

    url: str
    contact: str | None = None  #: for the User-Agent header
    _greeted: bool = field(default=False, init=False)
    _received: dict[str, int] = field(default_factory=dict, init=False)
    _stopped: threading.Event = field(default_factory=threading.Event, init=False)

    def __post_init__(self) -> None:
        if self.contact and not re.fullmatch(r"[ -'*-~]+", self.contact):
            raise InputError(
                f"`contact` {self.contact!r} cannot go in a header. Give an email or web address "
                "in plain ASCII, without parentheses."
            )

    def read(self, url: str) -> bytes:
        """A small file, or the page that lists a folder."""
        self._greet()
        self._copy(url, sink := io.BytesIO())
        return sink.getvalue()

    def size(self, url: str) -> int:
        self._greet()
        try:
            with self._request("HEAD", url) as response:
                length = response.headers.get("Content-Length", "")
        except requests.RequestException as error:
            raise _unreachable(url, error) from None
        if not length.isdecimal():
            raise Refused(f"The server gives no size for {url}. Name another with `dumps`.")
        return int(length)

    def download(
        self, files: Sequence[DumpFile], folder: str, progress: OnStage | None = None
    ) -> None:
        """Fetch files into `folder`. A file has its name only once it is verified."""
        if files:
            self._greet()
        pool = ThreadPoolExecutor(CONNECTIONS)
        try:
            pending = {pool.submit(self._fetch, file, folder) for file in files}
            while pending:
                finished, pending = wait(pending, 0.2, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if progress is not None:
                    received = sum(self._received.get(file.url, 0) for file in files)
                    progress("Downloading", received, sum(file.size for file in files))
        except BaseException:
            # For good: a thread that is still waiting on its socket must find it set.
            self._stopped.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _greet(self) -> None:
        """Before the first request, since one without a contact may get the address blocked."""
        if not (self.contact or self._greeted) and urlsplit(self.url).hostname == _WIKIMEDIA:
            notice(
                "Wikimedia wants a way to reach you in the User-Agent of each request, and may "
                "block those without one. Give `contact` with your email or web address."
            )
        self._greeted = True

    def _fetch(self, file: DumpFile, folder: str) -> None:
        fs, target = storage.filesystem(f"{folder}/{file.name}")
        # An object store cannot append, so its files are put together on this machine.
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "dtopics"
        partial = Path(folder if storage.is_local(folder) else cache, f"{file.name}.part")
        with storage.writing(partial):
            self._complete(file, partial)
        with storage.writing(f"{folder}/{file.name}"):
            if storage.is_local(folder):
                partial.replace(target)
            else:
                fs.put_file(str(partial), target)
                partial.unlink()

    def _complete(self, file: DumpFile, partial: Path) -> None:
        partial.parent.mkdir(parents=True, exist_ok=True)
        # The second pass starts from nothing, in case the fault lay in an earlier run's bytes.
        for _ in range(2):
            with partial.open("a+b") as sink:
                self._received[file.url] = sink.tell()
                if sink.tell() < file.size:
                    self._copy(file.url, sink, file.size)
                if _is_whole(sink, file):
                    return
            partial.unlink()
        raise DtopicsError(
            f"{file.url} does not match its published {'checksum' if file.stamp else 'size'}, "
            "on two downloads. Try again later, or name a mirror with `dumps`."
        )

    def _copy(self, url: str, sink: IO[bytes], size: int = 0) -> None:
        """Add the rest of a file to `sink`. A cut connection resumes for as long as it gains."""
        retry, furthest = self._retry(), sink.tell()
        try:
            while not self._extend(url, sink, size):
                retry = (self._retry() if sink.tell() > furthest else retry).increment(error=_CUT)
                furthest = max(furthest, sink.tell())
                retry.sleep()
        except (requests.RequestException, MaxRetryError) as error:
            raise _unreachable(url, error) from None

    def _extend(self, url: str, sink: IO[bytes], size: int) -> bool:
        """Make one request, and say whether it brought the end of the file."""
        response = self._request("GET", url, sink.tell())
        with response, suppress(requests.RequestException):
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                sink.truncate(sink.seek(0))
            for chunk in response.iter_content(_CHUNK_BYTES):
                if self._stopped.is_set():
                    raise CancelledError
                sink.write(chunk)
                self._received[url] = sink.tell()
                if 0 < size < sink.tell():
                    break
            return sink.tell() >= size
        return False

    def _request(self, method: str, url: str, start: int = 0) -> requests.Response:
        contact = f" ({self.contact})" if self.contact else ""
        agent = f"dtopics/{__version__}{contact} requests/{requests.__version__}"
        headers = {"User-Agent": agent, "Accept-Encoding": "identity"}
        headers |= {"Range": f"bytes={start}-"} if start else {}
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=self._retry()))
            response = session.request(
                method, url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS
            )
        if response.ok:
            return response
        response.close()
        if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise Absent(url)
        raise Refused(
            f"Cannot download {url}: the server answered {response.status_code}. Wikimedia turns "
            "away clients that it cannot contact, so give `contact` with your email address, or "
            "name a mirror with `dumps`."
        )

    def _retry(self) -> Retry:
        stopped = self._stopped

        class Stoppable(Retry):
            # Python cannot exit while a thread sleeps, and a server may ask for any wait.
            def sleep(self, response: Any = None) -> None:
                asked = 0 if response is None else _wait_asked(response.headers)
                if stopped.wait(min(max(self.get_backoff_time(), asked), _LONGEST_WAIT)):
                    raise CancelledError

        return Stoppable(RETRIES, backoff_factor=BACKOFF_SECONDS, status_forcelist=_PASSING)


def _wait_asked(headers: Mapping[str, str]) -> float:
    """Retry-After in seconds. A date is read by the server's clock, since ours may be wrong."""
    asked = headers.get("Retry-After", "").strip()
    with suppress(ValueError, OverflowError):
        if not (then := parsedate_tz(asked)):
            return int(asked)
        now = parsedate_tz(headers.get("Date", ""))
        return mktime_tz(then) - (mktime_tz(now) if now else time.time())
    return 0


def _is_whole(copy: IO[bytes], file: DumpFile) -> bool:
    if not (algorithm := _CHECKSUMS.get(len(file.stamp))):
        return copy.tell() == file.size
    copy.seek(0)
    return hashlib.file_digest(copy, algorithm).hexdigest() == file.stamp  # type: ignore


def _unreachable(url: str, error: Exception) -> DtopicsError:
    return DtopicsError(
        f"Cannot download {url}: {error}. Check the address and the network, then run the same "
        "command to go on from here."
    )
