"""A reviewer's copy of a workbook, which needs no add-in, and the check of such a copy."""

from xl_addin.freeze.reviewer_copy import Frozen, freeze_workbook
from xl_addin.freeze.verify import Verification, verify_workbook

__all__ = ["Frozen", "Verification", "freeze_workbook", "verify_workbook"]
