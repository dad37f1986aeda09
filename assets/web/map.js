// The map component: turns a scene from worldmove_core/portal/scenes.py into panes, and keeps the view in the address.
import { Clock } from "./clock.js";
import { element } from "./common.js";
import { flows } from "./flows.js";
import { heat } from "./heat.js";
import { Pane } from "./pane.js";
import { people } from "./people.js";
import { world } from "./world.js";

const DRAWINGS = { world, flows, heat, people };
const library = new Promise((onload, onerror) =>
  document.head.append(element("script", { src: new URL("deck.js", import.meta.url), onload, onerror })),
);

function numbersIn(name) {
  const numbers = new URLSearchParams(location.search).get(name)?.split(",").map(Number) ?? [];
  return numbers.every(Number.isFinite) ? numbers : [];
}

function savedCamera({ kind, bounds: [, south, , north] }) {
  const [latitude, longitude, zoom] = numbersIn("at");
  const near = kind === "world" || (latitude > south - 3 && latitude < north + 3);
  return near && Math.abs(latitude) < 86 && Math.abs(longitude) < 540 && zoom >= -1 && zoom <= 16 ? { longitude, latitude, zoom, moved: true } : undefined;
}

/** Streamlit rewrites the address as its own controls change, so this runs on a timer. */
function remember({ panes, path }) {
  const address = new URL(location);
  const camera = panes[0]?.camera;
  if (camera?.moved) address.searchParams.set("at", [camera.latitude.toFixed(4), camera.longitude.toFixed(4), camera.zoom.toFixed(2)]);
  const clocks = panes.map((pane) => pane.clock).filter(Boolean);
  if (clocks.some((clock) => clock.touched) && !clocks.some((clock) => clock.playing)) {
    address.searchParams.set("t", clocks.map((clock) => +clock.moment.toFixed(1)));
  }
  if (address.pathname === path && address.href !== location.href) history.replaceState(history.state, "", address);
}

function setClock(pane, scene, index) {
  const start = scene.clocks?.[index];
  if (start === undefined || pane.clock?.daily !== scene.daily) pane.stopClock();
  if (start === undefined) return;
  pane.clock ??= new Clock(Math.abs((scene.daily ? undefined : numbersIn("t")[index]) ?? start), () => pane.draw());
  const smooth = scene.kind === "people";
  pane.clock.configure({ moments: scene.moments, daily: scene.daily, smooth, rate: smooth ? 0.7 : scene.daily ? 8 : 3 });
  if (!pane.clock.node.isConnected) pane.node.append(pane.clock.node);
}

export async function show({ parentElement, data: scene, setTriggerValue }) {
  if (!parentElement.map) {
    const fresh = (parentElement.map = { root: element("div", { className: "wm" }), panes: [], path: location.pathname });
    parentElement.append(fresh.root);
    fresh.timer = setInterval(() => remember(fresh), 400);
  }
  const map = parentElement.map;
  map.pick = (id) => setTriggerValue("pick", { id });
  const text = JSON.stringify(scene);
  if (map.latest === text) return;
  map.latest = text;
  map.root.classList.toggle("wm-short", Boolean(scene.short));
  try {
    const [drawing] = await Promise.all([DRAWINGS[scene.kind](scene), library]);
    if (map.latest !== text) return;
    const count = scene.clocks?.length || 1;
    for (const pane of map.panes.splice(count)) pane.remove();
    while (map.panes.length < count) map.panes.push(Pane.open(map.root));
    map.panes.forEach((pane, index) => {
      pane.onClick = (info) => {
        const id = drawing.pick?.(info);
        if (id !== undefined) map.pick(id);
      };
      setClock(pane, scene, index);
      pane.show(scene, drawing, savedCamera(scene));
      if (scene.focus && `${scene.focus}` !== map.focus) pane.move(pane.whole(scene.focus));
    });
    map.focus = `${scene.focus}`;
  } catch (error) {
    console.error(error);
    (map.panes[0]?.note ?? map.root).textContent = `The map could not be drawn. ${error.message ?? ""}`;
  }
}

export function remove({ parentElement }) {
  const map = parentElement.map;
  if (!map) return;
  clearInterval(map.timer);
  for (const pane of map.panes) pane.remove();
  map.root.remove();
  map.latest = parentElement.map = undefined;
}
