"""Fetching dumps from dumps.wikimedia.org or a mirror, politely and without starting over."""

import hashlib
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import IO, TypeVar
from urllib.parse import urlsplit

import platformdirs
import requests
import tenacity
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from dtopics import __version__, storage
from dtopics.cluster import OnStage
from dtopics.errors import DtopicsError, InputError, notice
from dtopics.wikipedia.dumps.files import DumpFile

T = TypeVar("T")

#: Wikimedia has capped the connections from one address at 2 and at 3.
CONNECTIONS = 2
#: So many failures in a row end a download.
ATTEMPTS = 7

_WIKIMEDIA = "dumps.wikimedia.org"
_CHECKSUMS = {32: "md5", 40: "sha1", 64: "sha256"}  # by their number of digits
_CHUNK_BYTES = 2**18
_TIMEOUT_SECONDS = 60
_LONGEST_WAIT_SECONDS = 600
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_BACKOFF = tenacity.wait_chain(tenacity.wait_none(), tenacity.wait_exponential())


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
    _reminded: bool = field(default=False, init=False)
    _received: dict[str, int] = field(default_factory=dict, init=False)
    _stopped: threading.Event = field(default_factory=threading.Event, init=False)

    def __post_init__(self) -> None:
        if self.contact and not re.fullmatch(r"[ -'*-~]+", self.contact):
            raise InputError(
                f"`contact` {self.contact!r} cannot go in a header. Give an email or web address "
                "in plain ASCII, without parentheses."
            )

    def __str__(self) -> str:
        return self.url

    def read(self, url: str) -> bytes:
        """A small file, or the page that lists a folder."""
        self._remind_of_contact()
        return self._retried(url, lambda: self._request("GET", url).content)

    def size(self, url: str) -> int:
        self._remind_of_contact()
        with self._retried(url, partial(self._request, "HEAD", url)) as response:
            length = response.headers.get("Content-Length", "")
        if not length.isdecimal():
            raise Refused(f"The server gives no size for {url}. Name another with `dumps`.")
        return int(length)

    def download(
        self, files: Sequence[DumpFile], folder: str, progress: OnStage | None = None
    ) -> None:
        """Fetch files into `folder`. A file has its name only once it is verified."""
        if files:
            self._remind_of_contact()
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
            # It is never cleared, since a thread that waits on its socket may look much later.
            self._stopped.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _remind_of_contact(self) -> None:
        """Before the first request, since one without a contact may get the address blocked."""
        if not (self.contact or self._reminded) and urlsplit(self.url).hostname == _WIKIMEDIA:
            notice(
                "Wikimedia wants a way to reach you in the User-Agent of each request, and may "
                "block those without one. Give `contact` with your email or web address."
            )
        self._reminded = True

    def _fetch(self, file: DumpFile, folder: str) -> None:
        fs, target = storage.filesystem(f"{folder}/{file.name}")
        # An object store cannot append, so its files are put together on this machine.
        local = folder if storage.is_local(folder) else platformdirs.user_cache_dir("dtopics")
        part = Path(local, f"{file.name}.part")
        with storage.writing(part):
            self._complete(file, part)
        with storage.writing(f"{folder}/{file.name}"):
            if storage.is_local(folder):
                part.replace(target)
            else:
                fs.put_file(str(part), target)
                part.unlink()

    def _complete(self, file: DumpFile, part: Path) -> None:
        part.parent.mkdir(parents=True, exist_ok=True)
        # The second pass starts from nothing, in case an earlier run's bytes were the wrong ones.
        for _ in range(2):
            with part.open("a+b") as sink:
                self._received[file.url] = sink.tell()
                while (have := sink.tell()) < file.size:
                    self._retried(file.url, partial(self._extend, file, sink, have))
                if _is_whole(sink, file):
                    return
            part.unlink()
        raise DtopicsError(
            f"{file.url} does not match its published {'checksum' if file.stamp else 'size'}, "
            "on two downloads. Try again later, or name a mirror with `dumps`."
        )

    def _extend(self, file: DumpFile, sink: IO[bytes], have: int) -> None:
        """Ask for the rest of a file. A cut connection is a failure only if it added nothing."""
        response = self._request("GET", file.url, sink.tell())
        with response, suppress(requests.RequestException):
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                sink.truncate(sink.seek(0))
            for chunk in response.iter_content(_CHUNK_BYTES):
                if self._stopped.is_set():
                    raise CancelledError
                sink.write(chunk)
                self._received[file.url] = sink.tell()
                if sink.tell() > file.size:
                    break
        if sink.tell() <= have:
            raise requests.ConnectionError("the connection keeps ending early")

    def _request(self, method: str, url: str, start: int = 0) -> requests.Response:
        contact = f" ({self.contact})" if self.contact else ""
        agent = f"dtopics/{__version__}{contact} requests/{requests.__version__}"
        headers = {"User-Agent": agent, "Accept-Encoding": "identity"}
        headers |= {"Range": f"bytes={start}-"} if start else {}
        response = requests.request(
            method, url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS
        )
        if response.ok:
            return response
        response.close()
        if response.status_code in _TRANSIENT_STATUSES:
            response.raise_for_status()
        if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise Absent(url)
        raise Refused(
            f"Cannot download {url}: the server answered {response.status_code}. Wikimedia turns "
            "away clients that it cannot contact, so give `contact` with your email address, or "
            "name a mirror with `dumps`."
        )

    def _retried(self, url: str, request: Callable[[], T]) -> T:
        retrying = tenacity.Retrying(
            # An address that cannot be parsed is a ValueError too.
            retry=tenacity.retry_if_exception_type(requests.RequestException)
            & tenacity.retry_if_not_exception_type(ValueError),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=_seconds_to_wait,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(request)
        except requests.RequestException as error:
            raise DtopicsError(
                f"Cannot download {url}: {error}. Check the address and the network, then run the "
                "same command to go on from here."
            ) from None

    def _sleep(self, seconds: float) -> None:
        """A stop ends the wait, since Python cannot exit while a thread sleeps."""
        if self._stopped.wait(seconds):
            raise CancelledError


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    """The backoff, or longer if the server's Retry-After header asks for that."""
    asked, error = 0.0, state.outcome and state.outcome.exception()
    if isinstance(error, requests.HTTPError) and error.response is not None:
        with suppress(InvalidHeader, ValueError, OverflowError):
            asked = Retry().parse_retry_after(error.response.headers.get("Retry-After", "0"))
    return min(max(_BACKOFF(state), asked), _LONGEST_WAIT_SECONDS)


def _is_whole(copy: IO[bytes], file: DumpFile) -> bool:
    if not (algorithm := _CHECKSUMS.get(len(file.stamp))):
        return copy.tell() == file.size
    copy.seek(0)
    return hashlib.file_digest(copy, algorithm).hexdigest() == file.stamp  # type: ignore
