#!/usr/bin/env bash
# Makes a deck with an icon, adds a slide to it, reads it back, and draws its thumbnails.
cat >make.js <<'JS'
const icon = require("react-dom/server").renderToStaticMarkup(require("react").createElement(require("react-icons/fa").FaCheckCircle));
require("sharp")(Buffer.from(icon)).png().toBuffer().then((png) => {
  const deck = new (require("pptxgenjs"))();
  deck.addSlide().addText("Results", { x: 1, y: 1 }).addImage({ data: "image/png;base64," + png.toString("base64"), x: 1, y: 2 });
  return deck.writeFile({ fileName: "deck.pptx" });
});
JS
inside node make.js
python "$S/scripts/office/unpack.py" deck.pptx unpacked/
entry=$(python "$S/scripts/add_slide.py" unpacked/ slide1.xml | grep --only-matching '<p:sldId .*/>')
sed -i "s|</p:sldIdLst>|$entry&|" unpacked/ppt/presentation.xml
sed -i 's/Results/Outlook/' unpacked/ppt/slides/slide2.xml
python "$S/scripts/clean.py" unpacked/
python "$S/scripts/office/pack.py" unpacked/ output.pptx --original deck.pptx
inside python -m markitdown output.pptx
python "$S/scripts/thumbnail.py" output.pptx
pictures thumbnails.jpg
