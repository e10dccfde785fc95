"""Files and folders on any fsspec URL, which appear whole or not at all."""

from dtopics.storage.drafts import Draft, amend, locked, remove_folder
from dtopics.storage.files import (
    new_file,
    new_files,
    refuse_existing,
    to_parquet,
    write_bytes,
    write_json,
    write_parquet,
    writing,
)
from dtopics.storage.folders import Folder, MemoryFolder, open_folder, unchanged
from dtopics.storage.links import follow_link, link_to
from dtopics.storage.locks import Lock, probe_file
from dtopics.storage.manifests import MANIFEST, read_manifest
from dtopics.storage.migration import FORMAT_VERSION, refuse_newer
from dtopics.storage.paths import (
    Path,
    exists,
    file_hash,
    filesystem,
    is_file,
    is_folder,
    is_local,
    locate,
    names_in,
    open_file,
    read_json,
    remove,
)
