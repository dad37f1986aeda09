// The catalogue's cities, sized by population. A city is drawn once it stands clear of every larger one.
import { legendRow, load, rough } from "./common.js";
import * as deck from "./vendor/deck.gl/deck.js";

const FILL = [11, 106, 162];
const SLACK = 3.5; // pixels around a dot that still count as on it
const BIN = 40; // pixels; more than any two dots' radii
const STEPS = [0, -1, 1]; // to the bins around one
const IDLE_MS = 600; // after the map has been drawn
const radius = (population, zoom) => Math.min((1 + Math.sqrt(population) / 750) * 1.25 ** (Math.min(zoom, 7) - 1), 17);

/** The cities, largest first, that stand clear at a viewport's zoom, each with its place in pixels of the whole world. */
function separated(cities, viewport, zoom) {
  const [bins, kept] = [new Map(), []];
  for (const city of cities) {
    const [x, y] = (city.flat ??= viewport.projectFlat(city.position)).map((unit) => unit * 2 ** zoom);
    const [column, row] = [Math.floor(x / BIN), Math.floor(y / BIN)];
    const touches = (other) => (other.x - x) ** 2 + (other.y - y) ** 2 < (other.radius + SLACK + 1) ** 2;
    if (STEPS.some((east) => STEPS.some((north) => bins.get((column + east) * 1e6 + row + north)?.some(touches)))) continue;
    const dot = { ...city, x, y, radius: radius(city.population, zoom) };
    bins.set(column * 1e6 + row, [...(bins.get(column * 1e6 + row) ?? []), dot]);
    kept.push(dot);
  }
  return kept;
}

/** Unseen shapes of the kinds that a city's map has. Compiling their shaders can take a second, best spent before the click. */
function rehearsal() {
  const unseen = { data: [[[0, 0], [1, 0], [1, 1], [0, 0]]], getFillColor: [0, 0, 0, 0], getLineColor: [0, 0, 0, 0] };
  return new deck.PolygonLayer({ id: "rehearsal", ...unseen, getPolygon: (ring) => ring });
}

export async function world(scene) {
  const { cities, countries } = await load(`${scene.api}/world`, "json");
  const wanted = scene.ids && new Set(scene.ids);
  const all = cities.filter(([id]) => wanted?.has(id) ?? true).map(([id, name, code, lon, lat, population, partOf]) => ({ id, name, code, position: [lon, lat], population, partOf }));
  all.sort((one, other) => (other.id === scene.found) - (one.id === scene.found));
  const byZoom = new Map();
  const dots = (viewport) => {
    const zoom = Math.floor(viewport.zoom * 6) / 6;
    if (!byZoom.has(zoom)) byZoom.set(zoom, separated(all, viewport, zoom));
    return byZoom.get(zoom);
  };
  const mark = (size) => ({ width: `${2 * size}px`, height: `${2 * size}px`, margin: `2px ${Math.max(9 - size, 0)}px`, borderRadius: "50%", background: `rgb(${FILL})` });
  let isIdle, waiting;
  const drawing = {
    legend: ({ zoom }) => [2e7, 5e6, 5e5].map((population) => legendRow(rough(population), mark(radius(population, zoom)))),
    layers: (viewport) => [
      new deck.ScatterplotLayer({
        id: "cities", data: dots(viewport), radiusUnits: "pixels", lineWidthUnits: "pixels", stroked: true, getLineWidth: 0.5, getLineColor: [255, 255, 255],
        getPosition: (dot) => dot.position, getRadius: (dot) => dot.radius, getFillColor: (dot) => (dot.id === scene.found ? [230, 159, 0] : [...FILL, 190]),
      }),
      isIdle && rehearsal(),
    ],
    names: (viewport) => dots(viewport).map((dot) => [dot.name, dot.position, dot.radius]),
    /** The largest city under a pointer. */
    find({ x, y }, viewport) {
      const [east, north] = viewport.projectFlat(viewport.unproject([x, y]));
      return dots(viewport).find((dot) => Math.hypot(dot.flat[0] - east, dot.flat[1] - north) * 2 ** viewport.zoom <= dot.radius + SLACK);
    },
    describe: ({ object: { name, code, population, partOf } }) =>
      `${name}\n${partOf ? `Part of ${partOf}, ` : ""}${countries[code]}\nAbout ${rough(population)} people (estimated)\nClick to open`,
    drawn: () => (waiting ??= setTimeout(() => (isIdle = true) && drawing.changed(), IDLE_MS)),
    pick: (info) => info.object?.id,
  };
  return drawing;
}
