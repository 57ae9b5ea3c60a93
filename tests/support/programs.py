"""Finds the real programs that tests run against."""

import os
import shutil

import pytest


def find(name):
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")


def require(name):
    """The program's path."""
    return find(name) or cannot_run(f"{name} is not installed")


def cannot_run(reason):
    """Skips the test, except in CI, where it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
