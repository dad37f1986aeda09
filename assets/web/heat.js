// Zones coloured by a value at each moment, on one scale for all moments.
import { legendRow, load, rgb, rough } from "./common.js";
import { isWorthAName } from "./flows.js";
import * as deck from "./vendor/deck.gl/deck.js";

export async function heat(scene) {
  const [zones, values] = await Promise.all([typeof scene.zones === "string" ? load(scene.zones, "json") : scene.zones, Array.isArray(scene.values) ? scene.values : load(scene.values, "floats")]);
  const { breaks, colours } = scene;
  const tints = colours.map((colour) => [...rgb(colour), 205]);
  const owner = (ring) => zones.owners?.[ring] ?? ring;
  const valueOf = (ring, moment) => values[moment * zones.names.length + owner(ring)];
  const classOf = (value) => breaks.filter((edge) => value >= edge).length;
  const range = (at) => (at === 0 ? `Under ${rough(breaks[0])}` : at === breaks.length ? `${rough(breaks[at - 1])} or more` : `${rough(breaks[at - 1])} to ${rough(breaks[at])}`);
  const rows = colours.map((background, at) => legendRow(scene.classes?.[at] ?? range(at), { background }));
  const marked = zones.rings.filter((_, ring) => scene.marked?.includes(owner(ring)));
  return {
    legend: () => (scene.classes ? rows : rows.toReversed()),
    names: zones.middles && (() => zones.middles.map((position, zone) => [zones.names[zone], position, -9]).filter(([name]) => isWorthAName({ name }, Infinity))),
    layers: (_, moment) => [
      new deck.SolidPolygonLayer({
        id: "heat", data: zones.rings, pickable: true, getPolygon: (ring) => ring,
        getFillColor: (_, { index }) => (valueOf(index, moment) === null ? [0, 0, 0, 0] : tints[classOf(valueOf(index, moment))]),
        updateTriggers: { getFillColor: [moment, scene] },
      }),
      new deck.PathLayer({ id: "marked", data: marked, getPath: (ring) => ring, getColor: [20, 20, 20], widthUnits: "pixels", getWidth: 2 }),
    ],
    describe({ index }, moment) {
      const value = valueOf(index, moment);
      return `${zones.names[owner(index)]}\n${scene.unit}: ${value === null ? "none" : (scene.classes?.[classOf(value)] ?? rough(value))}`;
    },
    pick: (info) => (scene.pickable && info.picked ? owner(info.index) : undefined),
  };
}
