// What differs between two runs: places by the change in people present, and arrows for the change in trips.
import { legendRow, rgb, rough } from "./common.js";
import { arrow, isWorthAName } from "./flows.js";
import * as deck from "./vendor/deck.gl/deck.js";

const WIDEST = 9; // pixels
const BREAKS = [-15, -4, 0, 0, 4, 15]; // per cent; the class between the zeros is for what may be chance
const CLASSES = ["Over 15% fewer", "4% to 15% fewer", "Under 4% fewer", "None, or unclear", "Under 4% more", "4% to 15% more", "Over 15% more"];
const [MORE, FEWER, INK] = [[150, 60, 0], [60, 20, 110], [20, 20, 20]];

const figuresOf = ([first, difference, error, clear]) => ({ first, difference, error, clear });
const worded = ({ first, difference, error, clear }) =>
  difference || error ? `${difference > 0 ? "+" : ""}${rough(difference)} ± ${rough(error)}, from ${rough(first)}${clear ? "" : "\nThis may be chance"}` : `${rough(first)}, unchanged`;

export async function change(scene) {
  const { zones, colours } = scene;
  const places = scene.presence.map((row, at) => ({ name: zones.names[at], position: zones.middles[at], ...figuresOf(row) }));
  const areas = zones.rings.map((ring, at) => ({ ring, place: places[zones.owners[at]] }));
  const flows = scene.flows.map(([origin, destination, ...row]) => ({ from: places[origin], to: places[destination], ...figuresOf(row) })).reverse();
  const ranked = places.toSorted((one, other) => other.clear * Math.abs(other.difference) - one.clear * Math.abs(one.difference) || other.first - one.first);
  const top = Math.max(...flows.map((flow) => Math.abs(flow.difference)), 1e-9);
  const width = (difference) => 0.7 + (WIDEST * Math.abs(difference)) / top;
  const classOf = ({ first, difference, clear }) => (clear ? BREAKS.filter((edge) => (100 * difference) / first > edge).length : 3);
  const bar = (tint, opacity) => ({ height: `${width(top / 2)}px`, background: `rgb(${tint})`, opacity });
  const arrows = [
    [flows.some((flow) => flow.difference > 0), `${rough(top / 2)} more trips a day`, bar(MORE, 1)],
    [flows.some((flow) => flow.difference < 0), `${rough(top / 2)} fewer trips a day`, bar(FEWER, 1)],
    [flows.some((flow) => !flow.clear), "Faint if unclear", bar(INK, 0.25)],
    [scene.closed.length, "Closed zone", { height: "8px", border: `2px solid rgb(${INK})`, boxSizing: "border-box" }],
  ];
  const pixels = { lineWidthUnits: "pixels", widthUnits: "pixels", radiusUnits: "pixels" };
  return {
    legend: () => [...colours.map((background, at) => legendRow(CLASSES[at], { background })).reverse(), ...arrows.filter(([isDrawn]) => isDrawn).map(([, ...row]) => legendRow(...row))],
    names: () => [...scene.sites.map(([lon, lat, name]) => [name, [lon, lat], 7]), ...ranked.filter(isWorthAName).map((place) => [place.name, place.position, 2])],
    layers: (viewport) => [
      new deck.PolygonLayer({
        id: "areas", data: areas, ...pixels, pickable: true, getPolygon: (area) => area.ring, getLineColor: [120, 130, 140, 70], getLineWidth: 1,
        getFillColor: ({ place }) => [...rgb(colours[classOf(place)]), place.clear ? 150 : 0],
      }),
      new deck.PathLayer({ id: "closed", data: scene.closed, ...pixels, getPath: (ring) => ring, getColor: INK, getWidth: 2 }),
      new deck.SolidPolygonLayer({
        id: "arrows", data: [...flows], pickable: true, getFillColor: ({ difference, clear }) => [...(difference > 0 ? MORE : FEWER), clear ? 225 : 65],
        getPolygon: ({ from, to, difference }) => arrow(viewport, from.position, to.position, width(difference), [5, 5]),
      }),
      new deck.ScatterplotLayer({ id: "sites", data: scene.sites, ...pixels, stroked: true, getPosition: (site) => site.slice(0, 2), getRadius: 6, getFillColor: [255, 255, 255], getLineColor: INK, getLineWidth: 3 }),
    ],
    describe: ({ object }) => (object.from ? `${object.from.name} → ${object.to.name}\nTrips a weekday: ${worded(object)}` : `${object.place.name}\nPeople present: ${worded(object.place)}`),
    pick: ({ coordinate }) => (scene.pickable ? coordinate : undefined),
  };
}
