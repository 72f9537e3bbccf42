"""The workbook file format: formulas and addresses, saved workbooks, calculating and writing."""
