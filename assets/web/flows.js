// Flows as half arrows, so that both directions of a pair lie side by side, between places that split as the map zooms.
import { chosenPlaces, legendRow, load, rough } from "./common.js";
import { flowPanel } from "./flow-panel.js";
import * as deck from "./vendor/deck.gl/deck.js";

const WIDEST = 11; // pixels
const APART = 44; // pixels that a place's width must come to
const PIXELS_A_FLOW = 5500;
const [PALE, DARK, INWARD, OUTWARD, JOBS] = [[125, 180, 215], [8, 58, 107], [0, 114, 178], [213, 94, 0], [240, 170, 30]];

/** The corners, in degrees, of an arrow between two circles. It keeps to the right of the line between them. */
export function arrow(viewport, from, to, width, gaps) {
  const [[x0, y0], [x1, y1]] = [from, to].map((position) => viewport.projectFlat(position));
  const pixel = 2 ** -viewport.zoom;
  const length = Math.hypot(x1 - x0, y1 - y0) / pixel || 1;
  const [east, north] = [(x1 - x0) / length, (y1 - y0) / length];
  const [start, end] = [Math.min(gaps[0], length * 0.2), length - Math.min(gaps[1], length * 0.3)];
  const neck = end - Math.min(6 + 1.5 * width, (end - start) * 0.6);
  const corners = [[start, 0], [end, 0], [neck, 1.5 * width + 3], [neck, width], [start, width]];
  return corners.map(([along, aside]) => viewport.unprojectFlat([x0 + east * along + north * (aside + 0.3), y0 + north * along - east * (aside + 0.3)]));
}

/** A bearing from another place says little, unless it is one of the busiest. */
export const isWorthAName = (place, rank) => place && (rank < 8 || !/^\d+ km /.test(place.name));

function holds(ring, [x, y]) {
  const crossings = ring.slice(1).filter(([x1, y1], at) => y1 > y !== ring[at][1] > y && x < x1 + ((y - y1) * (ring[at][0] - x1)) / (ring[at][1] - y1));
  return crossings.length % 2 === 1;
}

/** One zoom's places, busiest first, and flows, largest first. */
function levelOf({ names, columns, rings, owners, flows, top }) {
  const places = names.map((name, at) => ({ name, position: [columns.lon[at], columns.lat[at]], ...Object.fromEntries(Object.entries(columns).map(([key, values]) => [key, values[at]])) }));
  const most = Math.max(...places.flatMap((place) => [place.jobs, place.workers]), 1e-9);
  return {
    top, most,
    flows: flows.map(([origin, destination, volume]) => ({ from: places[origin], to: places[destination], volume })),
    areas: rings.map((ring, at) => ({ ring, place: places[owners[at]] })),
    places: places.toSorted((one, other) => 2 * (other.jobs - one.jobs) + other.workers - one.workers),
  };
}

export async function flows(scene) {
  let level, wanted;
  const size = (count) => Math.min(17, innerWidth / 35) * Math.sqrt(count / level.most);
  const radius = (place) => Math.max(size(place.jobs), size(place.workers), 2);
  const width = (volume) => 0.7 + (WIDEST * volume) / level.top;
  const shade = (volume) => PALE.map((pale, at) => pale + (DARK[at] - pale) * (volume / level.top) ** 0.6);
  const placeAt = (point) => point && (level.places.find(({ position }) => `${position}` === `${point}`) ?? level.areas.findLast(({ ring }) => holds(ring, point))?.place);
  const chosen = () => (scene.panel && level ? placeAt(chosenPlaces.get(scene.place)) : undefined);

  /** Fetch the places that suit a zoom, unless they are here or on their way. */
  function follow(viewport) {
    const pixelsAKm = 1000 / viewport.metersPerPixel;
    const [, source] = scene.levels.find(([km]) => km * pixelsAKm >= APART) ?? scene.levels.at(-1);
    if (source === wanted) return;
    wanted = source;
    drawing.loading = true;
    Promise.resolve(typeof source === "string" ? load(source, "json") : source).then((data) => {
      if (source !== wanted) return;
      [level, drawing.loading] = [levelOf(data), false];
      drawing.changed();
    }, drawing.failed);
  }

  function inView(viewport, margin = 0) {
    const [west, south, east, north] = viewport.getBounds();
    const [wide, high] = [margin * (east - west), margin * (north - south)];
    return ({ position: [lon, lat] }) => lon > west - wide && lon < east + wide && lat > south - high && lat < north + high;
  }

  function shown(viewport) {
    const [place, near] = [chosen(), inView(viewport, 0.15)];
    if (place) return ["from", "to"].flatMap((end) => level.flows.filter((flow) => flow[end] === place).slice(0, 25)).sort((one, other) => other.volume - one.volume);
    return level.flows.filter(({ from, to }) => near(from) && near(to)).slice(0, (viewport.width * viewport.height) / PIXELS_A_FLOW);
  }

  function choose(place) {
    chosenPlaces.set(scene.place, place?.position);
    drawing.changed();
  }

  const drawing = {
    legend() {
      if (!level) return [];
      const bar = (volume, tint) => ({ height: `${width(volume)}px`, background: `rgb(${tint})` });
      const disc = (style) => ({ width: "12px", height: "12px", margin: "0 3px", boxSizing: "border-box", borderRadius: "50%", ...style });
      const volumes = level.flows.length ? [level.top, level.top / 3, level.top / 10] : [];
      return [
        ...volumes.map((volume) => legendRow(rough(volume), bar(volume, chosen() ? [110, 120, 130] : shade(volume)))),
        ...(chosen() ? [legendRow("Coming in", bar(level.top / 3, INWARD)), legendRow("Going out", bar(level.top / 3, OUTWARD))] : []),
        legendRow("Jobs there", disc({ background: `rgb(${JOBS})` })),
        legendRow("Workers who live there", disc({ border: "1.5px solid #33404e" })),
      ];
    },
    layers(viewport) {
      follow(viewport);
      if (!level) return [];
      const place = chosen();
      const colour = ({ to, volume }) => [...(place ? (to === place ? INWARD : OUTWARD) : shade(volume)), 160 + 95 * Math.sqrt(volume / level.top)];
      const circles = { data: level.places, pickable: true, radiusUnits: "pixels", lineWidthUnits: "pixels", getPosition: (some) => some.position };
      const outlines = { getPolygon: (area) => area.ring, lineWidthUnits: "pixels" };
      return [
        new deck.PolygonLayer({ id: "areas", data: level.areas, ...outlines, pickable: true, getFillColor: [0, 0, 0, 0], getLineColor: [120, 130, 140, 35], getLineWidth: 1 }),
        new deck.PolygonLayer({ id: "chosen", data: level.areas.filter((area) => area.place === place), ...outlines, getFillColor: [...JOBS, 55], getLineColor: [150, 100, 0], getLineWidth: 2 }),
        new deck.SolidPolygonLayer({
          id: "arrows", data: shown(viewport).reverse(), pickable: true, getFillColor: colour,
          getPolygon: ({ from, to, volume }) => arrow(viewport, from.position, to.position, width(volume), [radius(from), radius(to)]),
        }),
        new deck.ScatterplotLayer({ id: "jobs", ...circles, getRadius: (some) => size(some.jobs), getFillColor: [...JOBS, 235] }),
        new deck.ScatterplotLayer({ id: "workers", ...circles, getRadius: (some) => size(some.workers), stroked: true, getFillColor: [0, 0, 0, 0], getLineWidth: 1.1, getLineColor: [51, 64, 78] }),
      ];
    },
    names: () => [...new Set([chosen(), ...(level?.places ?? [])])].filter(isWorthAName).map((place) => [place.name, place.position, radius(place)]),
    panel: (viewport) => (scene.panel && level ? flowPanel(scene, level, chosen(), inView(viewport), choose) : []),
    describe({ object: thing }) {
      if (thing.from) return `${thing.from.name} → ${thing.to.name}\n${scene.unit}: ${rough(thing.volume)}`;
      const { name, residents, workers, jobs } = thing.place ?? thing;
      return `${name}\nJobs: ${rough(jobs)}\nResidents: ${rough(residents)}, of whom ${rough(workers)} work`;
    },
    pick({ object: thing, coordinate }) {
      if (!scene.panel || !level) return;
      const place = thing?.position ? thing : placeAt(coordinate);
      choose(place === chosen() ? undefined : place);
    },
  };
  return drawing;
}
