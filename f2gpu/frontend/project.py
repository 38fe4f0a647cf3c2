"""The front end's entry: source files in, a `Program` out."""

from pathlib import Path

from f2gpu.frontend.options import SourceOptions
from f2gpu.frontend.reading import read_source
from f2gpu.frontend.scopes import SourceFile
from f2gpu.frontend.splitting import split_statements
from f2gpu.frontend.structure import build_structure
from f2gpu.ir.diagnostics import Diagnostics


class Project:
    def __init__(self, options: SourceOptions, diagnostics: Diagnostics) -> None:
        self.options = options
        self.diagnostics = diagnostics

    def add(
        self, path: Path, text: str | bytes | None = None, options: SourceOptions | None = None
    ) -> SourceFile:
        file = read_source(path, text, options or self.options)
        file.statements = split_statements(file)
        build_structure(file)
        return file
