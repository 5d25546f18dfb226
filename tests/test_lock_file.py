"""A clone builds no package from source but the few small ones that have no wheel."""

import tomllib

import pytest
from packaging.markers import Marker
from packaging.tags import compatible_tags, cpython_tags, mac_platforms
from packaging.utils import parse_wheel_filename
from support.paths import ROOT

SOURCE_ONLY_PACKAGES = {"designpriors", "connection-pool", "immutables"}
DEFAULT_MARKER = "python_full_version >= '3'"
PLATFORMS = {
    "linux": ["manylinux2014_x86_64", *(f"manylinux_2_{glibc}_x86_64" for glibc in range(5, 29))],
    "darwin": list(mac_platforms((14, 0), "arm64")),
    "win32": ["win_amd64"],
}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_locked_packages_have_wheels(platform):
    python = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
    major, minor = map(int, python.split("."))
    supported_tags = {
        *cpython_tags((major, minor), [f"cp{major}{minor}"], PLATFORMS[platform]),
        *compatible_tags((major, minor), platforms=PLATFORMS[platform]),
    }
    environment = {"python_full_version": f"{python}.0", "sys_platform": platform}
    packages_without_wheel = {
        package["name"]
        for package in tomllib.loads((ROOT / "uv.lock").read_text(encoding="utf-8"))["package"]
        if any(Marker(marker).evaluate(environment) for marker in package.get("resolution-markers", [DEFAULT_MARKER]))
        and not any(
            supported_tags & parse_wheel_filename(wheel["url"].rpartition("/")[2])[3]
            for wheel in package.get("wheels", [])
        )
    }
    assert packages_without_wheel <= SOURCE_ONLY_PACKAGES
