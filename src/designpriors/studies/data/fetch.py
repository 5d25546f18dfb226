"""Obtain a data file from the results directory, from $DESIGNPRIORS_DATA or from its URL, in that order."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

lazy import pooch
lazy import requests

from designpriors.errors import InputError
from designpriors.studies.data.receipts import Receipt, compute_checksum

DATA_VARIABLE = "DESIGNPRIORS_DATA"


class DownloadError(InputError):
    """A download failed. Unlike an incorrect file on disk, this need not stop a run."""


@dataclass(frozen=True)
class Source:
    """A downloadable data file with its expected checksum."""

    name: str
    target: Path
    """The destination. It is in the results directory, which jobs on other machines can read."""
    url: str
    sha256: str

    def obtain(self, retries: int, timeout: float) -> None:
        """Copy or download the file to `target` unless it exists, and verify its checksum."""
        if self.target.exists():
            return self._verify_checksum(self.target, self.target)
        self.target.parent.mkdir(parents=True, exist_ok=True)
        partial_path = self.target.with_name(f".{self.target.name}.partial")
        try:
            # pooch creates files that only their owner can read. A copy has the usual permissions.
            with tempfile.TemporaryDirectory() as directory:
                origin = self._find_local_copy() or self._download(directory, retries, timeout)
                self._verify_checksum(shutil.copyfile(origin, partial_path), origin)
            partial_path.replace(self.target)
        finally:
            partial_path.unlink(missing_ok=True)

    def get_download_error(self, retries: int, timeout: float) -> str | None:
        """Download the file unless it is available locally. Return the reason and the remedy if that fails."""
        try:
            if not (self.target.exists() or self._find_local_copy()):
                self.obtain(retries, timeout)
        except DownloadError as error:
            return str(error)
        except InputError:
            pass  # The download rule finds the same incorrect checksum, and fails the run.
        return None

    def _find_local_copy(self) -> Path | None:
        directory = os.environ.get(DATA_VARIABLE)
        if directory and Path(directory, self.target.name).is_file():
            return Path(directory, self.target.name)
        return None

    def _download(self, directory: str, retries: int, timeout: float) -> Path:
        file = self.target.name
        registry = pooch.Pooch(Path(directory), "", {file: self.sha256}, {file: self.url}, retry_if_failed=retries)
        try:
            return Path(registry.fetch(file, downloader=pooch.HTTPDownloader(timeout=timeout, chunk_size=1 << 16)))
        except requests.HTTPError as error:
            reason = f"the server answered with status {error.response.status_code}"
        except requests.Timeout:
            reason = "no answer in time"
        except requests.exceptions.ChunkedEncodingError:
            reason = "the transfer was cut off"
        except requests.RequestException:
            reason = "no connection"
        except ValueError:
            reason = "the response has another SHA-256 checksum, and may be a proxy's page"
        raise DownloadError(
            f"The {self.name} data could not be downloaded ({reason}). The next run tries again. Or get {self.url} "
            f"and save it as {self.target}, or in a directory that {DATA_VARIABLE} names."
        )

    def _verify_checksum(self, path: Path, origin: Path) -> None:
        if (checksum := compute_checksum(path)) != self.sha256:
            raise InputError(
                f"The file {origin} has the SHA-256 checksum {checksum}, but the {self.name} data have {self.sha256}. "
                f"Save an unchanged copy of {self.url} as {self.target}."
            )


def fetch_source(
    *,
    receipt: Path,
    source: str,
    file: str,
    sha256: str,
    revision: int,
    urls: dict[str, str],
    retries: int,
    timeout: float,
) -> None:
    """Obtain `file` for the catalogue's entry `source`, and write its `receipt`."""
    Source(source, Path(file), urls[source], sha256).obtain(retries, timeout)
    Receipt(source, file, sha256, revision).write(receipt)
