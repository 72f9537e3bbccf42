"""Users' tables in; templates, reports and figures out."""
