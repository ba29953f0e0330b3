"""Label Studio: tasks to import, with a labelling config, and its JSON export.

A region is one stretch of text, so a discontinuous mention is several, joined by `SAME_MENTION`.
"""

from medrel.formats.label_studio.reading import read, stamps
from medrel.formats.label_studio.writing import write

__all__ = ["read", "stamps", "write"]
