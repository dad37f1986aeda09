// Flows as half arrows, so that both directions of a pair lie side by side, and a circle for each zone.
import { legendRow, rough } from "./common.js";

const WIDEST = 9; // pixels
const [PALE, DARK, INWARD, OUTWARD] = [[140, 195, 225], [8, 58, 107], [0, 114, 178], [213, 94, 0]];

/** The corners, in degrees, of an arrow between two circles. It keeps to the right of the line between them. */
function arrow(viewport, from, to, width, gaps) {
  const [[x0, y0], [x1, y1]] = [from, to].map((position) => viewport.projectFlat(position));
  const pixel = 2 ** -viewport.zoom;
  const length = Math.hypot(x1 - x0, y1 - y0) / pixel || 1;
  const [east, north] = [(x1 - x0) / length, (y1 - y0) / length];
  const [start, end] = [Math.min(gaps[0], length * 0.2), length - Math.min(gaps[1], length * 0.2)];
  const neck = end - Math.min(6 + 1.5 * width, (end - start) * 0.6);
  const corners = [[start, 0], [end, 0], [neck, 1.5 * width + 3], [neck, width], [start, width]];
  return corners.map(([along, aside]) => viewport.unprojectFlat([x0 + east * along + north * (aside + 0.3), y0 + north * along - east * (aside + 0.3)]));
}

export async function flows(scene) {
  const zones = new Map(scene.zones.map(([id, name, lon, lat, inflow, outflow, within]) => [id, { id, name, position: [lon, lat], inflow, outflow, within }]));
  const data = scene.flows.map(([origin, destination, volume]) => ({ from: zones.get(origin), to: zones.get(destination), volume }));
  const circles = [...zones.values()];
  const top = scene.top ?? Math.max(...data.map((flow) => flow.volume), 1e-9);
  const busiest = Math.max(...circles.map((zone) => zone.inflow + zone.outflow + zone.within), 1e-9);
  const width = (volume) => 0.7 + (WIDEST * volume) / top;
  const radius = (zone) => 2 + 7 * Math.sqrt((zone.inflow + zone.outflow + zone.within) / busiest);
  const shade = (volume) => PALE.map((pale, at) => pale + (DARK[at] - pale) * (volume / top) ** 0.7);
  const colour = ({ to, volume }) => (scene.zone === null ? shade(volume) : to.id === scene.zone ? INWARD : OUTWARD);
  const bar = (volume, tint) => ({ height: `${width(volume)}px`, background: `rgb(${tint})` });
  const disc = (background) => ({ width: "10px", height: "10px", margin: "0 3px", border: "1px solid #55606d", borderRadius: "50%", background });
  const sides = [legendRow("Into the zone", bar(top / 3, INWARD)), legendRow("Out of the zone", bar(top / 3, OUTWARD))];
  return {
    legend: [
      ...(data.length ? [top, top / 3, top / 10] : []).map((volume) => legendRow(rough(volume), bar(volume, scene.zone === null ? shade(volume) : [110, 120, 130]))),
      ...(scene.zone === null ? [] : sides),
      legendRow("More arrive than leave", disc("#f0b429")),
      legendRow("More leave than arrive", disc("#fff")),
    ],
    layers: (viewport) => [
      new deck.PolygonLayer({ id: "chosen", data: scene.zoneOutline, getPolygon: (ring) => ring, getFillColor: [240, 180, 41, 70], stroked: false }),
      new deck.SolidPolygonLayer({
        id: "arrows", data, pickable: true,
        getPolygon: ({ from, to, volume }) => arrow(viewport, from.position, to.position, width(volume), [radius(from), radius(to)]),
        getFillColor: (flow) => [...colour(flow), 150 + 105 * Math.sqrt(flow.volume / top)],
        updateTriggers: { getPolygon: viewport.zoom },
      }),
      new deck.ScatterplotLayer({
        id: "zones", data: circles, pickable: true, stroked: true, radiusUnits: "pixels", lineWidthUnits: "pixels",
        getPosition: (zone) => zone.position, getRadius: radius, getLineWidth: 0.8, getLineColor: [85, 96, 109],
        getFillColor: (zone) => (zone.inflow > zone.outflow ? [240, 180, 41] : [255, 255, 255]),
      }),
    ],
    describe: ({ object: thing }) =>
      thing.from
        ? `${thing.from.name} → ${thing.to.name}\n${scene.unit}: ${rough(thing.volume)}`
        : `${thing.name}\nIn: ${rough(thing.inflow)}\nOut: ${rough(thing.outflow)}\nWithin: ${rough(thing.within)}`,
    pick: (info) => (info.object?.from ? undefined : (info.object?.id ?? (scene.zone === null ? undefined : null))),
  };
}
