#!/usr/bin/env bash
# Makes a document, edits it with a tracked change and a comment, accepts the change, and renders it.
cat >make.js <<'JS'
const { Document, Packer, Paragraph } = require("docx");
const document = new Document({ sections: [{ children: [new Paragraph("The term is 30 days.")] }] });
Packer.toBuffer(document).then((buffer) => require("fs").writeFileSync("contract.docx", buffer));
JS
inside node make.js
python "$S/scripts/office/validate.py" contract.docx
python "$S/scripts/office/unpack.py" contract.docx unpacked/
python "$S/scripts/comment.py" unpacked/ 0 "Is that enough?" | sed -n 1p | cut -d'(' -f1
added='<w:ins w:id="1" w:author="Claude" w:date="2026-01-01T00:00:00Z"><w:r><w:t>It renews.</w:t></w:r></w:ins>'
sed -i "s|</w:p>|$added</w:p>|" unpacked/word/document.xml
python "$S/scripts/office/pack.py" unpacked/ edited.docx --original contract.docx
python "$S/scripts/accept_changes.py" edited.docx accepted.docx
pandoc --track-changes=reject accepted.docx -t plain | grep 'It renews'
python "$S/scripts/office/soffice.py" --headless --convert-to pdf accepted.docx >/dev/null
pdftotext accepted.pdf -
