"""Writing annotated notes: tables, standards and review pages."""
