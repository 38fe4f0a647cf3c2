"""Where regions stand in their file."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

from f2gpu.frontend.scopes import Item
from f2gpu.frontend.statement import SourceStatement
from f2gpu.ir.statements import Region

if TYPE_CHECKING:
    from f2gpu.frontend.project import Project


@dataclass(eq=False)
class RegionSite:
    """`last` may also end a host DO that shares its label."""

    first: SourceStatement
    last: SourceStatement
    items: tuple[Item, ...]  # directive lines included
    region: Region


def region_name(project: Project, first: SourceStatement) -> str:
    """Macros, semicolons and included files can put several regions on one line number."""
    if first not in project.region_names:
        stem = re.sub(r"[^a-z0-9]+", "_", f"{first.scope.key}_{first.span.line}")
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in project.taken_names)
        project.region_names[first] = name
        project.taken_names.add(name)
    return project.region_names[first]
