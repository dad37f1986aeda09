// Save a map as a PNG, with its names, legend, scale and credits where they stand on the screen.
import { element } from "./common.js";

const SHARPNESS = 2;
const HEADING = 34; // pixels

/** Paint an element's box and words, and then its children's. */
function paint(pen, node) {
  const [style, box] = [getComputedStyle(node), node.getBoundingClientRect()];
  if (!box.width) return;
  pen.beginPath();
  pen.roundRect(box.x, box.y, box.width, box.height, style.borderRadius.endsWith("%") ? box.width / 2 : parseFloat(style.borderRadius));
  Object.assign(pen, { fillStyle: style.backgroundColor, strokeStyle: style.borderBottomColor, lineWidth: parseFloat(style.borderBottomWidth) || 1 });
  pen.fill();
  if (parseFloat(style.borderBottomWidth)) pen.stroke();
  for (const child of node.childNodes) {
    if (child.nodeType !== Node.TEXT_NODE) paint(pen, child);
    for (const word of child.nodeType === Node.TEXT_NODE ? child.data.matchAll(/\S+/g) : []) {
      const range = new Range();
      range.setStart(child, word.index);
      range.setEnd(child, word.index + word[0].length);
      const { x, y, height } = range.getBoundingClientRect();
      Object.assign(pen, { font: style.font, fillStyle: style.color, textBaseline: "middle" });
      pen.fillText(word[0], x, y + height / 2 + 1);
    }
  }
}

export function savePicture(frame, parts, title) {
  const box = frame.getBoundingClientRect();
  const picture = element("canvas", { width: SHARPNESS * box.width, height: SHARPNESS * (box.height + HEADING) });
  const pen = picture.getContext("2d");
  pen.scale(SHARPNESS, SHARPNESS);
  pen.translate(-box.x, HEADING - box.y);
  pen.fillStyle = getComputedStyle(frame).backgroundColor;
  pen.fillRect(box.x, box.y, box.width, box.height);
  pen.drawImage(frame.querySelector("canvas"), box.x, box.y, box.width, box.height);
  for (const part of parts) paint(pen, part);
  pen.fillStyle = "#fff";
  pen.fillRect(box.x, box.y - HEADING, box.width, HEADING);
  Object.assign(pen, { font: `bold 16px ${getComputedStyle(frame).fontFamily}`, fillStyle: "#1d2733", textBaseline: "middle" });
  pen.fillText(`${title} · synthetic, from WorldMove`, box.x + 10, box.y - HEADING / 2, box.width - 20);
  picture.toBlob((blob) => {
    const link = element("a", { href: URL.createObjectURL(blob), download: `${title.replace(/[^\p{L}\p{N}]+/gu, "-")}.png` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  });
}
