#!/usr/bin/env bash
# Makes a sheet with formulas, has LibreOffice work them out, and reads it back.
inside python - <<'PYTHON'
from openpyxl import Workbook

book = Workbook()
for row in [["Item", "Cost"], ["Tea", 3], ["Cake", 4], ["Sum", "=SUM(B2:B3)"]]:
    book.active.append(row)
book.save("costs.xlsx")
PYTHON
python "$S/scripts/recalc.py" costs.xlsx 90
inside python -c 'import pandas; costs = pandas.read_excel("costs.xlsx"); print(costs); assert costs.Cost[2] == 7'
