"""Self-contained pages on which to check annotations: one per note, and an index."""

from medrel.outputs.review.pages import inline_html, write_review

__all__ = ["inline_html", "write_review"]
