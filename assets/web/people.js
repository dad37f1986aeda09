// People moving between their stays, with trails. Positions are degrees from the area's middle; time is in slots.
import { legendRow, load, rgb } from "./common.js";
import * as deck from "./vendor/deck.gl/deck.js";

const [PERSON, START, EAST, NORTH, ACTIVITY, MINUTES, WIDTH] = [0, 1, 2, 3, 4, 5, 6]; // a row of stays
const TRAIL_SLOTS = 0.22;

export async function people(scene) {
  const rows = await load(scene.stays, "floats");
  const at = (stay, column) => rows[stay * WIDTH + column];
  const total = rows.length / WIDTH;
  const first = []; // each person's first stay, and then the end
  const [leaves, arrives] = [new Float32Array(total), new Float32Array(total)];
  for (let stay = 0; stay < total; stay++) {
    if (stay === 0 || at(stay, PERSON) !== at(stay - 1, PERSON)) {
      first.push(stay);
      leaves[stay] = arrives[stay] = -1;
      continue;
    }
    // A trip's middle is known only to the half hour, so each person's are moved within theirs.
    const middle = at(stay, START) + ((at(stay, PERSON) * 0.618034) % 1) - 0.5;
    leaves[stay] = Math.max(middle - at(stay, MINUTES) / 60, arrives[stay - 1]);
    arrives[stay] = leaves[stay] + at(stay, MINUTES) / 30;
  }
  const count = first.length;
  first.push(total);
  const tints = scene.activities.map(([, colour]) => rgb(colour));

  function stayOf(person, time) {
    let stay = first[person];
    while (stay + 1 < first[person + 1] && leaves[stay + 1] <= time) stay++;
    return stay;
  }

  function place(stay, time, out, index) {
    const done = time >= arrives[stay] ? 1 : Math.max((time - leaves[stay]) / (arrives[stay] - leaves[stay]), 0);
    const from = done < 1 ? stay - 1 : stay;
    out[2 * index] = scene.origin[0] + at(from, EAST) + (at(stay, EAST) - at(from, EAST)) * done;
    out[2 * index + 1] = scene.origin[1] + at(from, NORTH) + (at(stay, NORTH) - at(from, NORTH)) * done;
    return out;
  }

  function crowd(time) {
    const [dots, heads, tails] = [0, 0, 0].map(() => new Float32Array(2 * count));
    const [fills, inks] = [0, 0].map(() => new Uint8Array(4 * count));
    let moving = 0;
    for (let person = 0; person < count; person++) {
      const stay = stayOf(person, time);
      const fade = scene.person === null ? 1 : 0.3;
      place(stay, time, dots, person);
      fills.set(tints[at(stay, ACTIVITY)], 4 * person);
      fills[4 * person + 3] = (at(stay, ACTIVITY) ? 235 : 130) * fade;
      if (time - TRAIL_SLOTS < arrives[stay]) {
        place(stay, time, heads, moving);
        place(stay, time - TRAIL_SLOTS, tails, moving);
        inks.set([...tints[at(stay, ACTIVITY)], 120 * fade], 4 * moving++);
      }
    }
    const [pairs, bytes] = [(value) => ({ value, size: 2 }), (value) => ({ value, size: 4, normalized: true })];
    return [
      new deck.LineLayer({ id: "trails", getWidth: 1.4, data: { length: moving, attributes: { getSourcePosition: pairs(tails), getTargetPosition: pairs(heads), getColor: bytes(inks) } } }),
      new deck.ScatterplotLayer({ id: "people", pickable: true, getRadius: 45, radiusMinPixels: 1.7, radiusMaxPixels: 5, data: { length: count, attributes: { getPosition: pairs(dots), getFillColor: bytes(fills) } } }),
    ];
  }

  const own = scene.person === null ? [] : Array.from({ length: first[scene.person + 1] - first[scene.person] }, (_, k) => first[scene.person] + k);
  const spot = (stay) => place(stay, Infinity, [], 0);
  const ringed = { radiusUnits: "pixels", lineWidthUnits: "pixels", stroked: true, getLineWidth: 1.5, getLineColor: [255, 255, 255] };
  const chosen = (time) => [
    new deck.PathLayer({ id: "week", data: [own], getPath: (stays) => stays.map(spot), getColor: [30, 40, 50, 200], widthUnits: "pixels", getWidth: 1.5 }),
    new deck.ScatterplotLayer({ id: "places", data: own, ...ringed, getRadius: 7, getPosition: spot, getFillColor: (stay) => tints[at(stay, ACTIVITY)] }),
    new deck.ScatterplotLayer({ id: "now", data: [place(stayOf(scene.person, time), time, [], 0)], ...ringed, getRadius: 5, getPosition: (point) => point, getFillColor: [0, 0, 0] }),
  ];
  return {
    legend: () => scene.activities.map(([name, background]) => legendRow(name, { background, width: "10px", height: "10px", borderRadius: "50%" })),
    layers: (_, time) => [...crowd(time), ...(own.length ? chosen(time) : [])],
    describe: ({ index }, time) => `Person ${index}\n${scene.activities[at(stayOf(index, time), ACTIVITY)][0]}\nClick to follow`,
    pick: (info) => (info.picked ? info.index : undefined),
  };
}
