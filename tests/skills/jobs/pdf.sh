#!/usr/bin/env bash
# Makes a form, fills its fields, fills it again by annotation, and renders the results.
inside python - <<'PYTHON'
from reportlab.pdfgen import canvas

form = canvas.Canvas("form.pdf", pagesize=(612, 792))
form.drawString(43, 720, "Last name")
form.acroForm.textfield(name="last_name", x=120, y=710, width=200, height=20)
form.save()
PYTHON
python "$S/scripts/check_fillable_fields.py" form.pdf
python "$S/scripts/extract_form_field_info.py" form.pdf fields.json
echo '[{"field_id": "last_name", "description": "Name", "page": 1, "value": "Lovelace"}]' >values.json
python "$S/scripts/fill_fillable_fields.py" form.pdf values.json filled.pdf
inside python -c 'import pypdf; print(pypdf.PdfReader("filled.pdf").get_form_text_fields())'

python "$S/scripts/extract_form_structure.py" form.pdf structure.json
cat >boxes.json <<'JSON'
{"pages": [{"page_number": 1, "pdf_width": 612, "pdf_height": 792}],
 "form_fields": [{"page_number": 1, "description": "Name", "field_label": "Last name", "label_bounding_box": [43, 63, 100, 73],
                  "entry_bounding_box": [120, 62, 320, 82], "entry_text": {"text": "Lovelace", "font_size": 10}}]}
JSON
python "$S/scripts/check_bounding_boxes.py" boxes.json
python "$S/scripts/fill_pdf_form_with_annotations.py" form.pdf boxes.json annotated.pdf
mkdir pages
python "$S/scripts/convert_pdf_to_images.py" annotated.pdf pages
python "$S/scripts/create_validation_image.py" 1 boxes.json pages/page_1.png checked.png
pictures pages/page_1.png checked.png
