// Small helpers. Text only ever enters the page as text nodes, so no name can become markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
export const rough = (value) => significant.format(value);

export function legendRow(text, style) {
  const mark = element("i");
  Object.assign(mark.style, style);
  return element("div", {}, mark, text);
}

/** The point in the district that is chosen on each area's flow map. */
export const chosenPlaces = new Map();

const fetched = new Map();
const REMEMBERED = 24;

/** The body at an address, as "json" or as "floats". The latest few are kept. */
export function load(address, kind) {
  if (!fetched.has(address)) {
    const body = fetch(address).then(async (reply) => {
      if (!reply.ok) throw new Error((await reply.json()).error);
      return kind === "json" ? reply.json() : new Float32Array(await reply.arrayBuffer());
    });
    body.catch(() => fetched.delete(address));
    fetched.set(address, body);
    if (fetched.size > REMEMBERED) fetched.delete(fetched.keys().next().value);
  }
  return fetched.get(address);
}
