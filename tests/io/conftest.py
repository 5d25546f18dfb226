import pytest

from designpriors.io.reading import read_file


@pytest.fixture
def read_content(tmp_path):
    """A function that writes text or bytes to a file, reads it with the given settings, and checks every column."""

    def read_content(content, file_name="data.csv", **settings):
        path = tmp_path / file_name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        file = read_file(path, settings)
        file.check_columns(list(file.table))
        return file

    return read_content
