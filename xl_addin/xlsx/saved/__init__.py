"""A workbook that someone else saved: reading its parts, and editing them as text."""
