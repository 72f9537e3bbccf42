"""Writes every template into the folder that is named."""

import sys
from pathlib import Path

from xl_addin.workbooks.builders import TEMPLATES
from xl_addin.workbooks.builders.reports import build_report
from xl_addin.xlsx.saving import save

if __name__ == "__main__":
    (folder,) = sys.argv[1:]
    save(
        {
            Path(folder, f"{name}.xlsx"): build_report(template, template.example, live=True).content
            for name, template in TEMPLATES.items()
        }
    )
